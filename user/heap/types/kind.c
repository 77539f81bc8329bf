// SPDX-License-Identifier: MIT
#include "heap/kind.h"

#define ROW(width, flags, nullable, name)                   \
	{                                                   \
		width, KIND_VALID | (flags), nullable, name \
	}
#define SCALAR(kind, width, flags, name) \
	[KLO_KIND_##kind] = ROW(width, flags, KLO_KIND_NULLABLE, name)
#define POINTER(kind, flags, name) SCALAR(kind, 8, KIND_COUNTED | (flags), name)
#define NUMBER(kind, width, flags, name)                                                          \
	[KLO_KIND_##kind] = ROW(width, KIND_PRIMITIVE | (flags), KLO_KIND_NULLABLE_##kind, name), \
	POINTER(NULLABLE_##kind, KIND_NULLABLE, name "?")

const struct kind_info kind_table[256] = {
	NUMBER(FLOAT64, 8, KIND_FLOAT, "float"),
	NUMBER(INT8, 1, KIND_INTEGER | KIND_SIGNED, "i8"),
	NUMBER(UINT8, 1, KIND_INTEGER, "u8"),
	NUMBER(INT16, 2, KIND_INTEGER | KIND_SIGNED, "i16"),
	NUMBER(UINT16, 2, KIND_INTEGER, "u16"),
	NUMBER(INT32, 4, KIND_INTEGER | KIND_SIGNED, "i32"),
	NUMBER(UINT32, 4, KIND_INTEGER, "u32"),
	NUMBER(INT64, 8, KIND_INTEGER | KIND_SIGNED, "int"),
	NUMBER(UINT64, 8, KIND_INTEGER, "u64"),
	NUMBER(INTSIZE, 8, KIND_INTEGER | KIND_SIGNED, "isize"),
	NUMBER(UINTSIZE, 8, KIND_INTEGER, "usize"),
	SCALAR(BOOL, 1, KIND_PRIMITIVE, "bool"),
	SCALAR(FLOAT32, 4, KIND_PRIMITIVE | KIND_FLOAT, "f32"),
	SCALAR(CHAR, 4, KIND_PRIMITIVE, "char"),
	SCALAR(NULL, 1, KIND_PRIMITIVE, "()"),
	SCALAR(ENUM, 4, 0, "enum"),
	POINTER(STRING, KIND_PRIMITIVE, "str"),
	POINTER(DECIMAL, KIND_PRIMITIVE, "decimal"),
	POINTER(NULLABLE, KIND_NULLABLE, "nullable"),
	POINTER(STRUCT, 0, "struct"),
	POINTER(CLOSURE, 0, "closure"),
	POINTER(VARIANT, 0, "enum"),
	POINTER(BOX, 0, "box"),
	POINTER(MODULE, KIND_PRIMITIVE, "module"),
	POINTER(TASK, KIND_LOCAL, "task"),
	POINTER(ARRAY, 0, "array"),
	POINTER(HANDLE, KIND_PRIMITIVE | KIND_LOCAL, "handle"),
	POINTER(CELL, 0, "cell"),
	POINTER(CHANNEL, 0, "channel"),
	POINTER(BROADCAST, 0, "broadcast"),
	POINTER(SUBSCRIPTION, KIND_LOCAL, "subscription"),
	POINTER(INTERNAL, KIND_PRIMITIVE, "internal"),
#define CONTAINER(id, name, example, traits) POINTER(id, 0, #name),
#include "heap/container_list.h"
#undef CONTAINER
	[KLO_KIND_SENTINEL] = { .name = "SENTINEL" },
};

const char *kind_name(u8 kind)
{
	return kind_table[kind].name[0] ? kind_table[kind].name : "unknown";
}
