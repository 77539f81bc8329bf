// SPDX-License-Identifier: MIT
/*
 * The `test` command, which prints TAP. Each test has a process and a run of its own, so it can
 * leave nothing for the next, and one that exits or is killed fails alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

struct tally {
	struct arguments arguments;
	size_t count;
	size_t failures;
};

/* In TAP a `#` would start a directive, such as SKIP. */
static void put_description(const char *text)
{
	for (size_t plain; *text; text += plain + !!text[plain]) {
		plain = strcspn(text, "#\\");
		put_text(stdout, text, plain);
		if (text[plain])
			printf("\\%c", text[plain]);
	}
}

/* @name is NULL for a file that cannot be tested. */
static void put_result(struct tally *tally, bool has_passed, const char *path, const char *name)
{
	printf("%sok %zu - ", has_passed ? "" : "not ", ++tally->count);
	put_description(path);
	if (name) {
		fputs(": ", stdout);
		put_description(name);
	}
	putchar('\n');
	tally->failures += !has_passed;
}

static void put_comment(const char *line, size_t length)
{
	fputs(length ? "# " : "#", stdout);
	put_text(stdout, line, length);
	putchar('\n');
}

static void put_problem(struct tally *tally, const char *path, const char *name, const char *text)
{
	put_result(tally, false, path, name);
	for (size_t length; *text; text += length + !!text[length]) {
		length = strcspn(text, "\n");
		put_comment(text, length);
	}
}

static void put_log(FILE *log)
{
	char *line = NULL;
	size_t room = 0;

	if (fseek(log, 0, SEEK_SET))
		return;
	for (ssize_t length; (length = getline(&line, &room, log)) > 0;)
		put_comment(line, length - (line[length - 1] == '\n'));
	free(line);
}

static int run_test(struct klo_task *task, struct klo_module *module,
		    const struct arguments *arguments)
{
	return prepare_program(task, arguments) ?: klo_run_test(task, module, arguments->test);
}

/* The log is opened to append, since the workers of a test write to it at once. */
static _Noreturn void become_test(const struct klo_script *script,
				  const struct arguments *arguments, int log, pid_t parent)
{
	const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || nothing < 0 ||
	    fcntl(log, F_SETFL, O_APPEND) || dup2(nothing, STDIN_FILENO) < 0 ||
	    dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
		_exit(fail("cannot prepare a test: %s", strerror(errno)));
	_exit(with_script(run_test, script, arguments));
}

/* Returns the test's status as wait() gives it, or -1 with errno set. */
static int run_in_child(const struct klo_script *script, const struct arguments *arguments, int log)
{
	const pid_t parent = getpid();
	pid_t child;
	int status;

	fflush(stdout);
	child = fork();
	if (!child)
		become_test(script, arguments, log, parent);
	return child < 0 || waitpid(child, &status, 0) < 0 ? -1 : status;
}

/* What a test prints is shown only if it fails. */
static void test_one(struct tally *tally, const char *path, const struct klo_script *script)
{
	const char *name = klo_script_test(script, tally->arguments.test);
	FILE *log = fdopen(memfd_create("klosure-test", MFD_CLOEXEC), "r");
	const int status = log ? run_in_child(script, &tally->arguments, fileno(log)) : -1;

	if (status < 0)
		put_problem(tally, path, name, strerror(errno));
	else
		put_result(tally, !status, path, name);
	if (status > 0) {
		put_log(log);
		if (WIFSIGNALED(status))
			printf("# its process was killed: %s\n", strsignal(WTERMSIG(status)));
		else if (WEXITSTATUS(status) != STATUS_FAILED)
			printf("# it exited with status %d\n", WEXITSTATUS(status));
	}
	if (log)
		fclose(log);
}

static void test_file(struct tally *tally, const char *path)
{
	struct klo_script *script;

	if (klo_compile(path, NULL, 0, &script)) {
		put_problem(tally, path, NULL, klo_error_message(NULL));
		return;
	}
	for (size_t *test = &tally->arguments.test; klo_script_test(script, *test); ++*test)
		test_one(tally, path, script);
	tally->arguments.test = 0;
	klo_script_free(script);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_script(const FTSENT *entry)
{
	const char *extension = strrchr(entry->fts_name, '.');

	return entry->fts_level == FTS_ROOTLEVEL || (extension && !strcasecmp(extension, ".klo"));
}

/* Within a folder, hidden files and folders are left out, and links to folders are not followed. */
static void test_path(struct tally *tally, const char *path)
{
	FTS *tree = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);

	if (!tree) {
		put_problem(tally, path, NULL, strerror(errno));
		return;
	}
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_errno)
			put_problem(tally, entry->fts_path, NULL, strerror(entry->fts_errno));
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && is_script(entry))
			test_file(tally, entry->fts_path);
	}
	fts_close(tree);
}

int command_test(const struct arguments *arguments)
{
	struct tally tally = { .arguments = *arguments };

	/* A parent may have left it ignored, and then no child could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	puts("TAP version 13");
	test_path(&tally, arguments->operand);
	for (int i = 0; i < arguments->rest_count; i++)
		test_path(&tally, arguments->rest[i]);
	printf("1..%zu\n", tally.count);
	if (tally.failures)
		printf("# %zu of %zu failed\n", tally.failures, tally.count);
	if (!tally.count)
		return fail("found no `test \"name\" { ... }` to run");
	return tally.failures ? STATUS_FAILED : STATUS_OK;
}
