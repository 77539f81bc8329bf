// SPDX-License-Identifier: MIT
/*
 * Packs a checked program into a tree. Functions, types and strings get their indices when they are
 * first met, so what nothing uses is left out.
 */
#include <stdlib.h>
#include <string.h>

#include "front/program.h"
#include "value/string.h"

struct emitter {
	struct program *program;
	struct compiler *compiler;
	struct arena *arena;
	struct routine *routine; /* that is being emitted */
	u32 first_local;
	VEC(struct routine *) routines;
	VEC(struct front_type *) front_types;

	VEC(struct tree_node) nodes;
	VEC(struct tree_function) functions;
	VEC(struct tree_variable) variables;
	VEC(struct tree_symbol) externs;
	VEC(struct tree_symbol) exports;
	VEC(struct tree_default) defaults;
	VEC(struct tree_string) strings;
	VEC(char) text;
	VEC(struct tree_file) files;
	VEC(u32) lines;
	VEC(struct type_spec) types;
	VEC(struct variant_spec) variants;
	VEC(struct member_spec) members;
};

/* Adds @more zeroed items to a vector, and gives the index of the first. */
#define extend(emitter, vec, more)                                                                \
	({                                                                                        \
		u32 _first = (vec)->count;                                                        \
		while (!(vec)->items || (vec)->capacity - _first < (more))                        \
			(vec)->items = vec_grow((emitter)->arena, (vec)->items, &(vec)->capacity, \
						sizeof(*(vec)->items));                           \
		(vec)->count += (more);                                                           \
		_first;                                                                           \
	})

static u32 type_index(struct emitter *emitter, struct front_type *type)
{
	if (type->role != ROLE_ORDINARY)
		return TREE_UNIT_TYPE;
	if (!type->index) {
		vec_push(emitter->arena, &emitter->front_types, type);
		type->index = emitter->front_types.count;
	}
	return type->index - 1;
}

static u32 add_string(struct emitter *emitter, const struct name *name, u32 type)
{
	u32 offset = extend(emitter, &emitter->text, name->length + 1);

	memcpy(emitter->text.items + offset, name->text, name->length);
	vec_push(emitter->arena, &emitter->strings,
		 (struct tree_string){ .offset = offset, .length = name->length, .type = type });
	return emitter->strings.count - 1;
}

/* String 0 is the empty name. */
static u32 name_index(struct emitter *emitter, struct name *name)
{
	if (name && !name->string)
		name->string = add_string(emitter, name, TREE_UNIT_TYPE);
	return name ? name->string : 0;
}

static u32 name_offset(struct emitter *emitter, struct name *name)
{
	u32 index = name_index(emitter, name);

	return emitter->strings.items[index].offset;
}

static u32 constant_index(struct emitter *emitter, const struct node *node)
{
	void **slot = pair_slot(emitter->compiler, node->text, node->type);

	if (!*slot)
		*slot = (void *)(uintptr_t)add_string(emitter, node->text,
						      type_index(emitter, node->type));
	return (uintptr_t)*slot;
}

static u32 routine_index(struct emitter *emitter, struct routine *routine)
{
	if (!routine->index) {
		vec_push(emitter->arena, &emitter->routines, routine);
		routine->index = emitter->routines.count;
	}
	return routine->index - 1;
}

static u32 extern_index(struct emitter *emitter, struct symbol *symbol)
{
	if (!symbol->index) {
		vec_push(emitter->arena, &emitter->externs,
			 (struct tree_symbol){ .name = name_index(emitter, symbol->name),
					       .type = type_index(emitter, symbol->type) });
		symbol->index = emitter->externs.count;
	}
	return symbol->index - 1;
}

/* What a closure's slot for @variable holds. */
static struct front_type *slot_type(struct emitter *emitter, const struct variable *variable)
{
	if (!(variable->flags & TREE_CELL))
		return variable->type;
	return types_wrap(&emitter->program->types, TYPE_CELL, variable->type);
}

static void add_variable(struct emitter *emitter, const struct variable *variable)
{
	vec_push(emitter->arena, &emitter->variables,
		 (struct tree_variable){
			 .name = name_index(emitter, variable->name),
			 .type = type_index(emitter, variable->type),
			 .cell_type = variable->flags & TREE_CELL ?
					      type_index(emitter, slot_type(emitter, variable)) :
					      TREE_UNIT_TYPE,
			 .flags = variable->flags,
		 });
}

static u32 add_local(struct emitter *emitter, struct variable *variable)
{
	variable->index = emitter->variables.count - emitter->first_local;
	add_variable(emitter, variable);
	return variable->index;
}

static void describe_use(struct emitter *emitter, const struct variable *variable,
			 struct tree_node *out)
{
	const struct capture *capture;

	out->type = type_index(emitter, variable->type);
	if (variable->owner == emitter->routine) {
		out->op = TREE_LOCAL;
		out->index = variable->index;
	} else if (variable->self_of == emitter->routine) {
		out->op = TREE_SELF;
	} else {
		capture = pair_find(emitter->compiler, emitter->routine, variable);
		out->op = TREE_CAPTURE;
		out->index = capture->index;
	}
}

static void describe_node(struct emitter *emitter, const struct node *node, struct tree_node *out)
{
	switch (node->op) {
	case TREE_CONST:
		out->bits = node->bits;
		break;
	case TREE_STRING:
	case TREE_DECIMAL:
	case TREE_TABLE:
		out->index = constant_index(emitter, node);
		break;
	case TREE_LOCAL:
		describe_use(emitter, node->variable, out);
		if (node->type->form == TYPE_CELL)
			out->type = type_index(emitter, node->type);
		break;
	case TREE_CLOSURE:
		node->routine->flags |= TREE_AS_VALUE;
		out->count = node->routine->captures.count;
		fallthrough;
	case TREE_CALL:
		out->index = routine_index(emitter, node->routine);
		break;
	case TREE_CALL_EXTERN:
		out->index = extern_index(emitter, node->symbol);
		break;
	case TREE_LET:
	case TREE_RANGE:
	case TREE_TRY:
		out->index = add_local(emitter, node->variable);
		break;
	default:
		out->index = node->index;
	}
}

static void emit_node(struct emitter *emitter, const struct node *node, u32 at, u32 depth)
{
	struct tree_node out;
	u32 first;

	while (node->op == TREE_BLOCK && node->count == 1 && node->operands[0]->op != TREE_LET)
		node = node->operands[0];
	if (depth + 1 >= TREE_MAX_DEPTH)
		report_too_deep(emitter->compiler, node->position);
	out = (struct tree_node){
		.op = node->op == TREE_FIELD && has_form(node->operands[0]->type, TYPE_NULLABLE) ?
			      TREE_UNWRAP :
			      node->op,
		.flags = node->flags,
		.sub = node->sub,
		.type = type_index(emitter, node->type),
		.position = node->position,
		.count = node->count,
	};
	describe_node(emitter, node, &out);
	first = extend(emitter, &emitter->nodes, out.count);
	if (out.count)
		out.operands = (s32)(first - at);
	emitter->nodes.items[at] = out;
	for (u32 i = 0; i < out.count; i++) {
		if (node->op == TREE_CLOSURE) {
			emitter->nodes.items[first + i].position = node->position;
			describe_use(emitter, node->routine->captures.items[i]->variable,
				     &emitter->nodes.items[first + i]);
		} else {
			emit_node(emitter, node->operands[i], first + i, depth + 1);
		}
		if (node->op == TREE_PLACE && i &&
		    has_form(node->operands[i - 1]->type, TYPE_NULLABLE))
			emitter->nodes.items[first + i].op = TREE_STEP_UNWRAP;
	}
}

static u32 emit_captures(struct emitter *emitter, const struct routine *routine)
{
	struct front_type *layout;

	if (!routine->captures.count)
		return TREE_UNIT_TYPE;
	layout = types_new(&emitter->program->types, TYPE_CAPTURES, KLO_KIND_CLOSURE, NULL, 1);
	layout->variants->count = routine->captures.count;
	layout->variants->members =
		arena_array(emitter->arena, struct front_member, member_count(layout));
	for (u32 i = 0; i < routine->captures.count; i++) {
		const struct variable *variable = routine->captures.items[i]->variable;

		add_variable(emitter, variable);
		members_of(layout)[i].name = variable->name;
		members_of(layout)[i].type = slot_type(emitter, variable);
	}
	return type_index(emitter, layout);
}

static void emit_routine(struct emitter *emitter, struct routine *routine)
{
	struct tree_function function = {
		.name = name_index(emitter, routine->name),
		.position = routine->position,
		.parameter_count = routine->parameters.count,
		.capture_count = routine->captures.count,
		.first_capture = emitter->variables.count,
		.since = 1,
	};

	if (routine->change) {
		function.since = routine->change->release;
		function.change = name_index(
			emitter, intern_string(emitter->compiler, routine->change->reason));
	}
	function.type = type_index(emitter, routine->type);
	function.result = type_index(emitter, routine->result);
	function.captures_type = emit_captures(emitter, routine);
	emitter->routine = routine;
	function.first_local = emitter->first_local = emitter->variables.count;
	vec_for_each(parameter, &routine->parameters)
		add_local(emitter, *parameter);
	function.body = extend(emitter, &emitter->nodes, 1);
	emit_node(emitter, routine->body, function.body, 0);
	function.local_count = emitter->variables.count - function.first_local;
	vec_push(emitter->arena, &emitter->functions, function);
}

static void emit_variant(struct emitter *emitter, const struct front_variant *variant)
{
	vec_push(emitter->arena, &emitter->variants,
		 (struct variant_spec){ .name = name_offset(emitter, variant->name),
					.first_member = emitter->members.count,
					.member_count = variant->count });
	for (u32 i = 0; i < variant->count; i++) {
		u32 at = extend(emitter, &emitter->members, 1);
		struct member_spec *member = &emitter->members.items[at];

		member->name = name_offset(emitter, variant->members[i].name);
		member->type = type_index(emitter, variant->members[i].type);
		member->is_inout = variant->members[i].is_inout;
	}
}

static void emit_type(struct emitter *emitter, const struct front_type *type)
{
	u32 at = extend(emitter, &emitter->types, 1);
	struct type_spec *spec = &emitter->types.items[at];

	spec->form = type->form;
	spec->kind = type->kind;
	spec->is_async = type->is_async;
	spec->extent = type->extent;
	if (type->form != TYPE_PRIMITIVE)
		spec->name = name_offset(emitter, types_run_name(&emitter->program->types, type));
	spec->first_variant = emitter->variants.count;
	spec->variant_count = type->variant_count;
	for (u32 i = 0; i < type->variant_count; i++)
		emit_variant(emitter, &type->variants[i]);
}

static void emit_file(struct emitter *emitter, const struct source_file *file)
{
	const char *line = file->text, *end = line + file->length;

	vec_push(emitter->arena, &emitter->files,
		 (struct tree_file){
			 .name = name_index(emitter, intern_string(emitter->compiler, file->path)),
			 .start = file->start,
			 .length = file->length,
			 .first_line = emitter->lines.count,
			 .is_ascii = ascii_prefix(file->text, file->length) == file->length,
		 });
	do {
		vec_push(emitter->arena, &emitter->lines, file->start + (line - file->text));
		line = memchr(line, '\n', end - line);
	} while (line && ++line <= end);
}

static void emit_default(struct emitter *emitter, const struct field_default *entry)
{
	struct tree_default out = { .function = routine_index(emitter, entry->routine) };

	out.record = name_index(emitter, types_run_name(&emitter->program->types, entry->record));
	out.field = name_index(emitter, members_of(entry->record)[entry->field].name);
	vec_push(emitter->arena, &emitter->defaults, out);
}

static void emit_program(struct emitter *emitter)
{
	struct program *program = emitter->program;

	add_string(emitter, intern_string(emitter->compiler, ""), TREE_UNIT_TYPE);
	type_index(emitter, program->types.unit);
	vec_for_each(type, &program->kept)
		type_index(emitter, *type);
	routine_index(emitter, program->main);
	vec_for_each(export, &program->exports)
		vec_push(emitter->arena, &emitter->exports,
			 (struct tree_symbol){ .name = name_index(emitter, (*export)->name),
					       .type = type_index(emitter, (*export)->type),
					       .function = routine_index(emitter, *export) });
	vec_for_each(entry, &program->defaults)
		emit_default(emitter, entry);
	for (u32 i = 0; i < emitter->routines.count; i++)
		emit_routine(emitter, emitter->routines.items[i]);
	for (u32 i = 0; i < emitter->routines.count; i++)
		emitter->functions.items[i].flags = emitter->routines.items[i]->flags;
	for (u32 i = 0; i < emitter->front_types.count; i++)
		emit_type(emitter, emitter->front_types.items[i]);
	vec_for_each(function, &emitter->functions)
		mark_last_uses(emitter->compiler, emitter->nodes.items, emitter->types.items,
			       emitter->variables.items, function);
	vec_for_each(file, &emitter->compiler->files)
		emit_file(emitter, *file);
}

static struct tree *pack(struct emitter *emitter, struct tree header)
{
#define PART(name)                                                      \
	{                                                               \
		&header.name, emitter->name.items, emitter->name.count, \
			sizeof(*emitter->name.items)                    \
	}
	const struct {
		struct tree_section *section;
		const void *items;
		u32 count;
		size_t item_size;
	} parts[] = {
		PART(nodes),	 PART(functions),
		PART(variables), PART(externs),
		PART(exports),	 PART(defaults),
		PART(strings),	 PART(text),
		PART(files),	 PART(lines),
		PART(types),	 PART(variants),
		PART(members),	 { &header.source, NULL, emitter->compiler->source_size, 1 },
	};
#undef PART
	size_t size = ALIGN_UP(sizeof(header), 8);
	char *tree;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		*parts[i].section = (struct tree_section){ size, parts[i].count };
		size += ALIGN_UP(parts[i].count * parts[i].item_size, 8);
	}
	header.size = size;
	tree = size == header.size ? calloc(1, size) : NULL;
	if (!tree)
		longjmp(emitter->compiler->stop, COMPILER_EXHAUSTED);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].items)
			memcpy(tree + parts[i].section->offset, parts[i].items,
			       parts[i].count * parts[i].item_size);
	vec_for_each(file, &emitter->compiler->files)
		memcpy(tree + header.source.offset + (*file)->start, (*file)->text,
		       (*file)->length);
	return memcpy(tree, &header, sizeof(header));
}

struct tree *emit_tree(struct program *program, struct name *module)
{
	struct emitter emitter = {
		.program = program,
		.compiler = program->compiler,
		.arena = &program->compiler->arena,
		.nodes.capacity = program->node_count,
	};

	emitter.nodes.items = arena_array(emitter.arena, struct tree_node, emitter.nodes.capacity);
	emit_program(&emitter);
	return pack(&emitter, (struct tree){ .name = name_index(&emitter, module) });
}
