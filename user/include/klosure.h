/* SPDX-License-Identifier: MIT */
#ifndef KLOSURE_H
#define KLOSURE_H

#include <linux/klosure.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * DOC: Overview
 *
 * Klosure lets processes on one machine share closures and the state that they capture. Any of
 * them may be killed at any moment, and the others go on with consistent data.
 *
 * A run is one shared heap and the processes in it. A task is a thread that is attached to a run,
 * and only that thread may use it. A process is in a run while it has a task there.
 *
 * A call that can fail returns a negative errno, and klo_error_message() says why. The library
 * never prints, exits or aborts by itself, and installs no signal handler.
 */
struct klo_run;
struct klo_task;

/**
 * klo_version() - the library's version
 *
 * Return: static text, such as "1.2.3".
 */
const char *klo_version(void);

/**
 * DOC: Errors
 *
 * Each task keeps its last error. A call that takes no task keeps it with the calling thread
 * instead: pass NULL as the task. The text is valid until the next call that fails.
 */

/**
 * klo_error_message() - why the last call failed
 * @task: the task that made the call, or NULL if the call took none
 *
 * Return: text that names the cause, with no final line end.
 */
const char *klo_error_message(const struct klo_task *task);

/**
 * klo_error_code() - the last error's code, as a script sees it
 * @task: the task that made the call
 *
 * Return: static text, such as "not_found".
 */
const char *klo_error_code(const struct klo_task *task);

/**
 * DOC: Runs
 *
 * An anonymous run is open to the process that made it and to its children, and leaves nothing
 * behind. A named run is a file in $KLOSURE_DIR, by default in /dev/shm, and stays until
 * klo_remove(). Its members trust each other.
 */

/**
 * enum klo_mode - what klo_open() does with a name
 * @KLO_JOIN_OR_CREATE: either; of several processes that try at once, one creates the run
 * @KLO_JOIN: fail with -ENOENT if there is no such run
 * @KLO_CREATE: fail with -EEXIST if there is one
 */
enum klo_mode {
	KLO_JOIN_OR_CREATE,
	KLO_JOIN,
	KLO_CREATE,
};

/**
 * enum klo_backend - who provides waiting and notice of death
 * @KLO_BACKEND_AUTO: the run's own. A new run takes $KLOSURE_BACKEND if that is set, or else the
 *	module if it can be used, or else futexes.
 * @KLO_BACKEND_FUTEX: futexes, which need no module and no privilege
 * @KLO_BACKEND_KMOD: the kernel module
 */
enum klo_backend {
	KLO_BACKEND_AUTO,
	KLO_BACKEND_FUTEX,
	KLO_BACKEND_KMOD,
};

/**
 * struct klo_options - how to open a run; zero is the default for every field
 * @name: the run's name, or NULL for a new anonymous run. A name has 1 to 200 letters, digits,
 *	'_', '-' and '.', and starts with neither of the last two.
 * @mode: whether to join or create a named run
 * @backend: the backend; joining a run that has another is an error
 * @heap_size: the cap of a new run's heap, in bytes. Memory is taken only as it is used.
 * @group: the name or number of a group whose members may use a new named run too
 */
struct klo_options {
	const char *name;
	enum klo_mode mode;
	enum klo_backend backend;
	uint64_t heap_size;
	const char *group;
};

/**
 * klo_open() - create or join a run, and attach the calling thread
 * @options: which run, or NULL for a new anonymous one
 * @task: receives the thread's task
 *
 * Return: 0, -EINVAL for a bad option, -ENOENT, -EEXIST, -EACCES, -EPROTO for a file that is no
 * run of this version, -EADDRINUSE if the run's addresses are taken in this process, -EAGAIN if
 * every task slot is in use, or an error from the system.
 */
int klo_open(const struct klo_options *options, struct klo_task **task);

/**
 * klo_created() - whether klo_open() created the run, rather than joined it
 * @task: any task of the process
 *
 * Return: true if it created it.
 */
bool klo_created(const struct klo_task *task);

/**
 * klo_run_of() - the run that a task is in, for klo_attach() and klo_rejoin()
 * @task: the calling thread's task
 *
 * Return: the run, which is valid until the process detaches its last task.
 */
struct klo_run *klo_run_of(const struct klo_task *task);

/**
 * klo_attach() - attach another thread to a run that its process is in
 * @run: from klo_run_of()
 * @task: receives the calling thread's task
 *
 * Return: 0, -EAGAIN if every task slot is in use, or -ECHILD in a forked child.
 */
int klo_attach(struct klo_run *run, struct klo_task **task);

/**
 * klo_rejoin() - join the parent's run, in a forked child
 * @run: what klo_run_of() gave the parent
 * @task: receives the calling thread's task
 *
 * A forked child is no member, and may use none of the tasks and values that it inherited. It
 * finds values again by name. It keeps the C functions that the parent registered.
 *
 * Return: 0, -EINVAL if this is no forked child, or as klo_open().
 */
int klo_rejoin(struct klo_run *run, struct klo_task **task);

/**
 * klo_detach() - end a task
 * @task: the calling thread's task, or NULL
 *
 * Its jobs that have not ended are cancelled. With its last task the process leaves the run: its
 * workers end and its values are released. A thread that exits without this counts as killed.
 */
void klo_detach(struct klo_task *task);

/**
 * klo_remove() - remove a named run
 * @name: its name
 *
 * Its members keep it until they leave, and the name is free at once.
 *
 * Return: 0, -ENOENT, -EACCES, or -EPROTO for a file that is no run, which is left as it is.
 */
int klo_remove(const char *name);

/**
 * struct klo_listing - a named run, as klo_list() finds it
 * @name: its name
 * @problem: NULL, or why the caller cannot join it
 * @bytes: the memory that its file takes
 * @created: when it was made, in seconds since the epoch; 0 with a @problem
 */
struct klo_listing {
	const char *name;
	const char *problem;
	uint64_t bytes;
	int64_t created;
};

/**
 * klo_list() - list the named runs, in the order of their names
 * @visit: called for each; the listing is valid until it returns
 * @data: passed to @visit
 *
 * Return: 0, or the error from reading the directory.
 */
int klo_list(void (*visit)(const struct klo_listing *listing, void *data), void *data);

/**
 * DOC: Scripts
 *
 * A script is a checked program, which belongs to no run. Loading it puts a module in a run, where
 * it stays while it is held or any of its closures lives. A program that makes none of these calls
 * links without the compiler.
 */
struct klo_script;
struct klo_module;

/**
 * klo_compile() - check a program and everything that it imports
 * @path: its file, which names the module and anchors its imports
 * @source: its text, or NULL to read it from @path
 * @length: of @source, in bytes
 * @script: receives the script
 *
 * Return: 0, -EINVAL for errors in the program, or the error from reading it. The diagnostics are
 * in klo_error_message(NULL), and are safe to show on a terminal.
 */
int klo_compile(const char *path, const char *source, size_t length, struct klo_script **script);

/**
 * klo_script_free() - free a script; modules that were loaded from it stay
 * @script: the script, or NULL
 */
void klo_script_free(struct klo_script *script);

/**
 * enum klo_engine - what runs script code
 * @KLO_ENGINE_AUTO: machine code, or the interpreter where executable memory is denied
 * @KLO_ENGINE_INTERPRETER: the interpreter
 */
enum klo_engine {
	KLO_ENGINE_AUTO,
	KLO_ENGINE_INTERPRETER,
};

/**
 * klo_use_engine() - let this process run script closures
 * @task: the calling thread's task
 * @engine: what runs them
 *
 * klo_load() does this with KLO_ENGINE_AUTO, so it is needed only to choose the interpreter, or to
 * call closures that other processes made. Call it before starting workers.
 *
 * Return: 0, or -EBUSY if the process already uses another engine.
 */
int klo_use_engine(struct klo_task *task, enum klo_engine engine);

/**
 * klo_load() - put a script in the run
 * @task: the calling thread's task
 * @script: from klo_compile()
 * @module: receives the module, which any thread of the process may use
 *
 * Return: 0, -ENOMEM, or an error that names the limit that was reached.
 */
int klo_load(struct klo_task *task, const struct klo_script *script, struct klo_module **module);

/**
 * klo_module_release() - let go of a module
 * @task: the calling thread's task
 * @module: from klo_load(), or NULL
 */
void klo_module_release(struct klo_task *task, struct klo_module *module);

/**
 * klo_set_args() - say what args() gives to scripts, here and in workers that start later
 * @task: the calling thread's task
 * @count: the number of arguments
 * @args: the arguments, which must stay valid while the process is in the run
 */
void klo_set_args(struct klo_task *task, int count, char *const *args);

/**
 * klo_set_reporter() - say where this process sends errors that no code can catch
 * @task: the calling thread's task
 * @report: receives whole lines, which are safe to show on a terminal. It is called on any thread,
 *	and must not call this library.
 * @data: passed to @report
 *
 * These are the errors of klo_main()'s statements, and of jobs that nobody awaits.
 */
void klo_set_reporter(struct klo_task *task, void (*report)(const char *text, void *data),
		      void *data);

/**
 * klo_main() - run a module's statements, and wait for the jobs that they start
 * @task: the calling thread's task
 * @module: from klo_load()
 *
 * Return: the program's status: 0, 1 after an error that it did not catch, or what it gave to
 * exit(). A negative errno only if it could not start.
 */
int klo_main(struct klo_task *task, struct klo_module *module);

/**
 * klo_interrupt() - end klo_main() or klo_serve(), as exit() in a script does
 * @task: the task that is in that call, or is about to be
 * @status: what the call returns, from 0 to 255
 *
 * Any thread of the process may call this, and so may a signal handler.
 */
void klo_interrupt(struct klo_task *task, int status);

/**
 * enum klo_dump - what klo_dump() shows
 * @KLO_DUMP_IR: the optimised IR
 * @KLO_DUMP_ASM: the disassembled machine code
 */
enum klo_dump {
	KLO_DUMP_IR,
	KLO_DUMP_ASM,
};

/**
 * klo_dump() - show how a module is compiled, without running it
 * @task: the calling thread's task
 * @module: from klo_load()
 * @what: the form to show
 * @out: where to write it
 *
 * Return: 0, or -EINVAL for a module that was loaded for the interpreter.
 */
int klo_dump(struct klo_task *task, struct klo_module *module, enum klo_dump what, FILE *out);

/**
 * DOC: Workers
 *
 * A worker is a process that runs submitted jobs, one at a time. An anonymous run starts one for
 * each CPU at its first job. In a named run a job waits for a worker.
 */

/**
 * klo_start_workers() - fork a pool of workers
 * @task: the calling thread's task
 * @count: how many, or 0 for one on each CPU
 *
 * They share this process's open files, engine and registered C functions. One that dies is
 * replaced, and all end when this process leaves the run or dies.
 *
 * Return: 0, -EBUSY if the process has a pool, -EINVAL for too many, or the error from fork().
 */
int klo_start_workers(struct klo_task *task, unsigned int count);

/**
 * klo_serve() - be a worker, until klo_interrupt()
 * @task: the calling thread's task
 *
 * A job that is running then fails with `worker_died`.
 *
 * Return: the status that klo_interrupt() was given.
 */
int klo_serve(struct klo_task *task);

/**
 * DOC: The collector
 *
 * Counting frees nearly everything at once. The collector takes cycles, modules and what dead
 * processes left. It runs by itself as the heap grows and after a death.
 */

/**
 * klo_collect() - wait for a full collection
 * @task: the calling thread's task
 *
 * Return: 0, or a negative errno if a stopped member or a disabled collector prevents it.
 */
int klo_collect(struct klo_task *task);

/**
 * klo_verify() - check every invariant of the heap
 * @task: the calling thread's task
 *
 * The other members are paused meanwhile.
 *
 * Return: 0 if they hold, -EUCLEAN if they do not, or as klo_collect().
 */
int klo_verify(struct klo_task *task);

#pragma GCC visibility pop

/*
 * A cell's uncontended path, which the library shares with its callers. These four are not for
 * direct use. @announcement is a word in the task's slot, from which a survivor learns what a dead
 * task may have held: it names the cell from before the lock until after the unlock.
 */

/* On failure the cell is still announced. */
static inline bool klo__cell_try(struct klo_cell **announcement, struct klo_cell *cell)
{
	__u8 unlocked = KLO_CELL_UNLOCKED;

	/* The acquire half pairs with the last unlock; the release half publishes the announcement. */
	__atomic_store_n(announcement, cell, __ATOMIC_RELAXED);
	return __atomic_compare_exchange_n(&cell->state, &unlocked, KLO_CELL_LOCKED, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static inline void klo__cell_open(struct klo_cell *cell)
{
	__atomic_store_n(&cell->state, KLO_CELL_UNLOCKED, __ATOMIC_RELEASE);
}

/* The light side of the asymmetric barrier. Unless this is 0, the library has work to do. */
static inline __u32 klo__cell_waiters(const struct klo_cell *cell)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(&cell->waiters, __ATOMIC_RELAXED);
}

/* Pairs with a recoverer's scan. */
static inline void klo__cell_withdraw(struct klo_cell **announcement)
{
	__atomic_store_n(announcement, NULL, __ATOMIC_RELEASE);
}

#ifdef __cplusplus
}
#endif

#endif
