// SPDX-License-Identifier: MIT
/* C calls a function that adds two integers. Each call takes the last one's result. */
#include <err.h>
#include <luajit-2.1/lauxlib.h>

#include "bench/api/session.h"

#define CALLS 10000000
#define ROUNDS 5

static const char counting[] = "fn make_add() -> fn(int, int) -> int {\n"
			       "    var calls = 0;\n"
			       "    |a, b| { calls += 1; a + b }\n"
			       "}\n";

static struct klo_value closure;
static struct klo_callable *callable;
static lua_State *lua;

static s64 add(s64 a, s64 b)
{
	return a + b;
}

static int add_natively(struct klo_task *caller __attribute__((unused)), struct klo_frame *frame)
{
	frame->result = klo_int(klo_as_int(frame->args[0]) + klo_as_int(frame->args[1]));
	return 0;
}

static s64 call_c(void)
{
	s64 (*volatile function)(s64, s64) = add;
	s64 sum = 0;

	for (s64 i = 0; i < CALLS; i++)
		sum = function(sum, i);
	return sum;
}

static s64 call_lua(void)
{
	s64 sum = 0;

	for (s64 i = 0; i < CALLS; i++) {
		lua_pushvalue(lua, -1);
		lua_pushinteger(lua, sum);
		lua_pushinteger(lua, i);
		lua_call(lua, 2, 1);
		sum = lua_tointeger(lua, -1);
		lua_pop(lua, 1);
	}
	return sum;
}

static s64 call_bound(void)
{
	struct klo_value sum = klo_int(0);

	for (u64 i = 0; i < CALLS; i++)
		must(klo_invoke(task, callable, (u64[]){ sum.bits, i }, &sum));
	return klo_as_int(sum);
}

static s64 call_checking(void)
{
	struct klo_value sum = klo_int(0);

	for (s64 i = 0; i < CALLS; i++)
		must(klo_call(task, closure, (struct klo_value[]){ sum, klo_int(i) }, 2, &sum));
	return klo_as_int(sum);
}

static void measure(const char *who, s64 (*calls)(void))
{
	double samples[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		u64 start = measure_now_ns();

		if (calls() != (s64)CALLS * (CALLS - 1) / 2)
			errx(1, "%s: wrong sum", who);
		samples[round] = (double)(measure_now_ns() - start) / CALLS;
	}
	measure_sort(samples, ROUNDS);
	measure_report("C calls a closure", who, samples[ROUNDS / 2], "ns");
}

static void measure_bound(const char *who)
{
	must(klo_bind(task, closure, klo_type_from(task, "fn(int, int) -> int"), &callable));
	measure(who, call_bound);
	klo_unbind(task, callable);
}

int main(void)
{
	const struct klo_native native = { .name = "add",
					   .signature = "fn(int, int) -> int",
					   .function = add_natively };
	const struct klo_function *function;

	session_open();
	session_publish_function("fn add(a: int, b: int) -> int { a + b }", "add");
	closure = session_lookup("add");
	measure_bound("klosure (script, bound)");
	measure("klosure (script, checked each time)", call_checking);
	session_publish_function(counting, "make_add");
	must(klo_call(task, session_lookup("make_add"), NULL, 0, &closure));
	measure_bound("klosure (script with a shared cell, bound)");
	measure("klosure (script with a shared cell, checked each time)", call_checking);
	must(klo_register(task, &native, &function));
	must(klo_closure_new(task, function, NULL, 0, &closure));
	measure_bound("klosure (native, bound)");

	measure("indirect C call", call_c);
	lua = luaL_newstate();
	if (!lua || luaL_dostring(lua, "return function(a, b) return a + b end"))
		errx(1, "LuaJIT did not start");
	measure("lua_call", call_lua);
	lua_close(lua);
	klo_detach(task);
	return 0;
}
