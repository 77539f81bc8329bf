// SPDX-License-Identifier: MIT
#include "base/diag.h"

#include <string.h>
#include <utf8proc.h>

/* Of a long line, this many bytes are shown before the place and from it on. */
#define SHOWN_BEFORE 80
#define SHOWN_AFTER 100
#define TAB "    "
#define CUT "..."
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

struct diag_line diag_find_line(const char *text, u32 length, u32 offset)
{
	const char *place = text + min(offset, length), *end;
	struct diag_line line = { .number = 1, .column = 1, .text = text };

	while ((end = memchr(line.text, '\n', place - line.text))) {
		line.text = end + 1;
		line.number++;
	}
	end = memchr(place, '\n', text + length - place) ?: text + length;
	if (end > line.text && end[-1] == '\r')
		end--;
	line.length = end - line.text;
	line.offset = min((u32)(place - line.text), line.length);
	for (u32 i = 0; i < line.offset; i++)
		line.column += !continues_character(line.text[i]);
	return line;
}

/* Writes the first character of *@text if there is an @out, moves past it and gives its width. */
static u32 show_character(FILE *out, const char **text, const char *end)
{
	const char *shown = *text;
	utf8proc_int32_t character;
	ssize_t size = utf8proc_iterate((const u8 *)shown, end - shown, &character);
	utf8proc_category_t category =
		size < 0 ? UTF8PROC_CATEGORY_CC : utf8proc_category(character);
	u32 width;

	*text += max(size, 1);
	if (*shown == '\t') {
		shown = TAB;
		size = strlen(TAB);
		width = strlen(TAB);
	} else if (category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF) {
		shown = REPLACEMENT_CHARACTER;
		size = strlen(REPLACEMENT_CHARACTER);
		width = 1;
	} else {
		width = utf8proc_charwidth(character);
	}
	if (out)
		fwrite(shown, 1, size, out);
	return width;
}

static u32 show_text(FILE *out, const char *text, const char *end)
{
	u32 width = 0;

	while (text < end)
		width += show_character(out, &text, end);
	return width;
}

void diag_write_text(FILE *out, const char *text, size_t length)
{
	show_text(out, text, text + length);
}

void diag_write_excerpt(FILE *out, const struct diag_line *line, u32 length)
{
	const char *place = line->text + line->offset, *end = line->text + line->length;
	const char *from = place - min(line->offset, (u32)SHOWN_BEFORE);
	const char *to = place + min(end - place, SHOWN_AFTER);
	u32 indent, carets;
	int gutter;

	while (from > line->text && from < place && continues_character(*from))
		from++;
	while (to < end && to > place && continues_character(*to))
		to--;
	gutter = fprintf(out, "%5u", line->number);
	fputs(from > line->text ? " | " CUT : " | ", out);
	indent = show_text(out, from, place) + (from > line->text ? strlen(CUT) : 0);
	show_text(out, place, to);
	fprintf(out, "%s\n%*s | %*s^", to < end ? CUT : "", gutter, "", (int)indent, "");
	for (carets = show_text(NULL, place, place + min(to - place, length)); carets > 1; carets--)
		fputc('^', out);
	fputc('\n', out);
}
