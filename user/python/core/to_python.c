// SPDX-License-Identifier: MIT
/*
 * Values as Python objects. Numbers, text and tuples are copied; an enum with no payloads is the
 * name of its variant. Anything else stays in the heap, so this takes constant time for it.
 */
#include "core.h"

PyObject *decimal_class(void)
{
	static PyObject *class;

	if (!class) {
		OWNED module = PyImport_ImportModule("decimal");

		class = module ? PyObject_GetAttrString(module, "Decimal") : NULL;
	}
	return class;
}

bool type_is_tuple(const struct klo_type *type)
{
	return klo_type_kind(type) == KLO_KIND_STRUCT && klo_type_name(type)[0] == '(';
}

uint8_t type_sort(const struct klo_type *type)
{
	const uint8_t kind = klo_type_kind(type);

	return kind == KLO_KIND_STRUCT && klo_type_name(type)[0] == '[' ? KLO_KIND_ARRAY : kind;
}

static PyObject *text_to_python(struct seat *seat, struct klo_value text)
{
	const void *bytes;
	const int64_t length = klo_view(seat->task, text, &bytes);

	return check_status(seat, length) ? NULL : PyUnicode_DecodeUTF8(bytes, length, NULL);
}

static PyObject *decimal_to_python(struct seat *seat, struct klo_value decimal)
{
	struct klo_value text;
	OWNED digits = give(seat, KLO(seat, klo_to_str(seat->task, decimal, &text)), &text);

	return digits && decimal_class() ?
		       PyObject_CallFunctionObjArgs(decimal_class(), digits, NULL) :
		       NULL;
}

static PyObject *member_to_python(struct seat *seat, struct klo_value record, int index)
{
	struct klo_value member;

	return give(seat, KLO(seat, klo_get(seat->task, record, klo_int(index), &member)), &member);
}

static PyObject *tuple_to_python(struct seat *seat, struct klo_value record)
{
	const int count = klo_type_variant(klo_type_of(seat->task, record), 0, NULL);
	OWNED tuple = PyTuple_New(count);

	for (int i = 0; tuple && i < count; i++) {
		PyObject *item = member_to_python(seat, record, i);

		if (!item || PyTuple_SetItem(tuple, i, item))
			return NULL;
	}
	return Py_XNewRef(tuple);
}

static PyObject *variant_name(struct seat *seat, struct klo_value value)
{
	const char *name = "";

	klo_type_variant(klo_type_of(seat->task, value), klo_variant(seat->task, value), &name);
	return PyUnicode_FromString(name);
}

static PyObject *object_to_python(struct seat *seat, struct klo_value value, bool is_lent)
{
	const struct klo_type *type =
		klo_kind(value) == KLO_KIND_STRING ? NULL : klo_type_of(seat->task, value);
	PyObject *copy;

	if (klo_kind(value) == KLO_KIND_STRING)
		copy = text_to_python(seat, value);
	else if (klo_kind(value) == KLO_KIND_DECIMAL)
		copy = decimal_to_python(seat, value);
	else if (klo_type_kind(type) == KLO_KIND_NULLABLE) /* a T??, whose nulls are both None */
		copy = member_to_python(seat, value, 0);
	else if (type_is_tuple(type))
		copy = tuple_to_python(seat, value);
	else if (is_lent && check_status(seat, KLO(seat, klo_hold(seat->task, value, &value))))
		return NULL;
	else
		return (PyObject *)value_new(seat, value, NULL);
	if (!is_lent)
		klo_release(seat->task, value);
	return copy;
}

static inline PyObject *any_to_python(struct seat *seat, struct klo_value value, bool is_lent)
{
	switch (klo_kind(value)) {
	case KLO_KIND_INT8:
	case KLO_KIND_INT16:
	case KLO_KIND_INT32:
	case KLO_KIND_INT64:
	case KLO_KIND_INTSIZE:
		return PyLong_FromLongLong(klo_as_int(value));
	case KLO_KIND_UINT8:
	case KLO_KIND_UINT16:
	case KLO_KIND_UINT32:
	case KLO_KIND_UINT64:
	case KLO_KIND_UINTSIZE:
		return PyLong_FromUnsignedLongLong(value.bits);
	case KLO_KIND_FLOAT32:
	case KLO_KIND_FLOAT64:
		return PyFloat_FromDouble(klo_as_float(value));
	case KLO_KIND_BOOL:
		return Py_NewRef(value.bits ? Py_True : Py_False);
	case KLO_KIND_CHAR:
		return PyUnicode_FromOrdinal((int)value.bits);
	case KLO_KIND_NULL:
		Py_RETURN_NONE;
	case KLO_KIND_ENUM:
		return variant_name(seat, value);
	default:
		return object_to_python(seat, value, is_lent);
	}
}

PyObject *to_python(struct seat *seat, struct klo_value value)
{
	return any_to_python(seat, value, false);
}

PyObject *lent_to_python(struct seat *seat, struct klo_value value)
{
	return any_to_python(seat, value, true);
}
