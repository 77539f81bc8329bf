// SPDX-License-Identifier: MIT
/* Two programs give one name to different types. Every refusal says where they differ. */
#include "host.h"
#include "kselftest_harness.h"

HOST_FIXTURE(mismatch);

#define OURS "struct Pos { x: int } "
#define THEIRS "struct Pos { x: float } "

static const struct {
	const char *wanted;
	const char *found;
	const char *difference;
} pairs[] = {
	{ OURS "chan<Pos>", THEIRS "chan<Pos>", ": Pos.x is float, not int" },
	{ "struct P { x: int, y: int } chan<P>", "struct P { x: int } chan<P>",
	  ": P lacks the field `y`" },
	{ "struct P { y: int } chan<P>", "struct P { x: int, y: int } chan<P>",
	  ": P has the unexpected field `x`" },
	{ "struct P { x: int, y: int } chan<P>", "struct P { y: int, x: int } chan<P>",
	  ": P has the field `y` where `x` is expected" },
	{ "enum E { A, B } chan<E>", "enum E { A, C } chan<E>",
	  ": E has the variant `C` where `B` is expected" },
	{ "enum E { A, B } chan<E>", "enum E { A, B(int) } chan<E>",
	  ": E::B holds 1 value, not 0" },
	{ "enum E { A(int, str) } chan<E>", "enum E { A(int, u8) } chan<E>",
	  ": E::A.1 is u8, not str" },
	{ "struct P { x: int } chan<P>", "enum P { X } chan<P>", ": P is an enum, not a struct" },
	{ OURS "struct Order { at: Pos? } struct Book { all: map<int, [Order]> } chan<Book>",
	  THEIRS "struct Order { at: Pos? } struct Book { all: map<int, [Order]> } chan<Book>",
	  ": Book.all -> Order.at.x is float, not int" },
	{ OURS "struct Node { next: Node?, at: Pos } chan<Node>",
	  THEIRS "struct Node { next: Node?, at: Pos } chan<Node>",
	  ": Node.at.x is float, not int" },
	{ "chan<int>", "chan<str>", "is published as chan<str>, not as chan<int>" },
};

static const char *end_of_message(size_t length)
{
	const char *message = klo_error_message(task);

	return message + (strlen(message) > length ? strlen(message) - length : 0);
}

TEST_F(mismatch, a_lookup_gives_the_path)
{
	struct klo_value value;

	for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
		published("it", new_channel(pairs[i].found, 1));
		EXPECT_EQ(-EPROTOTYPE, klo_lookup(task, "it", type(pairs[i].wanted), &value));
		EXPECT_STREQ(pairs[i].difference, end_of_message(strlen(pairs[i].difference)));
	}
}

static struct klo_value their_pos(void)
{
	struct klo_value pos;

	must(klo_record_new(task, type(THEIRS), 0, (struct klo_value[]){ klo_float(1) }, 1, &pos));
	return pos;
}

TEST_F(mismatch, values_and_calls_name_the_field)
{
	struct klo_value x_of = scripted(OURS "fn x_of(p: Pos?) -> int { p!.x }", "x_of");
	struct klo_context *context = klo_context_of(task);
	struct klo_value pos = their_pos();
	struct klo_callable *callable;

	EXPECT_EQ(-EPROTOTYPE, klo_send(task, new_channel(OURS "chan<Pos>", 1), pos, 0));
	EXPECT_TRUE(said("expected Pos, found Pos: Pos.x is float, not int"));
	EXPECT_EQ(-EPROTOTYPE, klo_call(task, x_of, &pos, 1, NULL));
	EXPECT_TRUE(said("Pos.x is float, not int"));
	EXPECT_EQ(-EPROTOTYPE, klo_bind(task, x_of, type(THEIRS "fn(Pos?) -> int"), &callable));
	EXPECT_TRUE(said("Pos.x is int, not float"));

	must(klo_context_push(context, KLO_ANY_TYPE, x_of));
	must(klo_context_push(context, type(THEIRS "Pos?"), pos));
	must(klo_context_push(context, KLO_ANY_TYPE, klo_int(1)));
	EXPECT_EQ(-EPROTOTYPE, klo_call_value(context));
	EXPECT_TRUE(said("Pos.x is float, not int"));
}

static int ignore(struct klo_task *caller, struct klo_frame *frame)
{
	(void)caller;
	(void)frame;
	return 0;
}

TEST_F(mismatch, a_native_function_names_the_field)
{
	const struct klo_native native = { .name = "plot",
					   .signature = THEIRS "fn(Pos)",
					   .function = ignore };
	struct klo_value draw;

	must(klo_register(task, &native, NULL));
	draw = scripted(OURS "extern fn plot(p: Pos); fn draw() { plot(Pos { x: 1 }); }", "draw");
	EXPECT_EQ(-EPROTOTYPE, klo_call(task, draw, NULL, 0, NULL));
	EXPECT_TRUE(said("Pos.x is float, not int"));
}

TEST_HARNESS_MAIN
