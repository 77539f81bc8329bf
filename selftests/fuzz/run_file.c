// SPDX-License-Identifier: MIT
/*
 * The first byte picks the damage. The rest is a whole foreign file, bits to flip in the identity
 * that starts a good run, or the length to cut one to. What lies behind the identity is the
 * members' own memory, which they trust.
 */
#include <string.h>
#include <unistd.h>

#include "fuzz/targets.h"
#include "heap/layout.h"
#include "run/file.h"
#include "run/run.h"

#define NAME "fuzz"

enum damage {
	FOREIGN,
	FLIPPED,
	TRUNCATED,
	DAMAGES
};

struct picture {
	off_t size;
	u8 start[4096];
};

static void take_picture(int fd, struct picture *picture)
{
	memset(picture, 0, sizeof(*picture));
	picture->size = lseek(fd, 0, SEEK_END);
	REQUIRE(pread(fd, picture->start, sizeof(picture->start), 0) >= 0);
}

static int make_good_run(void)
{
	struct run_options options = { .name = NAME,
				       .mode = RUN_CREATE,
				       .heap_size = HEAP_MIN_SIZE };
	struct klo_task *task;
	int fd;

	REQUIRE(!run_open(&options, &task));
	task_detach(task);
	fd = run_file_open(NAME);
	REQUIRE(fd >= 0);
	return fd;
}

static void damage_file(int fd, struct picture *good, enum damage damage, const u8 *data,
			size_t size)
{
	struct picture flipped = *good;
	u64 length = 0;

	if (damage == FOREIGN) {
		REQUIRE(!ftruncate(fd, 0) && pwrite(fd, data, size, 0) == (ssize_t)size);
	} else if (damage == FLIPPED) {
		for (size_t i = 0; i < min(size, sizeof(struct heap_identity)); i++)
			flipped.start[i] ^= data[i];
		REQUIRE(pwrite(fd, flipped.start, sizeof(struct heap_identity), 0) > 0);
	} else {
		memcpy(&length, data, min(size, sizeof(length)));
		REQUIRE(!ftruncate(fd, (off_t)(length % (good->size + 1))));
	}
}

bool fuzz_run_file(const u8 *data, size_t size)
{
	struct picture good, damaged, after;
	struct klo_task *task;
	int fd, err;

	REQUIRE(getenv("KLOSURE_DIR"));
	if (!size)
		return false;
	fd = make_good_run();
	take_picture(fd, &good);
	damage_file(fd, &good, data[0] % DAMAGES, data + 1, size - 1);
	take_picture(fd, &damaged);
	err = run_open(&(struct run_options){ .name = NAME, .mode = RUN_JOIN }, &task);
	REQUIRE(!err == !memcmp(&good, &damaged, sizeof(good)));
	if (err) {
		take_picture(fd, &after);
		REQUIRE(strstr(run_message(), NAME) && !memcmp(&damaged, &after, sizeof(after)));
	} else {
		task_detach(task);
	}
	/* Only a file that looks like a run can be removed as one. */
	REQUIRE(pwrite(fd, good.start, sizeof(good.start), 0) > 0 && !run_file_remove(NAME));
	close(fd);
	return !err;
}
