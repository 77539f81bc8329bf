// SPDX-License-Identifier: MIT
/* The heap file: its address, its header, and the memory behind it. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "expect.h"
#include "lib/child.h"

static u64 file_bytes(void)
{
	struct stat status;

	fstat(test.fd, &status);
	return (u64)status.st_blocks * 512;
}

static const char *probe(int fd)
{
	static char message[HEAP_MESSAGE_SIZE];
	struct heap_range range;

	return heap_probe(fd, &range, message) == -EPROTO ? message : "accepted";
}

TEST(a_new_heap_takes_little_and_allows_gigabytes)
{
	struct klo_task *task = test_open(0);

	object_release(task, tree_new(task, 3));
	EXPECT_LT(file_bytes(), max(MB / 4, 16UL * getpagesize()));
	EXPECT_GE(test_stats().cap, 256 * MB);
	test_close(task);
}

TEST(the_default_cap_fits_the_limits_of_the_process)
{
	struct rlimit limit = { 512 * MB, 512 * MB };
	struct klo_task *task;

	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &limit));
	task = test_open(0);
	EXPECT_LE(test.heap.range.size, 512 * MB);
	EXPECT_GE(test_stats().cap, 64 * MB);
	test_close(task);
}

TEST(a_process_can_make_many_heaps)
{
	static struct heap heaps[40];

	for (size_t i = 0; i < ARRAY_SIZE(heaps); i++) {
		struct heap_config config = test_config(memfd_create("heap", 0));

		config.cap = 64 * MB;
		config.is_anonymous = i % 2;
		ASSERT_EQ(0, heap_create(&heaps[i], &config));
	}
}

TEST(a_taken_range_is_a_clear_error)
{
	struct klo_task *task = test_open(8 * MB);
	struct heap_config config = test_config(test.fd);
	struct heap again;

	EXPECT_EQ(-EADDRINUSE, heap_open(&again, &config));
	EXPECT_CONTAINS(again.message, "is taken in this process");
	test_close(task);
}

TEST(a_size_out_of_range_is_refused)
{
	struct heap_config config = test_config(memfd_create("heap", 0));
	struct heap heap;

	config.cap = HEAP_MIN_SIZE - 1;
	EXPECT_EQ(-EINVAL, heap_create(&heap, &config));
	config.cap = UINT64_MAX;
	EXPECT_EQ(-EINVAL, heap_create(&heap, &config));
}

TEST(a_bad_file_is_refused_with_the_cause)
{
	struct klo_task *task = test_open(8 * MB);
	struct heap_identity good = test.heap.header->identity, bad;
	int fd = memfd_create("copy", 0);

	EXPECT_CONTAINS(probe(fd), "not a Klosure run");
	ASSERT_EQ((ssize_t)sizeof(good), pwrite(fd, &good, sizeof(good), 0));
	EXPECT_CONTAINS(probe(fd), "truncated");
	ASSERT_EQ(0, ftruncate(fd, (off_t)good.range.size));
	EXPECT_STREQ("accepted", probe(fd));
	bad = good;
	bad.layout_version = 2;
	ASSERT_EQ((ssize_t)sizeof(bad), pwrite(fd, &bad, sizeof(bad), 0));
	EXPECT_CONTAINS(probe(fd), "`klosure save` of the version that CHANGELOG.md names");
	for (size_t i = 0; i < sizeof(good); i++) {
		bad = good;
		((u8 *)&bad)[i] ^= 0x10;
		ASSERT_EQ((ssize_t)sizeof(bad), pwrite(fd, &bad, sizeof(bad), 0));
		EXPECT_CONTAINS(probe(fd), i < 8  ? "not a Klosure" :
					   i < 16 ? "version" :
						    "damaged");
	}
	test_close(task);
}

TEST(a_full_file_system_is_out_of_memory)
{
	struct klo_task *task = test_open(256 * MB);

	child_deny(SYS_fallocate, ENOSPC);
	EXPECT_EQ(NULL, heap_alloc(task, 4 * MB, BYTES_HEADER));
	EXPECT_EQ(ERROR_OUT_OF_MEMORY, task->error.code);
	EXPECT_CONTAINS(task->error.message, "file system");
	EXPECT_EQ(NULL, list_new(task, MB));
	EXPECT_CLEAN(task);
}

TEST(idle_memory_goes_back_unless_it_is_needed_again)
{
	struct klo_task *task = test_open(1024 * MB);
	int kept = 0;

	heap_free(task, heap_alloc(task, 80 * MB, BYTES_HEADER));
	EXPECT_LT(file_bytes(), 32 * MB);
	for (int i = 0; i < 8; i++) {
		heap_free(task, heap_alloc(task, 80 * MB, BYTES_HEADER));
		kept += file_bytes() >= 80 * MB;
	}
	EXPECT_GT(kept, 0);
	heap_trim(task);
	EXPECT_LT(file_bytes(), 8 * MB);
	EXPECT_EQ(0U, test_stats().backed);
	EXPECT_CLEAN(task);
}

TEST_HARNESS_MAIN
