// SPDX-License-Identifier: MIT
/* Runs a command as a strict container would: no executable memory, membarrier or io_uring. */
#include <err.h>
#include <errno.h>
#include <sys/syscall.h>

#include "lib/child.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: denied_prog COMMAND [ARGUMENT...]");
	child_deny_executable_memory();
	child_deny(SYS_membarrier, EPERM);
	child_deny(SYS_io_uring_setup, EPERM);
	execv(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
