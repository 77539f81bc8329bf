// SPDX-License-Identifier: GPL-2.0
/* IORING_OP_URING_CMD: the way in, and waits that end as completions. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

static struct klo_waiter **waiter_of(struct io_uring_cmd *cmd)
{
	BUILD_BUG_ON(sizeof(struct klo_waiter *) > sizeof(cmd->pdu));
	return (struct klo_waiter **)cmd->pdu;
}

/* io_uring may ask for a cancel until the command is done, so the waiter outlives that. */
static void post_completion(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct klo_waiter *waiter = *waiter_of(cmd);

	klo_ring_done(cmd, waiter->result, issue_flags);
	kfree(waiter);
}

KLO_DEFINE_RING_WORK(completion_work, post_completion)

/* The last use of the waiter under wait_lock: the submitter may free it at once. */
static void complete_in_submitter(struct klo_waiter *waiter)
{
	io_uring_cmd_complete_in_task(waiter->cmd, completion_work);
}

/* An SQPOLL thread has taken its fatal signal by the time that it waits for its commands. */
static bool process_is_leaving(void)
{
	return current->in_execve || READ_ONCE(current->signal->group_exec_task) ||
	       (READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT);
}

/*
 * Where io_uring cannot cancel a command, exec waits for it unkillably and a closed ring lingers.
 * There a wait is cut short, and exec and exit refuse the next in a chain.
 */
static int bound_wait(struct klo_waiter *waiter)
{
	if (KLO_RING_F_CANCEL)
		return 0;
	if (waiter->args.timeout_ns > KLO_RING_WAIT_BOUND_NS) {
		waiter->deadline.expires = ktime_add_ns(ktime_get(), KLO_RING_WAIT_BOUND_NS);
		waiter->expiry_result = -EAGAIN;
	}
	return process_is_leaving() ? -ECANCELED : 0;
}

int klo_ring_wait(const struct klo_call *call, const struct klo_wait_args *args)
{
	struct klo_waiter *waiter = kmalloc(sizeof(*waiter), GFP_KERNEL_ACCOUNT);
	int err;

	if (!waiter)
		return -ENOMEM;
	klo_waiter_init(waiter, call->client, args);
	waiter->cmd = call->cmd;
	waiter->complete = complete_in_submitter;
	*waiter_of(call->cmd) = waiter;

	/*
	 * Once queued, the command can complete at any moment, so it is marked first. A cancel that
	 * comes in between finds nothing to do, and io_uring repeats it.
	 */
	io_uring_cmd_mark_cancelable(call->cmd, call->issue_flags);
	err = bound_wait(waiter) ?: klo_waiter_queue(waiter);
	if (err) {
		/* A marked command may not simply return, and -EAGAIN would ask for a retry. */
		waiter->result = err;
		complete_in_submitter(waiter);
	}
	return -EIOCBQUEUED;
}

int klo_ring_command(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct klo_call call = {
		.client = cmd->file->private_data,
		.number = cmd->cmd_op,
		.cmd = cmd,
		.issue_flags = issue_flags,
	};
	const struct klo_uring_cmd *payload;
	int result;

	if (issue_flags & KLO_RING_F_CANCEL) {
		klo_waiter_end(*waiter_of(cmd), -ECANCELED);
		return 0;
	}
	if (issue_flags & IO_URING_F_IOPOLL)
		return -EOPNOTSUPP;

	/* The payload is in the ring, where user space can change it. */
	payload = klo_ring_payload(cmd);
	if (cmd->flags || READ_ONCE(payload->reserved))
		return -EINVAL;
	call.arg = u64_to_user_ptr(READ_ONCE(payload->arg));
	result = klo_command(&call);
	if (result <= 0)
		return result;

	/* Linux 6.1 takes a returned count for a failure, and on a worker thread never posts it. */
	klo_ring_done(cmd, result, issue_flags);
	return -EIOCBQUEUED;
}
