// SPDX-License-Identifier: MIT
/*
 * One process sends and another answers, each on its own CPU. Every trip is timed alone, so each
 * figure includes one reading of the clock. With $KLOSURE_LATENCIES naming a file, the whole
 * distributions are appended to it for plotting.
 */
#include <err.h>
#include <math.h>
#include <stdlib.h>

#include "bench/api/session.h"
#include "bench/api/transport.h"

#define TRIPS 100000
#define WARM_UP 10000
#define BUFFER_BYTES (4 << 20)

static const char script[] =
	"fn make_sides() -> [fn(int) -> [int]] {\n"
	"    let requests: chan<fn() -> int> = chan(16);\n"
	"    let replies: chan<int> = chan(16);\n"
	"    let ask = |trips: int| -> [int] {\n"
	"        var times = [0; trips];\n"
	"        for i in 0..trips {\n"
	"            let start = now_ns();\n"
	"            requests.send(|| i + 1);\n"
	"            assert(replies.recv()! == i + 1);\n"
	"            times[i] = now_ns() - start;\n"
	"        }\n"
	"        times\n"
	"    };\n"
	"    [ask, |trips| { for i in 0..trips { replies.send(requests.recv()!()); } [] }]\n"
	"}\n";

static const char *const inbox_names[] = { "inbox 0", "inbox 1" };
static struct klo_value inboxes[2];
static const struct klo_type *message_type;
static const struct klo_function *giver;
static const struct transport *transport;
static double *samples;

static void create_inboxes(const char *first_type, const char *second_type)
{
	for (int side = 0; side < 2; side++) {
		must(klo_channel_new(task, klo_type_from(task, side ? second_type : first_type), 16,
				     &inboxes[side]));
		must(klo_publish(task, inbox_names[side], inboxes[side]));
	}
}

static void find_inboxes(unsigned int side __attribute__((unused)))
{
	inboxes[0] = session_lookup(inbox_names[0]);
	inboxes[1] = session_lookup(inbox_names[1]);
	message_type = klo_type_from(task, "[u64]");
}

static void number_create(void)
{
	create_inboxes("chan<int>", "chan<int>");
}

static void number_send(unsigned int side, u64 number)
{
	must(klo_send(task, inboxes[!side], klo_int((s64)number), KLO_FOREVER));
}

static u64 number_receive(unsigned int side)
{
	struct klo_value message;

	must(klo_recv(task, inboxes[side], &message, KLO_FOREVER));
	return message.bits;
}

/* Side 0 borrows a buffer and writes its first word; side 1 reads that, and answers a number. */
static void buffer_create(void)
{
	create_inboxes("chan<int>", "chan<[u64]>");
}

static void buffer_send(unsigned int side, u64 number)
{
	struct klo_value buffer;
	void *words;

	if (side) {
		number_send(side, number);
		return;
	}
	must(klo_buffer_new(task, message_type, BUFFER_BYTES / sizeof(u64), &buffer, &words));
	*(u64 *)words = number;
	must(klo_send(task, inboxes[1], buffer, KLO_FOREVER));
}

/* The last message is released while the other side has the turn, as a server would do it. */
static struct klo_value next_message(void)
{
	static struct klo_value message;

	klo_release(task, message);
	must(klo_recv(task, inboxes[1], &message, KLO_FOREVER));
	return message;
}

static u64 buffer_receive(unsigned int side)
{
	const void *words;

	if (!side)
		return number_receive(side);
	must(klo_view(task, next_message(), &words));
	return *(const u64 *)words;
}

static int give_capture(struct klo_task *caller __attribute__((unused)), struct klo_frame *frame)
{
	frame->result = frame->captures[0];
	return 0;
}

static void closure_create(void)
{
	const struct klo_native native = { "give", "fn() -> int", "|number: int|", give_capture,
					   NULL };

	must(klo_register(task, &native, &giver));
	create_inboxes("chan<int>", "chan<fn() -> int>");
}

static void closure_send(unsigned int side, u64 number)
{
	struct klo_value capture = klo_int((s64)number), closure;

	if (side) {
		number_send(side, number);
		return;
	}
	must(klo_closure_new(task, giver, &capture, 1, &closure));
	must(klo_send(task, inboxes[1], closure, KLO_FOREVER));
}

static u64 closure_receive(unsigned int side)
{
	struct klo_value result;

	if (!side)
		return number_receive(side);
	must(klo_call(task, next_message(), NULL, 0, &result));
	return result.bits;
}

static const struct transport klosure_transports[] = {
	{ "klosure (8 bytes, C)", number_create, NULL, find_inboxes, NULL, number_send,
	  number_receive },
	{ "klosure (4 MB buffer, C)", buffer_create, NULL, find_inboxes, NULL, buffer_send,
	  buffer_receive },
	{ "klosure (fresh closure, C)", closure_create, NULL, find_inboxes, NULL, closure_send,
	  closure_receive },
};

static void play(unsigned int side)
{
	if (transport->join)
		transport->join(side);
	session_start();
	for (u64 i = 0; side && i < WARM_UP + TRIPS; i++)
		transport->send(side, transport->receive(side) + 1);
	for (u64 i = 0; !side && i < WARM_UP + TRIPS; i++) {
		u64 start = measure_now_ns();

		transport->send(side, i);
		if (transport->receive(side) != i + 1)
			errx(1, "%s: wrong answer", transport->name);
		samples[i] = (double)(measure_now_ns() - start);
	}
	if (transport->leave)
		transport->leave();
}

static void play_script(unsigned int side)
{
	struct klo_value player, trips = klo_int(WARM_UP + TRIPS), times;
	const void *items;
	s64 count;

	must(klo_get(task, session_lookup("sides"), klo_int(side), &player));
	session_start();
	must(klo_call(task, player, &trips, 1, &times));
	must(count = klo_view(task, times, &items));
	for (s64 i = 0; i < count; i++)
		samples[i] = (double)((const s64 *)items)[i];
}

static void report(const char *who)
{
	const char *path = getenv("KLOSURE_LATENCIES");
	FILE *file = path ? fopen(path, "a") : NULL;
	double *timed = samples + WARM_UP;

	measure_sort(timed, TRIPS);
	measure_report("round trip, p50", who, measure_percentile(timed, TRIPS, 0.5), "ns");
	measure_report("round trip, p99", who, measure_percentile(timed, TRIPS, 0.99), "ns");
	/* In nines: 2 is the 99th percentile. */
	for (int tenths = 0; file && tenths <= 40; tenths++)
		fprintf(file, "%s\t%.1f\t%.0f\n", who, tenths / 10.0,
			measure_percentile(timed, TRIPS, 1 - pow(10, -tenths / 10.0)));
	if (file)
		fclose(file);
}

static void measure(const struct transport *measured)
{
	transport = measured;
	if (transport->create)
		transport->create();
	session_race(2, play);
	if (transport->destroy)
		transport->destroy();
	report(transport->name);
}

int main(void)
{
	struct klo_value sides;

	session_open();
	samples = measure_shared((WARM_UP + TRIPS) * sizeof(*samples));
	measure(&cache_line_transport);
	for (size_t i = 0; i < ARRAY_SIZE(klosure_transports); i++)
		measure(&klosure_transports[i]);

	session_publish_function(script, "make_sides");
	must(klo_call(task, session_lookup("make_sides"), NULL, 0, &sides));
	must(klo_publish(task, "sides", sides));
	session_race(2, play_script);
	report("klosure (fresh closure, script)");

	measure(&ck_ring_transport);
	measure(&iceoryx_transport);
	measure(&socket_transport);
	measure(&boost_transport);
	klo_detach(task);
	return 0;
}
