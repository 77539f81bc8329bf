// SPDX-License-Identifier: MIT
/* Waking a process that waits for a variable, or on several channels. waiting_bench.klo has more. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "bench/api/session.h"

#define ROUNDS 2000000
#define TRIPS 20000
#define SLEEPY_TRIPS 2000
#define CHANNELS 4

/* Longer than any waiter spins. */
#define PAUSE_NS 300000

static struct shared {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	s64 turn;
	double ns[SLEEPY_TRIPS];
} * shared;
static int eventfds[CHANNELS + 1];
static bool lets_it_sleep;

static const char *const channel_names[CHANNELS + 1] = { "a", "b", "c", "d", "back" };
static struct klo_value channels[CHANNELS + 1], cell;
static struct klo_watch *watch;
static int epoll;

/* Process 0 calls, and process 1 answers. */
static void take_trips(unsigned int index, void (*call)(int trip), void (*answer)(int trip))
{
	session_start();
	for (int trip = 0; trip < (lets_it_sleep ? SLEEPY_TRIPS : TRIPS); trip++) {
		const u64 start = !index && lets_it_sleep ? measure_now_ns() + PAUSE_NS : 0;

		while (start && measure_now_ns() < start)
			;
		(index ? answer : call)(trip);
		if (start)
			shared->ns[trip] = (double)(measure_now_ns() - start);
	}
}

static void await_cell(s64 turn)
{
	struct klo_value now;

	do
		must(klo_watch_wait(task, watch, &now, KLO_FOREVER));
	while (klo_as_int(now) != turn);
}

static void call_by_cell(int trip)
{
	must(klo_cell_set(task, cell, klo_int(2 * trip + 1)));
	await_cell(2 * trip + 2);
}

static void answer_by_cell(int trip)
{
	await_cell(2 * trip + 1);
	must(klo_cell_set(task, cell, klo_int(2 * trip + 2)));
}

static void by_cell(unsigned int index)
{
	cell = session_lookup("cell");
	must(klo_watch_new(task, &watch));
	must(klo_watch_add(task, watch, cell, KLO_CHANGED));
	take_trips(index, call_by_cell, answer_by_cell);
	must(klo_watch_close(task, watch));
}

static void advance_at(int parity)
{
	pthread_mutex_lock(&shared->mutex);
	while (shared->turn % 2 != parity)
		pthread_cond_wait(&shared->changed, &shared->mutex);
	shared->turn++;
	pthread_mutex_unlock(&shared->mutex);
	pthread_cond_broadcast(&shared->changed);
}

static void call_by_condition(int trip __attribute__((__unused__)))
{
	advance_at(0);
	pthread_mutex_lock(&shared->mutex);
	while (shared->turn % 2)
		pthread_cond_wait(&shared->changed, &shared->mutex);
	pthread_mutex_unlock(&shared->mutex);
}

static void answer_by_condition(int trip __attribute__((__unused__)))
{
	advance_at(1);
}

static void by_condition(unsigned int index)
{
	take_trips(index, call_by_condition, answer_by_condition);
}

static void call_by_channel(int trip)
{
	must(klo_send(task, channels[trip % CHANNELS], klo_int(trip), KLO_FOREVER));
	must(klo_recv(task, channels[CHANNELS], NULL, KLO_FOREVER));
}

static void answer_by_channel(int trip)
{
	const int ready = klo_watch_wait(task, watch, NULL, KLO_FOREVER);

	must(ready);
	must(klo_recv(task, channels[ready], NULL, 0));
	must(klo_send(task, channels[CHANNELS], klo_int(trip), KLO_FOREVER));
}

static void by_channels(unsigned int index)
{
	must(klo_watch_new(task, &watch));
	for (int i = 0; i <= CHANNELS; i++)
		channels[i] = session_lookup(channel_names[i]);
	for (int i = 0; i < CHANNELS; i++)
		must(klo_watch_add(task, watch, channels[i], KLO_CAN_RECV));
	take_trips(index, call_by_channel, answer_by_channel);
	must(klo_watch_close(task, watch));
}

static void call_by_eventfd(int trip)
{
	eventfd_t count;

	must(eventfd_write(eventfds[trip % CHANNELS], 1));
	must(eventfd_read(eventfds[CHANNELS], &count));
}

static void answer_by_eventfd(int trip __attribute__((__unused__)))
{
	struct epoll_event event;
	eventfd_t count;

	must(epoll_wait(epoll, &event, 1, -1));
	must(eventfd_read(event.data.fd, &count));
	must(eventfd_write(eventfds[CHANNELS], 1));
}

static void by_epoll(unsigned int index)
{
	epoll = epoll_create1(0);
	for (int i = 0; i < CHANNELS; i++)
		must(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfds[i],
			       &(struct epoll_event){ EPOLLIN, .data.fd = eventfds[i] }));
	take_trips(index, call_by_eventfd, answer_by_eventfd);
}

static void measure(const char *row, const char *sleepy_row, const char *who,
		    void (*work)(unsigned int index))
{
	lets_it_sleep = false;
	measure_report(row, who, session_race(2, work) / TRIPS, "ns");
	lets_it_sleep = true;
	session_race(2, work);
	measure_sort(shared->ns, SLEEPY_TRIPS);
	measure_report(sleepy_row, who, measure_percentile(shared->ns, SLEEPY_TRIPS, 0.5), "ns");
}

static void update_alone(unsigned int index __attribute__((__unused__)))
{
	session_start();
	for (int i = 0; i < ROUNDS; i++)
		advance_at(i % 2);
}

int main(void)
{
	static const char *const rows[][2] = {
		{ "round trip by a change of a variable", "the same, to a sleeping process, p50" },
		{ "round trip to a wait on 4 channels", "the same, to a sleeping wait, p50" },
	};
	pthread_condattr_t attributes;

	session_open();
	shared = measure_shared(sizeof(*shared));
	session_mutex_init(&shared->mutex, true);
	pthread_condattr_init(&attributes);
	pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_cond_init(&shared->changed, &attributes);
	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &cell));
	must(klo_publish(task, "cell", cell));
	for (int i = 0; i <= CHANNELS; i++) {
		eventfds[i] = eventfd(0, 0);
		must(klo_channel_new(task, klo_type_from(task, "chan<int>"), 1, &channels[i]));
		must(klo_publish(task, channel_names[i], channels[i]));
	}
	measure(rows[0][0], rows[0][1], "klosure (C)", by_cell);
	measure(rows[0][0], rows[0][1], "robust mutex and condition", by_condition);
	measure(rows[1][0], rows[1][1], "klosure (C)", by_channels);
	measure(rows[1][0], rows[1][1], "epoll", by_epoll);
	measure_report("update if a test holds, with no wait", "robust mutex and condition",
		       session_race(1, update_alone) / ROUNDS, "ns");
	klo_detach(task);
}
