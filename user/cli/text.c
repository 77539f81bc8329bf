// SPDX-License-Identifier: MIT
/* Messages, and text that is safe on a terminal. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "cli/cli.h"

/* Controls, and the marks that reorder or break the text around them. */
static bool acts_on_terminal(int32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

void put_text(FILE *out, const char *text, size_t length)
{
	while (length) {
		int32_t c;
		ssize_t size = utf8proc_iterate((const uint8_t *)text, (ssize_t)length, &c);

		if (size <= 0) {
			fprintf(out, "\\x%02x", (unsigned char)*text);
			size = 1;
		} else if (acts_on_terminal(c)) {
			fprintf(out, "\\u{%x}", (unsigned int)c);
		} else {
			fwrite(text, 1, size, out);
		}
		text += size;
		length -= size;
	}
}

static void __attribute__((__format__(__printf__, 1, 0))) complain(const char *format, va_list args)
{
	char *message;

	if (vasprintf(&message, format, args) < 0) {
		fputs("klosure: out of memory\n", stderr);
		return;
	}
	fputs("klosure: ", stderr);
	for (char *rest = message, *line; (line = strsep(&rest, "\n"));) {
		put_text(stderr, line, strlen(line));
		fputs(rest ? "\n  " : "\n", stderr);
	}
	free(message);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	return STATUS_FAILED;
}

int fail_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	fputs("Try 'klosure --help'.\n", stderr);
	return STATUS_USAGE;
}

int fail_call(const struct klo_task *task, int error)
{
	fail("%s", klo_error_message(task));
	return error == -EINVAL ? STATUS_USAGE : STATUS_FAILED;
}

struct unit {
	const char *name;
	double size;
};

static struct quantity format_in_units(uint64_t amount, const struct unit *unit)
{
	struct quantity result;
	double scaled;

	while (unit[1].name && (double)amount >= unit[1].size)
		unit++;
	scaled = (double)amount / unit->size;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit->size > 1 && scaled < 100,
		 scaled, unit->name);
	return result;
}

struct quantity format_bytes(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 }, { 0 },
	};

	return format_in_units(bytes, units);
}

struct quantity format_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },	 { "us", 1e3 },	  { "ms", 1e6 },    { "s", 1e9 },
		{ "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { 0 },
	};

	return format_in_units(ns, units);
}
