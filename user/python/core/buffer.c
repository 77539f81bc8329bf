// SPDX-License-Identifier: MIT
/*
 * The buffer protocol, which is how numpy reaches a value with no copy.
 *
 * Invariant: a value with a writable view has no other share. It is writable from buffer() or
 * edit() until it is frozen or given to a call, and neither can happen while it has a view.
 */
#include "core.h"

/* As from klo_buffer_new(). */
#define USUAL_ALIGNMENT 16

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

/* A struct by itself has no dimension, and an array of either sort has one. */
int value_get_buffer(struct value *value, Py_buffer *view, int flags)
{
	SEAT seat = value_enter(value);
	const bool is_array = value->sort == KLO_KIND_ARRAY;
	struct klo_layout layout = { 0 };
	const struct klo_type *element;
	const char *format;
	Py_ssize_t *shape;
	void *data = NULL;
	int64_t length = seat ? locate(seat, value, &data) : -1;

	view->obj = NULL;
	if (length < 0)
		return -1;
	if (flags & PyBUF_WRITABLE && !value->is_writable) {
		PyErr_SetString(PyExc_BufferError, "the value is read-only: edit() it first");
		return -1;
	}
	if (is_array && klo_kind(value->share) == KLO_KIND_STRUCT)
		length = klo_length(seat->task, value->share);
	element = is_array ? member_type(value->type, 0) : value->type;
	klo_type_layout(seat->task, element, &layout);
	format = format_of(seat, element);
	if (!format)
		return -1;
	shape = PyMem_Malloc(2 * sizeof(*shape));
	if (!shape) {
		PyErr_NoMemory();
		return -1;
	}
	shape[0] = length;
	shape[1] = (Py_ssize_t)layout.size;
	*view = (Py_buffer){
		.buf = data,
		.obj = Py_NewRef((PyObject *)value),
		.len = shape[0] * shape[1],
		.itemsize = shape[1],
		.readonly = !value->is_writable,
		.ndim = is_array,
		.format = flags & PyBUF_FORMAT ? (char *)format : NULL,
		.shape = is_array && flags & PyBUF_ND ? shape : NULL,
		.strides = is_array && (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? shape + 1 : NULL,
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

/* A plain struct if @length is negative, and otherwise a buffer. */
static int make_writable(struct klo_task *task, const struct klo_type *type, Py_ssize_t length,
			 size_t alignment, struct klo_value *share, void **data)
{
	struct klo_layout layout;

	if (length >= 0)
		return klo_buffer_new_aligned(task, type, length, alignment, share, data);
	return klo_type_layout(task, type, &layout) ?:
		       klo_plain_new(task, type, layout.size, share, data);
}

static struct value *writable_new(struct seat *seat, const struct klo_type *type, Py_ssize_t length,
				  size_t alignment)
{
	struct klo_value share;
	struct value *value;
	void *data;

	if (check_status(seat, KLO(seat, make_writable(seat->task, type, length, alignment, &share,
						       &data))))
		return NULL;
	value = value_new(seat, share, NULL);
	if (value)
		value->is_writable = true;
	return value;
}

/* Leaves *@size alone for None. */
static int read_size(PyObject *object, Py_ssize_t *size)
{
	if (!object || object == Py_None)
		return 0;
	*size = PyNumber_AsSsize_t(object, PyExc_OverflowError);
	if (*size < 0 && !PyErr_Occurred())
		PyErr_Format(PyExc_ValueError, "a size cannot be %zd", *size);
	return *size < 0 ? -1 : 0;
}

PyObject *run_buffer(struct run *run, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
	static const char *const names[] = { "type", "length", "alignment", NULL };
	Py_ssize_t length = -1, alignment = USUAL_ALIGNMENT;
	PyObject *given[3] = { 0 };
	SEAT seat = run_enter(run);
	const struct klo_type *type;

	if (!seat || arguments_sort(args, count, keywords, names, 1, given) ||
	    read_size(given[1], &length) || read_size(given[2], &alignment))
		return NULL;
	type = type_parse(seat, given[0]);
	if (!type)
		return NULL;
	if (length < 0 && (given[2] || klo_type_kind(type) == KLO_KIND_ARRAY))
		return raise_error("type_mismatch",
				   "an array needs a length, and only an array takes an alignment");
	return (PyObject *)writable_new(seat, type, length, alignment);
}

/* A [u8; N] takes fewer bytes too, as a name in a C struct does. */
static int copy_numbers(struct seat *seat, const struct klo_type *type, const Py_buffer *view,
			struct klo_value *array)
{
	const bool is_fixed = klo_type_kind(type) == KLO_KIND_STRUCT;
	struct klo_layout whole;
	void *data = NULL;

	if (is_fixed &&
	    (klo_type_layout(seat->task, type, &whole) || (size_t)view->len > whole.size ||
	     ((size_t)view->len < whole.size && !PyBytes_Check(view->obj))))
		return 0;
	if (check_status(seat, KLO(seat, make_writable(seat->task, type,
						       is_fixed ? -1 : view->len / view->itemsize,
						       USUAL_ALIGNMENT, array, &data))))
		return -1;
	if (!PyBuffer_ToContiguous(data, view, view->len, 'C'))
		return 1;
	klo_release(seat->task, *array);
	return -1;
}

/* One layout can be spelt in many ways, so numpy is asked whether its records are like ours. */
static int copy_records(struct seat *seat, const struct klo_type *type, PyObject *object,
			struct klo_value *array)
{
	const Py_ssize_t length = PyObject_Size(object);
	OWNED copy =
		length < 0 ? NULL : (PyObject *)writable_new(seat, type, length, USUAL_ALIGNMENT);
	OWNED has_copied =
		copy ? PyObject_CallMethod(copy, "_copy_from_numpy", "(O)", object) : NULL;

	if (has_copied != Py_True)
		return has_copied ? 0 : -1;
	if (check_status(seat,
			 KLO(seat, klo_hold(seat->task, ((struct value *)copy)->share, array))))
		return -1;
	return 1;
}

int array_from_buffer(struct seat *seat, const struct klo_type *type, PyObject *object,
		      struct klo_value *array)
{
	struct klo_layout element;
	Py_buffer view;
	int copied;

	if (!PyObject_CheckBuffer(object) ||
	    klo_type_layout(seat->task, member_type(type, 0), &element))
		return 0;
	if (element.kind == KLO_KIND_STRUCT)
		return klo_type_kind(type) == KLO_KIND_ARRAY &&
				       PyObject_HasAttrString(object, "dtype") ?
			       copy_records(seat, type, object, array) :
			       0;
	if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO))
		return -1;
	copied = view_has_numbers(&view, &element) ? copy_numbers(seat, type, &view, array) : 0;
	PyBuffer_Release(&view);
	return copied;
}
