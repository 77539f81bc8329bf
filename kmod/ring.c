// SPDX-License-Identifier: GPL-2.0
/* IORING_OP_URING_CMD: the way in, and waits that end as completions. */
#include <linux/sched/signal.h>

#include "internal.h"

/* In io_uring_cmd.flags, whose top byte user space cannot set: the pdu has the argument. */
#define HANDED_TO_WORKER BIT(24)
#define USER_FLAGS GENMASK(23, 0)

union pdu {
	struct klo_waiter *waiter;
	void __user *arg;
};

static union pdu *pdu_of(struct io_uring_cmd *cmd)
{
	BUILD_BUG_ON(sizeof(union pdu) > sizeof(cmd->pdu));
	return (union pdu *)cmd->pdu;
}

/* io_uring may ask for a cancel until the command is done, so the waiter outlives that. */
static void post_completion(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct klo_waiter *waiter = pdu_of(cmd)->waiter;

	klo_ring_done(cmd, waiter->result, issue_flags);
	klo_waiter_free(waiter);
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

int klo_ring_wait(const struct klo_call *call, const struct klo_waitv_args *args)
{
	struct klo_waiter *waiter = klo_waiter_new(call->client, args);
	int err;

	if (IS_ERR(waiter))
		return PTR_ERR(waiter);
	waiter->cmd = call->cmd;
	waiter->complete = complete_in_submitter;
	pdu_of(call->cmd)->waiter = waiter;

	/*
	 * Once queued, the command can complete at any moment, so it is marked first. A cancel that
	 * comes in between finds nothing to do, and io_uring repeats it.
	 */
	io_uring_cmd_mark_cancelable(call->cmd, call->issue_flags);
	err = bound_wait(waiter) ?: klo_waiter_begin(waiter);
	if (err) {
		/* A marked command may not simply return, and -EAGAIN would ask for a retry. */
		waiter->result = err;
		complete_in_submitter(waiter);
	}
	return -EIOCBQUEUED;
}

/* The payload is in the ring, where user space can change it, or reuse it before a worker runs. */
static int read_argument(struct io_uring_cmd *cmd)
{
	const struct klo_uring_cmd *payload = klo_ring_payload(cmd);

	if (cmd->flags & HANDED_TO_WORKER)
		return 0;
	if ((cmd->flags & USER_FLAGS) || READ_ONCE(payload->reserved))
		return -EINVAL;
	pdu_of(cmd)->arg = u64_to_user_ptr(READ_ONCE(payload->arg));
	return 0;
}

int klo_ring_command(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct klo_call call = {
		.client = cmd->file->private_data,
		.number = cmd->cmd_op,
		.cmd = cmd,
		.issue_flags = issue_flags,
	};
	int result;

	if (issue_flags & KLO_RING_F_CANCEL) {
		klo_waiter_end(pdu_of(cmd)->waiter, -ECANCELED);
		return 0;
	}
	if (klo_ring_is_polled(cmd, issue_flags))
		return -EOPNOTSUPP;
	if (read_argument(cmd))
		return -EINVAL;
	if ((issue_flags & IO_URING_F_NONBLOCK) && klo_command_blocks(call.number)) {
		cmd->flags |= HANDED_TO_WORKER;
		return -EAGAIN;
	}
	call.arg = pdu_of(cmd)->arg;
	result = klo_command(&call);
	if (result <= 0)
		return result;

	/* Linux 6.1 takes a returned count for a failure, and on a worker thread never posts it. */
	klo_ring_done(cmd, result, issue_flags);
	return -EIOCBQUEUED;
}
