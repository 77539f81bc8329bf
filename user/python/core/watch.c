// SPDX-License-Identifier: MIT
/* Watch: a set of things to wait for, on which the package builds select() and its asyncio side. */
#include "core.h"

/* While it is open it is one of the run's users, since it must end before the process leaves. */
struct watch {
	PyObject_HEAD struct run *run;
	struct klo_watch *set;
	unsigned int generation;
};

static PyObject *watch_new(PyTypeObject *class, PyObject *args, PyObject *keywords __unused)
{
	SEAT seat = NULL;
	OWNED object = NULL;
	struct watch *watch;
	struct run *run;

	if (!PyArg_ParseTuple(args, "O!", run_type, &run))
		return NULL;
	seat = run_enter(run);
	object = seat ? PyType_GenericAlloc(class, 0) : NULL;
	watch = (struct watch *)object;
	if (!watch || check_status(seat, klo_watch_new(seat->task, &watch->set)))
		return NULL;
	watch->run = (struct run *)Py_NewRef((PyObject *)run);
	watch->generation = fork_generation;
	run->users++;
	return Py_NewRef(object);
}

static struct seat *watch_enter(struct watch *watch)
{
	if (!watch->set || watch->generation != fork_generation)
		return raise_error("invalid", "the watch is closed, or is the parent process's");
	return run_enter(watch->run);
}

static PyObject *watch_add(struct watch *watch, PyObject *args)
{
	SEAT seat = watch_enter(watch);
	SEAT own = NULL;
	struct value *source;
	int event;

	if (!seat || !PyArg_ParseTuple(args, "O!i", value_type, &source, &event))
		return NULL;
	own = value_enter(source);
	if (!own)
		return NULL;
	return give_number(seat,
			   KLO(seat, klo_watch_add(seat->task, watch->set, source->share, event)));
}

static PyObject *watch_remove(struct watch *watch, PyObject *args)
{
	SEAT seat = watch_enter(watch);
	int number;

	if (!seat || !PyArg_ParseTuple(args, "i", &number))
		return NULL;
	return none_or_raise(seat, KLO(seat, klo_watch_remove(seat->task, watch->set, number)));
}

static PyObject *watch_arm(struct watch *watch, PyObject *unused __unused)
{
	SEAT seat = watch_enter(watch);

	return seat ? give_number(seat, KLO(seat, klo_watch_fd(seat->task, watch->set))) : NULL;
}

/* Gives a ready source's number and a cell's content, or None once the time-out has passed. */
static PyObject *watch_wait(struct watch *watch, PyObject *seconds)
{
	SEAT seat = watch_enter(watch);
	struct klo_value content;
	struct timeout timeout;
	int64_t status;

	if (!seat || timeout_start(&timeout, seconds))
		return NULL;
	status = TRY_THEN_WAIT(seat, &timeout,
			       klo_watch_wait(seat->task, watch->set, &content, wait_ns));
	if (status == -EAGAIN || status == -ETIMEDOUT)
		Py_RETURN_NONE;
	if (check_status(seat, status))
		return NULL;
	return Py_BuildValue("iN", (int)status, to_python(seat, content));
}

/* A thread that has no seat may be ending, so it attaches only for this. */
static PyObject *watch_close(struct watch *watch, PyObject *unused __unused)
{
	struct run *run = watch->run;
	struct klo_task *task = NULL;
	struct seat *seat;

	if (!watch->set || watch->generation != fork_generation || run->has_left)
		Py_RETURN_NONE;
	seat = seat_find(run);
	if (!seat)
		klo_attach(run->handle, &task);
	if (!klo_watch_close(seat ? seat->task : task, watch->set))
		watch->set = NULL;
	klo_detach(task);
	if (!watch->set)
		run_drop_user(run);
	Py_RETURN_NONE;
}

static void watch_dealloc(struct watch *watch)
{
	Py_DECREF(watch_close(watch, NULL));
	Py_XDECREF((PyObject *)watch->run);
	object_free(watch);
}

static PyMethodDef watch_methods[] = {
	METHOD("add", watch_add, METH_VARARGS, NULL),
	METHOD("remove", watch_remove, METH_VARARGS, NULL),
	METHOD("arm", watch_arm, METH_NOARGS, NULL),
	METHOD("wait", watch_wait, METH_O, NULL),
	METHOD("close", watch_close, METH_NOARGS, NULL),
	{ 0 },
};

PyType_Spec watch_spec = SPEC("Watch", struct watch, 0, { Py_tp_new, watch_new },
			      { Py_tp_dealloc, watch_dealloc }, { Py_tp_methods, watch_methods });
