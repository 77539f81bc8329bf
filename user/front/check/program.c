// SPDX-License-Identifier: MIT
/* Declares a program's items, so that their order does not matter, and then checks it all. */
#include "front/check/check.h"

typedef VEC(struct item *) item_list;

static void declare_item(struct checker *checker, struct syntax *syntax, item_list *items)
{
	struct item *item = new_item(checker, syntax), *other = item->name->item;

	if (other) {
		report_at(checker->compiler, item->span, "`%s` is defined twice", item->name->text);
		report_help(checker->compiler, "rename one of them");
		report_note(checker->compiler, other->span, "the other is here");
		return;
	}
	item->name->item = item;
	vec_push(&checker->compiler->arena, items, item);
}

static void declare_file(struct checker *checker, const struct syntax_file *file, item_list *items)
{
	checker->environment.file = file->source;
	vec_for_each(syntax, &file->items) {
		if (syntax_declares_type(*syntax))
			declare_type(checker, *syntax);
		else
			declare_item(checker, *syntax, items);
	}
	vec_for_each(statement, &file->statements->list)
		if ((*statement)->kind == SYNTAX_LET || (*statement)->kind == SYNTAX_SHARED)
			(*statement)->name->is_top_level_variable = true;
}

static void define_items(struct checker *checker, const item_list *items)
{
	vec_for_each(item, items) {
		if ((*item)->syntax->kind != SYNTAX_FUNCTION)
			continue;
		define_function(checker, *item);
		if ((*item)->routine)
			vec_push(&checker->compiler->arena, &checker->program->exports,
				 (*item)->routine);
	}
	vec_for_each(item, items)
		if ((*item)->syntax->kind == SYNTAX_CONST)
			evaluate_constant(checker, *item);
	vec_for_each(entry, &checker->program->defaults) {
		struct item *item = members_of(entry->record)[entry->field].fallback;

		evaluate_constant(checker, item);
		entry->routine = item->routine;
	}
}

void check_program(struct program *program, const struct syntax_file *files, u32 count)
{
	struct compiler *compiler = program->compiler;
	struct frame frame = { .is_program = true };
	struct checker checker = {
		.compiler = compiler, .program = program, .types = &program->types, .frame = &frame
	};
	struct node **blocks = new_nodes(&checker, count);
	struct syntax *last = files[count - 1].statements;
	item_list items = { 0 };

	types_init(checker.types, compiler);
	define_builtins(&checker);
	frame.routine = new_routine(&checker, intern_string(compiler, "<main>"), last->position);
	frame.routine->result = program->types.unit;
	frame.routine->type = types_wrap(checker.types, TYPE_FUNCTION, program->types.unit);
	program->main = frame.routine;
	for (u32 i = 0; i < count; i++)
		declare_file(&checker, &files[i], &items);
	for (u32 i = 0; i < count; i++) {
		checker.environment.file = files[i].source;
		vec_for_each(syntax, &files[i].items)
			if (syntax_declares_type(*syntax))
				define_type(&checker, *syntax);
	}
	finish_types(&checker);
	define_items(&checker, &items);
	for (u32 i = 0; i < count; i++) {
		checker.environment.file = files[i].source;
		blocks[i] = check_dropped(&checker, files[i].statements);
	}
	program->main->body =
		build_list(at(&checker, last), TREE_BLOCK, program->types.unit, blocks, count);
	check_instances(&checker);
}
