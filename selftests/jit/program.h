/* SPDX-License-Identifier: MIT */
/* Random programs in the back end's input language, and an evaluator to say what they should do. */
#ifndef KLO_SELFTESTS_JIT_PROGRAM_H
#define KLO_SELFTESTS_JIT_PROGRAM_H

#include "jit/jit.h"

#define PROGRAM_FUNCTIONS 5
#define WORLD_WORDS 64
#define WORLD_OBJECTS 8

/* Everything that a program can read or change. */
struct world {
	u64 words[WORLD_WORDS];
	double doubles[WORLD_WORDS];
	float floats[WORLD_WORDS];
	u8 locks[8];
	/* Their counts are so high that a release only ever counts down. */
	struct {
		struct object_header header;
		struct closure closure; /* of the function with the object's index */
	} objects[WORLD_OBJECTS];
	u64 history; /* a hash of the calls to C, the roots at them, and the errors' traces */
};

extern struct world world;

/* Function i calls only earlier ones, as symbol or code i. The last is an entry of three integers. */
struct program {
	struct ir_function *functions[PROGRAM_FUNCTIONS];
};

void program_generate(struct program *program, struct arena *arena, u64 seed);
s64 program_evaluate(const struct program *program, struct klo_task *task, const u64 args[3]);

void world_reset(void);
void world_note(u64 event);

/* The C functions that programs call. */
struct pair {
	u64 first, second;
};

struct pair world_mix(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f);
double world_blend(u64 a, double x, double y);
/* Notes the roots of all frames, which are the evaluator's while it runs. */
void world_observe(struct klo_task *task);
/* Makes the next poll take its slow path, and fail if @choice is a multiple of 8. */
void world_interrupt(struct klo_task *task, u64 choice);
/* Notes and clears the error. */
void world_recover(struct klo_task *task);

#endif
