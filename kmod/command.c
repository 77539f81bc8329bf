// SPDX-License-Identifier: GPL-2.0
/* Every command, for both ioctl() and io_uring: copy in, validate, do, copy out. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "internal.h"

#define KLO_WAIT_FLAGS \
	(KLO_WAIT_EVENTFD | KLO_WAIT_YIELD | KLO_WAIT_LEND | KLO_WAIT_COVER | KLO_WAIT_ABORT)

static bool check_slot(struct klo_task_id *id)
{
	if (id->slot >= KLO_MAX_TASKS)
		return false;
	id->slot = array_index_nospec(id->slot, KLO_MAX_TASKS);
	return true;
}

static bool check_optional_task(struct klo_task_id *id)
{
	return id->generation ? check_slot(id) : !id->slot;
}

/* Writing it back at once shows that the result can be delivered, before anything changes. */
static int copy_in_out(void *args, void __user *arg, size_t size)
{
	return copy_from_user(args, arg, size) || copy_to_user(arg, args, size) ? -EFAULT : 0;
}

static int do_attach(const struct klo_call *call)
{
	struct klo_attach_args args;

	if (copy_from_user(&args, call->arg, sizeof(args)))
		return -EFAULT;
	if (args.abi_version != KLO_ABI_VERSION)
		return -EPROTO;
	if (args.flags)
		return -EINVAL;
	return klo_attach(call->client, args.heap_fd);
}

static int do_register(const struct klo_call *call)
{
	struct klo_task_id id;
	int err;

	if (copy_in_out(&id, call->arg, sizeof(id)))
		return -EFAULT;
	if (!check_slot(&id))
		return -EINVAL;
	err = klo_register(call->client, &id);
	if (err || !copy_to_user(call->arg, &id, sizeof(id)))
		return err;
	klo_unregister(call->client->domain, id);
	return -EFAULT;
}

static int do_with_task(const struct klo_call *call,
			int (*action)(struct klo_domain *domain, struct klo_task_id id))
{
	struct klo_task_id id;

	if (copy_from_user(&id, call->arg, sizeof(id)))
		return -EFAULT;
	if (!id.generation || !check_slot(&id))
		return -EINVAL;
	return action(call->client->domain, id);
}

static bool check_word(unsigned int number, const struct klo_wait_args *args)
{
	if (number == KLO_IOC_GC_WAIT)
		return args->addr == KLO_GC_WAIT_ADDR && args->size == sizeof(u64);
	if (args->addr == KLO_GC_WAIT_ADDR)
		return false;
	if (args->size == sizeof(u8))
		return args->value <= U8_MAX;
	return args->size == sizeof(u32) && args->value <= U32_MAX &&
	       IS_ALIGNED(args->addr, sizeof(u32));
}

static bool check_wait(const struct klo_call *call, struct klo_wait_args *args)
{
	if (call->cmd && (args->flags & KLO_WAIT_EVENTFD))
		return false;
	return !(args->flags & ~KLO_WAIT_FLAGS) && !args->reserved &&
	       (!args->eventfd || (args->flags & KLO_WAIT_EVENTFD)) &&
	       check_word(call->number, args) && check_optional_task(&args->owner) &&
	       check_optional_task(&args->self);
}

/* The other waits take the first part of what KLO_IOC_WAITV does. */
static int do_wait(const struct klo_call *call)
{
	struct klo_waitv_args args;

	if (copy_struct_from_user(&args, sizeof(args), call->arg, _IOC_SIZE(call->number)))
		return -EFAULT;
	if (!check_wait(call, &args.wait) || args.more_count >= KLO_MAX_WORDS ||
	    !args.more != !args.more_count || !args.wake_addr != !args.wake_count)
		return -EINVAL;
	if (call->cmd)
		return klo_ring_wait(call, &args);
	if (args.wait.flags & KLO_WAIT_EVENTFD)
		return klo_wait_eventfd(call->client, &args);
	return klo_wait_blocking(call->client, &args);
}

static int do_wake(const struct klo_call *call)
{
	struct klo_wake_args args;

	if (copy_from_user(&args, call->arg, sizeof(args)))
		return -EFAULT;
	if (args.flags || !args.count || args.addr == KLO_GC_WAIT_ADDR)
		return -EINVAL;
	return klo_wake(call->client->domain, args.addr, args.count, false);
}

static int do_cancel(const struct klo_call *call)
{
	u64 tag;

	if (copy_from_user(&tag, call->arg, sizeof(tag)))
		return -EFAULT;
	if (!tag)
		return -EINVAL;
	return klo_cancel(call->client, tag) ? 0 : -ENOENT;
}

static int do_gc_transition(const struct klo_call *call)
{
	enum klo_gc_op op = _IOC_NR(call->number) - _IOC_NR(KLO_IOC_GC(0));
	struct klo_gc_args args;
	int err;

	if (copy_in_out(&args, call->arg, sizeof(args)))
		return -EFAULT;
	if (args.payload > KLO_GC_PAYLOAD_MAX)
		return -EINVAL;
	err = klo_gc_transition(call->client->domain, op, &args);
	return copy_to_user(call->arg, &args, sizeof(args)) ? -EFAULT : err;
}

static int do_attached(const struct klo_call *call)
{
	struct klo_domain *domain = call->client->domain;

	klo_count(domain, KLO_COUNT_COMMANDS);
	switch (call->number) {
	case KLO_IOC_DETACH:
		if (call->arg)
			return -EINVAL;
		klo_detach(call->client);
		return 0;
	case KLO_IOC_REGISTER:
		return do_register(call);
	case KLO_IOC_UNREGISTER:
		return do_with_task(call, klo_unregister);
	case KLO_IOC_WAIT:
	case KLO_IOC_WAITV:
	case KLO_IOC_GC_WAIT:
		return do_wait(call);
	case KLO_IOC_WAKE:
		return do_wake(call);
	case KLO_IOC_CANCEL:
		return do_cancel(call);
	case KLO_IOC_INTERRUPT:
		return do_with_task(call, klo_interrupt);
	case KLO_IOC_YIELD:
		return do_with_task(call, klo_yield);
	case KLO_IOC_BARRIER:
		return call->arg ? -EINVAL : klo_barrier(domain);
	case KLO_IOC_GC(0)... KLO_IOC_GC(KLO_GC_OP_COUNT - 1):
		return do_gc_transition(call);
	default:
		return -ENOTTY;
	}
}

/*
 * Can it wait for a grace period, a lock that is held for long or another thread's time slice? The
 * others wait for only memory and short locks. KLO_IOC_REGISTER locks the caller's address space, as a
 * page fault does, and only the caller's own thread can make it.
 */
bool klo_command_blocks(unsigned int number)
{
	return number == KLO_IOC_ATTACH || number == KLO_IOC_DETACH || number == KLO_IOC_YIELD;
}

int klo_command(const struct klo_call *call)
{
	if (_IOC_TYPE(call->number) != KLO_IOC_TYPE)
		return -ENOTTY;
	if (call->number == KLO_IOC_ATTACH)
		return do_attach(call);
	if (!klo_client_domain(call->client) || READ_ONCE(call->client->detached))
		return -ENOTCONN;
	return do_attached(call);
}
