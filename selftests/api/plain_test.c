// SPDX-License-Identifier: MIT
/* Plain structs between C and scripts, and aligned buffers. */
#include <stdalign.h>

#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(plain)

struct leg {
	int16_t size;
	bool is_buy;
};

struct order {
	uint8_t venue;
	double price;
	struct leg legs[2];
	uint8_t symbol[3];
};

#define DECLARATIONS                              \
	"struct Leg { size: i16, is_buy: bool } " \
	"struct Order { venue: u8, price: float, legs: [Leg; 2], symbol: [u8; 3] } "

static const struct order example = { 7, 1.5, { { -3, true }, { 4, false } }, "abc" };
static const char example_shown[] =
	"Order { venue: 7, price: 1.5, legs: [Leg { size: -3, is_buy: "
	"true }, Leg { size: 4, is_buy: false }], symbol: [97, 98, 99] }";

/* The example, with @padding in every byte that is no field's. */
static void fill(struct order *order, int padding)
{
	memset(order, padding, sizeof(*order));
	order->venue = example.venue;
	order->price = example.price;
	for (int i = 0; i < 2; i++) {
		order->legs[i].size = example.legs[i].size;
		order->legs[i].is_buy = example.legs[i].is_buy;
	}
	memcpy(order->symbol, example.symbol, sizeof(order->symbol));
}

static struct klo_value new_order(int padding)
{
	struct klo_value order;
	void *data;

	must(klo_plain_new(task, type(DECLARATIONS), sizeof(struct order), &order, &data));
	fill(data, padding);
	return order;
}

TEST_F(plain, one_is_filled_sent_and_read_where_it_lies)
{
	const struct klo_value channel = new_channel(DECLARATIONS "chan<Order>", 2);
	struct klo_value order = new_order(0), received;
	const void *sent, *seen;

	EXPECT_EQ(1, klo_view(task, order, &sent));
	must(klo_send(task, channel, order, 0));
	must(klo_recv(task, channel, &received, 0));
	EXPECT_EQ(1, klo_view(task, received, &seen));
	EXPECT_EQ(sent, seen);
	EXPECT_STREQ(example_shown, shown(received));
	must(klo_send(task, channel, klo_plain(&example, sizeof(example)), 0));
	must(klo_recv(task, channel, &received, 0));
	EXPECT_STREQ(example_shown, shown(received));
}

TEST_F(plain, a_script_reads_and_changes_what_c_wrote)
{
	const struct klo_value flip =
		scripted(DECLARATIONS "fn flip(order: Order) -> [Order] { var o = order;"
				      " o.legs[1].size *= -2; o.symbol[2] = 0; [order, o] }",
			 "flip");
	const struct klo_value argument = klo_plain(&example, sizeof(example));
	const struct order *orders;
	struct klo_value result;

	must(klo_call(task, flip, &argument, 1, &result));
	ASSERT_EQ(2, klo_view(task, result, (const void **)&orders));
	EXPECT_EQ(4, orders[0].legs[1].size);
	EXPECT_EQ(-8, orders[1].legs[1].size);
	EXPECT_STREQ("ab", (const char *)orders[1].symbol);
}

TEST_F(plain, padding_is_no_part_of_a_value_or_a_key)
{
	struct klo_value map = new_map(DECLARATIONS "map<[Leg; 2], int>");
	struct order clean, dirty;

	fill(&clean, 0);
	fill(&dirty, 0xa5);
	EXPECT_EQ(1, klo_equal(task, new_order(0), new_order(0xa5)));
	must(klo_set(task, &map, klo_plain(clean.legs, sizeof(clean.legs)), klo_int(5)));
	EXPECT_EQ(5, int_at(map, klo_plain(dirty.legs, sizeof(dirty.legs))));
}

TEST_F(plain, editing_copies_only_what_others_share)
{
	struct klo_value order = new_order(0), cell = new_cell(DECLARATIONS "cell<Order>", order);
	struct order *first, *second, copy;

	EXPECT_EQ(1, klo_edit(task, &order, (void **)&first));
	first->venue = 9;
	EXPECT_EQ(1, klo_edit(task, &order, (void **)&second));
	EXPECT_EQ(first, second);
	must(klo_plain_read(task, cell, &copy, sizeof(copy)));
	EXPECT_EQ(7, copy.venue);
	must(klo_plain_read(task, order, &copy, sizeof(copy)));
	EXPECT_EQ(9, copy.venue);
}

TEST_F(plain, it_is_still_a_record_with_members)
{
	const struct klo_value members[] = { klo_scalar(KLO_KIND_INT16, -1), klo_bool(true) };
	struct klo_value order = new_order(0xff), leg, legs, cell, orders;

	must(klo_record_new(task, type(DECLARATIONS "Leg"), 0, members, 2, &leg));
	EXPECT_EQ(-1, int_at(leg, klo_str("size")));
	EXPECT_EQ(7, int_at(order, klo_int(0)));
	must(klo_get(task, order, klo_str("legs"), &legs));
	EXPECT_EQ(2, klo_length(task, legs));
	must(klo_set(task, &legs, klo_int(1), leg));
	EXPECT_ERROR(ERANGE, "length", klo_set(task, &legs, klo_int(2), leg));
	EXPECT_STREQ(example_shown, shown(order));

	must(klo_array_new(task, type(DECLARATIONS "[Order]"), order, 2, &orders));
	cell = new_cell(DECLARATIONS "cell<[Order]>", orders);
	must(klo_set(task, &order, klo_str("legs"), legs));
	must(klo_set(task, &order, klo_int(1), klo_float(2.5)));
	must(klo_begin(task, &cell, 1, 0));
	must(klo_set(task, &cell, klo_int(1), order));
	must(klo_rollback(task));
	must(klo_push(task, &cell, order));
	must(klo_pop(task, &cell, &leg));
	EXPECT_TRUE(
		strstr(shown(leg), "2.5, legs: [Leg { size: -3, is_buy: true }, Leg { size: -1,"));
	must(klo_get(task, cell, klo_int(1), &leg));
	EXPECT_STREQ(example_shown, shown(leg));
}

TEST_F(plain, differences_are_named)
{
	struct klo_value value = published("order", new_order(0));
	struct klo_layout layout;
	void *data;

	EXPECT_ERROR(EPROTOTYPE, "Order.symbol is [u8; 3], not [u8; 4]",
		     klo_lookup(task, "order",
				type("struct Leg { size: i16, is_buy: bool } struct Order {"
				     " venue: u8, price: float, legs: [Leg; 2], symbol: [u8; 4] }"),
				NULL));
	EXPECT_ERROR(EPROTOTYPE, "Order.legs -> Leg.size is i16, not u16",
		     klo_lookup(task, "order",
				type("struct Leg { size: u16, is_buy: bool } struct Order {"
				     " venue: u8, price: float, legs: [Leg; 2], symbol: [u8; 3] }"),
				NULL));
	EXPECT_ERROR(
		EPROTOTYPE, "Order is aligned to 8 bytes, not 64",
		klo_lookup(task, "order",
			   type("struct Leg { size: i16, is_buy: bool } align(64) struct Order {"
				" venue: u8, price: float, legs: [Leg; 2], symbol: [u8; 3] }"),
			   NULL));
	EXPECT_EQ(type("struct A { n: int }"), type("align(8) struct A { n: int }"));
	EXPECT_ERROR(EPROTOTYPE, "has 32 bytes, not 31",
		     klo_plain_new(task, type(DECLARATIONS), 31, &value, &data));
	EXPECT_ERROR(EPROTOTYPE, "has 32 bytes, not 4", klo_plain_read(task, value, &layout, 4));
	EXPECT_ERROR(EPROTOTYPE, "its field `c` is a char",
		     klo_plain_new(task, type("struct A { n: u8, c: char }"), 8, &value, &data));
	EXPECT_ERROR(EPROTOTYPE, "str is no plain struct",
		     klo_send(task, new_channel("chan<str>", 1), klo_plain("text", 4), 0));
	EXPECT_ERROR(EINVAL, "has no type", klo_publish(task, "bytes", klo_plain("text", 4)));
	EXPECT_ERROR(EINVAL, "a fixed array must",
		     klo_type_layout(task, type("[str; 2]"), &layout));
	EXPECT_ERROR(EINVAL, "1 GB",
		     klo_type_layout(task, type("[[int; 100000]; 100000]"), &layout));
	EXPECT_ERROR(EINVAL, "power of two",
		     klo_type_layout(task, type("align(3) struct A { n: u8 }"), &layout));
}

TEST_F(plain, its_layout_can_be_asked_for)
{
	struct klo_layout layout;
	struct klo_field field;

	must(klo_type_layout(task, type(DECLARATIONS), &layout));
	EXPECT_EQ(sizeof(struct order), layout.size);
	EXPECT_EQ(alignof(struct order), layout.alignment);
	EXPECT_EQ(4, layout.count);
	must(klo_type_field(task, type(DECLARATIONS), 2, &field));
	EXPECT_STREQ("legs", field.name);
	EXPECT_EQ(offsetof(struct order, legs), field.offset);
	must(klo_type_layout(task, field.type, &layout));
	EXPECT_EQ(2, layout.count);
	EXPECT_EQ(type(DECLARATIONS "Leg"), layout.element);
	EXPECT_EQ(-ERANGE, klo_type_field(task, type(DECLARATIONS), 4, &field));
}

/* Each is kept through a collection, and is then copied, grown and freed. */
TEST_F(plain, buffers_keep_their_alignment)
{
	static const size_t lengths[] = { 0, 1, 9, 100, 5000, 30000, 70000 };
	struct klo_value buffer, other, all;
	uint8_t *data;

	must(klo_array_new(task, type("[[u8]]"), klo_null(), 0, &all));
	for (size_t alignment = 16; alignment <= 4096; alignment *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
			must(alignment == 16 ?
				     klo_buffer_new(task, type("[u8]"), lengths[i], &buffer,
						    (void **)&data) :
				     klo_buffer_new_aligned(task, type("[u8]"), lengths[i],
							    alignment, &buffer, (void **)&data));
			EXPECT_EQ(0, (uintptr_t)data % alignment);
			memset(data, 0x5a, lengths[i]);
			must(klo_push(task, &all, buffer));
			must(klo_edit(task, &buffer, (void **)&data));
			EXPECT_EQ(0, (uintptr_t)data % alignment);
			must(klo_push(task, &buffer, klo_scalar(KLO_KIND_UINT8, 0x5a)));
			must(klo_view(task, buffer, (const void **)&data));
			EXPECT_EQ(0, (uintptr_t)data % alignment);
			EXPECT_EQ(0x5a, data[0] & data[lengths[i]]);
			must(klo_release(task, buffer));
		}
	}
	must(klo_collect(task));
	must(klo_verify(task));
	must(klo_get(task, all, klo_int(klo_length(task, all) - 1), &other));
	EXPECT_EQ(0x5a, int_at(other, klo_int(69999)));
	must(klo_release(task, all));
	EXPECT_ERROR(EINVAL, "power of two up to 4096",
		     klo_buffer_new_aligned(task, type("[u8]"), 1, 8192, &buffer, (void **)&data));
}

TEST_F(plain, aligned_structs_are_aligned_whoever_makes_them)
{
	const struct klo_value make =
		scripted("align(128) struct Line { n: int } fn make() -> (Line, [Line], [Line?]) {"
			 " var xs: [Line] = []; for n in 0..9 { xs.push(Line { n }); }"
			 " (xs[3], xs, (xs + xs + [xs[0]; 9000]).map(|x| x as Line?)) }",
			 "make");
	struct klo_value made, part;
	const int64_t *data;

	must(klo_call(task, make, NULL, 0, &made));
	for (int i = 0; i < 2; i++) {
		must(klo_get(task, made, klo_int(i), &part));
		must(klo_view(task, part, (const void **)&data));
		EXPECT_EQ(0, (uintptr_t)data % 128);
		EXPECT_EQ(3, data[i * 3 * 128 / 8]);
	}
	must(klo_release(task, made));
}

TEST_HARNESS_MAIN
