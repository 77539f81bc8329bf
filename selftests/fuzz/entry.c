// SPDX-License-Identifier: MIT
/* Where libFuzzer comes in. $KLOSURE_FUZZ_TARGET is `source` or `run_file`. */
#include <string.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const char *target = getenv("KLOSURE_FUZZ_TARGET") ?: "source";

	(strcmp(target, "run_file") ? fuzz_source : fuzz_run_file)(data, size);
	return 0;
}
