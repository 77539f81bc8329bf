// SPDX-License-Identifier: MIT
/*
 * The run's types are in a hash table that only grows. The types of one cycle are built unseen, and
 * become the run's by one compare-and-swap that lists their leader. Whoever then finds the leader
 * lists the others before using any, so a death in between loses nothing but space.
 */
#include <string.h>

#include "heap/kind.h"
#include "heap/layout.h"
#include "heap/types/group.h"
#include "heap/types/seal.h"

#define BACKING_STEP 16384U
#define IDS_PER_PAGE 512

struct type_link {
	u32 next; /* an offset in the type space, or 0 */
	u32 id;
};

static const char *name_or_empty(const char *name)
{
	return name ? name : "";
}

static void *space_take(struct heap *heap, size_t size)
{
	struct heap_header *header = heap->header;
	u32 start = load_relaxed(&header->type_space_used);
	u32 end, backed;

	do {
		if (size > TYPE_SPACE_SIZE - start)
			return NULL;
		end = start + ALIGN_UP((u32)size, 8);
		backed = load_acquire(&header->type_space_backed);
		if (end > backed) {
			if (heap_back(heap, heap->type_space + backed,
				      ALIGN_UP(end, BACKING_STEP) - backed))
				return NULL;
			raise_to(&header->type_space_backed, ALIGN_UP(end, BACKING_STEP));
		}
	} while (!try_cmpxchg(&header->type_space_used, &start, end, RELAXED));
	return heap->type_space + start;
}

static void *space_take_type(struct heap *heap, size_t size)
{
	struct type_seal *seal = space_take(heap, sizeof(*seal) + size);

	if (!seal)
		return NULL;
	seal->size = size;
	return seal + 1;
}

/* Returns 0 if there is none. */
static u32 id_take(struct heap *heap)
{
	u32 id = load_acquire(&heap->header->type_count);

	do {
		if (id == TYPE_ID_LIMIT)
			return 0;
		if (!(id % IDS_PER_PAGE) &&
		    heap_back(heap, &heap->types[id], IDS_PER_PAGE * sizeof(struct klo_type *)))
			return 0;
	} while (!try_cmpxchg(&heap->header->type_count, &id, id + 1, ACQ_REL));
	return id;
}

static int fail_full(struct klo_task *task)
{
	const struct heap_header *header = task->heap->header;

	if (load_relaxed(&header->type_count) == TYPE_ID_LIMIT ||
	    load_relaxed(&header->type_space_used) > TYPE_SPACE_SIZE / 2)
		return task_fail(task, ERROR_LIMIT, "a run has room for %d types, in %lu MB",
				 TYPE_ID_LIMIT - FIRST_COMPOSITE_ID, TYPE_SPACE_SIZE >> 20);
	return task_fail(task, ERROR_OUT_OF_MEMORY, "cannot reserve memory for a type");
}

static u8 primitive_layout(u8 kind)
{
	if (kind == KLO_KIND_STRING || kind == KLO_KIND_DECIMAL)
		return LAYOUT_BYTES;
	return kind_is_counted(kind) ? LAYOUT_CUSTOM : LAYOUT_NONE;
}

int types_create(struct heap *heap)
{
	int err = heap_back(heap, heap->types, IDS_PER_PAGE * sizeof(struct klo_type *));

	if (err)
		return err;
	heap->header->type_count = FIRST_COMPOSITE_ID;
	for (u32 kind = 0; kind < FIRST_COMPOSITE_ID; kind++) {
		struct klo_type *type;

		if (!kind_is_primitive(kind))
			continue;
		type = space_take_type(heap, sizeof(*type) + strlen(kind_name(kind)) + 1);
		if (!type)
			return -errno;
		*type = (struct klo_type){
			.id = kind,
			.form = TYPE_PRIMITIVE,
			.kind = kind,
			.layout = primitive_layout(kind),
			.shape = primitive_layout(kind) == LAYOUT_BYTES ? SHAPE_NO_POINTERS :
									  SHAPE_OTHER,
			.name = memcpy(type + 1, kind_name(kind), strlen(kind_name(kind)) + 1),
			.hash = kind,
		};
		type_seal(type);
		heap->types[kind] = type;
	}
	return 0;
}

const struct klo_type *heap_type(const struct heap *heap, u32 id)
{
	return type_by_id(heap, id);
}

const struct klo_type *type_primitive(const struct klo_task *task, u8 kind)
{
	return task->types[kind];
}

static struct type_draft *as_draft(const struct heap *heap, const struct klo_type *type)
{
	if ((u64)type - (u64)heap->type_space < TYPE_SPACE_SIZE)
		return NULL;
	return container_of(type, struct type_draft, type);
}

static u32 hash_number(u32 hash, u32 number)
{
	return (hash ^ number) * 0x9e3779b1 + (hash >> 15);
}

static u32 hash_text(u32 hash, const char *name)
{
	for (name = name_or_empty(name); *name; name++)
		hash = hash_number(hash, (u8)*name);
	return hash_number(hash, 0);
}

/* Every cycle passes through a nominal type, so leaving its members' types out ends them all. */
static u32 hash_type(const struct klo_type *type)
{
	bool nominal = type_is_nominal(type);
	u32 hash = hash_text(type->form, nominal ? type->name : NULL);

	for_each_variant(variant, type) {
		hash = hash_text(hash, variant->name);
		for_each_member(member, variant) {
			hash = hash_text(hash, member->name);
			hash = hash_number(hash, nominal ? member->type->kind : member->type->hash);
		}
	}
	return hash;
}

static bool same_name(const char *draft, const char *name)
{
	return !strcmp(name_or_empty(draft), name);
}

/* A draft that is met for the first time is supposed to be the type in its place. */
static bool match_member(const struct heap *heap, const struct type_member *member,
			 const struct type_member *other)
{
	struct type_draft *draft = as_draft(heap, member->type);

	if (draft && !draft->interned)
		draft->interned = other->type;
	return (draft ? draft->interned : member->type) == other->type &&
	       member->is_inout == other->is_inout && same_name(member->name, other->name);
}

static bool match_shallow(const struct heap *heap, const struct klo_type *draft,
			  const struct klo_type *type)
{
	if (draft->hash != type->hash || draft->form != type->form || draft->kind != type->kind ||
	    draft->is_async != type->is_async || draft->variant_count != type->variant_count ||
	    (type_is_nominal(type) && !same_name(draft->name, type->name)))
		return false;
	for (u32 v = 0; v < type->variant_count; v++) {
		const struct type_variant *ours = &draft->variants[v], *theirs = &type->variants[v];

		if (ours->member_count != theirs->member_count ||
		    !same_name(ours->name, theirs->name))
			return false;
		for (u32 m = 0; m < ours->member_count; m++) {
			if (!match_member(heap, &ours->members[m], &theirs->members[m]))
				return false;
		}
	}
	return true;
}

struct group {
	struct heap *heap;
	struct type_draft **drafts;
	u32 count;
	struct type_draft *leader;
};

/* Checks each supposition in turn, which may make more. A draft's id says that it was checked. */
static bool match_group(const struct group *group, const struct klo_type *type)
{
	u32 left = group->count;

	if (type->hash != group->leader->type.hash)
		return false;
	for (u32 i = 0; i < group->count; i++) {
		group->drafts[i]->interned = NULL;
		group->drafts[i]->type.id = 0;
	}
	group->leader->interned = type;
	for (u32 i = 0; left; i = (i + 1) % group->count) {
		struct type_draft *draft = group->drafts[i];

		if (!draft->interned || draft->type.id)
			continue;
		if (!match_shallow(group->heap, &draft->type, draft->interned))
			return false;
		draft->type.id = 1;
		left--;
	}
	return true;
}

static u32 *bucket_of(const struct heap *heap, u32 hash)
{
	return &heap->header->type_buckets[(hash ^ hash >> 16) % TYPE_BUCKETS];
}

static const struct type_link *link_at(const struct heap *heap, u32 offset)
{
	return (const struct type_link *)(heap->type_space + offset);
}

static bool find_group(const struct group *group, u32 head)
{
	for (u32 at = head; at; at = link_at(group->heap, at)->next) {
		if (match_group(group, group->heap->types[link_at(group->heap, at)->id]))
			return true;
	}
	return false;
}

/* Lists @type if its bucket still starts at *@head. The release publishes its whole group. */
static int try_list(struct heap *heap, const struct klo_type *type, u32 *head)
{
	struct type_link *link = space_take(heap, sizeof(*link));

	if (!link)
		return -ENOMEM;
	*link = (struct type_link){ *head, type->id };
	return try_cmpxchg(bucket_of(heap, type->hash), head,
			   (u32)((char *)link - heap->type_space), ACQ_REL) ?
		       0 :
		       -EAGAIN;
}

static int ensure_listed(struct heap *heap, const struct klo_type *type)
{
	u32 head = load_acquire(bucket_of(heap, type->hash));
	int err;

	do {
		for (u32 at = head; at; at = link_at(heap, at)->next) {
			if (link_at(heap, at)->id == type->id)
				return 0;
		}
		err = try_list(heap, type, &head);
	} while (err == -EAGAIN);
	return err;
}

static u8 composite_layout(const struct klo_type *type)
{
	switch (type->form) {
	case TYPE_NULLABLE:
		return kind_needs_box(type_member(type, 0)->kind) ? LAYOUT_RECORD : LAYOUT_NONE;
	case TYPE_STRUCT:
	case TYPE_ENUM:
		return type->kind == KLO_KIND_ENUM ? LAYOUT_NONE : LAYOUT_RECORD;
	case TYPE_ARRAY:
		return LAYOUT_ARRAY;
	case TYPE_CAPTURES:
		return LAYOUT_CLOSURE;
	case TYPE_CELL:
		return LAYOUT_CELL;
	case TYPE_FUNCTION:
		return LAYOUT_NONE;
	default:
		return LAYOUT_CUSTOM;
	}
}

static u8 variant_shape(const struct type_variant *variant)
{
	if (!variant->words || variant->words > 64)
		return SHAPE_OTHER;
	return variant->words > SHAPE_WORDS_MAX ? SHAPE_RECORD :
						  SHAPE_OF(variant->words, variant->counted);
}

static u8 composite_shape(const struct klo_type *type)
{
	const struct type_variant *first = type->variants;

	switch (type->layout) {
	case LAYOUT_RECORD:
	case LAYOUT_CLOSURE:
		return type->variant_count == 1 ? first->shape : SHAPE_BY_VARIANT;
	case LAYOUT_ARRAY:
		return first->counted ? SHAPE_POINTER_ARRAY : SHAPE_NO_POINTERS;
	case LAYOUT_CELL:
		return SHAPE_OF(sizeof(struct klo_cell) / sizeof(u64),
				first->counted << KLO_CELL_VALUE_OFFSET / sizeof(u64));
	default:
		return SHAPE_OTHER;
	}
}

/* Takes pieces of one block of the type space, or with a NULL start only measures it. */
struct carver {
	char *start;
	size_t used;
};

static void *carve(struct carver *carver, const void *content, size_t size)
{
	char *piece = carver->start ? carver->start + carver->used : NULL;

	carver->used += ALIGN_UP(size, 8);
	if (piece && content)
		memcpy(piece, content, size);
	return piece;
}

static char *carve_name(struct carver *carver, const char *name)
{
	return carve(carver, name_or_empty(name), strlen(name_or_empty(name)) + 1);
}

static bool is_local(const struct klo_type *type)
{
	if (type->form == TYPE_NULLABLE)
		type = type_member(type, 0);
	return kind_table[type->kind].flags & KIND_LOCAL;
}

/* Members still name drafts afterwards. */
static struct type_variant carve_variant(struct carver *carver, const struct klo_type *type,
					 const struct type_variant *draft)
{
	struct type_member *members = carve(carver, NULL, draft->member_count * sizeof(*members));
	struct type_variant variant = {
		.name = carve_name(carver, draft->name),
		.members = members,
		.member_count = draft->member_count,
		.words = type->form == TYPE_CAPTURES,
	};

	for (u32 i = 0; i < draft->member_count; i++, variant.words++) {
		struct type_member member = draft->members[i];

		member.name = carve_name(carver, member.name);
		member.kind = member.type->kind;
		if (kind_is_counted(member.kind) && variant.words < 64)
			variant.counted |= BIT(variant.words);
		variant.holds_local |= is_local(member.type);
		if (members)
			members[i] = member;
	}
	variant.shape = variant_shape(&variant);
	if (type->kind == KLO_KIND_VARIANT && !draft->member_count) {
		u64 object[2] = { HEADER_WORD(type->id, draft - type->variants, 0) };
		u64 *block = carve(carver, object, sizeof(object));

		variant.singleton = block ? block + 1 : NULL;
	}
	return variant;
}

static struct klo_type *carve_type(struct carver *carver, const struct klo_type *draft,
				   const char *name)
{
	struct klo_type *type = carve(carver, draft, sizeof(*type));
	struct type_variant *variants =
		carve(carver, NULL, draft->variant_count * sizeof(*variants));

	name = carve_name(carver, name);
	for (u32 i = 0; i < draft->variant_count; i++) {
		struct type_variant variant = carve_variant(carver, draft, &draft->variants[i]);

		if (variants)
			variants[i] = variant;
	}
	if (type) {
		type->name = name;
		type->variants = variants;
		type->layout = composite_layout(draft);
		type->shape = composite_shape(type);
	}
	return type;
}

static bool build_type(struct heap *heap, struct type_draft *draft)
{
	char buffer[TYPE_NAME_SIZE];
	const char *name = type_spell(&draft->type, buffer);
	struct carver carver = { 0 };

	draft->type.id = id_take(heap);
	carve_type(&carver, &draft->type, name);
	carver = (struct carver){ draft->type.id ? space_take_type(heap, carver.used) : NULL, 0 };
	if (!carver.start)
		return false;
	draft->interned = carve_type(&carver, &draft->type, name);
	draft->type.name = draft->interned->name;
	return true;
}

/* A function's captures are not part of its type, so they may be anything. */
static bool is_mutable(const struct klo_type *type)
{
	return type->form == TYPE_FUNCTION || type->form == TYPE_CELL ||
	       type->form == TYPE_CHANNEL || type->form == TYPE_TASK;
}

static bool group_reaches_mutable(const struct group *group)
{
	for (u32 i = 0; i < group->count; i++) {
		if (is_mutable(&group->drafts[i]->type))
			return true;
		for_each_variant(variant, &group->drafts[i]->type) {
			for_each_member(member, variant) {
				if (member->type->reaches_mutable)
					return true;
			}
		}
	}
	return false;
}

/* Values are trees, so a cycle needs a mutable object whose content can lead to another. */
static void note_cycles(struct heap *heap, const struct klo_type *type)
{
	if (is_mutable(type) && type->form != TYPE_FUNCTION &&
	    type_member(type, 0)->reaches_mutable)
		store_relaxed(&heap->header->gc.has_cyclic_types, true);
}

static bool build_group(const struct group *group)
{
	bool reaches_mutable = group_reaches_mutable(group);

	for (u32 i = 0; i < group->count; i++)
		group->drafts[i]->type.reaches_mutable = reaches_mutable;
	for (u32 i = 0; i < group->count; i++) {
		if (!build_type(group->heap, group->drafts[i]))
			return false;
	}
	for (u32 i = 0; i < group->count; i++) {
		const struct klo_type *type = group->drafts[i]->interned;

		for_each_variant(variant, type) {
			for_each_member(member, variant) {
				const struct type_draft *draft =
					as_draft(group->heap, member->type);

				if (draft)
					((struct type_member *)member)->type = draft->interned;
			}
		}
		type_seal(type);
		note_cycles(group->heap, type);
	}
	for (u32 i = 0; i < group->count; i++) {
		const struct klo_type *type = group->drafts[i]->interned;

		store_release(&group->heap->types[type->id], type); /* see type_by_id() */
	}
	return true;
}

/* Every table that has the cycle chooses the same leader. */
static bool leads(const struct klo_type *type, const struct klo_type *leader)
{
	return type_is_nominal(type) && (!type_is_nominal(leader) || type->hash < leader->hash);
}

int type_intern_group(struct klo_task *task, struct type_draft **drafts, u32 count)
{
	struct group group = { task->heap, drafts, count, drafts[0] };
	int err = -EAGAIN;
	u32 head;

	for (u32 i = 0; i < count; i++) {
		drafts[i]->type.hash = hash_type(&drafts[i]->type);
		if (leads(&drafts[i]->type, &group.leader->type))
			group.leader = drafts[i];
	}
	head = load_acquire(bucket_of(task->heap, group.leader->type.hash)); /* see try_list() */
	while (err == -EAGAIN) {
		if (find_group(&group, head))
			err = 0;
		else if (build_group(&group))
			err = try_list(task->heap, group.leader->interned, &head);
		else
			err = -ENOMEM;
	}
	for (u32 i = 0; !err && count > 1 && i < count; i++)
		err = ensure_listed(task->heap, drafts[i]->interned);
	return err ? fail_full(task) : 0;
}
