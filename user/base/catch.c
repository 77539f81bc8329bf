// SPDX-License-Identifier: MIT
/* The personality routines of catch_frames.S, and what the Itanium C++ ABI tells of an exception. */
#include "base/catch.h"

#include <stdio.h>
#include <string.h>

/* The low half of an exception's class, "C++\0". One that was stored and rethrown has a 1 last. */
#define CLASS_CXX 0x432b2b00U
#define CLASS_CXX_RETHROWN (CLASS_CXX | 1)

/* std::exception's virtual functions are two destructors, and then what(). */
#define WHAT_INDEX 2

/* std::type_info. Only that of a class with a single base has @base. */
struct type_info {
	const struct type_info *const *vtable;
	const char *name;
	const struct type_info *base;
};

/* Weak, so that a C program needs no C++ library. */
#pragma GCC visibility push(default)
void *__cxa_begin_catch(void *exception) __attribute__((__weak__));
void __cxa_end_catch(void) __attribute__((__weak__));
const struct type_info *__cxa_current_exception_type(void) __attribute__((__weak__));
#pragma GCC visibility pop

typedef _Unwind_Reason_Code personality(int version, _Unwind_Action actions,
					_Unwind_Exception_Class class,
					struct _Unwind_Exception *exception,
					struct _Unwind_Context *context);

personality catch_exception_personality, catch_thread_exit_personality;

static _Unwind_Reason_Code land(struct _Unwind_Exception *exception,
				struct _Unwind_Context *context)
{
	_Unwind_SetGR(context, __builtin_eh_return_data_regno(0), 0);
	_Unwind_SetGR(context, __builtin_eh_return_data_regno(1), (_Unwind_Word)exception);
	_Unwind_SetIP(context, (_Unwind_Ptr)_Unwind_GetLanguageSpecificData(context));
	return _URC_INSTALL_CONTEXT;
}

_Unwind_Reason_Code
catch_exception_personality(int version __attribute__((__unused__)), _Unwind_Action actions,
			    _Unwind_Exception_Class class __attribute__((__unused__)),
			    struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	if (actions & _UA_FORCE_UNWIND)
		return _URC_CONTINUE_UNWIND;
	return actions & _UA_SEARCH_PHASE ? _URC_HANDLER_FOUND : land(exception, context);
}

_Unwind_Reason_Code
catch_thread_exit_personality(int version __attribute__((__unused__)), _Unwind_Action actions,
			      _Unwind_Exception_Class class __attribute__((__unused__)),
			      struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
	return actions & _UA_FORCE_UNWIND ? land(exception, context) : _URC_CONTINUE_UNWIND;
}

/* Only through single inheritance, which leaves the base at the start of the object. */
static bool is_standard_exception(const struct type_info *type)
{
	while (!strcmp(type->vtable[-1]->name, "N10__cxxabiv120__si_class_type_infoE"))
		type = type->base;
	return !strcmp(type->name, "St9exception");
}

static const char *what(const void *object)
{
	const char *(*const *const *vtable)(const void *) = object;

	return (*vtable)[WHAT_INDEX](object);
}

void exception_end(struct _Unwind_Exception *exception, char *text, size_t size)
{
	const u32 class = (u32)exception->exception_class;

	snprintf(text, size, "an exception");
	if ((class != CLASS_CXX && class != CLASS_CXX_RETHROWN) || !__cxa_begin_catch) {
		_Unwind_DeleteException(exception);
		return;
	}
	__cxa_begin_catch(exception);
	/* The object that was thrown follows its header. */
	if (class == CLASS_CXX && __cxa_current_exception_type &&
	    is_standard_exception(__cxa_current_exception_type()))
		snprintf(text, size, "an exception: %s", what(exception + 1));
	__cxa_end_catch();
}
