// SPDX-License-Identifier: MIT
/*
 * The order in which a large map's entries are read.
 *
 * The new run has another seed, so in the file's order each entry would go to a table that is in no
 * cache. They are therefore sorted by the top bits of their new hashes, which choose the table. Keys
 * and values then also lie in the heap in the order in which every later walk meets them. Any order
 * gives the same map.
 */
#include "save/reader.h"
#include "value/map/map.h"

/* The tables of about this many entries, with their keys and values, fit in a CPU's own cache. */
#define GROUP_BITS 12

/* Sorting passes over all that a map holds, so a deep nest of them would take quadratic time. */
#define DEPTH_MAX 16

/* Entries are prefetched in bursts, whose TLB misses overlap. The list has room past its end for that. */
#define BURST 16
#define SHORT_ENTRY_BYTES 32

/* Passes over an entry, and gives its group. All keys that the table of objects has share one. */
static u64 skip_entry(struct input *in, const struct klo_type *key, u64 groups)
{
	const struct klo_task *task = in->attempt->task;
	u64 tag = 0, length;

	if (key->kind != KLO_KIND_STRING) {
		tag = read_scalar(in, key) ^ SPARSE_KEY_BIAS;
	} else if (cbor_major(*in->next) == CBOR_TEXT) {
		const u8 *text = get_string(in, CBOR_TEXT, &length);

		tag = map_text_tag(task, (const char *)text, length);
	} else {
		skip_item(in);
	}
	skip_item(in);
	return (map_hash(task, tag) >> 32) * groups >> 32;
}

const u8 **order_entries(struct reader *reader, const struct conversion *map, u64 count)
{
	const struct klo_type *key = type_member(map->from, 0);
	struct arena *arena = &reader->attempt.arena;
	const u64 groups = count >> GROUP_BITS;
	struct input in = reader->in;
	const u8 **starts;
	u64 *places;

	if (map->to->form != TYPE_MAP || groups < 2 || reader->frames.count > DEPTH_MAX ||
	    key != type_member(map->to, 0) ||
	    (kind_is_counted(key->kind) && key->kind != KLO_KIND_STRING))
		return NULL;
	places = arena_array(arena, u64, groups + 1);
	for (u64 i = 0; i < count; i++)
		places[1 + skip_entry(&in, key, groups)]++;
	for (u64 group = 0; group < groups; group++)
		places[group + 1] += places[group];

	starts = arena_array(arena, const u8 *, count + 1 + 2 * BURST);
	starts[count] = in.next;
	in = reader->in;
	for (u64 i = 0; i < count; i++) {
		const u8 *start = in.next;

		starts[places[skip_entry(&in, key, groups)]++] = start;
	}
	reader_seek(reader, starts[0]);
	return starts;
}

void order_advance(struct reader *reader, const u8 ***starts)
{
	const u8 **next = ++*starts;

	reader_seek(reader, *next);
	if ((uintptr_t)next / sizeof(*next) % BURST)
		return;
	for (u32 i = BURST; i < 2 * BURST && next[i]; i++) {
		__builtin_prefetch(next[i]);
		__builtin_prefetch(next[i] + SHORT_ENTRY_BYTES);
	}
}
