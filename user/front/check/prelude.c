// SPDX-License-Identifier: MIT
/* Parses prelude.klo when a program first needs it, and defines each function when it is first used. */
#include <string.h>

#include "front/check/check.h"

extern const char prelude_text[];

static void load_prelude(struct checker *checker)
{
	struct compiler *compiler = checker->compiler;
	struct syntax_file file =
		parse_file(compiler, source_add(compiler, TREE_PRELUDE_PATH, prelude_text,
						strlen(prelude_text)));

	vec_for_each(syntax, &file.items) {
		struct item *item = new_item(checker, *syntax);

		item->environment = (struct environment){ .file = file.source };
		item->is_prelude = true;
		vec_push(&compiler->arena, &checker->prelude, item);
	}
}

struct item *prelude_item(struct checker *checker, const struct name *name)
{
	const struct instance *outer = checker->instance;
	struct item **item;

	if (!checker->prelude.count)
		load_prelude(checker);
	for (item = checker->prelude.items; (*item)->name != name; item++)
		if (item == &vec_last(&checker->prelude))
			return NULL;
	if (!(*item)->type) {
		checker->instance = &(struct instance){ .item = *item };
		define_function(checker, *item);
	}
	checker->instance = outer;
	return *item;
}

struct node *call_prelude(struct checker *checker, struct builder builder, const char *name,
			  struct node *const *arguments)
{
	struct routine *routine =
		prelude_item(checker, intern_string(checker->compiler, name))->routine;
	struct node *call = build_list(builder, TREE_CALL, result_type(routine->type), arguments,
				       member_count(routine->type) - 1);

	call->routine = routine;
	return call;
}
