// SPDX-License-Identifier: MIT
/* The harness ends a test that hangs by alarm(), which build.mk sends here. */
#include "lib/stepper.h"

unsigned int __real_alarm(unsigned int seconds);
unsigned int __wrap_alarm(unsigned int seconds);

unsigned int __wrap_alarm(unsigned int seconds)
{
	return __real_alarm(test_time_limit(seconds));
}
