// SPDX-License-Identifier: MIT
/*
 * Keyed is a map, a sorted_map or a cache; Indexed an array or a deque; Record a struct or a
 * variant. Each is either a cell, whose content the library reads and changes in place, or a
 * snapshot, which never changes.
 */
#include "core.h"

static bool is_indexed(const struct value *value)
{
	return value->sort == KLO_KIND_ARRAY || value->sort == KLO_KIND_DEQUE;
}

static bool is_record(const struct value *value)
{
	return value->sort == KLO_KIND_STRUCT || value->sort == KLO_KIND_VARIANT;
}

/* A change to a snapshot would be lost without a word, as in `table[key].append(x)`. */
static struct seat *enter_to_change(struct value *value, bool keeps_length)
{
	struct seat *seat = value_enter(value);

	if (likely(!seat || value_is_cell(value) || (keeps_length && value->is_writable)))
		return seat;
	PyErr_Format(
		PyExc_TypeError,
		value->is_writable ?
			"this %s has a fixed length" :
			"this %s is a snapshot: store a new one in the shared variable instead",
		klo_type_name(value->type));
	seat_leave(&seat);
	return NULL;
}

static unsigned int variant_of(struct seat *seat, const struct value *record)
{
	return klo_kind(record->share) == KLO_KIND_VARIANT ?
		       klo_variant(seat->task, record->share) :
		       0;
}

/* The number of a struct's field, or -1. It raises nothing. */
static int find_field(const struct value *record, PyObject *name)
{
	const char *wanted = PyUnicode_AsUTF8AndSize(name, NULL), *own;

	if (!wanted)
		PyErr_Clear();
	for (int i = 0; wanted && klo_type_member(record->content, 0, i, &own); i++) {
		if (*own && !strcmp(own, wanted))
			return i;
	}
	return -1;
}

static int read_index(struct seat *seat, struct value *value, PyObject *object, int64_t *index)
{
	int64_t length;

	if (is_record(value) && PyUnicode_Check(object)) {
		*index = find_field(value, object);
		if (*index >= 0)
			return 0;
		raise_error("not_found", "%s has no field %R", klo_type_name(value->content),
			    object);
		return -1;
	}
	*index = PyNumber_AsSsize_t(object, PyExc_IndexError);
	if (likely(*index >= 0) || PyErr_Occurred())
		return *index >= 0 ? 0 : -1;
	length = KLO(seat, klo_length(seat->task, value->share));
	if (length >= 0 && *index + length >= 0)
		*index += length;
	return check_status(seat, length);
}

/* Reads a key, an index or a field's name, and gives the type of what it selects. */
static const struct klo_type *read_key(struct seat *seat, struct value *value, PyObject *object,
				       struct operand *key)
{
	const struct klo_type *type = value->content, *member = NULL;
	int64_t index;

	if (!is_indexed(value) && !is_record(value))
		return from_python(seat, member_type(type, 0), object, key) ? NULL :
									      member_type(type, 1);
	if (read_index(seat, value, object, &index))
		return NULL;
	key->value = klo_int(index);
	if (is_indexed(value))
		return member_type(type, 0);
	if (index == (unsigned int)index)
		member = klo_type_member(type, variant_of(seat, value), index, NULL);
	if (!member)
		raise_error("out_of_range", "%s has no member %R", klo_type_name(type), object);
	return member;
}

/* The value that a call gave; or for a missing key @fallback, and with none, an error. */
static PyObject *give_entry(struct seat *seat, int64_t status, const struct klo_value *found,
			    PyObject *key, PyObject *fallback)
{
	if (status != -ENOENT)
		return give(seat, status, found);
	return fallback ? Py_NewRef(fallback) : raise_report("not_found", key, "");
}

static PyObject *get_item(struct value *value, PyObject *object, PyObject *fallback)
{
	SEAT seat = value_enter(value);
	struct klo_value found;
	OPERAND(key);

	if (!seat || !read_key(seat, value, object, &key))
		return NULL;
	return give_entry(seat, KLO(seat, klo_get(seat->task, value->share, key.value, &found)),
			  &found, object, fallback);
}

static PyObject *take_item(struct value *value, PyObject *object, PyObject *fallback)
{
	SEAT seat = enter_to_change(value, false);
	struct klo_value found;
	OPERAND(key);

	if (!seat || !read_key(seat, value, object, &key))
		return NULL;
	return give_entry(seat, KLO(seat, klo_delete(seat->task, &value->share, key.value, &found)),
			  &found, object, fallback);
}

/* With no @lifetime, any container; otherwise a cache. */
static int store_item(struct value *value, PyObject *given_key, PyObject *given_item,
		      const struct timeout *lifetime)
{
	SEAT seat = enter_to_change(value, true);
	OPERAND(key);
	OPERAND(item);
	const struct klo_type *type = seat ? read_key(seat, value, given_key, &key) : NULL;

	if (!type || from_python(seat, type, given_item, &item))
		return -1;
	return check_status(seat, KLO(seat, lifetime ? klo_put(seat->task, &value->share, key.value,
							       item.value, lifetime->length) :
						       klo_set(seat->task, &value->share, key.value,
							       item.value)));
}

static PyObject *any_subscript(struct value *value, PyObject *key)
{
	if (unlikely(PySlice_Check(key)) && is_indexed(value))
		return PyObject_CallMethod((PyObject *)value, "_slice", "(O)", key);
	return get_item(value, key, NULL);
}

static int any_assign(struct value *value, PyObject *key, PyObject *item)
{
	OWNED taken = NULL;

	if (likely(item))
		return store_item(value, key, item, NULL);
	taken = take_item(value, key, NULL);
	return taken ? 0 : -1;
}

static Py_ssize_t any_length(struct value *value)
{
	SEAT seat = value_enter(value);
	int64_t length;

	if (!seat)
		return -1;
	length = KLO(seat, klo_length(seat->task, value->share));
	return check_status(seat, length) ?: length;
}

static PyObject *any_add(struct value *value, PyObject *const *args, Py_ssize_t count,
			 PyObject *keywords)
{
	static const char *const names[] = { "key", "amount", NULL };
	SEAT seat = enter_to_change(value, true);
	PyObject *given[2] = { 0 };
	int64_t amount, sum = 0;
	OPERAND(key);

	if (!seat || arguments_sort(args, count, keywords, names, 1, given) ||
	    !read_key(seat, value, given[0], &key))
		return NULL;
	amount = given[1] ? PyLong_AsLongLong(given[1]) : 1;
	if ((amount == -1 && PyErr_Occurred()) ||
	    check_status(seat,
			 KLO(seat, klo_add(seat->task, &value->share, key.value, amount, &sum))))
		return NULL;
	return PyLong_FromLongLong(sum);
}

static PyObject *any_clear(struct value *value, PyObject *unused __unused)
{
	SEAT seat = enter_to_change(value, false);

	return seat ? none_or_raise(seat, KLO(seat, klo_clear(seat->task, &value->share))) : NULL;
}

#define ANY_SLOTS                                                                \
	{ Py_mp_subscript, any_subscript }, { Py_mp_ass_subscript, any_assign }, \
		{ Py_mp_length, any_length },                                    \
	{                                                                        \
		Py_tp_getset, variable_properties                                \
	}

#define ADD_METHOD                                            \
	METHOD("add", any_add, METH_FASTCALL | METH_KEYWORDS, \
	       "add($self, /, key, amount=1)\n--\n\n"         \
	       "Add to an int atomically, and give the sum. A missing key starts at 0.")

static int keyed_contains(struct value *value, PyObject *object)
{
	SEAT seat = value_enter(value);
	int64_t status;
	OPERAND(key);

	if (!seat || !read_key(seat, value, object, &key))
		return -1;
	status = KLO(seat, klo_get(seat->task, value->share, key.value, NULL));
	return status == -ENOENT ? 0 : check_status(seat, status) ?: 1;
}

static const char *const key_and_default[] = { "key", "default", NULL };

static PyObject *keyed_get(struct value *value, PyObject *const *args, Py_ssize_t count,
			   PyObject *keywords)
{
	PyObject *given[] = { NULL, Py_None };

	if (arguments_sort(args, count, keywords, key_and_default, 1, given))
		return NULL;
	return get_item(value, given[0], given[1]);
}

static PyObject *keyed_pop(struct value *value, PyObject *const *args, Py_ssize_t count,
			   PyObject *keywords)
{
	PyObject *given[2] = { 0 };

	if (arguments_sort(args, count, keywords, key_and_default, 1, given))
		return NULL;
	return take_item(value, given[0], given[1]);
}

static PyObject *keyed_put(struct value *value, PyObject *args)
{
	PyObject *key, *item, *seconds;
	struct timeout lifetime;

	if (!PyArg_ParseTuple(args, "OOO", &key, &item, &seconds) ||
	    timeout_start(&lifetime, seconds) || store_item(value, key, item, &lifetime))
		return NULL;
	Py_RETURN_NONE;
}

/* The highest key that is not above @limit, or the lowest that is not below it; either may be NULL. */
static int find_nearest(struct klo_task *task, struct klo_value map, bool highest,
			const struct klo_value *limit, struct klo_value *key)
{
	if (!limit)
		return (highest ? klo_last_key : klo_first_key)(task, map, key);
	return (highest ? klo_floor_key : klo_ceiling_key)(task, map, *limit, key);
}

static PyObject *keyed_nearest(struct value *value, PyObject *const *args, Py_ssize_t count)
{
	SEAT seat = value_enter(value);
	struct klo_value found;
	OPERAND(limit);

	if (!seat || (count > 1 && !read_key(seat, value, args[1], &limit)))
		return NULL;
	return give_entry(
		seat,
		KLO(seat, find_nearest(seat->task, value->share, count && args[0] == Py_True,
				       count > 1 ? &limit.value : NULL, &found)),
		&found, NULL, Py_None);
}

/* The value's share is the walk's snapshot, so releasing it closes the walk. */
struct cursor {
	struct value value;
	struct klo_cursor walk;
	int gives_keys;
	int gives_values;
};

static int cursor_limit(struct seat *seat, struct cursor *cursor, PyObject *from, PyObject *to)
{
	OPERAND(low);
	OPERAND(high);

	if ((from != Py_None && !read_key(seat, &cursor->value, from, &low)) ||
	    (to != Py_None && !read_key(seat, &cursor->value, to, &high)))
		return -1;
	return check_status(seat, KLO(seat, klo_cursor_range(seat->task, &cursor->walk,
							     from == Py_None ? NULL : &low.value,
							     to == Py_None ? NULL : &high.value)));
}

static PyObject *keyed_walk(struct value *value, PyObject *args)
{
	int gives_keys, gives_values, is_backward = false;
	PyObject *from = Py_None, *to = Py_None;
	SEAT seat = value_enter(value);
	struct klo_cursor walk;
	struct cursor *cursor;
	OWNED object = NULL;

	if (!seat ||
	    !PyArg_ParseTuple(args, "pp|pOO", &gives_keys, &gives_values, &is_backward, &from,
			      &to) ||
	    check_status(seat,
			 KLO(seat, klo_cursor_open(seat->task, value->share,
						   is_backward ? KLO_CURSOR_BACKWARD : 0, &walk))))
		return NULL;
	object = (PyObject *)value_new(seat, walk.snapshot, cursor_type);
	cursor = (struct cursor *)object;
	if (!cursor)
		return NULL;
	cursor->walk = walk;
	cursor->gives_keys = gives_keys;
	cursor->gives_values = gives_values;
	if ((from != Py_None || to != Py_None) && cursor_limit(seat, cursor, from, to))
		return NULL;
	return Py_NewRef(object);
}

static PyObject *cursor_next(struct cursor *cursor)
{
	SEAT seat = value_enter(&cursor->value);
	struct klo_value lent_key, lent_value;
	OWNED key = NULL;
	OWNED item = NULL;
	int err;

	if (!seat)
		return NULL;
	err = klo_cursor_next(seat->task, &cursor->walk, &lent_key, &lent_value);
	if (err)
		return err == -ENOENT ? NULL : raise_status(seat, err);
	if (!cursor->gives_keys)
		return lent_to_python(seat, lent_value);
	key = lent_to_python(seat, lent_key);
	if (!key || !cursor->gives_values)
		return Py_XNewRef(key);
	item = lent_to_python(seat, lent_value);
	return item ? PyTuple_Pack(2, key, item) : NULL;
}

PyType_Spec cursor_spec = SEALED_SPEC("Cursor", struct cursor, { Py_tp_iter, PyObject_SelfIter },
				      { Py_tp_iternext, cursor_next });

static PyMethodDef keyed_methods[] = {
	METHOD("get", keyed_get, METH_FASTCALL | METH_KEYWORDS,
	       "get($self, /, key, default=None)\n--\n\nThe key's value, or else the default."),
	METHOD("pop", keyed_pop, METH_FASTCALL | METH_KEYWORDS,
	       "pop(key[, default])\n\nTake a key out atomically, and give its value."),
	ADD_METHOD,
	METHOD("clear", any_clear, METH_NOARGS, "clear($self, /)\n--\n\nRemove every key."),
	METHOD("_put", keyed_put, METH_VARARGS, NULL),
	METHOD("_nearest", keyed_nearest, METH_FASTCALL, NULL),
	METHOD("_walk", keyed_walk, METH_VARARGS, NULL),
	{ 0 },
};

PyType_Spec keyed_spec =
	SEALED_SPEC("Keyed", struct value, ANY_SLOTS, { Py_sq_contains, keyed_contains },
		    { Py_tp_methods, keyed_methods });

static PyObject *push(struct value *value, PyObject *object, typeof(klo_push) *put)
{
	SEAT seat = enter_to_change(value, false);
	OPERAND(item);

	if (!seat || from_python(seat, member_type(value->content, 0), object, &item))
		return NULL;
	return none_or_raise(seat, KLO(seat, put(seat->task, &value->share, item.value)));
}

static PyObject *pop(struct value *value, typeof(klo_pop) *take)
{
	SEAT seat = enter_to_change(value, false);
	struct klo_value item;
	int64_t status;

	if (!seat)
		return NULL;
	status = KLO(seat, take(seat->task, &value->share, &item));
	if (status == -ENOENT)
		return raise_error("out_of_range", "%s", klo_error_message(seat->task));
	return give(seat, status, &item);
}

static PyObject *indexed_append(struct value *value, PyObject *item)
{
	return push(value, item, klo_push);
}

static PyObject *indexed_append_left(struct value *value, PyObject *item)
{
	return push(value, item, klo_push_front);
}

static PyObject *indexed_pop(struct value *value, PyObject *unused __unused)
{
	return pop(value, klo_pop);
}

static PyObject *indexed_pop_left(struct value *value, PyObject *unused __unused)
{
	return pop(value, klo_pop_front);
}

static PyMethodDef indexed_methods[] = {
	METHOD("append", indexed_append, METH_O, "append($self, item, /)\n--\n\nAdd a last item."),
	METHOD("pop", indexed_pop, METH_NOARGS, "pop($self, /)\n--\n\nTake the last item off."),
	ADD_METHOD,
	METHOD("_append_left", indexed_append_left, METH_O, NULL),
	METHOD("_pop_left", indexed_pop_left, METH_NOARGS, NULL),
	BUFFER_METHODS,
	{ 0 },
};

PyType_Spec indexed_spec = SEALED_SPEC("Indexed", struct value, ANY_SLOTS, BUFFER_SLOTS,
				       { Py_tp_methods, indexed_methods });

/* Gives 1 or 0; or -1 with no exception, if the run can no longer be asked. */
static int has_field(struct value *record, PyObject *name)
{
	SEAT seat = run_enter(record->run);

	if (seat)
		return find_field(record, name) >= 0;
	PyErr_Clear();
	return -1;
}

/* A field hides a method of the same name, since the program has chosen it. */
static PyObject *record_get(struct value *record, PyObject *name)
{
	const int is_field = has_field(record, name);
	PyObject *found = is_field > 0 ? NULL : PyObject_GenericGetAttr((PyObject *)record, name);

	if (found || !is_field)
		return found;
	PyErr_Clear();
	return get_item(record, name, NULL);
}

static int record_set(struct value *record, PyObject *name, PyObject *item)
{
	if (item && has_field(record, name))
		return store_item(record, name, item, NULL);
	return PyObject_GenericSetAttr((PyObject *)record, name, item);
}

/* The variant's name, which a struct's lacks, and then the names of the members. */
static PyObject *record_shape(struct value *record, PyObject *unused __unused)
{
	SEAT seat = value_enter(record);
	const char *name = "";
	unsigned int variant;
	OWNED names = NULL;
	int count;

	if (!seat)
		return NULL;
	variant = variant_of(seat, record);
	count = klo_type_variant(record->content, variant, &name);
	names = PyTuple_New(count + 1);
	for (int i = 0; names && i <= count; i++) {
		PyObject *text = PyUnicode_FromString(name);

		if (!text || PyTuple_SetItem(names, i, text))
			return NULL;
		klo_type_member(record->content, variant, i, &name);
	}
	return Py_XNewRef(names);
}

static PyMethodDef record_methods[] = {
	ADD_METHOD,
	METHOD("_shape", record_shape, METH_NOARGS, NULL),
	BUFFER_METHODS,
	{ 0 },
};

PyType_Spec record_spec =
	SEALED_SPEC("Record", struct value, ANY_SLOTS, BUFFER_SLOTS, { Py_tp_getattro, record_get },
		    { Py_tp_setattro, record_set }, { Py_tp_methods, record_methods });
