// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/cli.h"

static void put_finding(const struct klo_finding *finding, void *data)
{
	int *status = data;

	printf("%-8s %-18s ", finding->available ? "ok" : "lacking", finding->topic);
	put_text(stdout, finding->detail, strlen(finding->detail));
	putchar('\n');
	if (finding->fix)
		printf("%-27s fix: %s\n", "", finding->fix);
	if (finding->required && !finding->available)
		*status = STATUS_FAILED;
}

int command_doctor(const struct arguments *arguments __attribute__((__unused__)))
{
	int status = STATUS_OK;

	klo_diagnose(put_finding, &status);
	return status;
}
