// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "run/message.h"

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;
static __thread const char *message = "";

static void make_key(void)
{
	have_key = !pthread_key_create(&key, free);
}

static void forget_at_exit(char *text)
{
	free(pthread_getspecific(key));
	pthread_setspecific(key, text);
}

/* The arguments may include the old message, which therefore goes last. */
static void __printf(2, 0) set_message(const char *cause, const char *format, va_list args)
{
	char *text, *whole;

	pthread_once(&key_once, make_key);
	if (!have_key || vasprintf(&text, format, args) < 0) {
		message = cause ?: "out of memory";
		return;
	}
	if (cause && asprintf(&whole, "%s: %s", text, cause) >= 0) {
		free(text);
		text = whole;
	}
	forget_at_exit(text);
	message = text;
}

void run_say(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(error ? strerror(-error) : NULL, format, args);
	va_end(args);
}

const char *run_message(void)
{
	return message;
}
