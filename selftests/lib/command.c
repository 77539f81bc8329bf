// SPDX-License-Identifier: MIT
#include "lib/command.h"
#include "lib/stepper.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUOTED_LINES_MAX 40

static char *read_and_close(struct arena *arena, int fd, size_t *size)
{
	struct stat info;
	char *text;

	if (fstat(fd, &info))
		err(1, "fstat");
	text = arena_alloc(arena, info.st_size + 1);
	if (pread(fd, text, info.st_size, 0) != info.st_size)
		err(1, "read");
	close(fd);
	if (size)
		*size = info.st_size;
	return text;
}

char *file_read(struct arena *arena, const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		err(1, "%s", path);
	return read_and_close(arena, fd, size);
}

/* Appending, because several processes of a run write to one such file. */
static int memory_file(const char *text)
{
	int fd = memfd_create("stream", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, text, strlen(text), 0) < 0 || fcntl(fd, F_SETFL, O_APPEND))
		err(1, "memfd");
	return fd;
}

static int wait_for(pid_t pid, unsigned int timeout_s)
{
	struct pollfd end = { .fd = pidfd_open(pid, 0), .events = POLLIN };
	bool late;
	int status;

	if (end.fd < 0)
		err(1, "pidfd_open");
	late = poll(&end, 1, (int)test_time_limit(timeout_s) * 1000) == 0;
	if (late)
		kill(pid, SIGKILL);
	close(end.fd);
	if (waitpid(pid, &status, 0) != pid)
		err(1, "waitpid");
	if (late)
		return COMMAND_TIMED_OUT;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct command_result command_run(struct arena *arena, const struct command *command)
{
	int streams[] = { memory_file(command->input ?: ""), memory_file(""), memory_file("") };
	posix_spawn_file_actions_t actions;
	struct command_result result;
	pid_t pid;
	int error;

	if (command->debug)
		setenv("KLOSURE_DEBUG", command->debug, 1);
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
	error = posix_spawnp(&pid, command->argv[0], &actions, NULL, (char *const *)command->argv,
			     environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		errx(1, "%s: %s", command->argv[0], strerror(error));

	result.status = wait_for(pid, command->timeout_s);
	close(streams[0]);
	result.out = read_and_close(arena, streams[1], NULL);
	result.err = read_and_close(arena, streams[2], NULL);
	return result;
}

const char *command_klosure(void)
{
	return getenv("KLOSURE") ?: "../../bin/klosure";
}

void tap_quote(const char *title, const char *text)
{
	if (*text)
		printf("# %s:\n", title);
	for (int lines = 0; *text && lines < QUOTED_LINES_MAX; lines++) {
		const char *end = strchrnul(text, '\n');

		printf("#   %.*s\n", (int)(end - text), text);
		text = *end ? end + 1 : end;
	}
}
