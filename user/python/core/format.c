// SPDX-License-Identifier: MIT
/* Describing numbers and plain structs in the notation of PEP 3118, from which numpy makes a dtype. */
#include "core.h"

/* By itself a letter has the C compiler's size, and in a struct a standard one, where `l` has 4 bytes. */
static const struct letters {
	const char *alone;
	const char *in_struct;
} letters[] = {
	[KLO_KIND_INT8] = { "b", "b" },	   [KLO_KIND_UINT8] = { "B", "B" },
	[KLO_KIND_INT16] = { "h", "h" },   [KLO_KIND_UINT16] = { "H", "H" },
	[KLO_KIND_INT32] = { "i", "i" },   [KLO_KIND_UINT32] = { "I", "I" },
	[KLO_KIND_INT64] = { "l", "q" },   [KLO_KIND_UINT64] = { "L", "Q" },
	[KLO_KIND_INTSIZE] = { "l", "q" }, [KLO_KIND_UINTSIZE] = { "L", "Q" },
	[KLO_KIND_FLOAT32] = { "f", "f" }, [KLO_KIND_FLOAT64] = { "d", "d" },
	[KLO_KIND_BOOL] = { "?", "?" },
};

static struct klo_layout layout_of(struct klo_task *task, const struct klo_type *type)
{
	struct klo_layout layout = { 0 };

	klo_type_layout(task, type, &layout);
	return layout;
}

/* All padding is spelt out, since the notation cannot say that a struct is aligned more strictly. */
static void describe(struct klo_task *task, const struct klo_type *type, FILE *out)
{
	struct klo_layout layout = layout_of(task, type);
	struct klo_field field;
	size_t end = 0;

	for (char before = '('; layout.element; before = ',') {
		fprintf(out, "%c%zu", before, layout.count);
		type = layout.element;
		layout = layout_of(task, type);
		if (!layout.element)
			fputc(')', out);
	}
	if (layout.kind != KLO_KIND_STRUCT) {
		fprintf(out, "=%s", letters[layout.kind].in_struct);
		return;
	}
	fputs("=T{", out);
	for (size_t i = 0; i < layout.count && !klo_type_field(task, type, i, &field); i++) {
		if (field.offset > end)
			fprintf(out, "%zux", field.offset - end);
		describe(task, field.type, out);
		fprintf(out, ":%s:", field.name);
		end = field.offset + layout_of(task, field.type).size;
	}
	if (layout.size > end)
		fprintf(out, "%zux", layout.size - end);
	fputc('}', out);
}

static PyObject *format_new(struct klo_task *task, const struct klo_type *type)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	PyObject *format;

	if (!out)
		return PyErr_NoMemory();
	describe(task, type, out);
	format = fclose(out) ? PyErr_NoMemory() : PyBytes_FromString(text);
	free(text);
	return format;
}

const char *format_of(struct seat *seat, const struct klo_type *type)
{
	OWNED address = NULL;
	OWNED format = NULL;

	if (klo_type_kind(type) != KLO_KIND_STRUCT)
		return letters[klo_type_kind(type)].alone;
	address = PyLong_FromVoidPtr((void *)type);
	if (!address)
		return NULL;
	format = Py_XNewRef(PyDict_GetItem(seat->run->formats, address)) ?:
			 format_new(seat->task, type);
	if (!format || PyDict_SetItem(seat->run->formats, address, format))
		return NULL;
	return PyBytes_AsString(format);
}

/* One size may have several letters, and both targets are little-endian. */
bool view_has_numbers(const Py_buffer *view, const struct klo_layout *number)
{
	static const char *const families[] = { "bhilqn", "BHILQN", "fd" };
	const char *format = view->format ?: "B";

	if (number->kind == KLO_KIND_STRUCT || !view->ndim ||
	    (size_t)view->itemsize != number->size)
		return false;
	format += strspn(format, "@=<");
	for (size_t i = 0; format[0] && !format[1] && i < 3; i++) {
		if (strchr(families[i], *format) &&
		    strchr(families[i], *letters[number->kind].alone))
			return true;
	}
	return false;
}
