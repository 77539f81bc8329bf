// SPDX-License-Identifier: MIT
#include "jit/binutils.h"

#include <elf.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/command.h"

/* $1 is the tools' prefix and $2 the machine. Our bytes are in $3, and the text is the input. */
static const char script[] =
	"set -e; prefix=$1 machine=$2 file=$3\n"
	"trap 'rm -f \"$file\" \"$file\".*' EXIT\n"
	"list() {\n"
	"	$prefix-objdump -Dz -b binary -m $machine --no-show-raw-insn --no-addresses \"$1\" |\n"
	"		grep '^\t' >\"$2\"\n"
	"}\n"
	"$prefix-as -o \"$file.o\"\n"
	"$prefix-objcopy -O binary -j .text \"$file.o\" \"$file.bin\"\n"
	"list \"$file.bin\" \"$file.meant\"\n"
	"list \"$file\" \"$file.made\"\n"
	"cmp -s \"$file.meant\" \"$file.made\" || {\n"
	"	diff \"$file.meant\" \"$file.made\" | head -n 20 >&2; exit 1; }\n"
	"wc -l <\"$file.made\"\n";

static bool is_a64(const struct comparison *c)
{
	return c->as.target->elf_machine == EM_AARCH64;
}

void comparison_start(struct comparison *c, const struct target *target)
{
	*c = (struct comparison){ .as = { .arena = &c->arena, .target = target } };
	c->source = open_memstream(&c->text, &c->text_size);
	meant(c, is_a64(c) ? ".arch armv8.5-a" : ".intel_syntax noprefix");
}

void meant(struct comparison *c, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(c->source, format, args);
	va_end(args);
	fputc('\n', c->source);
}

bool comparison_finish(struct comparison *c, u32 at_least)
{
	char *path = arena_printf(&c->arena, "%s/klosure-code-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	const char *const argv[] = {
		"/bin/sh",
		"-c",
		script,
		"compare",
		is_a64(c) ? "aarch64-linux-gnu" : "x86_64-linux-gnu",
		is_a64(c) ? "aarch64" : "i386:x86-64:intel",
		path,
		NULL,
	};
	u32 size = asm_finish(&c->as);
	u8 *code = arena_alloc(&c->arena, size);
	int fd = mkstemp(path);
	struct command_result result;
	bool same;

	asm_write(&c->as, code);
	same = write(fd, code, size) == size;
	close(fd);
	fclose(c->source);
	result = command_run(&c->arena,
			     &(struct command){ .argv = argv, .input = c->text, .timeout_s = 600 });
	same = same && !result.status && strtoul(result.out, NULL, 10) >= at_least;
	if (!same)
		tap_quote("binutils", *result.err ? result.err : result.out);
	free(c->text);
	arena_free(&c->arena);
	return same;
}
