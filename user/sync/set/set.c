// SPDX-License-Identifier: MIT
#include "sync/set/cell_watch.h"
#include "sync/wait.h"

struct arming {
	struct set_sleep *sleep;
	u32 count;
	u32 room; /* for events of their own; the relay follows them */
	u32 sum;
};

static void add_word(struct arming *arming, struct event *event)
{
	const u32 value = event_arm(event, EVENT_WATCHED);

	arming->sleep->words[arming->count++] = (struct backend_word){ &event->word, value };
	arming->sum += value;
}

/* The relay is armed before any event that refers to it, so that it passes on every signal. */
static void add_event(struct klo_task *task, struct arming *arming, struct event *event)
{
	if (arming->count < arming->room) {
		add_word(arming, event);
		return;
	}
	if (arming->count == arming->room)
		add_word(arming, event_relay(task));
	event_arm(event, EVENT_RELAYED);
}

static u64 count_events(const struct set *set)
{
	u64 count = 0;

	for (const struct source *source = set->sources; source < set->sources + set->count;
	     source++)
		count += source->cells ? source->cells->count : !!source->event;
	return count;
}

static void arm_sources(struct klo_task *task, struct set *set, struct set_sleep *sleep)
{
	const u32 limit = backend_word_limit(task_backend(task));
	struct arming arming = { sleep, .room = count_events(set) <= limit ? limit : limit - 1 };

	for (u32 i = 0; i < set->count; i++) {
		const struct source *source = &set->sources[i];

		if (source->event)
			add_event(task, &arming, source->event);
		for (u64 j = 0; source->cells && j < source->cells->count; j++) {
			add_event(task, &arming, cell_event(task, source->cells->cells[j]));
			cell_ask_for_signal(source->cells->cells[j]);
		}
	}
	if (!arming.count)
		add_word(&arming, event_relay(task));
	fence(SEQ_CST); /* pairs with event_signal(), and with the swap that locks a cell */
	sleep->wait = (struct backend_wait){ .addr = sleep->words[0].addr,
					     .size = sizeof(u32),
					     .value = sleep->words[0].value,
					     .more = &sleep->words[1],
					     .more_count = arming.count - 1,
					     .ring_args = &sleep->ring_args,
					     .timeout_ns = EVENT_TICK_NS };
	if (arming.sum != set->armed_sum || !set->armed_since)
		set->armed_since = monotonic_ns();
	set->armed_sum = arming.sum;
}

/* With no signal for so long, each request for one was made long before any unlock still to come. */
static bool is_settled(const struct set *set)
{
	return set->armed_since && monotonic_ns() - set->armed_since >= NAP_LONGEST_NS;
}

/* A sleep can watch one task. The others' deaths are found here, or at the tick. */
static void note_owner(const struct klo_task *task, struct klo_task_id *chosen,
		       struct klo_task_id owner)
{
	if (owner.generation && (!chosen->generation || task_id_dead(task->heap, owner)))
		*chosen = owner;
}

/* Returns the index of a ready source, -EAGAIN or -EINPROGRESS. */
static int find_ready(struct klo_task *task, const struct set *set, struct klo_task_id *chosen)
{
	int pending = -EAGAIN;

	*chosen = BACKEND_NO_TASK;
	for (u32 left = set->count, at = set->next; left; left--, at++) {
		struct klo_task_id owner = BACKEND_NO_TASK;
		const struct source *source;
		int result;

		at = at < set->count ? at : 0;
		source = &set->sources[at];
		result = source->poll ? source->poll(task, source->object, &owner) : -EAGAIN;
		if (!result)
			return (int)at;
		note_owner(task, chosen, owner);
		if (result == -EINPROGRESS || (result == -EBUSY && !is_settled(set)))
			pending = -EINPROGRESS;
	}
	return pending;
}

struct set_condition {
	struct condition condition;
	struct set *set;
	struct set_sleep *sleep;
};

static int attempt_any(struct klo_task *task, struct condition *condition)
{
	return find_ready(task, container_of(condition, struct set_condition, condition)->set,
			  &condition->owner);
}

static void arm_all(struct klo_task *task, struct condition *condition, struct backend_wait *wait)
{
	const struct set_condition *any = container_of(condition, struct set_condition, condition);

	arm_sources(task, any->set, any->sleep);
	*wait = any->sleep->wait;
}

/* Where its last waker ran tells a waiter whether to spin. */
static struct event *leading_event(struct klo_task *task, const struct set *set)
{
	for (u32 i = 0; i < set->count; i++) {
		if (set->sources[i].event)
			return set->sources[i].event;
		if (set->sources[i].cells && set->sources[i].cells->count)
			return cell_event(task, set->sources[i].cells->cells[0]);
	}
	return event_relay(task);
}

static noinline int wait_for_any(struct klo_task *task, struct set *set, enum task_wait wait,
				 u64 deadline)
{
	struct set_sleep sleep;
	/* A spin makes some tens of searches between two looks at the clock. */
	struct set_condition any = { { attempt_any, .arm = arm_all, .wait = wait,
				       .spin = count_events(set) <= BACKEND_MAX_WORDS },
				     set,
				     &sleep };

	return event_wait(task, leading_event(task, set), &any.condition, deadline);
}

int set_wait(struct klo_task *task, struct set *set, enum task_wait wait, u64 deadline)
{
	struct klo_task_id owner;
	int index = find_ready(task, set, &owner);

	if (index < 0 && deadline == DEADLINE_NOW && !owner.generation)
		return -ETIMEDOUT;
	if (index < 0)
		index = wait_for_any(task, set, wait, deadline);
	if (index >= 0)
		set->next = index + 1;
	return index;
}

bool set_arm(struct klo_task *task, struct set *set, struct set_sleep *sleep)
{
	struct klo_task_id owner;
	int result;

	arm_sources(task, set, sleep);
	result = find_ready(task, set, &owner);
	/* A dead owner whose recovery is held up must not turn the loop into a spin. */
	if (result < 0 && task_id_dead(task->heap, owner)) {
		sync_recover(task);
		result = find_ready(task, set, &owner) < 0 ? -EINPROGRESS : 0;
	} else {
		sleep->wait.owner = owner;
	}
	if (result == -EINPROGRESS)
		sleep->wait.timeout_ns = NAP_LONGEST_NS;
	if (result >= 0) /* No slot has this number. */
		sleep->wait = (struct backend_wait){ .addr = &task->id.slot,
						     .size = sizeof(task->id.slot),
						     .value = UINT32_MAX,
						     .timeout_ns = KLO_FOREVER };
	return result < 0;
}
