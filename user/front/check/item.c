// SPDX-License-Identifier: MIT
/*
 * Which top-level item a name means in a file. A file sees its own items and all those that it
 * reaches by plain imports. Through an alias it reaches the `pub` ones among those that the imported
 * file sees. Two items may share a name so long as no file sees both.
 */
#include <string.h>

#include "front/check/check.h"

static struct item *first_namesake(const struct name *name, enum namespace space)
{
	name = name->member ?: name;
	return space == TYPES_BY_NAME ? name->type_item : name->item;
}

static bool sees(const struct checker *checker, struct source_file *file, const struct item *item)
{
	return source_sees(checker->compiler, file, item->span.start);
}

/* Notes in each file that sees @item what its name means there. Gives what it meant before, or NULL. */
static struct item *claim_name(struct checker *checker, struct item *item, enum namespace space)
{
	vec_for_each(file, &checker->compiler->files) {
		void **meaning;

		if (!sees(checker, *file, item))
			continue;
		meaning = pair_slot(checker->compiler, (char *)*file + space, item->name);
		if (*meaning)
			return *meaning;
		*meaning = item;
	}
	return NULL;
}

bool declare_item(struct checker *checker, struct item *item, enum namespace space)
{
	struct item **first = space == TYPES_BY_NAME ? &item->name->type_item : &item->name->item;
	struct compiler *compiler = checker->compiler;
	struct item *other = NULL;

	/* Most names have one item, which needs to claim nothing. */
	if (*first && !(*first)->namesake)
		claim_name(checker, *first, space);
	if (*first)
		other = claim_name(checker, item, space);
	if (other) {
		report_at(compiler, item->span, "%s`%s` is defined twice",
			  space == TYPES_BY_NAME ? "the type " : "", item->name->text);
		report_help(
			compiler, "rename one of them%s",
			other->environment.file == item->environment.file ?
				"" :
				", or import a file under a name: `import \"path.klo\" as name;`");
		report_note(compiler, other->span, "the other is here");
		return false;
	}
	item->namesake = *first;
	*first = item;
	return true;
}

static struct import *find_module(const struct checker *checker, const struct name *alias)
{
	return pair_find(checker->compiler, &checker->environment.file->imports, alias);
}

/* `alias::name` always means the module's item, so an enum of the same name could not be used. */
void declare_modules(struct checker *checker)
{
	struct source_file *file = checker->environment.file;
	struct compiler *compiler = checker->compiler;

	vec_for_each(import, &file->imports) {
		if (!import->alias)
			continue;
		if (find_module(checker, import->alias) || import->alias->builtin_type ||
		    find_item(checker, import->alias, TYPES_BY_NAME)) {
			report_at(compiler, import->span, "`%s` already names a module or a type",
				  import->alias->text);
			report_help(compiler, "import the file under another name");
		}
		*pair_slot(compiler, &file->imports, import->alias) = import;
	}
}

/* Whether it is `pub` or not. */
static struct item *find_seen(const struct checker *checker, const struct name *name,
			      enum namespace space)
{
	struct source_file *file =
		name->module ? find_module(checker, name->module)->file : checker->environment.file;
	struct item *item = first_namesake(name, space);

	while (item && !sees(checker, file, item))
		item = item->namesake;
	return item;
}

struct item *find_item(const struct checker *checker, const struct name *name, enum namespace space)
{
	struct item *item;

	if (name->module && !find_module(checker, name->module))
		return NULL;
	item = find_seen(checker, name, space);
	if (!item || (name->module && !item->syntax->is_public))
		return NULL;
	note_use(checker, item);
	return item;
}

/* The import with an alias through which this file could name @item, if that were `pub`; or NULL. */
static const struct import *module_of(const struct checker *checker, const struct item *item)
{
	vec_for_each(import, &checker->environment.file->imports)
		if (import->alias && sees(checker, import->file, item))
			return import;
	return NULL;
}

bool is_reached_as_method(const struct checker *checker, const struct item *item,
			  const struct front_type *receiver)
{
	return item->syntax->is_public &&
	       (module_of(checker, item) ||
		(receiver->item && receiver->item->environment.file == item->environment.file));
}

static void help_with_import(struct checker *checker, const struct item *item)
{
	const char *own = checker->environment.file->path, *path = item->environment.file->path;
	size_t folder = basename(own) - own;

	if (!strncmp(own, path, folder))
		report_help(checker->compiler,
			    "a file sees only what it imports: add `import \"%s\";`",
			    path + folder);
	else
		report_help(checker->compiler,
			    "a file sees only what it imports: add an `import` of %s", path);
}

static void help_with_members(struct checker *checker, const struct name *name,
			      enum namespace space)
{
	struct source_file *file = find_module(checker, name->module)->file;
	struct speller speller = { .wrong = name->member->text };
	struct compiler *compiler = checker->compiler;

	for (u32 i = 0; i < compiler->name_capacity; i++) {
		const struct item *item =
			compiler->names[i] ? first_namesake(compiler->names[i], space) : NULL;

		for (; item; item = item->namesake)
			if (item->syntax->is_public && sees(checker, file, item))
				speller_consider(&speller, item->name->text);
	}
	if (!speller_help(compiler, &speller))
		report_help(compiler, "%s has no such item", file->path);
}

bool help_with_hidden(struct checker *checker, const struct name *name, enum namespace space)
{
	const struct item *item =
		name->module ? find_seen(checker, name, space) : first_namesake(name, space);
	const struct import *module;

	if (find_module(checker, name)) {
		report_help(checker->compiler, "it is a module: write `%s::item`", name->text);
		return true;
	}
	if (!item && name->module)
		help_with_members(checker, name, space);
	if (!item)
		return name->module;
	for (const struct item *other = item; other && !name->module; other = other->namesake)
		if (module_of(checker, other))
			item = other;
	module = module_of(checker, item);
	if (!module)
		help_with_import(checker, item);
	else if (item->syntax->is_public)
		report_help(checker->compiler, "write `%s::%s`", module->alias->text,
			    item->name->text);
	else
		report_help(checker->compiler, "it is private to its module: declare it `pub`");
	report_note(checker->compiler, item->span, "it is declared here");
	return true;
}
