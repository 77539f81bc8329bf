/* SPDX-License-Identifier: MIT */
/* The stack on which comparing and printing keep their place in a value of any depth. */
#ifndef KLO_VALUE_WALK_H
#define KLO_VALUE_WALK_H

#include "heap/kind.h"
#include "heap/safepoint.h"
#include "heap/type.h"
#include "value/record.h"
#include "value/text.h"
#include "value/tree/cursor.h"

#define WALK_POLL_STEPS 1024

/* A container that has been entered, and how far. A walk uses @other as it likes. */
struct walk_frame {
	const struct klo_type *type;
	const void *object;
	u64 other;
	u64 position;
	bool has_pending; /* @other is a member that has still to be entered */
};

/* A text is growable memory that starts on the C stack, which is all that this needs. */
struct walk {
	struct text memory;
};

static inline bool walk_push(struct walk *walk, const struct klo_type *type, u64 object, u64 other)
{
	struct walk_frame *frame = (void *)text_extend(&walk->memory, sizeof(*frame));

	if (likely(frame))
		*frame = (struct walk_frame){ type, (const void *)object, other, 0, false };
	return frame;
}

/* NULL once the walk is over. The next push may move the frame. */
static inline struct walk_frame *walk_top(struct walk *walk)
{
	if (!walk->memory.length)
		return NULL;
	return (struct walk_frame *)(walk->memory.bytes + walk->memory.length) - 1;
}

/* Counts a step, and now and then polls. Whatever the walk is in, the caller's value keeps alive. */
static inline int walk_poll(struct klo_task *task, u64 *steps)
{
	return likely(++*steps % WALK_POLL_STEPS) ? 0 : task_poll_in_loop(task);
}

static inline void walk_pop(struct walk *walk)
{
	walk->memory.length -= sizeof(struct walk_frame);
}

/* The next item of the frame's container, or false at its end. */
static inline bool walk_next_item(const struct klo_task *task, struct walk_frame *frame,
				  struct item *item)
{
	struct cursor cursor = { .from = frame->position, .to = POSITION_END };
	const bool found = cursor_next(task, frame->object, &cursor, item);

	frame->position = cursor.from;
	return found;
}

/* The T in a T? that is not null, borrowed. */
static inline u64 nullable_content(const struct klo_type *nullable, u64 value)
{
	return kind_needs_box(type_member(nullable, 0)->kind) ? *(const u64 *)value : value;
}

#endif
