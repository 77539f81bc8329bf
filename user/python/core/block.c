// SPDX-License-Identifier: MIT
/*
 * Lock blocks. Entering and leaving are C, so no KeyboardInterrupt can come between the library's
 * call and the `with` statement's protection.
 */
#include "core.h"

/* As many as a script's `lock` may name. */
#define VARIABLES_MAX 64

/* While it is open, it is the @depth-th block of the seat with the number @owner. */
struct block {
	PyObject_HEAD struct run *run;
	PyObject *variables;
	PyObject *seconds;
	uint64_t owner;
	unsigned int depth;
};

PyObject *run_lock(struct run *run, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
	static const char *const names[] = { "timeout", NULL };
	PyObject *seconds = NULL;
	OWNED variables = NULL;
	struct block *block;

	if (keywords && arguments_sort(args + count, 0, keywords, names, 0, &seconds))
		return NULL;
	if (count > VARIABLES_MAX)
		return raise_error(
			"limit",
			"a lock block names at most %d variables; others join it as they are used",
			VARIABLES_MAX);
	variables = PyTuple_New(count);
	for (Py_ssize_t i = 0; variables && i < count; i++) {
		if (!is_value(args[i]) || !value_is_cell((struct value *)args[i]))
			return raise_error("type_mismatch", "expected a shared variable, found %R",
					   args[i]);
		PyTuple_SetItem(variables, i, Py_NewRef(args[i]));
	}
	block = variables ? (struct block *)PyType_GenericAlloc(block_type, 0) : NULL;
	if (!block)
		return NULL;
	block->run = (struct run *)Py_NewRef((PyObject *)run);
	block->variables = Py_NewRef(variables);
	block->seconds = Py_XNewRef(seconds);
	return (PyObject *)block;
}

/* A block belongs to one task, and each Run has its own. */
static int read_cells(const struct block *block, Py_ssize_t count, struct klo_value *cells)
{
	for (Py_ssize_t i = 0; i < count; i++) {
		struct value *variable = (struct value *)PyTuple_GetItem(block->variables, i);
		SEAT seat = value_enter(variable);

		if (!seat)
			return -1;
		if (variable->run != block->run) {
			raise_error("invalid", "%R came from another Run", variable);
			return -1;
		}
		cells[i] = variable->share;
	}
	return 0;
}

static PyObject *block_enter(struct block *block, PyObject *unused __unused)
{
	const Py_ssize_t count = PyTuple_Size(block->variables);
	SEAT seat = run_enter(block->run);
	struct klo_value cells[VARIABLES_MAX];
	struct timeout timeout;

	if (!seat)
		return NULL;
	if (block->owner)
		return raise_error("invalid", "this lock block is open already");
	if (read_cells(block, count, cells) || timeout_start(&timeout, block->seconds))
		return NULL;
	block->owner = seat->number;
	if (check_status(seat,
			 KLO(seat, klo_begin(seat->task, cells, count, timeout_left(&timeout))))) {
		block->owner = 0;
		return NULL;
	}
	block->depth = ++seat->blocks;
	block->run->users++;
	Py_RETURN_NONE;
}

/* The calling thread's seat, if this is its innermost block. */
static struct seat *seat_within(const struct block *block)
{
	struct seat *seat = seat_find(block->run);

	return seat && seat->number == block->owner && seat->blocks == block->depth ? seat : NULL;
}

static int block_end(struct block *block, struct seat *seat, bool commits)
{
	const int err = check_status(
		seat, KLO_ONCE(seat, commits ? klo_commit(seat->task) : klo_rollback(seat->task)));

	block->owner = 0;
	seat->blocks--;
	if (unlikely(seat->orphans))
		orphans_release(seat);
	run_drop_user(block->run);
	return err;
}

static PyObject *block_exit(struct block *block, PyObject *const *args, Py_ssize_t count)
{
	struct seat *seat = seat_within(block);

	if (count != 3)
		return PyErr_Format(PyExc_TypeError, "expected 3 arguments, got %zd", count);
	/* A forked child unwinds through its parent's blocks, and must not hide why. */
	if (!seat && args[0] != Py_None)
		Py_RETURN_NONE;
	if (!seat)
		return raise_error("invalid",
				   "a lock block must end on the thread that began it, and after "
				   "those within it; do not yield or await in one");
	return block_end(block, seat, args[0] == Py_None) ? NULL : Py_NewRef(Py_None);
}

static void block_dealloc(struct block *block)
{
	struct seat *seat = block->owner ? seat_within(block) : NULL;

	if (seat)
		block_end(block, seat, false);
	Py_XDECREF(block->seconds);
	Py_DECREF(block->variables);
	Py_DECREF(block->run);
	object_free(block);
}

static PyMethodDef block_methods[] = {
	METHOD("__enter__", block_enter, METH_NOARGS, NULL),
	METHOD("__exit__", block_exit, METH_FASTCALL, NULL),
	{ 0 },
};

PyType_Spec block_spec = SEALED_SPEC("Block", struct block, { Py_tp_dealloc, block_dealloc },
				     { Py_tp_methods, block_methods });
