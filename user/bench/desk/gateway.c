// SPDX-License-Identifier: MIT
/* The first stage: sends orders as they fall due. The count of those sent commits with the sends. */
#include "bench/desk/member.h"

int main(int argc, char **argv)
{
	const struct session session = session_from(argc, argv);
	struct klo_value orders, sent, risk = klo_null(), next;
	struct order batch[BATCH];
	size_t count;

	join_desk();
	orders = named("orders", ORDER_TYPE " chan<Order>");
	must(klo_shared(task, "sent", "int", klo_int(0), &sent));
	must(klo_cell_get(task, sent, &next));
	if (session.is_paired)
		risk = partner("risk step");
	for (int64_t id = klo_as_int(next);; id += (int64_t)count) {
		while (session.is_paired && run_step(risk) == BATCH)
			;
		count = orders_due(&session, id, batch);
		if (!count)
			break;
		must(klo_begin(task, &sent, 1, KLO_FOREVER));
		must(klo_send_plain(task, orders, batch, sizeof(*batch), count, KLO_FOREVER));
		must(klo_cell_set(task, sent, klo_int(id + (int64_t)count)));
		must(klo_commit(task));
	}
	klo_detach(task);
	return 0;
}
