// SPDX-License-Identifier: MIT
/*
 * A named run is built in a file that has no name, and linked into the directory when it is whole.
 * So a creator that is killed leaves nothing, and of two creators exactly one wins.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "run/file.h"
#include "run/message.h"

#define RUN_MAGIC "KLOSURE"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define GROUP_ENTRY_MAX 65536
#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

static const char *chosen_directory(void)
{
	const char *directory = secure_getenv("KLOSURE_DIR");

	return directory && *directory ? directory : NULL;
}

const char *run_directory(void)
{
	return chosen_directory() ?: RUN_DEFAULT_DIRECTORY;
}

/* The default directory is everybody's. A subdirectory would belong to whoever came first. */
static const char *file_prefix(void)
{
	return chosen_directory() ? "" : "klosure.";
}

static bool name_is_valid(const char *name)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	return length && length <= RUN_NAME_MAX && !name[length] && *name != '.' && *name != '-';
}

static int path_of(const char *name, char path[PATH_MAX])
{
	if (!name_is_valid(name))
		return run_fail(-EINVAL,
				"'%.*s' is not a valid run name: use 1 to %d letters, digits, "
				"'_', '-' and '.', with no '-' or '.' first",
				RUN_NAME_MAX, name, RUN_NAME_MAX);
	if (snprintf(path, PATH_MAX, "%s/%s%s", run_directory(), file_prefix(), name) >= PATH_MAX)
		return run_fail(-ENAMETOOLONG, "KLOSURE_DIR is too long");
	return 0;
}

static bool has_magic(int fd)
{
	char magic[sizeof(RUN_MAGIC) - 1];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, RUN_MAGIC, sizeof(magic));
}

static int fail_foreign(const char *name)
{
	return run_fail(-EPROTO, "'%s' in %s is not a Klosure run", name, run_directory());
}

/* Members run each other's code, so not even root joins a file that a stranger could have made. */
static int check_trust(int fd, const char *name)
{
	struct stat status;
	bool in_group;

	if (fstat(fd, &status))
		return run_fail_system(-errno, "cannot examine run '%s'", name);
	if (!S_ISREG(status.st_mode))
		return fail_foreign(name);
	in_group = (status.st_mode & S_IWGRP) &&
		   (status.st_gid == getegid() || group_member(status.st_gid));
	if (status.st_uid != geteuid() && !in_group)
		return run_fail(-EACCES, "run '%s' belongs to another user (uid %u)", name,
				status.st_uid);
	if ((status.st_mode & S_IWOTH) && has_magic(fd))
		return run_fail(-EACCES, "run '%s' is writable by every user, so it is not trusted",
				name);
	return 0;
}

static int open_named(const char *name, int flags, char path[PATH_MAX])
{
	int fd = path_of(name, path);

	if (fd)
		return fd;
	fd = fd_open(path, flags | OPEN_FLAGS);
	if (fd >= 0)
		return fd;
	switch (errno) {
	case ENOENT:
		return run_fail(-ENOENT, "there is no run named '%s' in %s", name, run_directory());
	case ELOOP:
		return run_fail(-EPROTO, "%s is a symbolic link, not a run", path);
	case EISDIR:
	case ENXIO:
		return fail_foreign(name);
	case EACCES:
		return run_fail(-EACCES,
				"permission denied: run '%s' is open only to its owner, "
				"and to a group that its creator named",
				name);
	default:
		return run_fail_system(-errno, "cannot open %s", path);
	}
}

static int check_whole(int fd, const char *name, struct heap_range *range)
{
	char message[HEAP_MESSAGE_SIZE];
	int err;

	if (!has_magic(fd))
		return fail_foreign(name);
	err = heap_probe(fd, range, message);
	return err ? run_fail(err, "cannot join run '%s': %s", name, message) : 0;
}

static int open_run(const char *name, int flags, struct heap_range *range)
{
	char path[PATH_MAX];
	int fd = open_named(name, flags, path), err;

	if (fd < 0)
		return fd;
	err = check_trust(fd, name) ?: check_whole(fd, name, range);
	if (err)
		close(fd);
	return err ?: fd;
}

int run_file_open(const char *name)
{
	struct heap_range range;

	return open_run(name, O_RDWR, &range);
}

char *run_file_path(const char *name)
{
	char *directory = realpath(run_directory(), NULL), *path = NULL;

	if (directory && asprintf(&path, "%s/%s%s", directory, file_prefix(), name) < 0)
		path = NULL;
	free(directory);
	return path;
}

struct file_id file_id_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? (struct file_id){ 0 } :
				    (struct file_id){ status.st_dev, status.st_ino };
}

/* It looks before it opens, since opening a device or a pipe may have effects. */
static int open_if_same(const char *path, struct file_id id)
{
	struct stat status;
	int fd;

	if (stat(path, &status) ||
	    !file_id_equal(id, (struct file_id){ status.st_dev, status.st_ino }))
		return -1;
	fd = fd_open(path, O_RDWR | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || file_id_equal(id, file_id_of(fd)))
		return fd;
	close(fd);
	return -1;
}

int run_file_reopen(const struct file_origin *origin, int old_fd)
{
	int fd = origin->path ? open_if_same(origin->path, origin->id) : -1;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", origin->opener, old_fd);
	if (fd < 0)
		fd = open_if_same(path, origin->id);
	if (fd < 0)
		return run_fail(
			-EBADF,
			"descriptor %d, the run's file, was closed after the fork, and neither a name nor the parent leads to the file",
			old_fd);
	return fd;
}

/* Reads the file itself, since a static program cannot load the name service's modules. */
static bool search_groups(const char *name, gid_t *gid)
{
	const int fd = fd_open("/etc/group", O_RDONLY);
	FILE *groups = fd < 0 ? NULL : fdopen(fd, "r");
	char *buffer = malloc(GROUP_ENTRY_MAX);
	struct group entry, *found = NULL;

	while (groups && buffer && !fgetgrent_r(groups, &entry, buffer, GROUP_ENTRY_MAX, &found) &&
	       strcmp(found->gr_name, name) != 0)
		;
	if (found)
		*gid = found->gr_gid;
	free(buffer);
	if (groups)
		fclose(groups);
	else if (fd >= 0)
		close(fd);
	return found;
}

static int find_group(const char *text, gid_t *gid)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	*gid = number;
	if ((*text >= '0' && *text <= '9' && !*end && number < (gid_t)-1) ||
	    search_groups(text, gid))
		return 0;
	return run_fail(-EINVAL, "there is no group '%s' in /etc/group; give its number", text);
}

static int set_access(int fd, const char *group)
{
	gid_t gid;
	int err = group ? find_group(group, &gid) : 0;

	if (err)
		return err;
	if (group && fchown(fd, -1, gid))
		return run_fail_system(-errno, "cannot give the run to group '%s'", group);
	if (fchmod(fd, group ? 0660 : 0600))
		return run_fail_system(-errno, "cannot set the mode of the run's file");
	return 0;
}

static int create_unnamed(const char *name, const char *group)
{
	const char *directory = run_directory();
	char path[PATH_MAX];
	int fd, err = path_of(name, path);

	if (err)
		return err;
	mkdir(directory, 0755);
	fd = fd_open(directory, O_TMPFILE | O_RDWR);
	if (fd < 0)
		return run_fail_system(-errno, "cannot create a run in %s", directory);
	err = set_access(fd, group);
	if (err)
		close(fd);
	return err ?: fd;
}

static int create_anonymous(void)
{
	int fd = FD_NEW(memfd_create("klosure", MFD_CLOEXEC));

	return fd < 0 ? run_fail_system(-errno, "cannot create the run's memory") : fd;
}

int run_file_create(const char *name, const char *group)
{
	return name ? create_unnamed(name, group) : create_anonymous();
}

int file_link(int fd, int directory, const char *path)
{
	char self[32];

	/* The first way needs no /proc, but before Linux 6.10 it needs a privilege. */
	if (!linkat(fd, "", directory, path, AT_EMPTY_PATH))
		return 0;
	if (errno == EEXIST)
		return -1;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, self, directory, path, AT_SYMLINK_FOLLOW);
}

static int fail_taken(const char *name)
{
	return run_fail(-EEXIST, "run '%s' already exists", name);
}

int run_file_publish(int fd, const char *name)
{
	char path[PATH_MAX];
	int err = path_of(name, path);

	if (err || !file_link(fd, AT_FDCWD, path))
		return err;
	return errno == EEXIST ? fail_taken(name) :
				 run_fail_system(-errno, "cannot create %s", path);
}

int run_file_check_free(const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	return path_of(name, path) ?: lstat(path, &status) ? 0 : fail_taken(name);
}

bool run_file_is_at(int directory, const char *path)
{
	const int fd = FD_NEW(openat(directory, path, O_RDONLY | OPEN_FLAGS));
	const bool is_run = fd >= 0 && has_magic(fd);

	if (fd >= 0)
		close(fd);
	return is_run;
}

/* Takes a damaged run too, or one of another version: nothing else could remove it. */
int run_file_remove(const char *name)
{
	char path[PATH_MAX];
	int fd = open_named(name, O_RDONLY, path), err = 0;

	if (fd < 0)
		return fd;
	if (!has_magic(fd))
		err = fail_foreign(name);
	else if (unlink(path))
		err = run_fail_system(-errno, "cannot remove run '%s'", name);
	close(fd);
	return err;
}

static void list_one(int directory, const char *entry, run_file_visitor *visit, void *data)
{
	size_t prefix = strlen(file_prefix());
	struct heap_range range;
	struct statx status;
	int fd;

	if (strncmp(entry, file_prefix(), prefix) != 0 || !name_is_valid(entry + prefix) ||
	    statx(directory, entry, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
		  &status) ||
	    !S_ISREG(status.stx_mode))
		return;
	fd = open_run(entry + prefix, O_RDONLY, &range);
	if (fd >= 0)
		close(fd);
	if (fd != -ENOENT)
		visit(entry + prefix, &status, fd >= 0 ? &range : NULL, data);
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* scandirat() opens the directory again. */
static int read_entries(int directory, struct dirent ***entries)
{
	const unsigned int plugs = fd_plug();
	const int count = scandirat(directory, ".", entries, NULL, by_bytes);

	fd_unplug(plugs, -1);
	return count;
}

int run_file_list(run_file_visitor *visit, void *data)
{
	int directory = fd_open(run_directory(), O_RDONLY | O_DIRECTORY), count, err = 0;
	struct dirent **entries = NULL;

	if (directory < 0 && errno == ENOENT)
		return 0;
	count = directory < 0 ? -1 : read_entries(directory, &entries);
	if (count < 0)
		err = run_fail_system(-errno, "cannot read %s", run_directory());
	for (int i = 0; i < count; i++) {
		list_one(directory, entries[i]->d_name, visit, data);
		free(entries[i]);
	}
	free(entries);
	if (directory >= 0)
		close(directory);
	return err;
}
