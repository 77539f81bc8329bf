// SPDX-License-Identifier: MIT
#include "run/stats/copies.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "run/run.h"
#include "run/stats/snapshot.h"

/* The innermost line of a script that the task is running; or none, with no file. */
static struct source_line current_line(struct klo_task *task)
{
	struct source_line found = { "", 0 };

	for (const struct root_frame *frame = task->roots; frame; frame = frame->older) {
		for (u32 body = 0; body < BODY_FORMS; body++) {
			const struct engine_ops *engine = run_engine(run_of(task), body);

			if (engine && engine->locate && engine->locate(task, frame, &found))
				return found;
		}
	}
	return found;
}

/* A new line takes the place of the one that has copied least. */
static struct copy_site *site_for(struct copy_site *table, u64 key)
{
	struct copy_site *least = table;

	for (struct copy_site *site = table; site < table + COPY_SITES; site++) {
		if (load_relaxed(&site->key) == key)
			return site;
		least = load_relaxed(&site->bytes) < load_relaxed(&least->bytes) ? site : least;
	}
	return least;
}

void copies_record(struct klo_task *task, u64 count, u64 bytes)
{
	const struct source_line at = current_line(task);
	const size_t length = strlen(at.file), kept = min(length, COPY_SITE_FILE_BYTES - 1UL);
	const u64 key = (hash_name(at.file, length) + 2UL * at.line) | 1;
	struct copy_site *site = site_for(run_of(task)->shared->copies, key);

	if (load_relaxed(&site->key) == key) {
		fetch_add(&site->count, count, RELAXED);
		fetch_add(&site->bytes, bytes, RELAXED);
		return;
	}
	store_relaxed(&site->key, 0);
	store_relaxed(&site->bytes, bytes);
	store_relaxed(&site->count, count);
	store_relaxed(&site->line, at.line);
	memcpy(site->file, at.file + length - kept, kept + 1);
	store_release(&site->key, key); /* pairs with snapshot_copies() */
}

static int larger_first(const void *left, const void *right)
{
	const struct klo_copy_stats *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Two tasks that meet a line at once may give it an entry each. */
static void add_site(struct snapshot *snapshot, struct klo_copy_stats *lines,
		     const struct copy_site *site)
{
	const char *file = arena_printf(&snapshot->arena, "%.*s", COPY_SITE_FILE_BYTES, site->file);
	struct klo_copy_stats *line = lines;

	while (line->file && (line->line != site->line || strcmp(line->file, file) != 0))
		line++;
	snapshot->stats.copy_count += !line->file;
	*line = (struct klo_copy_stats){ file, site->line, line->count + site->count,
					 line->bytes + site->bytes };
}

void snapshot_copies(struct snapshot *snapshot)
{
	struct klo_copy_stats *lines =
		arena_array(&snapshot->arena, struct klo_copy_stats, COPY_SITES);

	for (u32 i = 0; i < COPY_SITES; i++) {
		const struct copy_site *shared = &snapshot->run->shared->copies[i];
		struct copy_site site;

		/* Pairs with the store that completes a site. */
		if (!load_acquire(&shared->key))
			continue;
		site = *shared;
		add_site(snapshot, lines, &site);
	}
	qsort(lines, snapshot->stats.copy_count, sizeof(*lines), larger_first);
	snapshot->stats.copies = lines;
}
