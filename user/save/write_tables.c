// SPDX-License-Identifier: MIT
/* Writes the functions, modules and types that a save's values have mentioned. */
#include "front/front.h"
#include "save/code_index.h"
#include "save/writer.h"

static void write_place(struct writer *writer, const struct code_index *index,
			const struct function *function)
{
	const struct tree *tree = function->module->tree;
	const struct tree_file *files = tree_section(tree, files, struct tree_file);
	const u32 position = tree_function(tree, function->index)->position;
	const struct code_index twins = code_index_twins(index, position, function->signature);
	u32 file = 0, twin = 0;

	while (position > files[file].start + files[file].length)
		file++;
	while (twin < twins.count && twins.places[twin].function != function)
		twin++;
	put_head(&writer->out, CBOR_ARRAY, 5);
	put_number(writer, &writer->modules, function->module);
	put_unsigned(&writer->out, file);
	put_unsigned(&writer->out, position - files[file].start);
	put_unsigned(&writer->out, twin);
	put_unsigned(&writer->out, twins.count);
}

static void write_functions(struct writer *writer)
{
	struct arena *arena = &writer->attempt.arena;
	VEC(struct code_index) indices = { 0 }; /* by the module's number */

	put_head(&writer->out, CBOR_ARRAY, writer->functions.addresses.count);
	vec_for_each(entry, &writer->functions.addresses) {
		const struct function *function = *entry;
		u32 module;

		put_head(&writer->out, CBOR_ARRAY, 4);
		put_c_name(&writer->out, function->name);
		put_number(writer, &writer->types, function->signature);
		put_number(writer, &writer->types, function->captures);
		if (function->body == BODY_NATIVE) {
			put_initial(&writer->out, CBOR_NULL);
			continue;
		}
		module = numbering_add(arena, &writer->modules, function->module);
		if (module == indices.count)
			vec_push(arena, &indices, code_index_build(arena, function->module));
		write_place(writer, &indices.items[module], function);
	}
}

static void write_module(struct output *out, const struct tree *tree)
{
	const u32 count = tree_own_file_count(tree);

	/* Only one release can join a run, so that of this library is also the module's. */
	put_head(out, CBOR_ARRAY, 2);
	put_unsigned(out, LANGUAGE_RELEASE);
	put_head(out, CBOR_ARRAY, count);
	for (u32 i = 0; i < count; i++) {
		const struct front_file file = front_file_of(tree, i);

		put_head(out, CBOR_ARRAY, 2);
		put_c_name(out, file.path);
		put_string(out, CBOR_TEXT, file.text, file.length);
	}
}

void write_code(struct writer *writer)
{
	write_functions(writer);
	put_head(&writer->out, CBOR_ARRAY, writer->modules.addresses.count);
	vec_for_each(module, &writer->modules.addresses)
		write_module(&writer->out, ((const struct module *)*module)->tree);
}

static void write_variant(struct writer *writer, const struct type_variant *variant)
{
	struct output *out = &writer->out;

	put_head(out, CBOR_ARRAY, 2);
	put_c_name(out, variant->name);
	put_head(out, CBOR_ARRAY, variant->member_count);
	for (u32 i = 0; i < variant->member_count; i++) {
		put_head(out, CBOR_ARRAY, 3);
		put_c_name(out, variant->members[i].name);
		put_number(writer, &writer->types, variant->members[i].type);
		put_bool(out, variant->members[i].is_inout);
	}
}

void write_types(struct writer *writer)
{
	struct output *out = &writer->out;

	put_initial(out, CBOR_OPEN_ARRAY);
	for (u32 i = 0; i < writer->types.addresses.count; i++) {
		const struct klo_type *type = writer->types.addresses.items[i];

		put_head(out, CBOR_ARRAY, 3 + !!type->extent);
		put_c_name(out, type->form == TYPE_PRIMITIVE ? type->name : form_of(type)->name);
		put_c_name(out, type_is_nominal(type) ? type->name : "");
		put_head(out, CBOR_ARRAY, type->variant_count);
		for (u32 v = 0; v < type->variant_count; v++)
			write_variant(writer, &type->variants[v]);
		if (type->extent)
			put_unsigned(out, type->extent);
	}
	put_initial(out, CBOR_BREAK);
}
