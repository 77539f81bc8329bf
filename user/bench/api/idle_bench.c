// SPDX-License-Identifier: MIT
/* What a member costs while it waits on a channel for a second. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/api/session.h"

static double private_kb(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[256];
	double kb = 0;

	if (!file)
		err(1, "smaps_rollup");
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "Private_Dirty:", strlen("Private_Dirty:")))
			kb = strtod(strchr(line, ':') + 1, NULL);
	fclose(file);
	return kb;
}

int main(void)
{
	struct klo_value channel, message;
	clock_t start;

	session_open();
	session_publish_function("fn one() -> int { 1 }", "one");
	must(klo_call(task, session_lookup("one"), NULL, 0, NULL));
	must(klo_channel_new(task, klo_type_from(task, "chan<int>"), 1, &channel));
	start = clock();
	if (klo_recv(task, channel, &message, 1000000000) != -ETIMEDOUT)
		session_fail("klo_recv");
	measure_report("an idle member: CPU time in a second", "klosure",
		       (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC, "µs");
	measure_report("an idle member: private memory", "klosure", private_kb(), "kB");
	klo_detach(task);
	return 0;
}
