// SPDX-License-Identifier: MIT
/* The last stage: takes the book's reports. Its totals commit with the receives. */
#include "bench/desk/member.h"

static size_t receive(struct klo_value channel, struct report reports[BATCH], uint64_t timeout)
{
	const int64_t count =
		klo_recv_plain(task, channel, reports, sizeof(*reports), BATCH, timeout);

	return count == -EAGAIN ? 0 : (size_t)must(count);
}

int main(int argc, char **argv)
{
	const struct session session = session_from(argc, argv);
	struct klo_value reports, kept, book = klo_null();
	struct report batch[BATCH];
	struct totals totals = { 0 };

	join_desk();
	reports = named("reports", REPORT_TYPE " chan<Report>");
	must(klo_shared(task, "totals", TOTALS_TYPE " Totals", klo_plain(&totals, sizeof(totals)),
			&kept));
	must(klo_plain_read(task, kept, &totals, sizeof(totals)));
	if (session.is_paired)
		book = partner("book step");
	session_ready(&session);
	while (totals.orders < session.until) {
		size_t count;

		if (session.is_paired && !run_step(book) && !must(klo_length(task, reports)))
			continue;
		must(klo_begin(task, NULL, 0, KLO_FOREVER));
		count = receive(reports, batch, session.is_paired ? 0 : KLO_FOREVER);
		for (size_t i = 0; i < count; i++)
			totals_add(&totals, &batch[i]);
		must(klo_cell_set(task, kept, klo_plain(&totals, sizeof(totals))));
		must(klo_commit(task));
		session_note(&session, batch, count);
	}
	session_print(&session, &totals);
	klo_detach(task);
	return 0;
}
