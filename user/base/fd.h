/* SPDX-License-Identifier: MIT */
/*
 * Making descriptors. A host may run with a standard stream closed, and still write to its number.
 * So every descriptor of the library is made through FD_NEW(), which never gives one under 3.
 */
#ifndef KLO_BASE_FD_H
#define KLO_BASE_FD_H

#include <fcntl.h>

/*
 * Fills each free number under 3 with a descriptor that refuses reads and writes, as a closed one
 * does. Returns the set of them, for fd_unplug().
 */
unsigned int fd_plug(void);

/* Frees the numbers again. Returns @fd, which may be -1, moved up if need be; it keeps errno. */
int fd_unplug(unsigned int plugs, int fd);

/*
 * Gives what @call does: a new descriptor, or -1 with errno set. Moving it afterwards would not be
 * enough, since another thread of the host could write to it first.
 */
#define FD_NEW(call)                                   \
	({                                             \
		const unsigned int _plugs = fd_plug(); \
		fd_unplug(_plugs, call);               \
	})

/* As open(), with O_CLOEXEC, and with the mode 0600 for a new file. */
static inline int fd_open(const char *path, int flags)
{
	return FD_NEW(open(path, flags | O_CLOEXEC, 0600));
}

#endif
