// SPDX-License-Identifier: MIT
/*
 * The harness ends a test that hangs by alarm(), which build.mk sends here. Its limits are meant for
 * hardware, and KLOSURE_TEST_TIME_SCALE says how many times slower this machine is.
 */
#include <stdlib.h>
#include <unistd.h>

unsigned int __real_alarm(unsigned int seconds);
unsigned int __wrap_alarm(unsigned int seconds);

unsigned int __wrap_alarm(unsigned int seconds)
{
	const char *scale = getenv("KLOSURE_TEST_TIME_SCALE");

	return __real_alarm(seconds * (scale ? strtoul(scale, NULL, 10) : 1));
}
