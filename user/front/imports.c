// SPDX-License-Identifier: MIT
/* The graph of a program's imports, which decides whose items each file can name. */
#include <string.h>

#include "front/compiler.h"

/* Imports may form cycles, and chains of any length. */
static void mark_seen(struct compiler *compiler, struct source_file *file)
{
	VEC(struct source_file *) work = { 0 };

	file->sees = arena_array(&compiler->arena, bool, compiler->files.count);
	vec_push(&compiler->tokens, &work, file);
	while (work.count) {
		const struct source_file *importer = vec_pop(&work);

		vec_for_each(import, &importer->imports) {
			if (import->alias || file->sees[import->file->index])
				continue;
			vec_push(&compiler->tokens, &work, import->file);
			file->sees[import->file->index] = true;
		}
	}
	arena_free(&compiler->tokens);
}

bool source_sees(struct compiler *compiler, struct source_file *file, u32 position)
{
	const struct source_file *other = source_at(compiler, position);

	if (other == file)
		return true;
	if (!file->sees)
		mark_seen(compiler, file);
	return file->sees[other->index];
}

/* Leaves out each `.`, and each `..` with the name before it. Every name gets a `/` in front. */
static const char *plain_path(struct compiler *compiler, const char *path)
{
	char *plain = arena_alloc(&compiler->tokens, strlen(path) + 2), *end = plain;
	u32 names = 0; /* at the end of @plain, that a `..` can take back */

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		bool goes_up;

		length = strcspn(path, "/");
		goes_up = length == 2 && !memcmp(path, "..", 2);
		if (goes_up && names) {
			end = memrchr(plain, '/', end - plain);
			names--;
		} else if (length != 1 || *path != '.') {
			*end++ = '/';
			end = mempcpy(end, path, length);
			names += !goes_up;
		}
	}
	*end = '\0';
	return plain;
}

/* An absolute path, or one through a link to a folder, still ends in the file's own name. */
struct source_file *source_find(struct compiler *compiler, const char *path)
{
	const char *plain = plain_path(compiler, path);
	struct source_file *found = NULL;
	u32 namesakes = 0;

	vec_for_each(file, &compiler->files) {
		if (strcmp(basename((*file)->path), basename(path)) != 0)
			continue;
		found = *file;
		namesakes++;
		if (!strcmp(plain_path(compiler, found->path), plain)) {
			namesakes = 1;
			break;
		}
	}
	arena_free(&compiler->tokens);
	return namesakes == 1 ? found : NULL;
}
