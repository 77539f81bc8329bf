// SPDX-License-Identifier: MIT
/* What every object with a share has, and what every cell has. */
#include "core.h"

static PyTypeObject *class_of(uint8_t kind, bool is_in_cell)
{
	switch (kind) {
	case KLO_KIND_MAP:
		return classes.Map;
	case KLO_KIND_SORTED_MAP:
		return classes.SortedMap;
	case KLO_KIND_CACHE:
		return classes.Cache;
	case KLO_KIND_ARRAY:
		return classes.Array;
	case KLO_KIND_DEQUE:
		return classes.Deque;
	case KLO_KIND_STRUCT:
		return classes.Record;
	default:
		break;
	}
	if (is_in_cell)
		return classes.Cell;
	switch (kind) {
	case KLO_KIND_VARIANT:
		return classes.Record;
	case KLO_KIND_CHANNEL:
		return classes.Channel;
	case KLO_KIND_BROADCAST:
		return classes.Broadcast;
	case KLO_KIND_SUBSCRIPTION:
		return classes.Subscription;
	case KLO_KIND_CLOSURE:
		return classes.Closure;
	case KLO_KIND_TASK:
		return classes.Job;
	default:
		return classes.Value;
	}
}

struct value *value_new(struct seat *seat, struct klo_value share, PyTypeObject *class)
{
	const bool is_cell = klo_kind(share) == KLO_KIND_CELL;
	const struct klo_type *type = klo_type_of(seat->task, share);
	const struct klo_type *content = is_cell ? member_type(type, 0) : type;
	struct run *run = seat->run;
	struct value *value = (struct value *)PyType_GenericAlloc(
		class ?: class_of(type_sort(content), is_cell), 0);

	if (!value) {
		share_release(run, share, seat->number);
		return NULL;
	}
	value->run = (struct run *)Py_NewRef((PyObject *)run);
	value->share = share;
	value->type = type;
	value->content = content;
	value->sort = type_sort(content);
	value->owner = seat->number;
	value->next = run->values;
	value->link = &run->values;
	if (run->values)
		run->values->link = &value->next;
	run->values = value;
	return value;
}

void value_drop(struct value *value)
{
	if (value->state == VALUE_HELD)
		share_release(value->run, value->share, value->owner);
	value->state = VALUE_GONE;
}

void value_dealloc(struct value *value)
{
	value_drop(value);
	*value->link = value->next;
	if (value->next)
		value->next->link = value->link;
	Py_XDECREF(value->name);
	Py_DECREF(value->run);
	object_free(value);
}

/* The parent may release its share at any time, so a child cannot take one from it. */
static int find_again(struct seat *seat, struct value *value)
{
	const char *type = klo_type_name(value->type);
	struct klo_value share;

	if (value->state == VALUE_GONE) {
		raise_error("invalid", "this %s was %s", type,
			    value->is_writable ?
				    "given away by send(); freeze() it first to keep it" :
				    "closed");
		return -1;
	}
	if (!value->name) {
		raise_error("invalid",
			    "this %s is the parent process's: a child can use only what has a name",
			    type);
		return -1;
	}
	if (check_status(seat, klo_lookup(seat->task, name_text(value->name), value->type, &share)))
		return -1;
	value->share = share;
	value->owner = seat->number;
	value->state = VALUE_HELD;
	value->is_writable = false;
	return 0;
}

struct seat *value_enter(struct value *value)
{
	struct seat *seat = run_enter(value->run);

	if (likely(!seat || value->state == VALUE_HELD) || !find_again(seat, value))
		return seat;
	seat_leave(&seat);
	return NULL;
}

static PyObject *value_get_type(struct value *value, void *unused __unused)
{
	SEAT seat = run_enter(value->run);

	return seat ? PyUnicode_FromString(klo_type_name(value->type)) : NULL;
}

static PyObject *value_get_run(struct value *value, void *unused __unused)
{
	return Py_NewRef((PyObject *)value->run);
}

static PyObject *value_get_name(struct value *value, void *unused __unused)
{
	return Py_NewRef(value->name ?: Py_None);
}

static PyObject *value_repr(struct value *value)
{
	OWNED class = PyType_GetName(Py_TYPE((PyObject *)value));
	SEAT seat = class ? run_enter(value->run) : NULL;

	if (!class)
		return NULL;
	PyErr_Clear();
	if (!seat || value->state == VALUE_GONE)
		return PyUnicode_FromFormat("<closed klosure.%U>", class);
	if (value->name)
		return PyUnicode_FromFormat("<klosure.%U %R: %s>", class, value->name,
					    klo_type_name(value->type));
	return PyUnicode_FromFormat("<klosure.%U: %s>", class, klo_type_name(value->type));
}

static PyObject *value_str(struct value *value)
{
	SEAT seat = value_enter(value);
	struct klo_value text;
	OPERAND(shown);

	if (!seat)
		return NULL;
	shown.value = value->share;
	if (value_is_cell(value)) {
		if (check_status(seat,
				 KLO(seat, klo_cell_get(seat->task, value->share, &shown.value))))
			return NULL;
		shown.maker = seat;
	}
	return give(seat, KLO(seat, klo_to_str(seat->task, shown.value, &text)), &text);
}

static PyObject *variable_get(struct value *value, void *unused __unused)
{
	SEAT seat = value_enter(value);
	struct klo_value content;

	if (!seat)
		return NULL;
	if (!value_is_cell(value))
		return Py_NewRef((PyObject *)value);
	return give(seat, KLO(seat, klo_cell_get(seat->task, value->share, &content)), &content);
}

static PyGetSetDef value_properties[] = {
	{ "type", (getter)value_get_type, NULL, "Its type, as a script spells it." },
	{ "_type", (getter)value_get_type }, /* for a struct that has a field named `type` */
	{ "_run", (getter)value_get_run },
	{ "_name", (getter)value_get_name },
	{ 0 },
};

static PyMethodDef value_methods[] = {
	METHOD("_content", variable_get, METH_NOARGS, NULL),
	METHOD("__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, NULL),
	{ 0 },
};

PyType_Spec value_spec =
	SEALED_SPEC("Value", struct value, { Py_tp_dealloc, value_dealloc },
		    { Py_tp_repr, value_repr }, { Py_tp_str, value_str },
		    { Py_tp_getset, value_properties }, { Py_tp_methods, value_methods });

static int variable_set(struct value *value, PyObject *object, void *unused __unused)
{
	SEAT seat = value_enter(value);
	OPERAND(content);

	if (!seat)
		return -1;
	if (!object || !value_is_cell(value)) {
		PyErr_SetString(PyExc_AttributeError,
				object ? "only a shared variable's value can be replaced" :
					 "a value cannot be deleted");
		return -1;
	}
	return from_python(seat, value->content, object, &content) ?:
		       check_status(seat, KLO(seat, klo_cell_set(seat->task, value->share,
								 content.value)));
}

PyGetSetDef variable_properties[] = {
	{ "value", (getter)variable_get, (setter)variable_set,
	  "The whole content, read or replaced in one step. What is read never changes." },
	{ 0 },
};

static PyObject *cell_add(struct value *cell, PyObject *const *args, Py_ssize_t count,
			  PyObject *keywords)
{
	static const char *const names[] = { "amount", NULL };
	SEAT seat = value_enter(cell);
	PyObject *given = NULL;
	int64_t amount, sum = 0;

	if (!seat || arguments_sort(args, count, keywords, names, 0, &given))
		return NULL;
	amount = given ? PyLong_AsLongLong(given) : 1;
	if ((amount == -1 && PyErr_Occurred()) ||
	    check_status(seat, KLO(seat, klo_cell_add(seat->task, cell->share, amount, &sum))))
		return NULL;
	return PyLong_FromLongLong(sum);
}

static PyMethodDef cell_methods[] = {
	METHOD("add", cell_add, METH_FASTCALL | METH_KEYWORDS,
	       "add($self, /, amount=1)\n--\n\nAdd to an int atomically, and give the sum."),
	{ 0 },
};

PyType_Spec cell_spec = SEALED_SPEC("Cell", struct value, { Py_tp_getset, variable_properties },
				    { Py_tp_methods, cell_methods });
