// SPDX-License-Identifier: MIT
/* Declares a program's items, so that their order does not matter, and then checks it all. */
#include "front/check/check.h"

typedef VEC(struct item *) item_list;

static bool is_test(const struct syntax *syntax)
{
	return syntax->kind == SYNTAX_FUNCTION && syntax->function->is_test;
}

/* Nothing can name a test, so it only has to differ from the others of its file. */
static bool declare_test(struct checker *checker, struct item *item)
{
	void **slot = pair_slot(checker->compiler, &item->environment.file->text, item->name);
	const struct item *twin = *slot;

	*slot = item;
	if (!twin)
		return true;
	report_at(checker->compiler, item->span, "two tests have this name");
	report_help(checker->compiler, "rename one of them");
	report_note(checker->compiler, twin->span, "the other is here");
	return false;
}

/* A host gets the functions that the first file can call by their plain names, and that file's tests. */
static bool is_exported(struct compiler *compiler, const struct item *item)
{
	struct source_file *first = compiler->files.items[0];

	return is_test(item->syntax) ? item->environment.file == first :
				       source_sees(compiler, first, item->span.start);
}

static void declare_file(struct checker *checker, const struct syntax_file *file, item_list *types,
			 item_list *items)
{
	checker->environment.file = file->source;
	file->source->has_statements = file->statements->list.count || file->statements->right;
	vec_for_each(syntax, &file->items) {
		const bool is_type = syntax_declares_type(*syntax);
		struct item *item = new_item(checker, *syntax);

		if (is_test(*syntax) ?
			    !declare_test(checker, item) :
			    !declare_item(checker, item, is_type ? TYPES_BY_NAME : VALUES_BY_NAME))
			continue;
		if (is_type)
			declare_type(checker, item);
		vec_push(&checker->compiler->arena, is_type ? types : items, item);
	}
	vec_for_each(statement, &file->statements->list)
		if ((*statement)->kind == SYNTAX_LET || (*statement)->kind == SYNTAX_SHARED)
			(*statement)->name->is_top_level_variable = true;
}

static void define_items(struct checker *checker, const item_list *items)
{
	struct compiler *compiler = checker->compiler;

	vec_for_each(item, items) {
		if ((*item)->syntax->kind != SYNTAX_FUNCTION)
			continue;
		define_function(checker, *item);
		if ((*item)->routine && is_exported(compiler, *item))
			vec_push(&compiler->arena, &checker->program->exports, (*item)->routine);
	}
	vec_for_each(item, items)
		if ((*item)->syntax->kind == SYNTAX_CONST)
			evaluate_constant(checker, *item);
}

/* A function may be the first to use an instance of a generic struct, and a default a function. */
static void check_remaining(struct checker *checker)
{
	struct program *program = checker->program;

	check_instances(checker);
	for (u32 i = 0; i < program->defaults.count; i++) {
		const struct field_default entry = program->defaults.items[i];
		struct item *item = members_of(entry.record)[entry.field].fallback;

		evaluate_constant(checker, item);
		program->defaults.items[i].routine = item->routine;
		check_instances(checker);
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
	item_list types = { 0 }, items = { 0 };

	types_init(checker.types, compiler);
	define_builtins(&checker);
	frame.routine = new_routine(&checker, intern_string(compiler, "<main>"), last->position);
	frame.routine->result = program->types.unit;
	frame.routine->type = types_wrap(checker.types, TYPE_FUNCTION, program->types.unit);
	program->main = frame.routine;
	for (u32 i = 0; i < count; i++)
		declare_file(&checker, &files[i], &types, &items);
	for (u32 i = 0; i < count; i++) {
		checker.environment.file = files[i].source;
		declare_modules(&checker);
	}
	/* An instance takes its template's alignment when it is first named. */
	vec_for_each(type, &types) {
		checker.environment = (*type)->environment;
		if ((*type)->syntax->kind == SYNTAX_STRUCT_ITEM)
			(*type)->type->extent = resolve_alignment(&checker, (*type)->syntax);
	}
	checker.environment.types = NULL;
	vec_for_each(type, &types)
		define_type(&checker, *type);
	finish_types(&checker);
	vec_for_each(type, &types)
		if (program->keeps_types && has_form((*type)->type, TYPE_STRUCT) &&
		    is_complete((*type)->type))
			vec_push(&compiler->arena, &program->kept, (*type)->type);
	define_items(&checker, &items);
	for (u32 i = 0; i < count; i++) {
		checker.environment.file = files[i].source;
		blocks[i] = check_dropped(&checker, files[i].statements);
	}
	program->main->body =
		build_list(at(&checker, last), TREE_BLOCK, program->types.unit, blocks, count);
	check_remaining(&checker);
	warn_of_unused(&checker, files, count);
}
