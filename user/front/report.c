// SPDX-License-Identifier: MIT
/* Collects compile errors and renders them. */
#include <stdlib.h>
#include <string.h>

#include "base/diag.h"
#include "front/compiler.h"

/* Each instance of a faulty generic function repeats its errors. */
#define MAX_REPEATS 1000

void compiler_stop(struct compiler *compiler)
{
	longjmp(compiler->stop, COMPILER_STOPPED);
}

static bool is_repeat(struct compiler *compiler, struct span span)
{
	vec_for_each(error, &compiler->errors)
		if ((*error)->span.start == span.start)
			return true;
	return false;
}

void report_at(struct compiler *compiler, struct span span, const char *format, ...)
{
	struct diagnostic *error;
	va_list args;

	compiler->last_error = NULL;
	if (compiler->errors.count == LIMIT_ERRORS || compiler->repeated_errors == MAX_REPEATS)
		compiler_stop(compiler);
	if (compiler->context && compiler->blames_context)
		span = compiler->context_span;
	if (is_repeat(compiler, span)) {
		compiler->repeated_errors++;
		return;
	}
	error = arena_new(&compiler->arena, struct diagnostic);
	error->span = span;
	va_start(args, format);
	error->text = arena_vprintf(&compiler->arena, format, args);
	va_end(args);
	vec_push(&compiler->arena, &compiler->errors, error);
	compiler->last_error = error;
	if (compiler->context)
		report_note(compiler, compiler->context_span, "%s", compiler->context);
}

static __printf(3, 0) void add_remark(struct compiler *compiler, struct remark remark,
				      const char *format, va_list args)
{
	struct remark **link;

	if (!compiler->last_error)
		return;
	/* Helps come before notes. */
	for (link = &compiler->last_error->remarks; *link; link = &(*link)->next)
		if ((*link)->is_note && !remark.is_note)
			break;
	remark.text = arena_vprintf(&compiler->arena, format, args);
	remark.next = *link;
	*link = arena_copy(&compiler->arena, &remark, sizeof(remark));
}

void report_help(struct compiler *compiler, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_remark(compiler, (struct remark){ 0 }, format, args);
	va_end(args);
}

void report_note(struct compiler *compiler, struct span span, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add_remark(compiler, (struct remark){ .span = span, .is_note = true }, format, args);
	va_end(args);
}

void report_warning(struct compiler *compiler, struct span span, const char *help,
		    const char *format, ...)
{
	struct diagnostic *warning;
	va_list args;
	void **seen;

	if (!compiler->wants_warnings || compiler->warnings.count == LIMIT_WARNINGS)
		return;
	seen = pair_slot(compiler, &compiler->warnings, (void *)(uintptr_t)span.start);
	if (*seen)
		return;
	*seen = warning = arena_new(&compiler->arena, struct diagnostic);
	warning->span = span;
	va_start(args, format);
	warning->text = arena_vprintf(&compiler->arena, format, args);
	va_end(args);
	warning->remarks = arena_new(&compiler->arena, struct remark);
	warning->remarks->text = help;
	vec_push(&compiler->arena, &compiler->warnings, warning);
}

void report_limit(struct compiler *compiler, struct span span, const char *what, u32 limit)
{
	report_at(compiler, span, "too many %s: the limit is %u", what, limit);
	report_help(compiler, "split this into smaller parts");
	compiler_stop(compiler);
}

static void write_line(FILE *out, const char *text)
{
	diag_write_text(out, text, strlen(text));
	fputc('\n', out);
}

static void write_located(struct compiler *compiler, FILE *out, struct span span, const char *label,
			  const char *text)
{
	const struct source_file *file = source_at(compiler, span.start);
	struct diag_line line = diag_find_line(file->text, file->length, span.start - file->start);

	diag_write_text(out, file->path, strlen(file->path));
	fprintf(out, ":%u:%u: %s: ", line.number, line.column, label);
	write_line(out, text);
	diag_write_excerpt(out, &line, span.end - span.start);
}

static void write_error(struct compiler *compiler, FILE *out, const struct diagnostic *error,
			const char *label)
{
	write_located(compiler, out, error->span, label, error->text);
	for (const struct remark *remark = error->remarks; remark; remark = remark->next) {
		if (remark->is_note) {
			write_located(compiler, out, remark->span, "note", remark->text);
		} else {
			fputs("      = help: ", out);
			write_line(out, remark->text);
		}
	}
}

static int compare_errors(const void *a, const void *b)
{
	u32 first = (*(struct diagnostic *const *)a)->span.start;
	u32 second = (*(struct diagnostic *const *)b)->span.start;

	return (first > second) - (first < second);
}

char *report_render(struct compiler *compiler)
{
	const bool has_errors = compiler->errors.count;
	struct diagnostic **list = has_errors ? compiler->errors.items : compiler->warnings.items;
	const u32 count = compiler->errors.count ?: compiler->warnings.count;
	const char *label = has_errors ? "error" : "warning";
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	if (count)
		qsort(list, count, sizeof(struct diagnostic *), compare_errors);
	for (u32 i = 0; i < count; i++) {
		if (i)
			fputc('\n', out);
		write_error(compiler, out, list[i], label);
	}
	if (count == (has_errors ? LIMIT_ERRORS : LIMIT_WARNINGS))
		fprintf(out, "\nstopped after %u %ss\n", count, label);
	if (fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}
