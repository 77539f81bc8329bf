// SPDX-License-Identifier: MIT
#include <klosure.h>

/* The build gives it. Checkers that read this file alone do not. */
#ifndef KLO_VERSION
#define KLO_VERSION "unknown"
#endif

const char *klo_version(void)
{
	return KLO_VERSION;
}
