/* SPDX-License-Identifier: MIT */
/* Making, comparing and hashing strings. Those that make one return NULL with the error set. */
#ifndef KLO_VALUE_STRING_H
#define KLO_VALUE_STRING_H

#include "heap/task.h"

/* @bytes must be valid UTF-8. */
struct string *string_new(struct klo_task *task, const char *bytes, size_t length);

/* For text from outside: each sequence that is not UTF-8 becomes U+FFFD. */
struct string *string_new_lossy(struct klo_task *task, const char *bytes, size_t length);

/* A string of @length bytes, which the caller fills in. It has its NUL. */
struct string *string_alloc(struct klo_task *task, size_t length);

/* How many of the first bytes are valid UTF-8. */
size_t utf8_valid_prefix(const char *bytes, size_t length);

bool string_equal(const struct string *a, const struct string *b);
/* By bytes: below, at or above 0. */
int string_compare(const struct string *a, const struct string *b);

#endif
