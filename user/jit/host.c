// SPDX-License-Identifier: MIT
/* Which target this CPU is. The C library has asked already; under a hypervisor asking is slow. */
#include "jit/jit.h"
#include "jit/target.h"

#if defined(__x86_64__)
#include <sys/platform/x86.h>

const struct target *jit_host(void)
{
	bool v3 = CPU_FEATURE_ACTIVE(SSE4_1) && CPU_FEATURE_ACTIVE(AVX) && CPU_FEATURE_ACTIVE(BMI2);

	return &x64_targets[v3 ? X64_V3 : 0];
}
#else
#include <sys/auxv.h>

const struct target *jit_host(void)
{
	return &a64_targets[(getauxval(AT_HWCAP) & HWCAP_ATOMICS ? A64_LSE : 0) |
			    (getauxval(AT_HWCAP2) & HWCAP2_BTI ? A64_BTI : 0)];
}
#endif
