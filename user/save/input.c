// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "run/message.h"
#include "save/checksum.h"
#include "save/input.h"

/* Reads until the file ends or the buffer is full. Returns the new length, or a negative errno. */
static ssize_t fill(int fd, u8 *buffer, size_t length, size_t capacity)
{
	while (length < capacity) {
		const ssize_t size = read(fd, buffer + length, capacity - length);

		if (!size)
			break;
		if (size < 0 && errno != EINTR)
			return -errno;
		length += max(size, 0);
	}
	return (ssize_t)length;
}

/* A restore jumps about in the file, and huge pages also take fewer faults to fill. */
static void advise_huge_pages(u8 *buffer, size_t size)
{
	const size_t page = getpagesize(), skipped = -(uintptr_t)buffer % page;

	if (size > skipped + page)
		madvise(buffer + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
}

/* A pipe has no size. Of a file that does not start as it should, no more than that is read. */
static ssize_t read_file(struct input *in, int fd)
{
	size_t capacity = FORMAT_MAGIC_SIZE;
	ssize_t length = 0;
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	for (;; capacity = max(2 * capacity, (size_t)status.st_size + 1)) {
		u8 *larger = realloc(in->start, capacity);

		if (!larger)
			return -ENOMEM;
		in->start = larger;
		advise_huge_pages(larger, capacity);
		length = fill(fd, larger, length, capacity);
		if (length < (ssize_t)capacity ||
		    memcmp(larger, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) != 0)
			return length;
	}
}

static int fail_truncated(const char *path)
{
	return run_fail(-EBADMSG, "%s is truncated, or its end is damaged", path);
}

/* The version comes first, since a later one may have another trailer. */
static int check_file(struct input *in, const char *path, size_t size)
{
	struct cbor_head version, cap, length, checksum;

	if (!size || memcmp(in->start, FORMAT_MAGIC, min(size, FORMAT_MAGIC_SIZE)) != 0)
		return run_fail(-EPROTO, "%s is %s", path, size ? "not a saved run" : "empty");
	if (size < FORMAT_MAGIC_SIZE + 2 + FORMAT_TRAILER_SIZE)
		return fail_truncated(path);
	in->end = in->start + size - FORMAT_TRAILER_SIZE;
	in->next = cbor_decode(in->start + FORMAT_MAGIC_SIZE, &version);
	if (cbor_major(version.initial) == CBOR_UNSIGNED && version.argument > FORMAT_VERSION)
		return run_fail(-EPROTO,
				"%s has format %lu, from a newer Klosure: this one reads up to %d",
				path, version.argument, FORMAT_VERSION);
	cbor_decode(in->end, &length);
	cbor_decode(in->end + CBOR_HEAD_MAX, &checksum);
	if (length.initial != CBOR_UINT64 || length.argument != size ||
	    checksum.initial != CBOR_UINT64 || in->start[size - 1] != CBOR_BREAK)
		return fail_truncated(path);
	if (checksum.argument != checksum_of(in->start, in->end - in->start))
		return run_fail(-EBADMSG, "%s has been altered: its checksum does not match", path);
	in->next = in->next && cbor_major(version.initial) == CBOR_UNSIGNED && version.argument ?
			   cbor_decode(in->next, &cap) :
			   NULL;
	if (!in->next || in->next > in->end || cbor_major(cap.initial) != CBOR_UNSIGNED)
		return run_fail(-EBADMSG, "%s is damaged in its header", path);
	in->heap_cap = cap.argument;
	return 0;
}

int input_load(struct input *in, const char *path)
{
	const int fd = fd_open(path, O_RDONLY | O_NOCTTY);
	const ssize_t size = fd < 0 ? -errno : read_file(in, fd);

	if (fd >= 0)
		close(fd);
	if (size < 0)
		return run_fail_system((int)size, "cannot read %s", path);
	return check_file(in, path, size);
}

void input_fail(struct input *in, const char *expected)
{
	attempt_fail(in->attempt, ERROR_CORRUPT, "it is damaged near byte %td: expected %s",
		     in->next - in->start, expected);
}

void get_array_of(struct input *in, u64 length)
{
	if (get_length(in, CBOR_ARRAY) != length)
		input_fail(in, "an array of another length");
}

u64 get_below(struct input *in, u64 limit)
{
	const struct cbor_head head = get_head(in);

	if (cbor_major(head.initial) != CBOR_UNSIGNED || head.argument >= limit)
		input_fail(in, "a number in another range");
	return head.argument;
}

bool get_bool(struct input *in)
{
	if (get_if(in, CBOR_TRUE))
		return true;
	if (!get_if(in, CBOR_FALSE))
		input_fail(in, "true or false");
	return false;
}

const char *get_name(struct input *in, u64 *length)
{
	return (const char *)get_string(
		in, cbor_major(*in->next) == CBOR_BYTES ? CBOR_BYTES : CBOR_TEXT, length);
}

const char *get_c_name(struct input *in)
{
	u64 length;
	const char *name = get_name(in, &length);

	if (memchr(name, '\0', length))
		input_fail(in, "a name with no NUL");
	return memcpy(arena_alloc(&in->attempt->arena, length + 1), name, length);
}

/* Every length is stated, so a count of the items still to come does for a stack. */
void skip_item(struct input *in)
{
	for (u64 pending = 1; pending; pending--) {
		const struct cbor_head head = get_head(in);
		const enum cbor_major major = cbor_major(head.initial);

		if (major == CBOR_UNSIGNED || major == CBOR_NEGATIVE || major == CBOR_SIMPLE)
			continue;
		if (major == CBOR_TAG || head.argument > (u64)(in->end - in->next) ||
		    pending > (u64)(in->end - in->next) + 1)
			input_fail(in, "an item that ends within the file");
		if (major == CBOR_BYTES || major == CBOR_TEXT)
			in->next += head.argument;
		else
			pending += major == CBOR_MAP ? 2 * head.argument : head.argument;
	}
}

item_list get_items(struct input *in)
{
	const bool is_open = get_if(in, CBOR_OPEN_ARRAY);
	const u64 count = is_open ? 0 : get_length(in, CBOR_ARRAY);
	item_list items = { 0 };

	while (is_open ? !get_if(in, CBOR_BREAK) : items.count < count) {
		vec_push(&in->attempt->arena, &items, in->next);
		skip_item(in);
	}
	return items;
}
