// SPDX-License-Identifier: MIT
#include <err.h>

#include "api/api.h"
#include "api/host.h"
#include "heap/gc.h"
#include "heap/share.h"

struct klo_task *task;
static bool has_forked;

int64_t must_at(int64_t status, const char *file, int line)
{
	if (status < 0)
		errx(1, "%s:%d: %ld: %s", file, line, status, klo_error_message(task));
	return status;
}

struct klo_value new_cell(const char *type_text, struct klo_value content)
{
	struct klo_value cell;

	must(klo_cell_new(task, type(type_text), content, &cell));
	return cell;
}

struct klo_value new_map(const char *type_text)
{
	struct klo_value map;

	must(klo_map_new(task, type(type_text), &map));
	return map;
}

struct klo_value new_channel(const char *type_text, size_t capacity)
{
	struct klo_value channel;

	must(klo_channel_new(task, type(type_text), capacity, &channel));
	return channel;
}

struct klo_value published(const char *name, struct klo_value value)
{
	must(klo_publish(task, name, value));
	return value;
}

struct klo_value found(const char *name)
{
	struct klo_value value;

	must(klo_lookup(task, name, KLO_ANY_TYPE, &value));
	return value;
}

int64_t int_in(struct klo_value cell)
{
	struct klo_value content;

	must(klo_cell_get(task, cell, &content));
	return klo_as_int(content);
}

int64_t int_at(struct klo_value container, struct klo_value key)
{
	struct klo_value value;

	must(klo_get(task, container, key, &value));
	return klo_as_int(value);
}

const char *shown(struct klo_value value)
{
	static char text[1000];
	struct klo_value string;
	const void *bytes;

	must(klo_to_str(task, value, &string));
	must(klo_view(task, string, &bytes));
	snprintf(text, sizeof(text), "%s", (const char *)bytes);
	must(klo_release(task, string));
	return text;
}

bool said(const char *part)
{
	if (strstr(klo_error_message(task), part))
		return true;
	printf("# the message was: %s\n", klo_error_message(task));
	return false;
}

pid_t fork_member(void)
{
	struct klo_run *run = klo_run_of(task);
	pid_t pid = child_fork();

	has_forked = true;
	if (!pid) {
		task = NULL;
		must(klo_rejoin(run, &task));
	}
	return pid;
}

uint64_t heap_in_use(void)
{
	struct heap_stats stats;

	must(klo_collect(task));
	heap_read_stats(task->heap, &stats);
	return stats.used;
}

/* What other processes held is the collector's, so it runs first if there were any. */
int host_audit(void)
{
	int err = (has_forked ? klo_collect(task) : 0) ?: klo_verify(task) ?: api_enter(task);

	if (!err) {
		heap_drain(task);
		err = api_leave(task, has_forked ? 0 : heap_check_leaks(task));
	}
	if (err)
		printf("# %s\n", klo_error_message(task));
	return err;
}
