/* SPDX-License-Identifier: MIT */
/* The engine of Linear bodies: each process compiles them, when they are first called, for itself. */
#ifndef KLO_JIT_ENGINE_H
#define KLO_JIT_ENGINE_H

#include <stdio.h>

#include "run/code.h"

extern const struct engine_ops jit_engine;

/* Fails, saying why, where this process may not run machine code. */
int jit_engine_open(struct klo_task *task);

/* Compiles all that a host or a closure call can enter, so that no first call has to. */
int jit_compile_ahead(struct klo_task *task, const struct module *module);
/* The same for the module of @closure, and then specialises for the closures that it captured. */
int jit_compile_closure_ahead(struct klo_task *task, struct closure *closure);

/* Shows every function of a Linear module: its optimised IR, or its machine code. */
int jit_dump(struct klo_task *task, const struct module *module, bool as_machine_code, FILE *out);

#endif
