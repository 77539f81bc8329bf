// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

struct tree {
	struct tree *left;
	long value;
	struct tree *right;
};

static struct tree *grow(long depth, long value)
{
	struct tree *tree;

	if (!depth)
		return NULL;
	tree = malloc(sizeof(*tree));
	*tree = (struct tree){ grow(depth - 1, value * 2), value, grow(depth - 1, value * 2 + 1) };
	return tree;
}

static long sum(const struct tree *tree)
{
	return tree ? sum(tree->left) + tree->value + sum(tree->right) : 0;
}

static void destroy(struct tree *tree)
{
	if (!tree)
		return;
	destroy(tree->left);
	destroy(tree->right);
	free(tree);
}

int main(void)
{
	struct tree *lasting = grow(17, 1);
	long total = 0;

	for (long half = 2; half <= 8; half++) {
		for (long round = 0; round < 1 << (21 - 2 * half); round++) {
			struct tree *tree = grow(2 * half, round % 8);

			total += sum(tree);
			destroy(tree);
		}
	}
	printf("%ld %ld\n", total, sum(lasting));
	destroy(lasting);
	return 0;
}
