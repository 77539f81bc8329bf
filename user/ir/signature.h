/* SPDX-License-Identifier: MIT */
/* The parts of a function's type: its members are the parameters, and then the result. */
#ifndef KLO_IR_SIGNATURE_H
#define KLO_IR_SIGNATURE_H

#include "heap/type.h"

static inline u32 signature_arity(const struct klo_type *signature)
{
	return signature->variants[0].member_count - 1;
}

static inline bool signature_has_inout(const struct klo_type *signature)
{
	for (u32 i = 0; i < signature_arity(signature); i++) {
		if (signature->variants->members[i].is_inout)
			return true;
	}
	return false;
}

static inline const struct klo_type *signature_result(const struct klo_type *signature)
{
	return type_member(signature, signature_arity(signature));
}

#endif
