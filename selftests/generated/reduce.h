/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_REDUCE_H
#define KLO_SELFTESTS_REDUCE_H

#include "base/base.h"

/*
 * Shortens @text in place until no cut leaves @still_fails true. It knows only brackets and
 * statement ends, so @still_fails also has to refuse what no longer compiles.
 */
void reduce(char *text, bool (*still_fails)(const char *text, void *data), void *data);

#endif
