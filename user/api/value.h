/* SPDX-License-Identifier: MIT */
/*
 * Values on their way between C and slots.
 *
 * A held value's ticket says where its root is, and the root bears a stamp: the value's two
 * words ^ the process's cookie. Releasing the root overwrites it, and reuse changes the ticket. What
 * C holds is transferred, so that any thread may use it. Where that is refused, the stamp takes in
 * the task's identity too, and so matches for no other.
 */
#ifndef KLO_API_VALUE_H
#define KLO_API_VALUE_H

#include <string.h>

#include "api/api.h"
#include "heap/share.h"
#include "sync/event.h"

#define ANY_KIND KLO_KIND_SENTINEL
/* Of a native function's parameters, or its captures. */
#define API_VALUES_MAX 255

/* A whole public call: @body runs with the task unparked, and gives the status. */
#define API_CALL(task, body) (api_enter(task) ?: api_leave(task, body))

/* The same for a call that may wait for a message, a job or a time, or run code that does. */
#define API_WAIT(task, body) (api_enter(task) ?: api_leave_or_exit(task, body))

/* The same for a call whose whole purpose is to make something in *@place. */
#define API_MAKE(task, place, body) API_CALL(task, api_need_place(task, place) ?: (body))

static inline u64 value_form(struct klo_value value)
{
	return value.ticket & KLO__FORM_MASK;
}

/* Of C text, its length; of an enum with no payloads, the id of its type or 0. */
static inline u64 value_detail(struct klo_value value)
{
	return value.ticket >> KLO__DETAIL_SHIFT;
}

/* Is this C text that may be read? */
static inline bool value_is_text(struct klo_value value)
{
	return value_form(value) == KLO__TEXT && (value.bits || !value_detail(value));
}

/* Is this from klo_plain()? Its detail is then its size. */
static inline bool value_is_c_struct(struct klo_value value)
{
	return (value.ticket & (KLO__FORM_MASK | 0xff)) == KLO_KIND_STRUCT && value_detail(value);
}

/* Is this a valid scalar whose bits are its slot? Only the commonest are told. */
static inline bool value_is_slot(struct klo_value value)
{
	return klo__is_word(value.ticket) || (value.ticket == KLO_KIND_BOOL && value.bits <= 1) ||
	       (value.ticket == KLO_KIND_NULL && !value.bits);
}

/* These seven allocate nothing, so a parked task may call them. Each sets the error if it fails. */

/* Does a held value pass value_root()? This one sets no error. */
bool value_is_good(const struct klo_task *task, struct klo_value value);
/* The root of a value that the task may use and release, or NULL. */
struct root *value_root(struct klo_task *task, struct klo_value value);
/* The value's type, or NULL. */
const struct klo_type *value_type(struct klo_task *task, struct klo_value value);
/* The object of a held or lent value of @kind, or NULL. */
void *value_object_slow(struct klo_task *task, struct klo_value value, u8 kind);
int value_fail_type(struct klo_task *task, const char *wanted, struct klo_value found) __cold;
/* The same where one type is wanted, so that the message can say where the two differ. */
int value_fail_mismatch(struct klo_task *task, const struct klo_type *wanted,
			struct klo_value found) __cold;
/* Fails unless @type, which may be NULL after an earlier error, is of @kind. */
int type_expect(struct klo_task *task, const struct klo_type *type, u8 kind);

static inline void *value_object(struct klo_task *task, struct klo_value value, u8 kind)
{
	if (likely(klo__is_good(value, kind)))
		return (void *)value.bits;
	return value_object_slow(task, value, kind);
}

/* The held value that has this ticket, if there is one; value_is_good() tells. */
struct klo_value value_of_ticket(const struct klo_task *task, u64 ticket);

/* Of any object; for a closure, its signature. */
const struct klo_type *object_value_type(struct klo_task *task, const void *object);

#define VALUE_MADE 1

int value_import_slow(struct klo_task *task, const struct klo_type *type, struct klo_value value,
		      u64 *slot);

/* @value as a slot of @type: 0 if that is borrowed, VALUE_MADE if the caller owns it, or an error. */
static inline int value_import(struct klo_task *task, const struct klo_type *type,
			       struct klo_value value, u64 *slot)
{
	*slot = value.bits;
	if (likely(value.ticket == type->kind && value_is_slot(value)))
		return 0;
	return value_import_slow(task, type, value, slot);
}

/* The same, but the caller always owns *@slot, which changes only on success. */
int value_import_owned(struct klo_task *task, const struct klo_type *type, struct klo_value value,
		       u64 *slot);

/* Fills the zeroed members of a new object, which the caller keeps rooted. */
int value_import_members(struct klo_task *task, const struct type_variant *variant,
			 const struct klo_value *values, void *members);

/* Fails unless @type is a plain struct or a fixed array, and C is right that it has @size bytes. */
int plain_check(struct klo_task *task, const struct klo_type *type, size_t size);

/* A slot as C sees it: lent, or needing no share. */
struct klo_value value_lend(const struct klo_type *type, u64 slot);

int value_give_slow(struct klo_task *task, const struct klo_type *type, u64 slot,
		    struct klo_value *value);

/* Hands the caller's share of @slot to C. With no @value, or on an error, releases it. */
static inline int value_give(struct klo_task *task, const struct klo_type *type, u64 slot,
			     struct klo_value *value)
{
	if (unlikely(!klo__is_word(type->kind) || !value))
		return value_give_slow(task, type, slot, value);
	*value = klo_scalar(type->kind, slot);
	return 0;
}

/* The same for what an allocating call returned. */
static inline int value_give_new(struct klo_task *task, const struct klo_type *type, void *object,
				 struct klo_value *value)
{
	return object ? value_give_slow(task, type, (u64)object, value) : task_errno(task);
}

int value_expect_slow(struct klo_task *task);

/* Makes sure that value_give() will find a root, before a value is taken that cannot be put back. */
static inline int value_expect(struct klo_task *task, const struct klo_type *type)
{
	return kind_is_counted(type->kind) ? value_expect_slow(task) : 0;
}

/* Points @value at the object that its root now has, and voids copies that point elsewhere. */
void value_stamp(struct klo_task *task, struct root *root, struct klo_value *value);

/* Transfers a slot if it can be, and leaves no error if not. */
bool value_try_transfer(struct klo_task *task, u8 kind, u64 slot);

/* Fails as value_drop() would. A parked task may call it. */
int value_may_drop(struct klo_task *task, struct klo_value value);

/* klo_release(), for a running task. */
int value_drop(struct klo_task *task, struct klo_value value);

/* An argument in slot form. What had to be made for it is rooted, and released, by its scope. */
struct operand {
	struct root_guard guard;
	u64 slot;
	void *made;
};

static inline void operand_end(struct operand *operand)
{
	root_guard_end(&operand->guard);
	object_release(operand->guard.task, operand->made);
}

#define OPERAND(task, name)                                                           \
	struct operand name __attribute__((__cleanup__(operand_end))) = {             \
		.guard = { root_guard_link(task, &(name).guard), task, &(name).made } \
	}

static inline int operand_read(struct operand *operand, const struct klo_type *type,
			       struct klo_value value)
{
	int status = value_import(operand->guard.task, type, value, &operand->slot);

	if (status == VALUE_MADE)
		operand->made = (void *)operand->slot;
	return min(status, 0);
}

/* With a share of its own, which operand_take() passes on. */
static inline int operand_own(struct operand *operand, const struct klo_type *type,
			      struct klo_value value)
{
	int err = value_import_owned(operand->guard.task, type, value, &operand->slot);

	if (!err && kind_is_counted(type->kind))
		operand->made = (void *)operand->slot;
	return err;
}

static inline void *operand_take(struct operand *operand)
{
	void *made = operand->made;

	operand->made = NULL;
	return made;
}

static inline u64 api_deadline(u64 timeout_ns)
{
	return timeout_ns == KLO_FOREVER ? DEADLINE_NEVER : deadline_after(timeout_ns);
}

/* For an everyday answer: its message costs no formatting, and a run of them no copying. */
static inline int api_fail_lightly(struct klo_task *task, enum error_code code, const char *message)
{
	const struct task_error *error = &task->error;

	if (error->code == code && !error->frame_count && error->length == strlen(message) &&
	    !memcmp(error->message, message, strlen(message)))
		return error_errno(code);
	return task_fail_text(task, code, message, strlen(message));
}

/* Runs @wait, an expression, as a wait that a signal handler ends with a bare -EINTR. */
#define API_INTERRUPTIBLY(task, wait)                     \
	({                                                \
		int _err;                                 \
		sync_of(task)->signals_end_waits = true;  \
		_err = (wait);                            \
		sync_of(task)->signals_end_waits = false; \
		_err;                                     \
	})

/* Gives a wait's bare -ETIMEDOUT or -EINTR a message. A time-out of 0 gives -EAGAIN. */
int api_wait_failed(struct klo_task *task, int err, u64 timeout_ns);

#endif
