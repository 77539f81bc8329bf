// SPDX-License-Identifier: MIT
/* The commands that take a program: run, eval, check and dump. */
#include <string.h>

#include "cli/cli.h"

typedef int module_action(struct klo_task *task, struct klo_module *module,
			  const struct arguments *arguments);

static int compile(const char *path, const char *source, struct klo_script **script)
{
	if (!klo_compile(path, source, source ? strlen(source) : 0, script))
		return STATUS_OK;
	fprintf(stderr, "%s\n", klo_error_message(NULL));
	return STATUS_USAGE;
}

static int load_and(module_action *action, struct klo_task *task, const struct klo_script *script,
		    const struct arguments *arguments)
{
	struct klo_module *module;
	int status;

	if (arguments->given & OPTION(INTERP))
		klo_use_engine(task, KLO_ENGINE_INTERPRETER);
	if (klo_load(task, script, &module))
		return fail("%s: %s", klo_error_code(task), klo_error_message(task));
	status = action(task, module, arguments);
	klo_module_release(task, module);
	return status < 0 ? fail_call(task, status) : status;
}

/* Compiles first, so that a program with errors creates no run. */
static int with_module(module_action *action, const char *path, const char *source,
		       const struct arguments *arguments)
{
	struct klo_script *script;
	struct klo_task *task;
	int status = compile(path, source, &script);

	if (status)
		return status;
	klo_script_drop_exports(script);
	status = open_run(&arguments->run, &task);
	if (!status)
		status = finish_task(task, load_and(action, task, script, arguments));
	klo_script_free(script);
	return status;
}

static int run_module(struct klo_task *task, struct klo_module *module,
		      const struct arguments *arguments)
{
	int error = 0;

	klo_set_args(task, arguments->rest_count, arguments->rest);
	catch_signals(task);
	if (arguments->workers)
		error = klo_start_workers(task, arguments->workers);
	return error ?: klo_main(task, module);
}

int command_run(const struct arguments *arguments)
{
	return with_module(run_module, arguments->operand, NULL, arguments);
}

int command_eval(const struct arguments *arguments)
{
	return with_module(run_module, "<eval>", arguments->operand, arguments);
}

int command_check(const struct arguments *arguments)
{
	struct klo_script *script;
	int status = compile(arguments->operand, NULL, &script);

	if (!status)
		klo_script_free(script);
	return status;
}

static int dump_module(struct klo_task *task, struct klo_module *module,
		       const struct arguments *arguments)
{
	return klo_dump(task, module, arguments->given & OPTION(IR) ? KLO_DUMP_IR : KLO_DUMP_ASM,
			stdout);
}

int command_dump(const struct arguments *arguments)
{
	if (!(arguments->given & OPTION(IR)) == !(arguments->given & OPTION(ASM)))
		return fail_usage("dump needs one of --ir and --asm");
	return with_module(dump_module, arguments->operand, NULL, arguments);
}
