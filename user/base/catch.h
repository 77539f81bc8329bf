/* SPDX-License-Identifier: MIT */
/*
 * Stopping an unwinding of the stack, from C. The library's frames cannot be unwound: machine code
 * has no tables for it, and C frames are linked into their task. So an exception or a cancellation
 * is stopped where it would enter them, and travels on as an error.
 */
#ifndef KLO_BASE_CATCH_H
#define KLO_BASE_CATCH_H

#include <unwind.h>

#include "base/base.h"

/* @status is what the function returned, unless @exception is set. */
struct outcome {
	int status;
	struct _Unwind_Exception *exception;
};

/*
 * Both call the function int @function(@a, @b). The first stops any exception, which the caller
 * then gives to exception_end(), and lets the end of the thread pass. The second stops only the end
 * of the thread, and its caller sees to it that pthread_exit() follows.
 */
struct outcome catch_exception(void *a, void *b, const void *function);
struct outcome catch_thread_exit(void *a, void *b, const void *function);

/* Destroys the exception, as a C++ handler does. @text receives what can be said of it. */
void exception_end(struct _Unwind_Exception *exception, char *text, size_t size);

#endif
