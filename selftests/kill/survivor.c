// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>

#include "heap/alloc.h"
#include "heap/gc.h"
#include "heap/helper.h"
#include "kill/survivor.h"

/* With a slot's word, more than a cache line. */
#define COPIED_INTS 9

const struct klo_type *survivor_message_type(struct klo_task *task, bool is_copied)
{
	const struct type_member element = { .type = crew_int(task) };
	const struct type_variant variant = { .members = &element, .member_count = 1 };
	const struct klo_type fixed = { .form = TYPE_FIXED,
					.kind = KLO_KIND_STRUCT,
					.extent = COPIED_INTS,
					.variants = &variant,
					.variant_count = 1 };

	return must_get(task,
			is_copied ? type_intern(task, &fixed) : type_array(task, element.type));
}

u64 survivor_message(struct klo_task *task, const struct klo_type *type, s64 number)
{
	s64 *ints;

	if (!type_is_solid(type))
		return (u64)crew_array(task, 2, number);
	ints = must_get(task, solid_new(task, type));
	for (int i = 0; i < COPIED_INTS; i++)
		ints[i] = number;
	return (u64)ints;
}

s64 survivor_number(const struct klo_task *task, u64 message)
{
	const s64 *ints = (const s64 *)message;

	if (!type_is_solid(object_type(task, ints)))
		return crew_array_fill((struct array *)message);
	for (int i = 1; i < COPIED_INTS; i++)
		if (ints[i] != ints[0])
			return -1;
	return ints[0];
}

struct klo_task *survivor_open(u64 heap_size)
{
	struct klo_task *task = crew_open(heap_size);

	helper_stop(task->heap);
	return task;
}

const char *survivor_verify(struct klo_task *task)
{
	crew_recover(task);
	heap_drain(task);
	if (heap_verify(task) || gc_collect(task) || heap_check_leaks(task))
		return task->error.message;
	return NULL;
}

void light_fuse(unsigned int *seed, int longest_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	const struct itimerspec fuse = { .it_value.tv_nsec = 1 + rand_r(seed) % longest_ns };
	timer_t timer;

	must(NULL, timer_create(CLOCK_MONOTONIC, &event, &timer));
	must(NULL, timer_settime(timer, 0, &fuse, NULL));
}
