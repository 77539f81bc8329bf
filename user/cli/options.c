// SPDX-License-Identifier: MIT
/* Reading the command line. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

/* Keeps getopt_long()'s results for our options apart from its characters. */
#define OPTION_BASE 256

const struct option_info option_table[OPTION_COUNT] = {
	[OPTION_NAME] = { "name", "RUN", "Join or create this run, which stays until rm" },
	[OPTION_WORKERS] = { "workers", "N", "Start N worker processes" },
	[OPTION_HEAP] = { "heap", "SIZE", "Cap the heap of a new run, such as 64M" },
	[OPTION_PREFAULT] = { "prefault", NULL, "Back and map the whole heap at the start" },
	[OPTION_BACKEND] = { "backend", "auto|kmod|futex", "Use the kernel module or futexes" },
	[OPTION_GROUP] = { "group", "GROUP", "Let this group use a new named run" },
	[OPTION_INTERP] = { "interp", NULL, "Use the interpreter" },
	[OPTION_IR] = { "ir", NULL, "Show the optimised IR" },
	[OPTION_ASM] = { "asm", NULL, "Show the disassembled machine code" },
	[OPTION_JSON] = { "json", NULL, "Write JSON" },
	[OPTION_PROMETHEUS] = { "prometheus", NULL, "Write metrics for a Prometheus scraper" },
	[OPTION_TYPES] = { "types", "FILE", "Convert to the structs and enums of this script" },
	[OPTION_DROP] = { "drop", "NAME", "Leave this name out; may be repeated" },
	[OPTION_DRY_RUN] = { "dry-run", NULL, "List what would change, and create nothing" },
	[OPTION_HELP] = { "help", NULL, "Show this help" },
};

const char *operand_name(enum operand operand)
{
	static const char *const names[] = {
		[OPERAND_NONE] = "",	  [OPERAND_FILE] = "FILE", [OPERAND_SOURCE] = "SOURCE",
		[OPERAND_RUN] = "RUN",	  [OPERAND_NAME] = "NAME", [OPERAND_SHELL] = "SHELL",
		[OPERAND_PATHS] = "PATH",
	};

	return names[operand];
}

/* Returns what follows a number above 0, or NULL. */
static const char *parse_positive(const char *text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, 10);
	return errno || !*number ? NULL : end;
}

static bool parse_size(const char *text, uint64_t *size)
{
	static const char units[] = "KMGT";
	const char *rest = parse_positive(text, size);
	const char *unit = rest && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

	if (!unit)
		return rest && !*rest;
	rest++;
	if (*rest && strcasecmp(rest, "B") && strcasecmp(rest, "iB"))
		return false;
	return !__builtin_mul_overflow(*size, 1ULL << 10 * (unit - units + 1), size);
}

static int parse_workers(const char *text, unsigned int *workers)
{
	uint64_t count;
	const char *rest = parse_positive(text, &count);

	if (!rest || *rest || count > UINT_MAX)
		return fail_usage("--workers takes a number above 0, not '%s'", text);
	*workers = count;
	return STATUS_OK;
}

static int parse_backend(const char *text, enum klo_backend *backend)
{
	if (!strcmp(text, "auto"))
		*backend = KLO_BACKEND_AUTO;
	else if (!strcmp(text, "kmod"))
		*backend = KLO_BACKEND_KMOD;
	else if (!strcmp(text, "futex"))
		*backend = KLO_BACKEND_FUTEX;
	else
		return fail_usage("--backend takes auto, kmod or futex, not '%s'", text);
	return STATUS_OK;
}

static int add_dropped(const char *name, struct arguments *arguments)
{
	const char **names = reallocarray(arguments->drop, arguments->drop_count + 2, sizeof(name));

	if (!names)
		return fail("out of memory");
	names[arguments->drop_count++] = name;
	names[arguments->drop_count] = NULL;
	arguments->drop = names;
	return STATUS_OK;
}

static int take_option(enum option_id id, const char *value, struct arguments *arguments)
{
	arguments->given |= 1U << id;
	switch (id) {
	case OPTION_NAME:
		arguments->run.name = value;
		return STATUS_OK;
	case OPTION_GROUP:
		arguments->run.group = value;
		return STATUS_OK;
	case OPTION_TYPES:
		arguments->types = value;
		return STATUS_OK;
	case OPTION_DROP:
		return add_dropped(value, arguments);
	case OPTION_WORKERS:
		return parse_workers(value, &arguments->workers);
	case OPTION_BACKEND:
		return parse_backend(value, &arguments->run.backend);
	case OPTION_PREFAULT:
		arguments->run.prefault = true;
		return STATUS_OK;
	case OPTION_HEAP:
		if (!parse_size(value, &arguments->run.heap_size))
			return fail_usage("--heap takes a size such as 64M or 2G, not '%s'", value);
		return STATUS_OK;
	default:
		return STATUS_OK;
	}
}

static int fail_option(const struct command *command, int found, const char *word)
{
	if (found == ':')
		return fail_usage("%s needs a value", word);
	if (optopt >= OPTION_BASE)
		return fail_usage("--%s takes no value", option_table[optopt - OPTION_BASE].name);
	if (optopt)
		return fail_usage("%s has no option '-%c'", command->name, optopt);
	return fail_usage("%s has no option '%s'", command->name, word);
}

static int parse_options(const struct command *command, int argc, char **argv,
			 struct arguments *arguments)
{
	struct option options[OPTION_COUNT + 1] = { 0 }, *next = options;
	int found;

	for (int id = 0; id < OPTION_COUNT; id++) {
		if ((command->options | OPTION(HELP)) & 1U << id)
			*next++ = (struct option){ option_table[id].name, !!option_table[id].value,
						   NULL, OPTION_BASE + id };
	}
	/* With '+', whatever follows the operand is the program's. */
	while ((found = getopt_long(argc, argv, command->takes_rest ? "+:h" : ":h", options,
				    NULL)) != -1) {
		if (found == 'h')
			found = OPTION_BASE + OPTION_HELP;
		if (found < OPTION_BASE)
			return fail_option(command, found, argv[optind - 1]);
		if (take_option(found - OPTION_BASE, optarg, arguments))
			return STATUS_USAGE;
	}
	return STATUS_OK;
}

int parse_arguments(const struct command *command, int argc, char **argv,
		    struct arguments *arguments)
{
	*arguments = (struct arguments){ 0 };
	if (parse_options(command, argc, argv, arguments))
		return STATUS_USAGE;
	if (arguments->given & OPTION(HELP))
		return STATUS_OK;
	for_each_operand(operand, command) {
		if (optind == argc)
			return fail_usage("%s needs a %s", command->name, operand_name(*operand));
		if (*operand == OPERAND_RUN)
			arguments->run.name = argv[optind];
		if (operand == command->operands)
			arguments->operand = argv[optind++];
		else
			arguments->second_operand = argv[optind++];
	}
	if (optind < argc && !command->takes_rest && command->operands[0] != OPERAND_PATHS)
		return fail_usage("unexpected argument '%s'", argv[optind]);
	arguments->rest = argv + optind;
	arguments->rest_count = argc - optind;
	return STATUS_OK;
}
