// SPDX-License-Identifier: MIT
/* What compiles but is likely a mistake. Each rule stays quiet where it cannot be sure. */
#include "front/check/check.h"

/* One name may be declared several times: a pattern's is for the guard, and again for the arm. */
static void **use_at(struct checker *checker, const struct variable *variable)
{
	return pair_slot(checker->compiler, &checker->unused,
			 (void *)(uintptr_t)variable->span.start);
}

/* A function's type may force parameters on it that it has no use for. */
void note_end_of_scope(struct checker *checker, struct variable *variable)
{
	if (!checker->compiler->wants_warnings || variable->name->text[0] == '_' ||
	    variable->origin == TOKEN_OPEN_PAREN || variable->origin == TOKEN_INOUT)
		return;
	if (variable->is_used)
		*use_at(checker, variable) = variable;
	else
		vec_push(&checker->compiler->arena, &checker->unused, variable);
}

static void warn_of_variable(struct checker *checker, const struct variable *variable)
{
	if (*use_at(checker, variable))
		return;
	report_warning(checker->compiler, variable->span,
		       variable->origin == TOKEN_CATCH ? "leave the name out: `catch { ... }`" :
							 "remove it, or start its name with `_`",
		       "`%s` is never used", variable->name->text);
}

/* Whether it is often run for its effect alone: `xs.pop()`, `spawn(f)`, `c.recv()`, `await t` or `x!`. */
static bool is_wanted_for_effect(const struct checker *checker, const struct syntax *syntax,
				 const struct node *node)
{
	if (syntax->kind == SYNTAX_UNWRAP || syntax->kind == SYNTAX_COALESCE ||
	    node->type->form == TYPE_TASK || (node->flags & TREE_WRITES))
		return true;
	while (node->op == TREE_BLOCK && node->count)
		node = node->operands[node->count - 1];
	return node->op == TREE_BUILTIN && builtin_is(node->sub, BUILTIN_EXTERNAL) &&
	       (syntax->kind == SYNTAX_AWAIT || node->type != checker->types->boolean);
}

/* In a generic function, the same code may have no value in another instance. */
void warn_of_dropped(struct checker *checker, const struct syntax *syntax, const struct node *node)
{
	if (checker->discards || checker->environment.types ||
	    is_wanted_for_effect(checker, syntax, node))
		return;
	report_warning(checker->compiler, syntax->span,
		       "use it, or drop it on purpose with `_ = ...;`", "this `%s` is never used",
		       spell(checker, node->type));
}

void warn_of_unreachable(struct checker *checker, const struct syntax *syntax)
{
	report_warning(checker->compiler, syntax->span,
		       "remove it, or correct what comes before it, which never goes on",
		       "this code cannot be reached");
}

void note_use(const struct checker *checker, const struct item *item)
{
	struct source_file *user = checker->environment.file, *owner = item->environment.file;
	struct compiler *compiler = checker->compiler;
	void **is_listed;

	if (!compiler->wants_warnings || user == owner)
		return;
	is_listed = pair_slot(compiler, &user->used, owner);
	if (!*is_listed)
		vec_push(&compiler->arena, &user->used, owner);
	*is_listed = owner;
}

static bool is_import_needed(struct compiler *compiler, const struct source_file *file,
			     const struct import *import)
{
	vec_for_each(used, &file->used)
		if (source_sees(compiler, import->file, (*used)->start))
			return true;
	vec_for_each(other, &compiler->files)
		if ((*other)->has_statements && *other != file &&
		    source_sees(compiler, import->file, (*other)->start))
			return true;
	return false;
}

/*
 * A plain import may be there for the files that import this one, so only those of the first file are
 * judged. A generic function with no instance has not been checked, and may use anything.
 */
static void warn_of_imports(struct checker *checker, const struct syntax_file *file)
{
	struct compiler *compiler = checker->compiler;
	struct source_file *source = file->source;
	const bool is_program =
		source == compiler->files.items[0] && (file->items.count || source->has_statements);

	if (source->unchecked_functions)
		return;
	vec_for_each(import, &source->imports)
		if ((import->alias || is_program) && !is_import_needed(compiler, source, import))
			report_warning(compiler, import->span, "remove the `import`",
				       "nothing of this file is used");
}

void warn_of_unused(struct checker *checker, const struct syntax_file *files, u32 count)
{
	vec_for_each(variable, &checker->unused)
		warn_of_variable(checker, *variable);
	for (u32 i = 0; checker->compiler->wants_warnings && i < count; i++)
		warn_of_imports(checker, &files[i]);
}
