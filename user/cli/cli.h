/* SPDX-License-Identifier: MIT */
/* What the files of the klosure command share. The command uses the library's public header alone. */
#ifndef KLO_CLI_CLI_H
#define KLO_CLI_CLI_H

#include <klosure.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE, /* also a compile error */
};

enum option_id {
	OPTION_NAME,
	OPTION_WORKERS,
	OPTION_HEAP,
	OPTION_PREFAULT,
	OPTION_BACKEND,
	OPTION_GROUP,
	OPTION_INTERP,
	OPTION_IR,
	OPTION_ASM,
	OPTION_JSON,
	OPTION_PROMETHEUS,
	OPTION_TYPES,
	OPTION_DROP,
	OPTION_DRY_RUN,
	OPTION_HELP,
	OPTION_COUNT,
};

#define OPTION(name) (1U << OPTION_##name)

struct option_info {
	const char *name;
	const char *value; /* what its value is called, or NULL if it takes none */
	const char *help;
};

extern const struct option_info option_table[OPTION_COUNT];

struct arguments {
	unsigned int given; /* OPTION() of each */
	struct klo_options run;
	unsigned int workers;
	const char *types;
	const char **drop; /* ends with NULL; from malloc() */
	size_t drop_count;
	const char *operand;
	const char *second_operand;
	int rest_count; /* what follows the operand, for the program */
	char **rest;
	size_t test; /* the one to run */
};

enum operand {
	OPERAND_NONE,
	OPERAND_FILE,
	OPERAND_PATHS, /* one or more: the first, and then the rest */
	OPERAND_SOURCE,
	OPERAND_RUN,
	OPERAND_NAME,
	OPERAND_SHELL,
};

#define OPERANDS_MAX 2

struct command {
	const char *name;
	int (*run)(const struct arguments *arguments);
	enum operand operands[OPERANDS_MAX];
	bool takes_rest;
	unsigned int options;
	const char *help;
};

#define for_each_operand(operand, command)                      \
	for (const enum operand *operand = (command)->operands; \
	     operand < (command)->operands + OPERANDS_MAX && *operand; operand++)

/* Ends with an entry that has no name. */
extern const struct command command_table[];

const char *operand_name(enum operand operand);

/* @argv[0] is the command's name. Returns STATUS_OK, or STATUS_USAGE after saying why. */
int parse_arguments(const struct command *command, int argc, char **argv,
		    struct arguments *arguments);

/* Each writes one message to standard error and returns the status that goes with it. */
int fail(const char *format, ...) __attribute__((__format__(__printf__, 1, 2)));
int fail_usage(const char *format, ...) __attribute__((__format__(__printf__, 1, 2)));
int fail_call(const struct klo_task *task, int error);

/* Writes @text with its control characters, and bytes that are not UTF-8, escaped. */
void put_text(FILE *out, const char *text, size_t length);

struct quantity {
	char text[24];
};

struct quantity format_bytes(uint64_t bytes);
struct quantity format_duration(uint64_t ns);

void put_stats(FILE *out, const char *name, const struct klo_stats *stats);
int put_stats_json(FILE *out, const char *name, const struct klo_stats *stats);
int put_stats_prometheus(FILE *out, const char *name, const struct klo_stats *stats);
/* NULL without the memory. */
struct json_t *stats_as_json(const char *name, const struct klo_stats *stats);

void put_stalls(FILE *out, const struct klo_stats *stats);
void put_copies(FILE *out, const struct klo_stats *stats);
void put_contention(FILE *out, const struct klo_stats *stats);
/* The type, and the name under which the object is published if it is. */
void put_channels(FILE *out, const struct klo_stats *stats);
void put_object(FILE *out, const struct klo_stats *stats, uint64_t address, const char *type);

/* The name under which the cell or channel at @address is published, or NULL. */
const struct klo_name_stats *name_at(const struct klo_stats *stats, uint64_t address);

/* Opens the run, and says so if that creates a named one. */
int open_run(const struct klo_options *options, struct klo_task **task);

/* Between these, SIGINT and SIGTERM interrupt @task. The second detaches it, and obeys the signal. */
void catch_signals(struct klo_task *task);
int finish_task(struct klo_task *task, int status);

/* What a command does with a program that is loaded. It returns a status, or a negative errno. */
typedef int module_action(struct klo_task *task, struct klo_module *module,
			  const struct arguments *arguments);

/* Opens the run, loads @script, does @action and leaves. */
int with_script(module_action *action, const struct klo_script *script,
		const struct arguments *arguments);

/* Before a program runs: lets signals end it, and starts its workers. */
int prepare_program(struct klo_task *task, const struct arguments *arguments);

int command_run(const struct arguments *arguments);
int command_eval(const struct arguments *arguments);
int command_check(const struct arguments *arguments);
int command_test(const struct arguments *arguments);
int command_header(const struct arguments *arguments);
int command_dump(const struct arguments *arguments);
int command_worker(const struct arguments *arguments);
int command_ls(const struct arguments *arguments);
int command_rm(const struct arguments *arguments);
int command_get(const struct arguments *arguments);
int command_save(const struct arguments *arguments);
int command_restore(const struct arguments *arguments);
int command_gc(const struct arguments *arguments);
int command_verify(const struct arguments *arguments);
int command_stat(const struct arguments *arguments);
int command_top(const struct arguments *arguments);
int command_doctor(const struct arguments *arguments);
int command_completion(const struct arguments *arguments);

#endif
