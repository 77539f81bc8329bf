// SPDX-License-Identifier: MIT
/* Shell completion, written from the tables of commands and options so that it cannot drift. */
#include <string.h>

#include "cli/cli.h"

static void put_bash_case(const struct command *command)
{
	printf("\t%s) operand='%s' second='%s' options='", command->name,
	       operand_name(command->operands[0]), operand_name(command->operands[1]));
	for (unsigned int id = 0; id < OPTION_COUNT; id++) {
		if (command->options & 1U << id)
			printf("--%s ", option_table[id].name);
	}
	puts("--help' ;;");
}

static void put_bash(void)
{
	puts("_klosure() {\n"
	     "\tlocal word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD-1]}\n"
	     "\tlocal operand second options words\n"
	     "\tcase ${COMP_WORDS[1]} in");
	for (const struct command *command = command_table; command->name; command++)
		put_bash_case(command);
	puts("\tesac\n"
	     "\t[[ $second && $COMP_CWORD -gt 2 && ${COMP_WORDS[COMP_CWORD-2]} != --* ]] &&\n"
	     "\t\toperand=$second\n"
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

/* Prose, between single quotes. */
static void put_zsh_help(const char *help)
{
	for (; *help; help++) {
		if (*help == '\'')
			fputs("'\\'", stdout);
		putchar(*help);
	}
}

/* The end of a specification for zsh's _arguments: what a value is called, and how it is found. */
static void put_zsh_value(const char *value)
{
	printf(":%s:", value);
	if (strchr(value, '|')) {
		putchar('(');
		for (; *value; value++)
			putchar(*value == '|' ? ' ' : *value);
		putchar(')');
	}
	fputs(!strcmp(value, "FILE") || !strcmp(value, "PATH") ? "_files" :
	      !strcmp(value, "RUN")			       ? "_klosure_runs" :
	      !strcmp(value, "GROUP")			       ? "_groups" :
	      !strcmp(value, "SHELL")			       ? "(bash zsh)" :
								 "",
	      stdout);
}

static void put_zsh_case(const struct command *command)
{
	printf("\t%s) _arguments -S%s", command->name, command->takes_rest ? " -A '-*'" : "");
	for (unsigned int id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = &option_table[id];

		if (!((command->options | OPTION(HELP)) & 1U << id))
			continue;
		printf(" \\\n\t\t'--%s%s[", option->name, option->value ? "=" : "");
		put_zsh_help(option->help);
		putchar(']');
		if (option->value)
			put_zsh_value(option->value);
		putchar('\'');
	}
	for_each_operand(operand, command) {
		fputs(*operand == OPERAND_PATHS ? " '*" : " '", stdout);
		put_zsh_value(operand_name(*operand));
		putchar('\'');
	}
	puts(command->takes_rest ? " '*:ARG:_files' ;;" : " ;;");
}

/* zsh loads it from $fpath as the body of _klosure, or else a user sources it. */
static void put_zsh(void)
{
	puts("#compdef klosure\n"
	     "_klosure_runs() {\n"
	     "\tcompadd \"$@\" -- ${${(f)\"$(_call_program runs $program ls)\"}%% *}\n"
	     "}\n"
	     "_klosure() {\n"
	     "\tlocal program=$words[1]\n"
	     "\tlocal -a choices=(");
	for (const struct command *command = command_table; command->name; command++) {
		printf("\t\t'%s:", command->name);
		put_zsh_help(command->help);
		puts("'");
	}
	puts("\t\t'--help:Show help' '--version:Show the version')\n"
	     "\t((CURRENT > 2)) || { _describe command choices; return }\n"
	     "\tshift words\n"
	     "\t((CURRENT--))\n"
	     "\tcase $words[1] in");
	for (const struct command *command = command_table; command->name; command++)
		put_zsh_case(command);
	puts("\tesac\n"
	     "}\n"
	     "if [[ $funcstack[1] == _klosure && -n $CURRENT ]]; then\n"
	     "\t_klosure \"$@\"\n"
	     "else\n"
	     "\t(($+functions[compdef])) || { autoload -U compinit && compinit }\n"
	     "\tcompdef _klosure klosure\n"
	     "fi");
}

int command_completion(const struct arguments *arguments)
{
	if (!strcmp(arguments->operand, "bash"))
		put_bash();
	else if (!strcmp(arguments->operand, "zsh"))
		put_zsh();
	else
		return fail_usage("completion knows bash and zsh, not '%s'", arguments->operand);
	return STATUS_OK;
}
