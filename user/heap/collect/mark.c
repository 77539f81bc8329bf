// SPDX-License-Identifier: MIT
/*
 * The marker reads objects while they change, so it trusts nothing: an address must be that of a
 * block, a header must name a type, and every read stays within the block. What it then takes for a
 * pointer by mistake only keeps a block for one more collection.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "heap/collect/collector.h"
#include "heap/alloc/poison.h"
#include "heap/collect/trace.h"

#define FIRST_STACK_SIZE 1024
/* Units that the others may add between marks_init() and the pause. */
#define GROWTH_MARGIN 64
#define HEARTBEAT_WORK 4096
#define PREFETCH_DISTANCE 8

/*
 * Garbage never gives its shares back, so a count can creep up for ever. One that is far past
 * SHARE_LIMIT is set back to where it can neither overflow nor fall to zero.
 */
#define COUNT_TOO_HIGH (SHARE_LIMIT + SHARE_LIMIT / 4)
#define COUNT_SATURATED (SHARE_LIMIT + SHARE_LIMIT / 8)

struct grey {
	void *object;
	size_t size;
};

static u64 *mark_word(const struct marks *marks, const struct block *block)
{
	return &marks->bits[(size_t)block->unit * PAGE_WORDS + block->index / 64];
}

static __always_inline bool find_old(const struct marks *marks, const void *object,
				     struct block *block)
{
	return block_find(marks->heap, object, marks->limit, block) &&
	       block->state.epoch != marks->phase.epoch;
}

/* Once the marks are void, an unmarked block may hold a new object. */
bool marks_keep(const struct marks *marks, const void *object)
{
	struct block block;

	return !find_old(marks, object, &block) ||
	       *mark_word(marks, &block) & BIT(block.index % 64) ||
	       gc_phase(marks->heap).word != marks->phase.word;
}

static noinline bool grow_stack(struct marks *marks)
{
	struct grey *stack = reallocarray(marks->stack, 2 * marks->capacity, sizeof(*stack));

	if (!stack) {
		marks->failed = true;
		return false;
	}
	marks->stack = stack;
	marks->capacity *= 2;
	return true;
}

static noinline void show_progress(struct marks *marks)
{
	gc_heartbeat(marks->heap);
	marks->failed |= gc_phase(marks->heap).word != marks->phase.word;
}

static __always_inline void mark(struct marks *marks, void *object)
{
	struct block block;
	u64 *word;

	if (unlikely(!(++marks->work % HEARTBEAT_WORK)))
		show_progress(marks);
	if (!find_old(marks, object, &block)) {
		if (type_space_holds_object(marks->heap, object))
			marks->types_seen[object_header(object)->type] = true;
		return;
	}
	word = mark_word(marks, &block);
	if (*word & BIT(block.index % 64) || block_is_in_hole(marks->heap, &block))
		return;
	if (unlikely(marks->depth == marks->capacity) && !grow_stack(marks))
		return;
	*word |= BIT(block.index % 64);
	marks->stack[marks->depth++] =
		(struct grey){ object, block_size(block.page, block.state.class) };
}

static void mark_visited(struct visitor *visitor, void *object)
{
	mark(container_of(visitor, struct marks, visitor), object);
}

/* Not from malloc(), which would keep as much in the arena of each thread that has collected. */
static u64 *map_bits(size_t size)
{
	void *bits = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return bits == MAP_FAILED ? NULL : bits;
}

/* A marking that was voided leaves records, which would keep garbage through the next. */
static void forget_recorded(const struct heap *heap, u32 limit)
{
	for (u32 unit = 0; (unit = row_search(heap, ROW_RECORDED, unit, limit)) < limit; unit++) {
		row_clear(heap, ROW_RECORDED, unit);
		for (u32 word = 0; word < PAGE_WORDS; word++)
			store_relaxed(&unit_page(heap, unit)->recorded[word], 0);
	}
}

int marks_init(struct marks *marks, struct klo_task *task)
{
	u32 frontier = heap_frontier(task->heap);

	forget_recorded(task->heap, frontier);
	*marks = (struct marks){
		.visitor = { .visit = mark_visited, .task = task },
		.heap = task->heap,
		.limit = frontier + frontier / 4 + GROWTH_MARGIN,
		.capacity = FIRST_STACK_SIZE,
	};
	marks->bits_size = TYPE_ID_LIMIT + (size_t)marks->limit * PAGE_WORDS * sizeof(u64);
	marks->bits = map_bits(marks->bits_size);
	if (marks->bits)
		marks->types_seen = (u8 *)(marks->bits + (size_t)marks->limit * PAGE_WORDS);
	marks->stack = malloc(FIRST_STACK_SIZE * sizeof(*marks->stack));
	marks->pending = malloc(2UL * KLO_MAX_TASKS * sizeof(*marks->pending));
	return marks->bits && marks->stack && marks->pending ? 0 : -ENOMEM;
}

void marks_free(struct marks *marks)
{
	if (marks->bits)
		munmap(marks->bits, marks->bits_size);
	free(marks->stack);
	free(marks->pending);
}

/* The pause only lists the roots, so its time does not depend on what they lead to. */
static void list_root(struct visitor *visitor, void *object)
{
	struct marks *marks = container_of(visitor, struct marks, visitor);

	if (marks->depth < marks->capacity || grow_stack(marks))
		marks->stack[marks->depth++] = (struct grey){ object, 0 };
}

static void list_pending(struct visitor *visitor, u32 number)
{
	struct marks *marks = container_of(visitor, struct marks, visitor);

	marks->pending[marks->pending_count++] = number;
}

void marks_take_roots(struct marks *marks, union gc_phase phase)
{
	u32 frontier = heap_frontier(marks->heap);

	marks->phase = phase;
	marks->visitor.visit = list_root;
	marks->failed |= !trace_roots(&marks->visitor, list_pending) || frontier > marks->limit;
	marks->visitor.visit = mark_visited;
	marks->limit = min(marks->limit, frontier);
}

static void mark_pending(struct marks *marks, u32 number)
{
	void *object;

	while (!marks->failed && (object = block_from_number(marks->heap, number)) &&
	       !is_poisoned(object_header(object))) {
		mark(marks, object);
		number = (u32)object_count(object);
	}
}

/* In a heap this small, no count can truly be that high, and no pending link either. */
static noinline void note_saturated(struct marks *marks, void *object)
{
	if (marks->saturated_count < SATURATED_MAX &&
	    (u64)heap_frontier(marks->heap) * UNIT_SIZE / sizeof(u64) < SHARE_LIMIT)
		marks->saturated[marks->saturated_count++] = object;
}

static bool is_too_high(s32 count)
{
	return count > COUNT_TOO_HIGH || count < -COUNT_TOO_HIGH;
}

void marks_clamp_counts(const struct marks *marks)
{
	for (u32 i = 0; i < marks->saturated_count; i++) {
		s32 *field = &object_header(marks->saturated[i])->count;
		s32 count = load_relaxed(field);

		if (is_too_high(count) && gc_phase(marks->heap).word == marks->phase.word)
			try_cmpxchg(field, &count, count > 0 ? COUNT_SATURATED : -COUNT_SATURATED,
				    RELAXED);
	}
}

static __always_inline void scan(struct marks *marks, struct grey grey)
{
	size_t bytes = grey.size - sizeof(struct object_header);
	const struct heap_ops *ops = marks->heap->ops;
	const struct type_variant *variant;
	struct object_header header;
	const struct klo_type *type;
	u64 *words = grey.object;

	if (is_poisoned(object_header(words)))
		return;
	header = header_unpack(header_word(words));
	type = header_type(marks->heap, header);
	marks->live += grey.size;
	if (!type)
		return;
	marks->types_seen[header.type] = true;
	if (unlikely(is_too_high(header.count)))
		note_saturated(marks, words);
	if (type->layout == LAYOUT_CLOSURE && ops->closure_module)
		visit_object(&marks->visitor,
			     ops->closure_module(marks->visitor.task, load_relaxed((u32 *)words)));
	variant = layout_has_variants(type->layout) ? &type->variants[header.variant] : NULL;
	if (!variant || variant->words > min(bytes / sizeof(u64), 64UL)) {
		trace_block(&marks->visitor, type, header.variant, words, bytes);
		return;
	}
	for (u64 bits = variant->counted; bits; bits &= bits - 1) {
		void *member = (void *)load_relaxed(&words[__builtin_ctzll(bits)]);

		/* Null lies below, and so does a singleton, whose type this one's keeps. */
		if (member >= (void *)marks->heap->units)
			mark(marks, member);
	}
}

/* Each object waits in a short queue, while its memory is fetched. */
static bool drain_stack(struct marks *marks, u64 until)
{
	struct grey queue[PREFETCH_DISTANCE] = { 0 };
	u32 head = 0, tail = 0;

	for (;;) {
		while (tail - head < PREFETCH_DISTANCE && marks->depth && !marks->failed) {
			struct grey grey = marks->stack[marks->depth - 1];

			if (marks->work + grey.size / sizeof(u64) > until)
				break;
			marks->depth--;
			if (!grey.size) {
				mark_visited(&marks->visitor, grey.object);
				continue;
			}
			__builtin_prefetch(object_header(grey.object));
			queue[tail++ % PREFETCH_DISTANCE] = grey;
		}
		if (head == tail)
			return !marks->depth && !marks->failed;
		scan(marks, queue[head++ % PREFETCH_DISTANCE]);
	}
}

/* Pairs with gc_record(). A bit that is left from a voided marking only keeps more. */
static void take_recorded(struct marks *marks, u32 unit)
{
	struct page *page = unit_page(marks->heap, unit);
	u32 class = page_state(page).class;

	row_clear(marks->heap, ROW_RECORDED, unit);
	for (u32 word = 0; word < PAGE_WORDS; word++) {
		u64 bits = __atomic_load_n(&page->recorded[word], SEQ_CST);

		if (bits)
			bits = exchange(&page->recorded[word], 0, SEQ_CST);
		for (; bits; bits &= bits - 1)
			mark_visited(&marks->visitor,
				     block_object(marks->heap, unit, class,
						  word * 64 + (u32)__builtin_ctzll(bits)));
	}
	marks->work += PAGE_WORDS / 8;
}

bool marks_advance(struct marks *marks, u64 budget)
{
	u64 until = marks->work + min(budget, UINT64_MAX / 2);

	while (marks->pending_count)
		mark_pending(marks, marks->pending[--marks->pending_count]);
	for (u32 unit = 0; drain_stack(marks, until); unit++) {
		unit = row_search(marks->heap, ROW_RECORDED, unit, marks->limit);
		if (unit == marks->limit)
			return true;
		if (marks->work > until)
			break;
		take_recorded(marks, unit);
	}
	return false;
}
