/* SPDX-License-Identifier: MIT */
/*
 * A run's file: its name, and who may use it. Each call that fails returns a negative errno and
 * sets run_message().
 */
#ifndef KLO_RUN_FILE_H
#define KLO_RUN_FILE_H

#include <sys/stat.h>

#include "heap/heap.h"

#define RUN_NAME_MAX 200
#define RUN_DEFAULT_DIRECTORY "/dev/shm"

struct file_id {
	dev_t device;
	ino_t inode;
};

/* How a forked child that has closed its descriptor can find a run's file again. */
struct file_origin {
	struct file_id id;
	char *path;   /* from run_file_path(), or NULL */
	pid_t opener; /* the process that has the descriptor */
};

/* All zeros if @fd is not open. */
struct file_id file_id_of(int fd);

static inline bool file_id_equal(struct file_id a, struct file_id b)
{
	return a.device == b.device && a.inode == b.inode;
}

/*
 * Returns an empty file that has no name. With @name it is ready for run_file_publish(), and open
 * to @group if that is not NULL.
 */
int run_file_create(const char *name, const char *group);

/* Gives the finished file its name in one step, or fails with -EEXIST. */
int run_file_publish(int fd, const char *name);

/* Fails as run_file_publish() would at the moment, so that long work need not be done first. */
int run_file_check_free(const char *name);

/* Gives a name to a file from O_TMPFILE. Returns 0, or -1 with errno set, and sets no message. */
int file_link(int fd, int directory, const char *path);

/* Whether the regular file at @path is a run, of any version. */
bool run_file_is_at(int directory, const char *path);

/* Returns a named run's file, open for writing. A file that it refuses is left as it was. */
int run_file_open(const char *name);

/* Returns the file that the opener has as @old_fd, or fails with -EBADF. */
int run_file_reopen(const struct file_origin *origin, int old_fd);

/* Where the run of this name is, from the root; free() it. It may be NULL, and sets no message. */
char *run_file_path(const char *name);

int run_file_remove(const char *name);

const char *run_directory(void);

/* @range is NULL for a file that cannot be joined, and then run_message() says why. */
typedef void run_file_visitor(const char *name, const struct statx *status,
			      const struct heap_range *range, void *data);

/* In the order of their names. */
int run_file_list(run_file_visitor *visit, void *data);

#endif
