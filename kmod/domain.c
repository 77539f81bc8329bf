// SPDX-License-Identifier: GPL-2.0
/* Domains, found by their heap file's inode, and the clients that attach to them. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "internal.h"

static bool track_cpu = true;
module_param(track_cpu, bool, 0644);
MODULE_PARM_DESC(track_cpu, "Follow the scheduler for spins, posts and loans, in new runs");

static DEFINE_MUTEX(domains_lock);
static DEFINE_HASHTABLE(domains, 6); /* domains_lock */
static u64 last_domain_id;	     /* domains_lock */

static void domain_free(struct kref *ref)
{
	struct klo_domain *domain = container_of(ref, struct klo_domain, ref);

	klo_queue_destroy(domain);
	xa_destroy(&domain->members); /* a store that failed can leave an empty node */
	klo_hooks_put(domain->track_cpu);
	vfree(domain->status);
	mutex_destroy(&domain->members_lock);
	kfree(domain);
}

void klo_domain_put(struct klo_domain *domain)
{
	might_sleep();
	kref_put(&domain->ref, domain_free);
}

static unsigned int domains_made_by(kuid_t user)
{
	struct klo_domain *domain;
	unsigned int count = 0, bucket;

	lockdep_assert_held(&domains_lock);
	hash_for_each(domains, bucket, domain, node)
		count += uid_eq(domain->creator, user);
	return count;
}

static struct klo_domain *domain_create(const struct inode *inode)
{
	struct klo_domain *domain;
	int err = -ENOMEM;

	domain = kzalloc(sizeof(*domain), GFP_KERNEL_ACCOUNT);
	if (!domain)
		return ERR_PTR(-ENOMEM);
	domain->track_cpu = READ_ONCE(track_cpu);
	if (klo_status_alloc(domain))
		goto free_domain;
	err = klo_hooks_get(domain->track_cpu);
	if (err)
		goto free_status;

	kref_init(&domain->ref);
	domain->inode = inode;
	domain->creator = current_uid();
	mutex_init(&domain->members_lock);
	xa_init_flags(&domain->members, XA_FLAGS_ACCOUNT);
	klo_queue_init(domain);
	return domain;

free_status:
	vfree(domain->status);
free_domain:
	kfree(domain);
	return ERR_PTR(err);
}

static struct klo_domain *domain_find(const struct inode *inode)
{
	struct klo_domain *domain;

	lockdep_assert_held(&domains_lock);
	hash_for_each_possible(domains, domain, node, (unsigned long)inode) {
		if (domain->inode == inode) {
			kref_get(&domain->ref);
			return domain;
		}
	}
	return NULL;
}

static struct klo_domain *domain_insert(struct klo_domain *domain)
{
	lockdep_assert_held(&domains_lock);
	if (domains_made_by(domain->creator) >= KLO_MAX_DOMAINS)
		return ERR_PTR(-EDQUOT);
	domain->id = ++last_domain_id;
	hash_add(domains, &domain->node, (unsigned long)domain->inode);
	return domain;
}

/* Adds a client to the domain of @inode, or else to @spare, which may be NULL. */
static struct klo_domain *domain_enter(const struct inode *inode, struct klo_domain *spare)
{
	struct klo_domain *domain;

	mutex_lock(&domains_lock);
	domain = domain_find(inode);
	if (!domain && spare)
		domain = domain_insert(spare);
	if (!IS_ERR_OR_NULL(domain))
		domain->clients++;
	mutex_unlock(&domains_lock);
	return domain;
}

/* A charged allocation can be throttled for seconds, so none is made under domains_lock. */
static struct klo_domain *domain_join(const struct inode *inode)
{
	struct klo_domain *domain = domain_enter(inode, NULL), *spare;

	if (domain)
		return domain;
	spare = domain_create(inode);
	if (IS_ERR(spare))
		return spare;
	domain = domain_enter(inode, spare);
	if (domain != spare)
		klo_domain_put(spare);
	return domain;
}

static int attach_to(struct klo_client *client, struct file *heap)
{
	const fmode_t needed = FMODE_READ | FMODE_WRITE;
	struct klo_domain *domain;

	lockdep_assert_held(&client->attach_lock);
	if (client->domain)
		return -EISCONN;
	if ((heap->f_mode & needed) != needed || !S_ISREG(file_inode(heap)->i_mode))
		return -EBADF;
	domain = domain_join(file_inode(heap));
	if (IS_ERR(domain))
		return PTR_ERR(domain);

	/* The path and not the file, whose locks must go when user space closes it. */
	client->heap = heap->f_path;
	path_get(&client->heap);
	/* Pairs with klo_client_domain(). */
	smp_store_release(&client->domain, domain);
	return 0;
}

int klo_attach(struct klo_client *client, int heap_fd)
{
	struct file *heap = fget(heap_fd);
	int err;

	if (!heap)
		return -EBADF;
	mutex_lock(&client->attach_lock);
	err = attach_to(client, heap);
	mutex_unlock(&client->attach_lock);
	fput(heap);
	return err;
}

void klo_detach(struct klo_client *client)
{
	struct klo_domain *domain = client->domain;

	mutex_lock(&domain->members_lock);
	WRITE_ONCE(client->detached, true);
	klo_cancel(client, 0);
	klo_unregister_all(client);
	mutex_unlock(&domain->members_lock);
}

void klo_client_leave(struct klo_client *client)
{
	struct klo_domain *domain = client->domain;

	klo_detach(client);
	mutex_lock(&domains_lock);
	if (!--domain->clients)
		hash_del(&domain->node);
	mutex_unlock(&domains_lock);
	path_put(&client->heap);
	klo_domain_put(domain);
}
