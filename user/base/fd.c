// SPDX-License-Identifier: MIT
#include "base/fd.h"

#include <errno.h>
#include <unistd.h>

#define FIRST_OWN_FD (STDERR_FILENO + 1)

unsigned int fd_plug(void)
{
	unsigned int plugs = 0;
	int fd;

	while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd < FIRST_OWN_FD)
		plugs |= 1U << fd;
	if (fd >= 0)
		close(fd);
	return plugs;
}

int fd_unplug(unsigned int plugs, int fd)
{
	int error = errno;

	/* Another thread has freed a low number since fd_plug(). */
	if (fd >= 0 && fd < FIRST_OWN_FD) {
		plugs |= 1U << fd;
		fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_OWN_FD);
		error = errno;
	}
	for (; plugs; plugs &= plugs - 1)
		close(__builtin_ctz(plugs));
	errno = error;
	return fd;
}
