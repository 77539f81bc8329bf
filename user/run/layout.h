/* SPDX-License-Identifier: MIT */
/*
 * This folder's parts of the run's header, of a task's slot and of a process's own state.
 * Private to user/run.
 */
#ifndef KLO_RUN_LAYOUT_H
#define KLO_RUN_LAYOUT_H

#include <sched.h>

#include "heap/alloc.h"
#include "heap/heap.h"
#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "run/file.h"
#include "run/run.h"
#include "run/stats/copies.h"
#include "run/task.h"
#include "run/waiting/departures.h"
#include "sync/cell.h"
#include "sync/event.h"

#define BOOT_ID_LENGTH 36
#define NATIVE_BUCKETS 64

#define TASK_LIMIT (KLO_MAX_TASKS - 4)

/* Threads for jobs stop at this many tasks, and leave the rest to hosts and to the command. */
#define JOB_TASK_LIMIT (TASK_LIMIT - 12)

/* A struct klo_task_id in one word, which can be loaded and swapped atomically. 0 is no task. */
typedef u64 task_key;

/*
 * Each link holds a share. @tail is a hint that holds none, and may be NULL or lag behind. A new job
 * goes on the stack of @arrivals with no lock, and whoever next has the lock moves it to the queue.
 */
struct job_queue {
	struct job *arrivals;
	struct job *head;
	struct job *tail;
	u32 length; /* these two are for show */
	u32 arrival_count;
};

/*
 * One lock covers every job queue of the run and the moment at which a job leaves one, so that its
 * holder sees each job that has not ended, either in a queue or as a slot's current one.
 */
struct job_board {
	struct klo_cell lock;
	struct job_queue submitted;
	struct event work; /* @submitted has a job */
	struct job_queue failed __cacheline_aligned;
};

struct run_shared {
	struct job_board board;

	struct klo_cell names_lock __cacheline_aligned;
	struct name_table *names;
	u64 name_changes; /* counted after a name or a table is unlinked, and before it is freed */

	u32 code_limit;	 /* entries of the code table that are backed */
	u32 code_cursor; /* a hint: no entry below it is free */
	u64 code_prunes; /* grows whenever entries are retired */
	/* All zeros. What a retired entry points to, and what it does a collection later. */
	struct function retired_code;
	struct function expired_code;
	u64 module_count;

	task_key recoverer;
	bool members_unsettled; /* a member may have lost its last task */
	u64 next_search;	/* for the dead; a time */
	u64 deaths;
	u64 recoveries;
	u64 jobs_lost;

	struct departures departures;
	struct sync_shared sync;
	struct copy_site copies[COPY_SITES];
	char boot_id[BOOT_ID_LENGTH];
};

#define MEMBER_ENDING UINT32_MAX

/*
 * A process in the run. Its number is that of the slot of its first task, and the record stays in
 * that slot when other tasks use it.
 *
 * @word: 0 while free. Otherwise that first task's generation, above a count of later attaches or
 * MEMBER_ENDING. The count tells a scan of the slots that it may have missed a task.
 */
struct member {
	u64 word;
	u64 pid_namespace; /* 0 if it is not known */
	u64 departure;	   /* for departure_record() */
	u32 pid;
	char command[16];
	u8 engine;
	u32 failures; /* counts what the monitor has to look at */
	struct event attention;
	struct job_queue spawned __cacheline_aligned; /* under the board's lock */
	struct event work;			      /* @spawned has a job */
	struct event turn;			      /* a thread may look for a submitted job */
	u32 busy_servers;			      /* its threads that have a submitted job */
	bool is_passed_over; /* it left a job lying while it was idle, and has taken none since */
};

enum task_role {
	ROLE_HOST,
	ROLE_SPAWNED, /* a thread that runs spawned jobs */
	ROLE_WORKER,  /* runs submitted jobs */
	ROLE_SERVICE,
};

/* In program.ending, below the task's generation. */
#define PROGRAM_ENDING 0x100U
#define PROGRAM_STATUS 0x0ffU

/* A host's task, as the root of the jobs that it starts and that those start. */
struct program {
	u64 ending;
	s32 unseen_failures; /* reported, and not awaited since */
	bool in_main;
	bool has_jobs;
	struct event settled; /* one of its jobs may have been the last */
};

struct run_task {
	struct call_task calls;

	/* The innermost job that the task runs, which leads to any that await it. */
	struct job *job;
	/* That of the outermost one, from when it leaves its queue until all it held is released. */
	task_key job_program;
	u64 deadline; /* of the innermost call that has one, or DEADLINE_NEVER */
	u64 tick;     /* when it next calls its should_cancel hook, or DEADLINE_NEVER */

	/* For the task's own thread. */
	bool host_cancels; /* that hook has said so */
	bool has_joined;   /* by run_open(), in a process that was in the run already */
	bool pinned;
	bool is_real_time_for_job;
	bool may_reuse_code; /* as the collector, from its prune on */
	bool stack_in_use;
	u32 inline_depth;
	u32 select_turn; /* says which arm its next select tries first */
	char *stack;
	const char *refusal; /* why it fails each job that it takes, unrun; see pool.c */
	u64 last_native_id;  /* of the native closure's function that it last called */
	const struct native *last_native;
	u64 random;	/* the state of its generator, or 0 before the first use */
	u32 writes;	/* to standard output, past its buffer */
	u64 counted_at; /* when it last looked whether those come in a burst */

	/* Written when the task attaches, and read by others. */
	u64 thread_token __cacheline_aligned;
	u64 prunes_attended; /* of an attendant: 1 plus the prunes that its process has seen */
	u32 member_generation;
	u32 tid;
	u8 role;
	bool is_host;
	struct program program;

	struct member member __cacheline_aligned;
};

/* What a forked child keeps. */
struct run_settings {
	const struct engine_ops *engines[BODY_FORMS];
	enum member_engine engine;
	struct native_entry *natives[NATIVE_BUCKETS];
	char *const *args;
	int arg_count;
	u32 rights; /* enum run_right */
	void (*report)(const char *text, void *data);
	void *report_data;
	cpu_set_t cpus; /* those that the opener could use */
	bool is_named;
	bool prefaults;
	bool warms_threads;
};

struct klo_run {
	struct heap heap;
	struct sync_process sync;
	struct run_shared *shared;
	struct member *member;
	task_key member_key;
	task_key pool_owner; /* in a pool's worker, the member whose output it shares */
	u64 serial;
	int fd;
	struct file_origin origin;
	struct place_search *place; /* until a new named run is published */
	bool created;
	bool closing;
	bool forked;	   /* it is the parent's membership, which a child cannot use */
	bool has_rejoined; /* the child has given it to run_rejoin() */
	/* These three are under the lock in process.c. */
	bool is_offered;
	bool is_unmapped;
	struct klo_run *next;
	struct run_settings settings;
	void *engine_states[BODY_FORMS];

	/* Its holder never parks or waits for another task, so a running task may wait for it. */
	pthread_mutex_t lock;
	pthread_cond_t thread_ended;
	u32 threads;
	u32 job_threads; /* those of them that have a slot for running jobs; needs no lock */
	bool has_monitor;
	bool has_workers;

	/* code.c */
	pthread_mutex_t watch_lock;
	struct module_watch *watches;
	struct module_watch *new_watches;
	u64 prunes_seen;
	/* deadline.c */
	pthread_cond_t timer_wanted;
	u64 timer_due; /* when the timer will look next; tasks read it with no lock */
	bool has_timer;
	/* native.c */
	struct native_code *native_codes[NATIVE_BUCKETS];
	/* spawn.c */
	u32 spawn_searchers;
	u64 spawns_started;
	/* worker.c */
	u32 servers; /* tasks in worker_serve() */
	s32 free_turns;
	s32 blocked_jobs;
	u32 spare_servers;
	/* pool.c */
	struct worker_pool *pool;
};

static inline struct run_task *run_task(const struct klo_task *task)
{
	return (struct run_task *)task;
}

/* For a task of the calling process. */
static inline struct klo_run *run_of(const struct klo_task *task)
{
	return container_of(task->heap, struct klo_run, heap);
}

static inline struct run_task *run_slot(const struct klo_run *run, u32 slot)
{
	return run_task(heap_task(&run->heap, slot));
}

/* Declares @task as each slot that has ever been used. */
#define for_each_slot(task, run)                                            \
	for (struct klo_task *task = heap_task(&(run)->heap, 0);            \
	     task < heap_task(&(run)->heap, heap_slot_limit(&(run)->heap)); \
	     task = (struct klo_task *)((char *)task + (run)->heap.task_stride))

/* Pairs with the release that ends a task's set-up, so that its identity may be read after it. */
static inline bool slot_in_use(const struct klo_task *task)
{
	return load_acquire(&task->state) != TASK_FREE;
}

static inline task_key key_of(struct klo_task_id id)
{
	return (u64)id.generation << 32 | id.slot;
}

static inline struct klo_task_id key_id(task_key key)
{
	return (struct klo_task_id){ .slot = (u32)key, .generation = key >> 32 };
}

/* For any slot, also one that is changing hands. */
static inline task_key slot_key(const struct klo_task *task)
{
	return key_of((struct klo_task_id){ load_relaxed(&task->id.slot),
					    load_relaxed(&task->id.generation) });
}

static inline task_key slot_member_key(const struct klo_task *task)
{
	return key_of((struct klo_task_id){ load_relaxed(&task->member),
					    load_relaxed(&run_task(task)->member_generation) });
}

static inline bool key_is_dead(const struct klo_run *run, task_key key)
{
	return backend_task_dead(&run->heap.backend, key_id(key));
}

/* ops.c */
extern const struct heap_ops run_heap_ops;

/* slot.c */

/* What tells the calling thread's tasks from all others. It is 0 until one attaches. */
extern __thread u64 thread_token;

/* The first task of a process makes it a member. The task is running, and not parked. */
int slot_attach(struct klo_run *run, enum task_role role, struct klo_task **task);
void slot_release(struct klo_task *task);
u64 own_pid_namespace(void);
u32 slots_in_use(const struct klo_run *run);
bool member_is_alive(const struct klo_run *run, task_key member);

/* recover.c */

/* Recovers the tasks that are dead now, unless another task is at it. It never waits or collects. */
void run_recover(struct klo_task *task);

/* The same for every sleeper's tick, which would otherwise cost the square of their number. */
void run_recover_if_due(struct klo_task *task);

/* For a member that has no task but @task, if any, and no job in its queue. */
void member_end(struct klo_task *task, u32 number);

/* The same, and subscribers to departures hear of it. */
void member_depart(struct klo_task *task, u32 number, bool is_killed);

/* thread.c */

/* Runs @body on a new thread, which has every signal blocked. threads_wait() waits for them all. */
int thread_start(struct klo_run *run, void (*body)(struct klo_run *run, void *data), void *data);
int thread_start_locked(struct klo_run *run, void (*body)(struct klo_run *run, void *data),
			void *data); /* with run->lock */
void threads_wait(struct klo_task *task);
/* No thread is starting between these. The caller has runs_lock(). */
void threads_before_fork(void);
void threads_after_fork(void);

/* The last use of @run by a thread that is counted in run->threads. */
void thread_end(struct klo_run *run);

/* Lets the calling thread use every CPU that the process could when it opened the run. */
void thread_unpin(const struct klo_run *run);
u32 run_cpu_count(const struct klo_run *run);

/* code.c */
extern const struct object_ops module_ops;
void *code_module(struct klo_task *task, u32 code);
void code_prune(struct klo_task *task, const struct marks *marks);
void code_free_retired(struct klo_task *task);
void code_forget_freed(struct klo_task *task);
void code_attend(struct klo_task *task, u32 wish);
void code_close(struct klo_run *run);

/* call.c */
bool stack_has_room(const struct klo_task *task);
int stack_prefault(struct klo_task *task);
void stack_unmap(char *stack);

/* real_time.c */
void task_end_real_time(struct klo_task *task);

/* native.c */
int natives_copy(struct run_settings *to, const struct run_settings *from, bool are_replaceable);
void natives_free(struct klo_run *run);

#endif
