// SPDX-License-Identifier: MIT
/* The new run takes its name only once it is whole, so a kill or an error leaves no half run. */
#include <stdlib.h>

#include "heap/gc.h"
#include "heap/share.h"
#include "run/names.h"
#include "save/reader.h"
#include "save/save.h"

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

static void restore_name(struct reader *reader)
{
	struct klo_task *task = reader->attempt.task;
	const struct klo_type *type;
	const char *name;
	u64 length, slot;

	get_array_of(&reader->in, 3);
	name = get_name(&reader->in, &length);
	type = get_type(reader);
	slot = read_value(reader, type);
	fill_references(reader);
	attempt_check(&reader->attempt, name_publish(task, name, length, type, slot));
	value_release(task, type->kind, slot);
}

static void restore(struct attempt *attempt)
{
	struct reader *reader = container_of(attempt, struct reader, attempt);

	attempt_check(attempt, gc_disable(attempt->task));
	find_tables(reader);
	read_types(reader);
	vec_for_each(name, &reader->names) {
		reader->in.next = *name;
		restore_name(reader);
	}
	for (u32 i = 0; i < reader->object_items.count; i++)
		object_release(attempt->task, reader->objects[i].object);
	attempt_check(attempt, gc_enable(attempt->task));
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

int restore_run(const char *path, const struct run_options *options, struct klo_task **task)
{
	struct run_options sized = *options;
	struct reader reader = { 0 };
	int err = input_load(&reader.in, path);

	sized.heap_size = options->heap_size ?: reader.in.heap_cap;
	err = err ?: restore_into(&reader, path, &sized, task);
	arena_free(&reader.attempt.arena);
	free(reader.in.start);
	return err;
}
