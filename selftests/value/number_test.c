// SPDX-License-Identifier: MIT
/* Numbers as text, against the C library. */
#include <float.h>
#include <math.h>

#include "lib/stepper.h"
#include "value/fixture.h"
#include "value/number.h"
#include "value/shortest.h"

#include "kselftest_harness.h"

VALUE_FIXTURE(number)

static long rounds(void)
{
	return test_is_full() ? 5000000 : 50000;
}

static const char *float_text(double value)
{
	return shown(type("float"), slot_from_double(KLO_KIND_FLOAT64, value));
}

static bool reads_back(u64 digits, int exponent, double value, bool is_f32)
{
	char text[64];

	snprintf(text, sizeof(text), "%lue%d", digits, exponent);
	return (is_f32 ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

/* It reads back, no neighbour with a digit less does, and printf() finds none closer. */
static bool is_shortest(double value, bool is_f32)
{
	struct scaled found = float_shortest(value, is_f32);
	u64 shorter = found.significand / 10, nearest = 0;
	char text[64];

	if (!reads_back(found.significand, found.exponent, value, is_f32) ||
	    (shorter && (reads_back(shorter, found.exponent + 1, value, is_f32) ||
			 reads_back(shorter + 1, found.exponent + 1, value, is_f32))))
		return false;
	snprintf(text, sizeof(text), "%.*e", (int)digit_count(found.significand) - 1, value);
	for (const char *at = text; *at != 'e'; at++)
		nearest = *at == '.' ? nearest : nearest * 10 + (*at - '0');
	return nearest == found.significand ||
	       (is_f32 ? strtof(text, NULL) : strtod(text, NULL)) != value;
}

TEST_F_TIMEOUT(number, floats_are_shortest, 3600)
{
	for (long i = 0; i < rounds(); i++) {
		u64 bits = random_word() >> (i % 16 ? 1 : i % 63 + 1);
		double wide = slot_to_double(KLO_KIND_FLOAT64, bits);
		double narrow = slot_to_double(KLO_KIND_FLOAT32, bits >> 32);

		ASSERT_TRUE(!isfinite(wide) || !wide || is_shortest(wide, false))
		TH_LOG("%a", wide);
		ASSERT_TRUE(!isfinite(narrow) || !narrow || is_shortest(narrow, true))
		TH_LOG("%a", narrow);
	}
	for (int exponent = -1074; exponent < 1024; exponent++) {
		ASSERT_TRUE(is_shortest(ldexp(1, exponent), false)) TH_LOG("2^%d", exponent);
	}
	for (int exponent = -149; exponent < 128; exponent++) {
		ASSERT_TRUE(is_shortest(ldexp(1, exponent), true)) TH_LOG("2^%d", exponent);
	}
}

TEST_F(number, floats_print)
{
	EXPECT_STREQ("0.0", float_text(0));
	EXPECT_STREQ("-0.0", float_text(-0.0));
	EXPECT_STREQ("100.0", float_text(100));
	EXPECT_STREQ("0.30000000000000004", float_text(0.1 + 0.2));
	EXPECT_STREQ("0.0001", float_text(1e-4));
	EXPECT_STREQ("-1.5e-7", float_text(-1.5e-7));
	EXPECT_STREQ("1000000000000000.0", float_text(1e15));
	EXPECT_STREQ("1e23", float_text(1e23));
	EXPECT_STREQ("1.7976931348623157e308", float_text(DBL_MAX));
	EXPECT_STREQ("5e-324", float_text(DBL_TRUE_MIN));
	EXPECT_STREQ("-inf", float_text(-INFINITY));
	EXPECT_STREQ("NaN", float_text(-NAN));
	EXPECT_STREQ("0.1", shown(type("f32"), slot_from_double(KLO_KIND_FLOAT32, 0.1)));
}

TEST_F_TIMEOUT(number, fixed_digits_are_printfs, 3600)
{
	for (long i = 0; i < rounds(); i++) {
		/* Few bits make exact ties. */
		double value = ldexp((double)((s64)random_word() >> i % 64), (int)(i % 190) - 150);
		int precision = i % 1000 ? (int)(random_word() % 24) : 1200;
		char expected[1600];
		struct text text;

		text_init(&text);
		text_add_fixed(&text, value, precision);
		text_add_byte(&text, '\0');
		snprintf(expected, sizeof(expected), "%.*f", precision, value);
		ASSERT_STREQ(expected, text.bytes);
		text_free(&text);
	}
}

TEST_F_TIMEOUT(number, integers_print_and_parse, 3600)
{
	const struct klo_type *integer = type("int");

	for (long i = 0; i < rounds() / 10; i++) {
		s64 value = i < 57 ? (s64)powers_of_ten[i / 3] + i % 3 - 1 :
				     (s64)random_word() >> i % 64;
		char text[32];

		snprintf(text, sizeof(text), "%ld", value);
		ASSERT_STREQ(text,
			     consumed("str", builtin_to_str(task, integer, value, 0, 0).value));
		ASSERT_EQ(value, (s64)on_strings(builtin_parse_int, "str", text, NULL).value);
	}
	EXPECT_STREQ("-9223372036854775808", shown(integer, INT64_MIN));
	EXPECT_STREQ("18446744073709551615", shown(type("u64"), UINT64_MAX));
	EXPECT_STREQ("-128", shown(type("i8"), 0x80));
	EXPECT_EQ(BIT(63),
		  on_strings(builtin_parse_int, "str", "-9223372036854775808", NULL).value);
	EXPECT_EQ(7U, on_strings(builtin_parse_int, "str", "+00000000000000000000007", NULL).value);
}

TEST_F(number, what_is_no_number_is_null)
{
	static const char *const neither[] = { "",   "-",   ".",  " 1",	 "1 ",	"1x",	"0x10",
					       "1e", "1e+", "e5", "--1", "1_0", "1..2", "nanx" };
	static const char *const no_int[] = { "1.0", "9223372036854775808", "-9223372036854775809",
					      "18446744073709551617" };

	for (size_t i = 0; i < ARRAY_SIZE(neither); i++) {
		EXPECT_EQ(1, on_strings(builtin_parse_int, "str", neither[i], NULL).status);
		EXPECT_EQ(1, on_strings(builtin_parse_float, "str", neither[i], NULL).status);
		EXPECT_EQ(1, on_strings(builtin_parse_decimal, "str", neither[i], NULL).status);
	}
	for (size_t i = 0; i < ARRAY_SIZE(no_int); i++)
		EXPECT_EQ(1, on_strings(builtin_parse_int, "str", no_int[i], NULL).status);
}

TEST_F_TIMEOUT(number, floats_parse_as_strtod_does, 3600)
{
	static const char *const odd[] = {
		"1.",	     ".5",  "-0",  "1e999",	      "1e-99999999999999999999",
		"-Infinity", "inf", "NaN", "9007199254740993"
	};

	for (long i = 0; i < rounds() / 5; i++) {
		char text[64];

		if (i < (long)ARRAY_SIZE(odd))
			snprintf(text, sizeof(text), "%s", odd[i]);
		else
			snprintf(text, sizeof(text), "%ld.%lue%d", (s64)random_word() >> i % 64,
				 random_word() % 1000, (int)(random_word() % 50) - 25);
		ASSERT_EQ(slot_from_double(KLO_KIND_FLOAT64, strtod(text, NULL)),
			  on_strings(builtin_parse_float, "str", text, NULL).value)
		TH_LOG("%s", text);
	}
}

TEST_HARNESS_MAIN
