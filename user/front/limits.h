/* SPDX-License-Identifier: MIT */
/* The language's limits, as docs/language.md states them. */
#ifndef KLO_FRONT_LIMITS_H
#define KLO_FRONT_LIMITS_H

#define LIMIT_SOURCE_BYTES (64 << 20) /* of a program with its imports */
#define LIMIT_SOURCE_TEXT "64 MiB"
#define LIMIT_FILES 4096
#define LIMIT_NESTING 256
#define LIMIT_PARAMETERS 255 /* also type parameters, and the fields of a variant */
#define LIMIT_CAPTURES 4096
#define LIMIT_FIELDS 4096
#define LIMIT_VARIANTS 65535
#define LIMIT_LOCKED 64	      /* variables that one `lock` names */
#define LIMIT_TYPE_PARTS 1024 /* names and brackets in one type, spelled out */
#define LIMIT_FORMAT 1000     /* an f-string's width, and its precision */
#define LIMIT_INSTANCES 65536
#define LIMIT_INSTANCE_DEPTH 64
#define LIMIT_EXPANSION (2 << 20)	/* nodes in all instances of generic functions */
#define LIMIT_CONSTANT_BYTES (64 << 20) /* of all strings that constants compute */
#define LIMIT_MATCH_STEPS 4000000
#define LIMIT_ERRORS 20
#define LIMIT_WARNINGS 100

#endif
