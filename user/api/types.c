// SPDX-License-Identifier: MIT
/* Types from text. C programs link without the compiler, so its parser is not at hand. */
#include <string.h>

#include "api/types.h"
#include "api/value.h"
#include "base/vec.h"
#include "run/side_stack.h"

#define TYPE_TEXT_MAX 65536
#define TYPE_DEPTH_MAX 100
#define TYPE_INSTANCES_MAX 256
/* A text with at most so many brackets nests little enough for any thread's stack. */
#define FEW_BRACKETS 8
/* The form of a struct or an enum that has been named, and not yet declared. */
#define FORM_UNDECLARED 0xff

typedef VEC(struct member_spec) member_list;

/* Its body is parsed anew for each instance. */
struct generic {
	u32 name;
	bool is_enum;
	member_list parameters; /* their names, and in an instance their types */
	const char *body;
	u32 alignment;
};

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
	VEC(struct generic) generics;
	member_list arguments; /* of the instance whose body is being parsed */
	u32 instances;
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
		    type->is_async == spec.is_async && type->extent == spec.extent &&
		    (!members || has_members(p, type, members)))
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

static const struct {
	const char *name;
	struct type_spec spec;
	u32 arguments;
} built_in[] = {
#define CONTAINER(id, name, example, traits) \
	{ #name, { .form = TYPE_##id, .kind = KLO_KIND_##id }, (traits)&CONTAINER_KEYED ? 2 : 1 },
#include "heap/container_list.h"
#undef CONTAINER
	{ "chan", { .form = TYPE_CHANNEL, .kind = KLO_KIND_CHANNEL }, 1 },
	{ "broadcast", { .form = TYPE_CHANNEL, .kind = KLO_KIND_BROADCAST }, 1 },
	{ "subscription", { .form = TYPE_CHANNEL, .kind = KLO_KIND_SUBSCRIPTION }, 1 },
	{ "cell", { .form = TYPE_CELL, .kind = KLO_KIND_CELL }, 1 },
	{ "task", { .form = TYPE_TASK, .kind = KLO_KIND_TASK }, 1 },
};

static void add_text(struct parser *p, const char *text)
{
	while (*text)
		vec_push(&p->arena, &p->names, *text++);
}

static void spell_list(struct parser *p, u32 name, const char *brackets,
		       const struct member_spec *members, u32 count);

/* Goes on with the last name, which starts at @name, as the compiler would spell @type. */
static void spell(struct parser *p, u32 name, u32 type)
{
	const struct type_spec spec = p->types.items[type];
	const struct member_spec *members;
	u32 count;

	if (p->names.count - name > TYPE_SPELLING_MAX)
		fail(p, "the name of a type is ", "too long");
	if (spec.name || spec.form == TYPE_PRIMITIVE) {
		add_text(p, spec.name ? arena_printf(&p->arena, "%s", name_text(p, spec.name)) :
					kind_name(spec.kind));
		return;
	}
	members = &p->members.items[p->variants.items[spec.first_variant].first_member];
	count = p->variants.items[spec.first_variant].member_count;
	if (spec.form == TYPE_FUNCTION) {
		add_text(p, spec.is_async ? "async fn" : "fn");
		spell_list(p, name, "()", members, count - 1);
		if (p->types.items[members[count - 1].type].kind != KLO_KIND_NULL) {
			add_text(p, " -> ");
			spell(p, name, members[count - 1].type);
		}
	} else if (spec.form == TYPE_NULLABLE) {
		spell_list(p, name, p->types.items[members->type].form == TYPE_FUNCTION ? "()" : "",
			   members, 1);
		add_text(p, "?");
	} else if (spec.form == TYPE_ARRAY) {
		spell_list(p, name, "[]", members, 1);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
			add_text(p, built_in[i].spec.kind == spec.kind ? built_in[i].name : "");
		spell_list(p, name, "<>", members, count);
	}
}

static void spell_list(struct parser *p, u32 name, const char *brackets,
		       const struct member_spec *members, u32 count)
{
	add_text(p, (char[]){ brackets[0], '\0' });
	for (u32 i = 0; i < count; i++) {
		add_text(p, i ? ", " : "");
		spell(p, name, members[i].type);
	}
	add_text(p, brackets + !!*brackets);
}

static u32 find_named(struct parser *p, u32 name);
static void parse_body(struct parser *p, u32 type, bool is_enum);

/* The tuple or the instance that is spelt by @head and @arguments. It is undeclared if it is new. */
static u32 find_spelt(struct parser *p, const char *head, const char *brackets,
		      const member_list *arguments)
{
	const u32 name = p->names.count;

	add_text(p, arena_printf(&p->arena, "%s", head));
	spell_list(p, name, brackets, arguments->items, arguments->count);
	vec_push(&p->arena, &p->names, '\0');
	return find_named(p, name);
}

static void define_struct(struct parser *p, u32 type, const member_list *fields)
{
	struct type_spec *spec = &p->types.items[type];

	spec->form = TYPE_STRUCT;
	spec->first_variant = p->variants.count;
	spec->variant_count = 1;
	vec_push(&p->arena, &p->variants, add_members(p, 0, fields));
}

static u32 add_tuple(struct parser *p, const member_list *elements)
{
	const u32 type = find_spelt(p, "", "()", elements);

	if (p->types.items[type].form != FORM_UNDECLARED)
		return type;
	for (u32 i = 0; i < elements->count; i++) {
		elements->items[i].name = p->names.count;
		add_text(p, arena_printf(&p->arena, "%u", i));
		vec_push(&p->arena, &p->names, '\0');
	}
	define_struct(p, type, elements);
	return type;
}

static u32 add_instance(struct parser *p, const struct generic *generic, member_list arguments)
{
	const u32 type = find_spelt(p, name_text(p, generic->name), "<>", &arguments);
	const member_list outer = p->arguments;
	const char *after = p->at;

	if (p->types.items[type].form != FORM_UNDECLARED)
		return type;
	if (++p->instances > TYPE_INSTANCES_MAX)
		fail(p, "there are too many instances of ", name_text(p, generic->name));
	for (u32 i = 0; i < arguments.count; i++)
		arguments.items[i].name = generic->parameters.items[i].name;
	p->arguments = arguments;
	p->at = generic->body;
	p->types.items[type].extent = generic->alignment;
	parse_body(p, type, generic->is_enum);
	p->arguments = outer;
	p->at = after;
	return type;
}

static u32 parse_generic(struct parser *p, const char *name)
{
	member_list members = parse_members(p, ">", false);

	vec_for_each(generic, &p->generics) {
		if (!strcmp(name, name_text(p, generic->name)) &&
		    members.count == generic->parameters.count)
			return add_instance(p, generic, members);
	}
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
		if (!strcmp(name, built_in[i].name) && members.count == built_in[i].arguments)
			return add_type(p, built_in[i].spec, &members);
	}
	fail(p, "wrong type arguments for ", name);
}

static u32 find_named(struct parser *p, u32 name)
{
	const char *text = name_text(p, name);

	vec_for_each(argument, &p->arguments) {
		if (!strcmp(text, name_text(p, argument->name)))
			return argument->type;
	}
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

static u32 parse_number(struct parser *p)
{
	u64 number = 0;

	accept(p, "");
	while (*p->at >= '0' && *p->at <= '9' && number <= SOLID_SIZE_MAX)
		number = 10 * number + (*p->at++ - '0');
	if (!number || number > SOLID_SIZE_MAX)
		fail(p, "expected ", "a number from 1 to 2^30");
	return number;
}

static u32 parse_array(struct parser *p)
{
	struct type_spec spec = { .form = TYPE_ARRAY, .kind = KLO_KIND_ARRAY };
	struct member_spec element = { .type = parse_type(p) };

	if (accept(p, ";"))
		spec = (struct type_spec){ TYPE_FIXED, KLO_KIND_STRUCT, .extent = parse_number(p) };
	expect(p, "]");
	return add_type(p, spec, &(member_list){ &element, 1, 1 });
}

static u32 parse_simple_type(struct parser *p)
{
	u32 name;

	if (accept(p, "["))
		return parse_array(p);
	if (accept(p, "(")) {
		const member_list elements = parse_members(p, ")", false);

		if (elements.count > 1)
			return add_tuple(p, &elements);
		return elements.count ? elements.items->type : add_primitive(p, KLO_KIND_NULL);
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
static void parse_body(struct parser *p, u32 type, bool is_enum)
{
	struct type_spec spec = { .form = TYPE_ENUM,
				  .kind = KLO_KIND_ENUM,
				  .name = p->types.items[type].name };
	VEC(struct variant_spec) variants = { 0 };
	member_list members;

	/* From here on it counts as declared, for its own members. */
	p->types.items[type].form = is_enum ? TYPE_ENUM : TYPE_STRUCT;
	expect(p, "{");
	if (!is_enum) {
		members = parse_members(p, "}", true);
		define_struct(p, type, &members);
		return;
	}
	while (list_goes_on(p, "}", !variants.count)) {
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
}

/* A body has no braces within it. */
static void declare_generic(struct parser *p, u32 name, bool is_enum, u32 alignment)
{
	struct generic generic = { name, is_enum, .alignment = alignment };

	vec_for_each(other, &p->generics) {
		if (!strcmp(name_text(p, name), name_text(p, other->name)))
			fail(p, "there is already a type ", name_text(p, name));
	}
	while (list_goes_on(p, ">", !generic.parameters.count))
		vec_push(&p->arena, &generic.parameters,
			 (struct member_spec){ .name = parse_name(p) });
	generic.body = p->at;
	p->at += strcspn(p->at, "}");
	expect(p, "}");
	vec_push(&p->arena, &p->generics, generic);
}

/* Returns whether it is a type by itself, which it then leaves in *@type. */
static bool parse_declaration(struct parser *p, bool is_enum, u32 alignment, u32 *type)
{
	const u32 name = parse_name(p);

	if (accept(p, "<")) {
		declare_generic(p, name, is_enum, alignment);
		return false;
	}
	*type = find_named(p, name);
	if (p->types.items[*type].form != FORM_UNDECLARED)
		fail(p, "there is already a type ", name_text(p, name));
	p->types.items[*type].extent = alignment;
	parse_body(p, *type, is_enum);
	return true;
}

/* Takes `struct`, with any `align(N)` before it. A type may be named `align`, too. */
static bool accept_struct(struct parser *p, u32 *alignment)
{
	const char *start = p->at;

	if (!accept(p, "align") || !accept(p, "(")) {
		p->at = start;
		return accept(p, "struct");
	}
	*alignment = parse_number(p);
	expect(p, ")");
	expect(p, "struct");
	return true;
}

static u32 parse_text(struct parser *p)
{
	member_list captures;
	bool has_type = false;
	u32 type = 0;

	for (;;) {
		const bool is_enum = accept(p, "enum");
		u32 alignment = 0;

		if (!is_enum && !accept_struct(p, &alignment))
			break;
		has_type = parse_declaration(p, is_enum, alignment, &type);
	}
	if (accept(p, "|")) {
		captures = parse_members(p, "|", true);
		type = add_type(
			p, (struct type_spec){ .form = TYPE_CAPTURES, .kind = KLO_KIND_CLOSURE },
			&captures);
	} else if (*p->at || !has_type) {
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

	/* A generic declaration may name ever larger instances of itself. */
	if (strchr(text, '{') && strchr(text, '<'))
		return true;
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
