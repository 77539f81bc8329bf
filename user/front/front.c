// SPDX-License-Identifier: MIT
/* Runs the front end's stages over a file and those that it imports. */
#include "front/front.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/diag.h"
#include "front/program.h"
#include "front/retype.h"
#include "run/side_stack.h"

#define EXTENSION ".klo"

/* A file whose imports are being loaded. */
struct importer {
	struct syntax_file file;
	u32 next_import;
};

struct compilation {
	struct compiler compiler;
	struct program program;
	VEC(struct syntax_file) files;	   /* each after those that it imports */
	const struct front_program *given; /* or NULL, to read the imports of @first */
	int read_error;
	struct tree *tree;
	const struct front_file *first;
};

static const char *describe_read_error(int error)
{
	return error == -EFBIG ? "a program's source is limited to " LIMIT_SOURCE_TEXT :
				 strerror(-error);
}

/* Two given files have one path if a program from a string imported a file of its own name. */
static struct source_file *find_given(struct compiler *compiler, const char *path, int *error)
{
	struct source_file *known;

	*error = 0;
	vec_for_each(file, &compiler->files)
		if (!(*file)->is_parsed && !strcmp((*file)->path, path))
			return *file;
	known = source_find(compiler, path);
	*error = known ? 0 : -ENOENT;
	return known;
}

/* NULL if it has been reported. */
static struct source_file *read_import(struct compilation *compilation, const char *importer,
				       const struct syntax *import)
{
	struct compiler *compiler = &compilation->compiler;
	const char *slash = strrchr(importer, '/'), *path = import->name->text;
	struct source_file *source = NULL;
	int error = -EINVAL;

	if (compiler->files.count == LIMIT_FILES && !compilation->given)
		report_limit(compiler, import->span, "files", LIMIT_FILES);
	if (slash && path[0] != '/')
		path = arena_printf(&compiler->arena, "%.*s/%s", (int)(slash - importer), importer,
				    path);
	if (compilation->given)
		source = find_given(compiler, path, &error);
	else if (strlen(import->name->text) == import->name->length)
		source = source_read(compiler, path, &error);
	if (error) {
		report_at(compiler, import->span, "cannot import `%s`: %s", path,
			  describe_read_error(error));
		report_help(compiler,
			    "the path starts from the folder of the file that imports it");
		compiler->is_garbled = true;
	}
	return source;
}

/* Gives the file that the next import of @importer names, if that file is still to be parsed. */
static struct source_file *follow_import(struct compilation *compilation, struct importer *importer)
{
	struct compiler *compiler = &compilation->compiler;
	struct syntax_file *file = &importer->file;
	const struct syntax *import = file->imports.items[importer->next_import++];
	struct source_file *source = read_import(compilation, file->source->path, import);

	if (!source)
		return NULL;
	vec_push(&compiler->arena, &file->source->imports,
		 (struct import){ source, import->left ? import->left->name : NULL, import->span });
	return source->is_parsed ? NULL : source;
}

static void parse_with_imports(struct compilation *compilation, struct source_file *source)
{
	struct compiler *compiler = &compilation->compiler;
	VEC(struct importer) stack = { 0 };

	do {
		struct importer *top;

		if (source) {
			source->is_parsed = true;
			vec_push(&compiler->arena, &stack,
				 (struct importer){ .file = parse_file(compiler, source) });
		}
		top = &vec_last(&stack);
		source = NULL;
		if (top->next_import < top->file.imports.count)
			source = follow_import(compilation, top);
		else
			vec_push(&compiler->arena, &compilation->files, vec_pop(&stack).file);
	} while (stack.count);
}

static struct name *module_name(struct compiler *compiler, const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');

	return intern_text(compiler, name,
			   dot && dot > name && !strcmp(dot, EXTENSION) ? (size_t)(dot - name) :
									  strlen(name));
}

/* Each of these gives the file that imports the others, or NULL after an error. */
static struct source_file *add_given(struct compilation *compilation)
{
	struct compiler *compiler = &compilation->compiler;
	struct front_program given = *compilation->given;
	size_t size = 0;

	for (size_t i = 0; i < given.count; i++)
		size += given.files[i].length;
	if (size > LIMIT_SOURCE_BYTES || given.count > LIMIT_FILES) {
		compilation->read_error = -EFBIG;
		return NULL;
	}
	if (given.types)
		given = retype(compiler, given);
	for (size_t i = 0; i < given.count; i++)
		if (!source_add(compiler, given.files[i].path, given.files[i].text,
				given.files[i].length))
			return NULL;
	return compiler->files.items[0];
}

static struct source_file *add_first(struct compilation *compilation)
{
	const struct front_file *first = compilation->first;

	if (!first->text)
		return source_read(&compilation->compiler, first->path, &compilation->read_error);
	if (first->length <= LIMIT_SOURCE_BYTES)
		return source_add(&compilation->compiler, first->path, first->text, first->length);
	compilation->read_error = -EFBIG;
	return NULL;
}

static void run_stages(struct compilation *compilation)
{
	struct compiler *compiler = &compilation->compiler;
	struct source_file *source;

	lex_define_keywords(compiler);
	source = compilation->given ? add_given(compilation) : add_first(compilation);
	if (!source)
		return;
	parse_with_imports(compilation, source);
	if (compiler->is_garbled)
		return;
	compilation->program.compiler = compiler;
	check_program(&compilation->program, compilation->files.items, compilation->files.count);
	arena_free(&compiler->syntax);
	if (compiler->errors.count)
		return;
	resolve_places(&compilation->program);
	if (!compiler->errors.count)
		compilation->tree =
			emit_tree(&compilation->program, module_name(compiler, source->path));
}

/* Gives 0, also for a program with errors, or -ENOMEM. */
static int run_until_stopped(void *data)
{
	struct compilation *compilation = data;

	switch (setjmp(compilation->compiler.stop)) {
	case 0:
		run_stages(compilation);
		return 0;
	case COMPILER_EXHAUSTED:
		return -ENOMEM;
	default:
		return 0;
	}
}

static char *render_read_error(const char *path, int error)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	diag_write_text(out, path, strlen(path));
	fprintf(out, ": error: cannot read the file: %s\n", describe_read_error(error));
	if (!fclose(out))
		return text;
	free(text);
	return NULL;
}

static int compile(struct compilation *compilation, const struct front_file *first,
		   struct tree **tree, char **diagnostics)
{
	struct compiler *compiler = &compilation->compiler;
	int status = 0;

	compilation->first = first;
	compiler->open_file = -1;
	compiler->arena.exhausted = &compiler->stop;
	compiler->tokens = compiler->syntax = compiler->arena;
	*diagnostics = NULL;
	if (side_stack_call(NULL, run_until_stopped, compilation)) {
		status = -ENOMEM;
	} else if (!compilation->tree || compiler->wants_warnings) {
		*diagnostics = compilation->read_error ?
				       render_read_error(first->path, compilation->read_error) :
				       report_render(compiler);
		status = !*diagnostics		 ? -ENOMEM :
			 compilation->tree	 ? (int)compiler->warnings.count :
			 compilation->read_error ?:
						   -EINVAL;
	}
	if (compiler->open_file >= 0)
		close(compiler->open_file);
	arena_free(&compiler->tokens);
	arena_free(&compiler->syntax);
	arena_free(&compiler->arena);
	*tree = compilation->tree;
	return status;
}

int front_compile(const char *path, const char *source, size_t length, struct tree **tree,
		  char **diagnostics)
{
	struct compilation compilation = { 0 };

	return compile(&compilation, &(struct front_file){ path, source, length }, tree,
		       diagnostics);
}

int front_check(const char *path, const char *source, size_t length, char **diagnostics)
{
	struct compilation compilation = { .compiler.wants_warnings = true };
	struct tree *tree;
	const int status = compile(&compilation, &(struct front_file){ path, source, length },
				   &tree, diagnostics);

	free(tree);
	return status;
}

int front_compile_types(const char *path, struct tree **tree, char **diagnostics)
{
	struct compilation compilation = { .program.keeps_types = true };

	return compile(&compilation, &(struct front_file){ path }, tree, diagnostics);
}

int front_compile_given(const struct front_program *program, struct tree **tree, char **diagnostics)
{
	struct compilation compilation = { .given = program, .compiler.is_restoring = true };

	return compile(&compilation, program->files, tree, diagnostics);
}
