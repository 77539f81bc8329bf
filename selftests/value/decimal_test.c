// SPDX-License-Identifier: MIT
#include <bid_conf.h>
#include <bid_functions.h>

#include "value/decimal.h"
#include "value/fixture.h"
#include "value/format.h"
#include "value/number.h"

#include "kselftest_harness.h"

VALUE_FIXTURE(decimal)

/* The built-ins only read their operands, so these need not be in the heap. */
static struct decimal parsed(const char *text)
{
	struct decimal value;

	if (!decimal_parse(text, strlen(text), &value))
		abort();
	return value;
}

static const char *outcome(const char *type_text, struct builtin_result result)
{
	return result.status ? error_name(task->error.code) : consumed(type_text, result.value);
}

static const char *calculated(builtin_fn *builtin, const char *a, const char *b)
{
	struct decimal x = parsed(a), y = parsed(b);

	return outcome("decimal", builtin(task, type("decimal"), (u64)&x, (u64)&y, 0));
}

static const char *converted(const char *text, const char *to)
{
	struct decimal value = parsed(text);

	return outcome(to, builtin_from_decimal(task, type(to), (u64)&value, 0, 0));
}

static const char *made_from(const char *from, u64 slot)
{
	return outcome("decimal", builtin_to_decimal(task, type(from), slot, 0, 0));
}

static const char *with_precision(const char *text, int precision)
{
	struct decimal value = parsed(text);
	struct format_part part = { type("decimal"), (u64)&value, precision };

	return consumed("str", (u64)format_parts(task, &part, 1));
}

TEST_F(decimal, is_exact_and_keeps_its_scale)
{
	EXPECT_STREQ("0.3", calculated(builtin_decimal_add, "0.1", "0.2"));
	EXPECT_STREQ("0.00", calculated(builtin_decimal_sub, "1.50", "1.5"));
	EXPECT_STREQ("59.970", calculated(builtin_decimal_mul, "19.99", "3.0"));
	EXPECT_STREQ("0", calculated(builtin_decimal_mul, "-5", "0"));
	EXPECT_STREQ("0.6666666666666666666666666666666667",
		     calculated(builtin_decimal_div, "2", "3"));
	EXPECT_STREQ("-1.5", calculated(builtin_decimal_rem, "-7.5", "2"));
	EXPECT_STREQ("2000", calculated(builtin_decimal_neg, "-2e3", "0"));
	EXPECT_STREQ("-3", calculated(builtin_decimal_floor, "-2.1", "0"));
	EXPECT_STREQ("0", calculated(builtin_decimal_ceil, "-0.9", "0"));
	EXPECT_STREQ("divide_by_zero", calculated(builtin_decimal_div, "0", "0"));
	EXPECT_STREQ("divide_by_zero", calculated(builtin_decimal_rem, "1", "0"));
	EXPECT_STREQ("overflow", calculated(builtin_decimal_mul, "1e6000", "1e6000"));
}

static struct decimal random_decimal(void)
{
	char text[64];

	snprintf(text, sizeof(text), "%ld%.*lue%d", (s64)random_word() >> random_word() % 64,
		 (int)(random_word() % 2 * 15), random_word() % 1000, -(int)(random_word() % 2));
	return parsed(text);
}

/* To the bit, so the scale too; the library alone keeps the sign of a zero. */
TEST_F(decimal, quick_paths_agree_with_the_library)
{
	builtin_fn *const ours[] = { builtin_decimal_add, builtin_decimal_sub,
				     builtin_decimal_mul };
	__typeof__(bid128_add) *const theirs[] = { bid128_add, bid128_sub, bid128_mul };

	for (int i = 0; i < 60000; i++) {
		struct decimal x = random_decimal(), y = random_decimal();
		struct decimal *found = (void *)ours[i % 3](task, NULL, (u64)&x, (u64)&y, 0).value;
		_IDEC_flags flags = 0;
		BID_UINT128 expected =
			theirs[i % 3]((BID_UINT128){ { x.words[0], x.words[1] } },
				      (BID_UINT128){ { y.words[0], y.words[1] } }, 0, &flags);

		if (bid128_isZero(expected))
			expected = bid128_abs(expected);
		ASSERT_EQ(0, memcmp(&expected, found, sizeof(*found)));
		object_release(task, found);
	}
}

TEST_F(decimal, rounds_half_to_even)
{
	EXPECT_STREQ("2", calculated(builtin_decimal_round, "2.5", "0"));
	EXPECT_STREQ("2.34", with_precision("2.345", 2));
	EXPECT_STREQ("2.36", with_precision("2.355", 2));
	EXPECT_STREQ("0.00", with_precision("-0.001", 2));
	EXPECT_STREQ("7.000", with_precision("7", 3));
	EXPECT_STREQ("1.000000000000000000000000000000000",
		     with_precision("1.0000000000000000000000000000000005", -1));
	EXPECT_STREQ("1.000000000000000000000000000000001",
		     with_precision("1.00000000000000000000000000000000050000001", -1));
	EXPECT_STREQ("10.00000000000000000000000000000000",
		     with_precision("9.9999999999999999999999999999999995", -1));
	EXPECT_FALSE(decimal_parse("1e6145", 6, &(struct decimal){ 0 }));
}

TEST_F(decimal, compares_by_value)
{
	static const char *const rising[] = { "-1e30", "-2.5", "-2.4", "0",
					      "1e-40", "2.4",  "2.5",  "3" };
	struct decimal one = parsed("1.0"), same = parsed("1.000");

	for (int i = 0; i < (int)ARRAY_SIZE(rising); i++) {
		for (int j = 0; j < (int)ARRAY_SIZE(rising); j++) {
			struct decimal a = parsed(rising[i]), b = parsed(rising[j]);

			EXPECT_EQ((i > j) - (i < j), decimal_compare(&a, &b));
		}
	}
	EXPECT_EQ(0, decimal_compare(&one, &same));
}

TEST_F(decimal, converts)
{
	EXPECT_STREQ("-128", converted("-128.9", "i8"));
	EXPECT_STREQ("0", converted("-0.9", "u8"));
	EXPECT_STREQ("18446744073709551615", converted("18446744073709551615.5", "u64"));
	EXPECT_STREQ("19.99", converted("19.99", "float"));
	const char *refusal = error_name(ERROR_OUT_OF_RANGE);

	EXPECT_STREQ(refusal, converted("128", "i8"));
	EXPECT_STREQ(refusal, converted("-1", "u64"));
	EXPECT_STREQ(refusal, converted("1e39", "f32"));
	EXPECT_STREQ(refusal,
		     made_from("float", slot_from_double(KLO_KIND_FLOAT64, __builtin_inf())));
	EXPECT_STREQ("0.1", made_from("float", slot_from_double(KLO_KIND_FLOAT64, 0.1)));
	EXPECT_STREQ("-1500", made_from("f32", slot_from_double(KLO_KIND_FLOAT32, -1500)));
	EXPECT_STREQ("-9223372036854775808", made_from("int", INT64_MIN));
	EXPECT_STREQ("-1", made_from("i16", 0xffff));
}

TEST_HARNESS_MAIN
