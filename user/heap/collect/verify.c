// SPDX-License-Identifier: MIT
/*
 * The verifier and the leak check, which walk the whole heap in one long pause. Garbage is not
 * checked: a dead task leaves it half-built, and it may point to what has been swept.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "heap/collect/collector.h"
#include "heap/alloc/poison.h"
#include "heap/collect/trace.h"
#include "heap/mirrored_cell.h"

#define LEAK_TYPES_SHOWN 4
#define HEARTBEAT_OBJECTS 4096

/* What the walk knows of a block. The low bits count the shares that it has found. */
#define SEEN (1U << 31)
#define BINNED (1U << 30)
#define DYING (1U << 29)
#define SHARES (DYING - 1)

struct inspection {
	struct visitor visitor;
	struct heap *heap;
	bool for_leaks;
	u32 limit;
	u32 **notes; /* by unit, then by block */
	void **stack;
	size_t depth;
	size_t capacity;
	void *parent; /* NULL for a root */
	u64 work;
	int err;
	char message[400];
};

static __printf(2, 3) bool fault(struct inspection *inspection, const char *format, ...)
{
	va_list args;

	if (inspection->err)
		return false;
	inspection->err = -EUCLEAN;
	va_start(args, format);
	vsnprintf(inspection->message, sizeof(inspection->message), format, args);
	va_end(args);
	return false;
}

static void show_progress(struct inspection *inspection)
{
	if (!(++inspection->work % HEARTBEAT_OBJECTS))
		gc_heartbeat(inspection->heap);
}

/* Returns NULL if @object is not a block that its page has given out. */
static u32 *note_of(struct inspection *inspection, const void *object)
{
	struct block block;
	u32 **notes;
	bool small;

	show_progress(inspection);
	if (!block_find(inspection->heap, object, inspection->limit, &block))
		return NULL;
	small = class_is_small(block.state.class);
	if (small ? load_relaxed(&block.page->free[block.index / 64]) & BIT(block.index % 64) :
		    block.state.class == CLASS_RETIRED)
		return NULL;
	notes = &inspection->notes[block.unit];
	if (!*notes) {
		*notes = calloc(1 + (small ? size_classes[block.state.class].blocks : 1),
				sizeof(u32));
		if (!*notes) {
			inspection->err = -ENOMEM;
			return NULL;
		}
		**notes = block.state.class;
	}
	/* The class can change only if the pause has been ended. */
	return **notes == block.state.class ? *notes + 1 + block.index : NULL;
}

static bool check_page(struct inspection *inspection, u32 unit, union page_state state, u32 units)
{
	const struct heap *heap = inspection->heap;
	const struct page *page = unit_page(heap, unit);
	bool small = class_is_small(state.class);

	if ((small ? units != 1 : state.class < CLASS_LARGE) || !units ||
	    units > inspection->limit - unit)
		return fault(inspection, "unit %u has class %u and length %u", unit, state.class,
			     units);
	if (row_find(heap, ROW_USED, false, unit, unit + units) < unit + units ||
	    row_find(heap, ROW_BACKED, false, unit, unit + units) < unit + units)
		return fault(inspection, "unit %u holds objects, but is free or not backed", unit);
	if (state.claimer &&
	    (state.claimer > heap_slot_limit(heap) ||
	     load_relaxed(&heap_task(heap, state.claimer - 1U)->state) == TASK_FREE))
		return fault(inspection, "unit %u is claimed by a task that has gone", unit);
	for (u32 word = 0; small && word < class_words(state.class); word++) {
		if (load_relaxed(&page->free[word]) & ~class_word_mask(state.class, word))
			return fault(inspection, "unit %u has free blocks past its end", unit);
		if (blocks_in_holes(heap, state.class, load_relaxed(&page->holes), word) &
		    ~load_relaxed(&page->free[word]))
			return fault(inspection, "unit %u has objects in memory that it gave back",
				     unit);
	}
	return true;
}

/* A death that has not been put right yet explains lost units. */
static bool may_have_lost_units(const struct heap *heap)
{
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		const struct klo_task *task = heap_task(heap, slot);

		/* Pairs with task_park(). */
		if (load_acquire(&task->state) != TASK_FREE && task->in_spans)
			return true;
	}
	return load_relaxed(&heap->header->spans.suspect);
}

static void check_units(struct inspection *inspection)
{
	const struct heap *heap = inspection->heap;
	bool exact = !may_have_lost_units(heap);
	u32 covered = 0;
	s32 used = 0;

	for (u32 unit = 0; unit < inspection->limit && !inspection->err; unit++) {
		union page_state state = page_state(unit_page(heap, unit));
		u32 units = load_relaxed(&unit_page(heap, unit)->units);

		if (state.word && unit < covered)
			fault(inspection, "unit %u lies within another span", unit);
		else if (state.word && check_page(inspection, unit, state, units))
			covered = unit + units;
		else if (exact && unit >= covered && row_test(heap, ROW_USED, unit))
			fault(inspection, "unit %u is taken, but belongs to nothing", unit);
		used += unit < covered;
	}
	if (exact && used != spans_used(heap))
		fault(inspection, "%d units are in use, but %d are counted", used,
		      spans_used(heap));
	if (exact && spans_count_holes(heap) != load_relaxed(&heap->header->spans.hole_bytes))
		fault(inspection, "the memory that pages have given back is miscounted");
}

static size_t usable_size(const struct inspection *inspection, const void *object)
{
	const struct page *page =
		unit_page(inspection->heap, object_unit(inspection->heap, object));
	const u32 class = page_state(page).class;
	const size_t before =
		sizeof(u64) + (u64)object - (u64)block_around(inspection->heap, class, object);

	return max(block_size(page, class), before) - before;
}

static void check_bin(struct inspection *inspection, const struct klo_task *task, u32 class)
{
	for (void *object = task->bins[class].free; object && !inspection->err;) {
		u32 *note = note_of(inspection, object);

		if (!note || *note ||
		    usable_size(inspection, object) + sizeof(u64) < size_classes[class].size) {
			fault(inspection, "a bin of task %u has %p, which is not its to reuse",
			      task->id.slot, object);
			return;
		}
		*note = BINNED;
		object = ((void **)object)[-1];
	}
}

/* The bins of a task that slept through a collection have been swept. */
static void check_bins(struct inspection *inspection)
{
	const struct heap *heap = inspection->heap;

	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		const struct klo_task *task = heap_task(heap, slot);

		/* Pairs with task_park(). */
		if (load_acquire(&task->state) == TASK_FREE ||
		    task->epoch < gc_phase(heap).committed ||
		    backend_task_dead(&heap->backend, task->id))
			continue;
		for (u32 class = 1; class < SIZE_CLASSES; class ++)
			check_bin(inspection, task, class);
	}
}

static bool is_type_or_singleton(const struct heap *heap, const void *object)
{
	const struct klo_type *type;

	if (!type_space_holds_object(heap, object))
		return false;
	if (type_by_id(heap, object_header(object)->type) == object)
		return true;
	type = header_type(heap, *object_header(object));
	return type && type->layout == LAYOUT_RECORD &&
	       type->variants[object_header(object)->variant].singleton == object;
}

/* A task may announce a cell that is part of the run's header. */
static bool is_embedded(const struct inspection *inspection, const void *object)
{
	return object >= inspection->heap->upper && object < (void *)inspection->heap->types;
}

static bool push(struct inspection *inspection, void *object)
{
	if (inspection->depth == inspection->capacity) {
		size_t capacity = 2 * inspection->capacity + 256;
		void **stack = reallocarray(inspection->stack, capacity, sizeof(*stack));

		if (!stack) {
			inspection->err = -ENOMEM;
			return false;
		}
		inspection->stack = stack;
		inspection->capacity = capacity;
	}
	inspection->stack[inspection->depth++] = object;
	return true;
}

/* Returns the object's note, if it is an object. */
static u32 *reach(struct inspection *inspection, void *object)
{
	u32 *note = inspection->err ? NULL : note_of(inspection, object);

	if (!note || *note & BINNED || is_poisoned(object_header(object))) {
		fault(inspection, "%p, reached from %p, is not an allocated object", object,
		      inspection->parent);
		return NULL;
	}
	if (!header_type(inspection->heap, *object_header(object))) {
		fault(inspection, "%p, reached from %p, has no valid type", object,
		      inspection->parent);
		return NULL;
	}
	if (!(*note & SEEN) && !push(inspection, object))
		return NULL;
	*note |= SEEN;
	return note;
}

static const char *type_name(const struct inspection *inspection, const void *object)
{
	return object_type(inspection->visitor.task, object)->name;
}

/* A root, and a part of the run itself, may also point to what it only watches. */
static void check_reference(struct visitor *visitor, void *object)
{
	struct inspection *inspection = container_of(visitor, struct inspection, visitor);
	const void *parent = inspection->parent;
	u32 *note, *parent_note;
	s64 count;

	if (is_type_or_singleton(inspection->heap, object) ||
	    (!parent && is_embedded(inspection, object)))
		return;
	note = reach(inspection, object);
	if (!note || !parent || object_type(visitor->task, parent)->form == TYPE_PRIMITIVE)
		return;
	count = object_count(object);
	parent_note = note_of(inspection, parent);
	if (*note & DYING)
		fault(inspection, "the %s at %p is being freed, but %p points to it",
		      type_name(inspection, object), object, parent);
	else if (count > 0 && object_count(parent) <= 0 && parent_note && !(*parent_note & DYING) &&
		 !(kind_table[object_type(visitor->task, object)->kind].flags & KIND_LOCAL))
		fault(inspection, "the shared %s at %p points to the private %s at %p",
		      type_name(inspection, parent), parent, type_name(inspection, object), object);
	else if (count && (*note & SHARES) < SHARES && (++*note & SHARES) > llabs(count))
		fault(inspection, "the %s at %p has a count of %lld, but more references",
		      type_name(inspection, object), object, llabs(count));
}

static void reach_pending(struct visitor *visitor, u32 number)
{
	struct inspection *inspection = container_of(visitor, struct inspection, visitor);

	while (number) {
		void *object = block_from_number(inspection->heap, number);
		u32 *note = reach(inspection, object);

		if (!note || (*note & DYING && !fault(inspection, "%p is freed twice", object)))
			return;
		*note |= DYING;
		number = (u32)object_count(object);
	}
}

static bool has_type(const struct klo_task *task, const void *object, const struct klo_type *type)
{
	const struct klo_type *actual = object_type(task, object);

	if (type->form == TYPE_NULLABLE && type->layout == LAYOUT_NONE)
		type = type_member(type, 0);
	return type->form == TYPE_FUNCTION ? actual->form == TYPE_CAPTURES : actual == type;
}

static void check_members(struct inspection *inspection, void *object)
{
	struct object_slots slots;

	if (inspection->err || !object_slots(inspection->visitor.task, object, &slots))
		return;
	for (u64 i = 0; i < slots.count; i++) {
		const struct type_member *member = slot_member(&slots, i);
		const void *value = (void *)slots.slots[i];

		show_progress(inspection);
		if (kind_is_counted(member->kind) && value &&
		    !has_type(inspection->visitor.task, value, member->type)) {
			fault(inspection, "the %s at %p holds a %s in place of a %s",
			      type_name(inspection, object), object, type_name(inspection, value),
			      member->type->name);
			return;
		}
	}
}

static bool mirror_is_sound(const struct mirrored_cell *whole)
{
	const u64 detour = load_relaxed(&whole->detour);

	return !detour || detour == offsetof(struct mirrored_cell, mirror);
}

static bool cell_is_sound(const struct klo_type *type, const struct klo_cell *cell)
{
	static const u8 zeros[sizeof(cell->zero)];

	return load_relaxed(&cell->state) <= KLO_CELL_LOCKED &&
	       !memcmp(cell->zero, zeros, sizeof(zeros)) &&
	       cell->kind == type_member(type, 0)->kind &&
	       (cell->kind != KLO_KIND_MAP || mirror_is_sound((const void *)cell));
}

static bool fits_block(const struct klo_type *type, const void *object, size_t bytes)
{
	const struct string *string = object;
	const struct array *array = object;

	if (type->layout == LAYOUT_RECORD || type->layout == LAYOUT_CLOSURE)
		return type->variants[object_header(object)->variant].words * sizeof(u64) <= bytes;
	if (type_is_solid(type))
		return type->size <= bytes && !((u64)object % type->alignment);
	if (type->layout == LAYOUT_CELL)
		return bytes >= cell_size(type_member(type, 0)->kind) &&
		       cell_is_sound(type, object);
	if (type->layout == LAYOUT_ARRAY)
		return bytes >= sizeof(*array) && array->length <= array->capacity &&
		       array->capacity <= (bytes - sizeof(*array)) / type_member(type, 0)->size;
	if (type->kind == KLO_KIND_STRING)
		return bytes > sizeof(*string) && string->length < bytes - sizeof(*string) &&
		       !string->bytes[string->length];
	return true;
}

static void check_object(struct inspection *inspection, void *object)
{
	const struct heap_ops *ops = inspection->heap->ops;
	struct object_header header = *object_header(object);
	const struct klo_type *type = header_type(inspection->heap, header);
	size_t bytes = usable_size(inspection, object);

	if (!type || !fits_block(type, object, bytes)) {
		fault(inspection, "the %s at %p is malformed", type ? type->name : "object",
		      object);
		return;
	}
	inspection->parent = object;
	trace_block(&inspection->visitor, type, header.variant, object, bytes);
	check_members(inspection, object);
	if (type->layout == LAYOUT_CLOSURE && ops->closure_module)
		visit_object(&inspection->visitor,
			     ops->closure_module(inspection->visitor.task,
						 ((struct closure *)object)->code));
}

static bool is_leak(void *arg, void *object)
{
	const u32 *note = note_of(arg, object);

	return note && !*note && object_count(object);
}

static void report_leaks(struct inspection *inspection)
{
	struct type_usage *usage = NULL;
	int count = usage_count(inspection->heap, is_leak, inspection, &usage);

	if (count < 0)
		inspection->err = count;
	else if (count)
		fault(inspection, "objects have leaked:");
	for (int i = 0; i < min(count, LEAK_TYPES_SHOWN); i++) {
		size_t used = strlen(inspection->message);

		snprintf(inspection->message + used, sizeof(inspection->message) - used,
			 "%s %lu of %s", i ? "," : "", usage[i].objects, usage[i].type->name);
	}
	free(usage);
}

static void inspect(struct inspection *inspection)
{
	inspection->limit = heap_frontier(inspection->heap);
	inspection->notes = calloc(inspection->limit + 1, sizeof(*inspection->notes));
	if (!inspection->notes) {
		inspection->err = -ENOMEM;
		return;
	}
	check_units(inspection);
	check_bins(inspection);
	if (!trace_roots(&inspection->visitor, reach_pending) && !inspection->err)
		inspection->err = -ENOMEM;
	while (inspection->depth && !inspection->err)
		check_object(inspection, inspection->stack[--inspection->depth]);
	if (inspection->for_leaks && !inspection->err)
		report_leaks(inspection);
	for (u32 unit = 0; unit < inspection->limit; unit++)
		free(inspection->notes[unit]);
	free(inspection->notes);
	free(inspection->stack);
}

/* What it found counts only if the pause held. */
static int attempt_inspection(struct klo_task *task, void *arg)
{
	struct inspection *inspection = arg;
	struct pause pause;
	int err = pause_begin(&pause, task);

	*inspection = (struct inspection){
		.visitor = { .visit = check_reference, .task = task },
		.heap = task->heap,
		.for_leaks = inspection->for_leaks,
	};
	if (!err) {
		inspect(inspection);
		err = pause_advance(&pause, STAGE_IDLE);
	}
	if (err) {
		fetch_add(&task->heap->header->gc.failures, err == -EAGAIN, RELAXED);
		pause_abandon(&pause);
		return err;
	}
	if (pause_resume(&pause, KLO_GC_SET_NOT_IN_GC))
		pause_abandon(&pause);
	return inspection->err;
}

static int run_inspection(struct klo_task *task, bool for_leaks)
{
	struct inspection inspection = { .for_leaks = for_leaks };
	int err = gc_insist(task, attempt_inspection, &inspection);

	if (err == -EUCLEAN)
		return task_fail(task, ERROR_CORRUPT, "%s", inspection.message);
	return err ? gc_fail(task, err) : 0;
}

int heap_verify(struct klo_task *task)
{
	return run_inspection(task, false);
}

/* What a death or an unfinished sweep left is no fault of the program's. */
int heap_check_leaks(struct klo_task *task)
{
	const struct gc_state *gc = &task->heap->header->gc;
	int err = 0;

	heap_drain(task);
	if (load_relaxed(&gc->has_leaked) || load_relaxed(&gc->unswept))
		err = gc_collect(task);
	return err ? err : run_inspection(task, true);
}
