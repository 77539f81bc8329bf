/* SPDX-License-Identifier: MIT */
/* The state of one save. Private to user/save. */
#ifndef KLO_SAVE_WRITER_H
#define KLO_SAVE_WRITER_H

#include "save/output.h"
#include "save/snapshot.h"

/* Each table holds what has been mentioned by its number, and is written after all that can. */
struct writer {
	struct output out;
	struct attempt attempt;
	struct snapshot snapshot;
	const char *path;
	struct numbering objects;
	struct numbering functions;
	struct numbering modules;
	struct numbering types;
};

static inline void put_number(struct writer *writer, struct numbering *table, const void *entry)
{
	put_unsigned(&writer->out, numbering_add(&writer->attempt.arena, table, entry));
}

/* The file's sections, in their order. */
void write_names(struct writer *writer);
void write_objects(struct writer *writer);
void write_code(struct writer *writer);
void write_types(struct writer *writer);

#endif
