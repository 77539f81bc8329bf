/* SPDX-License-Identifier: MIT */
/* The error of a call that has no task to keep it: one for each thread. */
#ifndef KLO_RUN_MESSAGE_H
#define KLO_RUN_MESSAGE_H

#include <errno.h>

#include "base/base.h"

/* With an @error that is not 0, it adds the system's words for that. */
void run_say(int error, const char *format, ...) __printf(2, 3) __cold;

/* Both set the message and give @error. They are macros so that checkers see what they give. */
#define run_fail(error, ...) (run_say(0, __VA_ARGS__), run_error(error))
#define run_fail_system(error, ...)            \
	({                                     \
		int _error = run_error(error); \
		run_say(_error, __VA_ARGS__);  \
		_error;                        \
	})

static inline int run_error(int error)
{
	return error < 0 ? error : -EIO;
}

const char *run_message(void);

#endif
