// SPDX-License-Identifier: MIT
/* Compiles a file's modules again, and finds in them the functions of its closures. */
#include <stdlib.h>

#include "front/front.h"
#include "heap/task.h"
#include "interp/interp.h"
#include "ir/lower/module.h"
#include "run/native.h"
#include "save/reader.h"

static _Noreturn void refuse(struct reader *reader, const char *closure, const char *reason)
{
	attempt_fail(&reader->attempt, ERROR_COMPILE, "%s: the closure `%s` cannot be restored: %s",
		     reader->name, closure, reason);
}

static struct front_file *read_files(struct reader *reader, u64 *count)
{
	struct input *in = &reader->in;
	struct front_file *files;

	*count = get_length(in, CBOR_ARRAY);
	if (!*count)
		input_fail(in, "a module with some source");
	files = arena_array(&reader->attempt.arena, struct front_file, *count);
	for (struct front_file *file = files; file < files + *count; file++) {
		get_array_of(in, 2);
		file->path = get_c_name(in);
		file->text = (const char *)get_string(in, CBOR_TEXT, &file->length);
	}
	return files;
}

/* It keeps its exports, since any of its top-level functions may have been saved as a closure. */
static struct saved_module compile_module(struct reader *reader, const char *closure)
{
	struct attempt *attempt = &reader->attempt;
	struct front_program program = { .types = reader->new_program };
	struct module *module;
	char *diagnostics;
	struct tree *tree;
	u32 release;
	int err;

	get_array_of(&reader->in, 2);
	release = get_below(&reader->in, UINT32_MAX);
	if (release > LANGUAGE_RELEASE)
		refuse(reader, closure, "it is written in a newer release of the language");
	program.files = read_files(reader, &program.count);
	if (front_compile_given(&program, &tree, &diagnostics)) {
		task_fail(attempt->task, ERROR_COMPILE, "its module no longer compiles\n%s",
			  diagnostics ?: "out of memory");
		free(diagnostics);
		refuse(reader, closure, attempt->task->error.message);
	}
	err = interp_install(attempt->task, tree, ir_lower_module, &module);
	free(tree);
	attempt_check(attempt, err);
	return (struct saved_module){ code_index_build(&attempt->arena, module),
				      code_find_changes(&attempt->arena, module->tree, release) };
}

static const struct saved_module *get_module(struct reader *reader, const char *closure)
{
	const u32 number = get_below(&reader->in, reader->module_items.count);

	if (!reader->modules[number].changes) {
		const u8 *resume = reader_seek(reader, reader->module_items.items[number]);

		reader->modules[number] = compile_module(reader, closure);
		reader_seek(reader, resume);
	}
	return &reader->modules[number];
}

static const char *describe_change(struct reader *reader, const struct tree *tree,
				   const struct tree_function *changed)
{
	const struct tree_location location = tree_locate(tree, changed->position);

	return arena_printf(&reader->attempt.arena,
			    "`%s`, at %s:%u, has changed its meaning since it was saved: %s",
			    tree_string(tree, changed->name), location.file, location.line,
			    tree_string(tree, changed->change));
}

static const struct function *find_function(struct reader *reader, const char *name,
					    const struct klo_type *signature)
{
	struct input *in = &reader->in;
	const struct tree_function *changed;
	const struct saved_module *module;
	const struct tree_file *file;
	const struct tree *tree;
	struct code_index twins;
	u64 twin;

	get_array_of(in, 5);
	module = get_module(reader, name);
	tree = module->index.module->tree;
	file = tree_section(tree, files, struct tree_file) + get_below(in, tree->files.count);
	twins = code_index_twins(&module->index, file->start + get_below(in, file->length + 1),
				 signature);
	twin = get_below(in, UINT32_MAX);
	if (get_below(in, UINT32_MAX) != twins.count || twin >= twins.count)
		refuse(reader, name,
		       arena_printf(&reader->attempt.arena, "it no longer has the type %s",
				    signature->name));
	changed = module->changes[twins.places[twin].function->index];
	if (changed)
		refuse(reader, name, describe_change(reader, tree, changed));
	return twins.places[twin].function;
}

static struct saved_function read_function(struct reader *reader)
{
	struct attempt *attempt = &reader->attempt;
	const struct klo_type *signature, *captures;
	struct input *in = &reader->in;
	struct saved_function saved;
	const char *name;

	get_array_of(in, 4);
	name = get_c_name(in);
	saved.signature = get_type(reader);
	signature = replaced_type(reader, saved.signature);
	captures = reader->types[get_below(in, reader->type_items.count)];
	if (signature->form != TYPE_FUNCTION || captures->form != TYPE_CAPTURES)
		input_fail(in, "a function's types");
	if (get_if(in, CBOR_NULL))
		saved.function = attempt_need(
			attempt, native_function(attempt->task, name, signature,
						 captures->variants->member_count ?
							 replaced_type(reader, captures) :
							 NULL));
	else
		saved.function = find_function(reader, name, signature);
	if (saved.function->captures->variants->member_count != captures->variants->member_count)
		refuse(reader, name, "it now captures other variables");
	/* They go by name, since a compiler may list them in any order. */
	saved.captures = convert(reader, captures, saved.function->captures,
				 arena_printf(&attempt->arena, "%s: `%s`", reader->name, name))
				 ->variants;
	return saved;
}

const struct saved_function *get_function(struct reader *reader)
{
	const u32 number = get_below(&reader->in, reader->function_items.count);

	if (!reader->functions[number].function) {
		const u8 *resume = reader_seek(reader, reader->function_items.items[number]);

		reader->functions[number] = read_function(reader);
		reader_seek(reader, resume);
	}
	return &reader->functions[number];
}
