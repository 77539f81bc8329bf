// SPDX-License-Identifier: MIT
#include "value/cache/charge.h"

#include "heap/alloc.h"
#include "heap/ops.h"
#include "value/walk.h"

struct meter {
	struct visitor visitor;
	struct walk walk;
	u64 bytes;
	u64 limit;
};

/* The others are references, or constants that no entry keeps alive. */
static bool is_charged(const struct klo_type *type, const void *object)
{
	return object_count(object) && type->form != TYPE_CAPTURES && type->form != TYPE_CELL &&
	       type->form != TYPE_CHANNEL && type->form != TYPE_TASK;
}

static void meet(struct visitor *visitor, void *object)
{
	struct meter *meter = container_of(visitor, struct meter, visitor);
	const struct klo_type *type = object_type(visitor->task, object);

	if (meter->bytes > meter->limit || !is_charged(type, object))
		return;
	meter->bytes += sizeof(struct object_header) + heap_usable_size(visitor->task, object);
	if (type->form != TYPE_PRIMITIVE)
		walk_push(&meter->walk, type, (u64)object, 0);
}

s64 cache_charge(struct klo_task *task, void *object, u64 limit)
{
	struct walk_frame *frame;
	struct meter meter;

	meter.visitor = (struct visitor){ .visit = meet, .task = task };
	meter.bytes = 0;
	meter.limit = limit;
	text_init(&meter.walk.memory);
	meet(&meter.visitor, object);
	while (meter.bytes <= limit && (frame = walk_top(&meter.walk))) {
		object = (void *)frame->object;
		walk_pop(&meter.walk);
		object_trace(&meter.visitor, object);
	}
	text_free(&meter.walk.memory);
	return meter.walk.memory.failed ? task_fail_private_memory(task) : (s64)meter.bytes;
}
