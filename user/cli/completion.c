// SPDX-License-Identifier: MIT
/* Shell completion, written from the tables of commands and options so that it cannot drift. */
#include <string.h>

#include "cli/cli.h"

static void put_command_case(const struct command *command)
{
	printf("\t%s) operand='%s' options='", command->name, operand_name(command->operand));
	for (unsigned int id = 0; id < OPTION_COUNT; id++) {
		if (command->options & 1U << id)
			printf("--%s ", option_table[id].name);
	}
	puts("--help' ;;");
}

static void put_function(void)
{
	puts("_klosure() {\n"
	     "\tlocal word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD-1]}\n"
	     "\tlocal operand options words\n"
	     "\tcase ${COMP_WORDS[1]} in");
	for (const struct command *command = command_table; command->name; command++)
		put_command_case(command);
	puts("\tesac\n"
	     "\tcase $word in -*) operand=OPTION ;; esac\n"
	     "\tcase $last in");
	for (unsigned int id = 0; id < OPTION_COUNT; id++) {
		if (option_table[id].value)
			printf("\t--%s) operand='%s' ;;\n", option_table[id].name,
			       option_table[id].value);
	}
	printf("\tesac\n"
	       "\t[ \"$COMP_CWORD\" = 1 ] && operand=COMMAND\n"
	       "\tcase $operand in\n"
	       "\tCOMMAND) words='");
	for (const struct command *command = command_table; command->name; command++)
		printf("%s ", command->name);
	puts("--help --version' ;;\n"
	     "\tOPTION) words=$options ;;\n"
	     "\tRUN) words=$(\"${COMP_WORDS[0]}\" ls 2>/dev/null | cut -d ' ' -f 1) ;;\n"
	     "\tSHELL) words='bash zsh' ;;\n"
	     "\t*'|'*) words=${operand//|/ } ;;\n"
	     "\tesac\n"
	     "\tCOMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
	     "}\n"
	     "complete -o default -F _klosure klosure");
}

int command_completion(const struct arguments *arguments)
{
	if (!strcmp(arguments->operand, "zsh"))
		puts("autoload -U +X bashcompinit && bashcompinit");
	else if (strcmp(arguments->operand, "bash") != 0)
		return fail_usage("completion knows bash and zsh, not '%s'", arguments->operand);
	put_function();
	return STATUS_OK;
}
