// SPDX-License-Identifier: MIT
/* iceoryx, polled as in its own latency benchmark, with a daemon that lasts for the measurement. */
#include <err.h>
#include <fcntl.h>
#include <iceoryx_binding_c/api.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/api/transport.h"

static const char *const topics[] = { "ping", "pong" };
static pid_t daemon_pid;
static FILE *daemon_output;
static iox_pub_t publisher;
static iox_sub_t subscriber;

static void iceoryx_create(void)
{
	char line[256];
	int ends[2];

	if (pipe(ends) || (daemon_pid = fork()) < 0)
		err(1, "iox-roudi");
	if (!daemon_pid) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		execlp("iox-roudi", "iox-roudi", NULL);
		_exit(127);
	}
	close(ends[1]);
	daemon_output = fdopen(ends[0], "r");
	while (fgets(line, sizeof(line), daemon_output))
		if (strstr(line, "ready for clients"))
			return;
	/* Another may be running, which is not ours to use. */
	errx(1, "iox-roudi did not start");
}

static void iceoryx_destroy(void)
{
	kill(daemon_pid, SIGTERM);
	waitpid(daemon_pid, NULL, 0);
	fclose(daemon_output);
}

static void iceoryx_join(unsigned int side)
{
	static iox_pub_storage_t publisher_storage;
	static iox_sub_storage_t subscriber_storage;
	iox_pub_options_t publishing;
	iox_sub_options_t subscribing;

	/* It announces its log level on standard error. */
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	iox_runtime_init(topics[side]);
	iox_pub_options_init(&publishing);
	iox_sub_options_init(&subscribing);
	publisher = iox_pub_init(&publisher_storage, "bench", "trip", topics[side], &publishing);
	subscriber =
		iox_sub_init(&subscriber_storage, "bench", "trip", topics[!side], &subscribing);
	while (!iox_pub_has_subscribers(publisher) ||
	       iox_sub_get_subscription_state(subscriber) != SubscribeState_SUBSCRIBED)
		usleep(1000);
}

static void iceoryx_leave(void)
{
	iox_pub_deinit(publisher);
	iox_sub_deinit(subscriber);
}

static void iceoryx_send(unsigned int side __attribute__((unused)), uint64_t number)
{
	void *chunk;

	if (iox_pub_loan_chunk(publisher, &chunk, sizeof(number)) != AllocationResult_SUCCESS)
		_exit(1);
	memcpy(chunk, &number, sizeof(number));
	iox_pub_publish_chunk(publisher, chunk);
}

static uint64_t iceoryx_receive(unsigned int side __attribute__((unused)))
{
	const void *chunk;
	uint64_t number;

	while (iox_sub_take_chunk(subscriber, &chunk) != ChunkReceiveResult_SUCCESS)
		;
	memcpy(&number, chunk, sizeof(number));
	iox_sub_release_chunk(subscriber, chunk);
	return number;
}

const struct transport iceoryx_transport = {
	.name = "iceoryx",
	.create = iceoryx_create,
	.destroy = iceoryx_destroy,
	.join = iceoryx_join,
	.leave = iceoryx_leave,
	.send = iceoryx_send,
	.receive = iceoryx_receive,
};
