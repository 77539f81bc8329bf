// SPDX-License-Identifier: MIT
/* The compiler's two hash tables. Each is at most half full, and its size is a power of two. */
#include <string.h>

#include "front/compiler.h"

#define FIRST_CAPACITY 256
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static u32 hash_text(const char *text, size_t length)
{
	u64 hash = length;

	for (size_t i = 0; i < length; i++)
		hash = ((hash << 7 | hash >> 57) ^ (u8)text[i]) * GOLDEN_RATIO;
	return hash >> 32;
}

static void grow_names(struct compiler *compiler)
{
	u32 capacity = max(2 * compiler->name_capacity, (u32)FIRST_CAPACITY);
	struct name **names = arena_array(&compiler->arena, struct name *, capacity);

	for (u32 i = 0; i < compiler->name_capacity; i++) {
		struct name *name = compiler->names[i];
		u32 at;

		if (!name)
			continue;
		for (at = name->hash; names[at & (capacity - 1)]; at++)
			;
		names[at & (capacity - 1)] = name;
	}
	compiler->names = names;
	compiler->name_capacity = capacity;
}

struct name *intern_text(struct compiler *compiler, const char *text, size_t length)
{
	u32 hash = hash_text(text, length);
	struct name **slot, *name;

	if (compiler->name_count >= compiler->name_capacity / 2)
		grow_names(compiler);
	for (u32 at = hash;; at++) {
		slot = &compiler->names[at & (compiler->name_capacity - 1)];
		name = *slot;
		if (!name)
			break;
		if (name->hash == hash && name->length == length &&
		    !memcmp(name->text, text, length))
			return name;
	}
	name = arena_alloc(&compiler->arena, sizeof(*name) + length + 1);
	name->hash = hash;
	name->length = length;
	memcpy(name->text, text, length);
	compiler->name_count++;
	*slot = name;
	return name;
}

struct name *intern_string(struct compiler *compiler, const char *text)
{
	return intern_text(compiler, text, strlen(text));
}

static struct pair_entry *probe(const struct compiler *compiler, const void *first,
				const void *second)
{
	u64 hash = (uintptr_t)first * GOLDEN_RATIO;

	hash = ((hash << 32 | hash >> 32) ^ (uintptr_t)second) * GOLDEN_RATIO;
	for (u32 at = hash >> 32;; at++) {
		struct pair_entry *entry = &compiler->pairs[at & (compiler->pair_capacity - 1)];

		if (!entry->first || (entry->first == first && entry->second == second))
			return entry;
	}
}

static void grow_pairs(struct compiler *compiler)
{
	const struct pair_entry *old = compiler->pairs;
	u32 old_capacity = compiler->pair_capacity;

	compiler->pair_capacity = max(2 * old_capacity, (u32)FIRST_CAPACITY / 4);
	compiler->pairs = arena_array(&compiler->arena, struct pair_entry, compiler->pair_capacity);
	for (u32 i = 0; i < old_capacity; i++)
		if (old[i].first)
			*probe(compiler, old[i].first, old[i].second) = old[i];
}

void **pair_slot(struct compiler *compiler, const void *first, const void *second)
{
	struct pair_entry *entry;

	if (compiler->pair_count >= compiler->pair_capacity / 2)
		grow_pairs(compiler);
	entry = probe(compiler, first, second);
	if (!entry->first) {
		entry->first = first;
		entry->second = second;
		compiler->pair_count++;
	}
	return &entry->value;
}

void *pair_find(const struct compiler *compiler, const void *first, const void *second)
{
	return compiler->pairs ? probe(compiler, first, second)->value : NULL;
}
