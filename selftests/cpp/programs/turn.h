/* SPDX-License-Identifier: MIT */
/* The fixed part of the program that structs.awk writes. With an argument, it interprets. */
#include <assert.h>
#include <klosure.h>
#include <string.h>

static struct klo_task *task;
static struct klo_module *module;

void turn_all(void);

/* Calls the script's function on a struct, and gives the elements of its result. */
static const void *turn(const char *name, const char *type, const void *bytes, size_t size)
{
	const struct klo_value argument = klo_plain(bytes, size);
	struct klo_value function, result;
	const void *elements;

	assert(!klo_export(task, module, name, &function));
	assert(klo_type_of(task, function) == klo_type_from(task, type));
	assert(!klo_call(task, function, &argument, 1, &result));
	assert(klo_view(task, result, &elements) == 2);
	return elements;
}

int main(int argc, char **argv)
{
	struct klo_script *script;

	(void)argv;
	assert(!klo_open(NULL, &task) && !klo_compile("random.klo", NULL, 0, &script));
	assert(!klo_use_engine(task, argc > 1 ? KLO_ENGINE_INTERPRETER : KLO_ENGINE_AUTO));
	assert(!klo_load(task, script, &module));
	turn_all();
	return klo_verify(task);
}
