// SPDX-License-Identifier: MIT
/*
 * member_prog [COMMAND...]: makes a domain, does one thing of each sort that is traced, prints the
 * domain's features, and stays a member while COMMAND runs.
 */
#include <stdio.h>

#include "kmod/device.h"

int main(int argc, char **argv)
{
	struct klo_wait_args args;
	struct device device;
	pid_t pid;

	device_create(&device);
	device_register(&device, 7);
	args = wait_on(device.words);
	args.timeout_ns = NS_PER_MS;
	device_ioctl(device.fd, KLO_IOC_WAIT, &args);
	device_wake(&device, device.words, 1);
	device_ioctl(device.fd, KLO_IOC_GC(KLO_GC_SET_INITIALIZED),
		     &(struct klo_gc_args){ KLO_GC_ANY, 0 });
	printf("on-cpu %s\n", device.status->features & KLO_FEATURE_ON_CPU ? "kept" : "not kept");
	fflush(stdout);
	if (argc < 2)
		return 0;
	pid = child_fork();
	if (!pid)
		_exit(execvp(argv[1], argv + 1) ? 127 : 0);
	return child_status(pid);
}
