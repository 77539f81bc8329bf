// SPDX-License-Identifier: MIT
/* A C++ host whose native function throws. It prints what each way of calling that gives. */
#include <cstdlib>
#include <cstring>
#include <klosure.h>
#include <stdexcept>

static klo_task *task;
static int objects_alive;

struct counted {
	counted()
	{
		objects_alive++;
	}
	counted(const counted &)
	{
		objects_alive++;
	}
	~counted()
	{
		objects_alive--;
	}
};

static void must(int status)
{
	if (status < 0) {
		puts(klo_error_message(task));
		exit(1);
	}
}

static int raise_one(klo_task *, klo_frame *frame)
{
	counted local;

	if (klo_as_int(frame->args[0]))
		throw local;
	throw std::out_of_range("too far");
}

static const char source[] =
	"extern fn raise_one(how: int);"
	"fn changes(how: int) -> str {"
	"    var n = 1;"
	"    try { lock n { n += 1; raise_one(how); } } catch e { return f\"{n} {e.message}\"; }"
	"    \"no error\""
	"}";

static void call_from_script()
{
	klo_value closure, result;
	klo_script *script;
	klo_module *module;
	const void *text;

	must(klo_compile("throws.klo", source, strlen(source), &script));
	must(klo_load(task, script, &module));
	must(klo_export(task, module, "changes", &closure));
	for (klo_value how : { klo_int(0), klo_int(1) }) {
		must(klo_call(task, closure, &how, 1, &result));
		must(static_cast<int>(klo_view(task, result, &text)));
		puts(static_cast<const char *>(text));
	}
}

int main(int argc, char **)
{
	const klo_native native = { "raise_one", "fn(int)", nullptr, raise_one, nullptr };
	const klo_function *function;
	klo_callable *callable;
	klo_value closure, result;
	const uint64_t how = 0;

	must(klo_open(nullptr, &task));
	must(klo_use_engine(task, argc > 1 ? KLO_ENGINE_INTERPRETER : KLO_ENGINE_AUTO));
	must(klo_register(task, &native, &function));
	call_from_script();
	must(klo_closure_new(task, function, nullptr, 0, &closure));
	must(klo_bind(task, closure, klo_type_from(task, native.signature), &callable));
	if (klo_invoke(task, callable, &how, &result) == -EPROTO)
		puts(klo_error_message(task));
	must(klo_verify(task));
	return objects_alive || std::uncaught_exceptions() || std::current_exception();
}
