// SPDX-License-Identifier: MIT
/* The commands that take a program: run, eval, check and dump. */
#include <string.h>

#include "cli/cli.h"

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

int with_script(module_action *action, const struct klo_script *script,
		const struct arguments *arguments)
{
	struct klo_task *task;

	return open_run(&arguments->run, &task) ?:
		       finish_task(task, load_and(action, task, script, arguments));
}

/* Compiles first, so that a program with errors creates no run. */
static int with_module(module_action *action, const char *path, const char *source,
		       const struct arguments *arguments)
{
	struct klo_script *script;
	int status = compile(path, source, &script);

	if (status)
		return status;
	klo_script_drop_exports(script);
	status = with_script(action, script, arguments);
	klo_script_free(script);
	return status;
}

int prepare_program(struct klo_task *task, const struct arguments *arguments)
{
	catch_signals(task);
	return arguments->workers ? klo_start_workers(task, arguments->workers) : 0;
}

static int run_module(struct klo_task *task, struct klo_module *module,
		      const struct arguments *arguments)
{
	klo_set_args(task, arguments->rest_count, arguments->rest);
	return prepare_program(task, arguments) ?: klo_main(task, module);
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
	const int found = klo_check(arguments->operand, NULL, 0);

	if (found)
		fprintf(stderr, "%s\n", klo_error_message(NULL));
	return found < 0 ? STATUS_USAGE : STATUS_OK;
}

static int dump_module(struct klo_task *task, struct klo_module *module,
		       const struct arguments *arguments)
{
	return klo_dump(task, module, arguments->given & OPTION(IR) ? KLO_DUMP_IR : KLO_DUMP_ASM,
			stdout);
}

/* Types belong to a run, so this makes one. The program is compiled first for its own errors. */
int command_header(const struct arguments *arguments)
{
	struct klo_script *script;
	struct klo_task *task;
	int status = compile(arguments->operand, NULL, &script), error;

	if (status)
		return status;
	klo_script_free(script);
	status = open_run(&(struct klo_options){ 0 }, &task);
	if (status)
		return status;
	error = klo_write_header(task, arguments->operand, stdout);
	return finish_task(task, error ? fail_call(task, error) : STATUS_OK);
}

int command_dump(const struct arguments *arguments)
{
	if (!(arguments->given & OPTION(IR)) == !(arguments->given & OPTION(ASM)))
		return fail_usage("dump needs one of --ir and --asm");
	return with_module(dump_module, arguments->operand, NULL, arguments);
}
