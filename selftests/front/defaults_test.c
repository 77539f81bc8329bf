// SPDX-License-Identifier: MIT
/* A tree lists a function for the default of each field, also of a struct that nothing uses. */
#include <stdlib.h>
#include <string.h>

#include "front/front.h"
#include "heap/kind.h"

#include "kselftest_harness.h"

TEST(each_default_is_listed)
{
	static const char source[] =
		"struct Unused { id: int, size: u8 = 6 * 7, tags: [str] = [] }";
	const struct tree_default *defaults;
	const struct tree_function *size;
	char *diagnostics;
	struct tree *tree;

	ASSERT_EQ(0, front_compile("test.klo", source, strlen(source), &tree, &diagnostics));
	ASSERT_EQ(2, tree->defaults.count);
	defaults = tree_section(tree, defaults, struct tree_default);
	EXPECT_STREQ("Unused", tree_string(tree, defaults[0].record));
	EXPECT_STREQ("size", tree_string(tree, defaults[0].field));
	EXPECT_STREQ("tags", tree_string(tree, defaults[1].field));
	size = tree_function(tree, defaults[0].function);
	EXPECT_EQ(0, size->parameter_count + size->capture_count);
	EXPECT_EQ(KLO_KIND_UINT8, tree_type(tree, size->result)->kind);
	EXPECT_EQ(42, tree_body(tree, size)->bits);
	free(tree);
}

TEST_HARNESS_MAIN
