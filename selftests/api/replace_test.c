// SPDX-License-Identifier: MIT
/* A script is replaced over and over, each time with types that the run has never had. */
#include <stdio.h>

#include "host.h"
#include "kselftest_harness.h"

HOST_FIXTURE(replace);

#define STRUCTS 250

/* Each version has another shape for an id that an earlier one's machine code knew. */
static void replace_rule(int version)
{
	static char source[64 * STRUCTS];
	struct klo_value result, rule;
	int used = 0;

	for (int i = 0; i < STRUCTS; i++)
		used += sprintf(source + used, "struct S%d_%d { x: %s }\n", version, i,
				i ? "int" : "[int]");
	used += sprintf(source + used, "fn all(");
	for (int i = 0; i < STRUCTS; i++)
		used += sprintf(source + used, "%sp%d: S%d_%d", i ? ", " : "", i, version, i);
	sprintf(source + used,
		") {} let s = S%d_0 { x: [0; %d] }; publish(\"rule\", || s.x.len());", version,
		version);
	scripted(source, NULL);
	rule = found("rule");
	must(klo_call(task, rule, NULL, 0, &result));
	must(klo_as_int(result) == version ? 0 : -EPROTO);
	must(klo_release(task, rule));
}

TEST_F_TIMEOUT(replace, goes_on_past_the_number_of_ids, 300)
{
	for (int version = 0; version < 70000 / STRUCTS; version++)
		replace_rule(version);
}

/* Makes types that take the place of any that two collections could free. */
static void churn(void)
{
	for (int version = 0; version < 3; version++) {
		must(klo_collect(task));
		replace_rule(version);
	}
}

/* Leaves the host with the only reference to a value of the script's own type. */
static struct klo_value take_published(const char *source)
{
	struct klo_value value;

	scripted(source, NULL);
	value = found("it");
	must(klo_unpublish(task, "it"));
	return value;
}

TEST_F(replace, what_the_host_holds_outlives_its_script)
{
	struct klo_value plain =
		take_published("enum Side { Buy, Sell } publish(\"it\", Side::Sell);");
	struct klo_value empty =
		take_published("enum Tree { Leaf, Node(int) } publish(\"it\", Tree::Leaf);");
	struct klo_value nested = take_published(
		"struct A { n: int } struct B { all: [A] } publish(\"it\", B { all: [] });");
	struct klo_value passing =
		take_published("struct Gone { n: int } publish(\"it\", Gone { n: 1 });");
	const struct klo_type *gone = klo_type_of(task, passing);
	struct klo_value value;

	must(klo_release(task, passing));
	scripted("struct Absent { n: int } let none: Absent? = null; publish(\"none\", none);",
		 NULL);
	churn();
	EXPECT_STREQ("Side::Sell", shown(plain));
	EXPECT_STREQ("Tree::Leaf", shown(empty));
	EXPECT_EQ(type("struct A { n: int } struct B { all: [A] }"), klo_type_of(task, nested));
	EXPECT_STREQ("Gone", klo_type_name(gone));
	EXPECT_EQ(type("struct Gone { n: int }"), gone);
	EXPECT_EQ(0, klo_lookup(task, "none", type("struct Absent { n: int } Absent?"), &value));
}

TEST_HARNESS_MAIN
