// SPDX-License-Identifier: MIT
/* The live view: the text of stat, read again twice a second and cut to the window. */
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "cli/cli.h"

#define REFRESH_MS 500
#define SIDE_STEP 8

struct view {
	int top;  /* the first line that is shown */
	int left; /* the first column */
};

/* The run may have been removed, or made anew, since the last look. */
static char *read_run(const char *name, struct klo_stats **last)
{
	struct klo_stats *stats;
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	if (klo_stat_named(name, &stats)) {
		put_text(out, klo_error_message(NULL), strlen(klo_error_message(NULL)));
		fputc('\n', out);
	} else {
		klo_stats_compare(stats, *last);
		put_stats(out, name, stats);
		klo_stats_free(*last);
		*last = stats;
	}
	fclose(out);
	return text;
}

/* What the locale cannot show becomes '?'. Nothing wraps. */
static void draw_line(int row, const char *line, int left)
{
	mbstate_t state = { 0 };
	int column = -left;

	for (size_t rest = strlen(line), size; rest; line += size, rest -= size) {
		wchar_t character;
		int width;

		size = mbrtowc(&character, line, rest, &state);
		width = size <= rest ? wcwidth(character) : -1;
		if (width < 0) {
			state = (mbstate_t){ 0 };
			size = size <= rest ? size : 1;
			character = L'?';
			width = 1;
		}
		if (column + width > COLS)
			return;
		if (column >= 0)
			mvaddnwstr(row, column, &character, 1);
		column += width;
	}
}

static int count_lines(const char *text)
{
	int count = 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

static int clamp(int value, int highest)
{
	value = value < highest ? value : highest;
	return value > 0 ? value : 0;
}

/* A line that follows an empty one heads a table. */
static void draw(char *text, struct view *view)
{
	int rows = LINES > 2 ? LINES - 1 : LINES, row;
	bool is_heading = false;
	const char *line;

	view->top = clamp(view->top, count_lines(text) - rows);
	view->left = clamp(view->left, 100 * SIDE_STEP);
	erase();
	for (row = -view->top; row < rows && (line = strsep(&text, "\n")); row++) {
		attrset(is_heading ? A_BOLD : A_NORMAL);
		if (row >= 0)
			draw_line(row, line, view->left);
		is_heading = !*line;
	}
	attrset(A_REVERSE);
	if (rows < LINES)
		draw_line(rows, " q quits; the arrows, PgUp and PgDn scroll ", 0);
	refresh();
}

/* Returns false to quit. */
static bool obey(int key, struct view *view)
{
	struct pollfd terminal = { .fd = STDIN_FILENO };

	view->top += (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k');
	view->top += ((key == KEY_NPAGE || key == ' ') - (key == KEY_PPAGE)) * (LINES - 1);
	view->left +=
		((key == KEY_RIGHT || key == 'l') - (key == KEY_LEFT || key == 'h')) * SIDE_STEP;
	if (key == KEY_HOME)
		*view = (struct view){ 0 };
	/* With no events asked for, poll() reports only a terminal that has hung up. */
	return key != 'q' && key != 'Q' && poll(&terminal, 1, 0) <= 0;
}

static int watch(const char *name, struct klo_stats **last)
{
	struct view view = { 0 };

	do {
		char *text = read_run(name, last);

		if (!text)
			return STATUS_FAILED;
		draw(text, &view);
		free(text);
	} while (obey(getch(), &view));
	return STATUS_OK;
}

int command_top(const struct arguments *arguments)
{
	struct klo_stats *stats;
	int status = klo_stat_named(arguments->operand, &stats);
	SCREEN *screen;

	if (status)
		return fail_call(NULL, status);
	klo_stats_free(stats);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail_usage("top needs a terminal; 'klosure stat' does not");
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return fail("the terminal's type is unknown: TERM is '%s'", getenv("TERM") ?: "");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	timeout(REFRESH_MS);
	stats = NULL;
	status = watch(arguments->operand, &stats);
	klo_stats_free(stats);
	endwin();
	delscreen(screen);
	return status ? fail("out of memory") : STATUS_OK;
}
