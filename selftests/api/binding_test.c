// SPDX-License-Identifier: MIT
/* What a binding to another language needs: a look into types, and hooks into waits. */
#include <pthread.h>
#include <semaphore.h>

#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(binding)

TEST_F(binding, a_type_shows_what_it_is_made_of)
{
	const struct klo_type *map =
		type("enum E { A, B(int?, S) } struct S { x: u8 } map<str, E>");
	const struct klo_type *e = klo_type_member(map, 0, 1, NULL);
	const char *name;

	EXPECT_EQ(KLO_KIND_MAP, klo_type_kind(map));
	EXPECT_EQ(type("str"), klo_type_member(map, 0, 0, NULL));
	EXPECT_EQ(0, klo_type_variant(e, 0, NULL));
	ASSERT_EQ(2, klo_type_variant(e, 1, &name));
	EXPECT_STREQ("B", name);
	EXPECT_EQ(KLO_KIND_NULLABLE, klo_type_kind(klo_type_member(e, 1, 0, NULL)));
	ASSERT_EQ(type("u8"), klo_type_member(klo_type_member(e, 1, 1, NULL), 0, 0, &name));
	EXPECT_STREQ("x", name);

	EXPECT_EQ(-ERANGE, klo_type_variant(e, 2, &name));
	EXPECT_EQ(-ERANGE, klo_type_variant(type("int"), 0, &name));
	EXPECT_EQ(NULL, klo_type_member(e, 1, 2, &name));
	EXPECT_EQ(NULL, klo_type_member(NULL, 0, 0, &name));
	EXPECT_EQ(KLO_KIND_SENTINEL, klo_type_kind(KLO_ANY_TYPE));
}

TEST_F(binding, a_channel_tells_its_capacity)
{
	EXPECT_EQ(0, klo_capacity(task, new_channel("chan<int>", 0)));
	EXPECT_EQ(5, klo_capacity(task, new_channel("chan<int>", 5)));
	EXPECT_ERROR(EPROTOTYPE, "channel", klo_capacity(task, klo_int(1)));
}

static bool at_second_tick(void *ticks)
{
	return ++*(int *)ticks >= 2;
}

TEST_F(binding, a_hook_ends_a_loop_and_a_wait)
{
	struct klo_value spin = scripted("fn spin(n: int) { while n > 0 { } }", "spin");
	struct klo_value channel = new_channel("chan<int>", 1);
	int ticks = 0;

	must(klo_set_hooks(task, &(struct klo_hooks){ NULL, at_second_tick, &ticks }));
	EXPECT_EQ(-ECANCELED, klo_call(task, spin, (struct klo_value[]){ klo_int(1) }, 1, NULL));
	EXPECT_EQ(-ECANCELED, klo_recv(task, channel, NULL, KLO_FOREVER));
	ticks = 0;
	must(klo_resume(task));
	EXPECT_EQ(-ECANCELED, klo_recv(task, channel, NULL, KLO_FOREVER));
	EXPECT_GE(ticks, 2);

	must(klo_set_hooks(task, NULL));
	must(klo_resume(task));
	EXPECT_EQ(-ETIMEDOUT, klo_recv(task, channel, NULL, MS));
}

/* The partner stands for a thread that can go on only once the host has given up its lock. */
struct partner {
	struct klo_value cell;
	struct klo_value channel;
	sem_t is_ready;
	sem_t host_lock;
};

static void give_up_lock(void *partner)
{
	sem_post(&((struct partner *)partner)->host_lock);
}

static void *unlock_or_send(void *data)
{
	struct partner *partner = data;
	const bool sends = klo_kind(partner->channel) == KLO_KIND_CHANNEL;
	struct klo_task *own;

	must(klo_attach(klo_run_of(task), &own));
	must(klo_begin(own, &partner->cell, 1, KLO_FOREVER));
	sem_post(&partner->is_ready);
	sem_wait(&partner->host_lock);
	must(klo_commit(own));
	if (sends)
		must(klo_send(own, partner->channel, klo_int(1), KLO_FOREVER));
	klo_detach(own);
	return NULL;
}

TEST_F(binding, a_hook_hears_of_a_sleep)
{
	for (int receives = 0; receives < 2; receives++) {
		struct partner partner = { new_cell("cell<int>", klo_int(0)),
					   receives ? new_channel("chan<int>", 1) : klo_null() };
		pthread_t thread;

		sem_init(&partner.is_ready, 0, 0);
		sem_init(&partner.host_lock, 0, 0);
		ASSERT_EQ(0, pthread_create(&thread, NULL, unlock_or_send, &partner));
		sem_wait(&partner.is_ready);
		must(klo_set_hooks(task, &(struct klo_hooks){ give_up_lock, NULL, &partner }));
		EXPECT_EQ(0, receives ? klo_recv(task, partner.channel, NULL, KLO_FOREVER) :
					klo_cell_add(task, partner.cell, 1, NULL));
		must(klo_set_hooks(task, NULL));
		pthread_join(thread, NULL);
	}
}

TEST_HARNESS_MAIN
