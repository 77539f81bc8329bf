// SPDX-License-Identifier: MIT
#include "heap/gc.h"
#include "save/save.h"
#include "save/writer.h"
#include "sync/block.h"

static void save(struct attempt *attempt)
{
	struct writer *writer = container_of(attempt, struct writer, attempt);
	struct output *out = &writer->out;
	struct heap_stats heap;

	output_open(out, writer->path);
	snapshot_take(&writer->snapshot, attempt);
	heap_read_stats(attempt->task->heap, &heap);
	output_raw(out, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
	put_unsigned(out, FORMAT_VERSION);
	put_unsigned(out, heap.cap);
	write_names(writer);
	write_objects(writer);
	write_code(writer);
	write_types(writer);
	output_commit(out);
}

int save_run(struct klo_task *task, const char *path, const struct klo_save_options *options)
{
	struct writer writer = { .path = path };
	int err = block_forbid(task, "save the run");

	if (err)
		return err;
	output_init(&writer.out, &writer.attempt, options);
	err = attempt_run(&writer.attempt, task, save);
	snapshot_release(&writer.snapshot);
	output_close(&writer.out);
	arena_free(&writer.attempt.arena);
	return err;
}
