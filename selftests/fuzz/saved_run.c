// SPDX-License-Identifier: MIT
/*
 * Restores a file after giving it the trailer that it needs, since random changes would otherwise
 * never get past the checksum. Whatever is accepted must be a sound run, which can be saved again.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "heap/gc.h"
#include "save/checksum.h"
#include "save/format.h"
#include "save/save.h"

#define HEAP_SIZE (8 << 20)

/* Some of the specimen's, changed. */
static const char new_types[] = "enum Side { Short(int), Sell, Buy }"
				"enum List { Link(int, List), End }"
				"struct Empty { note: str = \"x\", size: u8? }"
				"struct Node { next: fn() -> Node?, id: int }";

struct scratch {
	int fd;
	char path[32];
};

static void scratch_open(struct scratch *scratch, const void *bytes, size_t size)
{
	scratch->fd = memfd_create("fuzz", 0);
	snprintf(scratch->path, sizeof(scratch->path), "/proc/self/fd/%d", scratch->fd);
	REQUIRE(write(scratch->fd, bytes, size) == (ssize_t)size);
}

static void open_sealed(struct scratch *scratch, const u8 *data, size_t size)
{
	const size_t body = size - FORMAT_TRAILER_SIZE;
	u8 trailer[FORMAT_TRAILER_SIZE], *end = cbor_encode_sized(trailer, CBOR_UINT64, size);

	*cbor_encode_sized(end, CBOR_UINT64, checksum_of(data, body)) = CBOR_BREAK;
	scratch_open(scratch, data, body);
	REQUIRE(write(scratch->fd, trailer, sizeof(trailer)) == sizeof(trailer));
}

static int restore(const char *path, const char *types, u64 heap_size, struct klo_task **task)
{
	return restore_run(path, &(struct run_options){ .heap_size = heap_size },
			   &(struct klo_restore_options){ .types = types }, task);
}

static void require_sound(struct klo_task *task)
{
	char *again;

	REQUIRE(!heap_verify(task));
	REQUIRE(asprintf(&again, "%s/again", getenv("KLOSURE_DIR")) > 0);
	REQUIRE(!save_run(task, again, &(struct klo_save_options){ 0 }));
	task_detach(task);
	REQUIRE(!restore(again, NULL, 4 * HEAP_SIZE, &task));
	task_detach(task);
	free(again);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct scratch file, types;
	struct klo_task *task;

	if (size < FORMAT_TRAILER_SIZE)
		return 0;
	open_sealed(&file, data, size);
	scratch_open(&types, new_types, strlen(new_types));
	/* The last byte is not used otherwise. */
	if (restore(file.path, data[size - 1] % 2 ? NULL : types.path, HEAP_SIZE, &task))
		REQUIRE(strstr(run_message(), file.path));
	else
		require_sound(task);
	close(types.fd);
	close(file.fd);
	return 0;
}
