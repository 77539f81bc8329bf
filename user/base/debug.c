// SPDX-License-Identifier: MIT
#include "base/debug.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char switches[256];

static void read_switches(void)
{
	const char *list = secure_getenv("KLOSURE_DEBUG");

	if (list)
		memcpy(switches, list, strnlen(list, sizeof(switches) - 1));
}

u64 debug_value(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t length = strlen(name);

	pthread_once(&once, read_switches);
	for (const char *item = switches; *item; item += strspn(item, ",")) {
		if (strcspn(item, ",=") == length && !memcmp(item, name, length))
			return item[length] == '=' ? strtoull(item + length + 1, NULL, 10) : 1;
		item += strcspn(item, ",");
	}
	return 0;
}

bool debug_enabled(const char *name)
{
	return debug_value(name) != 0;
}
