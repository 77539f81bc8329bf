// SPDX-License-Identifier: MIT
/* Walks machine frames, for errors and for the collector. */
#include "heap/kind.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "jit/unit.h"
#include "sync/block.h"
#include "value/format.h"
#include "value/number.h"

/* Well over what a trace keeps at each end, since it leaves some frames out. */
#define TRACED_END_FRAMES (8 * TRACE_END_FRAMES)

struct frame {
	const u8 *stack;
	const u8 *return_address; /* into it */
	const struct jit_unit *unit;
	const struct site *site;
};

static const u8 *frame_word(const struct frame *frame, s32 offset)
{
	return *(const u8 *const *)(frame->stack + offset);
}

static void find_site(const struct jit *jit, struct frame *frame)
{
	/* A call that never returns may be the unit's last instruction. */
	const struct jit_unit *unit = unit_at(jit, frame->return_address - 1);
	const struct site *first = unit->tables.sites.items;
	u32 offset = frame->return_address - unit->code;

	for (u32 count = unit->tables.sites.count; count > 1; count -= count / 2)
		first += first[count / 2].offset <= offset ? count / 2 : 0;
	frame->unit = unit;
	frame->site = first;
}

/* Where a call pushes its return address, the anchor has no need to hold it. */
static struct frame anchored_frame(const struct jit *jit, void *const anchor[2])
{
	struct frame frame = { .stack = anchor[0] };

	frame.return_address = jit->target->call_bytes ? frame_word(&frame, -8) : anchor[1];
	find_site(jit, &frame);
	return frame;
}

static void go_to_caller(const struct jit *jit, struct frame *frame)
{
	const u8 *return_address = frame_word(frame, frame->site->return_at);

	frame->stack += frame->site->depth;
	if (return_address == frame->return_address)
		return;
	frame->return_address = return_address;
	find_site(jit, frame);
}

static s64 frame_value(const struct frame *frame, u32 index)
{
	const struct unit_tables *tables = &frame->unit->tables;
	s32 place = tables->places.items[frame->site->places + index];

	return place & 1 ? tables->constants.items[place / 2] : (s64)frame_word(frame, place);
}

static void set_cast_error(struct klo_task *task, u8 from, s64 value, u8 to)
{
	fail_cast(task, from,
		  kind_is_float(from) ?
			  slot_from_double(from, slot_to_double(KLO_KIND_FLOAT64, value)) :
			  slot_from_int(from, value),
		  to);
}

static void set_error(struct klo_task *task, const struct frame *frame)
{
	static int (*const simple[])(struct klo_task *) = {
		[IR_FAIL_OVERFLOW] = task_fail_overflow,
		[IR_FAIL_DIVIDE] = task_fail_divide,
		[IR_FAIL_SHIFT] = task_fail_shift,
		[IR_FAIL_NULL] = task_fail_null,
	};
	const struct site *site = frame->site;

	if (site->failure == IR_FAIL_INDEX)
		task_fail_index(task, frame_value(frame, site->root_count),
				frame_value(frame, site->root_count + 1));
	else if ((u8)site->failure == IR_FAIL_CAST)
		set_cast_error(task, site->failure >> 8, frame_value(frame, site->root_count),
			       site->failure >> 16);
	else if (site->failure == FAIL_STACK)
		task_fail_stack(task);
	else if (site->failure != IR_FAIL_PENDING)
		simple[site->failure](task);
}

/*
 * The frames give up their shares first, since a changed value that is still held makes the
 * rollback copy. Only those frames may be keeping the block's named cells alive.
 */
static void release_and_roll_back(struct klo_task *task, const struct jit *jit, struct frame frame,
				  size_t count, u32 depth)
{
	struct klo_cell *named[BLOCK_NAMED_CELLS] = {};

	cell_leave(task, load_relaxed(&sync_of(task)->announced));
	for (u32 i = 0; !depth && i < BLOCK_NAMED_CELLS; i++) {
		named[i] = load_relaxed(&sync_of(task)->named[i]);
		object_retain(named[i]);
	}
	for (; count--; go_to_caller(jit, &frame))
		for (u32 i = 0; i < frame.site->root_count; i++)
			object_release(task, (void *)frame_value(&frame, i));
	block_unwind(task, depth);
	for (u32 i = 0; i < BLOCK_NAMED_CELLS; i++)
		object_release(task, named[i]);
}

struct resumption jit_unwind(struct klo_task *task, const struct jit *jit)
{
	struct frame frame = anchored_frame(jit, task->anchor), catcher = frame;
	size_t count = 0;

	set_error(task, &frame);
	for (; !(catcher.site->flags & SITE_CATCHES); count++)
		go_to_caller(jit, &catcher);
	release_and_roll_back(task, jit, frame, count,
			      frame_value(&catcher, catcher.site->root_count));
	for (size_t i = 0; i < count; i++, go_to_caller(jit, &frame))
		if (frame.site->source)
			jit->hooks.trace(task,
					 frame.unit->tables.sources.items + frame.site->sources,
					 frame.site->source, min(i, count - i) > TRACED_END_FRAMES);
	return (struct resumption){ catcher.stack, catcher.return_address };
}

bool jit_find_site(struct klo_task *task, const struct jit *jit,
		   bool (*visit)(const struct ir_site *site, void *data), void *data)
{
	for (struct frame frame = anchored_frame(jit, task->anchor);; go_to_caller(jit, &frame)) {
		for (u32 at = frame.site->source; at;) {
			const struct ir_site *site =
				&frame.unit->tables.sources.items[frame.site->sources + at];

			if (visit(site, data))
				return true;
			at = site->caller;
		}
		if (frame.site->flags & SITE_IN_ENTRY)
			return false;
	}
}

static void publish_frames(struct klo_task *task, const struct jit *jit, void *const anchor[2])
{
	const struct jit_unit *last_unit = NULL;

	for (struct frame frame = anchored_frame(jit, anchor);; go_to_caller(jit, &frame)) {
		if (frame.unit != last_unit)
			roots_add(task, frame.unit->module);
		last_unit = frame.unit;
		task->published.frames++;
		for (u32 i = 0; i < frame.site->root_count; i++)
			roots_add(task, (void *)frame_value(&frame, i));
		if (frame.site->flags & SITE_IN_ENTRY)
			return;
	}
}

/* An activation's anchor is kept by the next one in, so the innermost publishes for them all. */
void jit_publish_roots(struct klo_task *task, struct root_frame *frame)
{
	void *const *anchor = task->anchor;
	struct root_frame *each = task->roots;

	while (each->publish != jit_publish_roots)
		each = each->older;
	if (each != frame)
		return;
	for (; each; each = each->older) {
		const struct jit_activation *activation =
			container_of(each, struct jit_activation, frame);

		if (each->publish != jit_publish_roots)
			continue;
		publish_frames(task, activation->jit, anchor);
		anchor = activation->outer_anchor;
	}
}
