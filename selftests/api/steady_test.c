// SPDX-License-Identifier: MIT
/* Containers in a heap that has little room to spare. */
#include "host.h"
#include "kselftest_harness.h"

#define HEAP_BYTES (16UL << 20)

static struct klo_value nth_key(uint64_t n)
{
	n *= 0x9e3779b97f4a7c15;
	return klo_int((int64_t)((n ^ n >> 32) * 0xd6e8feb86659fd93));
}

FIXTURE(steady){};

FIXTURE_VARIANT(steady)
{
	const char *type;
};

FIXTURE_VARIANT_ADD(steady, map){ "cell<map<int, int>>" };
FIXTURE_VARIANT_ADD(steady, sorted_map){ "cell<sorted_map<int, int>>" };

FIXTURE_SETUP(steady)
{
	must(klo_open(&(struct klo_options){ .heap_size = HEAP_BYTES }, &task));
}

FIXTURE_TEARDOWN(steady)
{
	klo_detach(task);
}

static uint64_t heap_used(void)
{
	struct klo_stats *stats;
	uint64_t used;

	must(klo_stat(task, &stats));
	used = stats->heap_used;
	klo_stats_free(stats);
	return used;
}

/* The oldest key goes and a new one comes, until all have been replaced four times. */
TEST_F(steady, a_third_of_the_heap_can_churn_for_ever)
{
	struct klo_value map = published("map", new_map(variant->type));
	uint64_t count = 0;

	while (count % 4096 || heap_used() < HEAP_BYTES / 3) {
		must(klo_set(task, &map, nth_key(count), klo_int(0)));
		count++;
	}
	for (uint64_t n = 0; n < 4 * count; n++) {
		ASSERT_EQ(0, klo_delete(task, &map, nth_key(n), NULL));
		ASSERT_EQ(0, klo_set(task, &map, nth_key(n + count), klo_int(0)));
	}
	EXPECT_EQ(count, klo_length(task, map));
	EXPECT_GT(HEAP_BYTES * 2 / 3, heap_used());
}

TEST_HARNESS_MAIN
