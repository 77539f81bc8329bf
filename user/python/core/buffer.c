// SPDX-License-Identifier: MIT
/*
 * The buffer protocol, which is how numpy reaches a value with no copy.
 *
 * Invariant: a value with a writable view has no other share. It is writable from buffer() or
 * edit() until it is frozen or given to a call, and neither can happen while it has a view.
 */
#include "core.h"

/* What a view points to, besides the elements. */
struct view_shape {
	Py_ssize_t length;
	PyObject *format;
};

/* In the notation of Python's struct module. */
static const struct number {
	const char *format;
	Py_ssize_t size;
} numbers[] = {
	[KLO_KIND_INT8] = { "b", 1 },	 [KLO_KIND_UINT8] = { "B", 1 },
	[KLO_KIND_INT16] = { "h", 2 },	 [KLO_KIND_UINT16] = { "H", 2 },
	[KLO_KIND_INT32] = { "i", 4 },	 [KLO_KIND_UINT32] = { "I", 4 },
	[KLO_KIND_INT64] = { "l", 8 },	 [KLO_KIND_UINT64] = { "L", 8 },
	[KLO_KIND_INTSIZE] = { "l", 8 }, [KLO_KIND_UINTSIZE] = { "L", 8 },
	[KLO_KIND_FLOAT32] = { "f", 4 }, [KLO_KIND_FLOAT64] = { "d", 8 },
};

static const struct number *number_of(const struct klo_type *type)
{
	const uint8_t kind = klo_type_kind(type);

	return kind < sizeof(numbers) / sizeof(numbers[0]) && numbers[kind].format ?
		       &numbers[kind] :
		       NULL;
}

int value_check_unviewed(const struct value *value)
{
	if (likely(!value->is_writable || !value->views))
		return 0;
	PyErr_Format(
		PyExc_BufferError,
		"this %s has a writable view: delete the numpy array or release the memoryview first",
		klo_type_name(value->type));
	return -1;
}

/* Gives the length in elements, or -1 if it raises. */
static int64_t locate(struct seat *seat, struct value *value, void **data)
{
	int64_t length;

	if (value_is_cell(value)) {
		PyErr_SetString(PyExc_BufferError,
				"others may change a shared variable: take a view of its `value`");
		return -1;
	}
	length = value->is_writable ? klo_edit(seat->task, &value->share, data) :
				      klo_view(seat->task, value->share, (const void **)data);
	if (length != -EPROTOTYPE)
		return check_status(seat, length) ?: length;
	PyErr_SetString(PyExc_BufferError, klo_error_message(seat->task));
	return -1;
}

int value_get_buffer(struct value *value, Py_buffer *view, int flags)
{
	SEAT seat = value_enter(value);
	const struct number *number;
	struct view_shape *shape;
	void *data = NULL;
	const int64_t length = seat ? locate(seat, value, &data) : -1;

	view->obj = NULL;
	if (length < 0)
		return -1;
	if (flags & PyBUF_WRITABLE && !value->is_writable) {
		PyErr_SetString(PyExc_BufferError, "the value is read-only: edit() it first");
		return -1;
	}
	number = number_of(member_type(value->type, 0));
	shape = PyMem_Malloc(sizeof(*shape));
	if (!shape) {
		PyErr_NoMemory();
		return -1;
	}
	*shape = (struct view_shape){ length };
	*view = (Py_buffer){
		.buf = data,
		.obj = Py_NewRef((PyObject *)value),
		.len = length * number->size,
		.itemsize = number->size,
		.readonly = !value->is_writable,
		.ndim = 1,
		.format = flags & PyBUF_FORMAT ? (char *)number->format : NULL,
		.shape = flags & PyBUF_ND ? &shape->length : NULL,
		.strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? &view->itemsize : NULL,
		.internal = shape,
	};
	value->views++;
	value->run->views++;
	return 0;
}

void value_release_buffer(struct value *value, Py_buffer *view)
{
	PyMem_Free(view->internal);
	value->views--;
	if (!--value->run->views && value->run->is_closed)
		run_settle(value->run);
}

PyObject *value_edit(struct value *value, PyObject *unused __unused)
{
	SEAT seat = value_enter(value);
	void *data;

	if (!seat)
		return NULL;
	if (!value->is_writable && (value->views || value->loans))
		return PyErr_Format(PyExc_BufferError,
				    "this %s has a read-only view, or is in use by another thread",
				    klo_type_name(value->type));
	value->is_writable = true;
	if (locate(seat, value, &data) >= 0)
		return Py_NewRef((PyObject *)value);
	value->is_writable = false;
	return NULL;
}

PyObject *value_freeze(struct value *value, PyObject *unused __unused)
{
	SEAT seat = value_enter(value);

	if (!seat || value_check_unviewed(value))
		return NULL;
	value->is_writable = false;
	return Py_NewRef((PyObject *)value);
}

PyObject *run_buffer(struct run *run, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
	static const char *const names[] = { "type", "length", "alignment", NULL };
	PyObject *given[3] = { 0 };
	SEAT seat = run_enter(run);
	const struct klo_type *type;
	struct klo_value share;
	struct value *buffer;
	Py_ssize_t length;
	void *data;

	if (!seat || arguments_sort(args, count, keywords, names, 2, given))
		return NULL;
	type = type_parse(seat, given[0]);
	length = type ? PyNumber_AsSsize_t(given[1], PyExc_OverflowError) : -1;
	if (length < 0)
		return PyErr_Occurred() ? NULL :
					  PyErr_Format(PyExc_ValueError, "the length is negative");
	if (check_status(seat, KLO(seat, klo_buffer_new(seat->task, type, length, &share, &data))))
		return NULL;
	buffer = value_new(seat, share, NULL);
	if (buffer)
		buffer->is_writable = true;
	return (PyObject *)buffer;
}

/* One size may have several letters, and both targets are little-endian. */
static bool has_elements(const Py_buffer *view, const struct number *number)
{
	static const char *const families[] = { "bhilqn", "BHILQN", "fd" };
	const char *format = view->format ?: "B";

	format += strspn(format, "@=<");
	for (size_t i = 0; format[0] && !format[1] && i < 3; i++) {
		if (strchr(families[i], *format) && strchr(families[i], *number->format))
			return view->itemsize == number->size;
	}
	return false;
}

int array_from_buffer(struct seat *seat, const struct klo_type *type, PyObject *object,
		      struct klo_value *array)
{
	const struct number *number = number_of(member_type(type, 0));
	void *data = NULL;
	Py_buffer view;
	int copied = 0;

	if (!number || !PyObject_CheckBuffer(object))
		return 0;
	if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO))
		return -1;
	if (view.ndim && has_elements(&view, number)) {
		copied =
			check_status(seat, KLO(seat, klo_buffer_new(seat->task, type, view.len / view.itemsize, array, &data))) ?:
				1;
		if (copied > 0 && PyBuffer_ToContiguous(data, &view, view.len, 'C')) {
			klo_release(seat->task, *array);
			copied = -1;
		}
	}
	PyBuffer_Release(&view);
	return copied;
}
