// SPDX-License-Identifier: MIT
#include <math.h>

#include "value/fixture.h"
#include "value/number.h"
/* To make a sort of its own, whose comparisons fight back. */
#include "value/sort.c" /* NOLINT(bugprone-suspicious-include) */

#include "kselftest_harness.h"

#define COUNT_MAX 20000
#define PATTERNS 7

static u64 sorted[COUNT_MAX], expected[COUNT_MAX];
static u8 current_kind;

static int compare_slots(const void *first, const void *second)
{
	u64 a = *(const u64 *)first, b = *(const u64 *)second;
	double x = slot_to_double(current_kind, a), y = slot_to_double(current_kind, b);

	if (kind_is_float(current_kind) && (isnan(x) || isnan(y)))
		return !!isnan(x) - !!isnan(y);
	if (kind_is_float(current_kind))
		return x == y ? !!signbit(y) - !!signbit(x) : (x > y) - (x < y);
	if (kind_is_signed(current_kind)) {
		a = slot_to_int(current_kind, a) ^ BIT(63);
		b = slot_to_int(current_kind, b) ^ BIT(63);
	}
	return (a > b) - (a < b);
}

static u64 pattern_item(int pattern, size_t i, size_t count)
{
	static const double odd[] = { NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, -1 };
	const u64 items[PATTERNS] = {
		random_word(),
		i,
		-i,
		random_word() % 3,
		min(i, count - i),
		i + 1 == count ? 0 : i,
		slot_from_double(current_kind, odd[random_word() % 8]),
	};

	return slot_from_int(current_kind, (s64)items[pattern]);
}

static bool sorts_as_qsort(int pattern, size_t count)
{
	unsigned int width = kind_width(current_kind);
	u64 balance = 0;

	for (size_t i = 0; i < count; i++) {
		expected[i] = pattern_item(pattern, i, count);
		packed_store((u8 *)sorted + i * width, width, expected[i]);
	}
	qsort(expected, count, sizeof(u64), compare_slots);
	sort_by_type(NULL, sorted, count, &(struct klo_type){ .kind = current_kind });
	for (size_t i = 0; i < count; i++) {
		u64 found = packed_load((u8 *)sorted + i * width, width);

		if (compare_slots(&found, &expected[i]))
			return false;
		balance += found - expected[i];
	}
	return !balance;
}

TEST(numbers_sort_as_qsort_does)
{
	for (current_kind = 0; current_kind <= KLO_KIND_FLOAT32; current_kind += 2) {
		for (size_t count = 0; count < COUNT_MAX; count += count < 40 ? 1 : count * 3) {
			for (int pattern = 0; pattern < PATTERNS; pattern++) {
				ASSERT_TRUE(sorts_as_qsort(pattern, count))
				TH_LOG("%zu of %s, pattern %d", count, kind_name(current_kind),
				       pattern);
			}
		}
	}
}

/* McIlroy's adversary: an item gets its value as late as it can, which makes each pivot the least. */
static u64 ranks[COUNT_MAX], ranks_given, candidate, comparisons;

static bool adversary_less(u64 a, u64 b)
{
	comparisons++;
	if (ranks[a] == COUNT_MAX && ranks[b] == COUNT_MAX)
		ranks[a == candidate ? a : b] = ranks_given++;
	if (ranks[a] == COUNT_MAX || ranks[b] == COUNT_MAX)
		candidate = ranks[a] == COUNT_MAX ? a : b;
	return ranks[a] < ranks[b];
}

TEST(no_input_is_quadratic)
{
	for (size_t i = 0; i < COUNT_MAX; i++) {
		sorted[i] = i;
		ranks[i] = COUNT_MAX;
	}
	/* Out of order, so that the first pass does not find it sorted. */
	ranks[1] = ranks_given++;
	ranks[0] = ranks_given++;
	quick_sort(NULL, (struct order){ 8, adversary_less }, (u8 *)sorted, COUNT_MAX);
	for (size_t i = 1; i < COUNT_MAX; i++)
		ASSERT_LE(ranks[sorted[i - 1]], ranks[sorted[i]]);
	EXPECT_GT(comparisons, 2 * COUNT_MAX * log2(COUNT_MAX));
	EXPECT_LT(comparisons, 5 * COUNT_MAX * log2(COUNT_MAX));
}

VALUE_FIXTURE(sort)

TEST_F(sort, a_long_one_answers_the_collector_and_a_cancel)
{
	struct array *array = array_new(task, type("[int]"), COUNT_MAX);
	const s64 *items = (const s64 *)array->elements;
	s64 sum = 0, descents = 0;

	for (s64 i = 0; i < COUNT_MAX; i++)
		array_fill(array, sizeof(u64), i * 7919 % COUNT_MAX - COUNT_MAX / 2);
	task_request_poll(task);
	task_cancel(task->heap, task);
	EXPECT_EQ(-ECANCELED, sort_array(task, array, KLO_KIND_INT64));
	EXPECT_EQ(0, task->signals & SIGNAL_GC);
	for (s64 i = 0; i < COUNT_MAX; i++) {
		sum += items[i];
		descents += i && items[i] < items[i - 1];
	}
	EXPECT_EQ(-COUNT_MAX / 2, sum);
	EXPECT_LT(0, descents);
	task_clear_cancel(task);
	task_error_clear(task);
	object_release(task, array);
}

TEST_HARNESS_MAIN
