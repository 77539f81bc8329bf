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

struct front_file {
	const char *path;
	const char *text;
	size_t length;
};

/* The same for a program whose files are all given, in the order in which its tree listed them. */
int front_compile_files(const struct front_file *files, size_t count, struct tree **tree,
			char **diagnostics);

#endif
