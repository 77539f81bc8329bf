// SPDX-License-Identifier: MIT
/*
 * A saved closure is compiled again from its source, and must not then run differently in silence.
 * So where a release changes the meaning of a construct that still compiles, the checker marks each
 * function that has one, and restoring refuses older closures that reach such a function. A
 * construct that has become an error needs no entry here.
 */
#include "front/check/check.h"

static const struct language_change changes[] = {
	[CHANGE_IMPORTERS_NAME] = { 2,
				    "a name in it used to mean an item of a file that its own does not import" },
	[CHANGE_NULL_UNIT] = { 2, "a null of type `()?` in it used to become `()`" },
	[CHANGE_READ_LINE] = { 2, "its `read_line` used to accept input that is not UTF-8" },
	[CHANGE_WHOLE_ERROR] = { 2,
				 "it shows or compares an `error`, which used to have no file and line" },
};

static void keep_latest(struct routine *routine, const struct language_change *change)
{
	if (change && (!routine->change || routine->change->release < change->release))
		routine->change = change;
}

void note_change(struct checker *checker, enum change change)
{
	if (!in_prelude(checker))
		keep_latest(checker->frame->routine, &changes[change]);
}

void inherit_changes(struct checker *checker, const struct routine *other)
{
	keep_latest(checker->frame->routine, other->change);
}
