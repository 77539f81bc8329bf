// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>

#define MACHINES 200
#define PARTS 1000

struct event {
	long time, part;
};

struct part {
	long machine, steps_left, started;
};

struct machine {
	long free_at, pace, busy;
};

struct heap {
	struct event events[PARTS];
	long count;
};

static bool before(struct event a, struct event b)
{
	return a.time < b.time || (a.time == b.time && a.part < b.part);
}

static void schedule(struct heap *heap, struct event event)
{
	long at = heap->count++;

	for (; at > 0 && before(event, heap->events[(at - 1) / 2]); at = (at - 1) / 2)
		heap->events[at] = heap->events[(at - 1) / 2];
	heap->events[at] = event;
}

static struct event earliest(struct heap *heap)
{
	struct event *events = heap->events, first = events[0], last = events[--heap->count];
	long at = 0;

	while (2 * at + 1 < heap->count) {
		long child = 2 * at + 1;

		if (child + 1 < heap->count && before(events[child + 1], events[child]))
			child++;
		if (!before(events[child], last))
			break;
		events[at] = events[child];
		at = child;
	}
	events[at] = last;
	return first;
}

int main(void)
{
	static struct machine machines[MACHINES];
	static struct part parts[PARTS];
	static struct heap heap;
	long seed = 1, finished = 0, lead_time = 0, most = 0;

	for (long i = 0; i < MACHINES; i++)
		machines[i].pace = 20 + i % 13;
	for (long i = 0; i < PARTS; i++) {
		parts[i] = (struct part){ i % MACHINES, 5, 0 };
		schedule(&heap, (struct event){ i, i });
	}
	for (long i = 0; i < 2000000; i++) {
		struct event event = earliest(&heap);
		struct part *part = &parts[event.part];
		struct machine *machine = &machines[part->machine];
		long work, start = event.time > machine->free_at ? event.time : machine->free_at;

		seed = seed * 48271 % 2147483647;
		if (!part->steps_left) {
			finished++;
			lead_time += event.time - part->started;
			part->steps_left = 3 + seed % 6;
			part->started = event.time;
		}
		work = machine->pace + seed / 8 % 30;
		machine->free_at = start + work;
		machine->busy += work;
		part->machine = (part->machine + 1 + seed / 256 % 40) % MACHINES;
		part->steps_left--;
		schedule(&heap, (struct event){ machine->free_at, event.part });
	}
	for (long i = 0; i < MACHINES; i++)
		if (machines[i].busy > most)
			most = machines[i].busy;
	printf("%ld %ld %ld\n", finished, lead_time, most);
	return 0;
}
