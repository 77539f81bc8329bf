// SPDX-License-Identifier: GPL-2.0
/* /dev/klosure: the file's operations, and loading and unloading. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct workqueue_struct *klo_workqueue;

static const char *const counter_names[KLO_COUNTERS] = {
	[KLO_COUNT_COMMANDS] = "commands",   [KLO_COUNT_SLEEPS] = "sleeps",
	[KLO_COUNT_WOKEN] = "woken",	     [KLO_COUNT_TIMED_OUT] = "timed-out",
	[KLO_COUNT_CANCELED] = "canceled",   [KLO_COUNT_OWNER_DIED] = "owner-died",
	[KLO_COUNT_DEATHS] = "deaths",	     [KLO_COUNT_YIELDS] = "yields",
	[KLO_COUNT_BARRIERS] = "barriers",   [KLO_COUNT_TRANSITIONS] = "transitions",
	[KLO_COUNT_HAND_OFFS] = "hand-offs", [KLO_COUNT_LATE_POSTS] = "late-posts",
	[KLO_COUNT_LOANS] = "loans",
};

static int klo_open(struct inode *inode, struct file *file)
{
	struct klo_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return -ENOMEM;
	mutex_init(&client->attach_lock);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int klo_release(struct inode *inode, struct file *file)
{
	struct klo_client *client = file->private_data;

	if (client->domain)
		klo_client_leave(client);
	mutex_destroy(&client->attach_lock);
	kfree(client);
	return 0;
}

static long klo_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	struct klo_call call = {
		.client = file->private_data,
		.number = number,
		.arg = (void __user *)arg,
	};

	return klo_command(&call);
}

static int klo_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct klo_client *client = file->private_data;
	struct klo_domain *domain = klo_client_domain(client);

	if (!domain || READ_ONCE(client->detached))
		return -ENOTCONN;
	return klo_status_mmap(domain, vma);
}

static void klo_show_fdinfo(struct seq_file *m, struct file *file)
{
	struct klo_domain *domain = klo_client_domain(file->private_data);
	unsigned int tasks = 0, i;

	if (!domain)
		return;
	for (i = 0; i < KLO_MAX_TASKS; i++)
		tasks += (u32)READ_ONCE(domain->status->tasks[i].life) == KLO_TASK_LIVE;
	seq_printf(m, "klosure-domain:\t%llu\n", domain->id);
	seq_printf(m, "klosure-tasks:\t%u\n", tasks);
	seq_printf(m, "klosure-waiters:\t%u\n", READ_ONCE(domain->waiter_count));
	for (i = 0; i < KLO_COUNTERS; i++)
		seq_printf(m, "klosure-%s:\t%ld\n", counter_names[i],
			   atomic_long_read(&domain->counters[i]));
}

static const struct file_operations klo_fops = {
	.owner = THIS_MODULE,
	.open = klo_open,
	.release = klo_release,
	.unlocked_ioctl = klo_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.uring_cmd = klo_ring_command,
	.mmap = klo_mmap,
	.show_fdinfo = klo_show_fdinfo,
};

static struct miscdevice klo_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "klosure",
	.fops = &klo_fops,
};

static int __init klo_init(void)
{
	int err = klo_hooks_init() ?: klo_lend_init();

	if (err)
		return err;
	/* Unbound, so that a real-time thread on one CPU holds up no time-out or death. */
	klo_workqueue = alloc_workqueue("klosure", WQ_HIGHPRI | WQ_UNBOUND, 0);
	err = klo_workqueue ? misc_register(&klo_device) : -ENOMEM;
	if (!err)
		return 0;
	if (klo_workqueue)
		destroy_workqueue(klo_workqueue);
	klo_lend_exit();
	return err;
}

/* No file is open, but members may still be on their way out, and hold domains and hooks. */
static void __exit klo_exit(void)
{
	misc_deregister(&klo_device);
	tracepoint_synchronize_unregister(); /* a hook that saw a death has queued its work */
	flush_workqueue(klo_workqueue);	     /* which has run, or a notifier has taken it */
	klo_members_exit();		     /* every member is retired */
	rcu_barrier();			     /* and queued to be freed */
	flush_workqueue(klo_workqueue);	     /* no timer is left to queue more work */
	destroy_workqueue(klo_workqueue);    /* the last domain has dropped the hooks */
	klo_hooks_exit();
	klo_lend_exit();
}

module_init(klo_init);
module_exit(klo_exit);

MODULE_DESCRIPTION("Waits, priority lending and death notice for processes that share a heap");
MODULE_LICENSE("GPL");
