// SPDX-License-Identifier: MIT
/* The new run takes its name only once it is whole, so a kill or an error leaves no half run. */
#include <stdlib.h>

#include "heap/gc.h"
#include "heap/share.h"
#include "run/names.h"
#include "save/reader.h"

const u8 *reader_seek(struct reader *reader, const u8 *to)
{
	const u8 *from = reader->in.next;

	reader->bytes_done += reader->run_start ? from - reader->run_start : 0;
	reader->run_start = reader->in.next = to;
	return from;
}

void report_progress(struct reader *reader)
{
	const u64 total = reader->in.end - reader->in.start;

	reader_seek(reader, reader->in.next);
	if (reader->options->progress)
		reader->options->progress(min(reader->bytes_done, total), total,
					  reader->options->data);
}

void report_change(struct reader *reader, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vec_push(&reader->attempt.arena, &reader->changes,
		 arena_vprintf(&reader->attempt.arena, format, args));
	va_end(args);
}

static void find_tables(struct reader *reader)
{
	struct arena *arena = &reader->attempt.arena;
	struct input *in = &reader->in;

	reader->names = get_items(in);
	reader->object_items = get_items(in);
	reader->function_items = get_items(in);
	reader->module_items = get_items(in);
	reader->type_items = get_items(in);
	if (in->next != in->end)
		input_fail(in, "the end of the file");
	reader->objects = arena_array(arena, struct saved_object, reader->object_items.count);
	reader->functions = arena_array(arena, struct saved_function, reader->function_items.count);
	reader->modules = arena_array(arena, struct saved_module, reader->module_items.count);
}

static const char *open_name(struct reader *reader, const u8 *item, u64 *length)
{
	reader_seek(reader, item);
	get_array_of(&reader->in, 3);
	return get_name(&reader->in, length);
}

/* One that the file lacks is likely to be misspelt, and then the restore is not what was meant. */
static bool *find_dropped(struct reader *reader)
{
	bool *is_dropped = arena_array(&reader->attempt.arena, bool, reader->names.count);

	for (const char *const *drop = reader->options->drop; drop && *drop; drop++) {
		u32 i = 0;

		for (; i < reader->names.count; i++) {
			u64 length;
			const char *name = open_name(reader, reader->names.items[i], &length);

			if (length == strlen(*drop) && !memcmp(name, *drop, length))
				break;
		}
		if (i == reader->names.count)
			attempt_fail(&reader->attempt, ERROR_NOT_FOUND,
				     "it has no name \"%s\" to drop", *drop);
		is_dropped[i] = true;
		report_change(reader, "\"%s\" is dropped", *drop);
	}
	return is_dropped;
}

static void restore_name(struct reader *reader, const u8 *item)
{
	struct klo_task *task = reader->attempt.task;
	u64 length, slot;
	const char *name = open_name(reader, item, &length);
	const struct klo_type *saved = get_type(reader), *type = replaced_type(reader, saved);

	reader->name = arena_printf(&reader->attempt.arena, "\"%.*s\"",
				    (int)min(length, (u64)NAME_LENGTH_MAX), name);
	slot = read_value(reader, convert(reader, saved, type, reader->name));
	fill_references(reader);
	attempt_check(&reader->attempt, name_publish(task, name, length, type, slot));
	value_release(task, type->kind, slot);
}

/* A value that had one share when it was saved can then be changed in place again. */
static void release_tables(struct reader *reader)
{
	struct klo_task *task = reader->attempt.task;

	for (u32 i = 0; i < reader->object_items.count; i++)
		for (struct saved_object *entry = &reader->objects[i]; entry; entry = entry->next)
			object_release(task, entry->object);
	vec_for_each(value, &reader->defaults)
		object_release(task, *value);
}

static void restore(struct attempt *attempt)
{
	struct reader *reader = container_of(attempt, struct reader, attempt);
	const bool *is_dropped;

	attempt_check(attempt, gc_disable(attempt->task));
	find_tables(reader);
	read_types(reader);
	is_dropped = find_dropped(reader);
	for (u32 i = 0; i < reader->names.count; i++)
		if (!is_dropped[i])
			restore_name(reader, reader->names.items[i]);
	release_tables(reader);
	attempt_check(attempt, gc_enable(attempt->task));
	for (u32 i = 0; reader->options->change && i < reader->changes.count; i++)
		reader->options->change(reader->changes.items[i], reader->options->data);
}

static int restore_into(struct reader *reader, const char *path, const struct run_options *options,
			struct klo_task **made)
{
	struct klo_task *task;
	int err = run_draft(options, &task);

	if (err)
		return err;
	reader->in.attempt = &reader->attempt;
	err = attempt_run(&reader->attempt, task, restore);
	if (err)
		err = run_fail(err == -EUCLEAN ? -EBADMSG : err, "cannot restore %s: %s", path,
			       task->error.message);
	else if (options->name)
		err = run_publish(task, options->name);
	if (err)
		task_detach(task);
	else
		*made = task;
	return err;
}

int restore_run(const char *path, const struct run_options *options,
		const struct klo_restore_options *how, struct klo_task **task)
{
	struct run_options sized = *options;
	struct reader reader = { .options = how };
	int err = input_load(&reader.in, path);

	sized.heap_size = options->heap_size ?: reader.in.heap_cap;
	err = err ?: restore_into(&reader, path, &sized, task);
	arena_free(&reader.attempt.arena);
	free(reader.new_program);
	free(reader.in.start);
	return err;
}
