// SPDX-License-Identifier: MIT
/* Writing the C declarations of a program's plain structs. */
#include <stdlib.h>

#include "api/value.h"
#include "base/cancellation.h"
#include "front/front.h"

/* What a script may name a struct or a field, and C or C++ cannot. */
static const char keywords[] =
	" NULL alignas alignof and and_eq asm assert auto bitand bitor bool case char char16_t"
	" char32_t char8_t class co_await co_return co_yield compl concept const_cast consteval"
	" constexpr constinit decltype default delete do double dynamic_cast errno explicit export"
	" float friend goto inline int linux long mutable namespace new noexcept not not_eq nullptr"
	" offsetof operator or or_eq private protected public register reinterpret_cast requires"
	" restrict short signed sizeof static static_assert static_cast stderr stdin stdout switch"
	" template this thread_local throw typedef typeid typename typeof union unix unsigned using"
	" virtual void volatile wchar_t xor xor_eq ";

/* The structs to write, each after those that it contains. */
struct header {
	struct klo_task *task;
	FILE *out;
	const struct klo_type **structs;
	u32 count;
};

/* What follows @name in C. */
static const char *suffix(const char *name)
{
	const size_t length = strlen(name);

	for (const char *at = keywords; (at = strstr(at, name)); at++)
		if (at[-1] == ' ' && at[length] == ' ')
			return "_";
	return "";
}

static const struct klo_type *innermost(const struct klo_type *type)
{
	while (type->form == TYPE_FIXED)
		type = type_member(type, 0);
	return type;
}

static bool is_listed(const struct header *header, const struct klo_type *type)
{
	for (u32 i = 0; i < header->count; i++)
		if (header->structs[i] == type)
			return true;
	return false;
}

/* Lists a plain struct. False for a tuple, an instance of a generic one, or what contains those. */
static bool add_struct(struct header *header, const struct klo_type *type)
{
	if (type->form != TYPE_STRUCT || is_listed(header, type))
		return true;
	if (strpbrk(type->name, "(<"))
		return false;
	for (u32 i = 0; i < type->variants->member_count; i++)
		if (!add_struct(header, innermost(type_member(type, i))))
			return false;
	header->structs[header->count++] = type;
	return true;
}

static int check_names(const struct header *header)
{
	for (u32 i = 0; i < header->count; i++)
		for (u32 j = 0; j < i; j++)
			if (!strcmp(header->structs[i]->name, header->structs[j]->name))
				return task_fail(header->task, ERROR_INVALID,
						 "two modules declare different structs named %s",
						 header->structs[i]->name);
	return 0;
}

static void write_field(FILE *out, const struct type_member *field, u32 alignment)
{
	const struct klo_type *inner = innermost(field->type);

	fputc('\t', out);
	if (alignment)
		fprintf(out, "alignas(%u) ", alignment);
	if (inner->form == TYPE_STRUCT)
		fprintf(out, "struct %s%s", inner->name, suffix(inner->name));
	else if (kind_is_integer(inner->kind))
		fprintf(out, "%sint%u_t", kind_is_signed(inner->kind) ? "" : "u", 8 * inner->size);
	else
		fputs(inner->kind == KLO_KIND_BOOL ? "bool" :
		      inner->size == 4		   ? "float" :
						     "double",
		      out);
	fprintf(out, " %s%s", field->name, suffix(field->name));
	for (const struct klo_type *type = field->type; type != inner; type = type_member(type, 0))
		fprintf(out, "[%u]", type->extent);
	fputs(";\n", out);
}

static void write_struct(FILE *out, const struct klo_type *type)
{
	const struct type_variant *fields = type->variants;
	const char *name = type->name, *end = suffix(name);

	fprintf(out, "\nstruct %s%s {\n", name, end);
	for (u32 i = 0; i < fields->member_count; i++)
		write_field(out, &fields->members[i], i ? 0 : type->extent);
	fprintf(out, "};\n\nstatic_assert(sizeof(struct %s%s) == %u, \"size\");\n", name, end,
		type->size);
	fprintf(out, "static_assert(alignof(struct %s%s) == %u, \"alignment\");\n", name, end,
		type->alignment);
	for (const struct type_member *field = fields->members;
	     field < fields->members + fields->member_count; field++)
		fprintf(out, "static_assert(offsetof(struct %s%s, %s%s) == %u, \"offset\");\n",
			name, end, field->name, suffix(field->name), field->offset);
}

static void write_declaration(FILE *out, const struct klo_type *type)
{
	fputs(" \\\n\t\"", out);
	if (type->extent)
		fprintf(out, "align(%u) ", type->extent);
	fprintf(out, "struct %s {", type->name);
	for (u32 i = 0; i < type->variants->member_count; i++)
		fprintf(out, "%s %s: %s", i ? "," : "", type->variants->members[i].name,
			type_member(type, i)->name);
	fputs(" } \"", out);
}

static void write_description(FILE *out, const struct klo_type *type)
{
	const struct type_variant *fields = type->variants;

	fprintf(out, "KLO_STRUCT_AS(%s%s, \"%s\", \"", type->name, suffix(type->name), type->name);
	for (u32 i = 0; i < fields->member_count; i++)
		fprintf(out, "%s%s", i ? ", " : "", fields->members[i].name);
	fputc('"', out);
	for (u32 i = 0; i < fields->member_count; i++)
		fprintf(out, ", %s%s", fields->members[i].name, suffix(fields->members[i].name));
	fputs(")\n", out);
}

/* The module's name in capitals, as far as a macro can have it. */
static void write_macro_name(FILE *out, const char *module)
{
	if ((*module | 0x20) < 'a' || (*module | 0x20) > 'z')
		fputs("KLO_", out);
	for (; *module; module++) {
		const bool is_letter = (*module | 0x20) >= 'a' && (*module | 0x20) <= 'z';

		fputc(is_letter			       ? *module & ~0x20 :
		      *module >= '0' && *module <= '9' ? *module :
							 '_',
		      out);
	}
	fputs("_TYPES", out);
}

static void write_all(const struct header *header, const char *module)
{
	FILE *out = header->out;

	fputs("/* Written by `klosure header`. */\n#ifndef ", out);
	write_macro_name(out, module);
	fputs("\n\n#include <assert.h>\n#include <stdalign.h>\n#include <stdbool.h>\n"
	      "#include <stddef.h>\n#include <stdint.h>\n",
	      out);
	for (u32 i = 0; i < header->count; i++)
		write_struct(out, header->structs[i]);
	fputs("\n/* For klo_type_from(). Put the type that you want after it. */\n#define ", out);
	write_macro_name(out, module);
	for (u32 i = 0; i < header->count; i++)
		write_declaration(out, header->structs[i]);
	fputs("\n\n#if defined(__cplusplus) && __cplusplus >= 201703L\n#include <klosure.hpp>\n\n",
	      out);
	for (u32 i = 0; i < header->count; i++)
		write_description(out, header->structs[i]);
	fputs("#endif\n\n#endif\n", out);
}

/* @types has room for those of the tree twice over. */
static int write_tree(struct klo_task *task, const struct tree *tree, const struct klo_type **types,
		      FILE *out)
{
	const struct type_table table = tree_type_table(tree);
	struct header header = { task, out, types + table.count };
	int err = type_intern_table(task, &table, types);

	for (u32 i = 0; !err && i < table.count; i++)
		if (types[i]->is_plain)
			add_struct(&header, types[i]);
	if (!err && !header.count)
		return task_fail(task, ERROR_NOT_FOUND, "the program declares no plain struct");
	err = err ?: check_names(&header);
	if (err)
		return err;
	CALL_PARKED(task, write_all(&header, tree_string(tree, tree->name)));
	return ferror(out) ? task_fail(task, ERROR_IO, "cannot write the header") : 0;
}

static int write_header(struct klo_task *task, const char *path, FILE *out)
{
	const struct klo_type **types;
	char *diagnostics = NULL;
	struct tree *tree;
	int err;

	CALL_PARKED(task, err = front_compile_types(path, &tree, &diagnostics));
	if (err && !diagnostics)
		return task_fail_private_memory(task);
	if (err) {
		err = task_fail(task, ERROR_INVALID, "%.*s", (int)strlen(diagnostics) - 1,
				diagnostics);
		free(diagnostics);
		return err;
	}
	types = calloc(2UL * tree->types.count, sizeof(*types));
	err = types ? write_tree(task, tree, types, out) : task_fail_private_memory(task);
	free(types);
	free(tree);
	return err;
}

int klo_write_header(struct klo_task *task, const char *path, FILE *out)
{
	NO_CANCELLATION();

	return API_CALL(task, api_need(task, path, "the path")		?:
				      api_need(task, out, "the stream") ?:
				      write_header(task, path, out));
}
