// SPDX-License-Identifier: MIT
/* The verifier passes a sound heap, and names each kind of damage. */
#include "expect.h"
#include "heap/alloc/backing.h"

FIXTURE(damage)
{
	struct klo_task *task;
	struct node *tree;
	struct array *array;
	struct klo_cell *cell;
	struct page *page;
	u32 unit;
};

FIXTURE_SETUP(damage)
{
	self->task = test_open(16 * MB);
	test_allow_cycles(self->task);
	test.header->roots[0] = self->tree = tree_new(self->task, 4);
	test.header->roots[1] = self->array = nodes_new(self->task, 20000);
	test.header->roots[2] = cycle_new(self->task);
	self->cell = (void *)((struct closure *)test.header->roots[2])->captures[0];
	self->unit = object_unit(&test.heap, self->tree);
	self->page = unit_page(&test.heap, self->unit);
	EXPECT_CLEAN(self->task);
}

FIXTURE_TEARDOWN(damage)
{
	test_close(self->task);
}

#define DAMAGE(name, complaint, ...)                                   \
	TEST_F(damage, name)                                           \
	{                                                              \
		__VA_ARGS__;                                           \
		EXPECT_EQ(-EUCLEAN, heap_verify(self->task));          \
		EXPECT_CONTAINS(self->task->error.message, complaint); \
		bins_reset(self->task);                                \
	}

DAMAGE(freed_member, "not an allocated object", heap_free(self->task, self->tree->left))
DAMAGE(wild_pointer, "not an allocated object", self->tree->left = (void *)0x1234)
DAMAGE(inner_pointer, "not an allocated object", self->tree->left = (void *)&self->tree->right)
DAMAGE(free_bit, "not an allocated object", self->page->free[0] |= 1)
DAMAGE(unknown_type, "no valid type", object_header(self->tree->left)->type = 9999)
DAMAGE(unknown_variant, "no valid type", object_header(self->tree)->variant = 1)
DAMAGE(wrong_type, "holds a [Node] in place of a Node?", self->tree->left = (void *)self->array)
DAMAGE(low_count, "but more references", self->tree->left = self->tree->right)
DAMAGE(private_in_shared, "points to the private", object_header(self->tree)->count = -1)
DAMAGE(long_array, "malformed", self->array->length++)
DAMAGE(roomy_array, "malformed", self->array->capacity *= 2)
DAMAGE(lock_byte, "malformed", self->cell->state = 2)
DAMAGE(cell_padding, "malformed", self->cell->zero[3] = 1)
DAMAGE(cell_kind, "malformed", self->cell->kind = KLO_KIND_INT64)
DAMAGE(foreign_bin, "not its to reuse", self->task->bins[9].free = self->tree)
DAMAGE(free_unit, "is free or not backed", row_clear(&test.heap, ROW_USED, self->unit))
DAMAGE(lost_unit, "belongs to nothing", spans_reach(&test.heap, 16),
       row_set(&test.heap, ROW_USED, 15))
DAMAGE(wrong_total, "are counted", test.heap.header->spans.used++)
DAMAGE(unknown_class, "has class 99", self->page->state = 99)
DAMAGE(stale_claim, "claimed by a task that has gone", self->page->state |= 5 << 16)
DAMAGE(overlap, "within another span",
       unit_page(&test.heap, object_unit(&test.heap, self->array) + 1)->state = 1)

TEST_F(damage, leaks_are_counted_by_type)
{
	test.header->roots[0] = NULL;
	EXPECT_EQ(0, heap_verify(self->task));
	EXPECT_EQ(-EUCLEAN, heap_check_leaks(self->task));
	EXPECT_STREQ("objects have leaked: 31 of Node", self->task->error.message);
}

TEST_HARNESS_MAIN
