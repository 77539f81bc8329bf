// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "heap/safepoint.h"
#include "jit/program.h"

#define MAX_ROOTS 256

struct world world;

void world_reset(void)
{
	memset(&world, 0, sizeof(world));
	for (u32 i = 0; i < WORLD_WORDS; i++) {
		world.words[i] = (i + 1) * 0x9e3779b97f4a7c15 >> i;
		world.doubles[i] = i * 1.25 - 20;
		world.floats[i] = 30 - i * 0.75f;
	}
	for (u32 i = 0; i < WORLD_OBJECTS; i++) {
		world.objects[i].header.count = INT32_MAX;
		world.objects[i].closure.code = i;
	}
}

void world_note(u64 event)
{
	world.history = (world.history ^ event) * 0x100000001b3 + 1;
}

/* A caller that wrongly keeps a value in a register that C may change is then caught. */
#if defined(__x86_64__)
#define destroy_registers()                                                                        \
	__asm__ volatile(".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov $-7, %%\\r; .endr\n"   \
			 ".irp r, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"                         \
			 "pcmpeqd %%xmm\\r, %%xmm\\r; .endr" ::                                    \
				 : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0",   \
				   "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
				   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")
#else
#define destroy_registers()                                                                       \
	__asm__ volatile(".irp r, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n"                  \
			 "mov x\\r, #-7\n.endr\n"                                                 \
			 ".irp r, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n" \
			 "movi v\\r\\().2d, #-1\n.endr" ::                                        \
				 : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9",    \
				   "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "v0",  \
				   "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", \
				   "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", \
				   "v28", "v29", "v30")
#endif

struct pair world_mix(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f)
{
	world_note((uintptr_t)__builtin_frame_address(0) % 16);
	world_note(a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f);
	destroy_registers();
	return (struct pair){ world.history, a - f };
}

double world_blend(u64 a, double x, double y)
{
	world_note(a + (x < y));
	destroy_registers();
	return x - 2 * y;
}

void world_observe(struct klo_task *task)
{
	struct root_buffer saved = task->published;
	void *roots[MAX_ROOTS];
	u64 sum = 0;

	task->published.at.next = roots;
	task->published.at.end = roots + MAX_ROOTS;
	task->roots->publish(task, task->roots);
	for (void **root = roots; root < task->published.at.next; root++)
		sum += (uintptr_t)*root * (uintptr_t)*root;
	task->published = saved;
	world_note(sum);
	destroy_registers();
}

void world_interrupt(struct klo_task *task, u64 choice)
{
	if (choice % 8)
		task_request_poll(task);
	else
		task_cancel(task->heap, task);
}

void world_recover(struct klo_task *task)
{
	world_note(task->error.code);
	for (size_t i = 0; i < task->error.length; i++)
		world_note(task->error.message[i]);
	task_error_clear(task);
	task_clear_cancel(task);
}
