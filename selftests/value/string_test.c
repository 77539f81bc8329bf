// SPDX-License-Identifier: MIT
#include "value/fixture.h"
#include "value/place.h"

#include "kselftest_harness.h"

VALUE_FIXTURE(string)

static const char *gives(builtin_fn *builtin, const char *type_text, const char *a, const char *b)
{
	return consumed(type_text, on_strings(builtin, type_text, a, b).value);
}

/* What follows the NUL is spoilt, since nothing may depend on it. */
static struct string *random_string(size_t length)
{
	struct string *string = string_alloc(task, length);

	for (size_t i = 0; i <= (length | 7); i++)
		string->bytes[i] = (char)(i > length	     ? random_word() :
					  random_word() % 40 ? 'a' :
							       0xc3);
	string->bytes[length] = '\0';
	return string;
}

TEST_F(string, compares_by_bytes)
{
	for (int i = 0; i < 100000; i++) {
		struct string *a = random_string(random_word() % 50);
		ROOT_GUARD(task, a);
		struct string *b = random_string(i % 2 ? a->length : random_word() % 50);
		int expected = strcmp(a->bytes, b->bytes), found = string_compare(a, b);

		ASSERT_EQ((expected > 0) - (expected < 0), (found > 0) - (found < 0));
		ASSERT_EQ(!expected, string_equal(a, b));
		ASSERT_EQ(!strncmp(a->bytes, b->bytes, b->length),
			  (int)builtin_str_starts_with(task, NULL, (u64)a, (u64)b, 0).value);
		object_release(task, a);
		object_release(task, b);
	}
}

TEST_F(string, splits)
{
	EXPECT_STREQ("[\"\", \"a\", \"\", \"b\", \"\"]",
		     gives(builtin_str_split, "[str]", ",a,,b,", ","));
	EXPECT_STREQ("[\"\"]", gives(builtin_str_split, "[str]", "", ","));
	EXPECT_STREQ("[\"\", \"a\"]", gives(builtin_str_split, "[str]", "aaa", "aa"));
	EXPECT_STREQ("[\"\", \"é\", \"x\", \"\"]", gives(builtin_str_split, "[str]", "éx", ""));
	EXPECT_STREQ("[\"\", \"\"]", gives(builtin_str_split, "[str]", "", ""));
	EXPECT_STREQ("[\"a\", \"b\", \"c\", \"d\", \"e\", \"f\", \"é\"]",
		     gives(builtin_str_words, "[str]", " a\tb\n c\u3000d e f é ", NULL));
	EXPECT_STREQ("[]", gives(builtin_str_words, "[str]", "  ", NULL));
	EXPECT_STREQ("['a', 'é', '€', '😀']", gives(builtin_str_chars, "[char]", "aé€😀", NULL));
}

/* Long enough for the paths that go a word at a time. */
TEST_F(string, splits_and_changes_case_in_long_text)
{
	EXPECT_STREQ(
		"[\"a\", \"seventh\", \"eighth!!\", \"caf\u00e9s\", \"fifteen-letters\", \"x\\u{1}y\", "
		"\"sixteen--letters\", \"and\", \"the-last-of-them-all\"]",
		gives(builtin_str_words, "[str]",
		      "a seventh\teighth!!  caf\u00e9s\u2003fifteen-letters x\001y sixteen--letters\nand "
		      "the-last-of-them-all",
		      NULL));
	EXPECT_STREQ(
		"[\"\", \"one\", \"\", \"exactly8\", \"more than sixteen bytes\"]",
		gives(builtin_str_split, "[str]", ",one,,exactly8,more than sixteen bytes", ","));
	EXPECT_STREQ(
		"@AZ[`AZ{ \u00c9 LONG STRASSE AND MORE",
		gives(builtin_str_upper, "str", "@AZ[`az{ \u00e9 long stra\u00dfe and more", NULL));
	EXPECT_STREQ("after a\u03c2 and \u03c3 alone, to the end",
		     gives(builtin_str_lower, "str", "AFTER A\u03a3 AND \u03a3 ALONE, TO THE END",
			   NULL));
}

TEST_F(string, trims_and_changes_case)
{
	EXPECT_STREQ("é x", gives(builtin_str_trim, "str", "\u00a0 é x\r\n\u2003", NULL));
	EXPECT_STREQ("", gives(builtin_str_trim, "str", " \t", NULL));
	EXPECT_STREQ("@AZ[`AZ{ 09 WORDS",
		     gives(builtin_str_upper, "str", "@AZ[`az{ 09 words", NULL));
	EXPECT_STREQ("@az[`az{", gives(builtin_str_lower, "str", "@AZ[`az{", NULL));
	EXPECT_STREQ("STRASSE É FI", gives(builtin_str_upper, "str", "straße é ﬁ", NULL));
	EXPECT_STREQ("οδυσσευς σ é", gives(builtin_str_lower, "str", "ΟΔΥΣΣΕΥΣ Σ É", NULL));
}

TEST_F(string, slices_only_between_characters)
{
	u64 text = str("aéb");
	ROOT_GUARD(task, text);

	EXPECT_STREQ("é", consumed("str", builtin_str_slice(task, NULL, text, 1, 3).value));
	EXPECT_STREQ("", consumed("str", builtin_str_slice(task, NULL, text, 4, 4).value));
	EXPECT_EQ(-ERANGE, builtin_str_slice(task, NULL, text, 0, 2).status);
	EXPECT_EQ(-ERANGE, builtin_str_slice(task, NULL, text, 0, 5).status);
	EXPECT_EQ(-ERANGE, builtin_str_slice(task, NULL, text, -1, 1).status);
	EXPECT_EQ(-ERANGE, builtin_str_slice(task, NULL, text, 3, 1).status);
	object_release(task, (void *)text);
}

TEST_F(string, appends_in_place_and_to_itself)
{
	u64 text = str("ab"), piece = 0, moves = 0;
	struct place place = place_of_local(&text);
	ROOT_GUARD(task, text);
	ROOT_GUARD(task, piece);

	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, builtin_str_append(task, NULL, (u64)&place, text, 0).status);
	EXPECT_STREQ("abababababababab", shown(type("str"), text));
	piece = str("xyz");
	for (int i = 0; i < 100000; i++) {
		u64 before = text;

		ASSERT_EQ(0, builtin_str_append(task, NULL, (u64)&place, piece, 0).status);
		moves += text != before;
	}
	EXPECT_LT(moves, 20U);
	EXPECT_EQ(300016U, strlen(consumed("str", text)));
	object_release(task, (void *)piece);
}

TEST_F(string, outside_text_becomes_utf8)
{
	const char bad[] = "a\xff\xed\xa0\x80é\xc3";

	EXPECT_STREQ("a����é�", consumed("str", (u64)string_new_lossy(task, bad, strlen(bad))));
}

TEST_HARNESS_MAIN
