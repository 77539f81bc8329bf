// SPDX-License-Identifier: MIT
/*
 * Gives a program the structs and enums of another, by changing its source. The result is a program
 * like any other, so a module that is made of it can be saved and converted again.
 *
 * Each declaration that is replaced turns into spaces, which leaves everything else where it was.
 * The new ones go into a further file, which all the others import, with the constants that their
 * defaults need. Those get a suffix, since the program may have its own of the same names.
 */
#include <stdlib.h>
#include <string.h>

#include "front/retype.h"
#include "front/syntax.h"

/* Text that goes into a declaration. */
struct insertion {
	u32 position;
	const char *text;
};

struct retyping {
	struct compiler *compiler;
	const char *suffix;
	syntax_list types;  /* the new ones */
	syntax_list copies; /* those, and then each constant that has been found to be needed */
	VEC(char) text;
};

/* The keys under which compiler->pairs has what a name means in the new program. */
static const char as_type, as_constant, as_needed;

static void add_text(struct retyping *retyping, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		vec_push(&retyping->compiler->arena, &retyping->text, text[i]);
}

static void add_string(struct retyping *retyping, const char *text)
{
	add_text(retyping, text, strlen(text));
}

static syntax_list parse_items(struct compiler *compiler, const struct front_file *file,
			       struct source_file **source)
{
	syntax_list items = { 0 };

	*source = source_add(compiler, file->path, file->text, file->length);
	if (*source)
		items = parse_file(compiler, *source).items;
	if (compiler->is_garbled)
		compiler_stop(compiler);
	return items;
}

static void find_declarations(struct retyping *retyping, const struct tree *tree)
{
	struct compiler *compiler = retyping->compiler;

	for (u32 i = 0; i < tree_own_file_count(tree); i++) {
		const struct front_file file = front_file_of(tree, i);
		struct source_file *source;
		const syntax_list items = parse_items(compiler, &file, &source);

		vec_for_each(item, &items) {
			if ((*item)->kind == SYNTAX_CONST)
				*pair_slot(compiler, (*item)->name, &as_constant) = *item;
			if (!syntax_declares_type(*item))
				continue;
			*pair_slot(compiler, (*item)->name, &as_type) = *item;
			vec_push(&compiler->arena, &retyping->types, *item);
			vec_push(&compiler->arena, &retyping->copies, *item);
		}
	}
}

/* Whether @syntax declares or mentions a constant of the new program, which is then needed. */
static bool names_constant(struct retyping *retyping, const struct syntax *syntax)
{
	struct compiler *compiler = retyping->compiler;
	struct syntax *constant = NULL;

	if (syntax->kind == SYNTAX_NAME || syntax->kind == SYNTAX_CONST)
		constant = pair_find(compiler, syntax->name, &as_constant);
	if (constant && !pair_find(compiler, constant, &as_needed)) {
		*pair_slot(compiler, constant, &as_needed) = constant;
		vec_push(&compiler->arena, &retyping->copies, constant);
	}
	return constant;
}

static int compare_insertions(const void *a, const void *b)
{
	const u32 left = ((const struct insertion *)a)->position;
	const u32 right = ((const struct insertion *)b)->position;

	return (left > right) - (left < right);
}

static void copy_declaration(struct retyping *retyping, struct syntax *item)
{
	struct arena *arena = &retyping->compiler->arena;
	const struct source_file *source = source_at(retyping->compiler, item->span.start);
	VEC(struct insertion) insertions = { 0 };
	syntax_list unseen = { 0 };
	u32 copied = item->span.start;

	/* The program's literals were written without a field that is new, and it is null in those. */
	vec_for_each(field, &item->list)
		if (item->kind == SYNTAX_STRUCT_ITEM && !(*field)->left &&
		    (*field)->type->kind == SYNTAX_NULLABLE_TYPE)
			vec_push(arena, &insertions,
				 (struct insertion){ (*field)->span.end, " = null" });
	for (vec_push(arena, &unseen, item); unseen.count;) {
		const struct syntax *syntax = vec_pop(&unseen);

		if (!syntax)
			continue;
		if (names_constant(retyping, syntax))
			vec_push(arena, &insertions,
				 (struct insertion){ syntax_name_span(syntax).end,
						     retyping->suffix });
		vec_push(arena, &unseen, syntax->left);
		vec_push(arena, &unseen, syntax->right);
		vec_push(arena, &unseen, syntax->type);
		vec_for_each(part, &syntax->list)
			vec_push(arena, &unseen, *part);
	}
	vec_push(arena, &insertions, (struct insertion){ item->span.end + 1, ";\n" });
	qsort(insertions.items, insertions.count, sizeof(*insertions.items), compare_insertions);
	vec_for_each(insertion, &insertions) {
		const u32 end = min(insertion->position, item->span.end);

		add_text(retyping, source->text + (copied - source->start), end - copied);
		add_string(retyping, insertion->text);
		copied = end;
	}
}

/* Returns whether it had any to remove. */
static bool remove_replaced(struct compiler *compiler, struct front_file *file, const char *import)
{
	struct source_file *source;
	const syntax_list items = parse_items(compiler, file, &source);
	char *text = arena_alloc(&compiler->arena, source->length + strlen(import) + 1);
	bool found = false;

	file->text = text;
	file->length = stpcpy(mempcpy(text, source->text, source->length), import) - text;
	vec_for_each(item, &items) {
		if (!syntax_declares_type(*item) || !pair_find(compiler, (*item)->name, &as_type))
			continue;
		for (u32 at = (*item)->span.start; at < (*item)->span.end; at++)
			if (text[at - source->start] != '\n')
				text[at - source->start] = ' ';
		found = true;
	}
	return found;
}

struct front_program retype(struct compiler *compiler, struct front_program program)
{
	struct arena *arena = &compiler->arena;
	struct retyping retyping = { compiler,
				     .suffix = arena_printf(arena, "__%zu", program.count) };
	const char *path = arena_printf(arena, "/<types %zu>", program.count);
	const char *import = arena_printf(arena, "\n; import \"%s\";\n", path);
	struct front_file *files = arena_array(arena, struct front_file, program.count + 1);
	bool has_changed = !program.count;

	find_declarations(&retyping, program.types);
	for (u32 i = 0; i < retyping.copies.count; i++)
		copy_declaration(&retyping, retyping.copies.items[i]);
	for (u32 i = 0; !program.count && i < retyping.types.count; i++)
		add_string(&retyping, arena_printf(arena, "fn type_%u(value: %s) {}\n", i,
						   retyping.types.items[i]->name->text));
	add_string(&retyping, "\n");
	for (size_t i = 0; i < program.count; i++) {
		files[i] = program.files[i];
		has_changed |= remove_replaced(compiler, &files[i], import);
	}
	files[program.count] =
		(struct front_file){ path, retyping.text.items, retyping.text.count };
	compiler->files.count = 0;
	compiler->source_size = 0;
	return has_changed ? (struct front_program){ files, program.count + 1, NULL } : program;
}
