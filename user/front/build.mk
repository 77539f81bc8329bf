# SPDX-License-Identifier: MIT
#
# The compiler does not list what the assembler includes.
$(BUILD)/obj/user/front/check/prelude_text.o: user/front/check/prelude.klo
