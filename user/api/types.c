// SPDX-License-Identifier: MIT
/* Types from text. C programs link without the compiler, so its parser is not at hand. */
#include <string.h>

#include "api/types.h"
#include "api/value.h"
#include "base/vec.h"
#include "run/side_stack.h"

#define TYPE_TEXT_MAX 65536
#define TYPE_DEPTH_MAX 100
/* A text with at most so many brackets nests little enough for any thread's stack. */
#define FEW_BRACKETS 8
/* The form of a struct or an enum that has been named, and not yet declared. */
#define FORM_UNDECLARED 0xff

typedef VEC(struct member_spec) member_list;

/* Errors jump to @failure, as the arena's exhaustion does. */
struct parser {
	struct klo_task *task;
	const char *text;
	const char *at;
	unsigned int depth;
	struct arena arena;
	jmp_buf failure;
	VEC(struct type_spec) types;
	VEC(struct variant_spec) variants;
	member_list members;
	VEC(char) names;
	const struct klo_type *result;
};

enum {
	OUT_OF_MEMORY = 1,
	BAD_TEXT
};

static __attribute__((__noreturn__)) void fail(struct parser *p, const char *problem,
					       const char *subject)
{
	task_fail(p->task, ERROR_INVALID, "%s%s at column %zu of the type `%s`", problem, subject,
		  (size_t)(p->at - p->text) + 1, p->text);
	longjmp(p->failure, BAD_TEXT);
}

static bool is_word_byte(char byte)
{
	return byte == '_' || byte & 0x80 || (byte >= '0' && byte <= '9') ||
	       ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool accept(struct parser *p, const char *token)
{
	size_t length = strlen(token);

	p->at += strspn(p->at, " \t\r\n");
	if (strncmp(p->at, token, length) != 0 ||
	    (is_word_byte(*token) && is_word_byte(p->at[length])))
		return false;
	p->at += length;
	return true;
}

static void expect(struct parser *p, const char *token)
{
	if (!accept(p, token))
		fail(p, "expected ", token);
}

/* Call before each item of a list. A trailing comma is allowed. */
static bool list_goes_on(struct parser *p, const char *closer, bool is_first)
{
	if (is_first || accept(p, ","))
		return !accept(p, closer);
	expect(p, closer);
	return false;
}

static u32 parse_name(struct parser *p)
{
	u32 name = p->names.count;

	accept(p, "");
	if (!is_word_byte(*p->at))
		fail(p, "expected ", "a name");
	while (is_word_byte(*p->at))
		vec_push(&p->arena, &p->names, *p->at++);
	vec_push(&p->arena, &p->names, '\0');
	return name;
}

static const char *name_text(const struct parser *p, u32 name)
{
	return p->names.items + name;
}

static void refuse_repeat(struct parser *p, u32 name, u32 earlier)
{
	if (!strcmp(name_text(p, name), name_text(p, earlier)))
		fail(p, "there is already a member or variant ", name_text(p, name));
}

static struct variant_spec add_members(struct parser *p, u32 name, const member_list *members)
{
	struct variant_spec variant = { name, p->members.count, members->count };

	for (u32 i = 0; i < members->count; i++)
		vec_push(&p->arena, &p->members, members->items[i]);
	return variant;
}

static bool has_members(const struct parser *p, const struct type_spec *type,
			const member_list *members)
{
	const struct variant_spec *variant = &p->variants.items[type->first_variant];

	for (u32 i = 0; variant->member_count == members->count && i < members->count; i++) {
		const struct member_spec *own = &p->members.items[variant->first_member + i];

		if (own->type != members->items[i].type || own->name != members->items[i].name)
			return false;
	}
	return variant->member_count == members->count;
}

/* A type that has no name of its own. Each is listed once. */
static u32 add_type(struct parser *p, struct type_spec spec, const member_list *members)
{
	for (u32 i = 0; i < p->types.count; i++) {
		const struct type_spec *type = &p->types.items[i];

		if (type->form == spec.form && type->kind == spec.kind &&
		    type->is_async == spec.is_async && (!members || has_members(p, type, members)))
			return i;
	}
	if (members) {
		spec.first_variant = p->variants.count;
		spec.variant_count = 1;
		vec_push(&p->arena, &p->variants, add_members(p, 0, members));
	}
	vec_push(&p->arena, &p->types, spec);
	return p->types.count - 1;
}

static u32 add_primitive(struct parser *p, u8 kind)
{
	return add_type(p, (struct type_spec){ .form = TYPE_PRIMITIVE, .kind = kind }, NULL);
}

static u32 add_wrapper(struct parser *p, u8 form, u8 kind, u32 content)
{
	struct member_spec member = { .type = content };

	return add_type(p, (struct type_spec){ .form = form, .kind = kind },
			&(member_list){ &member, 1, 1 });
}

static u32 parse_type(struct parser *p);

static member_list parse_members(struct parser *p, const char *closer, bool named)
{
	member_list members = { 0 };

	while (list_goes_on(p, closer, !members.count)) {
		struct member_spec member = { .name = named ? parse_name(p) : 0 };

		for (u32 i = 0; named && i < members.count; i++)
			refuse_repeat(p, member.name, members.items[i].name);
		if (named)
			expect(p, ":");
		member.type = parse_type(p);
		vec_push(&p->arena, &members, member);
	}
	return members;
}

static u32 parse_function(struct parser *p, bool is_async)
{
	struct type_spec spec = { .form = TYPE_FUNCTION,
				  .kind = KLO_KIND_CLOSURE,
				  .is_async = is_async };
	struct member_spec result = { 0 };
	member_list members;

	expect(p, "(");
	members = parse_members(p, ")", false);
	result.type = accept(p, "->") ? parse_type(p) : add_primitive(p, KLO_KIND_NULL);
	vec_push(&p->arena, &members, result);
	return add_type(p, spec, &members);
}

static u32 parse_generic(struct parser *p, const char *name)
{
	static const struct {
		const char *name;
		struct type_spec spec;
		u32 arguments;
	} generics[] = {
#define CONTAINER(id, name, example, traits) \
	{ #name, { .form = TYPE_##id, .kind = KLO_KIND_##id }, (traits)&CONTAINER_KEYED ? 2 : 1 },
#include "heap/container_list.h"
#undef CONTAINER
		{ "chan", { .form = TYPE_CHANNEL, .kind = KLO_KIND_CHANNEL }, 1 },
		{ "broadcast", { .form = TYPE_CHANNEL, .kind = KLO_KIND_BROADCAST }, 1 },
		{ "cell", { .form = TYPE_CELL, .kind = KLO_KIND_CELL }, 1 },
		{ "task", { .form = TYPE_TASK, .kind = KLO_KIND_TASK }, 1 },
	};
	member_list members = parse_members(p, ">", false);

	for (size_t i = 0; i < ARRAY_SIZE(generics); i++) {
		if (!strcmp(name, generics[i].name) && members.count == generics[i].arguments)
			return add_type(p, generics[i].spec, &members);
	}
	fail(p, "wrong type arguments for ", name);
}

static u32 find_named(struct parser *p, u32 name)
{
	const char *text = name_text(p, name);

	text = !strcmp(text, "i64") ? "int" : !strcmp(text, "f64") ? "float" : text;
	for (unsigned int kind = 0; kind < ARRAY_SIZE(kind_table); kind++) {
		if (kind_is_primitive(kind) && kind != KLO_KIND_MODULE &&
		    kind != KLO_KIND_INTERNAL && !strcmp(text, type_primitive(p->task, kind)->name))
			return add_primitive(p, kind);
	}
	for (u32 i = 0; i < p->types.count; i++) {
		if (!strcmp(text, name_text(p, p->types.items[i].name)))
			return i;
	}
	vec_push(&p->arena, &p->types,
		 (struct type_spec){
			 .form = FORM_UNDECLARED, .kind = KLO_KIND_STRUCT, .name = name });
	return p->types.count - 1;
}

static u32 parse_simple_type(struct parser *p)
{
	u32 type, name;

	if (accept(p, "[")) {
		type = parse_type(p);
		expect(p, "]");
		return add_wrapper(p, TYPE_ARRAY, KLO_KIND_ARRAY, type);
	}
	if (accept(p, "(")) {
		if (accept(p, ")"))
			return add_primitive(p, KLO_KIND_NULL);
		type = parse_type(p);
		expect(p, ")");
		return type;
	}
	if (accept(p, "async")) {
		expect(p, "fn");
		return parse_function(p, true);
	}
	if (accept(p, "fn"))
		return parse_function(p, false);
	name = parse_name(p);
	return accept(p, "<") ? parse_generic(p, name_text(p, name)) : find_named(p, name);
}

static void descend(struct parser *p)
{
	if (++p->depth > TYPE_DEPTH_MAX)
		fail(p, "the nesting is ", "too deep");
}

static u32 parse_type(struct parser *p)
{
	unsigned int depth = p->depth;
	u32 type;

	descend(p);
	for (type = parse_simple_type(p); accept(p, "?"); descend(p))
		type = add_wrapper(p, TYPE_NULLABLE, kind_nullable(p->types.items[type].kind),
				   type);
	p->depth = depth;
	return type;
}

/* A declaration's variants are consecutive, so they are added after the types of their members. */
static u32 parse_declaration(struct parser *p, bool is_enum)
{
	struct type_spec spec = { .form = is_enum ? TYPE_ENUM : TYPE_STRUCT,
				  .kind = is_enum ? KLO_KIND_ENUM : KLO_KIND_STRUCT,
				  .name = parse_name(p) };
	VEC(struct variant_spec) variants = { 0 };
	u32 type = find_named(p, spec.name);
	member_list members;

	if (p->types.items[type].form != FORM_UNDECLARED)
		fail(p, "there is already a type ", name_text(p, spec.name));
	expect(p, "{");
	if (!is_enum) {
		members = parse_members(p, "}", true);
		vec_push(&p->arena, &variants, add_members(p, 0, &members));
	}
	while (is_enum && list_goes_on(p, "}", !variants.count)) {
		u32 name = parse_name(p);

		vec_for_each(earlier, &variants)
			refuse_repeat(p, name, earlier->name);
		members = accept(p, "(") ? parse_members(p, ")", false) : (member_list){ 0 };
		if (members.count)
			spec.kind = KLO_KIND_VARIANT;
		vec_push(&p->arena, &variants, add_members(p, name, &members));
	}
	if (!variants.count)
		fail(p, "expected ", "a variant");
	spec.first_variant = p->variants.count;
	spec.variant_count = variants.count;
	vec_for_each(variant, &variants)
		vec_push(&p->arena, &p->variants, *variant);
	p->types.items[type] = spec;
	return type;
}

static u32 parse_text(struct parser *p)
{
	member_list captures;
	u32 type = 0;

	for (bool is_enum; (is_enum = accept(p, "enum")) || accept(p, "struct");)
		type = parse_declaration(p, is_enum);
	if (accept(p, "|")) {
		captures = parse_members(p, "|", true);
		type = add_type(
			p, (struct type_spec){ .form = TYPE_CAPTURES, .kind = KLO_KIND_CLOSURE },
			&captures);
	} else if (*p->at || !p->types.count) {
		type = parse_type(p);
	}
	accept(p, "");
	if (*p->at)
		fail(p, "expected ", "the end");
	vec_for_each(spec, &p->types) {
		if (spec->form == FORM_UNDECLARED)
			fail(p, "there is no declaration of ", name_text(p, spec->name));
	}
	return type;
}

static const struct klo_type *parse_and_intern(struct parser *p)
{
	const struct klo_type **types;
	struct type_table table;
	u32 type;

	switch (setjmp(p->failure)) {
	case 0:
		break;
	case OUT_OF_MEMORY:
		task_fail_private_memory(p->task);
		return NULL;
	default:
		return NULL;
	}
	vec_push(&p->arena, &p->names, '\0');
	type = parse_text(p);
	table = (struct type_table){ p->types.items, p->variants.items, p->members.items,
				     p->names.items, p->types.count };
	types = arena_array(&p->arena, const struct klo_type *, table.count);
	return type_intern_table(p->task, &table, types) ? NULL : types[type];
}

static int run_parser(void *data)
{
	struct parser *p = data;

	p->result = parse_and_intern(p);
	arena_free(&p->arena);
	return 0;
}

static bool may_nest_deeply(const char *text)
{
	u32 brackets = 0;

	for (; *text; text++)
		brackets += *text == '(' || *text == '[' || *text == '<';
	return brackets > FEW_BRACKETS;
}

const struct klo_type *type_from_text(struct klo_task *task, const char *text)
{
	struct parser parser = { .task = task, .text = text, .at = text };

	if (!text) {
		task_fail(task, ERROR_INVALID, "the text of a type is NULL");
		return NULL;
	}
	if (strnlen(text, TYPE_TEXT_MAX + 1) > TYPE_TEXT_MAX) {
		task_fail(task, ERROR_LIMIT, "the text of a type has at most %d bytes",
			  TYPE_TEXT_MAX);
		return NULL;
	}
	parser.arena.exhausted = &parser.failure;
	if (may_nest_deeply(text))
		side_stack_call(task, run_parser, &parser);
	else
		run_parser(&parser);
	return parser.result;
}

const struct klo_type *klo_type_from(struct klo_task *task, const char *text)
{
	const struct klo_type *type;

	if (api_enter(task))
		return NULL;
	type = type_from_text(task, text);
	api_leave(task, 0);
	return type;
}

const char *klo_type_name(const struct klo_type *type)
{
	return type && type != KLO_ANY_TYPE ? type->name : "(no type)";
}
