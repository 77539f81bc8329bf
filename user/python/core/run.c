// SPDX-License-Identifier: MIT
/* Run: opening and closing, names, new values and scripts. */
#include "core.h"

const char *name_text(PyObject *name)
{
	Py_ssize_t length;
	const char *text;

	if (!PyUnicode_Check(name))
		return (void *)PyErr_Format(PyExc_TypeError, "expected a str, not %R", name);
	text = PyUnicode_AsUTF8AndSize(name, &length);
	if (text && strlen(text) != (size_t)length)
		return (void *)PyErr_Format(PyExc_ValueError, "%R holds a NUL", name);
	return text;
}

const struct klo_type *type_parse(struct seat *seat, PyObject *text)
{
	PyObject *known =
		PyUnicode_CheckExact(text) ? PyDict_GetItem(seat->run->types, text) : NULL;
	const struct klo_type *type;
	OWNED address = NULL;

	if (likely(known))
		return PyLong_AsVoidPtr(known);
	if (!name_text(text))
		return NULL;
	type = klo_type_from(seat->task, name_text(text));
	if (!type)
		return raise_status(seat, -EINVAL);
	address = PyLong_FromVoidPtr((void *)type);
	return address && !PyDict_SetItem(seat->run->types, text, address) ? type : NULL;
}

static PyObject *run_new(PyTypeObject *class, PyObject *args, PyObject *keywords __unused)
{
	struct klo_options options = { 0 };
	int mode, backend, prefault, defer_threads, err;
	OWNED object = NULL;
	struct klo_task *task;
	Py_ssize_t heap_size;
	struct run *run;

	if (!PyArg_ParseTuple(args, "ziinzpp", &options.name, &mode, &backend, &heap_size,
			      &options.group, &prefault, &defer_threads))
		return NULL;
	if (heap_size < 0)
		return PyErr_Format(PyExc_ValueError, "the heap's size is negative");
	options.mode = mode;
	options.backend = backend;
	options.heap_size = heap_size;
	options.prefault = prefault;
	options.defer_threads = defer_threads;
	object = PyType_GenericAlloc(class, 0);
	run = (struct run *)object;
	if (!run)
		return NULL;
	run->name = Py_NewRef(PyTuple_GetItem(args, 0));
	run->generation = fork_generation;
	run->types = PyDict_New();
	run->formats = PyDict_New();
	if (!run->types || !run->formats)
		return NULL;
	Py_BEGIN_ALLOW_THREADS;
	err = klo_open(&options, &task);
	Py_END_ALLOW_THREADS;
	if (err)
		return raise_os_error(err);
	run->was_created = klo_created(task);
	return seat_new(run, task) ? Py_NewRef(object) : NULL;
}

static PyObject *run_close(struct run *run, PyObject *unused __unused)
{
	/* Pairs with should_cancel(), which ends the waits of other threads. */
	__atomic_store_n(&run->is_closed, true, __ATOMIC_RELAXED);
	run_settle(run);
	Py_RETURN_NONE;
}

static void run_dealloc(struct run *run)
{
	Py_DECREF(run_close(run, NULL));
	Py_XDECREF(run->name);
	Py_XDECREF(run->types);
	Py_XDECREF(run->formats);
	object_free(run);
}

/* What a call that takes a name has found. */
static PyObject *give_named(struct seat *seat, int64_t status, const struct klo_value *value,
			    PyObject *name)
{
	PyObject *object = give(seat, status, value);

	if (object && is_value(object))
		((struct value *)object)->name = Py_NewRef(name);
	return object;
}

static PyObject *run_lookup(struct run *run, PyObject *const *args, Py_ssize_t count,
			    PyObject *keywords)
{
	static const char *const names[] = { "name", "type", NULL };
	const struct klo_type *type = KLO_ANY_TYPE;
	PyObject *given[] = { NULL, Py_None };
	SEAT seat = run_enter(run);
	struct klo_value found;
	const char *name;

	if (!seat || arguments_sort(args, count, keywords, names, 1, given))
		return NULL;
	name = name_text(given[0]);
	if (name && given[1] != Py_None)
		type = type_parse(seat, given[1]);
	if (!name || !type)
		return NULL;
	return give_named(seat, KLO(seat, klo_lookup(seat->task, name, type, &found)), &found,
			  given[0]);
}

static PyObject *run_shared(struct run *run, PyObject *args)
{
	SEAT seat = run_enter(run);
	PyObject *name, *text, *object;
	const struct klo_type *type;
	struct klo_value variable;
	OPERAND(first);

	if (!seat || !PyArg_ParseTuple(args, "OOO", &name, &text, &object) || !name_text(name))
		return NULL;
	type = type_parse(seat, text);
	first.value = klo_null();
	if (!type || (object != Py_None && from_python(seat, type, object, &first)))
		return NULL;
	return give_named(seat,
			  KLO(seat, klo_shared(seat->task, name_text(name), name_text(text),
					       first.value, &variable)),
			  &variable, name);
}

/* With no @text, @object is one of this package's, and knows its type. */
static int read_typed(struct seat *seat, PyObject *text, PyObject *object, struct operand *operand)
{
	const struct klo_type *type = text == Py_None && is_value(object) ?
					      ((struct value *)object)->type :
					      type_parse(seat, text);
	struct klo_value checked;

	if (!type || from_python(seat, type, object, operand))
		return -1;
	checked = operand->value;
	if (klo_type_kind(type) == KLO_KIND_NULLABLE || klo_type_of(seat->task, checked) == type)
		return 0;
	raise_error("type_mismatch", "expected %s, found %s", klo_type_name(type),
		    klo_type_name(klo_type_of(seat->task, checked)));
	return -1;
}

static PyObject *run_publish(struct run *run, PyObject *args)
{
	SEAT seat = run_enter(run);
	PyObject *name, *text, *object;
	struct klo_value winner;
	OPERAND(value);
	int once;

	if (!seat || !PyArg_ParseTuple(args, "OOOp", &name, &object, &text, &once) ||
	    !name_text(name) || read_typed(seat, text, object, &value))
		return NULL;
	if (!once)
		return none_or_raise(
			seat, KLO(seat, klo_publish(seat->task, name_text(name), value.value)));
	return give_named(
		seat,
		KLO(seat, klo_publish_once(seat->task, name_text(name), value.value, &winner)),
		&winner, name);
}

static PyObject *run_unpublish(struct run *run, PyObject *name)
{
	SEAT seat = run_enter(run);

	if (!seat || !name_text(name))
		return NULL;
	return none_or_raise(seat, KLO(seat, klo_unpublish(seat->task, name_text(name))));
}

static PyObject *run_make(struct run *run, PyObject *args)
{
	SEAT seat = run_enter(run);
	PyObject *text, *object;
	struct klo_value held;
	OPERAND(value);

	if (!seat || !PyArg_ParseTuple(args, "UO", &text, &object) ||
	    read_typed(seat, text, object, &value))
		return NULL;
	return give(seat, KLO(seat, klo_hold(seat->task, value.value, &held)), &held);
}

/* A broadcast with a @history that is not negative is lossy. */
static int make_sized(struct klo_task *task, const struct klo_type *type, size_t size,
		      Py_ssize_t history, struct klo_value *made)
{
	if (klo_type_kind(type) == KLO_KIND_CHANNEL)
		return klo_channel_new(task, type, size, made);
	if (klo_type_kind(type) != KLO_KIND_BROADCAST)
		return klo_container_new(task, type, size, made);
	if (history < 0)
		return klo_broadcast_new(task, type, size, KLO_SENDER_WAITS, made);
	return klo_lossy_broadcast_new(task, type, size, history, made);
}

static PyObject *run_make_sized(struct run *run, PyObject *args)
{
	SEAT seat = run_enter(run);
	const struct klo_type *type;
	const char *family;
	struct klo_value made;
	Py_ssize_t size, history = -1;
	PyObject *text;

	if (!seat || !PyArg_ParseTuple(args, "sOn|n", &family, &text, &size, &history))
		return NULL;
	type = type_parse(seat, text);
	if (!type)
		return NULL;
	if (strncmp(klo_type_name(type), family, strlen(family)) != 0)
		return raise_error("type_mismatch", "expected a type %s...>, found %s", family,
				   klo_type_name(type));
	if (size < 0)
		return PyErr_Format(PyExc_ValueError, "a size cannot be %zd", size);
	return give(seat, KLO(seat, make_sized(seat->task, type, size, history, &made)), &made);
}

static PyObject *run_departures(struct run *run, PyObject *unused __unused)
{
	SEAT seat = run_enter(run);
	struct klo_value news;

	return seat ? give(seat, KLO(seat, klo_departures(seat->task, &news)), &news) : NULL;
}

static PyObject *run_attempts(struct run *run, PyObject *unused __unused)
{
	SEAT seat = run_enter(run);

	return give_number(seat, seat ? klo_attempts(seat->task) : RAISED);
}

static PyObject *run_allow(struct run *run, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "files", "environment", NULL };
	int files = false, environment = false;
	SEAT seat = run_enter(run);

	if (!seat ||
	    !PyArg_ParseTupleAndKeywords(args, keywords, "|$pp", names, &files, &environment))
		return NULL;
	return none_or_raise(
		seat, klo_allow(seat->task, (files ? KLO_ALLOW_FILES : 0) |
						    (environment ? KLO_ALLOW_ENVIRONMENT : 0)));
}

static PyObject *run_save(struct run *run, PyObject *path)
{
	SEAT seat = run_enter(run);
	OWNED bytes = NULL;
	const char *text;

	if (!seat || !PyUnicode_FSConverter(path, &bytes))
		return NULL;
	text = PyBytes_AsString(bytes);
	return none_or_raise(seat, KLO_SCRIPT(seat, klo_save(seat->task, text, NULL)));
}

/* Where the calling thread's execute() collects the errors of its script. */
static __thread FILE *reports;

/* A job that nobody awaits fails on another thread, and has nobody to raise its error to. */
static void report(const char *text, void *data __unused)
{
	fputs(text, reports ?: stderr);
}

static int run_main(struct klo_task *task, const struct klo_script *script, FILE *errors)
{
	struct klo_module *module;
	int status = klo_load(task, script, &module);

	if (status)
		return status;
	klo_set_reporter(task, report, NULL);
	reports = errors;
	status = klo_main(task, module);
	reports = NULL;
	klo_module_release(task, module);
	return status;
}

/* Gives the program's status and what it reported. */
static PyObject *execute(struct seat *seat, const struct klo_script *script)
{
	PyObject *outcome = NULL;
	char *text = NULL;
	size_t length;
	FILE *errors = open_memstream(&text, &length);
	int64_t status;

	if (!errors)
		return PyErr_NoMemory();
	/* To klo_main(), a cancel is an ordinary end. */
	status = KLO_SCRIPT(seat, ({
				    const int ended = run_main(seat->task, script, errors);

				    seat->is_cancelled ? -ECANCELED : ended;
			    }));
	if (fclose(errors))
		PyErr_NoMemory();
	else if (!check_status(seat, status))
		outcome = Py_BuildValue("iy#", (int)status, text, (Py_ssize_t)length);
	free(text);
	return outcome;
}

static PyObject *run_execute(struct run *run, PyObject *args)
{
	SEAT seat = run_enter(run);
	const char *path, *source;
	struct klo_script *script;
	Py_ssize_t length;
	PyObject *outcome;
	int err;

	if (!seat || !PyArg_ParseTuple(args, "yz#", &path, &source, &length))
		return NULL;
	Py_BEGIN_ALLOW_THREADS;
	err = klo_compile(path, source, length, &script);
	Py_END_ALLOW_THREADS;
	if (err == -EINVAL)
		return raise_error("compile", "%s", klo_error_message(NULL));
	if (err)
		return raise_os_error(err);
	klo_script_drop_exports(script);
	outcome = execute(seat, script);
	klo_script_free(script);
	return outcome;
}

static PyObject *run_get_name(struct run *run, void *unused __unused)
{
	return Py_NewRef(run->name);
}

static PyObject *run_get_created(struct run *run, void *unused __unused)
{
	return PyBool_FromLong(run->was_created);
}

static PyObject *run_get_closed(struct run *run, void *unused __unused)
{
	return PyBool_FromLong(run->is_closed);
}

static PyObject *run_get_blocks(struct run *run, void *unused __unused)
{
	const struct seat *seat = seat_find(run);

	return PyLong_FromUnsignedLong(seat ? seat->blocks : 0);
}

static PyGetSetDef run_properties[] = {
	{ "name", (getter)run_get_name, NULL, "Its name, or None for an anonymous run." },
	{ "created", (getter)run_get_created, NULL, "Whether opening it created it." },
	{ "closed", (getter)run_get_closed, NULL, "Whether close() has been called." },
	{ "_blocks", (getter)run_get_blocks },
	{ 0 },
};

static PyMethodDef run_methods[] = {
	METHOD("lookup", run_lookup, METH_FASTCALL | METH_KEYWORDS,
	       "lookup($self, /, name, type=None)\n--\n\n"
	       "The value that has this name. With a type, it must be of that type."),
	METHOD("unpublish", run_unpublish, METH_O,
	       "unpublish($self, name, /)\n--\n\nRemove a name."),
	METHOD("lock", run_lock, METH_FASTCALL | METH_KEYWORDS,
	       "lock($self, /, *variables, timeout=None)\n--\n\n"
	       "A lock block, for `with`. An exception or a kill undoes all that it has changed."),
	METHOD("new", run_make, METH_VARARGS,
	       "new($self, type, value, /)\n--\n\nCopy a Python object into the run, with no name."),
	METHOD("buffer", run_buffer, METH_FASTCALL | METH_KEYWORDS,
	       "buffer($self, /, type, length=None, *, alignment=16)\n--\n\n"
	       "A writable array, or with no length a plain struct. Numbers start as garbage."),
	METHOD("save", run_save, METH_O,
	       "save($self, path, /)\n--\n\nWrite all that the run's names reach, as of one moment."),
	METHOD("departures", run_departures, METH_NOARGS,
	       "departures($self, /)\n--\n\n"
	       "Subscribe to the `pid` of each member that leaves, and whether it was `killed`."),
	METHOD("attempts", run_attempts, METH_NOARGS,
	       "attempts($self, /)\n--\n\n"
	       "How many undone blocks have had the open block's latest message."),
	METHOD("allow", run_allow, METH_VARARGS | METH_KEYWORDS,
	       "allow($self, /, *, files=False, environment=False)\n--\n\n"
	       "Say what scripts may use in this process. At first they may use neither."),
	METHOD("_close", run_close, METH_NOARGS, NULL),
	METHOD("_shared", run_shared, METH_VARARGS, NULL),
	METHOD("_publish", run_publish, METH_VARARGS, NULL),
	METHOD("_make_sized", run_make_sized, METH_VARARGS, NULL),
	METHOD("_execute", run_execute, METH_VARARGS, NULL),
	{ 0 },
};

PyType_Spec run_spec =
	SPEC("Run", struct run, 0, { Py_tp_new, run_new }, { Py_tp_dealloc, run_dealloc },
	     { Py_tp_methods, run_methods }, { Py_tp_getset, run_properties });
