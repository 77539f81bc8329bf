// SPDX-License-Identifier: MIT
#include "generated/reduce.h"

#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reduction {
	char *text;
	bool (*still_fails)(const char *text, void *data);
	void *data;
	bool progressed;
};

static bool opens(char c)
{
	return c == '(' || c == '[' || c == '{';
}

static bool closes(char c)
{
	return c == ')' || c == ']' || c == '}';
}

static bool in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* The end of the word, the bracketed group or the single character at @start. */
static char *unit_end(char *start)
{
	char *end = start + 1;

	if (opens(*start)) {
		while (*end && !closes(*end))
			end = unit_end(end);
		return *end ? end + 1 : end;
	}
	while (in_word(*start) && in_word(*end))
		end++;
	return end;
}

/* The end of the units from @start up to one of @stops, or to the bracket around them. */
static char *run_end(char *start, const char *stops)
{
	while (*start && !closes(*start) && !strchr(stops, *start))
		start = unit_end(start);
	return start;
}

/* Keeps the change if it is shorter and the failure stays. */
static bool replace(struct reduction *r, char *start, const char *end, const char *with,
		    size_t length)
{
	char *candidate;
	bool kept;

	if (length >= (size_t)(end - start))
		return false;
	if (asprintf(&candidate, "%.*s%.*s%s", (int)(start - r->text), r->text, (int)length, with,
		     end) < 0)
		err(1, "asprintf");
	kept = r->still_fails(candidate, r->data);
	if (kept)
		memcpy(r->text, candidate, strlen(candidate) + 1);
	free(candidate);
	r->progressed |= kept;
	return kept;
}

/* Drops the statement at @start, or puts the inside of one of its blocks in its place. */
static bool cut_statement(struct reduction *r, char *start)
{
	char *end = run_end(start, ";\n");

	end += strspn(end, ";\n");
	if (replace(r, start, end, "", 0))
		return true;
	for (char *unit = start; unit < end; unit = unit_end(unit))
		if (*unit == '{' && replace(r, start, end, unit + 1, unit_end(unit) - unit - 2))
			return true;
	return false;
}

/* Tries a constant, then each operand, in the place of the expression from @start to @end. */
static bool cut_expression(struct reduction *r, char *start, char *end)
{
	static const char *const constants[] = { "0", "1", "true", "false", "0.5", "\"\"", "[0]" };

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (replace(r, start, end, constants[i], strlen(constants[i])))
			return true;
	for (char *part = start + 1; part < end; part++) {
		char *part_end;

		if (!strchr("({[ \n", part[-1]) || !(in_word(*part) || opens(*part)))
			continue;
		part_end = run_end(part, " ,;\n");
		if (part_end <= end && replace(r, start, end, part, part_end - part))
			return true;
		/* What lies deeper gets its turn once this part has been cut. */
		if (part_end + 1 < end)
			part = part_end;
	}
	return false;
}

static bool cut_at(struct reduction *r, char *at, bool statements)
{
	char before = at == r->text ? '\n' : at[-1];

	if (statements)
		return (before == '\n' ||
			(before == ' ' && at - 1 > r->text && strchr("{;", at[-2]))) &&
		       cut_statement(r, at);
	return strchr("([ \n", before) && (in_word(*at) || *at == '(' || *at == '[') &&
	       strpbrk(at, "([") < run_end(at, " ,;\n") &&
	       cut_expression(r, at, run_end(at, " ,;\n"));
}

void reduce(char *text, bool (*still_fails)(const char *text, void *data), void *data)
{
	struct reduction r = { text, still_fails, data, true };

	while (r.progressed) {
		/* From the end, so that a variable's uses go before it does. */
		do {
			r.progressed = false;
			for (size_t at = strlen(text); at--;)
				cut_at(&r, text + at, true);
		} while (r.progressed);
		for (char *at = text; *at; at++)
			while (cut_at(&r, at, false))
				;
	}
}
