/* SPDX-License-Identifier: MIT */
/*
 * klosure._core, the C half of the Python package. It uses klosure.h and Python's stable ABI alone.
 *
 * The GIL guards all that is declared here. A call of the library keeps the GIL unless it has to
 * sleep: the library's hook then gives it up, and KLO() takes it again when the call has returned.
 * So no Python code ever runs inside the library.
 */
#ifndef KLO_PYTHON_CORE_H
#define KLO_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <klosure.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __unused __attribute__((__unused__))
#define __cleanup(function) __attribute__((__cleanup__(function)))

/* A status, beside the library's negative errnos: a Python exception is set. */
#define RAISED (-4096)

/* module.c */

#define CLASS_LIST(X)   \
	X(Value)        \
	X(Cell)         \
	X(Map)          \
	X(SortedMap)    \
	X(Cache)        \
	X(Array)        \
	X(Deque)        \
	X(Record)       \
	X(Channel)      \
	X(Broadcast)    \
	X(Subscription) \
	X(Closure)      \
	X(Job)

#define CLASS_FIELD(name) PyTypeObject *name;

/* The package's classes, which derive from those of this module. */
extern struct classes {
	CLASS_LIST(CLASS_FIELD)
} classes;

/* The types of this module that its own code names. */
extern PyTypeObject *run_type, *block_type, *value_type, *cursor_type;

extern PyType_Spec run_spec, block_spec, value_spec, cell_spec, keyed_spec, indexed_spec,
	record_spec, cursor_spec, channel_spec, broadcast_spec, subscription_spec, watch_spec,
	closure_spec, job_spec;

#define SPEC(name, layout, more_flags, ...)                                                      \
	{                                                                                        \
		"klosure._core." name, sizeof(layout), 0,                                        \
			Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | (more_flags), (PyType_Slot[]) \
		{                                                                                \
			__VA_ARGS__,                                                             \
			{                                                                        \
				0                                                                \
			}                                                                        \
		}                                                                                \
	}
/* A type whose objects only this module makes. */
#define SEALED_SPEC(name, layout, ...) \
	SPEC(name, layout, Py_TPFLAGS_DISALLOW_INSTANTIATION, __VA_ARGS__)
#define METHOD(name, function, flags, doc)                                \
	{                                                                 \
		name, (PyCFunction)(void (*)(void))(function), flags, doc \
	}

void object_free(void *object);

static inline void object_put(PyObject **object)
{
	Py_XDECREF(*object);
}

/* A variable that owns a reference until its scope ends. */
#define OWNED PyObject *__cleanup(object_put)

/*
 * Sorts the arguments of a METH_FASTCALL method into @sorted, in the order of @names, which ends
 * with NULL. The first @required must be given; what is left out stays as it was.
 */
int arguments_sort(PyObject *const *args, Py_ssize_t count, PyObject *keywords,
		   const char *const *names, int required, PyObject **sorted);

/* These raise an exception, and return NULL. */
void *raise_report(const char *code, PyObject *message, const char *report);
void *raise_error(const char *code, const char *format, ...);
/* For a call that took no task. */
void *raise_os_error(int err);

/* seat.c */

/* Shares that could not be released when their objects went. */
struct orphan {
	struct orphan *next;
	struct klo_value share;
};

/**
 * struct run - a Run: one opening of a run, for all threads
 * @name: a str, or None
 * @types: maps the text of a type to its address
 * @formats: maps the address of a plain struct's type to what format_of() gives
 * @handle: for klo_attach(); in a forked child, for klo_rejoin()
 * @generation: the value of fork_generation in the process to which the fields below belong
 * @seats: one for each thread that has used it
 * @values: every object that has a share, so that close() can release them
 * @orphans: for the next thread that enters
 * @keeper: ends the thread that keeps the process in the run, if it has needed one
 * @users: calls, lock blocks and watches that are under way. A closed run keeps all for them.
 * @views: exported buffers. A closed run keeps their values, and stays mapped.
 * @is_closed: close() has been called
 * @has_left: and nothing uses the run any longer
 * @was_created: as klo_created()
 */
struct run {
	PyObject_HEAD PyObject *name;
	PyObject *types;
	PyObject *formats;
	struct klo_run *handle;
	unsigned int generation;
	struct seat *seats;
	struct value *values;
	struct orphan *orphans;
	sem_t *keeper;
	size_t users;
	size_t views;
	bool is_closed;
	bool has_left;
	bool was_created;
};

/**
 * struct seat - one thread's task in one run. Only that thread frees it.
 * @run: NULL once the run has been left
 * @task: the task
 * @next_of_thread: in the thread's list
 * @next_of_run: in the run's
 * @number: no other seat of the process has had it
 * @orphans: those that only this task can release, or not until its lock blocks have ended
 * @released: the thread's state, while it has given up the GIL
 * @blocks: how many lock blocks are open
 * @ticks: how often the library has asked whether to cancel the present call
 * @in_call: KLO() is calling the library, so the GIL may be given up
 * @runs_once: the call cannot be made again
 * @is_cancelled: the hook has cancelled the task
 * @takes_signals: this is the main thread, on which Python runs signal handlers
 */
struct seat {
	struct run *run;
	struct klo_task *task;
	struct seat *next_of_thread;
	struct seat *next_of_run;
	uint64_t number;
	struct orphan *orphans;
	PyThreadState *released;
	unsigned int blocks;
	unsigned int ticks;
	bool in_call;
	bool runs_once;
	bool is_cancelled;
	bool takes_signals;
};

/* Rises in each forked child. */
extern unsigned int fork_generation;

int seats_init(void);

/* Gives the calling thread a seat with @task, which it takes over also if it fails. */
struct seat *seat_new(struct run *run, struct klo_task *task);

/* The calling thread's seat, or NULL with no exception. */
struct seat *seat_find(const struct run *run);

/* The same, made if need be, and counted among the run's users. NULL if it raises. */
struct seat *run_enter(struct run *run);

/* Lets go of all that a closed run no longer needs. */
void run_settle(struct run *run);

static inline void run_drop_user(struct run *run)
{
	if (!--run->users && unlikely(run->is_closed))
		run_settle(run);
}

static inline void seat_leave(struct seat **seat)
{
	if (*seat)
		run_drop_user((*seat)->run);
}

/* A variable for what run_enter() or value_enter() gives, which leaves when its scope ends. */
#define SEAT struct seat *__cleanup(seat_leave)

/* Releases a share now, or as soon as it can be. @owner is the number of the seat that got it. */
void share_release(struct run *run, struct klo_value share, uint64_t owner);
void orphans_release(struct seat *seat);

bool call_must_repeat(struct seat *seat, int64_t *status);

/*
 * Calls the library, and gives the status. A wait that a signal or the hook has ended has changed
 * nothing, so it is made again, unless a signal handler raises or the run has been closed.
 */
#define KLO(seat, call)                                                                   \
	({                                                                                \
		int64_t _status;                                                          \
		do {                                                                      \
			(seat)->in_call = true;                                           \
			_status = (call);                                                 \
			(seat)->in_call = false;                                          \
		} while (unlikely((seat)->released) && call_must_repeat(seat, &_status)); \
		_status;                                                                  \
	})

/* The same for a call that is likely to take long, during which other threads run. */
#define KLO_LONG(seat, call) KLO(seat, ((seat)->released = PyEval_SaveThread(), (call)))

/* The same for one that runs script, and so is made only once. */
#define KLO_SCRIPT(seat, call) KLO_LONG(seat, ((seat)->runs_once = true, (call)))

/* For one that takes effect even if its wait is cut short, as a commit does. */
#define KLO_ONCE(seat, call)                    \
	({                                      \
		int64_t _once;                  \
		(seat)->runs_once = true;       \
		KLO(seat, (_once = (call), 0)); \
		(seat)->runs_once = false;      \
		_once;                          \
	})

/* Raises the task's error, unless @status is RAISED, and returns NULL. */
void *raise_status(struct seat *seat, int64_t status);

/* 0 for a status that is no error. Otherwise it raises, and gives -1. */
static inline int check_status(struct seat *seat, int64_t status)
{
	if (likely(status >= 0))
		return 0;
	raise_status(seat, status);
	return -1;
}

static inline PyObject *none_or_raise(struct seat *seat, int64_t status)
{
	return check_status(seat, status) ? NULL : Py_NewRef(Py_None);
}

static inline PyObject *give_number(struct seat *seat, int64_t status)
{
	return check_status(seat, status) ? NULL : PyLong_FromLongLong(status);
}

/* A time-out that may be spent in several waits. */
struct timeout {
	uint64_t length;
	uint64_t start;
};

/* @seconds is a number, or None or NULL for no limit. */
int timeout_start(struct timeout *timeout, PyObject *seconds);
uint64_t timeout_left(const struct timeout *timeout);

/*
 * Tries @call with the GIL, and waits without it, so that a partner on another thread can run while
 * this one spins. @call uses the time-out @wait_ns. A try means something else in a lock block.
 */
#define TRY_THEN_WAIT(seat, timeout, call)                                                        \
	({                                                                                        \
		uint64_t wait_ns = 0;                                                             \
		int64_t _tried = (seat)->blocks && (timeout)->length ? -EAGAIN : KLO(seat, call); \
		_tried == -EAGAIN && (timeout)->length ?                                          \
			KLO_LONG(seat, (wait_ns = timeout_left(timeout), call)) :                 \
			_tried;                                                                   \
	})

/* run.c */

/* The type that a str spells. NULL if it raises. */
const struct klo_type *type_parse(struct seat *seat, PyObject *text);

/* A str as C text. NULL if it raises, as it does for one that holds a NUL. */
const char *name_text(PyObject *name);

/* block.c */

PyObject *run_lock(struct run *run, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

/* value.c */

enum value_state {
	VALUE_HELD,
	VALUE_INHERITED, /* the share is the parent process's */
	VALUE_GONE,	 /* sent or closed */
};

/**
 * struct value - a Python object that has a share
 * @run: which it keeps open
 * @next: in the run's list
 * @link: what points to it there
 * @share: the value. Only a writable one's bits ever change.
 * @type: its type
 * @content: for a cell, the type of what it holds; otherwise @type
 * @name: under which it was found, and a child finds it again; or NULL
 * @owner: the number of the seat that got it
 * @views: exported buffers
 * @loans: calls to which it is an argument, and which may have given up the GIL
 * @sort: type_sort() of @content
 * @state: whether @share is good
 * @is_writable: no other share exists, and its views may write
 */
struct value {
	PyObject_HEAD struct run *run;
	struct value *next;
	struct value **link;
	struct klo_value share;
	const struct klo_type *type;
	const struct klo_type *content;
	PyObject *name;
	uint64_t owner;
	size_t views;
	size_t loans;
	uint8_t sort;
	enum value_state state;
	bool is_writable;
};

static inline bool value_is_cell(const struct value *value)
{
	return klo_kind(value->share) == KLO_KIND_CELL;
}

static inline bool is_value(PyObject *object)
{
	return PyObject_TypeCheck(object, value_type);
}

/* Wraps a share, which it takes over also if it fails. With no @class, the type decides. */
struct value *value_new(struct seat *seat, struct klo_value share, PyTypeObject *class);
void value_dealloc(struct value *value);

/* Releases the share; the object stays. */
void value_drop(struct value *value);

struct seat *value_enter(struct value *value);

/* For a type whose objects may be cells: `value` and the like. */
extern PyGetSetDef variable_properties[];

/* to_python.c and from_python.c */

/* Takes over @value's share. */
PyObject *to_python(struct seat *seat, struct klo_value value);
/* The same for one that is lent. */
PyObject *lent_to_python(struct seat *seat, struct klo_value value);

/* The value that a call gave, or its error. */
static inline PyObject *give(struct seat *seat, int64_t status, const struct klo_value *value)
{
	return likely(status >= 0) ? to_python(seat, *value) : raise_status(seat, status);
}

/* decimal.Decimal, borrowed. NULL if it raises. */
PyObject *decimal_class(void);

static inline const struct klo_type *member_type(const struct klo_type *type, unsigned int index)
{
	return klo_type_member(type, 0, index, NULL);
}

bool type_is_tuple(const struct klo_type *type);

/* As klo_type_kind(), but a [T; N] is an array, as it is to Python. */
uint8_t type_sort(const struct klo_type *type);

/**
 * struct operand - a Python object as an argument for the library
 * @value: the argument. It may borrow from the object, which the caller keeps alive.
 * @maker: if set, @value was made for the call, and this seat releases it
 * @lender: if set, @value is this object's
 */
struct operand {
	struct klo_value value;
	struct seat *maker;
	struct value *lender;
};

static inline void operand_end(struct operand *operand)
{
	if (operand->maker)
		share_release(operand->maker->run, operand->value, operand->maker->number);
	if (operand->lender)
		operand->lender->loans--;
}

#define OPERAND(name) struct operand __cleanup(operand_end) name = { 0 }

/* Returns 0, or -1 if it raises. */
int from_python(struct seat *seat, const struct klo_type *type, PyObject *object,
		struct operand *operand);

#define FEW_OPERANDS 8

/* The items of a tuple as the first members of a type's variant: fields, or parameters. */
struct operands {
	size_t count;
	struct operand *each;
	struct klo_value *values;
	struct operand few[FEW_OPERANDS];
	struct klo_value few_values[FEW_OPERANDS];
};

int operands_read(struct seat *seat, const struct klo_type *type, unsigned int variant,
		  PyObject *tuple, struct operands *operands);
void operands_end(struct operands *operands);

#define OPERANDS(name)                                \
	struct operands __cleanup(operands_end) name; \
	(name).count = 0, (name).each = (name).few

/* buffer.c */

int value_get_buffer(struct value *value, Py_buffer *view, int flags);
void value_release_buffer(struct value *value, Py_buffer *view);
PyObject *value_edit(struct value *value, PyObject *unused);
PyObject *value_freeze(struct value *value, PyObject *unused);
PyObject *run_buffer(struct run *run, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

#define BUFFER_SLOTS                                      \
	{ Py_bf_getbuffer, value_get_buffer },            \
	{                                                 \
		Py_bf_releasebuffer, value_release_buffer \
	}

#define BUFFER_METHODS                                                                     \
	METHOD("edit", value_edit, METH_NOARGS,                                            \
	       "edit($self, /)\n--\n\n"                                                    \
	       "Make it writable, and give it. It is copied only if others have it too."), \
		METHOD("freeze", value_freeze, METH_NOARGS,                                \
		       "freeze($self, /)\n--\n\nMake it read-only, and give it.")

/* Raises BufferError if another share of @value may not be made, since Python can write to it. */
int value_check_unviewed(const struct value *value);

/*
 * Copies an object's buffer to a new array of either sort, if their elements are alike. Gives 1 if it
 * has, 0 if not, or -1.
 */
int array_from_buffer(struct seat *seat, const struct klo_type *type, PyObject *object,
		      struct klo_value *array);

/* format.c */

/* Of a plain type. The text lasts as long as the Run. NULL if it raises. */
const char *format_of(struct seat *seat, const struct klo_type *type);
bool view_has_numbers(const Py_buffer *view, const struct klo_layout *number);

#endif
