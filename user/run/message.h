/* SPDX-License-Identifier: MIT */
/* The error of a call that has no task to keep it: one for each thread. */
#ifndef KLO_RUN_MESSAGE_H
#define KLO_RUN_MESSAGE_H

#include "base/base.h"

/* Both set the message and return @error. The second adds the system's words for it. */
int run_fail(int error, const char *format, ...) __printf(2, 3) __cold;
int run_fail_system(int error, const char *format, ...) __printf(2, 3) __cold;

const char *run_message(void);

#endif
