// SPDX-License-Identifier: MIT
/* Python objects as values. The type that is wanted says how an object is read. */
#include "core.h"

#include <math.h>

static int mismatch(const struct klo_type *type, PyObject *object)
{
	OWNED found = NULL;

	PyErr_Clear();
	found = PyType_GetName(Py_TYPE(object));
	if (found)
		raise_error("type_mismatch", "expected %s, found %U", klo_type_name(type), found);
	return -1;
}

/* After one of Python's conversions has failed. */
static int refused(const struct klo_type *type, PyObject *object)
{
	if (PyErr_ExceptionMatches(PyExc_TypeError))
		return mismatch(type, object);
	if (PyErr_ExceptionMatches(PyExc_OverflowError)) {
		PyErr_Clear();
		raise_error("out_of_range", "%R is out of range for %s", object,
			    klo_type_name(type));
	}
	return -1;
}

/* For the status of a call that has made @operand's value. */
static int made(struct seat *seat, int64_t status, struct operand *operand)
{
	if (check_status(seat, status))
		return -1;
	operand->maker = seat;
	return 0;
}

/* The library checks the range of the narrow kinds. */
static int read_integer(const struct klo_type *type, uint8_t kind, PyObject *object,
			struct operand *operand)
{
	uint64_t bits;

	if (kind == KLO_KIND_UINT64 || kind == KLO_KIND_UINTSIZE) {
		OWNED integer = PyNumber_Index(object);

		bits = integer ? PyLong_AsUnsignedLongLong(integer) : UINT64_MAX;
	} else {
		bits = (uint64_t)PyLong_AsLongLong(object);
	}
	operand->value = klo_scalar(kind, bits);
	return bits == UINT64_MAX && PyErr_Occurred() ? refused(type, object) : 0;
}

static int read_float(const struct klo_type *type, PyObject *object, struct operand *operand)
{
	const double wide = PyFloat_AsDouble(object);
	const float narrow = (float)wide;
	uint32_t bits;

	if (wide == -1 && PyErr_Occurred())
		return refused(type, object);
	operand->value = klo_float(wide);
	if (klo_type_kind(type) == KLO_KIND_FLOAT64)
		return 0;
	if (isinf(narrow) && !isinf(wide)) {
		PyErr_SetNone(PyExc_OverflowError);
		return refused(type, object);
	}
	memcpy(&bits, &narrow, sizeof(bits));
	operand->value = klo_scalar(KLO_KIND_FLOAT32, bits);
	return 0;
}

/* numpy's bool is no subclass of Python's, but says what it is through its buffer. */
static int read_bool(const struct klo_type *type, PyObject *object, struct operand *operand)
{
	bool is_bool = PyBool_Check(object);
	Py_buffer view;

	if (!is_bool && !PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO)) {
		is_bool = !view.ndim && view.format && !strcmp(view.format, "?");
		PyBuffer_Release(&view);
	}
	if (!is_bool)
		return mismatch(type, object);
	operand->value = klo_bool(PyObject_IsTrue(object) > 0);
	return 0;
}

static int read_text(const struct klo_type *type, PyObject *object, struct operand *operand)
{
	Py_ssize_t length;
	const char *bytes = PyUnicode_AsUTF8AndSize(object, &length);

	if (!bytes)
		return refused(type, object);
	operand->value = klo_text(bytes, length);
	return 0;
}

static int read_char(const struct klo_type *type, PyObject *object, struct operand *operand)
{
	if (!PyUnicode_Check(object) || PyUnicode_GetLength(object) != 1)
		return mismatch(type, object);
	operand->value = klo_scalar(KLO_KIND_CHAR, PyUnicode_ReadChar(object, 0));
	return 0;
}

/* A float is refused, since few decimal fractions have one. */
static int read_decimal(struct seat *seat, const struct klo_type *type, PyObject *object,
			struct operand *operand)
{
	OWNED digits = NULL;
	const char *text;

	if (!decimal_class())
		return -1;
	if (!PyLong_CheckExact(object) && PyObject_IsInstance(object, decimal_class()) <= 0)
		return mismatch(type, object);
	digits = PyObject_Str(object);
	text = digits ? name_text(digits) : NULL;
	if (!text)
		return -1;
	return made(seat, KLO(seat, klo_decimal_new(seat->task, text, &operand->value)), operand);
}

int operands_read(struct seat *seat, const struct klo_type *type, unsigned int variant,
		  PyObject *tuple, struct operands *operands)
{
	const size_t count = PyTuple_Size(tuple);

	operands->values = operands->few_values;
	if (count > FEW_OPERANDS) {
		struct operand *each =
			PyMem_Calloc(count, sizeof(*each) + sizeof(*operands->values));

		if (!each) {
			PyErr_NoMemory();
			return -1;
		}
		operands->each = each;
		operands->values = (struct klo_value *)(each + count);
	}
	for (size_t i = 0; i < count; i++) {
		operands->each[operands->count++] = (struct operand){ 0 };
		if (from_python(seat, klo_type_member(type, variant, i, NULL),
				PyTuple_GetItem(tuple, (Py_ssize_t)i), &operands->each[i]))
			return -1;
		operands->values[i] = operands->each[i].value;
	}
	return 0;
}

void operands_end(struct operands *operands)
{
	for (size_t i = 0; i < operands->count; i++)
		operand_end(&operands->each[i]);
	if (operands->each != operands->few)
		PyMem_Free(operands->each);
}

static int make_record(struct seat *seat, const struct klo_type *type, unsigned int variant,
		       PyObject *tuple, struct operand *operand)
{
	const int wanted = klo_type_variant(type, variant, NULL);
	OPERANDS(members);
	int64_t status;

	if (!tuple)
		return -1;
	if (PyTuple_Size(tuple) != wanted) {
		raise_error("type_mismatch", "%s takes %d members here, not %zd",
			    klo_type_name(type), wanted, PyTuple_Size(tuple));
		return -1;
	}
	if (operands_read(seat, type, variant, tuple, &members))
		return -1;
	status = KLO(seat, klo_record_new(seat->task, type, variant, members.values, members.count,
					  &operand->value));
	return made(seat, status, operand);
}

/* From the items of a dict or of a numpy record, or from the attributes of any other object. */
static PyObject *fields_by_name(const struct klo_type *type, PyObject *object)
{
	const bool has_items = PyDict_Check(object) || PyObject_HasAttrString(object, "dtype");
	const int count = klo_type_variant(type, 0, NULL);
	OWNED fields = PyTuple_New(count);

	for (int i = 0; fields && i < count; i++) {
		const char *name;
		PyObject *field;

		klo_type_member(type, 0, i, &name);
		field = has_items ? PyMapping_GetItemString(object, name) :
				    PyObject_GetAttrString(object, name);
		if (!field && (has_items || PyErr_ExceptionMatches(PyExc_AttributeError))) {
			PyErr_Clear();
			return raise_error("type_mismatch", "a %s needs `%s`, which this %R lacks",
					   klo_type_name(type), name, Py_TYPE(object));
		}
		if (!field || PyTuple_SetItem(fields, i, field))
			return NULL;
	}
	if (fields && PyDict_Check(object) && PyDict_Size(object) != count)
		return raise_error("type_mismatch", "a %s has only %d fields, but was given %R",
				   klo_type_name(type), count, object);
	return Py_XNewRef(fields);
}

/* A named tuple goes by its names, unless a tuple is what is wanted. */
static int read_struct(struct seat *seat, const struct klo_type *type, PyObject *object,
		       struct operand *operand)
{
	OWNED fields = NULL;

	if (PyTuple_CheckExact(object) || (type_is_tuple(type) && PyTuple_Check(object)))
		fields = Py_NewRef(object);
	else if (type_is_tuple(type))
		return mismatch(type, object);
	else
		fields = fields_by_name(type, object);
	return make_record(seat, type, 0, fields, operand);
}

/* "Name", or ("Name", payload, ...). */
static int read_variant(struct seat *seat, const struct klo_type *type, PyObject *object,
			struct operand *operand)
{
	const bool has_payload = PyTuple_Check(object) && PyTuple_Size(object);
	PyObject *given = has_payload ? PyTuple_GetItem(object, 0) : object;
	const char *wanted = name_text(given), *name;
	OWNED payload = NULL;

	if (!wanted)
		return refused(type, object);
	for (unsigned int variant = 0; klo_type_variant(type, variant, &name) >= 0; variant++) {
		if (strcmp(name, wanted) != 0)
			continue;
		payload =
			has_payload ? PyTuple_GetSlice(object, 1, PY_SSIZE_T_MAX) : PyTuple_New(0);
		return make_record(seat, type, variant, payload, operand);
	}
	raise_error("type_mismatch", "%s has no variant %R", klo_type_name(type), given);
	return -1;
}

static int push_item(struct seat *seat, const struct klo_type *type, PyObject *item,
		     struct klo_value *sequence)
{
	OPERAND(element);

	return from_python(seat, member_type(type, 0), item, &element) ?:
		       check_status(seat, KLO(seat, klo_push(seat->task, sequence, element.value)));
}

static int set_item(struct seat *seat, const struct klo_type *type, PyObject *item,
		    struct klo_value *map)
{
	PyObject *given_key, *given_value;
	OPERAND(key);
	OPERAND(value);

	if (!PyArg_Parse(item, "(OO)", &given_key, &given_value))
		return -1;
	if (from_python(seat, member_type(type, 0), given_key, &key) ||
	    from_python(seat, member_type(type, 1), given_value, &value))
		return -1;
	return check_status(seat, KLO(seat, klo_set(seat->task, map, key.value, value.value)));
}

static int fill(struct seat *seat, const struct klo_type *type, PyObject *iterator,
		typeof(push_item) *put, struct klo_value *container)
{
	for (;;) {
		OWNED item = PyIter_Next(iterator);

		if (!item)
			return PyErr_Occurred() ? -1 : 0;
		if (put(seat, type, item, container))
			return -1;
	}
}

static int fill_fixed(struct seat *seat, const struct klo_type *type, PyObject *iterator,
		      struct operand *operand)
{
	OWNED items = PySequence_Tuple(iterator);
	struct klo_layout layout;
	void *data;

	if (!items || check_status(seat, klo_type_layout(seat->task, type, &layout)))
		return -1;
	if ((size_t)PyTuple_Size(items) != layout.count) {
		raise_error("type_mismatch", "expected %s, found %zd items", klo_type_name(type),
			    PyTuple_Size(items));
		return -1;
	}
	if (made(seat,
		 KLO(seat, klo_plain_new(seat->task, type, layout.size, &operand->value, &data)),
		 operand))
		return -1;
	for (Py_ssize_t i = 0; i < PyTuple_Size(items); i++) {
		OPERAND(element);

		if (from_python(seat, layout.element, PyTuple_GetItem(items, i), &element) ||
		    check_status(seat, KLO(seat, klo_set(seat->task, &operand->value, klo_int(i),
							 element.value))))
			return -1;
	}
	return 0;
}

/* A str and a dict can be iterated too, but seldom on purpose. */
static int read_sequence(struct seat *seat, const struct klo_type *type, PyObject *object,
			 struct operand *operand)
{
	const bool is_array = type_sort(type) == KLO_KIND_ARRAY;
	const int copied = is_array ? array_from_buffer(seat, type, object, &operand->value) : 0;
	struct klo_value *sequence = &operand->value;
	OWNED iterator = NULL;
	int64_t status;

	if (copied)
		return made(seat, copied < 0 ? RAISED : 0, operand);
	if (PyUnicode_Check(object) || PyDict_Check(object))
		return mismatch(type, object);
	iterator = PyObject_GetIter(object);
	if (!iterator)
		return refused(type, object);
	if (klo_type_kind(type) == KLO_KIND_STRUCT)
		return fill_fixed(seat, type, iterator, operand);
	status = KLO(seat, is_array ? klo_array_new(seat->task, type, klo_null(), 0, sequence) :
				      klo_container_new(seat->task, type, 0, sequence));
	return made(seat, status, operand) ?: fill(seat, type, iterator, push_item, sequence);
}

static int read_mapping(struct seat *seat, const struct klo_type *type, PyObject *object,
			struct operand *operand)
{
	OWNED items = NULL;
	OWNED iterator = NULL;

	if (!PyObject_HasAttrString(object, "items"))
		return mismatch(type, object);
	items = PyMapping_Items(object);
	iterator = items ? PyObject_GetIter(items) : NULL;
	if (!iterator ||
	    made(seat, KLO(seat, klo_container_new(seat->task, type, 0, &operand->value)), operand))
		return -1;
	return fill(seat, type, iterator, set_item, &operand->value);
}

static int read_cell(struct seat *seat, const struct klo_type *type, PyObject *object,
		     struct operand *operand)
{
	OPERAND(content);

	if (from_python(seat, member_type(type, 0), object, &content))
		return -1;
	return made(seat, KLO(seat, klo_cell_new(seat->task, type, content.value, &operand->value)),
		    operand);
}

/* The library checks the type. A cell stands for its content, unless a cell is what is wanted. */
static int read_value(struct seat *seat, const struct klo_type *type, struct value *value,
		      struct operand *operand)
{
	SEAT own = value_enter(value);

	if (!own || value_check_unviewed(value))
		return -1;
	if (value_is_cell(value) && klo_type_kind(type) != KLO_KIND_CELL)
		return made(seat,
			    KLO(seat, klo_cell_get(seat->task, value->share, &operand->value)),
			    operand);
	if (!value_is_cell(value) && klo_type_kind(type) == KLO_KIND_CELL)
		return read_cell(seat, type, (PyObject *)value, operand);
	value->is_writable = false;
	value->loans++;
	operand->value = value->share;
	operand->lender = value;
	return 0;
}

static int read_object(struct seat *seat, const struct klo_type *type, PyObject *object,
		       struct operand *operand)
{
	if (is_value(object))
		return read_value(seat, type, (struct value *)object, operand);
	switch (type_sort(type)) {
	case KLO_KIND_DECIMAL:
		return read_decimal(seat, type, object, operand);
	case KLO_KIND_STRUCT:
		return read_struct(seat, type, object, operand);
	case KLO_KIND_ENUM:
	case KLO_KIND_VARIANT:
		return read_variant(seat, type, object, operand);
	case KLO_KIND_ARRAY:
	case KLO_KIND_DEQUE:
		return read_sequence(seat, type, object, operand);
	case KLO_KIND_MAP:
	case KLO_KIND_SORTED_MAP:
		return read_mapping(seat, type, object, operand);
	case KLO_KIND_CELL:
		return read_cell(seat, type, object, operand);
	default:
		return mismatch(type, object);
	}
}

int from_python(struct seat *seat, const struct klo_type *type, PyObject *object,
		struct operand *operand)
{
	const uint8_t kind = klo_type_kind(type);
	int err;

	switch (kind) {
	case KLO_KIND_INT8:
	case KLO_KIND_INT16:
	case KLO_KIND_INT32:
	case KLO_KIND_INT64:
	case KLO_KIND_INTSIZE:
	case KLO_KIND_UINT8:
	case KLO_KIND_UINT16:
	case KLO_KIND_UINT32:
	case KLO_KIND_UINT64:
	case KLO_KIND_UINTSIZE:
		return read_integer(type, kind, object, operand);
	case KLO_KIND_FLOAT32:
	case KLO_KIND_FLOAT64:
		return read_float(type, object, operand);
	case KLO_KIND_BOOL:
		return read_bool(type, object, operand);
	case KLO_KIND_STRING:
		return read_text(type, object, operand);
	case KLO_KIND_CHAR:
		return read_char(type, object, operand);
	case KLO_KIND_NULL:
	case KLO_KIND_NULLABLE:
		operand->value = klo_null();
		if (object == Py_None)
			return 0;
		return kind == KLO_KIND_NULL ?
			       mismatch(type, object) :
			       from_python(seat, member_type(type, 0), object, operand);
	default:
		break;
	}
	if (Py_EnterRecursiveCall(" while making a Klosure value"))
		return -1;
	err = read_object(seat, type, object, operand);
	Py_LeaveRecursiveCall();
	return err;
}
