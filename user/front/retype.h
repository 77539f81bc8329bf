/* SPDX-License-Identifier: MIT */
/* Private to user/front. */
#ifndef KLO_FRONT_RETYPE_H
#define KLO_FRONT_RETYPE_H

#include "front/compiler.h"
#include "front/front.h"

/* The source that @program has with its new types. Call it before any file has been added. */
struct front_program retype(struct compiler *compiler, struct front_program program);

#endif
