// SPDX-License-Identifier: MIT
/*
 * A run has one address range in all its members, so a process can join two runs only if their
 * ranges differ. Sanitizers leave room for few, too few to choose at random. So every named run,
 * whatever its directory, claims its range with a symbolic link in the default directory:
 *
 *	.klosure-BASE-SIZE-INODE -> the run's file
 *
 * A claim counts while its file is there, and whoever finds that it is not removes it. Until a new
 * run has its name and its claim, a record lock on that range of the directory stands in. A creator
 * locks first, then looks for other locks, and then for claims. So of two that want one range at
 * least one sees the other, and nobody ever waits.
 *
 * Claims are only advice. Where they cannot be read or written, a run is made all the same.
 */
#include "run/place.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "run/file.h"

#define CLAIM_FORMAT ".klosure-%lx-%lx-%lx"

struct place_search {
	DIR *claims; /* or NULL */
	struct heap_range *taken;
	size_t taken_count;
};

static DIR *open_claims(void)
{
	const int fd = fd_open(RUN_DEFAULT_DIRECTORY, O_RDONLY | O_DIRECTORY);
	DIR *claims = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !claims)
		close(fd);
	return claims;
}

static bool is_taken(const struct place_search *search, const struct heap_range *range)
{
	for (size_t i = 0; i < search->taken_count; i++) {
		const struct heap_range *other = &search->taken[i];

		if (range->base < other->base + other->size &&
		    other->base < range->base + range->size)
			return true;
	}
	return false;
}

static void add_taken(struct place_search *search, const struct heap_range *range)
{
	struct heap_range *taken =
		reallocarray(search->taken, search->taken_count + 1, sizeof(*taken));

	if (!taken)
		return;
	taken[search->taken_count++] = *range;
	search->taken = taken;
}

/* A file in another user's directory may be out of sight, and then is taken to be there. */
static bool claim_holds(DIR *claims, const char *name, ino_t inode)
{
	struct stat status;

	if (fstatat(dirfd(claims), name, &status, 0))
		return errno != ENOENT && errno != ENOTDIR;
	return status.st_ino == inode;
}

/* Adds the claims that hold to @search, unless that is NULL, and removes the others. */
static void read_claims(DIR *claims, struct place_search *search)
{
	rewinddir(claims);
	for (const struct dirent *entry; (entry = readdir(claims));) {
		struct heap_range range;
		ino_t inode;

		/* NOLINTNEXTLINE(cert-err34-c): a number that is out of range is only a bad claim. */
		if (entry->d_type != DT_LNK ||
		    sscanf(entry->d_name, CLAIM_FORMAT, &range.base, &range.size, &inode) != 3)
			continue;
		if (!claim_holds(claims, entry->d_name, inode))
			unlinkat(dirfd(claims), entry->d_name, 0);
		else if (search)
			add_taken(search, &range);
	}
}

static void add_neighbour(const char *name __attribute__((__unused__)),
			  const struct statx *status __attribute__((__unused__)),
			  const struct heap_range *range, void *search)
{
	if (range)
		add_taken(search, range);
}

/* The runs in the same directory may be another container's, whose claims are elsewhere. */
struct place_search *place_search_begin(void)
{
	struct place_search *search = calloc(1, sizeof(*search));

	if (!search)
		return NULL;
	search->claims = open_claims();
	run_file_list(add_neighbour, search);
	return search;
}

/* A forked child shares the lock, so closing would not be enough. */
static void unlock(DIR *claims)
{
	fcntl(dirfd(claims), F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
}

/* A directory cannot be opened for writing, so the lock is a shared one. */
static bool lock_alone(DIR *claims, const struct heap_range *range)
{
	struct flock lock = { .l_type = F_RDLCK,
			      .l_start = (off_t)range->base,
			      .l_len = (off_t)range->size };

	unlock(claims);
	fcntl(dirfd(claims), F_OFD_SETLK, &lock);
	lock.l_type = F_WRLCK;
	return fcntl(dirfd(claims), F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK;
}

bool place_reserve(const struct heap_range *range, void *data)
{
	struct place_search *search = data;

	if (is_taken(search, range))
		return false;
	if (!search->claims)
		return true;
	if (!lock_alone(search->claims, range))
		return false;
	read_claims(search->claims, search);
	return !is_taken(search, range);
}

bool place_claim(const struct place_search *search, const struct heap_range *range,
		 const char *path, ino_t inode)
{
	char name[NAME_MAX];

	snprintf(name, sizeof(name), CLAIM_FORMAT, range->base, range->size, inode);
	return search->claims && path && !symlinkat(path, dirfd(search->claims), name);
}

void place_search_end(struct place_search *search)
{
	if (!search)
		return;
	if (search->claims) {
		unlock(search->claims);
		closedir(search->claims);
	}
	free(search->taken);
	free(search);
}

void places_sweep(void)
{
	DIR *claims = open_claims();

	if (!claims)
		return;
	read_claims(claims, NULL);
	closedir(claims);
}
