// SPDX-License-Identifier: MIT
/*
 * A page belongs to nobody. Its free blocks are bits, which anyone sets and only its claimer clears.
 * A claim lasts for one refill or sweep, and whoever meets one goes to another page. So a task that
 * dies loses only the blocks in its bins, and one that stops holds up nobody.
 */
#include "heap/alloc/page.h"

#include "heap/alloc.h"
#include "heap/alloc/poison.h"
#include "heap/attendant.h"
#include "heap/safepoint.h"

#define CLASS(size)                                                   \
	{                                                             \
		size, UNIT_SIZE / (size), (u32)(BIT(32) / (size) + 1) \
	}
#define FOUR_CLASSES(size, step) \
	CLASS(size), CLASS((size) + (step)), CLASS((size) + 2 * (step)), CLASS((size) + 3 * (step))
#define NTH_OF_PAGE(n) CLASS(((UNIT_SIZE / (n) / 64 - 1) | 1) * 64)

#define STEPPED_BLOCK_MAX 8192

/* Giving blocks to a page may miss the cache. Freeing one with holes is a system call besides. */
#define GIVE_PAGES 256
#define HOLLOW_COST 64

const struct size_class size_classes[SIZE_CLASSES] = {
	{ 0 },
	/* One for each number of words. */
	FOUR_CLASSES(16, 8),
	FOUR_CLASSES(48, 8),
	FOUR_CLASSES(80, 8),
	FOUR_CLASSES(112, 8),
	/* Four for each doubling. */
	FOUR_CLASSES(160, 32),
	CLASS(320),
	CLASS(384),
	CLASS(448),
	/* Odd numbers of cache lines, so that the same part of many blocks falls in many cache sets. */
	CLASS(576),
	FOUR_CLASSES(704, 128),
	FOUR_CLASSES(1344, 256),
	FOUR_CLASSES(2624, 512),
	FOUR_CLASSES(5184, 1024),
	NTH_OF_PAGE(6),
	NTH_OF_PAGE(5),
	NTH_OF_PAGE(4),
	NTH_OF_PAGE(3),
	NTH_OF_PAGE(2),
};

/* clang-format off */
const u8 class_by_words[TABLED_WORDS + 1] = {
	1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	[17 ... 19] = 17, [20 ... 23] = 18, [24 ... 27] = 19, [28 ... 31] = 20,
	[32 ... 39] = 21, [40 ... 47] = 22, [48 ... 55] = 23, [56 ... 71] = 24,
	[72 ... 87] = 25, [88 ... 103] = 26, [104 ... 119] = 27, [120 ... 127] = 28,
};
/* clang-format on */

u32 class_for(size_t bytes)
{
	size_t last = min(bytes + sizeof(struct object_header), STEPPED_BLOCK_MAX + 0UL) - 1;
	u32 log = 63 - (u32)__builtin_clzll(last);
	u32 class;

	if (bytes <= TABLED_WORDS * sizeof(u64))
		return class_by_words[DIV_ROUND_UP(bytes, sizeof(u64))];
	class = INLINE_BIN_WORDS + (log - 7) * 4 + (u32)(last >> (log - 2) & 3);
	while (size_classes[class].size < bytes + sizeof(struct object_header))
		class ++;
	return class;
}

/* The number drops the object's low bits, but the granule that it names ends within the block. */
void *block_from_number(const struct heap *heap, u32 number)
{
	u32 unit = (number - 1) >> PAGE_BLOCKS_SHIFT;
	char *inside = heap->units + ((u64)(number - 1) << MIN_BLOCK_SHIFT) + sizeof(u64);
	u32 class;

	if (!number || unit >= heap_frontier(heap))
		return NULL;
	class = page_state(unit_page(heap, unit)).class;
	if (class == CLASS_NONE)
		return NULL;
	return block_object(heap, unit, class,
			    class_is_small(class) ? block_index(class, inside) : 0);
}

bool page_claim(struct klo_task *task, u32 unit, union page_state *state)
{
	union page_state seen = *state;

	if (seen.claimer)
		return false;
	state->claimer = task->id.slot + 1;
	task->claimed_page = unit + 1;
	/* Acquires from unclaim(), and orders the note above before it. */
	return try_cmpxchg(&unit_page(task->heap, unit)->state, &seen.word, state->word, SEQ_CST);
}

static void unclaim(struct page *page, union page_state state)
{
	state.claimer = 0;
	store_release(&page->state, state.word); /* see page_state() */
}

void page_recover(const struct heap *heap, const struct klo_task *dead)
{
	union page_state state, unclaimed;
	struct page *page;

	if (!dead->claimed_page)
		return;
	page = unit_page(heap, dead->claimed_page - 1);
	state = page_state(page);
	unclaimed = state;
	unclaimed.claimer = 0;
	if (state.claimer == dead->id.slot + 1)
		/* See page_state(). */
		try_cmpxchg(&page->state, &state.word, unclaimed.word, RELEASE);
}

/* Fully ordered, so that of two tasks that free a page's last blocks, one sees it empty. */
static u64 free_word(const struct page *page, u32 word)
{
	return __atomic_load_n(&page->free[word], SEQ_CST);
}

static bool page_is_empty(const struct page *page, u32 class)
{
	for (u32 word = class_words(class); word--;) {
		if (free_word(page, word) != class_word_mask(class, word))
			return false;
	}
	return true;
}

static bool page_has_room(const struct page *page, u32 class)
{
	for (u32 word = 0; word < class_words(class); word++) {
		if (free_word(page, word))
			return true;
	}
	return false;
}

void page_settle(struct klo_task *task, u32 unit, union page_state state)
{
	struct page *page = unit_page(task->heap, unit);

	/* Freeing a page with holes takes a system call, which is left to a sweep or a search. */
	if (page_is_empty(page, state.class) &&
	    !(task_is_real_time(task) && load_relaxed(&page->holes))) {
		span_release(task, unit, page_state(page));
		return;
	}
	unclaim(page, state);
	fence(SEQ_CST); /* pairs with take_from(), which drops the hint of an unswept page */
	if (page_has_room(page, state.class))
		row_set(task->heap, state.class, unit);
}

static u64 lowest_bits(u64 bits, u32 count)
{
	u64 rest = bits;

	while (count-- && rest)
		rest &= rest - 1;
	return bits & ~rest;
}

/* Appends the blocks in address order, and counts them off @wanted. */
static void **link_blocks(void **tail, char *first, size_t size, u64 bits, s32 *wanted)
{
	s32 left = *wanted;

	for (; bits; bits &= bits - 1, left--) {
		char *object = first + (size_t)__builtin_ctzll(bits) * size;

		*tail = object;
		tail = block_link(object);
	}
	*wanted = left;
	return tail;
}

static void *take_blocks(struct klo_task *task, u32 unit, u32 class, s32 wanted)
{
	struct page *page = unit_page(task->heap, unit);
	u32 size = size_classes[class].size;
	u32 words = class_words(class);
	u32 word = task->classes[class].word;
	u32 holes = load_relaxed(&page->holes);
	bool whole_words = wanted >= 64;
	void *list, **tail = &list;

	for (u32 i = 0; i < words; i++, word = word + 1 < words ? word + 1 : 0) {
		char *first = block_object(task->heap, unit, class, word * 64);
		u64 bits = free_word(page, word);

		if (unlikely(holes))
			bits &= ~blocks_in_holes(task->heap, class, holes, word);
		if (!bits)
			continue;
		if (!whole_words)
			bits = lowest_bits(bits, (u32)wanted);
		fetch_and(&page->free[word], ~bits, ACQUIRE); /* pairs with give_bits() */
		if (task->unbinned)
			unpoison_block(first + (size_t)__builtin_ctzll(bits) * size - sizeof(u64),
				       size);
		tail = link_blocks(tail, first, size, bits, &wanted);
		if (wanted <= 0)
			break;
	}
	task->classes[class].word = word;
	*tail = NULL;
	return list;
}

/* A hint may be stale: the unit can be anything by now. */
static void *take_from(struct klo_task *task, u32 unit, u32 class, u32 wanted)
{
	struct page *page = unit_page(task->heap, unit);
	union page_state state = page_state(page);
	void *list;

	if (state.class != class || !page_is_open(task->heap, state))
		return NULL;
	if (!page_claim(task, unit, &state)) {
		row_set(task->heap, class, unit);
		return NULL;
	}
	store_relaxed(&page->user, task->id.slot);
	do
		list = take_blocks(task, unit, class, (s32)wanted);
	while (!list && unlikely(load_relaxed(&page->holes)) && page_fill_hole(task, unit, class));
	unclaim(page, state);
	return list;
}

static bool is_anothers(const struct klo_task *task, u32 unit)
{
	return load_relaxed(&unit_page(task->heap, unit)->user) != task->id.slot;
}

void *pages_take(struct klo_task *task, u32 class, u32 wanted, u32 spared)
{
	struct class_state *state = &task->classes[class];
	const struct heap *heap = task->heap;
	u32 limit = heap_frontier(heap);
	void *list = NULL;

	if (state->page && !is_anothers(task, state->page - 1))
		list = take_from(task, state->page - 1, class, wanted);
	for (u32 unit = 0; !list; unit++) {
		unit = row_search(heap, class, unit, limit);
		state->page = unit < limit ? unit + 1 : 0;
		state->word = 0;
		if (unit == limit)
			break;
		if (spared && is_anothers(task, unit) &&
		    page_state(unit_page(heap, unit)).class == class)
			spared--;
		else if (row_clear(heap, class, unit))
			list = take_from(task, unit, class, wanted);
	}
	return list;
}

bool page_add(struct klo_task *task, u32 class)
{
	u32 unit = span_take(task, class_offset(class) + size_classes[class].size);
	struct page *page;

	if (unit == NO_UNIT)
		return false;
	page = unit_page(task->heap, unit);
	for (u32 word = 0; word < class_words(class); word++)
		store_relaxed(&page->free[word], class_word_mask(class, word));
	store_relaxed(&page->user, task->id.slot);
	span_publish(task, unit, class);
	task->classes[class].page = unit + 1;
	task->classes[class].word = 0;
	return true;
}

void pages_abandon(struct klo_task *task)
{
	for (u32 class = 1; class < SIZE_CLASSES; class ++) {
		if (task->classes[class].page)
			row_set(task->heap, class, task->classes[class].page - 1);
		task->classes[class].page = 0;
	}
}

/* Once the bits are set, nothing keeps the page, so all that follows is on a guess. */
static void give_bits(struct klo_task *task, u32 unit, u32 class, u32 word, u64 bits)
{
	struct page *page = unit_page(task->heap, unit);
	u64 old = fetch_or(&page->free[word], bits, SEQ_CST); /* see free_word() */
	union page_state state;

	/* The bits that were set before may be those of blocks in holes, which served nobody. */
	if (!old || unlikely(load_relaxed(&page->holes)))
		row_set(task->heap, class, unit);
	if ((old | bits) != class_word_mask(class, word) || task->classes[class].page == unit + 1 ||
	    !page_is_empty(page, class))
		return;
	state = page_state(page);
	if (state.class == class && !page_is_frozen(task, state) && page_claim(task, unit, &state))
		page_settle(task, unit, state);
}

void page_give(struct klo_task *task, void *object)
{
	u32 unit = object_unit(task->heap, object);
	u32 class = page_state(unit_page(task->heap, unit)).class;
	u32 index = block_index(class, object);

	give_bits(task, unit, class, index / 64, BIT(index % 64));
	pages_note_given(task, size_classes[class].size);
}

/* Gives the blocks at the head of @list that share a page, with one atomic step for each word. */
static void *give_run(struct klo_task *task, void *list, u64 *given)
{
	u32 unit = object_unit(task->heap, list);
	u32 class = page_state(unit_page(task->heap, unit)).class;
	u64 start = (u64)unit_start(task->heap, unit);
	u64 reciprocal = size_classes[class].reciprocal;
	u64 bits[PAGE_WORDS];
	u64 touched = 0, blocks = 0;

	do {
		u64 word = ((u64)list - start) * reciprocal >> 38;
		u64 gathered = touched & BIT(word) ? bits[word] : 0;
		u64 index;

		while ((u64)list - start < UNIT_SIZE &&
		       (index = ((u64)list - start) * reciprocal >> 32) / 64 == word) {
			gathered |= BIT(index % 64);
			list = *block_link(list);
			blocks++;
		}
		bits[word] = gathered;
		touched |= BIT(word);
	} while ((u64)list - start < UNIT_SIZE);
	for (; touched; touched &= touched - 1) {
		u32 word = (u32)__builtin_ctzll(touched);

		give_bits(task, unit, class, word, bits[word]);
	}
	pages_note_given(task, blocks * size_classes[class].size);
	*given += blocks;
	return list;
}

u64 pages_give_some(struct klo_task *task, void **list)
{
	const struct heap *heap = task->heap;
	u64 given = 0;

	for (s32 budget = GIVE_PAGES; *list && budget > 0;) {
		budget -= load_relaxed(&unit_page(heap, object_unit(heap, *list))->holes) ?
				  HOLLOW_COST :
				  1;
		*list = give_run(task, *list, &given);
	}
	return given;
}

void pages_gather(struct klo_task *task)
{
	const struct heap *heap = task->heap;
	u32 limit = heap_frontier(heap);

	for (u32 unit = 0; (unit = row_find(heap, ROW_USED, true, unit, limit)) < limit; unit++) {
		union page_state state;

		task_safepoint(task);
		state = page_state(unit_page(heap, unit));
		if (!page_is_open(heap, state))
			continue;
		if (state.class == CLASS_RETIRED)
			span_release(task, unit, state);
		else if (class_is_small(state.class) && page_claim(task, unit, &state))
			page_settle(task, unit, state);
	}
}

void blocks_for_each(const struct heap *heap, void (*visit)(void *arg, void *object, size_t size),
		     void *arg)
{
	for (u32 unit = 0; unit < heap_frontier(heap); unit++) {
		const struct page *page = unit_page(heap, unit);
		u32 class = page_state(page).class;

		if (class == CLASS_LARGE)
			visit(arg, block_object(heap, unit, class, 0), block_size(page, class));
		for (u32 i = 0; class_is_small(class) && i < size_classes[class].blocks; i++) {
			if (!(load_relaxed(&page->free[i / 64]) & BIT(i % 64)))
				visit(arg, block_object(heap, unit, class, i),
				      size_classes[class].size);
		}
	}
}
