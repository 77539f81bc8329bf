// SPDX-License-Identifier: MIT
#include "value/tree/key.h"

#include "heap/share.h"
#include "value/decimal.h"
#include "value/string.h"
#include "value/walk.h"

static bool is_record(const struct klo_type *type)
{
	return type->kind == KLO_KIND_STRUCT || type->kind == KLO_KIND_VARIANT;
}

static int compare_words(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

int key_compare(const struct klo_type *type, u64 a, u64 b)
{
	const void *first = (const void *)a, *second = (const void *)b;
	int order;

	if (type->kind == KLO_KIND_STRING)
		return string_compare((const struct string *)a, (const struct string *)b);
	if (type->kind == KLO_KIND_DECIMAL)
		return decimal_compare((const struct decimal *)a, (const struct decimal *)b);
	if (!is_record(type))
		return compare_words(key_prefix(type, a), key_prefix(type, b));
	order = compare_words((uintptr_t)record_variant(type, first),
			      (uintptr_t)record_variant(type, second));
	for (u32 i = 0, length = record_length(type, first); !order && i < length; i++) {
		const struct part part = record_part(type, first, i);

		order = key_compare(part.member->type, part_borrow(part),
				    part_borrow(record_part(type, second, i)));
	}
	return order;
}

u64 key_prefix(const struct klo_type *type, u64 key)
{
	const struct string *string = (const struct string *)key;

	switch (type->kind) {
	case KLO_KIND_STRING:
		return __builtin_bswap64(string->length < sizeof(u64) ?
						 string_tail(string, string->length) :
						 word_at(string->bytes));
	case KLO_KIND_DECIMAL:
		return decimal_rank((const struct decimal *)key) >> 64;
	case KLO_KIND_VARIANT:
		return object_header((const void *)key)->variant;
	case KLO_KIND_STRUCT:
		return type->variants[0].member_count ?
			       key_prefix(type_member(type, 0),
					  part_borrow(record_part(type, (const void *)key, 0))) :
			       0;
	default:
		return kind_is_signed(type->kind) ? slot_to_int(type->kind, key) ^ BIT(63) : key;
	}
}

u64 key_hash(const struct hash_seed *seed, u64 state, const struct klo_type *type, u64 key)
{
	const struct string *string = (const struct string *)key;
	const struct type_variant *variant;
	unsigned __int128 rank;

	if (type->kind == KLO_KIND_STRING)
		return hash_add_text(seed, state, string->bytes, string->length);
	if (type->kind == KLO_KIND_DECIMAL) {
		rank = decimal_rank((const struct decimal *)key);
		return hash_add_word(seed, hash_add_word(seed, state, rank >> 64), (u64)rank);
	}
	if (!is_record(type))
		return hash_add_word(seed, state, key);
	if (type->form == TYPE_FIXED && type->depth == 1)
		return hash_add_text(seed, state, (const char *)key, type->size);
	variant = record_variant(type, (const void *)key);
	if (type->form == TYPE_ENUM)
		state = hash_add_word(seed, state, variant - type->variants);
	for (u32 i = 0, length = record_length(type, (const void *)key); i < length; i++) {
		const struct part part = record_part(type, (const void *)key, i);

		state = key_hash(seed, state, part.member->type, part_borrow(part));
	}
	return state;
}

static int compare_text(const struct string *string, size_t length, const struct sought *sought)
{
	return peek_compare(string->bytes, sought->text, min(length, sought->length)) ?:
		       compare_words(length, sought->length);
}

/* A key that is long, or leads to other objects, is compared with a share. */
bool key_peek_order(const struct read *read, u64 stored, const struct sought *sought, int *order)
{
	const struct string *string = (const struct string *)stored;
	struct decimal decimal;
	size_t length;

	if (!read_follow(read, string))
		return false;
	if (sought->text && sought->length <= READ_REACH) {
		length = peek_load(&string->length);
		if (!read_holds(read))
			return false;
		*order = compare_text(string, length, sought);
		return true;
	}
	if (sought->type->kind == KLO_KIND_DECIMAL) {
		peek_bytes(&decimal, (const void *)stored, sizeof(decimal));
		if (!read_holds(read))
			return false;
		*order = decimal_compare(&decimal, (const struct decimal *)sought->key);
		return true;
	}
	if (!read_take(read, (void *)stored))
		return false;
	*order = sought->text ? compare_text(string, string->length, sought) :
				key_compare(sought->type, stored, sought->key);
	object_release(read->task, (void *)stored);
	return true;
}
