/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_HEAP_EXPECT_H
#define KLO_SELFTESTS_HEAP_EXPECT_H

#include "fixture.h"
#include "kselftest_harness.h"

#define EXPECT_CLEAN(task)                                \
	do {                                              \
		const char *_faults = test_faults(task);  \
		EXPECT_STREQ("", _faults ? _faults : ""); \
	} while (0)

#define EXPECT_CONTAINS(text, part)                                       \
	do {                                                              \
		const char *_text = (text);                               \
		EXPECT_STREQ(part, strstr(_text, part) ? (part) : _text); \
	} while (0)

#endif
