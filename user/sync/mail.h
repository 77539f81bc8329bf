/* SPDX-License-Identifier: MIT */
/*
 * A block's receives and sends, as blocks and recovery see them; channel/mail.c has the rest. The
 * calls for a commit or an undo are needed only while mail.commits is set, and none of them fails,
 * waits or collects.
 */
#ifndef KLO_SYNC_MAIL_H
#define KLO_SYNC_MAIL_H

#include "heap/ops.h"
#include "sync/task.h"

/* In mail.version: the block is committing or being undone, so a save cannot yet tell which. */
#define MAIL_ENDING 1

extern const struct object_ops parcel_ops, letters_ops;

/* Before the commit's store. */
static inline void mail_begin_ending(struct mail *mail)
{
	store_relaxed(&mail->version, mail->version | MAIL_ENDING);
	barrier();
}

/* After that store and before the unlock, so blocks that share a cell deliver in their order. */
void mail_deliver(struct klo_task *task);

/* After the unlock: wakes receivers, and lets go of the messages that the block has received. */
void mail_end(struct klo_task *task);

/* Before the log is undone: leaves @count letters. It returns receives, and drops sends. */
void mail_undo(struct klo_task *task, u64 count);

/* After mail_end(), if mail.awaited is set. Returns as event_wait() does. */
int mail_await_room(struct klo_task *task, u64 deadline);

/* How many undone blocks have had the open block's latest message. */
u64 mail_attempts(const struct klo_task *task);

/* Outside a block: lets go of the channels that the last blocks used. */
void mail_forget(struct klo_task *task);
void mail_exit(struct klo_task *task);

/* After the dead task's log has been undone, and before its cells are unlocked. */
void mail_recover(struct klo_task *task, struct sync_task *dead);

void mail_trace(struct visitor *visitor, const struct sync_task *owner);

#endif
