// SPDX-License-Identifier: MIT
/* Closures, and the jobs that async ones start. */
#include "core.h"

/* A closure may loop on a cell that another thread is to change, so it never keeps the GIL. */
static PyObject *closure_call(struct value *closure, PyObject *tuple, PyObject *keywords)
{
	SEAT seat = value_enter(closure);
	struct klo_value result;
	OPERANDS(args);
	int arity;

	if (!seat)
		return NULL;
	if (keywords && PyDict_Size(keywords))
		return raise_error("type_mismatch", "a closure takes no keyword arguments");
	arity = klo_type_variant(closure->type, 0, NULL) - 1;
	if (PyTuple_Size(tuple) != arity)
		return raise_error("type_mismatch", "a %s takes %d argument%s, not %zd",
				   klo_type_name(closure->type), arity, arity == 1 ? "" : "s",
				   PyTuple_Size(tuple));
	if (operands_read(seat, closure->type, 0, tuple, &args))
		return NULL;
	return give(seat,
		    KLO_SCRIPT(seat, klo_call(seat->task, closure->share, args.values, args.count,
					      &result)),
		    &result);
}

PyType_Spec closure_spec = SEALED_SPEC("Closure", struct value, { Py_tp_call, closure_call });

static PyObject *job_result(struct value *job, PyObject *const *args, Py_ssize_t count,
			    PyObject *keywords)
{
	static const char *const names[] = { "timeout", NULL };
	SEAT seat = value_enter(job);
	PyObject *seconds = NULL;
	struct klo_value result;
	struct timeout timeout;

	if (!seat || arguments_sort(args, count, keywords, names, 0, &seconds) ||
	    timeout_start(&timeout, seconds))
		return NULL;
	return give(
		seat,
		KLO_LONG(seat, klo_await(seat->task, job->share, &result, timeout_left(&timeout))),
		&result);
}

static PyObject *job_cancel(struct value *job, PyObject *unused __unused)
{
	SEAT seat = value_enter(job);

	return seat ? none_or_raise(seat, KLO(seat, klo_cancel(seat->task, job->share))) : NULL;
}

static PyMethodDef job_methods[] = {
	METHOD("result", job_result, METH_FASTCALL | METH_KEYWORDS,
	       "result($self, /, timeout=None)\n--\n\nWait for its result, or raise its error."),
	METHOD("cancel", job_cancel, METH_NOARGS, "cancel($self, /)\n--\n\nStop it."),
	{ 0 },
};

PyType_Spec job_spec = SEALED_SPEC("Job", struct value, { Py_tp_methods, job_methods });
