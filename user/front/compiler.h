/* SPDX-License-Identifier: MIT */
/*
 * What every stage of one compilation shares: memory, names, source files and errors.
 *
 * The stages are lex_file(), parse_file(), check_program(), resolve_places() and emit_tree(). All
 * their memory is in arenas, so any of them can give up with compiler_stop().
 *
 * Private to user/front.
 */
#ifndef KLO_FRONT_COMPILER_H
#define KLO_FRONT_COMPILER_H

#include <sys/types.h>

#include "base/vec.h"
#include "front/limits.h"

/* Positions count bytes through all of a program's files, laid end to end. */
struct span {
	u32 start;
	u32 end;
};

/* An identifier or a string. Equal texts are one name, which knows what it means right now. */
struct name {
	struct binding *binding; /* in the innermost scope that has one */
	/* Each starts a list, since files that do not see each other may use one name. */
	struct item *item;	      /* a top-level function or constant */
	struct item *type_item;	      /* a struct, an enum or an alias */
	struct name *module, *member; /* the two parts of a name such as `lib::item`, or NULL */
	struct front_type *builtin_type;
	const struct intrinsic *builtin; /* a built-in function */
	u32 hash;
	u32 length;
	u32 string; /* its index in the tree, or 0 */
	u8 keyword; /* its token, or 0 */
	bool is_top_level_variable;
	char text[];
};

struct import {
	struct source_file *file;
	struct name *alias; /* NULL if it makes the file's items visible */
	struct span span;
};

struct source_file {
	const char *path;
	const char *text; /* a NUL follows it */
	u32 start;
	u32 length;
	dev_t device;
	ino_t inode;
	u32 index; /* among the compiler's files */
	bool is_parsed;
	bool has_statements;
	u32 unchecked_functions;	/* generic ones that have no instance */
	VEC(struct source_file *) used; /* the files whose items it names, if warnings are wanted */
	VEC(struct import) imports;
	bool *sees; /* for each file, once source_sees() has needed it */
};

struct remark {
	struct remark *next;
	const char *text;
	struct span span; /* of a note */
	bool is_note;
};

struct diagnostic {
	struct span span;
	const char *text;
	struct remark *remarks;
};

struct pair_entry {
	const void *first;
	const void *second;
	void *value;
};

struct compiler {
	struct arena arena;
	struct arena tokens; /* freed when a file is parsed */
	struct arena syntax; /* freed when the program is checked */
	jmp_buf stop;

	struct name **names; /* open addressing */
	u32 name_count;
	u32 name_capacity;
	struct pair_entry *pairs; /* likewise */
	u32 pair_count;
	u32 pair_capacity;

	VEC(struct source_file *) files;
	u32 source_size;
	int open_file; /* or -1; whoever stops the compiler closes it */

	VEC(struct diagnostic *) errors;
	u32 repeated_errors;
	VEC(struct diagnostic *) warnings;
	bool wants_warnings;
	bool is_restoring;	       /* the program was saved, perhaps by an earlier release */
	struct diagnostic *last_error; /* NULL if that was a repeat */
	const char *context;	       /* a note for every error, or NULL */
	struct span context_span;
	bool blames_context; /* errors stand at that span, since the program's author cannot see theirs */
	bool is_garbled; /* part of the text could not be parsed, so checking would mislead */
};

/* What setjmp(compiler->stop) returns. The first is the arena's. */
enum {
	COMPILER_EXHAUSTED = 1,
	COMPILER_STOPPED
};

struct name *intern_text(struct compiler *compiler, const char *text, size_t length);
struct name *intern_string(struct compiler *compiler, const char *text);

/* A map from two pointers, the first never NULL. A new slot holds NULL; the next call moves it. */
void **pair_slot(struct compiler *compiler, const void *first, const void *second);
void *pair_find(const struct compiler *compiler, const void *first, const void *second);

/* These return NULL for a file that is not UTF-8, which they report. */
struct source_file *source_add(struct compiler *compiler, const char *path, const char *text,
			       size_t length);
/* Sets *@error if it cannot be read. A file that has been read before is not added again. */
struct source_file *source_read(struct compiler *compiler, const char *path, int *error);
struct source_file *source_at(const struct compiler *compiler, u32 position);
/* The text of @span for a message, or @otherwise if it is long or takes several lines. */
const char *source_quote(struct compiler *compiler, struct span span, const char *otherwise);

/* imports.c. Whether @file is the one that holds @position, or reaches it by imports with no alias. */
bool source_sees(struct compiler *compiler, struct source_file *file, u32 position);
/* The loaded file that @path names, as far as paths alone can tell; or NULL. */
struct source_file *source_find(struct compiler *compiler, const char *path);

/* One error is kept for each position. A help or a note belongs to the latest error. */
void report_at(struct compiler *compiler, struct span span, const char *format, ...) __printf(3, 4);
void report_help(struct compiler *compiler, const char *format, ...) __printf(2, 3);
void report_note(struct compiler *compiler, struct span span, const char *format, ...)
	__printf(3, 4);
/* Likewise one for each position, if warnings are wanted. */
void report_warning(struct compiler *compiler, struct span span, const char *help,
		    const char *format, ...) __printf(4, 5);
_Noreturn void report_limit(struct compiler *compiler, struct span span, const char *what,
			    u32 limit);
_Noreturn void compiler_stop(struct compiler *compiler);
/* Every error in source order, or if there is none every warning, in memory from malloc(); NULL if there is none to be had. */
char *report_render(struct compiler *compiler);

/* Finds the likeliest meaning of a misspelt name among the candidates that it is shown. */
struct speller {
	const char *wrong;
	const char *best;
	u32 distance;
};

void speller_consider(struct speller *speller, const char *candidate);
/* Adds a help to the latest error if some candidate was close. */
bool speller_help(struct compiler *compiler, const struct speller *speller);

/* Rises with each report_at(), also one that only repeats an error. */
static inline u32 report_count(const struct compiler *compiler)
{
	return compiler->errors.count + compiler->repeated_errors;
}

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

#endif
