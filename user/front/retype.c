// SPDX-License-Identifier: MIT
/*
 * Gives a program the structs and enums of another, by changing its source. The result is a program
 * like any other, so a module that is made of it can be saved and converted again.
 *
 * Each declaration that is replaced turns into spaces, which leaves everything else where it was.
 * The new ones go into a further file, which all the others import, with the types and the constants
 * that they need. Constants get a suffix, since the program may have its own of the same names. That
 * file has no modules, so `lib::Order` becomes `Order`, which is all that a run knows of it.
 */
#include <stdlib.h>
#include <string.h>

#include "front/retype.h"
#include "front/syntax.h"

/* Text that takes the place of a part of a declaration. */
struct edit {
	struct span span;
	const char *text;
};

struct retyping {
	struct compiler *compiler;
	size_t generation;  /* differs each time that a program is retyped */
	syntax_list copies; /* the new program's declarations that have been found to be needed */
	VEC(char) text;
};

/* The keys under which compiler->pairs lists the new program's items by name, and marks the copies. */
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

static void find_declarations(struct compiler *compiler, const struct tree *tree)
{
	for (u32 i = 0; i < tree_own_file_count(tree); i++) {
		const struct front_file file = front_file_of(tree, i);
		struct source_file *source;
		const syntax_list items = parse_items(compiler, &file, &source);

		vec_for_each(item, &items) {
			void **namesakes;

			if ((*item)->kind != SYNTAX_CONST && !syntax_declares_type(*item))
				continue;
			namesakes =
				pair_slot(compiler, (*item)->name,
					  (*item)->kind == SYNTAX_CONST ? &as_constant : &as_type);
			*namesakes = *namesakes ?: arena_new(&compiler->arena, syntax_list);
			vec_push(&compiler->arena, (syntax_list *)*namesakes, *item);
		}
	}
}

/* Modules may each have an item of one name. A file means its own, unless it names a module. */
static struct syntax *choose_namesake(struct compiler *compiler, const syntax_list *namesakes,
				      const struct syntax *mention)
{
	const struct source_file *file = source_at(compiler, mention->position);
	struct syntax *found = NULL;

	vec_for_each(item, namesakes)
		if (source_at(compiler, (*item)->position) == file && !mention->name->module)
			return *item;
	vec_for_each(item, namesakes) {
		if (mention->name->module && !(*item)->is_public)
			continue;
		if (found) {
			report_at(compiler, syntax_name_span(*item),
				  "two modules declare `%s`, and a run knows it by that name alone",
				  found->name->text);
			report_help(
				compiler,
				"give the new types in a file of their own, with one of the two");
			report_note(compiler, syntax_name_span(found), "the other is here");
			compiler_stop(compiler);
		}
		found = *item;
	}
	return found;
}

/* The declaration in the new program that @syntax names, which is then needed; or NULL. */
static const struct syntax *need(struct retyping *retyping, const struct syntax *syntax)
{
	const bool is_type = syntax->kind == SYNTAX_NAMED_TYPE || syntax_declares_type(syntax);
	struct compiler *compiler = retyping->compiler;
	const syntax_list *namesakes = NULL;
	struct syntax *item;

	if (is_type || syntax->kind == SYNTAX_NAME || syntax->kind == SYNTAX_CONST)
		namesakes = pair_find(compiler, syntax->name->member ?: syntax->name,
				      is_type ? &as_type : &as_constant);
	item = namesakes ? choose_namesake(compiler, namesakes, syntax) : NULL;
	if (item && !pair_find(compiler, item, &as_needed)) {
		*pair_slot(compiler, item, &as_needed) = item;
		vec_push(&compiler->arena, &retyping->copies, item);
	}
	return item;
}

static const char *new_name(struct retyping *retyping, const struct syntax *item)
{
	if (item->kind != SYNTAX_CONST)
		return item->name->text;
	return arena_printf(&retyping->compiler->arena, "%s__%zu_%u", item->name->text,
			    retyping->generation,
			    source_at(retyping->compiler, item->position)->index);
}

static int compare_edits(const void *a, const void *b)
{
	const u32 left = ((const struct edit *)a)->span.start;
	const u32 right = ((const struct edit *)b)->span.start;

	return (left > right) - (left < right);
}

static void copy_declaration(struct retyping *retyping, struct syntax *item)
{
	struct arena *arena = &retyping->compiler->arena;
	const struct source_file *source = source_at(retyping->compiler, item->span.start);
	VEC(struct edit) edits = { 0 };
	syntax_list unseen = { 0 };
	u32 copied = item->span.start;

	/* The program's literals were written without a field that is new, and it is null in those. */
	vec_for_each(field, &item->list)
		if (item->kind == SYNTAX_STRUCT_ITEM && !(*field)->left &&
		    (*field)->type->kind == SYNTAX_NULLABLE_TYPE)
			vec_push(arena, &edits,
				 (struct edit){ { (*field)->span.end, (*field)->span.end },
						" = null" });
	for (vec_push(arena, &unseen, item); unseen.count;) {
		const struct syntax *syntax = vec_pop(&unseen), *named;

		if (!syntax)
			continue;
		named = need(retyping, syntax);
		if (named)
			vec_push(arena, &edits,
				 (struct edit){ syntax_name_span(syntax),
						new_name(retyping, named) });
		vec_push(arena, &unseen, syntax->left);
		vec_push(arena, &unseen, syntax->right);
		vec_push(arena, &unseen, syntax->type);
		vec_for_each(part, &syntax->list)
			vec_push(arena, &unseen, *part);
		if (syntax->kind != SYNTAX_FUNCTION)
			continue;
		vec_for_each(parameter, &syntax->function->parameters)
			vec_push(arena, &unseen, *parameter);
	}
	vec_push(arena, &edits, (struct edit){ { item->span.end, item->span.end }, ";\n" });
	qsort(edits.items, edits.count, sizeof(*edits.items), compare_edits);
	add_string(retyping, item->is_public ? "" : "pub ");
	vec_for_each(edit, &edits) {
		add_text(retyping, source->text + (copied - source->start),
			 edit->span.start - copied);
		add_string(retyping, edit->text);
		copied = edit->span.end;
	}
}

/* A name such as `Pair<int, Order>` is also the text of its type. One from a damaged file may be any text. */
static void need_wanted(struct retyping *retyping, const char *name, size_t number)
{
	struct compiler *compiler = retyping->compiler;
	const syntax_list *namesakes =
		pair_find(compiler, intern_text(compiler, name, strcspn(name, "<")), &as_type);
	struct front_file file = { .path = "/<saved type>" };
	struct source_file *source;
	syntax_list items;

	if (!namesakes || namesakes->items[0]->kind == SYNTAX_ALIAS_ITEM || strpbrk(name, "{"))
		return;
	file.text = arena_printf(&compiler->arena, "fn type_%zu(value: %s) {}", number, name);
	file.length = strlen(file.text);
	items = parse_items(compiler, &file, &source);
	if (items.count)
		vec_push(&compiler->arena, &retyping->copies, items.items[0]);
}

/* Returns whether it had any to remove. */
static bool remove_replaced(struct retyping *retyping, struct front_file *file, const char *import)
{
	struct compiler *compiler = retyping->compiler;
	struct source_file *source;
	const syntax_list items = parse_items(compiler, file, &source);
	char *text = arena_alloc(&compiler->arena, source->length + strlen(import) + 1);
	bool found = false;

	file->text = text;
	file->length = stpcpy(mempcpy(text, source->text, source->length), import) - text;
	vec_for_each(item, &items) {
		if (!syntax_declares_type(*item) || !need(retyping, *item))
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
	struct retyping retyping = { compiler, .generation = program.count };
	const char *path = arena_printf(arena, "/<types %zu>", program.count);
	const char *import = arena_printf(arena, "\n; import \"%s\";\n", path);
	struct front_file *files = arena_array(arena, struct front_file, program.count + 1);
	bool has_changed = !program.count;

	find_declarations(compiler, program.types);
	for (size_t i = 0; i < program.wanted_count; i++)
		need_wanted(&retyping, program.wanted[i], i);
	for (size_t i = 0; i < program.count; i++) {
		files[i] = program.files[i];
		has_changed |= remove_replaced(&retyping, &files[i], import);
	}
	for (u32 i = 0; i < retyping.copies.count; i++)
		copy_declaration(&retyping, retyping.copies.items[i]);
	add_string(&retyping, "\n");
	files[program.count] =
		(struct front_file){ path, retyping.text.items, retyping.text.count };
	compiler->files.count = 0;
	compiler->source_size = 0;
	return has_changed ? (struct front_program){ files, program.count + 1 } : program;
}
