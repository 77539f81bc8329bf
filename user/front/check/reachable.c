// SPDX-License-Identifier: MIT
/*
 * Finds the arms of a `match` that no value reaches, because those before them take all of theirs.
 *
 * The arms are the rows of a matrix, in order. Each pattern in the first column stands for an
 * interval of keys. The ends of those intervals cut the keys into segments, whose values that
 * column cannot tell apart, and each segment goes on with the rows that match it. A row is reached
 * once it matches everything and only rows with guards are before it.
 *
 * That can take exponential time. A search that runs out of steps reports nothing.
 */
#include <stdlib.h>

#include "front/check/pattern.h"
#include "value/number.h"

#define STEPS_AT_LEAST 100000
#define STEPS_AN_ARM 100

/* The keys of known values are below 2^64. Those of patterns that stand alone are far above. */
typedef unsigned __int128 key __attribute__((__aligned__(8))); /* as an arena's memory is */

struct arm_row {
	const struct row *row;
	u32 arm;
};

typedef VEC(struct arm_row) matrix;

/* A row without its first pattern, which has no alternatives and matches the keys [from, to). */
struct head {
	const struct pattern *pattern; /* NULL if it matches anything */
	struct arm_row rest;
	key from, to;
};

typedef VEC(struct head) head_list;

struct segment {
	key from;			/* it ends where the next one starts */
	const struct pattern *named_by; /* one that matches it, and not anything; or NULL */
	matrix rows;
};

struct search {
	struct arena *arena;
	const syntax_list *arms;
	bool *is_reached;
	s64 steps_left;
	u32 depth;
};

static const struct row *prepend(struct search *search, const struct pattern *pattern,
				 const struct row *rest)
{
	search->steps_left--;
	return arena_copy(search->arena, &(struct row){ pattern, rest }, sizeof(struct row));
}

static bool is_countable(const struct node *value)
{
	return value->op == TREE_CONST && !kind_is_float(value->type->kind);
}

/* Keeps the order of the values. */
static key countable_key(const struct node *value)
{
	u8 kind = value->type->kind;

	return kind_is_signed(kind) ? (u64)slot_to_int(kind, value->bits) ^ BIT(63) : value->bits;
}

/*
 * Literals with the same bits are equal, since texts are interned. Of a range of floats or strings,
 * or a constant that is computed at run time, nothing is known: it gets a key that no other has.
 */
static void find_keys(struct head *head)
{
	const struct pattern *pattern = head->pattern;

	if (pattern->kind == PATTERN_RANGE && is_countable(pattern->low) &&
	    is_countable(pattern->high)) {
		head->from = countable_key(pattern->low);
		head->to = countable_key(pattern->high) +
			   (pattern->syntax->token == TOKEN_RANGE_EQUAL);
		return;
	}
	if (pattern->kind == PATTERN_FORM)
		head->from = pattern->form;
	else if (pattern->kind == PATTERN_RANGE || !is_literal(pattern->low))
		head->from = (key)(uintptr_t)pattern << 64;
	else
		head->from = is_countable(pattern->low) ? countable_key(pattern->low) :
							  pattern->low->bits;
	head->to = head->from + 1;
}

static void add_heads(struct search *search, head_list *heads, const struct pattern *first,
		      struct arm_row rest)
{
	search->steps_left--;
	if (matches_anything(first)) {
		vec_push(search->arena, heads, (struct head){ .rest = rest });
	} else if (first->kind == PATTERN_EITHER) {
		for (u32 i = 0; i < first->count; i++)
			add_heads(search, heads, first->parts[i], rest);
	} else {
		vec_push(search->arena, heads, (struct head){ .pattern = first, .rest = rest });
		find_keys(&vec_last(heads));
	}
}

static int compare_segments(const void *a, const void *b)
{
	key first = ((const struct segment *)a)->from, second = ((const struct segment *)b)->from;

	return (first > second) - (first < second);
}

/* Gives their number. The last one is never named: it stands for every key that none names. */
static u32 cut_segments(const head_list *heads, struct segment *segments)
{
	u32 ends = 0, count = 1;

	vec_for_each(head, heads) {
		segments[ends++].from = head->from;
		segments[ends++].from = head->to;
	}
	qsort(segments, ends, sizeof(*segments), compare_segments);
	for (u32 i = 1; i < ends; i++)
		if (segments[i].from != segments[count - 1].from)
			segments[count++].from = segments[i].from;
	return count;
}

static struct segment *first_segment(const struct head *head, struct segment *segments, u32 count)
{
	return bsearch(&(struct segment){ .from = head->from }, segments, count, sizeof(*segments),
		       compare_segments);
}

/* Returns whether they name every form of the column's type, which leaves no other value. */
static bool name_segments(struct search *search, const head_list *heads, struct segment *segments,
			  u32 count)
{
	const struct front_type *type = NULL;
	u32 forms = 0;

	vec_for_each(head, heads) {
		for (struct segment *segment = first_segment(head, segments, count);
		     segment->from < head->to && search->steps_left-- > 0; segment++) {
			if (!segment->named_by && head->pattern->kind == PATTERN_FORM) {
				type = head->pattern->type;
				forms++;
			}
			segment->named_by = head->pattern;
		}
	}
	return type && forms == form_count(type);
}

/* The row goes on with the parts of the segment's form in front. */
static void add_row(struct search *search, struct segment *segment, const struct head *head)
{
	struct arm_row rest = head->rest;

	for (u32 i = segment->named_by ? segment->named_by->count : 0; i--;)
		rest.row =
			prepend(search, head->pattern ? head->pattern->parts[i] : NULL, rest.row);
	vec_push(search->arena, &segment->rows, rest);
}

static void mark_reached(struct search *search, const matrix *rows);

static void mark_by_segment(struct search *search, const head_list *heads)
{
	struct segment *segments = arena_array(search->arena, struct segment, 2 * heads->count);
	u32 count = cut_segments(heads, segments);
	struct segment *end = segments + count;
	struct segment *others = name_segments(search, heads, segments, count) ? NULL : end - 1;

	vec_for_each(head, heads) {
		for (struct segment *segment =
			     head->pattern ? first_segment(head, segments, count) : segments;
		     segment < end && (!head->pattern || segment->from < head->to) &&
		     search->steps_left-- > 0;
		     segment++)
			if (segment->named_by || segment == others)
				add_row(search, segment, head);
	}
	for (struct segment *segment = segments; segment < end; segment++)
		mark_reached(search, &segment->rows);
}

static bool matches_all(struct search *search, const struct row *row)
{
	for (; row && matches_anything(row->pattern); row = row->rest)
		search->steps_left--;
	return !row;
}

static void mark_reached(struct search *search, const matrix *rows)
{
	head_list heads = { 0 };
	bool has_unreached = false;

	if (search->depth > TREE_MAX_DEPTH)
		search->steps_left = 0;
	for (u32 i = 0; i < rows->count && search->steps_left > 0; i++) {
		struct arm_row row = rows->items[i];
		bool takes_all = matches_all(search, row.row);

		if (takes_all && !heads.count) {
			search->is_reached[row.arm] = true;
		} else {
			add_heads(search, &heads, row.row->pattern,
				  (struct arm_row){ row.row->rest, row.arm });
			has_unreached |= !search->is_reached[row.arm];
		}
		if (takes_all && !search->arms->items[row.arm]->guard)
			break;
	}
	if (!has_unreached || search->steps_left <= 0)
		return;
	search->depth++;
	mark_by_segment(search, &heads);
	search->depth--;
}

/* A misspelt constant is a name, which takes every value. */
static void help_with_binding(struct checker *checker, const struct syntax *name)
{
	struct compiler *compiler = checker->compiler;
	struct speller speller = { .wrong = name->name->text };

	for (u32 i = 0; i < compiler->name_capacity; i++)
		if (compiler->names[i] && names_constant(checker, compiler->names[i]))
			speller_consider(&speller, compiler->names[i]->text);
	speller_help(compiler, &speller);
	report_note(compiler, name->span, "`%s` is no constant, so it binds every value",
		    name->name->text);
}

void pattern_require_reachable(struct checker *checker, const struct syntax *match,
			       struct pattern *const *patterns)
{
	struct compiler *compiler = checker->compiler;
	const struct syntax *binding = NULL;
	u32 count = match->list.count;
	struct search search = {
		.arena = &compiler->syntax,
		.arms = &match->list,
		.is_reached = arena_array(&compiler->syntax, bool, count),
		.steps_left = STEPS_AT_LEAST + (s64)STEPS_AN_ARM * count,
	};
	matrix rows = { 0 };

	for (u32 i = 0; i < count; i++)
		vec_push(search.arena, &rows,
			 (struct arm_row){ prepend(&search, patterns[i], NULL), i });
	mark_reached(&search, &rows);
	for (u32 i = 0; i < count && search.steps_left > 0; i++) {
		const struct syntax *arm = match->list.items[i];

		if (!search.is_reached[i]) {
			report_at(compiler, arm->left->span, "no value can reach this arm");
			report_help(compiler,
				    "remove it, or move it above the arms that take its values");
			if (binding && compiler->last_error)
				help_with_binding(checker, binding);
		} else if (patterns[i]->kind == PATTERN_ANY && !arm->guard) {
			binding = patterns[i]->syntax;
		}
	}
}
