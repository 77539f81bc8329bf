// SPDX-License-Identifier: MIT
/* It declares the struct by itself, as a program does that has no script's header. */
#include <klosure.h>
#include <stdalign.h>

#define QUOTE_TYPES                              \
	"struct Side { size: u16, open: bool } " \
	"align(32) struct Quote { hops: u8, name: [u8; 5], sides: [Side; 2], price: float, at: i32 } "

struct quote {
	alignas(32) uint8_t hops;
	uint8_t name[5];
	struct {
		uint16_t size;
		bool open;
	} sides[2];
	double price;
	int32_t at;
};

static int send_quote(struct klo_task *task)
{
	struct klo_value channel, message;
	void *data;

	if (klo_lookup(task, "to_cpp", klo_type_from(task, QUOTE_TYPES "chan<Quote>"), &channel) ||
	    klo_plain_new(task, klo_type_from(task, QUOTE_TYPES "Quote"), sizeof(struct quote),
			  &message, &data))
		return -1;
	*(struct quote *)data = (struct quote){ 1, "C", { { 10, true }, { 20, false } }, 1.5, -1 };
	return klo_send(task, channel, message, KLO_FOREVER);
}

int main(void)
{
	struct klo_task *task = NULL;
	const int err =
		klo_open(&(struct klo_options){ .name = "relay" }, &task) || send_quote(task);

	if (err)
		fprintf(stderr, "%s\n", klo_error_message(task));
	klo_detach(task);
	return err;
}
