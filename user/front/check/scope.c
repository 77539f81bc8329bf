// SPDX-License-Identifier: MIT
/* What names mean, which variables each closure captures, and who may change them. */
#include <string.h>

#include "front/check/check.h"
#include "heap/kind.h"
#include "value/builtin.h"

static struct binding *bind(struct checker *checker, struct name *name)
{
	struct binding *binding = arena_new(&checker->compiler->arena, struct binding);

	binding->name = name;
	binding->shadowed = name->binding;
	name->binding = binding;
	vec_push(&checker->compiler->arena, &checker->scope, binding);
	return binding;
}

void scope_bind_item(struct checker *checker, struct item *item)
{
	bind(checker, item->name)->item = item;
	checker->environment.items = item;
}

struct variable *scope_declare(struct checker *checker, struct name *name, struct span span,
			       struct front_type *type, enum token_kind origin)
{
	struct variable *variable = arena_new(&checker->compiler->arena, struct variable);

	variable->name = name;
	variable->type = type;
	variable->owner = checker->frame->routine;
	variable->span = span;
	variable->declared_at = ++checker->clock;
	variable->origin = origin;
	if (origin == TOKEN_VAR)
		variable->flags = TREE_MUTABLE;
	else if (origin == TOKEN_INOUT)
		variable->flags = TREE_MUTABLE | TREE_INOUT;
	if (!is_wildcard(name))
		bind(checker, name)->variable = variable;
	return variable;
}

void scope_leave(struct checker *checker, u32 mark)
{
	while (checker->scope.count > mark) {
		struct binding *binding = vec_pop(&checker->scope);

		binding->name->binding = binding->shadowed;
		if (binding->variable)
			note_end_of_scope(checker, binding->variable);
		if (binding->item)
			checker->environment.items = binding->item->environment.items;
	}
}

void scope_hide(struct checker *checker, bool is_hidden)
{
	vec_for_each(binding, &checker->scope)
		(*binding)->name->binding = is_hidden ? NULL : *binding;
}

/* Whether @value is an element or an entry of a variable that can change, or a part of one. */
static bool is_taken_out(const struct node *value)
{
	bool is_selected = false;

	while (is_step(value) || (value->op == TREE_BUILTIN && builtin_gets_entry(value->sub))) {
		is_selected |= value->op != TREE_FIELD;
		value = value->operands[0];
	}
	return is_selected && value->op == TREE_LOCAL && (value->variable->flags & TREE_MUTABLE);
}

struct node *scope_let(struct checker *checker, const struct syntax *syntax, struct span span,
		       struct front_type *type, enum token_kind origin, struct node *value)
{
	struct variable *variable = scope_declare(checker, syntax->name, span, type, origin);

	variable->is_taken_out = is_taken_out(value);
	return build_let(at(checker, syntax), variable, value);
}

static void bind_parts(struct checker *checker, struct syntax *binder, struct node *value,
		       enum token_kind origin, node_list *statements, u32 started_at)
{
	struct builder builder = at(checker, binder);
	const struct front_type *type = value->type;
	const struct variable *twin;

	if (binder->kind == SYNTAX_NAME) {
		twin = scope_variable(binder->name);
		if (twin && twin->declared_at > started_at) {
			report_at(checker->compiler, binder->span,
				  "`%s` is bound twice in one pattern", binder->name->text);
			report_help(checker->compiler, "rename one, or ignore it with `_`");
		}
		nodes_append(builder, statements,
			     scope_let(checker, binder, binder->span, value->type, origin, value));
		return;
	}
	if (!admit_tuple(checker, binder, type))
		type = NULL;
	value = build_stable(builder, statements, value);
	for (u32 i = 0; i < binder->list.count; i++)
		bind_parts(checker, binder->list.items[i],
			   type ? build_field(builder, value, i) : error_node(checker, binder),
			   origin, statements, started_at);
}

void scope_bind(struct checker *checker, struct syntax *binder, struct node *value,
		enum token_kind origin, node_list *statements)
{
	bind_parts(checker, binder, value, origin, statements, checker->clock);
}

struct variable *scope_variable(const struct name *name)
{
	return name->binding ? name->binding->variable : NULL;
}

struct item *scope_item(const struct checker *checker, const struct name *name)
{
	if (name->binding)
		return name->binding->item;
	return find_item(checker, name, VALUES_BY_NAME);
}

struct node *scope_use(struct checker *checker, struct syntax *syntax, struct variable *variable)
{
	struct routine *routine = checker->frame->routine;

	variable->is_used = true;
	if (routine != variable->owner && (variable->flags & TREE_INOUT)) {
		report_at(checker->compiler, syntax->span,
			  "a closure cannot capture the `inout` parameter `%s`",
			  variable->name->text);
		report_help(checker->compiler, "copy it first, with `let %s = %s;`",
			    variable->name->text, variable->name->text);
		return error_node(checker, syntax);
	}
	variable->is_captured |= routine != variable->owner;
	if (variable->is_captured && (variable->flags & TREE_MUTABLE))
		variable->flags |= TREE_CELL;
	/* Once a closure has it, so have those around that one. */
	for (; routine != variable->owner && routine != variable->self_of &&
	       routine_capture(checker->program, routine, variable);
	     routine = routine->parent)
		if (routine->captures.count > LIMIT_CAPTURES)
			report_limit(checker->compiler, syntax->span,
				     "variables captured by one closure", LIMIT_CAPTURES);
	return build_use(at(checker, syntax), variable);
}

static const char *help_for_foreign_name(const char *name)
{
	static const struct {
		const char *name, *help;
	} foreign[] = {
		{ "None", "write `null`" },
		{ "nil", "write `null`" },
		{ "Some", "a `T` converts to `T?` by itself, and `if let v = x` takes it out" },
		{ "println", "write `print(...)`, with an f-string for values inside text" },
		{ "printf", "write `print(...)`, with an f-string for values inside text" },
		{ "format", "write an f-string: f\"{value}\"" },
		{ "panic", "raise an error with `fail(message)`" },
		{ "vec", "write an array as `[1, 2]` or `[value; count]`" },
		{ "len", "it is a method: `value.len()`" },
		{ "sleep", "write `sleep_ms(n)`" },
		{ "fmt", "write `print(...)`, with an f-string for values inside text" },
		{ "Ok", "give the value itself, and raise an error with `fail(message)`" },
		{ "Err", "raise an error with `fail(message)`, and handle it with `try`" },
		{ "move", "a closure needs no `move`: it copies a `let` and shares a `var`" },
		{ "append", "write `xs.push(value)`" },
		{ "make", "write `[value; count]`, `map()` or `chan(capacity)`" },
		{ "assert_eq", "write `assert(a == b)`, which shows both values" },
		{ "self", "a method is a function of its first parameter: `fn name(self: T)`" },
		{ "_", "`_` drops a value, and cannot be read" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		if (!strcmp(name, foreign[i].name))
			return foreign[i].help;
	return NULL;
}

static bool help_with_variant(struct checker *checker, const struct name *wrong)
{
	struct compiler *compiler = checker->compiler;

	for (u32 i = 0; i < compiler->name_capacity; i++) {
		const struct name *name = compiler->names[i];

		if (name && name->type_item && has_form(name->type_item->type, TYPE_ENUM) &&
		    types_find_part(checker->types, name->type_item->type, wrong) >= 0) {
			report_help(compiler, "write `%s::%s`", name->text, wrong->text);
			return true;
		}
	}
	return false;
}

static bool help_with_spelling(struct compiler *compiler, const struct name *wrong)
{
	struct speller speller = { .wrong = wrong->text };

	for (u32 i = 0; i < compiler->name_capacity; i++) {
		const struct name *name = compiler->names[i];

		if (name && (name->binding || name->item || name->builtin || name->keyword))
			speller_consider(&speller, name->text);
	}
	return speller_help(compiler, &speller);
}

void scope_report_unknown(struct checker *checker, const struct syntax *syntax)
{
	struct compiler *compiler = checker->compiler;
	const struct name *name = syntax->name;
	const struct item *type = find_item(checker, name, TYPES_BY_NAME);
	const char *help = help_for_foreign_name(name->text);

	report_at(compiler, syntax->span, "cannot find `%s` here", name->text);
	if (!compiler->last_error || (!type && help_with_hidden(checker, name, VALUES_BY_NAME)))
		return;
	if (checker->instance && checker->instance->item->is_nested)
		help = help ?: "a generic `fn` captures nothing: pass the value as an argument";
	else if (checker->instance && name->is_top_level_variable)
		help = "a top-level `fn` sees only items: pass the value as an argument, make it a `const`, or use a closure";
	else if (type && has_form(type->type, TYPE_STRUCT))
		help = arena_printf(&compiler->arena, "it is a struct: make one with `%s { ... }`",
				    name->text);
	else if (name->builtin_type)
		help = arena_printf(&compiler->arena, "it is a type: convert with `%s`",
				    name->builtin_type == checker->types->string ? "to_str(value)" :
										   "value as T");
	if (help_with_variant(checker, name))
		return;
	if (help)
		report_help(compiler, "%s", help);
	else if (!help_with_spelling(compiler, name))
		report_help(compiler, "declare it before this use, with `let`, `var` or `fn`");
}

static struct usage *usage_in(struct checker *checker, struct routine *routine,
			      struct variable *variable)
{
	struct capture *capture;

	if (routine == variable->owner)
		return &variable->usage;
	capture = pair_find(checker->compiler, routine, variable);
	return &capture->usage;
}

void scope_note_lock(struct checker *checker, struct variable *variable)
{
	for (struct routine *routine = checker->frame->routine; routine != variable->owner;
	     routine = routine->parent)
		usage_in(checker, routine, variable)->is_changed_within = true;
}

/* To take a value out, change it and put it back would copy it each time. */
#define CHANGE_IN_PLACE \
	"change it where it lies, through `xs[i]`, `m[key]` or `m.entry(key, default)`"

static void report_constant_variable(struct checker *checker, const struct syntax *syntax,
				     const struct variable *variable, const char *verb)
{
	struct compiler *compiler = checker->compiler;
	const char *name = variable->name->text;

	report_at(compiler, syntax->span, "cannot %s `%s`: `%s` is not a `var`", verb,
		  quote(checker, syntax), name);
	if (kind_is_counted(variable->type->kind) && variable->origin != TOKEN_OPEN_PAREN &&
	    (variable->origin != TOKEN_LET || variable->is_taken_out))
		report_help(compiler, "`%s` is a copy: " CHANGE_IN_PLACE, name);
	else if (variable->origin == TOKEN_LET)
		report_help(compiler, "declare it with `var %s`", name);
	else if (variable->origin == TOKEN_OPEN_PAREN)
		report_help(
			compiler,
			"declare it `inout %s` to change the caller's, or copy it with `var %s = %s;`",
			name, name, name);
	else
		report_help(compiler, "change a copy: `var %s = %s;`", name, name);
	report_note(compiler, variable->span, "`%s` is declared here", name);
}

struct node *scope_place(struct checker *checker, struct syntax *syntax, struct node *node,
			 const char *verb)
{
	struct node *root = chain_root(node);

	if (is_error(node->type))
		return node;
	if (root->op != TREE_LOCAL || !root->variable->name) {
		report_at(checker->compiler, syntax->span, "cannot %s `%s`", verb,
			  quote(checker, syntax));
		report_help(
			checker->compiler,
			syntax->kind == SYNTAX_TUPLE ?
				"take the tuple apart with `let (a, b) = ...;`, and assign each part" :
			is_taken_out(root) ?
				"`get` gives a copy: " CHANGE_IN_PLACE :
				"only a `var`, or a field or an element of one, can change");
	} else if (!(root->variable->flags & TREE_MUTABLE)) {
		report_constant_variable(checker, syntax, root->variable, verb);
	} else {
		scope_note_lock(checker, root->variable);
		usage_in(checker, checker->frame->routine, root->variable)->changed_at =
			++checker->clock;
	}
	return with_flags(build(at(checker, syntax), TREE_PLACE, node->type, node), TREE_WRITES);
}

void scope_watch_task(struct checker *checker, const struct syntax *syntax, struct routine *closure)
{
	if (!checker->frame->loop)
		return;
	vec_for_each(capture, &closure->captures) {
		struct variable *variable = (*capture)->variable;

		if ((variable->flags & TREE_MUTABLE) && !(*capture)->usage.is_changed_within)
			vec_push(&checker->compiler->arena, &checker->frame->watches,
				 (struct watch){ variable, syntax->function->span });
	}
}

void scope_enter_loop(struct checker *checker, struct loop *loop, struct name *label)
{
	*loop = (struct loop){
		.outer = checker->frame->loop,
		.label = label,
		.started_at = ++checker->clock,
		.first_watch = checker->frame->watches.count,
	};
	checker->frame->loop = loop;
}

void scope_leave_loop(struct checker *checker, struct loop *loop)
{
	struct frame *frame = checker->frame;
	u32 kept = loop->first_watch;

	for (u32 i = loop->first_watch; i < frame->watches.count; i++) {
		struct watch watch = frame->watches.items[i];
		const char *name = watch.variable->name->text;

		/* One that is declared in the loop is fresh in each iteration. */
		if (watch.variable->declared_at > loop->started_at)
			continue;
		if (usage_in(checker, frame->routine, watch.variable)->changed_at <
		    loop->started_at) {
			frame->watches.items[kept++] = watch;
			continue;
		}
		report_at(checker->compiler, watch.span,
			  "this task reads `%s`, which the loop changes while the task runs", name);
		report_help(
			checker->compiler,
			"give it this iteration's value with a copy before it: `let %s_now = %s;`",
			name, name);
	}
	frame->watches.count = kept;
	frame->loop = loop->outer;
}
