// SPDX-License-Identifier: GPL-2.0
/* The pages that members map: the status, which only the kernel writes, and the posts. */
#include <linux/vmalloc.h>

#include "internal.h"
#include "trace.h"

#define STATUS_SIZE PAGE_ALIGN(sizeof(struct klo_status))
#define POSTS_SIZE PAGE_ALIGN(sizeof(struct klo_posts))
#define POSTS_PGOFF (KLO_POSTS_OFFSET >> PAGE_SHIFT)

int klo_status_alloc(struct klo_domain *domain)
{
	/* vmalloc_user() would charge nobody. Any user can make this fail, so it logs nothing. */
	const gfp_t flags = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	void *pages = __vmalloc(STATUS_SIZE + POSTS_SIZE, flags);

	if (!pages)
		return -ENOMEM;
	domain->status = pages;
	domain->posts = pages + STATUS_SIZE;
	domain->status->features = KLO_FEATURE_WAITV |
				   (domain->track_cpu ? KLO_FEATURE_ON_CPU : 0) |
				   (KLO_RING_F_CANCEL ? KLO_FEATURE_RING_CANCEL : 0);
	return 0;
}

/* The mapping holds the file, and so the domain. */
static vm_fault_t status_fault(struct vm_fault *vmf)
{
	const struct klo_domain *domain = vmf->vma->vm_private_data;
	void *page;

	if (vmf->pgoff < STATUS_SIZE / PAGE_SIZE)
		page = (void *)domain->status + vmf->pgoff * PAGE_SIZE;
	else if (vmf->pgoff - POSTS_PGOFF < POSTS_SIZE / PAGE_SIZE)
		page = (void *)domain->posts + (vmf->pgoff - POSTS_PGOFF) * PAGE_SIZE;
	else
		return VM_FAULT_SIGBUS;
	vmf->page = vmalloc_to_page(page);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct status_vm_ops = {
	.fault = status_fault,
};

int klo_status_mmap(struct klo_domain *domain, struct vm_area_struct *vma)
{
	const bool is_posts = vma->vm_pgoff == POSTS_PGOFF;

	if (vma->vm_flags & (is_posts ? VM_EXEC : VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!(vma->vm_flags & VM_MAYSHARE) || (vma->vm_pgoff && !is_posts) ||
	    vma->vm_end - vma->vm_start > (is_posts ? POSTS_SIZE : STATUS_SIZE))
		return -EINVAL;

	/* Without VM_MAYWRITE, neither mprotect() nor a forced write can get at the status. */
	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND,
		     is_posts ? VM_MAYEXEC : VM_MAYWRITE | VM_MAYEXEC);
	vma->vm_private_data = domain;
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
	klo_wake(domain, KLO_GC_WAIT_ADDR, U32_MAX, false);
	return 0;
}
