// SPDX-License-Identifier: MIT
#include "front/tree.h"

#include "base/diag.h"

struct tree_location tree_locate(const struct tree *tree, u32 position)
{
	const struct tree_file *file = tree_section(tree, files, struct tree_file);
	const struct tree_file *last = file + tree->files.count - 1;
	struct diag_line line;

	while (file < last && position > file->start + file->length)
		file++;
	line = diag_find_line(tree_section(tree, source, char) + file->start, file->length,
			      position - file->start);
	return (struct tree_location){
		.file = tree_string(tree, file->name),
		.line = line.number,
		.column = line.column,
		.text = line.text,
		.length = line.length,
	};
}
