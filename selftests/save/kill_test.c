// SPDX-License-Identifier: MIT
/* A kill after every instruction of freezing a channel, and all through a save and a restore. */
#include <dirent.h>
#include <limits.h>

#include "heap/gc.h"
#include "kselftest_harness.h"
#include "lib/crew.h"
#include "lib/stepper.h"
#include "run/names.h"
#include "save/save.h"

#define FOLDER_TEMPLATE "/dev/shm/klosure-test-XXXXXX"
#define CAPACITY 3
#define EARLIER 1
#define LATER 2

struct scene {
	struct klo_task *task;
	struct channel *channel;
	struct klo_cell *cell;
	char folder[sizeof(FOLDER_TEMPLATE)];
	char path[PATH_MAX];
};

static const struct klo_save_options plain_save;
static const struct klo_restore_options plain_restore;

static void send_number(struct scene *scene, u64 number)
{
	must(scene->task, channel_send(scene->task, scene->channel,
				       (u64)crew_array(scene->task, 2, number), DEADLINE_NOW));
}

FIXTURE(kill)
{
	struct scene scene;
	struct step_test test;
};

FIXTURE_SETUP(kill)
{
	struct scene *scene = &self->scene;
	struct klo_task *task = scene->task = crew_open(0);

	ASSERT_NE(NULL, mkdtemp(strcpy(scene->folder, FOLDER_TEMPLATE)));
	ASSERT_EQ(0, setenv("KLOSURE_DIR", scene->folder, 1));
	snprintf(scene->path, sizeof(scene->path), "%s/file", scene->folder);
	scene->channel = crew_channel(task, type_array(task, crew_int(task)), CAPACITY);
	scene->cell = crew_cell(task, crew_int(task), EARLIER);
	must(task, name_publish(task, "queue", 5, object_type(task, scene->channel),
				(u64)scene->channel));
	must(task, name_publish(task, "cell", 4, object_type(task, scene->cell), (u64)scene->cell));
	send_number(scene, 1);
	send_number(scene, 2);
	must(task, save_run(task, scene->path, &plain_save));
	must(task, cell_set(task, scene->cell, LATER));
	self->test = (struct step_test){ .arg = scene };
}

FIXTURE_TEARDOWN(kill)
{
	task_detach(self->scene.task);
	EXPECT_EQ(0, unlink(self->scene.path));
	EXPECT_EQ(0, rmdir(self->scene.folder));
}

/* Calls that may not wait get past whatever the victim left, and find the same two messages. */
static const char *check_run(void *arg, bool finished)
{
	struct scene *scene = arg;
	struct klo_task *task = scene->task;
	u64 message;

	(void)finished;
	send_number(scene, CAPACITY);
	for (s64 number = 1; number <= CAPACITY; number++) {
		if (channel_receive(task, scene->channel, &message, DEADLINE_NOW) ||
		    crew_array_fill((struct array *)message) != number)
			return "a message was lost";
		object_release(task, (void *)message);
	}
	send_number(scene, 1);
	send_number(scene, 2);
	must(task, cell_set(task, scene->cell, LATER));
	must(task, name_unpublish(task, "none", 4));
	crew_recover(task);
	return heap_verify(task) ? task->error.message : NULL;
}

static void ignore(void *data, u64 message)
{
	(void)data;
	(void)message;
}

static void freeze(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();
	struct channel_view view = { .visit = ignore };

	step_begin();
	must(task, channel_freeze(task, scene->channel, &view, DEADLINE_NEVER));
	channel_thaw(task, scene->channel);
	step_end();
}

TEST_F_TIMEOUT(kill, freeze, 3600)
{
	self->test.victim = freeze;
	self->test.check = check_run;
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

/* These paths have over a hundred thousand steps, so even a full run takes a sample. */
static void take_sample(struct step_test *test)
{
	test->sample = test_is_full() ? 3000 : 100;
	must_hold(!unsetenv("KLOSURE_TEST_FULL"));
}

static void save(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task = crew_rejoin();

	step_begin();
	must(task, save_run(task, scene->path, &plain_save));
	step_end();
}

/* Detaches the task. */
static u64 cell_of(struct klo_task *task)
{
	const struct klo_type *type = NULL;
	u64 cell, value;

	must(task, name_lookup(task, "cell", 4, &type, &cell));
	value = crew_read(task, (struct klo_cell *)cell);
	object_release(task, (void *)cell);
	must(task, heap_verify(task));
	task_detach(task);
	return value;
}

static u64 cell_in_file(const char *path)
{
	struct klo_task *task;

	must(NULL, restore_run(path, &(struct run_options){ 0 }, &plain_restore, &task));
	return cell_of(task);
}

/* Between its link and its rename the new file has a second name, and is then whole too. */
static const char *check_files(void *arg, bool finished)
{
	struct scene *scene = arg;
	DIR *folder = must_get(NULL, opendir(scene->folder));
	char other[PATH_MAX];

	for (const struct dirent *entry; (entry = readdir(folder));) {
		snprintf(other, sizeof(other), "%s/%s", scene->folder, entry->d_name);
		if (entry->d_type == DT_REG && strcmp(other, scene->path) != 0)
			must_hold(cell_in_file(other) == LATER && !unlink(other));
	}
	closedir(folder);
	if (cell_in_file(scene->path) != LATER && finished)
		return "a finished save left the earlier file";
	return check_run(scene, finished);
}

TEST_F_TIMEOUT(kill, save, 3600)
{
	self->test.victim = save;
	self->test.check = check_files;
	take_sample(&self->test);
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

static void restore(void *arg)
{
	struct scene *scene = arg;
	struct klo_task *task;

	step_begin();
	must(NULL, restore_run(scene->path, &(struct run_options){ .name = "copy" }, &plain_restore,
			       &task));
	step_end();
}

/* The teardown finds any other file. */
static const char *check_copy(void *arg, bool finished)
{
	struct klo_task *task;
	const int err = run_open(&(struct run_options){ .name = "copy", .mode = RUN_JOIN }, &task);

	(void)arg;
	if (err)
		return err == -ENOENT && !finished ? NULL : run_message();
	must_hold(cell_of(task) == EARLIER && !run_remove("copy"));
	return NULL;
}

TEST_F_TIMEOUT(kill, restore, 3600)
{
	self->test.victim = restore;
	self->test.check = check_copy;
	take_sample(&self->test);
	EXPECT_LT(0, step_kill_everywhere(&self->test));
}

TEST_HARNESS_MAIN
