// SPDX-License-Identifier: MIT
/* Checks calls of the built-in methods. */
#include <string.h>
#include <utf8proc.h>

#include "front/check/check.h"

/* A type, as far as it follows from the receiver's. */
enum shape {
	NOTHING,
	INT,
	BOOL,
	STR,
	TEXT, /* a str, or a char that stands for one */
	RECEIVER,
	FIRST, /* an element, a key or a message */
	LAST,  /* a container's value */
	CHARS,
	STRS,
	KEYS,
	VALUES,
	SUBSCRIPTION,
	BYTE,
	BYTES,
	BITS, /* the unsigned integer as wide as a float */
};

/* In place of a built-in: the method is a function of the prelude. */
#define PRELUDE BUILTIN_COUNT

/* In place of a kind: any container that has these traits. */
#define WITH(traits) (0x100 | (traits))
#define MAPS WITH(CONTAINER_KEYED | CONTAINER_STABLE)

/* Also in place of a kind. */
enum {
	ANY_INTEGER = 0x4000,
	ANY_FLOAT,
	BYTE_ARRAY,
};

struct method {
	u16 receiver; /* its kind, or WITH() */
	char name[17];
	u8 builtin;
	u8 result;
	u8 parameters[3];
};

static const struct method methods[] = {
	{ KLO_KIND_ARRAY, "len", BUILTIN_LENGTH, INT, { NOTHING } },
	{ KLO_KIND_ARRAY, "push", BUILTIN_ARRAY_PUSH, NOTHING, { FIRST } },
	{ KLO_KIND_ARRAY, "pop", BUILTIN_ARRAY_POP, FIRST, { NOTHING } },
	{ KLO_KIND_ARRAY, "slice", BUILTIN_ARRAY_SLICE, RECEIVER, { INT, INT } },
	{ KLO_KIND_ARRAY, "contains", BUILTIN_ARRAY_CONTAINS, BOOL, { FIRST } },
	{ KLO_KIND_ARRAY, "reverse", BUILTIN_ARRAY_REVERSE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "sort", BUILTIN_ARRAY_SORT, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "join", BUILTIN_STR_JOIN, STR, { TEXT } },
	{ KLO_KIND_ARRAY, "insert", BUILTIN_ARRAY_INSERT, NOTHING, { INT, FIRST } },
	{ KLO_KIND_ARRAY, "remove", BUILTIN_ARRAY_REMOVE, FIRST, { INT } },
	{ KLO_KIND_ARRAY, "swap", BUILTIN_ARRAY_SWAP, NOTHING, { INT, INT } },
	{ KLO_KIND_ARRAY, "reserve", BUILTIN_ARRAY_RESERVE, NOTHING, { INT } },
	{ KLO_KIND_ARRAY, "extend", BUILTIN_ARRAY_EXTEND, NOTHING, { RECEIVER } },
	{ KLO_KIND_ARRAY, "clear", BUILTIN_ARRAY_CLEAR, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "map", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "filter", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "fold", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "sort_by", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "sort_by_key", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "first", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "last", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "index_of", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "partition_point", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "any", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "all", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_ARRAY, "sum", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "u16_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "u16_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "i16_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "i16_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "u32_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "u32_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "i32_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "i32_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "u64_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "u64_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "i64_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "i64_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "f32_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "f32_be", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "f64_le", PRELUDE, NOTHING, { NOTHING } },
	{ BYTE_ARRAY, "f64_be", PRELUDE, NOTHING, { NOTHING } },

	{ ANY_INTEGER, "count_ones", PRELUDE, NOTHING, { NOTHING } },
	{ ANY_INTEGER, "leading_zeros", PRELUDE, NOTHING, { NOTHING } },
	{ ANY_INTEGER, "trailing_zeros", PRELUDE, NOTHING, { NOTHING } },
	{ ANY_FLOAT, "to_bits", BUILTIN_SAME_BITS, BITS, { NOTHING } },
	{ KLO_KIND_CHAR, "is_digit", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_CHAR, "is_alpha", PRELUDE, NOTHING, { NOTHING } },
	{ KLO_KIND_CHAR, "is_space", PRELUDE, NOTHING, { NOTHING } },

	{ WITH(0), "len", BUILTIN_LENGTH, INT, { NOTHING } },
	{ MAPS, "has", BUILTIN_CONTAINER_HAS, BOOL, { FIRST } },
	{ MAPS, "get", BUILTIN_CONTAINER_GET, LAST, { FIRST } },
	{ WITH(CONTAINER_EVICTS), "has", BUILTIN_CONTAINER_HAS_NOW, BOOL, { FIRST } },
	{ WITH(CONTAINER_EVICTS), "get", BUILTIN_CONTAINER_GET_NOW, LAST, { FIRST } },
	{ WITH(CONTAINER_EVICTS), "put", BUILTIN_CONTAINER_PUT, NOTHING, { FIRST, LAST, INT } },
	{ WITH(CONTAINER_KEYED), "remove", BUILTIN_CONTAINER_REMOVE, LAST, { FIRST } },
	{ MAPS, "keys", BUILTIN_CONTAINER_KEYS, KEYS, { NOTHING } },
	{ MAPS, "values", BUILTIN_CONTAINER_VALUES, VALUES, { NOTHING } },
	{ MAPS, "entry", BUILTIN_CONTAINER_ENSURE, LAST, { FIRST, LAST } },
	{ WITH(CONTAINER_ORDERED), "first_key", BUILTIN_CONTAINER_FIRST_KEY, FIRST, { NOTHING } },
	{ WITH(CONTAINER_ORDERED), "last_key", BUILTIN_CONTAINER_LAST_KEY, FIRST, { NOTHING } },
	{ WITH(CONTAINER_ORDERED), "floor_key", BUILTIN_CONTAINER_FLOOR_KEY, FIRST, { FIRST } },
	{ WITH(CONTAINER_ORDERED), "ceiling_key", BUILTIN_CONTAINER_CEILING_KEY, FIRST, { FIRST } },
	{ WITH(CONTAINER_SEQUENCE), "push", BUILTIN_CONTAINER_PUSH, NOTHING, { LAST } },
	{ WITH(CONTAINER_SEQUENCE), "pop", BUILTIN_CONTAINER_POP, LAST, { NOTHING } },
	{ WITH(CONTAINER_SEQUENCE), "push_front", BUILTIN_CONTAINER_PUSH_FRONT, NOTHING, { LAST } },
	{ WITH(CONTAINER_SEQUENCE), "pop_front", BUILTIN_CONTAINER_POP_FRONT, LAST, { NOTHING } },
	{ WITH(0), "clear", BUILTIN_CONTAINER_CLEAR, NOTHING, { NOTHING } },

	{ KLO_KIND_STRING, "len", BUILTIN_LENGTH, INT, { NOTHING } },
	{ KLO_KIND_STRING, "chars", BUILTIN_STR_CHARS, CHARS, { NOTHING } },
	{ KLO_KIND_STRING, "split", BUILTIN_STR_WORDS, STRS, { NOTHING } },
	{ KLO_KIND_STRING, "split", BUILTIN_STR_SPLIT, STRS, { TEXT } },
	{ KLO_KIND_STRING, "trim", BUILTIN_STR_TRIM, STR, { NOTHING } },
	{ KLO_KIND_STRING, "lower", BUILTIN_STR_LOWER, STR, { NOTHING } },
	{ KLO_KIND_STRING, "upper", BUILTIN_STR_UPPER, STR, { NOTHING } },
	{ KLO_KIND_STRING, "contains", BUILTIN_STR_CONTAINS, BOOL, { TEXT } },
	{ KLO_KIND_STRING, "starts_with", BUILTIN_STR_STARTS_WITH, BOOL, { TEXT } },
	{ KLO_KIND_STRING, "slice", BUILTIN_STR_SLICE, STR, { INT, INT } },
	{ KLO_KIND_STRING, "ends_with", BUILTIN_STR_ENDS_WITH, BOOL, { TEXT } },
	{ KLO_KIND_STRING, "find", BUILTIN_STR_FIND_FROM, INT, { TEXT, INT } },
	{ KLO_KIND_STRING, "find", BUILTIN_STR_FIND, INT, { TEXT } },
	{ KLO_KIND_STRING, "replace", BUILTIN_STR_REPLACE, STR, { TEXT, TEXT } },
	{ KLO_KIND_STRING, "repeat", BUILTIN_STR_REPEAT, STR, { INT } },
	{ KLO_KIND_STRING, "lines", BUILTIN_STR_LINES, STRS, { NOTHING } },
	{ KLO_KIND_STRING, "byte", BUILTIN_STR_BYTE, BYTE, { INT } },
	{ KLO_KIND_STRING, "bytes", BUILTIN_STR_BYTES, BYTES, { NOTHING } },

	{ KLO_KIND_CHANNEL, "send", BUILTIN_CHAN_SEND, NOTHING, { FIRST } },
	{ KLO_KIND_CHANNEL, "try_send", BUILTIN_CHAN_TRY_SEND, BOOL, { FIRST } },
	{ KLO_KIND_CHANNEL, "send_timeout", BUILTIN_CHAN_SEND_TIMEOUT, BOOL, { FIRST, INT } },
	{ KLO_KIND_CHANNEL, "len", BUILTIN_CHAN_LENGTH, INT, { NOTHING } },
	{ KLO_KIND_CHANNEL, "is_closed", BUILTIN_CHAN_IS_CLOSED, BOOL, { NOTHING } },
	{ KLO_KIND_CHANNEL, "recv", BUILTIN_CHAN_RECV, FIRST, { NOTHING } },
	{ KLO_KIND_CHANNEL, "try_recv", BUILTIN_CHAN_TRY_RECV, FIRST, { NOTHING } },
	{ KLO_KIND_CHANNEL, "recv_timeout", BUILTIN_CHAN_RECV_TIMEOUT, FIRST, { INT } },
	{ KLO_KIND_CHANNEL, "close", BUILTIN_CHAN_CLOSE, NOTHING, { NOTHING } },

	{ KLO_KIND_BROADCAST, "send", BUILTIN_BROADCAST_SEND, NOTHING, { FIRST } },
	{ KLO_KIND_BROADCAST, "try_send", BUILTIN_BROADCAST_TRY_SEND, BOOL, { FIRST } },
	{ KLO_KIND_BROADCAST,
	  "send_timeout",
	  BUILTIN_BROADCAST_SEND_TIMEOUT,
	  BOOL,
	  { FIRST, INT } },
	{ KLO_KIND_BROADCAST, "close", BUILTIN_BROADCAST_CLOSE, NOTHING, { NOTHING } },
	{ KLO_KIND_BROADCAST, "is_closed", BUILTIN_BROADCAST_IS_CLOSED, BOOL, { NOTHING } },
	{ KLO_KIND_BROADCAST, "subscribe", BUILTIN_SUBSCRIBE, SUBSCRIPTION, { NOTHING } },

	{ KLO_KIND_SUBSCRIPTION, "recv", BUILTIN_SUBSCRIPTION_RECV, FIRST, { NOTHING } },
	{ KLO_KIND_SUBSCRIPTION, "try_recv", BUILTIN_SUBSCRIPTION_TRY_RECV, FIRST, { NOTHING } },
	{ KLO_KIND_SUBSCRIPTION,
	  "recv_timeout",
	  BUILTIN_SUBSCRIPTION_RECV_TIMEOUT,
	  FIRST,
	  { INT } },
	{ KLO_KIND_SUBSCRIPTION, "missed", BUILTIN_SUBSCRIPTION_MISSED, INT, { NOTHING } },

	{ KLO_KIND_TASK, "cancel", BUILTIN_CANCEL, NOTHING, { NOTHING } },
	{ KLO_KIND_TASK, "done", BUILTIN_DONE, BOOL, { NOTHING } },
};

static u32 parameter_count(const struct method *method)
{
	return !!method->parameters[0] + !!method->parameters[1] + !!method->parameters[2];
}

static bool receives(u16 receiver, const struct front_type *type)
{
	if (receiver == ANY_INTEGER)
		return kind_is_integer(type->kind);
	if (receiver == ANY_FLOAT)
		return kind_is_float(type->kind);
	if (receiver == BYTE_ARRAY)
		return is_bytes(type);
	if (receiver & WITH(0))
		return form_container(type->form) && form_has(type->form, (u8)receiver);
	return receiver == type->kind || receiver == KLO_KIND_SENTINEL;
}

/* Of two with one name, the last unless the first takes as many arguments as are given. */
static const struct method *find_method(const struct syntax *call, const struct front_type *type)
{
	const struct method *found = NULL;

	for (const struct method *method = methods; method < methods + ARRAY_SIZE(methods);
	     method++) {
		if (!receives(method->receiver, type) || strcmp(method->name, call->name->text))
			continue;
		found = method;
		if (parameter_count(method) == call->list.count)
			break;
	}
	return found;
}

static struct front_type *shape_type(struct types *types, enum shape shape,
				     struct front_type *receiver)
{
	switch (shape) {
	case NOTHING:
		return types->unit;
	case INT:
		return types->integer;
	case BOOL:
		return types->boolean;
	case STR:
	case TEXT:
		return types->string;
	case RECEIVER:
		return receiver;
	case FIRST:
		return inner_type(receiver);
	case LAST:
		return value_type_of(receiver);
	case VALUES:
		return types_wrap(types, TYPE_ARRAY, value_type_of(receiver));
	case BYTE:
		return types->byte;
	case BYTES:
		return types_wrap(types, TYPE_ARRAY, types->byte);
	case BITS:
		return types_bits(types, receiver);
	case SUBSCRIPTION:
		return types_endpoint(types, KLO_KIND_SUBSCRIPTION, inner_type(receiver));
	case CHARS:
		return types_wrap(types, TYPE_ARRAY, types->character);
	case STRS:
		return types_wrap(types, TYPE_ARRAY, types->string);
	default:
		return types_wrap(types, TYPE_ARRAY, inner_type(receiver));
	}
}

static const char *help_for_foreign_method(const char *name, const struct front_type *type)
{
	static const struct {
		u16 receiver; /* KLO_KIND_SENTINEL for any */
		const char *name, *help;
	} foreign[] = {
		{ KLO_KIND_SENTINEL, "is_empty", "write `.len() == 0`" },
		{ KLO_KIND_SENTINEL, "length", "write `.len()`" },
		{ KLO_KIND_SENTINEL, "size", "write `.len()`" },
		{ KLO_KIND_SENTINEL, "count", "write `.len()`" },
		{ KLO_KIND_SENTINEL, "clone", "assignment copies a value, so leave it out" },
		{ KLO_KIND_SENTINEL, "to_string", "write `to_str(value)`" },
		{ KLO_KIND_SENTINEL, "unwrap", "write `value!`" },
		{ KLO_KIND_SENTINEL, "unwrap_or", "write `value ?? fallback`" },
		{ KLO_KIND_SENTINEL, "to_owned", "assignment copies a value, so leave it out" },
		{ KLO_KIND_SENTINEL, "expect", "write `value ?? fail(message)`" },
		{ KLO_KIND_SENTINEL, "is_some", "write `value != null`" },
		{ KLO_KIND_SENTINEL, "is_none", "write `value == null`" },
		{ ANY_INTEGER, "wrapping_add", "write `a +% b`" },
		{ ANY_INTEGER, "wrapping_sub", "write `a -% b`" },
		{ ANY_INTEGER, "wrapping_mul", "write `a *% b`" },
		{ ANY_INTEGER, "checked_add",
		  "`+` is checked: it raises `overflow`, which `try` handles" },
		{ KLO_KIND_ARRAY, "iter",
		  "`for`, `map`, `filter` and `fold` take the array itself" },
		{ KLO_KIND_ARRAY, "collect", "it is an array already, so leave it out" },
		{ KLO_KIND_ARRAY, "append", "write `.push(value)`" },
		{ WITH(CONTAINER_KEYED), "insert", "write `m[key] = value`" },
		{ WITH(CONTAINER_KEYED), "contains", "write `.has(key)`" },
		{ WITH(CONTAINER_KEYED), "contains_key", "write `.has(key)`" },
		{ WITH(CONTAINER_ORDERED), "range", "it can only be what a `for` walks" },
		{ WITH(CONTAINER_ORDERED), "rev",
		  "it can only end what a `for` walks, as in `for k, v in m.range(a, b).rev()`" },
		{ WITH(CONTAINER_SEQUENCE), "rev", "it can only be what a `for` walks" },
		{ WITH(CONTAINER_SEQUENCE), "push_back", "write `.push(value)`" },
		{ WITH(CONTAINER_SEQUENCE), "pop_back", "write `.pop()`" },
		{ KLO_KIND_STRING, "push", "write `s += c`" },
		{ KLO_KIND_STRING, "push_str", "write `s += text`" },
		{ KLO_KIND_STRING, "as_bytes", "write `.bytes()`" },
		{ KLO_KIND_STRING, "parse", "write `parse_int(s)` or `parse_float(s)`" },
		{ KLO_KIND_ARRAY, "enumerate", "write `for i, x in array`" },
		{ KLO_KIND_ARRAY, "rev",
		  "it can only be what a `for` walks; `.reverse()` works in place" },
		{ KLO_KIND_BROADCAST, "recv", "receive from what its `.subscribe()` gives" },
		{ KLO_KIND_TASK, "join", "write `await task`" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		if (receives(foreign[i].receiver, type) && !strcmp(foreign[i].name, name))
			return foreign[i].help;
	return NULL;
}

static void help_with_methods(struct checker *checker, const struct syntax *call,
			      const struct front_type *type)
{
	struct speller speller = { .wrong = call->name->text };
	const char *list = "";

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		if (!receives(methods[i].receiver, type) ||
		    (i && !strcmp(methods[i].name, methods[i - 1].name)))
			continue;
		speller_consider(&speller, methods[i].name);
		list = arena_printf(&checker->compiler->arena, "%s%s`%s`", list, *list ? ", " : "",
				    methods[i].name);
	}
	if (!speller_help(checker->compiler, &speller))
		report_help(checker->compiler, "it has %s", *list ? list : "no methods");
}

static void report_unknown_method(struct checker *checker, struct syntax *call,
				  const struct front_type *type)
{
	const char *help = help_for_foreign_method(call->name->text, type);

	report_at(checker->compiler, syntax_name_span(call), "`%s` has no method `%s`",
		  spell(checker, type), call->name->text);
	if (help_with_own_method(checker, call, type))
		return;
	if (help)
		report_help(checker->compiler, "%s", help);
	else if (type->form == TYPE_NULLABLE)
		help_unwrap(checker, call->left, type);
	else if (call->name->builtin)
		report_help(checker->compiler, "it is a function: `%s(%s%s)`", call->name->text,
			    quote(checker, call->left), call->list.count ? ", ..." : "");
	else if (type->form == TYPE_FIXED)
		report_help(
			checker->compiler,
			"it has the methods that only read an array; `as [%s]` makes one that has all",
			spell(checker, inner_type(type)));
	else if (type->form == TYPE_STRUCT)
		help_with_parts(checker, type, call->name);
	else
		help_with_methods(checker, call, type);
}

static bool check_elements_suit(struct checker *checker, struct syntax *call,
				const struct method *method, const struct front_type *type)
{
	const u32 errors = report_count(checker->compiler);

	if (method->builtin == BUILTIN_ARRAY_CONTAINS || !strcmp(method->name, "index_of")) {
		require_equality(checker, call, inner_type(type));
	} else if (!strcmp(method->name, "sum") && !is_number(inner_type(type))) {
		report_at(checker->compiler, syntax_name_span(call),
			  "`sum` needs an array of numbers, found `%s`", spell(checker, type));
		report_help(checker->compiler, "choose what to add first: `.map(|x| ...).sum()`");
	} else if (method->builtin == BUILTIN_STR_JOIN &&
		   inner_type(type) != checker->types->string) {
		report_at(checker->compiler, syntax_name_span(call),
			  "`join` needs a `[str]`, found `%s`", spell(checker, type));
		report_help(checker->compiler, "write `.map(to_str).join(...)`");
	} else if (method->builtin == BUILTIN_ARRAY_SORT && !is_ordered(inner_type(type)) &&
		   !is_key(inner_type(type))) {
		report_at(checker->compiler, syntax_name_span(call), "`%s` has no order to sort by",
			  spell(checker, inner_type(type)));
		report_help(checker->compiler, "give one: `.sort_by(|a, b| a.key < b.key)`");
	}
	return report_count(checker->compiler) == errors;
}

static struct node *char_as_string(struct checker *checker, struct syntax *syntax,
				   struct node *node)
{
	u8 bytes[4];

	if (node->op != TREE_CONST)
		return build(at(checker, syntax), TREE_FORMAT, checker->types->string, node);
	return build_string(at(checker, syntax),
			    intern_text(checker->compiler, (const char *)bytes,
					utf8proc_encode_char((s32)node->bits, bytes)));
}

static struct node *check_operand(struct checker *checker, struct syntax *syntax, enum shape shape,
				  struct front_type *receiver)
{
	struct front_type *type = shape_type(checker->types, shape, receiver);
	struct node *node = check_syntax(checker, syntax, type);

	if (shape == TEXT && node->type == checker->types->character)
		return char_as_string(checker, syntax, node);
	return convert_node(checker, syntax, node, type);
}

/* What takes something out may take it from a value that no variable holds. */
static struct node *changed_receiver(struct checker *checker, struct syntax *call,
				     const struct method *method, struct node *receiver,
				     node_list *before)
{
	struct builder builder = at(checker, call);

	if (!method->result || chain_root(receiver)->op == TREE_LOCAL ||
	    call->left->kind == SYNTAX_NAME || is_step(receiver))
		return scope_place(checker, call->left, receiver, "change");
	return build_place(builder, build_hoisted(builder, before, receiver)->variable);
}

/* `m.entry(key, default)` is `m[key]`, with a third operand that places.c inserts first. */
static struct node *build_entry(struct checker *checker, struct syntax *call,
				struct node *const *operands)
{
	struct front_type *type = operands[0]->type;

	scope_place(checker, call->left, operands[0], "change");
	return with_flags(
		build_list(at(checker, call), TREE_ENTRY, value_type_of(type), operands, 3),
		TREE_WRITES);
}

/*
 * A built-in has three operands, so the key and the time to live of `c.put(key, value, ttl_ms)` go
 * as one record. Its () keeps it from being solid, so each field is a slot.
 */
static void pack_put(struct checker *checker, struct builder builder, struct node **operands,
		     node_list *before)
{
	struct front_member members[] = {
		{ intern_string(checker->compiler, "key"), operands[1]->type },
		{ intern_string(checker->compiler, "ttl_ms"), operands[3]->type },
		{ intern_string(checker->compiler, "end"), checker->types->unit },
	};
	void **slot = pair_slot(checker->compiler, members[1].name, members[0].type);
	struct front_type *type = *slot;

	if (!type) {
		*slot = type = types_new(checker->types, TYPE_STRUCT, KLO_KIND_STRUCT,
					 intern_string(checker->compiler, "put"), 1);
		type->variants->count = ARRAY_SIZE(members);
		type->variants->members =
			memcpy(arena_alloc(&checker->compiler->arena, sizeof(members)), members,
			       sizeof(members));
	}
	for (u32 i = 1; i <= 3; i++)
		operands[i] = build_stable(builder, before, operands[i]);
	operands[1] = build(builder, TREE_MAKE_STRUCT, type, operands[1], operands[3],
			    build_unit(builder));
}

static struct node *call_method(struct checker *checker, struct syntax *call,
				const struct method *method, struct node *receiver)
{
	struct front_type *type = receiver->type;
	struct front_type *result = shape_type(checker->types, method->result, type);
	u8 flags = builtin_info[method->builtin].flags;
	struct builder builder = at(checker, call);
	struct node *operands[4] = { receiver }, *node;
	u32 count = parameter_count(method);
	node_list before = { 0 };

	if (!has_arguments(checker, call, count))
		return error_node(checker, call);
	check_elements_suit(checker, call, method, type);
	if (flags & BUILTIN_CHANGES && method->builtin != BUILTIN_CONTAINER_ENSURE)
		operands[0] = changed_receiver(checker, call, method, receiver, &before);
	if (flags & BUILTIN_OPTIONAL)
		result = types_wrap(checker->types, TYPE_NULLABLE, result);
	for (u32 i = 0; i < count; i++)
		operands[i + 1] =
			check_operand(checker, call->list.items[i], method->parameters[i], type);
	if (method->builtin == BUILTIN_CONTAINER_ENSURE)
		return build_entry(checker, call, operands);
	if (method->builtin == BUILTIN_CONTAINER_PUT)
		pack_put(checker, builder, operands, &before);
	node = build_list(builder, flags & BUILTIN_CHANGES ? TREE_CHANGE : TREE_BUILTIN, result,
			  operands, builtin_info[method->builtin].operands);
	return build_sequence(builder, &before, with_sub(node, method->builtin));
}

/* A fixed array has the methods that only read an array, which work on a copy. Else NULL. */
static struct node *check_fixed_method(struct checker *checker, struct syntax *call,
				       struct node *fixed, struct front_type *hint)
{
	struct front_type *array = types_wrap(checker->types, TYPE_ARRAY, inner_type(fixed->type));
	const struct method *method = find_method(call, array);

	if (!method || (method->builtin == PRELUDE ?
				members_of(prelude_item(checker, call->name)->type)->is_inout :
				builtin_is(method->builtin, BUILTIN_CHANGES)))
		return NULL;
	if (method->builtin == BUILTIN_LENGTH && !call->list.count)
		return build_fixed_length(at(checker, call), fixed);
	return check_method_on(checker, call, build_array_cast(at(checker, call), fixed, array),
			       hint);
}

struct node *check_method_on(struct checker *checker, struct syntax *syntax, struct node *receiver,
			     struct front_type *hint)
{
	struct front_type *type = receiver->type;
	const struct method *method = find_method(syntax, type);
	struct node *call;

	if (method && method->builtin != PRELUDE)
		return call_method(checker, syntax, method, receiver);
	if (method)
		return check_elements_suit(checker, syntax, method, type) ?
			       call_item(checker, syntax, prelude_item(checker, syntax->name),
					 receiver, hint) :
			       abandon_call(checker, syntax);
	if (type->form == TYPE_STRUCT && types_find_part(checker->types, type, syntax->name) >= 0)
		return call_value(checker, syntax, select_field(checker, syntax, receiver), NULL);
	if (is_error(type))
		return abandon_call(checker, syntax);
	call = type->form == TYPE_FIXED ? check_fixed_method(checker, syntax, receiver, hint) :
					  NULL;
	call = call ?: call_own_method(checker, syntax, receiver, hint);
	if (call)
		return call;
	report_unknown_method(checker, syntax, type);
	return abandon_call(checker, syntax);
}

/* A literal such as `[]` or `5` takes its type from the program's function, unless a built-in may be meant. */
static struct front_type *receiver_hint(const struct checker *checker, const struct syntax *call)
{
	const struct item *item = call->left->flexibility ? scope_item(checker, call->name) : NULL;

	if (!item || item->syntax->kind != SYNTAX_FUNCTION || member_count(item->type) < 2)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (!strcmp(methods[i].name, call->name->text))
			return NULL;
	return is_complete(inner_type(item->type)) ? inner_type(item->type) : NULL;
}

struct node *check_method(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node *receiver =
		check_settled(checker, syntax->left, receiver_hint(checker, syntax));

	return check_method_on(checker, syntax, receiver, hint);
}
