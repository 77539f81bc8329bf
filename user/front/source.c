// SPDX-License-Identifier: MIT
/* Reads source files, each once, and admits only UTF-8. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "front/compiler.h"
#include "value/string.h"

#define LONGEST_QUOTE 40

static bool starts_with(const char *text, size_t length, const char *prefix)
{
	return length >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

static bool check_encoding(struct compiler *compiler, const struct source_file *file)
{
	u32 valid = utf8_valid_prefix(file->text, file->length);
	struct span span = { file->start + valid, file->start + valid + 1 };

	if (valid == file->length)
		return true;
	if (starts_with(file->text, file->length, "\xff\xfe") ||
	    starts_with(file->text, file->length, "\xfe\xff"))
		report_at(compiler, span, "the file is UTF-16, not UTF-8");
	else
		report_at(compiler, span, "the file is not UTF-8: byte 0x%02x is invalid here",
			  (u8)file->text[valid]);
	report_help(compiler, "save it in the UTF-8 encoding");
	compiler->is_garbled = true;
	return false;
}

/* @text is in the arena, with a NUL after it. */
static struct source_file *register_file(struct compiler *compiler, const char *path,
					 const char *text, size_t length)
{
	struct source_file *file = arena_new(&compiler->arena, struct source_file);
	size_t skipped = utf8_mark_length(text, length);

	file->path = path;
	file->text = text + skipped;
	file->length = length - skipped;
	file->start = compiler->source_size;
	file->index = compiler->files.count;
	compiler->source_size += file->length + 1;
	vec_push(&compiler->arena, &compiler->files, file);
	return file;
}

struct source_file *source_add(struct compiler *compiler, const char *path, const char *text,
			       size_t length)
{
	char *copy = arena_alloc(&compiler->arena, length + 1);
	struct source_file *file =
		register_file(compiler, path, memcpy(copy, text, length), length);

	return check_encoding(compiler, file) ? file : NULL;
}

/* Reads to the end, since a pipe has no size. Returns the length, or a negative errno. */
static ssize_t read_all(struct compiler *compiler, size_t capacity, size_t limit, char **text)
{
	size_t length = 0;

	*text = arena_alloc(&compiler->arena, capacity);
	for (;;) {
		ssize_t got = read(compiler->open_file, *text + length, capacity - length);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got ? -errno : (ssize_t)length;
		length += got;
		if (length > limit)
			return -EFBIG;
		if (length == capacity) {
			capacity = min(4 * capacity, limit + 1);
			*text = memcpy(arena_alloc(&compiler->arena, capacity), *text, length);
		}
	}
}

static struct source_file *read_open_file(struct compiler *compiler, const char *path, int *error)
{
	size_t limit = LIMIT_SOURCE_BYTES - min(compiler->source_size, (u32)LIMIT_SOURCE_BYTES);
	struct source_file *file;
	struct stat status;
	ssize_t length;
	char *text;

	if (fstat(compiler->open_file, &status)) {
		*error = -errno;
		return NULL;
	}
	vec_for_each(known, &compiler->files)
		if ((*known)->inode == status.st_ino && (*known)->device == status.st_dev)
			return *known;
	length = (size_t)status.st_size > limit ?
			 -EFBIG :
			 read_all(compiler, status.st_size + 1, limit, &text);
	if (length < 0) {
		*error = (int)length;
		return NULL;
	}
	file = register_file(compiler, path, text, length);
	file->device = status.st_dev;
	file->inode = status.st_ino;
	return file;
}

struct source_file *source_read(struct compiler *compiler, const char *path, int *error)
{
	u32 known = compiler->files.count;
	struct source_file *file;

	compiler->open_file = fd_open(path, O_RDONLY | O_NOCTTY);
	*error = compiler->open_file < 0 ? -errno : 0;
	if (*error)
		return NULL;
	file = read_open_file(compiler, path, error);
	close(compiler->open_file);
	compiler->open_file = -1;
	return file && (file->index < known || check_encoding(compiler, file)) ? file : NULL;
}

struct source_file *source_at(const struct compiler *compiler, u32 position)
{
	u32 low = 0, high = compiler->files.count;

	while (high - low > 1) {
		u32 middle = low + (high - low) / 2;

		if (compiler->files.items[middle]->start <= position)
			low = middle;
		else
			high = middle;
	}
	return compiler->files.items[low];
}

const char *source_quote(struct compiler *compiler, struct span span, const char *otherwise)
{
	const struct source_file *file = source_at(compiler, span.start);
	const char *text = file->text + (span.start - file->start);
	u32 length = span.end - span.start;

	if (length > LONGEST_QUOTE || memchr(text, '\n', length))
		return otherwise;
	return arena_printf(&compiler->arena, "%.*s", (int)length, text);
}
