// SPDX-License-Identifier: MIT
#include "front/tree.h"

#include "value/string.h"

bool tree_op_has(enum tree_op op, u32 traits)
{
	static const u8 table[] = {
		[TREE_CONST] = TREE_IS_LITERAL,	    [TREE_STRING] = TREE_IS_LITERAL,
		[TREE_DECIMAL] = TREE_IS_LITERAL,   [TREE_TABLE] = TREE_IS_LITERAL,
		[TREE_NULL] = TREE_IS_LITERAL,	    [TREE_CALL] = TREE_IS_CALL,
		[TREE_CALL_CLOSURE] = TREE_IS_CALL, [TREE_CALL_EXTERN] = TREE_IS_CALL,
		[TREE_LOOP] = TREE_IS_CONTROL,	    [TREE_RANGE] = TREE_IS_CONTROL,
		[TREE_BREAK] = TREE_IS_CONTROL,	    [TREE_CONTINUE] = TREE_IS_CONTROL,
		[TREE_RETURN] = TREE_IS_CONTROL,    [TREE_LOCK] = TREE_IS_CONTROL,
		[TREE_LEND] = TREE_IS_CONTROL,	    [TREE_TRY] = TREE_IS_CONTROL,
		[TREE_READ] = TREE_IS_ACTION,	    [TREE_QUERY] = TREE_IS_ACTION,
		[TREE_ASSIGN] = TREE_IS_ACTION,	    [TREE_UPDATE] = TREE_IS_ACTION,
		[TREE_CHANGE] = TREE_IS_ACTION,
	};

	return op < ARRAY_SIZE(table) && (table[op] & traits);
}

bool tree_binary_has(enum tree_binary op, u32 traits)
{
	static const u8 table[] = {
		[TREE_ADD] = TREE_TAKES_NUMBERS | TREE_TAKES_STRINGS | TREE_UPDATES,
		[TREE_SUBTRACT] = TREE_TAKES_NUMBERS | TREE_UPDATES,
		[TREE_MULTIPLY] = TREE_TAKES_NUMBERS | TREE_UPDATES,
		[TREE_DIVIDE] = TREE_TAKES_NUMBERS | TREE_UPDATES,
		[TREE_REMAINDER] = TREE_TAKES_NUMBERS | TREE_UPDATES,
		[TREE_MIN] = TREE_TAKES_NUMBERS,
		[TREE_MAX] = TREE_TAKES_NUMBERS,
		[TREE_WRAP_ADD] = TREE_TAKES_INTEGERS | TREE_UPDATES,
		[TREE_WRAP_SUBTRACT] = TREE_TAKES_INTEGERS | TREE_UPDATES,
		[TREE_WRAP_MULTIPLY] = TREE_TAKES_INTEGERS | TREE_UPDATES,
		[TREE_SHIFT_LEFT] = TREE_TAKES_INTEGERS | TREE_UPDATES,
		[TREE_SHIFT_RIGHT] = TREE_TAKES_INTEGERS | TREE_UPDATES,
		[TREE_BIT_AND] = TREE_TAKES_INTEGERS | TREE_TAKES_BOOLS | TREE_UPDATES,
		[TREE_BIT_OR] = TREE_TAKES_INTEGERS | TREE_TAKES_BOOLS | TREE_UPDATES,
		[TREE_BIT_XOR] = TREE_TAKES_INTEGERS | TREE_TAKES_BOOLS | TREE_UPDATES,
		[TREE_EQUAL] = TREE_EQUATES,
		[TREE_NOT_EQUAL] = TREE_EQUATES,
		[TREE_LESS] = TREE_ORDERS,
		[TREE_LESS_EQUAL] = TREE_ORDERS,
		[TREE_GREATER] = TREE_ORDERS,
		[TREE_GREATER_EQUAL] = TREE_ORDERS,
	};

	return table[op] & traits;
}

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

static bool main_is_empty(const struct tree *tree)
{
	const struct tree_node *end = tree_body_end(tree, TREE_MAIN);
	const struct tree_node *node = tree_body(tree, tree_function(tree, TREE_MAIN));

	while (node < end && node->op == TREE_BLOCK)
		node++;
	return node == end;
}

const struct tree_symbol *tree_test(const struct tree *tree, size_t index)
{
	const struct tree_symbol *exports = tree_section(tree, exports, struct tree_symbol);

	for (u32 i = 0; i < tree->exports.count; i++)
		if (!strncmp(tree_string(tree, exports[i].name), TREE_TEST_PREFIX,
			     strlen(TREE_TEST_PREFIX)) &&
		    !index--)
			return &exports[i];
	return NULL;
}

bool tree_never_calls_main(const struct tree *tree)
{
	const struct tree_symbol *exports = tree_section(tree, exports, struct tree_symbol);

	for (u32 i = 0; i < tree->exports.count; i++)
		if (!strcmp(tree_string(tree, exports[i].name), "main"))
			return main_is_empty(tree);
	return false;
}

u32 tree_own_file_count(const struct tree *tree)
{
	const struct tree_file *files = tree_section(tree, files, struct tree_file);
	u32 count = tree->files.count;

	while (count > 1 && !strcmp(tree_string(tree, files[count - 1].name), TREE_PRELUDE_PATH))
		count--;
	return count;
}
