/* SPDX-License-Identifier: MIT */
/* The run's names: values that any member can find, and that outlive whoever published them. */
#ifndef KLO_RUN_NAMES_H
#define KLO_RUN_NAMES_H

#include "heap/type.h"

/* A name is any text of at most this many bytes. Their number is bounded only by the heap. */
#define NAME_LENGTH_MAX 4096

/* Transfers @value and takes a share of it. An earlier value of the name is replaced. */
int name_publish(struct klo_task *task, const char *text, size_t length,
		 const struct klo_type *type, u64 value);

/*
 * The same, but a name that is there keeps its value, which must have @type. *@winner gets a share
 * of the value that the name has.
 */
int name_publish_once(struct klo_task *task, const char *text, size_t length,
		      const struct klo_type *type, u64 value, u64 *winner);

/*
 * Gives a share of the value. *@type is the type that it must have, or NULL to accept any and
 * receive it. Raises `not_found` or `type_mismatch`.
 */
int name_lookup(struct klo_task *task, const char *text, size_t length,
		const struct klo_type **type, u64 *value);

/* Returns 1 if the name was there and 0 if not. */
int name_unpublish(struct klo_task *task, const char *text, size_t length);

/* @text and @value last as long as @share is held. */
struct name_entry {
	const char *text;
	u32 length;
	const struct klo_type *type;
	u64 value;
	void *share;
};

/* No name changes while this embedded cell is held. */
struct klo_cell *names_lock(const struct klo_task *task);

/* Gives every name of one moment, in no order. The caller frees *@entries. */
int names_copy(struct klo_task *task, struct name_entry **entries, size_t *count);

#endif
