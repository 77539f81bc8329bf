// SPDX-License-Identifier: MIT
#include "value/tree/cursor.h"

#include "value/container.h"

static u32 index_bits(const struct node *node)
{
	return 32 - __builtin_clz(node->size - 1);
}

void node_locate(const struct node *root, u64 position, struct stretch *stretch)
{
	u64 base = 0, next = POSITION_END;
	const struct node *node = root;
	u32 shift = POSITION_BITS - index_bits(node);

	while (node->is_branch) {
		u32 nth = min((position - base) >> shift, node->size - 1UL), after = nth + 1;

		/* A branch's first entry is always in use. */
		while (!node_entry(node, nth))
			nth--;
		while (after < node->size && !node_entry(node, after))
			after++;
		if (after < node->size)
			next = base + ((u64)after << shift);
		base += (u64)nth << shift;
		node = (const struct node *)node_entry(node, nth)[ENTRY_VALUE];
		shift -= index_bits(node);
	}
	*stretch = (struct stretch){ node, base, next, shift, 0, node->size };
}

/* How many of the stretch's entries lie before @position. */
static u32 entries_before(const struct stretch *stretch, u64 position)
{
	if (position <= stretch->base)
		return 0;
	return min(((position - stretch->base - 1) >> stretch->shift) + 1, (u64)stretch->count);
}

/* The part of a stretch that a cursor covers: its entries from @low up to @high. */
struct window {
	struct stretch stretch;
	u32 low;
	u32 high;
};

/* Finds the cursor's next window, and moves the cursor past it. False if its range is empty. */
static bool next_window(const struct container_ops *ops, const struct node *container,
			struct cursor *cursor, struct window *window)
{
	struct stretch *stretch = &window->stretch;

	if (cursor->from >= cursor->to)
		return false;
	ops->locate(container, cursor->backward ? cursor->to - 1 : cursor->from, stretch);
	window->low = entries_before(stretch, cursor->from);
	window->high = entries_before(stretch, cursor->to);
	if (cursor->backward)
		cursor->to = max(stretch->base, cursor->from);
	else
		cursor->from = min(stretch->next, cursor->to);
	return true;
}

static u32 window_nth(const struct window *window, u32 step, bool backward)
{
	return backward ? window->high - 1 - step : window->low + step;
}

bool cursor_next(const struct klo_task *task, const struct node *container, struct cursor *cursor,
		 struct item *item)
{
	const struct container_ops *ops = container_ops_of(task, container);
	struct window window;

	while (next_window(ops, container, cursor, &window)) {
		const struct stretch *stretch = &window.stretch;
		const struct node *leaf = stretch->leaf;

		for (u32 step = 0; step < window.high - window.low; step++) {
			const u32 nth = window_nth(&window, step, cursor->backward);
			const u64 position = stretch->base + ((u64)nth << stretch->shift);
			const u64 *entry = node_entry(leaf, stretch->first + nth);

			if (!entry)
				continue;
			*item = (struct item){
				.key = leaf->layout == NODE_DENSE ? position :
								    entry_key(leaf, entry),
				.value = entry[ENTRY_VALUE],
			};
			if (ops->resolve && !ops->resolve(item) && !cursor->gives_expired)
				continue;
			if (cursor->backward)
				cursor->to = position;
			else
				cursor->from = position + 1;
			return true;
		}
	}
	return false;
}

u64 cursor_edge(const struct klo_task *task, const struct node *container, struct cursor cursor)
{
	struct window window;

	next_window(container_ops_of(task, container), container, &cursor, &window);
	return cursor.backward ? cursor.to : cursor.from;
}

/*
 * Every entry is written, and only a used one is kept, since a branch on that would be a toss of a
 * coin. So the array needs room for one more. Returns the array's new length.
 */
static __always_inline u64 gather_table(u8 *elements, u64 length, unsigned int width,
					const struct node *table, bool of_keys)
{
	const bool is_tag = of_keys && table->stride == SCALAR_KEY_STRIDE;
	const u64 word = is_tag ? ENTRY_TAG : of_keys ? ENTRY_KEY : ENTRY_VALUE;
	const u64 *entry = table->words, *spare = node_at(table, table->mask + 1);
	const u64 stride = table->stride;

	for (; entry < spare; entry += stride) {
		packed_store(elements + length * width, width,
			     entry[word] ^ (is_tag ? SPARSE_KEY_BIAS : 0));
		length += !!entry[ENTRY_TAG];
	}
	if (unlikely(table->size > table->mask + 1 && spare[ENTRY_TAG]))
		packed_store(elements + length++ * width, width,
			     of_keys ? entry_key(table, spare) : spare[ENTRY_VALUE]);
	return length;
}

/* Adds to the array with no counting. */
static void gather_window(struct array *column, const struct type_member *element,
			  const struct window *window, bool backward, bool of_keys)
{
	const bool in_line = element->kind == KIND_IN_LINE;
	const unsigned int width = element->type->size;
	const struct node *leaf = window->stretch.leaf;
	const u32 steps = window->high - window->low;
	u64 length = column->length;

	if (leaf->layout == NODE_SPARSE && steps == leaf->size && !backward && !in_line) {
		length = width == 8 ? gather_table(column->elements, length, 8, leaf, of_keys) :
				      gather_table(column->elements, length, width, leaf, of_keys);
	} else {
		for (u32 step = 0; step < steps; step++) {
			const u64 *entry = node_entry(
				leaf, window->stretch.first + window_nth(window, step, backward));

			if (entry)
				element_store(column->elements + length++ * width, element,
					      of_keys ? entry_key(leaf, entry) :
							entry[ENTRY_VALUE]);
		}
	}
	store_release(&column->length, length); /* pairs with the collector's load */
}

/* No fewer than the cursor would give, and for a cursor within one leaf no more than that holds. */
static u64 most_items(const struct container_ops *ops, const struct node *container,
		      struct cursor cursor)
{
	struct window window;

	if (!next_window(ops, container, &cursor, &window))
		return 0;
	return cursor.from < cursor.to ? container->length :
					 min(container->length, (u64)window.high - window.low);
}

struct array *cursor_gather(struct klo_task *task, const struct klo_type *type,
			    const struct node *container, struct cursor cursor, bool of_keys)
{
	const struct container_ops *ops = container_ops_of(task, container);
	struct array *column = array_new(task, type, most_items(ops, container, cursor) + 1);
	const struct type_member *element = type->variants->members;
	struct window window;

	if (unlikely(!column))
		return NULL;
	while (next_window(ops, container, &cursor, &window))
		gather_window(column, element, &window, cursor.backward, of_keys);
	array_retain_elements(column, element->kind);
	/* A `for` gathers a leaf at a time, which is no copy to speak of. */
	if (object_size(task, column) >= LARGE_COPY_BYTES)
		copies_note(task, object_size(task, column));
	return column;
}
