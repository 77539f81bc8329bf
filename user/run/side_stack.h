/* SPDX-License-Identifier: MIT */
/*
 * Compiling recurses as deeply as its input nests, and a host's thread or coroutine may have only a
 * few pages of stack. So such work runs on a stack that is mapped for it, and touched as it is used.
 */
#ifndef KLO_RUN_SIDE_STACK_H
#define KLO_RUN_SIDE_STACK_H

struct klo_task;

/*
 * Gives what @work does, or -ENOMEM if there is no stack to be had, which is also raised on @task
 * unless that is NULL. @work may not call a closure, nor jump out of the stack with longjmp().
 */
int side_stack_call(struct klo_task *task, int (*work)(void *data), void *data);

#endif
