// SPDX-License-Identifier: MIT
/* Sends one order to the manual's route.cpp, and closes the channel. */
#include <klosure.h>

#include "orders.h"

int main(void)
{
	struct klo_value orders, message;
	struct klo_task *task;
	struct Order *order;

	if (klo_open(&(struct klo_options){ .name = "desk" }, &task) ||
	    klo_channel_new(task, klo_type_from(task, ORDERS_TYPES "chan<Order>"), 8, &orders) ||
	    klo_publish(task, "orders", orders) ||
	    klo_plain_new(task, klo_type_from(task, ORDERS_TYPES "Order"), sizeof(*order), &message,
			  (void **)&order))
		return 1;
	*order = (struct Order){ .id = 7, .symbol = "ACME", .qty = 250 };
	return klo_send(task, orders, message, 0) || klo_close(task, orders);
}
