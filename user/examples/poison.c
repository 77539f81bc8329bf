// SPDX-License-Identifier: MIT
/*
 * Two processes handle each order exactly once, though one order kills whoever handles it. After
 * three deaths that order is set aside, and the rest go on.
 *
 *	cc poison.c $(pkg-config --cflags --libs klosure)
 */
#include "example.h"

#define HANDLERS 2
#define ORDERS 100
#define POISON 13
#define MOST_ATTEMPTS 3

/* Returns false after the last order. A death puts the order back, and leaves the total as it was. */
static bool handle_one(struct klo_value orders, struct klo_value aside, struct klo_value total)
{
	struct klo_value order;
	int err;

	must(klo_begin(task, NULL, 0, KLO_FOREVER));
	err = klo_recv(task, orders, &order, KLO_FOREVER);
	if (err != -EPIPE && must(err ?: klo_attempts(task)) >= MOST_ATTEMPTS) {
		must(klo_send(task, aside, order, KLO_FOREVER));
	} else if (!err) {
		must(klo_cell_add(task, total, klo_as_int(order), NULL));
		if (klo_as_int(order) == POISON)
			raise(SIGKILL);
	}
	must(klo_commit(task));
	return !err;
}

static void handle_all(int unused __attribute__((unused)))
{
	struct klo_value orders = must_find("orders", "chan<int>");
	struct klo_value aside = must_find("aside", "chan<int>");
	struct klo_value total = must_find("total", "cell<int>");

	while (handle_one(orders, aside, total))
		;
}

static struct klo_value publish_channel(const char *name)
{
	struct klo_value channel;

	must(klo_channel_new(task, klo_type_from(task, "chan<int>"), ORDERS, &channel));
	must(klo_publish(task, name, channel));
	return channel;
}

int main(void)
{
	struct klo_value orders, aside, total, found;
	int deaths = 0;

	must(klo_open(NULL, &task));
	orders = publish_channel("orders");
	aside = publish_channel("aside");
	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &total));
	must(klo_publish(task, "total", total));
	for (int i = 0; i < HANDLERS; i++)
		start_member(handle_all, 0);
	for (int order = 1; order <= ORDERS; order++)
		must(klo_send(task, orders, klo_int(order), KLO_FOREVER));
	must(klo_close(task, orders));
	for (int status; wait(&status) > 0;) {
		if (WIFEXITED(status))
			continue;
		deaths++;
		start_member(handle_all, 0);
	}
	while (!klo_recv(task, aside, &found, 0))
		printf("order %d was set aside after %d deaths\n", (int)klo_as_int(found), deaths);
	must(klo_cell_get(task, total, &found));
	printf("the others add up to %d\n", (int)klo_as_int(found));
	klo_detach(task);
	return 0;
}
