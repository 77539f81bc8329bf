/* SPDX-License-Identifier: MIT */
/* The front end: source text to checked syntax. It needs no run and keeps no state. */
#ifndef KLO_FRONT_FRONT_H
#define KLO_FRONT_FRONT_H

#include "front/tree.h"

/**
 * front_compile() - Check a program and everything that it imports.
 * @path: its file, which names the module and anchors its imports
 * @source: its text, or NULL to read it from @path
 * @length: of @source in bytes
 * @tree: receives the tree on success; free() it
 * @diagnostics: receives NULL on success, and otherwise lines of text that are safe to show on a
 *	terminal; free() it. It is NULL too if memory ran out.
 *
 * Return: 0, -EINVAL for errors in the program, -ENOMEM, or the error from reading @path.
 */
int front_compile(const char *path, const char *source, size_t length, struct tree **tree,
		  char **diagnostics);

/* The same with no tree. On success it returns the number of warnings, which @diagnostics receives. */
int front_check(const char *path, const char *source, size_t length, char **diagnostics);

/* front_compile() of a file, for a tree that has each declared struct, used or not. */
int front_compile_types(const char *path, struct tree **tree, char **diagnostics);

struct front_file {
	const char *path;
	const char *text;
	size_t length;
};

/**
 * struct front_program - a program that is wholly in memory
 * @files: as a tree lists them, so the first is the one that imports the others
 * @count: of @files
 * @types: NULL, or another program, whose structs, enums and aliases replace those of the same names
 * @wanted: with no files, the names of types as a run knows them. The result then has an export that
 *	takes each one that @types declares, and their defaults.
 * @wanted_count: of @wanted
 *
 * The files keep their numbers in the new tree, and all that is not replaced keeps its offset.
 */
struct front_program {
	const struct front_file *files;
	size_t count;
	const struct tree *types;
	const char *const *wanted;
	size_t wanted_count;
};

/* As front_compile(), but it reads no file. */
int front_compile_given(const struct front_program *program, struct tree **tree,
			char **diagnostics);

static inline struct front_file front_file_of(const struct tree *tree, u32 number)
{
	const struct tree_file *file = tree_section(tree, files, struct tree_file) + number;

	return (struct front_file){ tree_string(tree, file->name),
				    tree_section(tree, source, char) + file->start, file->length };
}

#endif
