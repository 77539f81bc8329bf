// SPDX-License-Identifier: MIT
/*
 * What the module's scheduler hook adds to a context switch between two processes that are no
 * members. It needs root, to set track_cpu. Under `scripts/guest --icount`, a ns is an instruction.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/klosure.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"

#define PARAMETER "/sys/module/klosure/parameters/track_cpu"
#define ROUNDS 200
#define SAMPLES 50

/* Two real-time processes that yield in turn: the shortest switch there is, and always the same. */
static double switch_ns(void)
{
	double samples[SAMPLES];
	pid_t other = fork();

	if (other < 0)
		err(1, "fork");
	if (!other)
		for (;;)
			sched_yield();
	for (int i = 0; i < SAMPLES; i++) {
		u64 start = measure_now_ns();

		for (int round = 0; round < ROUNDS; round++)
			sched_yield();
		samples[i] = (double)(measure_now_ns() - start) / (2 * ROUNDS);
	}
	kill(other, SIGKILL);
	waitpid(other, NULL, 0);
	measure_sort(samples, SAMPLES);
	return samples[0];
}

static void make_domain(int parameter, char track_cpu)
{
	struct klo_attach_args args = { KLO_ABI_VERSION, memfd_create("heap", 0), 0 };

	if (pwrite(parameter, &track_cpu, 1, 0) != 1)
		err(1, PARAMETER);
	if (ioctl(open(KLO_DEVICE_PATH, O_RDWR), KLO_IOC_ATTACH, &args))
		err(1, KLO_DEVICE_PATH);
}

int main(void)
{
	const char *row = "an unrelated context switch";
	int parameter = open(PARAMETER, O_RDWR);
	char setting;

	if (parameter < 0 || read(parameter, &setting, 1) != 1) {
		warnx("not measured: it needs the module, and root");
		return 0;
	}
	measure_pin(0);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		err(1, "SCHED_FIFO");
	measure_report(row, "no run", switch_ns(), "ns");
	make_domain(parameter, 'N');
	measure_report(row, "track_cpu=0", switch_ns(), "ns");
	make_domain(parameter, 'Y');
	measure_report(row, "klosure", switch_ns(), "ns");
	return pwrite(parameter, &setting, 1, 0) != 1;
}
