// SPDX-License-Identifier: MIT
/* The module: its types, its few functions, and how it raises exceptions. */
#include "core.h"

struct classes classes;
PyTypeObject *run_type, *block_type, *value_type, *cursor_type;

/* make_error(code, message, report) gives the exception. */
static PyObject *make_error;

void object_free(void *object)
{
	PyTypeObject *type = Py_TYPE((PyObject *)object);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
	Py_DECREF(type);
}

static int find_name(const char *const *names, PyObject *name)
{
	for (int i = 0; names[i]; i++) {
		if (!PyUnicode_CompareWithASCIIString(name, names[i]))
			return i;
	}
	return -1;
}

int arguments_sort(PyObject *const *args, Py_ssize_t count, PyObject *keywords,
		   const char *const *names, int required, PyObject **sorted)
{
	for (int i = 0; i < count; i++) {
		if (!names[i]) {
			PyErr_Format(PyExc_TypeError, "expected at most %d arguments, got %zd", i,
				     count);
			return -1;
		}
		sorted[i] = args[i];
	}
	for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); i++) {
		PyObject *name = PyTuple_GetItem(keywords, i);
		const int place = find_name(names, name);

		if (place < count) {
			PyErr_Format(PyExc_TypeError, "unexpected or repeated argument %R", name);
			return -1;
		}
		sorted[place] = args[count + i];
	}
	for (int i = 0; i < required; i++) {
		if (!sorted[i]) {
			PyErr_Format(PyExc_TypeError, "missing argument '%s'", names[i]);
			return -1;
		}
	}
	return 0;
}

/* The library's messages quote paths and names, which may be any bytes. */
static PyObject *decode(const char *text)
{
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

void *raise_report(const char *code, PyObject *message, const char *report)
{
	OWNED error =
		message ? PyObject_CallFunction(make_error, "sON", code, message, decode(report)) :
			  NULL;

	if (error)
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	return NULL;
}

void *raise_error(const char *code, const char *format, ...)
{
	OWNED message = NULL;
	va_list args;

	va_start(args, format);
	message = PyUnicode_FromFormatV(format, args);
	va_end(args);
	return raise_report(code, message, "");
}

void *raise_status(struct seat *seat, int64_t status)
{
	OWNED message = NULL;
	const char *code;
	char *report;

	if (status == RAISED)
		return NULL;
	code = klo_error_code(seat->task);
	report = klo_error_report(seat->task);
	message = decode(klo_error_message(seat->task));
	raise_report(code, message, report ?: "");
	free(report);
	return NULL;
}

void *raise_os_error(int err)
{
	OWNED args = Py_BuildValue("iN", -err, decode(klo_error_message(NULL)));

	if (args)
		PyErr_SetObject(PyExc_OSError, args);
	return NULL;
}

static int take_class(PyObject *package, const char *name, PyTypeObject **class)
{
	OWNED found = PyMapping_GetItemString(package, name);

	if (!found)
		return -1;
	if (!PyType_Check(found) || !PyType_IsSubtype((PyTypeObject *)found, value_type)) {
		PyErr_Format(PyExc_TypeError, "%s is no class of values", name);
		return -1;
	}
	*class = (PyTypeObject *)Py_NewRef(found);
	return 0;
}

#define TAKE_CLASS(name) || take_class(package, #name, &classes.name)

static PyObject *configure(PyObject *module __unused, PyObject *args)
{
	PyObject *package, *maker;

	if (!PyArg_ParseTuple(args, "OO", &package, &maker) CLASS_LIST(TAKE_CLASS))
		return NULL;
	make_error = Py_NewRef(maker);
	Py_RETURN_NONE;
}

static PyObject *remove_run(PyObject *module __unused, PyObject *name)
{
	const char *text = name_text(name);
	int err;

	if (!text)
		return NULL;
	Py_BEGIN_ALLOW_THREADS;
	err = klo_remove(text);
	Py_END_ALLOW_THREADS;
	return err ? raise_os_error(err) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
	METHOD("configure", configure, METH_VARARGS,
	       "configure(classes, make_error, /)\n--\n\nTell this module of the package's own."),
	METHOD("remove", remove_run, METH_O,
	       "remove(name, /)\n--\n\nRemove a named run. Its members keep it until they leave."),
	{ 0 },
};

static int add_types(PyObject *module)
{
	static const struct {
		PyType_Spec *spec;
		PyTypeObject **base;
		PyTypeObject **made;
	} types[] = {
		{ &run_spec, NULL, &run_type },	     { &block_spec, NULL, &block_type },
		{ &value_spec, NULL, &value_type },  { &cell_spec, &value_type },
		{ &keyed_spec, &value_type },	     { &indexed_spec, &value_type },
		{ &record_spec, &value_type },	     { &cursor_spec, &value_type, &cursor_type },
		{ &channel_spec, &value_type },	     { &broadcast_spec, &value_type },
		{ &subscription_spec, &value_type }, { &watch_spec },
		{ &closure_spec, &value_type },	     { &job_spec, &value_type },
	};

	for (size_t i = 0; i < sizeof(types) / sizeof(types[0]); i++) {
		PyObject *base = types[i].base ? (PyObject *)*types[i].base : NULL;
		OWNED type = PyType_FromSpecWithBases(types[i].spec, base);

		if (!type || PyModule_AddType(module, (PyTypeObject *)type))
			return -1;
		if (types[i].made)
			*types[i].made = (PyTypeObject *)Py_NewRef(type);
	}
	return 0;
}

/* Its state is static, as the library's is, so it serves one interpreter. */
static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "klosure._core",
	.m_size = -1,
	.m_methods = functions,
};

PyMODINIT_FUNC PyInit__core(void)
{
	OWNED module = PyModule_Create(&definition);

	if (!module || seats_init() || add_types(module) ||
	    PyModule_AddIntConstant(module, "CAN_RECV", KLO_CAN_RECV) ||
	    PyModule_AddIntConstant(module, "CAN_SEND", KLO_CAN_SEND) ||
	    PyModule_AddIntConstant(module, "CAN_AWAIT", KLO_CAN_AWAIT) ||
	    PyModule_AddIntConstant(module, "CHANGED", KLO_CHANGED) ||
	    PyModule_AddStringConstant(module, "version", klo_version()))
		return NULL;
	return Py_NewRef(module);
}
