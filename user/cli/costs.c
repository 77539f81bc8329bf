// SPDX-License-Identifier: MIT
/* What has held tasks up, as text for stat and top. */
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"

#define CONTENDED_SHOWN 12
#define COPIES_SHOWN 8

void put_stalls(FILE *out, const struct klo_stats *stats)
{
	bool has_title = false;

	for (size_t i = 0; i < stats->stall_count; i++) {
		const struct klo_stall_stats *stall = &stats->stalls[i];

		if (!stall->count)
			continue;
		if (!has_title)
			fprintf(out, "\n%10s %10s %10s  %s\n", "STALLS", "IN ALL", "LONGEST",
				"CAUSE");
		has_title = true;
		fprintf(out, "%10" PRIu64 " %10s %10s  %s\n", stall->count,
			format_duration(stall->total).text, format_duration(stall->longest).text,
			stall->cause);
	}
}

void put_contention(FILE *out, const struct klo_stats *stats)
{
	if (stats->contended_count)
		fprintf(out, "\n%10s %10s %10s %10s  %s\n", "WAITS", "IN ALL", "LONGEST",
			"MAX HOLD", "CONTENDED CELL");
	for (size_t i = 0; i < stats->contended_count && i < CONTENDED_SHOWN; i++) {
		const struct klo_contention_stats *cell = &stats->contended[i];

		fprintf(out, "%10" PRIu64 " %10s %10s %10s  ", cell->waits,
			format_duration(cell->waited).text,
			format_duration(cell->longest_wait).text,
			format_duration(cell->longest_hold).text);
		put_object(out, stats, cell->address, cell->type);
		fputc('\n', out);
	}
}

void put_copies(FILE *out, const struct klo_stats *stats)
{
	if (stats->copy_count)
		fprintf(out, "\n%10s %10s  %s\n", "COPIES", "IN ALL", "LINE");
	for (size_t i = 0; i < stats->copy_count && i < COPIES_SHOWN; i++) {
		const struct klo_copy_stats *line = &stats->copies[i];

		fprintf(out, "%10" PRIu64 " %10s  ", line->count, format_bytes(line->bytes).text);
		put_text(out, line->file, strlen(line->file));
		if (line->line)
			fprintf(out, ":%u\n", line->line);
		else
			fputs("calls from C\n", out);
	}
}
