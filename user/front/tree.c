// SPDX-License-Identifier: MIT
#include "front/tree.h"

#include "value/string.h"

static u32 find_line(const struct tree *tree, u32 position)
{
	const u32 *starts = tree_section(tree, lines, u32);
	u32 low = 0, high = tree->lines.count;

	while (high - low > 1) {
		u32 middle = low + (high - low) / 2;

		if (starts[middle] <= position)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* One byte lies between a line's end and the next start: a newline, or the NUL after a file. */
struct tree_location tree_locate(const struct tree *tree, u32 position)
{
	const struct tree_file *file = tree_section(tree, files, struct tree_file);
	const u32 *starts = tree_section(tree, lines, u32);
	u32 line = find_line(tree, position), offset = position - starts[line];
	u32 next = line + 1 < tree->lines.count ? starts[line + 1] : tree->source.count;
	struct tree_location location;

	while (position > file->start + file->length)
		file++;
	location = (struct tree_location){
		.file = tree_string(tree, file->name),
		.line = line - file->first_line + 1,
		.column = offset + 1,
		.text = tree_section(tree, source, char) + starts[line],
		.length = next - 1 - starts[line],
	};
	if (location.length && location.text[location.length - 1] == '\r')
		location.length--;
	for (u32 i = 0; !file->is_ascii && i < offset; i++)
		location.column -= utf8_continues(location.text[i]);
	return location;
}

static bool is_empty(const struct tree_node *node)
{
	for (u32 i = 0; i < node->count; i++)
		if (!is_empty(tree_operand(node, i)))
			return false;
	return node->op == TREE_BLOCK;
}

bool tree_never_calls_main(const struct tree *tree)
{
	const struct tree_symbol *exports = tree_section(tree, exports, struct tree_symbol);

	for (u32 i = 0; i < tree->exports.count; i++)
		if (!strcmp(tree_string(tree, exports[i].name), "main"))
			return is_empty(tree_body(tree, tree_function(tree, TREE_MAIN)));
	return false;
}
