// SPDX-License-Identifier: MIT
/* Prints the name of each pass that can be turned off. */
#include "ir/opt/opt.h"
#include "jit/machine.h"

static void show(const struct pass_info *pass)
{
	if (pass->off_switch)
		puts(pass->name);
}

int main(void)
{
	for (const struct ir_pass *pass = ir_passes; pass->info.name; pass++)
		show(&pass->info);
	for (const struct machine_pass *pass = machine_passes; pass->info.name; pass++)
		show(&pass->info);
	return 0;
}
