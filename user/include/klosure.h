/* SPDX-License-Identifier: MIT */
#ifndef KLOSURE_H
#define KLOSURE_H

#include <errno.h>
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
 * never prints, exits or aborts by itself, and installs no signal handler. A pointer may be NULL
 * where its description says so, and so may a list that is empty; any other NULL is -EINVAL.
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
 * klo_error_report() - the last error as the command shows it, with a script's stack trace
 * @task: the task that made the call
 *
 * Return: lines that are safe to show on a terminal, which the caller frees; or NULL.
 */
char *klo_error_report(const struct klo_task *task);

/**
 * DOC: Signals and cancellation
 *
 * While klo_send(), klo_recv() or klo_await() sleeps, a signal handler that lacks SA_RESTART ends
 * it with -EINTR, and nothing has been sent or received. No other call gives -EINTR.
 *
 * A sleep for a message, a job or a time acts on pthread_cancel(), and so do a script's input and
 * output. The call first fails as a cancelled one, so the thread's clean-up handlers may use and
 * detach the task. Nothing else is a cancellation point.
 */

/**
 * struct klo_hooks - how a host with an interpreter of its own follows a task's calls
 * @before_sleep: optional; called before each sleep for a cell, a message, a job, a time, input or
 *	output. A host gives up its global lock here, and takes it again once the call has returned.
 * @should_cancel: optional; called about ten times a second while the task is in calls, wherever
 *	it waits or runs script. It may block. If it returns true the task is cancelled: its waits
 *	and scripts fail with -ECANCELED until klo_resume().
 * @data: passed to both. They run on the task's thread, perhaps on the task's own stack, and must
 *	not call this library.
 */
struct klo_hooks {
	void (*before_sleep)(void *data);
	bool (*should_cancel)(void *data);
	void *data;
};

/**
 * klo_set_hooks() - give a task hooks, in place of any that it had
 * @task: the calling thread's task
 * @hooks: the hooks, which are copied; or NULL for none
 *
 * A call that neither sleeps nor lasts costs no more with them. A thread of the library keeps the
 * time, as for klo_call_timed().
 *
 * Return: 0 or a negative errno.
 */
int klo_set_hooks(struct klo_task *task, const struct klo_hooks *hooks);

/**
 * klo_resume() - take back the cancel that a hook asked for
 * @task: the calling thread's task
 *
 * Return: 0 or a negative errno.
 */
int klo_resume(struct klo_task *task);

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
 * @prefault: back the heap up to its cap for the run's life, and map all of it in this process and
 *	in its children that rejoin, on huge pages where the system allows
 * @defer_threads: start no thread before there is work for one. Otherwise opening starts one and ends
 *	it, which takes about 0.2 ms, and keeps the call that starts the helper under 0.1 ms.
 */
struct klo_options {
	const char *name;
	enum klo_mode mode;
	enum klo_backend backend;
	uint64_t heap_size;
	const char *group;
	bool prefault;
	bool defer_threads;
};

/**
 * klo_open() - create or join a run, and attach the calling thread
 * @options: which run, or NULL for a new anonymous one
 * @task: receives the thread's task
 *
 * Any thread, or a forked child, may open a run that its process or its parent is in. Each opening
 * gives a task of its own, and the process leaves the run with its last task.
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
 * Return: true if it created it; but false for a task that a later klo_open() gave.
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
 * finds values again by name. It keeps the C functions that the parent registered. It may have
 * closed its descriptors, if the run still has its name or /proc shows it those of the parent.
 *
 * Return: 0, -EINVAL if this is no forked child, -EBADF if the run's file is out of reach, or as
 * klo_open().
 */
int klo_rejoin(struct klo_run *run, struct klo_task **task);

/**
 * klo_detach() - end a task
 * @task: the calling thread's task, or NULL
 *
 * Its jobs that have not ended are cancelled. With its last task the process leaves the run: its
 * workers end and its values are released. A thread that exits without this counts as killed.
 * Inside a native function that the task has called, this only sets the error.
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
 * @created: when it was made, in seconds since the epoch; 0 if that is not known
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
 * DOC: Types
 *
 * Types are a script's, and are spelt as a script spells them. One that a call here has returned
 * lasts as long as the run. They match across programs by name and structure.
 */
struct klo_type;

/**
 * klo_type_from() - the type that some text spells
 * @task: the calling thread's task
 * @text: any declarations of structs and enums, then a type; without one, the last declared
 *
 * Some examples are "map<str, [int]>", "fn(int) -> bool" and
 * "struct Quote { bid: int, ask: int } chan<Quote>". C programs also have "cell<T>" and
 * "broadcast<T>", and "|limit: int, hits: cell<int>|" for a native closure's captures.
 *
 * A tuple, "(int, str)", is a struct whose fields are named "0", "1" and so on. A generic type is
 * declared before its first use: "struct Pair<A, B> { a: A, b: B } Pair<int, str>".
 *
 * Return: the type, or NULL. Any call that is given NULL for a type fails with the same error, so
 * the result needs no check of its own.
 */
const struct klo_type *klo_type_from(struct klo_task *task, const char *text);

/**
 * klo_type_name() - how a type is spelt
 * @type: the type
 *
 * Return: text that is valid while the process is in the run.
 */
const char *klo_type_name(const struct klo_type *type);

/**
 * klo_type_kind() - what sort of type this is
 * @type: the type
 *
 * Return: what klo_kind() gives for its values; KLO_KIND_NULLABLE for any T?; or KLO_KIND_SENTINEL
 * for NULL.
 */
uint8_t klo_type_kind(const struct klo_type *type);

/**
 * klo_type_variant() - look at one of a type's variants
 * @type: an enum, or any other type that is made of others, which has one variant with no name
 * @variant: which, from 0
 * @name: NULL, or receives its name, which is valid while the process is in the run
 *
 * Return: how many members it has, or -ERANGE if there is no such variant.
 */
int klo_type_variant(const struct klo_type *type, unsigned int variant, const char **name);

/**
 * klo_type_member() - one of the types that a type is made of
 * @type: the type
 * @variant: an enum's variant; otherwise 0
 * @index: which, from 0. A struct has its fields, a map its key and its value, and a function its
 *	parameters and then its result. An array, a T?, a cell or a channel has one member.
 * @name: NULL, or receives a field's name, as for klo_type_variant(); that of any other is empty
 *
 * Return: the member's type, or NULL if there is no such member.
 */
const struct klo_type *klo_type_member(const struct klo_type *type, unsigned int variant,
				       unsigned int index, const char **name);

/**
 * DOC: Values
 *
 * A struct klo_value is two words, and is passed and copied as such. A number, bool, char, null or
 * piece of C text needs no more than that. Any other value stands for a share of an object in the
 * heap, and three rules say who owns it:
 *
 * 1. A value that a call gives you is yours until klo_release(), or until the process leaves the
 * run or dies. A call that fails gives none.
 *
 * 2. A value that you give to a call is still yours afterwards. The exceptions are a message that
 * was sent and the result of a native function.
 *
 * 3. The arguments and captures of a native function are lent until it returns, and what a cursor
 * gives until it is closed. klo_hold() keeps one.
 *
 * Any thread of the process may use a value, unless it contains a job or a handle. Using one that
 * was released, or is another process's, fails with -EINVAL; one of the wrong type, -EPROTOTYPE.
 *
 * Where a T? is wanted, give klo_null() or the T; that is also what you get. A T?? that is not null
 * is a record whose only member is the T?.
 */

/**
 * struct klo_value - a value of any type
 * @bits: the raw slot; see klo_as_int() and klo_as_float()
 * @ticket: private to the library
 */
struct klo_value {
	uint64_t bits;
	uint64_t ticket;
};

/**
 * klo_scalar() - a number, bool or char of any kind
 * @kind: such as KLO_KIND_UINT8 or KLO_KIND_CHAR
 * @bits: an integer in the kind's range, or the bits of a float
 *
 * Return: the value, which is checked where it is used.
 */
static inline struct klo_value klo_scalar(uint8_t kind, uint64_t bits);

/**
 * klo_int() - an int
 * @number: its value
 *
 * Return: the value.
 */
static inline struct klo_value klo_int(int64_t number);

/**
 * klo_float() - a float
 * @number: its value
 *
 * Return: the value.
 */
static inline struct klo_value klo_float(double number);

/**
 * klo_bool() - a bool
 * @truth: its value
 *
 * Return: the value.
 */
static inline struct klo_value klo_bool(bool truth);

/**
 * klo_null() - null, which also serves as ()
 *
 * Return: the value.
 */
static inline struct klo_value klo_null(void);

/**
 * klo_text() - a str that borrows C text
 * @bytes: UTF-8, which may hold NULs
 * @length: of @bytes
 *
 * A call that keeps the value copies the text, and refuses it if it is not UTF-8.
 *
 * Return: a value that is good while @bytes is, and needs no release.
 */
static inline struct klo_value klo_text(const char *bytes, size_t length);

/**
 * klo_str() - klo_text() of a C string
 * @string: UTF-8 that ends in a NUL
 *
 * Return: a value that is good while @string is, and needs no release.
 */
static inline struct klo_value klo_str(const char *string);

/**
 * klo_kind() - what sort of value this is
 * @value: any value
 *
 * Return: one of the KLO_KIND_ codes of <linux/klosure.h>.
 */
static inline uint8_t klo_kind(struct klo_value value);

/**
 * klo_as_int() - the number in a value
 * @value: an integer of any width, a bool or a char
 *
 * Return: the number.
 */
static inline int64_t klo_as_int(struct klo_value value);

/**
 * klo_as_float() - the number in a value
 * @value: a float or an f32
 *
 * Return: the number.
 */
static inline double klo_as_float(struct klo_value value);

/**
 * klo_hold() - take a share of your own
 * @task: the calling thread's task
 * @value: any value; C text is copied into the heap
 * @held: receives the same value, with its own share
 *
 * Return: 0 or a negative errno.
 */
int klo_hold(struct klo_task *task, struct klo_value value, struct klo_value *held);

/**
 * klo_release() - give up a share
 * @task: the calling thread's task
 * @value: a value of yours. One that has no share, or is all zeros, is ignored.
 *
 * Return: 0, -EINVAL if it was released already or is only lent, or -EBUSY for a cell that the task
 * has locked.
 */
int klo_release(struct klo_task *task, struct klo_value value);

/**
 * klo_type_of() - a value's type; for a closure, its signature
 * @task: the calling thread's task
 * @value: any value
 *
 * Return: the type, or NULL.
 */
const struct klo_type *klo_type_of(struct klo_task *task, struct klo_value value);

/**
 * klo_equal() - compare as == does in a script
 * @task: the calling thread's task
 * @a: a value
 * @b: a value of the same type, or null
 *
 * Return: 1 if they are equal, 0 if not, or a negative errno.
 */
int klo_equal(struct klo_task *task, struct klo_value a, struct klo_value b);

/**
 * klo_to_str() - a value as print() shows it
 * @task: the calling thread's task
 * @value: any value
 * @string: receives a str; see klo_view()
 *
 * Return: 0 or a negative errno.
 */
int klo_to_str(struct klo_task *task, struct klo_value value, struct klo_value *string);

/**
 * klo_write_json() - write a value as JSON, as `klosure get` does
 * @task: the calling thread's task
 * @value: any value
 * @out: the stream, which gets no line end and is not flushed
 *
 * Return: 0, or -EREMOTEIO if a write fails.
 */
int klo_write_json(struct klo_task *task, struct klo_value value, FILE *out);

/**
 * klo_decimal_new() - make a decimal
 * @task: the calling thread's task
 * @text: such as "19.99"
 * @decimal: receives the value
 *
 * Return: 0, or -ERANGE if @text is no number that a decimal can hold.
 */
int klo_decimal_new(struct klo_task *task, const char *text, struct klo_value *decimal);

/**
 * klo_record_new() - make a struct, or a value of an enum
 * @task: the calling thread's task
 * @type: the struct or enum
 * @variant: the number of the enum's variant, counted from 0; 0 for a struct
 * @members: a value for each member, in order
 * @count: of @members
 * @record: receives the value
 *
 * Return: 0 or a negative errno.
 */
int klo_record_new(struct klo_task *task, const struct klo_type *type, unsigned int variant,
		   const struct klo_value *members, size_t count, struct klo_value *record);

/**
 * klo_variant() - which variant a value of an enum is
 * @task: the calling thread's task
 * @value: the value
 *
 * Return: the variant's number, or a negative errno.
 */
int klo_variant(struct klo_task *task, struct klo_value value);

/**
 * struct klo_handle_class - a sort of process-local resource; keep it in static storage
 * @name: for error messages
 * @destroy: optional; called when the last share of a handle goes. It must not call this library.
 *	It is not called for a handle that outlives its task, or that only a cycle refers to.
 */
struct klo_handle_class {
	const char *name;
	void (*destroy)(void *pointer);
};

/**
 * klo_handle_new() - wrap a pointer as a script's `handle`, which never leaves its task
 * @task: the calling thread's task
 * @sort: what @pointer is
 * @pointer: anything; it is not destroyed if this fails
 * @handle: receives the value
 *
 * Return: 0 or a negative errno.
 */
int klo_handle_new(struct klo_task *task, const struct klo_handle_class *sort, void *pointer,
		   struct klo_value *handle);

/**
 * klo_handle_get() - the pointer in a handle
 * @task: the calling thread's task
 * @handle: the value
 * @sort: what it must be
 * @pointer: receives what klo_handle_new() was given
 *
 * Return: 0, -EPROTOTYPE for a handle of another class, or -EXDEV for one that another task made.
 */
int klo_handle_get(struct klo_task *task, struct klo_value handle,
		   const struct klo_handle_class *sort, void **pointer);

/**
 * DOC: Containers
 *
 * Arrays, maps and records are values: a change through one share is never seen through another.
 * A call that changes one takes a pointer to it, and updates *@container in place of the old value.
 *
 * Each of these calls also takes a cell that holds a container. It then reads or changes the cell's
 * content in place, in one atomic step that is all or nothing under a kill. So a cell that holds a
 * map is a typed map that processes share.
 *
 * A map is a map or a sorted_map. A key is a map's or a cache's key, an array's or a deque's index,
 * or the number or name of a record's member.
 */

/**
 * klo_array_new() - make an array of copies of one element
 * @task: the calling thread's task
 * @type: such as "[int]"
 * @element: the element; unused if @length is 0
 * @length: how many
 * @array: receives the value
 *
 * Return: 0 or a negative errno.
 */
int klo_array_new(struct klo_task *task, const struct klo_type *type, struct klo_value element,
		  size_t length, struct klo_value *array);

/**
 * klo_map_new() - make an empty map
 * @task: the calling thread's task
 * @type: such as "map<str, int>"; or "cell<map<str, int>>" for a new cell that holds one
 * @map: receives the value
 *
 * Return: 0 or a negative errno.
 */
int klo_map_new(struct klo_task *task, const struct klo_type *type, struct klo_value *map);

/**
 * klo_container_new() - make an empty map, deque or cache
 * @task: the calling thread's task
 * @type: such as "deque<int>" or "cache<str, str>"; or a cell of one, for a new cell that holds it
 * @max_bytes: the size that a cache stays within; 0 for the others
 * @container: receives the value
 *
 * Return: 0 or a negative errno.
 */
int klo_container_new(struct klo_task *task, const struct klo_type *type, size_t max_bytes,
		      struct klo_value *container);

/**
 * klo_length() - count elements, keys, members, a string's bytes or a channel's messages
 * @task: the calling thread's task
 * @container: the value, or a cell that holds it
 *
 * Return: the count, or a negative errno.
 */
int64_t klo_length(struct klo_task *task, struct klo_value container);

/**
 * klo_get() - read an element, an entry or a member
 * @task: the calling thread's task
 * @container: the container, or a cell that holds it
 * @key: which
 * @value: NULL, or receives the value
 *
 * Return: 0, -ENOENT for a missing key or name, or -ERANGE for a bad index.
 */
int klo_get(struct klo_task *task, struct klo_value container, struct klo_value key,
	    struct klo_value *value);

/**
 * klo_set() - replace an element or a member, or insert or replace an entry
 * @task: the calling thread's task
 * @container: the container, or a cell that holds it
 * @key: which
 * @value: the new value
 *
 * Return: 0, or a negative errno, and then nothing has changed.
 */
int klo_set(struct klo_task *task, struct klo_value *container, struct klo_value key,
	    struct klo_value value);

/**
 * klo_compare_set() - store or delete an element, an entry or a member if it is as expected
 * @task: the calling thread's task
 * @cell: a cell that holds the container
 * @key: which
 * @expected: what must be there, as `==` compares; NULL if the key must be missing
 * @value: the new value; NULL to delete the key
 *
 * Return: 1 if it was as expected, 0 if not, or a negative errno. Only 1 changes anything.
 */
int klo_compare_set(struct klo_task *task, struct klo_value cell, struct klo_value key,
		    const struct klo_value *expected, const struct klo_value *value);

/**
 * klo_add() - add to an element, an entry or a member that is an int
 * @task: the calling thread's task
 * @container: the container, or a cell that holds it
 * @key: which; a key that a map lacks starts at 0
 * @amount: what to add
 * @sum: NULL, or receives the new value
 *
 * Return: 0, -EOVERFLOW, or as klo_set().
 */
int klo_add(struct klo_task *task, struct klo_value *container, struct klo_value key,
	    int64_t amount, int64_t *sum);

/**
 * klo_delete() - take a key out of a map or a cache
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @key: which
 * @value: NULL, or receives what the key had
 *
 * Return: 0, or -ENOENT if there was no such key.
 */
int klo_delete(struct klo_task *task, struct klo_value *map, struct klo_value key,
	       struct klo_value *value);

/**
 * klo_keys() - list a map's keys, in the order of a cursor
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @keys: receives an array
 *
 * Return: 0 or a negative errno.
 */
int klo_keys(struct klo_task *task, struct klo_value map, struct klo_value *keys);

/**
 * klo_values() - list a map's values, in the order of klo_keys()
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @values: receives an array
 *
 * Return: 0 or a negative errno.
 */
int klo_values(struct klo_task *task, struct klo_value map, struct klo_value *values);

/**
 * klo_clear() - empty a map, a deque or a cache
 * @task: the calling thread's task
 * @container: the container, or a cell that holds it
 *
 * Return: as klo_set().
 */
int klo_clear(struct klo_task *task, struct klo_value *container);

/**
 * klo_put() - store an entry that expires in a cache
 * @task: the calling thread's task
 * @cache: the cache, or a cell that holds it
 * @key: which
 * @value: the new value
 * @ttl_ns: for how long it can be found; KLO_FOREVER is what klo_set() gives
 *
 * Return: as klo_set(), with the error `limit` for an entry that is larger than the whole cache.
 */
int klo_put(struct klo_task *task, struct klo_value *cache, struct klo_value key,
	    struct klo_value value, uint64_t ttl_ns);

/**
 * klo_first_key() - find a sorted_map's lowest key
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @key: NULL, or receives the key
 *
 * Return: 0, or -ENOENT if there is none.
 */
int klo_first_key(struct klo_task *task, struct klo_value map, struct klo_value *key);

/**
 * klo_last_key() - find a sorted_map's highest key
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @key: NULL, or receives the key
 *
 * Return: 0, or -ENOENT if there is none.
 */
int klo_last_key(struct klo_task *task, struct klo_value map, struct klo_value *key);

/**
 * klo_floor_key() - find a sorted_map's highest key that is not above a limit
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @limit: a key, which the map need not have
 * @key: NULL, or receives the key
 *
 * Return: 0, or -ENOENT if there is none.
 */
int klo_floor_key(struct klo_task *task, struct klo_value map, struct klo_value limit,
		  struct klo_value *key);

/**
 * klo_ceiling_key() - find a sorted_map's lowest key that is not below a limit
 * @task: the calling thread's task
 * @map: the map, or a cell that holds it
 * @limit: a key, which the map need not have
 * @key: NULL, or receives the key
 *
 * Return: 0, or -ENOENT if there is none.
 */
int klo_ceiling_key(struct klo_task *task, struct klo_value map, struct klo_value limit,
		    struct klo_value *key);

/**
 * klo_push() - append to a deque, or to an array in amortised constant time
 * @task: the calling thread's task
 * @array: the array, or a cell that holds it
 * @value: the new element
 *
 * Return: as klo_set().
 */
int klo_push(struct klo_task *task, struct klo_value *array, struct klo_value value);

/**
 * klo_pop() - take the last element off an array or a deque
 * @task: the calling thread's task
 * @array: the array, or a cell that holds it
 * @value: NULL, or receives the element
 *
 * Return: 0, or -ENOENT if the array is empty.
 */
int klo_pop(struct klo_task *task, struct klo_value *array, struct klo_value *value);

/**
 * klo_push_front() - put an element before a deque's first
 * @task: the calling thread's task
 * @deque: the deque, or a cell that holds it
 * @value: the new element
 *
 * Return: as klo_set().
 */
int klo_push_front(struct klo_task *task, struct klo_value *deque, struct klo_value value);

/**
 * klo_pop_front() - take the first element off a deque
 * @task: the calling thread's task
 * @deque: the deque, or a cell that holds it
 * @value: NULL, or receives the element
 *
 * Return: 0, or -ENOENT if the deque is empty.
 */
int klo_pop_front(struct klo_task *task, struct klo_value *deque, struct klo_value *value);

/**
 * DOC: Cursors
 *
 * A cursor walks a snapshot of a map, a deque or a cache, which it takes in constant time. It holds
 * no lock and copies nothing, so it works in a full heap and delays no writer. A sorted_map is
 * walked by key, a deque by index, a cache from its oldest entry, and a map in an order that differs
 * from run to run.
 */

#define KLO_CURSOR_BACKWARD 1U

/**
 * struct klo_cursor - the place of a walk; only the library changes it
 * @snapshot: the container as it was when the cursor was opened, which you may read
 * @from: where the items that are still to come begin
 * @to: where they end
 * @flags: as given to klo_cursor_open()
 */
struct klo_cursor {
	struct klo_value snapshot;
	uint64_t from;
	uint64_t to;
	uint32_t flags;
};

/**
 * klo_cursor_open() - begin a walk
 * @task: the calling thread's task
 * @container: a map, a deque or a cache, or a cell that holds one
 * @flags: 0, or KLO_CURSOR_BACKWARD to start at the last item
 * @cursor: receives the cursor, for klo_cursor_close()
 *
 * Return: 0 or a negative errno.
 */
int klo_cursor_open(struct klo_task *task, struct klo_value container, uint32_t flags,
		    struct klo_cursor *cursor);

/**
 * klo_cursor_range() - start a cursor again, on a part of its sorted_map or deque
 * @task: the calling thread's task
 * @cursor: an open cursor
 * @from: the lowest key or index to give, or NULL for the first
 * @to: the lowest to leave out, or NULL for none
 *
 * Return: 0 or a negative errno.
 */
int klo_cursor_range(struct klo_task *task, struct klo_cursor *cursor, const struct klo_value *from,
		     const struct klo_value *to);

/**
 * klo_cursor_next() - step to the next item
 * @task: the calling thread's task
 * @cursor: an open cursor
 * @key: NULL, or receives the key or the index, which is lent until the cursor is closed
 * @value: NULL, or receives the value, likewise
 *
 * Return: 0, or -ENOENT at the end.
 */
int klo_cursor_next(struct klo_task *task, struct klo_cursor *cursor, struct klo_value *key,
		    struct klo_value *value);

/**
 * klo_cursor_close() - release a cursor's snapshot
 * @task: the calling thread's task
 * @cursor: the cursor. One that is closed already, or is all zeros, is ignored.
 *
 * Return: 0 or a negative errno.
 */
int klo_cursor_close(struct klo_task *task, struct klo_cursor *cursor);

/**
 * DOC: Buffers
 *
 * A buffer is an array of numbers or of plain structs, such as a [u8], whose elements C reads and
 * writes where they are. They lie as in a C array. Sending a buffer copies nothing, whatever its size.
 * The elements of one that a script made are aligned to 8 bytes, or as their type asks.
 */

/**
 * klo_buffer_new() - borrow memory from the heap, to fill in place
 * @task: the calling thread's task
 * @type: an array of integers, floats or plain structs, such as "[u8]"
 * @length: in elements. Structs start as zeros, and numbers as whatever the heap last held there.
 * @buffer: receives the value
 * @data: receives the address of the elements, as from klo_edit(), which is aligned to 16 bytes
 *
 * Return: 0 or a negative errno.
 */
int klo_buffer_new(struct klo_task *task, const struct klo_type *type, size_t length,
		   struct klo_value *buffer, void **data);

/**
 * klo_buffer_new_aligned() - klo_buffer_new() with another alignment, which copies of it keep
 * @task: the calling thread's task
 * @type: as for klo_buffer_new()
 * @length: likewise
 * @alignment: of the first element: a power of two up to 4096
 * @buffer: receives the value
 * @data: receives the address of the elements
 *
 * Return: 0 or a negative errno.
 */
int klo_buffer_new_aligned(struct klo_task *task, const struct klo_type *type, size_t length,
			   size_t alignment, struct klo_value *buffer, void **data);

/**
 * klo_view() - read a buffer, a plain struct or a str in place
 * @task: the calling thread's task
 * @value: the value
 * @data: receives the address, which is good until @value is changed, sent or released. A str in
 *	the heap has a NUL after it.
 *
 * Return: the length in elements, which for a plain struct is 1; or a negative errno.
 */
int64_t klo_view(struct klo_task *task, struct klo_value value, const void **data);

/**
 * klo_edit() - write a buffer or a plain struct in place; it is copied first if it has other shares
 * @task: the calling thread's task
 * @buffer: the value
 * @data: receives the address, which may be written until @buffer is next given to any call
 *
 * Return: as klo_view().
 */
int64_t klo_edit(struct klo_task *task, struct klo_value *buffer, void **data);

/**
 * DOC: Plain structs
 *
 * A struct is plain if its fields are integers, floats, bools, fixed arrays such as [u8; 16], and
 * other plain structs. It is laid out as the C compiler lays out the same declaration, so C uses it
 * through a pointer. A fixed array of those counts as a plain struct too. `klosure header` writes
 * the C declarations for a script's.
 */

/**
 * klo_plain() - a plain struct that borrows C's memory
 * @bytes: the struct
 * @size: its sizeof
 *
 * A call takes it as whichever plain struct it wants, and copies it. Only the size is checked.
 *
 * Return: a value that is good while @bytes is, and needs no release.
 */
static inline struct klo_value klo_plain(const void *bytes, size_t size);

/**
 * klo_plain_new() - borrow a plain struct from the heap, to fill in place
 * @task: the calling thread's task
 * @type: the struct
 * @size: its sizeof in C, which is checked
 * @value: receives the value, which starts as zeros
 * @data: receives its address, as from klo_edit()
 *
 * Return: 0, or -EPROTOTYPE if @type is not plain or has another size.
 */
int klo_plain_new(struct klo_task *task, const struct klo_type *type, size_t size,
		  struct klo_value *value, void **data);

/**
 * klo_plain_read() - copy a plain struct out
 * @task: the calling thread's task
 * @value: the struct, or a cell that holds it
 * @bytes: receives it
 * @size: of @bytes, which is checked
 *
 * Return: as klo_plain_new().
 */
int klo_plain_read(struct klo_task *task, struct klo_value value, void *bytes, size_t size);

/**
 * struct klo_layout - how a number, a bool or a plain struct lies in memory
 * @size: its sizeof
 * @alignment: its alignof
 * @count: a struct's fields, or a fixed array's elements; else 0
 * @element: the type of a fixed array's elements; else NULL
 * @kind: one of the KLO_KIND_ codes
 */
struct klo_layout {
	size_t size;
	size_t alignment;
	size_t count;
	const struct klo_type *element;
	uint8_t kind;
};

/**
 * klo_type_layout() - describe a number, a bool or a plain struct
 * @task: the calling thread's task
 * @type: the type
 * @layout: receives the description
 *
 * Return: 0, or -EPROTOTYPE for any other type.
 */
int klo_type_layout(struct klo_task *task, const struct klo_type *type, struct klo_layout *layout);

/**
 * struct klo_field - a field of a plain struct
 * @name: valid while the process is in the run
 * @type: its type
 * @offset: its offsetof
 */
struct klo_field {
	const char *name;
	const struct klo_type *type;
	size_t offset;
};

/**
 * klo_type_field() - describe a field of a plain struct
 * @task: the calling thread's task
 * @type: the struct
 * @index: of the field, from 0
 * @field: receives the description
 *
 * Return: 0, -ERANGE, or -EPROTOTYPE.
 */
int klo_type_field(struct klo_task *task, const struct klo_type *type, size_t index,
		   struct klo_field *field);

/**
 * DOC: Cells
 *
 * A cell is a lock and a value: what a script's captured `var` lives in. Each call on one is atomic.
 *
 * A lock block holds several cells. Any other cell that is used inside joins it, and the changes to
 * them all take effect at the commit; if the process dies first, or rolls back, none does. A call
 * that fails inside a block changes nothing and leaves the block open. After -EDEADLK, roll back
 * every block and try again. Inner blocks are savepoints. Channels, jobs and klo_publish() fail
 * with -EBUSY inside a block.
 *
 * Time-outs are in nanoseconds from now: 0 never waits, and KLO_FOREVER has no end.
 */

/**
 * klo_cell_new() - make a cell
 * @task: the calling thread's task
 * @type: such as "cell<int>"
 * @content: its first value
 * @cell: receives the cell
 *
 * Return: 0, or -EXDEV if @content contains a job or a handle.
 */
int klo_cell_new(struct klo_task *task, const struct klo_type *type, struct klo_value content,
		 struct klo_value *cell);

/**
 * klo_cell_get() - read a cell
 * @task: the calling thread's task
 * @cell: the cell
 * @content: receives its value, which later changes to the cell do not affect
 *
 * Outside a lock block this takes no lock. For an int, a u64 or a float it is in line.
 *
 * Return: 0 or a negative errno.
 */
static inline int klo_cell_get(struct klo_task *task, struct klo_value cell,
			       struct klo_value *content);

/**
 * klo_cell_set() - replace a cell's value
 * @task: the calling thread's task
 * @cell: the cell
 * @content: the new value
 *
 * Return: 0, or -EXDEV if @content contains a job or a handle.
 */
int klo_cell_set(struct klo_task *task, struct klo_value cell, struct klo_value content);

/**
 * klo_cell_compare_set() - replace a cell's value if it is as expected
 * @task: the calling thread's task
 * @cell: the cell
 * @expected: what it must hold, as `==` compares
 * @content: the new value
 *
 * Return: 1 if the value was replaced, 0 if it differed, or a negative errno.
 */
int klo_cell_compare_set(struct klo_task *task, struct klo_value cell, struct klo_value expected,
			 struct klo_value content);

/**
 * klo_set_lock_timeout() - limit the task's waits for cells and names
 * @task: the calling thread's task
 * @timeout_ns: the longest that one such wait may take; at first KLO_FOREVER
 *
 * It covers every call that has no time-out of its own, or is given KLO_FOREVER, and the scripts
 * that the task runs. A call whose wait runs out changes nothing, and fails with -ETIMEDOUT.
 *
 * Return: 0 or a negative errno.
 */
int klo_set_lock_timeout(struct klo_task *task, uint64_t timeout_ns);

/**
 * klo_cell_add() - add to a cell<int>; with no contention, in line and with one atomic instruction
 * @task: the calling thread's task
 * @cell: the cell
 * @amount: what to add
 * @sum: NULL, or receives the new value
 *
 * Return: 0, or -EOVERFLOW, and then the cell is as it was.
 */
static inline int klo_cell_add(struct klo_task *task, struct klo_value cell, int64_t amount,
			       int64_t *sum);

/**
 * klo_cell_lock() - begin any update of a cell that holds a number, a bool or a char
 * @task: the calling thread's task
 * @cell: the cell
 * @content: receives its value
 *
 * Like klo_cell_add(), this is in line. The task's next call must be klo_cell_unlock(). If the
 * process dies first, the cell is unlocked with its old value.
 *
 * Return: 0 or a negative errno.
 */
static inline int klo_cell_lock(struct klo_task *task, struct klo_value cell,
				struct klo_value *content);

/**
 * klo_cell_unlock() - store a value and end the update
 * @task: the calling thread's task
 * @cell: what klo_cell_lock() was given
 * @content: the new value
 *
 * Return: 0, or -EINVAL if the task has not locked @cell. If @content is refused, the cell is
 * unlocked with its old value.
 */
static inline int klo_cell_unlock(struct klo_task *task, struct klo_value cell,
				  struct klo_value content);

/**
 * klo_begin() - open a lock block
 * @task: the calling thread's task
 * @cells: in any order; they are locked in one that cannot deadlock
 * @count: of @cells; it may be 0, for a block that starts with a receive
 * @timeout_ns: how long to wait for them
 *
 * Return: 0, -ETIMEDOUT, or -EAGAIN for a time-out of 0. After a failure no block was opened.
 */
int klo_begin(struct klo_task *task, const struct klo_value *cells, size_t count,
	      uint64_t timeout_ns);

/**
 * klo_commit() - end the innermost block, and keep its changes
 * @task: the calling thread's task
 *
 * The outermost block's receives and sends take effect with it. If it has sent more than a channel
 * has room for, the call then waits for that room, with nothing locked. A signal or klo_interrupt()
 * ends the wait, and undoes nothing.
 *
 * Return: 0, or -EINVAL if the caller has no block open.
 */
int klo_commit(struct klo_task *task);

/**
 * klo_commit_within() - klo_commit(), with a limit on its wait for room
 * @task: the calling thread's task
 * @timeout_ns: how long to wait
 *
 * Return: 0; 1 if the time ran out, though the block has committed and its messages are queued; or
 * -EINVAL if the caller has no block open.
 */
int klo_commit_within(struct klo_task *task, uint64_t timeout_ns);

/**
 * klo_rollback() - end the innermost block, and undo its changes
 * @task: the calling thread's task
 *
 * The task's last error stays as it is.
 *
 * Return: 0, or -EINVAL if the caller has no block open.
 */
int klo_rollback(struct klo_task *task);

/**
 * DOC: Names
 *
 * The run's names are how processes find each other's values. A value outlives its publisher.
 */

/**
 * klo_publish() - give a value a name, in place of any that had it
 * @task: the calling thread's task
 * @name: the name
 * @value: the value. Whoever looked up the old one keeps that.
 *
 * Return: 0, or -EXDEV if @value contains a job or a handle.
 */
int klo_publish(struct klo_task *task, const char *name, struct klo_value value);

/**
 * klo_shared() - find or create a named variable, as a script's `shared var` does
 * @task: the calling thread's task
 * @name: the name
 * @type: of what it holds, as klo_type_from() reads it, such as "map<str, int>"
 * @first: its value if it is new; or klo_null() for zero, empty or null, or a struct of those
 * @variable: receives its cell. Of several processes that create it at once, all get the same.
 *
 * Return: 0, -EPROTOTYPE if the name has a value of another type, or as klo_cell_new().
 */
int klo_shared(struct klo_task *task, const char *name, const char *type, struct klo_value first,
	       struct klo_value *variable);

/**
 * klo_publish_once() - give a value a name, unless another has it already
 * @task: the calling thread's task
 * @name: the name
 * @value: the value
 * @winner: NULL, or receives whichever value has the name
 *
 * So processes that start in any order all end up with the same value.
 *
 * Return: 0, -EPROTOTYPE if the name has a value of another type, or as klo_publish().
 */
int klo_publish_once(struct klo_task *task, const char *name, struct klo_value value,
		     struct klo_value *winner);

/**
 * klo_lookup() - find a value by its name
 * @task: the calling thread's task
 * @name: the name
 * @type: the type that it must have, or KLO_ANY_TYPE
 * @value: NULL, or receives the value
 *
 * Return: 0, -ENOENT or -EPROTOTYPE.
 */
int klo_lookup(struct klo_task *task, const char *name, const struct klo_type *type,
	       struct klo_value *value);

#define KLO_ANY_TYPE ((const struct klo_type *)1)

/**
 * klo_unpublish() - remove a name
 * @task: the calling thread's task
 * @name: the name
 *
 * Return: 0 or -ENOENT.
 */
int klo_unpublish(struct klo_task *task, const char *name);

/**
 * DOC: Saved runs
 *
 * A saved run is a file with all that a run's names reach. It does not depend on the heap's layout,
 * its address or the CPU, and every later release restores it. It holds code, so trust one as you
 * would a program.
 */

/**
 * struct klo_save_options - zero is the default for every field
 * @progress: called often with the bytes that are @done, and with a @total of 0, since that is not
 *	known. It must not call this library.
 * @data: passed to @progress
 */
struct klo_save_options {
	void (*progress)(uint64_t done, uint64_t total, void *data);
	void *data;
};

/**
 * klo_save() - write all that the run's names reach, as of one moment
 * @task: the calling thread's task, which holds no lock
 * @path: the file; an earlier one is replaced only by a whole new one
 * @options: or NULL
 *
 * Return: 0, -ETIMEDOUT behind a member that keeps a cell for seconds, or -EIO if the file cannot be written.
 */
int klo_save(struct klo_task *task, const char *path, const struct klo_save_options *options);

/**
 * struct klo_restore_options - zero is the default for every field
 * @types: the path of a script. Values are converted to its structs and enums, by name, and saved
 *	closures are compiled with those. Its statements do not run.
 * @drop: names to leave out, ending with NULL
 * @change: called with a line of text for each way in which the new run differs from the saved one
 * @progress: called often with the bytes of the file that are @done, out of @total
 * @data: passed to @change and @progress, which must not call this library
 */
struct klo_restore_options {
	const char *types;
	const char *const *drop;
	void (*change)(const char *text, void *data);
	void (*progress)(uint64_t done, uint64_t total, void *data);
	void *data;
};

/**
 * klo_restore() - create a run from a saved one, and attach the calling thread
 * @path: the file
 * @options: as for klo_open(), or NULL; the mode is ignored, and the heap's cap is by default that
 *	of the saved run
 * @how: or NULL
 * @task: receives the thread's task
 *
 * Nobody can join the run until it is whole, and a failure leaves nothing. For a dry run, restore
 * into an anonymous run and detach.
 *
 * Return: 0, -EEXIST if the name is taken, -EPROTO for a file that is no saved run or is from a
 * newer release, -EBADMSG for one that is truncated or altered, -ENOEXEC if a closure no longer
 * compiles or has changed its meaning, -EPROTOTYPE if a conversion could lose data, -ENOMEM if the
 * heap is too small, or an error from the system.
 */
int klo_restore(const char *path, const struct klo_options *options,
		const struct klo_restore_options *how, struct klo_task **task);

/**
 * DOC: Channels
 *
 * A channel is a bounded queue with any number of senders and receivers, and gives each message to
 * one receiver. A broadcast gives each message to every subscriber. Neither copies a message, except
 * that a channel keeps plain structs of up to 256 bytes in its own memory, which is faster.
 */

/**
 * klo_channel_new() - make a channel
 * @task: the calling thread's task
 * @type: such as "chan<int>"
 * @capacity: how many messages it holds; with 0, a sender waits for a receiver
 * @channel: receives the channel
 *
 * Return: 0 or a negative errno.
 */
int klo_channel_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
		    struct klo_value *channel);

/**
 * klo_capacity() - how many messages a channel holds at most
 * @task: the calling thread's task
 * @channel: the channel
 *
 * Return: what it was made with, or a negative errno.
 */
int64_t klo_capacity(struct klo_task *task, struct klo_value channel);

/**
 * enum klo_overflow - what happens when a subscriber is a whole broadcast behind
 * @KLO_SENDER_WAITS: senders wait for it, unless it has died.
 * @KLO_READER_MISSES: its oldest message is overwritten, and klo_missed() counts that
 */
enum klo_overflow {
	KLO_SENDER_WAITS,
	KLO_READER_MISSES,
};

/**
 * klo_broadcast_new() - make a broadcast
 * @task: the calling thread's task
 * @type: such as "broadcast<int>"
 * @capacity: how many messages a subscriber may be behind, at least 1
 * @overflow: what a slow subscriber causes
 * @broadcast: receives the broadcast
 *
 * Return: 0 or a negative errno.
 */
int klo_broadcast_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
		      enum klo_overflow overflow, struct klo_value *broadcast);

/**
 * klo_lossy_broadcast_new() - make a KLO_READER_MISSES broadcast that late subscribers can catch up on
 * @task: the calling thread's task
 * @type: such as "broadcast<int>"
 * @capacity: how many messages a subscriber may be behind, at least 1
 * @history: how many of the latest messages a new subscriber gets first, at most @capacity
 * @broadcast: receives the broadcast
 *
 * Return: 0 or a negative errno.
 */
int klo_lossy_broadcast_new(struct klo_task *task, const struct klo_type *type, size_t capacity,
			    size_t history, struct klo_value *broadcast);

/**
 * klo_subscribe() - start to receive a broadcast's history, and all that it is sent from now on
 * @task: the calling thread's task
 * @broadcast: the broadcast
 * @subscription: receives a subscription<T> for klo_recv(), which only this task may use. Releasing
 *	it ends the subscription.
 *
 * Return: 0 or a negative errno.
 */
int klo_subscribe(struct klo_task *task, struct klo_value broadcast,
		  struct klo_value *subscription);

/**
 * klo_departures() - subscribe to the news of each member that leaves the run from now on
 * @task: the calling thread's task
 * @subscription: as for klo_subscribe(). Its messages are struct Departure { pid: int, killed: bool },
 *	where killed says that the process ended, or called exec, without leaving.
 *
 * Return: 0 or a negative errno.
 */
int klo_departures(struct klo_task *task, struct klo_value *subscription);

/**
 * klo_missed() - count the messages that a subscriber was too slow for
 * @task: the calling thread's task
 * @subscription: from klo_subscribe()
 *
 * Return: how many were overwritten before the last one that it received, or a negative errno.
 */
int64_t klo_missed(struct klo_task *task, struct klo_value subscription);

/**
 * klo_send() - send a message
 * @task: the calling thread's task
 * @channel: a channel or a broadcast
 * @message: the message. If it is sent, your share goes with it; a lent value stays lent.
 * @timeout_ns: how long to wait for room
 *
 * Inside a lock block the message is sent by the commit, or dropped by a rollback. The call then never
 * waits, and gives -EBUSY unless @timeout_ns is %KLO_FOREVER and the capacity is at least 1.
 *
 * Return: 0, -ETIMEDOUT, -EAGAIN for a time-out of 0, -EINTR, -EPIPE if @channel is closed, or
 * -EXDEV if @message contains a job or a handle.
 */
int klo_send(struct klo_task *task, struct klo_value channel, struct klo_value message,
	     uint64_t timeout_ns);

/**
 * klo_recv() - receive a message
 * @task: the calling thread's task
 * @channel: a channel or a subscription
 * @message: NULL, or receives the message
 * @timeout_ns: how long to wait for one
 *
 * Inside a lock block the receive takes effect with the commit: after a rollback or a death the
 * message is at the front of the channel again. There it gives -EBUSY for a subscription, for a
 * channel of capacity 0, and if it would have to wait while the block holds a cell or a message.
 *
 * Return: 0, -ETIMEDOUT, -EAGAIN for a time-out of 0, -EINTR, or -EPIPE once @channel is closed
 * and empty, and no other task's open block can add to it.
 */
int klo_recv(struct klo_task *task, struct klo_value channel, struct klo_value *message,
	     uint64_t timeout_ns);

/**
 * klo_send_many() - send several messages, in their order
 * @task: the calling thread's task
 * @channel: a channel or a broadcast
 * @messages: each as for klo_send(). Those that are not sent stay yours.
 * @count: of @messages
 * @timeout_ns: how long to wait for room, in all
 *
 * Outside a lock block, a channel of 64-bit numbers takes hundreds with one atomic instruction.
 * Other senders' messages may come between them, and a death may leave any first part sent.
 *
 * Return: how many were sent, which is @count unless klo_send() would have failed on the next one.
 * If that is the first, its negative errno.
 */
int64_t klo_send_many(struct klo_task *task, struct klo_value channel,
		      const struct klo_value *messages, size_t count, uint64_t timeout_ns);

/**
 * klo_recv_many() - receive a message, and those that are ready behind it
 * @task: the calling thread's task
 * @channel: a channel or a subscription
 * @messages: receives them
 * @most: how many @messages has room for
 * @timeout_ns: how long to wait for the first
 *
 * Return: how many it has received, or the negative errno of klo_recv() if none.
 */
int64_t klo_recv_many(struct klo_task *task, struct klo_value channel, struct klo_value *messages,
		      size_t most, uint64_t timeout_ns);

/**
 * klo_send_plain() - send an array of plain structs, each as one message
 * @task: the calling thread's task
 * @channel: a channel or a broadcast of a plain struct
 * @structs: the array, which is copied
 * @size: the sizeof of one, which is checked
 * @count: how many it has
 * @timeout_ns: how long to wait for room, in all
 *
 * Return: as klo_send_many(); or -EPROTOTYPE if the messages are not plain or have another size.
 */
int64_t klo_send_plain(struct klo_task *task, struct klo_value channel, const void *structs,
		       size_t size, size_t count, uint64_t timeout_ns);

/**
 * klo_recv_plain() - receive a plain struct, and those that are ready behind it, into C's memory
 * @task: the calling thread's task
 * @channel: a channel or a subscription of a plain struct
 * @structs: an array that receives them. Elements past those received may be overwritten too.
 * @size: the sizeof of one, which is checked
 * @most: how many @structs has room for
 * @timeout_ns: how long to wait for the first
 *
 * There is nothing to release. Inside a lock block each takes effect as with klo_recv().
 *
 * Return: as klo_recv_many(); or -EPROTOTYPE, as from klo_send_plain().
 */
int64_t klo_recv_plain(struct klo_task *task, struct klo_value channel, void *structs, size_t size,
		       size_t most, uint64_t timeout_ns);

/**
 * klo_attempts() - count the undone blocks that have had the open block's latest message
 * @task: the calling thread's task
 *
 * With this a program can set aside a message that kills whoever handles it.
 *
 * Return: the count, which is 0 if no block is open or it has received nothing; or a negative errno.
 */
int64_t klo_attempts(struct klo_task *task);

/**
 * klo_is_closed() - tell whether a channel has been closed
 * @task: the calling thread's task
 * @channel: a channel, which may still have messages
 *
 * Return: 1, 0 or a negative errno.
 */
int klo_is_closed(struct klo_task *task, struct klo_value channel);

/**
 * klo_close() - refuse further messages; those that were sent can still be received
 * @task: the calling thread's task
 * @channel: a channel or a broadcast
 *
 * Return: 0 or a negative errno.
 */
int klo_close(struct klo_task *task, struct klo_value channel);

/**
 * DOC: Watches
 *
 * A watch is a set of things to wait for: channels, subscriptions, jobs and cells. A thread can wait
 * on it with klo_watch_wait(). An event loop can wait on it beside its own files: through one file
 * descriptor on both backends, or with the kernel module as a completion on its own io_uring.
 *
 * A watch takes nothing from its sources, and another task may be quicker, so try a ready one with a
 * time-out of 0. A loop's wake-up says only that it is worth looking: call klo_watch_wait() with a
 * time-out of 0 until that gives -EAGAIN, then arm again. Arming after an event has come wakes at
 * once, so none is lost. One thread at a time may use a watch.
 */
struct klo_watch;
struct io_uring_sqe;

/**
 * enum klo_event - what to wait for
 * @KLO_CAN_RECV: a message for a channel or a subscription, or its closing
 * @KLO_CAN_SEND: room in a channel or a broadcast, or its closing
 * @KLO_CAN_LOCK: a cell's unlocking, or its holder's death
 * @KLO_CAN_AWAIT: a job's end
 * @KLO_CHANGED: a change to a cell, since it was added or klo_watch_wait() last gave it. A block that
 *	was undone may count too. The others are ready for as long as their state lasts.
 */
enum klo_event {
	KLO_CAN_RECV,
	KLO_CAN_SEND,
	KLO_CAN_LOCK,
	KLO_CAN_AWAIT,
	KLO_CHANGED,
};

/**
 * klo_watch_new() - make an empty watch
 * @task: the calling thread's task
 * @watch: receives the watch
 *
 * Return: 0 or a negative errno.
 */
int klo_watch_new(struct klo_task *task, struct klo_watch **watch);

/**
 * klo_watch_add() - add a source to a watch; a descriptor covers it from the next klo_watch_arm()
 * @task: the calling thread's task
 * @watch: the watch
 * @source: what to wait on, of which the watch takes a share
 * @event: what to wait for
 *
 * Return: the source's number, or a negative errno. Numbers count from 0, and those of removed
 * sources are used again first.
 */
int klo_watch_add(struct klo_task *task, struct klo_watch *watch, struct klo_value source,
		  enum klo_event event);

/**
 * klo_watch_remove() - remove a source; a descriptor stays unreadable until the next klo_watch_arm()
 * @task: the calling thread's task
 * @watch: the watch
 * @number: from klo_watch_add()
 *
 * Return: 0, -ENOENT, or -EBUSY while the task holds the source, a cell.
 */
int klo_watch_remove(struct klo_task *task, struct klo_watch *watch, int number);

/**
 * klo_watch_wait() - wait until any source of a watch is ready
 * @task: the calling thread's task
 * @watch: the watch
 * @content: NULL, or receives what a cell holds if the event is KLO_CHANGED, and otherwise null
 * @timeout_ns: how long to wait
 *
 * Ready sources take turns. A cell of a scalar has changed when it differs from what it held at the
 * last report, so go by @content: a later read may see a value that comes and goes unreported.
 *
 * Return: the source's number, -ETIMEDOUT, -EAGAIN for a time-out of 0, -EINTR, or -EBUSY if it
 * would have to wait while a block holds something.
 */
int klo_watch_wait(struct klo_task *task, struct klo_watch *watch, struct klo_value *content,
		   uint64_t timeout_ns);

/**
 * klo_watch_fd() - arm a watch, and get the file descriptor that its events make readable
 * @task: the calling thread's task
 * @watch: the watch
 *
 * Return: the descriptor, always the same, for poll() or epoll; do not read or close it. Or a
 * negative errno.
 */
int klo_watch_fd(struct klo_task *task, struct klo_watch *watch);

/**
 * klo_watch_open() - klo_watch_new(), klo_watch_add() and klo_watch_fd() in one
 * @task: the calling thread's task
 * @source: what to wait on
 * @event: what to wait for
 * @watch: receives the watch
 *
 * Return: the descriptor, or a negative errno.
 */
int klo_watch_open(struct klo_task *task, struct klo_value source, enum klo_event event,
		   struct klo_watch **watch);

/**
 * klo_watch_arm() - make the descriptor unreadable until the next event
 * @task: the calling thread's task
 * @watch: the watch
 *
 * Return: 0 or a negative errno.
 */
int klo_watch_arm(struct klo_task *task, struct klo_watch *watch);

/**
 * klo_watch_close() - end a watch and close its descriptor; do this before leaving the run
 * @task: the calling thread's task
 * @watch: the watch, or NULL
 *
 * Return: 0, or -EBUSY while the task holds a watched cell, and then the watch stays open.
 */
int klo_watch_close(struct klo_task *task, struct klo_watch *watch);

/**
 * klo_prep_watch() - prepare a wait for any event of a watch, on the caller's own io_uring
 * @task: the calling thread's task
 * @sqe: is filled in, all but its user_data
 * @args: is filled in too. It must stay in place until the completion.
 * @watch: one that has no descriptor. Until the completion, only add to it or wait on it.
 *
 * Whatever the completion's result, unless it is -ECANCELED, look for what is ready.
 *
 * Return: 0; -EOPNOTSUPP on the futex backend: have the ring poll klo_watch_fd() there; or -EDQUOT
 * while the run's event loops have KLO_MAX_WAITERS waits pending.
 */
int klo_prep_watch(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		   struct klo_watch *watch);

/**
 * klo_prep_wait() - klo_prep_watch() for one source, with no watch
 * @task: the calling thread's task
 * @sqe: as for klo_prep_watch()
 * @args: likewise
 * @source: what to wait on, which must be held until the completion
 * @event: any but KLO_CHANGED
 *
 * Return: as klo_prep_watch().
 */
int klo_prep_wait(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		  struct klo_value source, enum klo_event event);

/**
 * klo_prep_gc_wait() - prepare a wait for the collector's status to change, as at a pause's end
 * @task: the calling thread's task
 * @sqe: as for klo_prep_wait()
 * @args: likewise
 * @seen: from klo_gc_status()
 *
 * Return: 0, or -EOPNOTSUPP on the futex backend.
 */
int klo_prep_gc_wait(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		     uint64_t seen);

/**
 * klo_cancel_wait() - make a submitted wait complete with -ECANCELED
 * @task: the calling thread's task
 * @args: what the wait was prepared with
 *
 * Return: 0, or -ENOENT if it has ended already.
 */
int klo_cancel_wait(struct klo_task *task, const struct klo_wait_args *args);

/**
 * DOC: Closures
 *
 * A closure is a script's, or native: a C function with captured values. Only a native function's
 * name and signature enter the run. Each process that calls it registers its own code for them, so
 * separately built programs agree. A script's `extern fn` names a registered function too.
 */
struct klo_function;
struct klo_module;
struct klo_callable;

/**
 * struct klo_frame - a call of a native function
 * @args: the arguments, which have the types of the signature
 * @captures: the closure's captures, in order
 * @data: what the function was registered with
 * @result: null at first; the function stores its result here, and gives up its share
 */
struct klo_frame {
	const struct klo_value *args;
	const struct klo_value *captures;
	void *data;
	struct klo_value result;
};

/**
 * struct klo_native - a C function for klo_register()
 * @name: what closures and `extern fn`s know it by
 * @signature: such as "fn(int, int) -> bool"
 * @captures: the captures of its closures, such as "|limit: int|"; leave it out for none
 * @function: returns 0, or what a failed call or klo_fail() returned, which raises that error in
 *	its caller. It may use @task freely, but must end the blocks that it opens. A C++ exception
 *	that leaves it is destroyed, and the call fails as after klo_fail().
 * @data: for @function
 */
struct klo_native {
	const char *name;
	const char *signature;
	const char *captures;
	int (*function)(struct klo_task *task, struct klo_frame *frame);
	void *data;
};

/**
 * klo_register() - register a C function in this process, and in those that it forks later
 * @task: the calling thread's task
 * @native: the function, which is copied. Its types are text, as for klo_type_from().
 * @function: NULL, or receives what klo_closure_new() needs, which lasts until the process leaves
 *
 * A forked child may go on using *@function, also after the parent has left.
 *
 * Return: 0, or a negative errno if the name is taken for this signature.
 */
int klo_register(struct klo_task *task, const struct klo_native *native,
		 const struct klo_function **function);

/**
 * klo_fail() - raise an error, for a native function to return
 * @task: the calling thread's task
 * @format: the message, as for printf()
 * @...: its arguments
 *
 * Return: a negative errno. The error's code is "failed".
 */
int klo_fail(struct klo_task *task, const char *format, ...)
	__attribute__((__format__(__printf__, 2, 3)));

/**
 * klo_closure_new() - make a native closure
 * @task: the calling thread's task
 * @function: from klo_register()
 * @captures: a value for each capture. A cell is shared, as a script shares a `var`.
 * @count: of @captures
 * @closure: receives the closure
 *
 * Return: 0 or a negative errno.
 */
int klo_closure_new(struct klo_task *task, const struct klo_function *function,
		    const struct klo_value *captures, size_t count, struct klo_value *closure);

/**
 * klo_export() - a top-level `fn` of a module, as a closure
 * @task: the calling thread's task
 * @module: from klo_load()
 * @name: the function's name; it has no type parameter and no inout parameter
 * @closure: NULL, or receives the closure, which keeps the module alive
 *
 * Return: 0 or -ENOENT.
 */
int klo_export(struct klo_task *task, struct klo_module *module, const char *name,
	       struct klo_value *closure);

/**
 * enum klo_body - what a closure's code is
 * @KLO_BODY_LINEAR: a function that each process compiles to machine code
 * @KLO_BODY_TREE: checked syntax, which the interpreter runs
 * @KLO_BODY_NATIVE: a registered C function
 */
enum klo_body {
	KLO_BODY_LINEAR,
	KLO_BODY_TREE,
	KLO_BODY_NATIVE,
};

/**
 * struct klo_closure_info - about a closure; its text is valid while the closure is held
 * @name: of its function
 * @module: the name of its module
 * @function_id: as a KLO_KIND_UINT64, a callee for klo_call_value() if there are no captures
 * @body: what its code is
 * @arity: how many arguments it takes
 * @capture_count: how many captures it has
 * @is_async: calling it starts a task
 */
struct klo_closure_info {
	const char *name;
	const char *module;
	uint64_t function_id;
	enum klo_body body;
	unsigned int arity;
	unsigned int capture_count;
	bool is_async;
};

/**
 * klo_closure_inspect() - describe a closure
 * @task: the calling thread's task
 * @closure: the closure
 * @info: receives the description
 *
 * Return: 0 or a negative errno.
 */
int klo_closure_inspect(struct klo_task *task, struct klo_value closure,
			struct klo_closure_info *info);

/**
 * klo_capture() - read one of a closure's captures
 * @task: the calling thread's task
 * @closure: the closure
 * @index: which, from 0
 * @name: NULL, or receives its name, which is valid while the process is in the run
 * @value: NULL, or receives its value; for a `var`, the cell
 *
 * Return: 0 or -ERANGE.
 */
int klo_capture(struct klo_task *task, struct klo_value closure, unsigned int index,
		const char **name, struct klo_value *value);

/**
 * klo_call() - call a closure, checking each argument
 * @task: the calling thread's task
 * @closure: the closure. For a script's, see klo_use_engine().
 * @args: the arguments
 * @count: of @args
 * @result: NULL, or receives the result
 *
 * The closure and the arguments must stay held until the call returns.
 *
 * Return: 0, or the negative errno of the error that the closure raised.
 */
int klo_call(struct klo_task *task, struct klo_value closure, const struct klo_value *args,
	     size_t count, struct klo_value *result);

/**
 * klo_call_timed() - klo_call(), but for a limited time
 * @task: the calling thread's task
 * @closure: the closure
 * @args: the arguments
 * @count: of @args
 * @result: NULL, or receives the result
 * @timeout_ns: how long it may take, from now
 *
 * When the time is up, a script closure ends wherever it is, in a loop or a wait, and cannot catch
 * that. Its open lock blocks are undone; jobs that it started go on. A native function sees
 * -ECANCELED from its next wait or call of script, and should return that. Afterwards the task is
 * as usable as before. Calls nest, and an inner one cannot outlast an outer one.
 *
 * A thread of the library keeps the time, and ends a second after its last use.
 *
 * Return: -ETIMEDOUT, with the place that the closure had reached in klo_error_report(); or as
 * klo_call().
 */
int klo_call_timed(struct klo_task *task, struct klo_value closure, const struct klo_value *args,
		   size_t count, struct klo_value *result, uint64_t timeout_ns);

/**
 * klo_bind() - check a closure's signature once, for klo_invoke()
 * @task: the calling thread's task
 * @closure: the closure, of which the callable takes a share
 * @signature: what it must be. Its parameters may not be nullable.
 * @callable: receives the callable
 *
 * Return: 0 or -EPROTOTYPE.
 */
int klo_bind(struct klo_task *task, struct klo_value closure, const struct klo_type *signature,
	     struct klo_callable **callable);

/**
 * klo_invoke() - call a closure, with no check of the arguments
 * @task: the calling thread's task
 * @callable: from klo_bind()
 * @args: the bits of each argument. An integer is zero-extended from its width, and a str is one
 *	from the heap, not klo_text().
 * @result: NULL, or receives the result
 *
 * This is in line. A script closure that only reads and computes, with no loop, is then one
 * indirect call away. @callable must stay bound until the call returns.
 *
 * Return: as klo_call().
 */
static inline int klo_invoke(struct klo_task *task, const struct klo_callable *callable,
			     const uint64_t *args, struct klo_value *result);

/**
 * klo_unbind() - free a callable
 * @task: the calling thread's task
 * @callable: from klo_bind(), or NULL
 *
 * Return: 0 or a negative errno.
 */
int klo_unbind(struct klo_task *task, struct klo_callable *callable);

/**
 * klo_context_of() - the task's stack of raw slots and their kinds, for klo_call_value()
 * @task: the calling thread's task
 *
 * Return: the context. A scalar may be pushed or popped by writing both of its tracks directly.
 */
struct klo_context *klo_context_of(struct klo_task *task);

/**
 * klo_context_push() - push a value, with a share of the context's own
 * @context: from klo_context_of()
 * @type: the type that the callee expects, which matters for a T?; or KLO_ANY_TYPE
 * @value: the value
 *
 * Return: 0, or -E2BIG if the context is full.
 */
int klo_context_push(struct klo_context *context, const struct klo_type *type,
		     struct klo_value value);

/**
 * klo_context_pop() - pop a value
 * @context: from klo_context_of()
 * @value: NULL, or receives the value
 *
 * Return: 0, or -EINVAL if the context is empty or the slot's kind is no value's.
 */
int klo_context_pop(struct klo_context *context, struct klo_value *value);

/**
 * klo_call_value() - call what is on top of the context
 * @context: ends in [callee, arg0 ... argN-1, N]. The callee is a closure, or a function id of the
 *	kind KLO_KIND_UINT64, and N is an integer.
 *
 * The callee and the arguments are told by the kind track alone. On every path the frame is popped
 * and its shares are released.
 *
 * Return: 0, with the result pushed; or a negative errno, whose message names what was wrong.
 */
int klo_call_value(struct klo_context *context);

/**
 * DOC: Jobs
 *
 * A job runs a closure that takes no arguments. It is a script's task<T>, and only the task that
 * started it may use it.
 */

/**
 * klo_submit() - run a closure in a worker process
 * @task: the calling thread's task
 * @closure: a fn() -> T
 * @job: NULL, or receives the job
 *
 * Return: 0, or -EXDEV if @closure captures a job or a handle.
 */
int klo_submit(struct klo_task *task, struct klo_value closure, struct klo_value *job);

/**
 * klo_spawn() - run a closure on another thread of this process
 * @task: the calling thread's task
 * @closure: a fn() -> T
 * @job: NULL, or receives the job
 *
 * Return: as klo_submit().
 */
int klo_spawn(struct klo_task *task, struct klo_value closure, struct klo_value *job);

/**
 * klo_await() - wait for a job's result; awaiting again gives the same
 * @task: the calling thread's task
 * @job: the job
 * @result: NULL, or receives the result
 * @timeout_ns: how long to wait
 *
 * Return: 0, -ETIMEDOUT, -EAGAIN for a time-out of 0, -EINTR, -EOWNERDEAD if its worker died,
 * -ECANCELED, or the job's own error. If that is -ETIMEDOUT or -EAGAIN, it becomes -EPROTO.
 */
int klo_await(struct klo_task *task, struct klo_value job, struct klo_value *result,
	      uint64_t timeout_ns);

/**
 * klo_cancel() - stop a job. A native function sees -ECANCELED from its next wait.
 * @task: the calling thread's task
 * @job: the job
 *
 * Return: 0 or a negative errno.
 */
int klo_cancel(struct klo_task *task, struct klo_value job);

/**
 * DOC: Scripts
 *
 * A script is a checked program, which belongs to no run. Loading it puts a module in a run, where
 * it stays while it is held or any of its closures lives. A program that makes none of these calls
 * links without the compiler.
 */
struct klo_script;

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
 * klo_check() - look for a program's errors and warnings, and make no script
 * @path: as for klo_compile()
 * @source: likewise
 * @length: likewise
 *
 * Return: the number of warnings, which are in klo_error_message(NULL); or as klo_compile() does.
 */
int klo_check(const char *path, const char *source, size_t length);

/**
 * klo_write_header() - write C declarations of a program's plain structs, as `klosure header` does
 * @task: the calling thread's task
 * @path: the program's file
 * @out: the stream, which is not flushed
 *
 * Return: 0, -EINVAL if the program cannot be read or has errors, -ENOENT if it declares no plain
 * struct, or -EREMOTEIO if a write fails.
 */
int klo_write_header(struct klo_task *task, const char *path, FILE *out);

/**
 * klo_script_test() - the name of one of the `test` items in a script's first file
 * @script: the script
 * @index: which one, from 0
 *
 * Return: the name, which lasts as long as the script, or NULL if there are no more.
 */
const char *klo_script_test(const struct klo_script *script, size_t index);

/**
 * klo_script_drop_exports() - say that a script is only to be run with klo_main()
 * @script: the script
 *
 * klo_export() then finds nothing in the modules that are loaded from it. In return their code is
 * faster, since the compiler sees every call of their functions.
 */
void klo_script_drop_exports(struct klo_script *script);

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
 * call closures that other processes made. Call it before starting workers. The first choice
 * stands.
 *
 * Return: 0, or -EBUSY if it is too late to choose the interpreter.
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
 * klo_compile_ahead() - make this process's machine code now, so that no first call has to
 * @task: the calling thread's task
 * @closure: any closure of the module to compile, such as one that klo_lookup() gave
 *
 * It does nothing for a closure that the interpreter runs, or a native one.
 *
 * Return: 0 or a negative errno.
 */
int klo_compile_ahead(struct klo_task *task, struct klo_value closure);

/**
 * klo_set_real_time() - say whether a task may be held up for housekeeping
 * @task: the calling thread's task
 * @is_real_time: true if it may not
 *
 * A real-time task spins while it waits for a message, for room or for a job, and no signal ends such
 * a wait. It never compiles, collects or backs memory: a thread of ordinary priority attends to that,
 * and a script that has no machine code yet is interpreted meanwhile. Behind a held cell the task
 * still sleeps after a short spin. Give it a CPU of its own; its scheduling policy is left alone.
 *
 * With &klo_options.prefault it takes no page fault in the heap, and makes no system call unless it
 * meets a held cell or must wake someone.
 *
 * Return: 0, or a negative errno inside a lock block or if the thread cannot be started.
 */
int klo_set_real_time(struct klo_task *task, bool is_real_time);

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
 * enum klo_right - what a script can do only if its host allows it
 * @KLO_ALLOW_FILES: read_file() and write_file(), on any path that the process can open
 * @KLO_ALLOW_ENVIRONMENT: env()
 */
enum klo_right {
	KLO_ALLOW_FILES = 1,
	KLO_ALLOW_ENVIRONMENT = 2,
};

/**
 * klo_allow() - say what script code may do, in this process and in workers that start later
 * @task: the calling thread's task
 * @rights: any of enum klo_right, which replace those from before. There are none at first.
 *
 * The process that runs a closure decides, whoever made it. A call that is not allowed raises `io`.
 *
 * Return: 0, or -EINVAL for an unknown flag.
 */
int klo_allow(struct klo_task *task, unsigned int rights);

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
 * klo_run_test() - run a test as klo_main() runs the statements, which do not run
 * @task: the calling thread's task
 * @module: from klo_load(), of a script that has kept its exports
 * @index: as for klo_script_test()
 *
 * Return: as klo_main() does, so 0 if it has passed; or -ENOENT if there is no such test.
 */
int klo_run_test(struct klo_task *task, struct klo_module *module, size_t index);

/**
 * klo_interrupt() - end klo_main() or klo_serve(), as exit() in a script does
 * @task: the task that is in that call, or is about to be
 * @status: what the call returns, from 0 to 255
 *
 * Any thread of the process may call this, and so may a signal handler. Until one of those two
 * calls has returned, every wait of the task and every script that it calls fails with -ECANCELED.
 * To limit one call, use klo_call_timed().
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
 * A worker is a process that runs submitted jobs, one at a time. While a job waits in this
 * library, the worker takes the next on another thread. An anonymous run starts a worker for each
 * CPU at its first job. In a named run a job waits for a worker.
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
 * klo_gc_disable() - keep the collector from pausing the run; counting still frees at once
 * @task: the calling thread's task
 *
 * Calls nest. They count for the process, and lapse when it leaves the run or dies.
 *
 * Return: 0, once any collection that was under way has ended; or a negative errno.
 */
int klo_gc_disable(struct klo_task *task);

/**
 * klo_gc_enable() - undo one klo_gc_disable()
 * @task: the calling thread's task
 *
 * Return: 0, or a negative errno if the process has none to undo.
 */
int klo_gc_enable(struct klo_task *task);

/**
 * klo_gc_status() - the collector's status word, without waiting for a pause to end
 * @task: the calling thread's task
 *
 * Return: the word; see KLO_GC_TAG() in <linux/klosure.h>.
 */
uint64_t klo_gc_status(const struct klo_task *task);

/**
 * klo_verify() - check every invariant of the heap
 * @task: the calling thread's task
 *
 * The other members are paused meanwhile.
 *
 * Return: 0 if they hold, -EUCLEAN if they do not, or as klo_collect().
 */
int klo_verify(struct klo_task *task);

/**
 * DOC: Statistics
 *
 * Reading them takes no lock and pauses nobody, so it works while a member is stopped with a lock
 * held. The figures are of slightly different moments. Sizes are in bytes, times in nanoseconds.
 */

/**
 * struct klo_member_stats - a process in the run
 * @number: what its tasks call it
 * @pid: in its own PID namespace
 * @command: its program's name
 * @state: "live", "stopped", or "dead" until it has been recovered. A member in another PID
 *	namespace is never shown as stopped.
 * @engine: "jit", "interpreter" or "none"
 * @engine_reason: why
 * @held: the bytes of the heap that it reaches and no name does. What several members reach counts for
 *	the first. A running script's variables count as of when it last waited or called C.
 */
struct klo_member_stats {
	uint32_t number;
	uint32_t pid;
	const char *command;
	const char *state;
	const char *engine;
	const char *engine_reason;
	uint64_t held;
};

/**
 * struct klo_task_stats - a task
 * @slot: its place in the run's table
 * @member: its process's number
 * @pid: that process's
 * @tid: its thread's
 * @role: "host", "spawned", "worker" or "service"
 * @state: such as "running", "receiving", "waiting for a lock", "stopped" or "dead"
 * @channel: the address of the channel that it waits on, as in &struct klo_channel_stats, or 0
 * @has_job: it is running a job
 * @is_late: a pause was given up because of it, and it has not polled since
 * @is_real_time: see klo_set_real_time()
 * @longest_stall: the longest that the runtime has held it, since it attached or became real-time
 * @stall_cause: why, as in &struct klo_stall_stats; or "none"
 */
struct klo_task_stats {
	uint32_t slot;
	uint32_t member;
	uint32_t pid;
	uint32_t tid;
	const char *role;
	const char *state;
	uint64_t channel;
	bool has_job;
	bool is_late;
	bool is_real_time;
	uint64_t longest_stall;
	const char *stall_cause;
};

/**
 * struct klo_lock_stats - a cell that a task holds or waits for
 * @address: which tells it from others
 * @type: its type, or which of the runtime's own locks it is
 * @holder: the task that holds it; NULL if none does at the moment, or foreign code
 * @waiters: the tasks that sleep on it
 * @waiter_count: of @waiters
 */
struct klo_lock_stats {
	uint64_t address;
	const char *type;
	const struct klo_task_stats *holder;
	const struct klo_task_stats *const *waiters;
	size_t waiter_count;
};

/**
 * struct klo_stall_stats - the times that the runtime has held tasks for one cause
 * @cause: such as "pause", "backing memory" or "compiling"
 * @count: of those stalls
 * @total: their sum
 * @longest: the longest
 */
struct klo_stall_stats {
	const char *cause;
	uint64_t count;
	uint64_t total;
	uint64_t longest;
};

/**
 * struct klo_contention_stats - a cell that tasks have had to wait for
 * @address: which tells it from others
 * @type: as in &struct klo_lock_stats
 * @waits: how often a task found it held
 * @waited: the sum of those waits
 * @longest_wait: the longest
 * @longest_hold: the longest that a waiter saw it stay held
 */
struct klo_contention_stats {
	uint64_t address;
	const char *type;
	uint64_t waits;
	uint64_t waited;
	uint64_t longest_wait;
	uint64_t longest_hold;
};

/**
 * struct klo_copy_stats - a line that has copied values in order to change them, or has listed a
 * large container. Copies of under 8 KB are sampled.
 * @file: the script's path, or its last 99 bytes; empty for calls from C
 * @line: from 1; 0 for calls from C
 * @count: of those copies
 * @bytes: their sum
 */
struct klo_copy_stats {
	const char *file;
	uint32_t line;
	uint64_t count;
	uint64_t bytes;
};

/**
 * struct klo_name_stats - a published name
 * @name: its text, which may hold any character; a NUL follows it
 * @length: of @name
 * @type: its value's type
 * @address: its value's, if that is a cell or a channel; else 0
 */
struct klo_name_stats {
	const char *name;
	size_t length;
	const char *type;
	uint64_t address;
};

/**
 * struct klo_subscriber_stats - a subscription to a broadcast
 * @task: whose it is
 * @lag: how many messages were sent after the last that it received
 * @holds_up_senders: no more can be sent until it receives one
 */
struct klo_subscriber_stats {
	const struct klo_task_stats *task;
	uint64_t lag;
	bool holds_up_senders;
};

/**
 * struct klo_channel_stats - a channel or a broadcast
 * @address: which tells it from others
 * @type: its type
 * @depth: the messages in it; of a broadcast, those that a subscriber can still get
 * @capacity: the most that it holds
 * @sent: how many messages it has ever been sent
 * @rate: messages sent in a second; 0 without klo_stats_compare()
 * @is_closed: whether it is
 * @subscribers: a broadcast's, the furthest behind first
 * @subscriber_count: of @subscribers
 */
struct klo_channel_stats {
	uint64_t address;
	const char *type;
	uint64_t depth;
	uint64_t capacity;
	uint64_t sent;
	double rate;
	bool is_closed;
	const struct klo_subscriber_stats *subscribers;
	size_t subscriber_count;
};

/**
 * struct klo_type_stats - the heap's objects of one type
 * @type: the type
 * @objects: how many
 * @bytes: what they take
 */
struct klo_type_stats {
	const char *type;
	uint64_t objects;
	uint64_t bytes;
};

/**
 * struct klo_stats - a look inside a run; later versions add fields at the end
 * @backend: "futex" or "kmod"
 * @backend_reason: why
 * @barrier: "membarrier", "module", or "fence" where membarrier was denied to the run's creator
 * @io_uring: whether the caller may use io_uring; the library does without it
 * @heap_cap: the most that objects may take
 * @heap_used: in pages that hold objects
 * @heap_backed: taken from the system for objects
 * @heap_live: what the last collection found
 * @gc_state: the collector's, such as "idle" or "marking"
 * @collections: that were completed
 * @pauses: that were completed
 * @pauses_given_up: because a task did not reach them in time
 * @pause_p50: the median pause
 * @pause_p99: the 99th percentile
 * @pause_max: the longest
 * @deaths: tasks that were killed, or that ended without detaching
 * @recoveries: those of them that have been recovered
 * @blocks_undone: lock blocks that recovery has rolled back
 * @cells_unlocked: cells that recovery has unlocked
 * @claims_skipped: sends that a death cut short
 * @jobs_lost: jobs whose worker died
 * @deadlocks: lock blocks that failed with `deadlock`
 * @jobs_queued: submitted jobs that wait for a worker
 * @members: the processes
 * @member_count: of @members
 * @tasks: the tasks
 * @task_count: of @tasks
 * @locks: the cells that are held or waited for
 * @lock_count: of @locks
 * @contended: up to 64 cells that have been waited for, the costliest first
 * @contended_count: of @contended
 * @copies: up to 64 lines, the one that has copied most first
 * @copy_count: of @copies
 * @stalls: one for each cause
 * @stall_count: of @stalls
 * @names: up to 10,000 names, in order
 * @name_count: of @names
 * @name_total: all the names that there are
 * @channels: each that is published or waited on, and up to 1,000 others
 * @channel_count: of @channels
 * @taken_at: when they were read, in nanoseconds of CLOCK_MONOTONIC
 * @types: the heap's use by type, largest first
 * @type_count: of @types
 */
struct klo_stats {
	const char *backend;
	const char *backend_reason;
	const char *barrier;
	bool io_uring;
	uint64_t heap_cap;
	uint64_t heap_used;
	uint64_t heap_backed;
	uint64_t heap_live;
	const char *gc_state;
	uint64_t collections;
	uint64_t pauses;
	uint64_t pauses_given_up;
	uint64_t pause_p50;
	uint64_t pause_p99;
	uint64_t pause_max;
	uint64_t deaths;
	uint64_t recoveries;
	uint64_t blocks_undone;
	uint64_t cells_unlocked;
	uint64_t claims_skipped;
	uint64_t jobs_lost;
	uint64_t deadlocks;
	uint64_t jobs_queued;
	const struct klo_member_stats *members;
	size_t member_count;
	const struct klo_task_stats *tasks;
	size_t task_count;
	const struct klo_lock_stats *locks;
	size_t lock_count;
	const struct klo_contention_stats *contended;
	size_t contended_count;
	const struct klo_copy_stats *copies;
	size_t copy_count;
	const struct klo_stall_stats *stalls;
	size_t stall_count;
	const struct klo_name_stats *names;
	size_t name_count;
	size_t name_total;
	const struct klo_channel_stats *channels;
	size_t channel_count;
	uint64_t taken_at;
	const struct klo_type_stats *types;
	size_t type_count;
};

/**
 * klo_stat() - read the statistics of the caller's run
 * @task: the calling thread's task
 * @stats: receives them; see klo_stats_free()
 *
 * Return: 0 or -ENOMEM.
 */
int klo_stat(struct klo_task *task, struct klo_stats **stats);

/**
 * klo_stat_named() - read the statistics of a named run, without joining it
 * @name: a run that the calling process is not in
 * @stats: receives them; see klo_stats_free()
 *
 * Return: 0, or as klo_open().
 */
int klo_stat_named(const char *name, struct klo_stats **stats);

/**
 * klo_stats_compare() - work out each channel's rate between two readings of one run
 * @stats: the later reading, whose rates are set
 * @earlier: the other, or NULL
 */
void klo_stats_compare(struct klo_stats *stats, const struct klo_stats *earlier);

/**
 * klo_stats_free() - free statistics, and all that they point to
 * @stats: the statistics, or NULL
 */
void klo_stats_free(struct klo_stats *stats);

/**
 * struct klo_finding - one thing that Klosure can use, and whether this process has it
 * @topic: such as "membarrier"
 * @available: whether it has
 * @required: no run works without it
 * @detail: what was found, and what a lack costs
 * @fix: what to do about a lack; NULL if there is none
 */
struct klo_finding {
	const char *topic;
	bool available;
	bool required;
	const char *detail;
	const char *fix;
};

/**
 * klo_diagnose() - find out what this machine allows the calling process
 * @visit: called for each finding, which is valid until it returns
 * @data: passed to @visit
 */
void klo_diagnose(void (*visit)(const struct klo_finding *finding, void *data), void *data);

#pragma GCC visibility pop

#include "klosure_inline.h"

#ifdef __cplusplus
}
#endif

#endif
