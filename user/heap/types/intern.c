// SPDX-License-Identifier: MIT
/*
 * The run's types are in a hash table of groups, which takes no lock. A group is built unseen, and
 * becomes the run's by one compare-and-swap that lists it under the hash of its leader.
 */
#include <stdlib.h>
#include <string.h>

#include "heap/alloc.h"
#include "heap/kind.h"
#include "heap/layout.h"
#include "heap/mirrored_cell.h"
#include "heap/types/group.h"
#include "heap/types/seal.h"

static const char *name_or_empty(const char *name)
{
	return name ? name : "";
}

static int fail_full(struct klo_task *task, int err)
{
	if (err == -ENOSPC)
		return task_fail(task, ERROR_LIMIT,
				 "a run has room for %d types at once, in %lu MB",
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
	s32 first = type_ids_take(heap, FIRST_COMPOSITE_ID);

	if (first < 0)
		return -errno;
	for (u32 kind = 0; kind < FIRST_COMPOSITE_ID; kind++) {
		size_t name_size = strlen(kind_name(kind)) + 1;
		size_t size = sizeof(struct type_group) + sizeof(struct group_entry) + name_size;
		struct type_group *group;

		if (!kind_is_primitive(kind))
			continue;
		first = type_space_take(heap, size);
		if (first < 0)
			return -errno;
		group = group_at(heap, first);
		*group = (struct type_group){ FATE_PINNED, .size = size, .first_id = kind,
					      .count = 1 };
		group->entries[0].header.type = kind;
		group->entries[0].type = (struct klo_type){
			.id = kind,
			.form = TYPE_PRIMITIVE,
			.kind = kind,
			.layout = primitive_layout(kind),
			.shape = primitive_layout(kind) == LAYOUT_BYTES ? SHAPE_NO_POINTERS :
									  SHAPE_OTHER,
			.name = memcpy(group->entries + 1, kind_name(kind), name_size),
			.hash = kind,
		};
		type_measure_kind(&group->entries[0].type);
		group_seal(group);
		heap->types[kind] = &group->entries[0].type;
	}
	return 0;
}

const struct klo_type *heap_type(const struct heap *heap, u32 id)
{
	return type_by_id(heap, id);
}

void heap_type_name(const struct heap *heap, const struct klo_type *type, char *text)
{
	const char *name = load_relaxed(&type->name);
	size_t length = 0;

	while (length < TYPE_NAME_SIZE - 1 && type_space_holds(heap, name, length + 1) &&
	       name[length])
		length++;
	if (length)
		memcpy(text, name, length);
	text[length] = '\0';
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

static u64 hash_add_name(const struct hash_seed *seed, u64 state, const char *name)
{
	return hash_add_text(seed, state, name_or_empty(name), strlen(name_or_empty(name)));
}

/* Every cycle passes through a nominal type, so leaving its members' types out ends them all. */
static u32 hash_type(const struct hash_seed *seed, const struct klo_type *type)
{
	bool nominal = type_is_nominal(type);
	u64 state = hash_add_name(seed, HASH_START, nominal ? type->name : NULL);

	state = hash_add_limbs(seed, state, type->form, type->variant_count);
	state = hash_add_word(seed, state, type->extent);
	for_each_variant(variant, type) {
		state = hash_add_name(seed, hash_add_word(seed, state, variant->member_count),
				      variant->name);
		for_each_member(member, variant)
			state = hash_add_limbs(seed, hash_add_name(seed, state, member->name),
					       nominal ? member->type->kind : member->type->hash,
					       member->is_inout);
	}
	return (u32)hash_finish(seed, state);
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
	    draft->extent != type->extent ||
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

/* The drafts of a group. */
struct drafts {
	struct heap *heap;
	struct type_draft **drafts;
	u32 count;
	struct type_draft *leader;
};

/* Checks each supposition in turn, which may make more. A draft's id says that it was checked. */
static bool match_group(const struct drafts *group, const struct klo_type *type)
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

/* Finding a group keeps it, unless the collector was first. */
static bool match_within(const struct drafts *group, struct type_group *known)
{
	for (u32 i = 0; i < known->count; i++) {
		if (match_group(group, &known->entries[i].type))
			return group_touch(group->heap, known);
	}
	return false;
}

static bool find_listed(const struct drafts *group, u32 head)
{
	/* Each load pairs with the listing of a group, or the removal of one. */
	for (u32 at = head; at; at = load_acquire(&group_at(group->heap, at)->next)) {
		struct type_group *known = group_at(group->heap, at);

		if (known->hash == group->leader->type.hash && match_within(group, known))
			return true;
	}
	return false;
}

/* A type such as Node? may be part of its member's cycle, where it is not the leader. */
static bool find_among_members(const struct drafts *group)
{
	for (u32 i = 0; i < group->count; i++) {
		for_each_variant(variant, &group->drafts[i]->type) {
			for_each_member(member, variant) {
				if (!as_draft(group->heap, member->type) &&
				    match_within(group, type_group_of(member->type)))
					return true;
			}
		}
	}
	return false;
}

static u8 composite_layout(const struct klo_type *type)
{
	if (type_is_solid(type))
		return LAYOUT_SOLID;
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
	case LAYOUT_SOLID:
		return solid_has_own_bin(type) ? first->shape : SHAPE_NO_POINTERS;
	case LAYOUT_ARRAY:
		return first->counted ? SHAPE_POINTER_ARRAY : SHAPE_NO_POINTERS;
	case LAYOUT_CELL:
		if (cell_size(first->members[0].kind) > sizeof(struct klo_cell))
			return SHAPE_OTHER;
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

/* Places @member after those that end at @end. Returns where it ends. */
static u32 place_member(const struct klo_type *owner, struct type_member *member, u32 end)
{
	member->kind = type_holds_in_line(owner, member->type) ? KIND_IN_LINE : member->type->kind;
	member->offset = type_is_solid(owner) ? ALIGN_UP(end, (u32)member->type->alignment) : end;
	return member->offset + (type_is_solid(owner) ? member->type->size : sizeof(u64));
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

	for (u32 i = 0, end = 0; i < draft->member_count; i++, variant.words++) {
		struct type_member member = draft->members[i];

		member.name = carve_name(carver, member.name);
		end = place_member(type, &member, end);
		if (kind_is_counted(member.kind) && variant.words < 64)
			variant.counted |= BIT(variant.words);
		variant.holds_local |= is_local(member.type);
		if (members)
			members[i] = member;
	}
	if (type_is_solid(type))
		variant.words = DIV_ROUND_UP(type->size, sizeof(u64));
	variant.shape = variant_shape(&variant);
	if (type->kind == KLO_KIND_VARIANT && !draft->member_count) {
		u64 object[2] = { HEADER_WORD(type->id, draft - type->variants, 0) };
		u64 *block = carve(carver, object, sizeof(object));

		variant.singleton = block ? block + 1 : NULL;
	}
	return variant;
}

static void carve_type(struct carver *carver, const struct klo_type *draft, struct klo_type *type)
{
	struct type_variant *variants =
		carve(carver, NULL, draft->variant_count * sizeof(*variants));
	const char *name = carve_name(carver, draft->name);

	for (u32 i = 0; i < draft->variant_count; i++) {
		struct type_variant variant = carve_variant(carver, draft, &draft->variants[i]);

		if (variants)
			variants[i] = variant;
	}
	if (type) {
		*type = *draft;
		type->name = name;
		type->variants = variants;
		type->layout = composite_layout(draft);
		type->shape = composite_shape(type);
	}
}

/* Returns the size of the block, and fills its entries unless it is NULL. */
static size_t carve_group(const struct drafts *group, struct type_group *block)
{
	struct carver carver = { (char *)block,
				 sizeof(*block) + group->count * sizeof(*block->entries) };

	for (u32 i = 0; i < group->count; i++)
		carve_type(&carver, &group->drafts[i]->type,
			   block ? &block->entries[i].type : NULL);
	return carver.used;
}

/* A function's captures are not part of its type, so they may be anything. */
static bool is_mutable(const struct klo_type *type)
{
	return type->form == TYPE_FUNCTION || type->form == TYPE_CELL ||
	       type->form == TYPE_CHANNEL || type->form == TYPE_TASK;
}

static bool group_reaches_mutable(const struct drafts *group)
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

/* Points the members of a new type away from drafts. Returns the least depth that they allow. */
static u32 link_members(const struct heap *heap, const struct klo_type *type)
{
	u32 depth = 0;

	for_each_variant(variant, type) {
		for_each_member(member, variant) {
			const struct type_draft *draft = as_draft(heap, member->type);

			if (draft)
				((struct type_member *)member)->type = draft->interned;
			else
				depth = max(depth, type_group_of(member->type)->depth + 1);
		}
	}
	return depth;
}

/* The drafts have their names. Puts the new group in the table of ids, but in no bucket. */
static int build_named(const struct drafts *group)
{
	struct heap *heap = group->heap;
	size_t size = carve_group(group, NULL);
	s32 first_id = type_ids_take(heap, group->count);
	s32 offset = first_id < 0 ? first_id : type_space_take(heap, size);
	struct type_group *block;

	if (offset < 0)
		return offset;
	block = group_at(heap, offset);
	*block = (struct type_group){ .fate = gc_phase(heap).epoch,
				      .size = size,
				      .hash = group->leader->type.hash,
				      .first_id = first_id,
				      .count = group->count };
	for (u32 i = 0; i < group->count; i++) {
		block->entries[i].header = (struct object_header){ 0, first_id + i, i };
		group->drafts[i]->type.id = first_id + i;
		group->drafts[i]->interned = &block->entries[i].type;
	}
	carve_group(group, block);
	for (u32 i = 0; i < group->count; i++) {
		u32 depth = link_members(heap, &block->entries[i].type);

		block->depth = max(block->depth, depth);
	}
	group_seal(block);
	for (u32 i = 0; i < group->count; i++) {
		note_cycles(heap, &block->entries[i].type);
		store_release(&heap->types[first_id + i],
			      &block->entries[i].type); /* see type_by_id() */
	}
	return 0;
}

static int build_group(const struct drafts *group)
{
	char(*names)[TYPE_NAME_SIZE] = calloc(group->count, sizeof(*names));
	bool reaches_mutable = group_reaches_mutable(group);
	int err;

	if (!names)
		return -ENOMEM;
	for (u32 i = 0; i < group->count; i++) {
		struct klo_type *type = &group->drafts[i]->type;

		type->reaches_mutable = reaches_mutable;
		type->name = type_spell(type, names[i]);
	}
	err = build_named(group);
	free(names);
	return err;
}

/* Lists a new group if its bucket still starts at *@head. The release publishes all of it. */
static bool try_list(const struct heap *heap, struct type_group *block, u32 *head)
{
	block->next = *head;
	return try_cmpxchg(type_bucket(heap, block->hash), head, group_offset(heap, block),
			   ACQ_REL);
}

/* Every table that has the cycle chooses the same leader. */
static bool leads(const struct klo_type *type, const struct klo_type *leader)
{
	return type_is_nominal(type) && (!type_is_nominal(leader) || type->hash < leader->hash);
}

int type_intern_group(struct klo_task *task, struct type_draft **drafts, u32 count)
{
	struct drafts group = { task->heap, drafts, count, drafts[0] };
	u32 head;

	for (u32 i = 0; i < count; i++) {
		if (type_check_key(task, &drafts[i]->type) || type_measure(task, &drafts[i]->type))
			return task_errno(task);
		drafts[i]->type.hash = hash_type(&task->seed, &drafts[i]->type);
		if (leads(&drafts[i]->type, &group.leader->type))
			group.leader = drafts[i];
	}
	if (find_among_members(&group))
		return 0;
	head = load_acquire(type_bucket(task->heap, group.leader->type.hash)); /* see try_list() */
	while (!find_listed(&group, head)) {
		int err = build_group(&group);

		if (err)
			return fail_full(task, err);
		if (try_list(task->heap, type_group_of(group.leader->interned), &head))
			break;
	}
	return 0;
}
