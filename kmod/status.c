// SPDX-License-Identifier: GPL-2.0
/* The status pages, which only the kernel writes, and the GC status word in them. */
#include <linux/vmalloc.h>

#include "internal.h"
#include "trace.h"

#define STATUS_SIZE PAGE_ALIGN(sizeof(struct klo_status))

struct klo_status *klo_status_alloc(bool track_cpu)
{
	/* vmalloc_user() would charge nobody. */
	struct klo_status *status = __vmalloc(STATUS_SIZE, GFP_KERNEL_ACCOUNT | __GFP_ZERO);

	if (status)
		status->features = (track_cpu ? KLO_FEATURE_ON_CPU : 0) |
				   (KLO_RING_F_CANCEL ? KLO_FEATURE_RING_CANCEL : 0);
	return status;
}

int klo_status_mmap(struct klo_domain *domain, struct vm_area_struct *vma)
{
	unsigned long size = vma->vm_end - vma->vm_start, offset;
	int err = 0;

	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff || size > STATUS_SIZE)
		return -EINVAL;

	/* Without VM_MAYWRITE, neither mprotect() nor a forced write can get at the pages. */
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND, VM_MAYWRITE | VM_MAYEXEC);
	for (offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page((char *)domain->status + offset));
	return err;
}

int klo_gc_transition(struct klo_domain *domain, enum klo_gc_op op, struct klo_gc_args *args)
{
	u64 expected = args->status, next;

	args->status = READ_ONCE(domain->status->gc);
	do {
		next = klo_gc_next(args->status, op, args->payload);
		if (next == KLO_GC_ANY || (expected != KLO_GC_ANY && expected != args->status))
			return -EBUSY;
	} while (!try_cmpxchg64(&domain->status->gc, &args->status, next));

	klo_count(domain, KLO_COUNT_TRANSITIONS);
	trace_klosure_transition(domain->id, args->status, next);
	klo_wake(domain, KLO_GC_WAIT_ADDR, U32_MAX);
	return 0;
}
