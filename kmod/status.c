// SPDX-License-Identifier: GPL-2.0
/* The status pages, which only the kernel writes, and the GC status word in them. */
#include <linux/vmalloc.h>

#include "internal.h"
#include "trace.h"

#define STATUS_SIZE PAGE_ALIGN(sizeof(struct klo_status))

struct klo_status *klo_status_alloc(bool track_cpu)
{
	/* vmalloc_user() would charge nobody. Any user can make this fail, so it logs nothing. */
	const gfp_t flags = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	struct klo_status *status = __vmalloc(STATUS_SIZE, flags);

	if (status)
		status->features = (track_cpu ? KLO_FEATURE_ON_CPU : 0) |
				   (KLO_RING_F_CANCEL ? KLO_FEATURE_RING_CANCEL : 0);
	return status;
}

/* The mapping holds the file, and so the domain. */
static vm_fault_t status_fault(struct vm_fault *vmf)
{
	char *status = vmf->vma->vm_private_data;

	if (vmf->pgoff >= STATUS_SIZE / PAGE_SIZE)
		return VM_FAULT_SIGBUS;
	vmf->page = vmalloc_to_page(status + vmf->pgoff * PAGE_SIZE);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct status_vm_ops = {
	.fault = status_fault,
};

int klo_status_mmap(struct klo_domain *domain, struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff ||
	    vma->vm_end - vma->vm_start > STATUS_SIZE)
		return -EINVAL;

	/* Without VM_MAYWRITE, neither mprotect() nor a forced write can get at the pages. */
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND, VM_MAYWRITE | VM_MAYEXEC);
	vma->vm_private_data = domain->status;
	vma->vm_ops = &status_vm_ops;
	return 0;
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
