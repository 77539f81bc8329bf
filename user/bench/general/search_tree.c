// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
	struct node *left, *right;
	long key;
};

static struct node *insert(struct node *tree, long key)
{
	if (!tree) {
		tree = malloc(sizeof(*tree));
		*tree = (struct node){ .key = key };
	} else if (key < tree->key) {
		tree->left = insert(tree->left, key);
	} else if (key > tree->key) {
		tree->right = insert(tree->right, key);
	}
	return tree;
}

static bool has(const struct node *tree, long key)
{
	while (tree && tree->key != key)
		tree = key < tree->key ? tree->left : tree->right;
	return tree;
}

static long count_between(const struct node *tree, long low, long high)
{
	if (!tree)
		return 0;
	if (tree->key < low)
		return count_between(tree->right, low, high);
	if (tree->key > high)
		return count_between(tree->left, low, high);
	return 1 + count_between(tree->left, low, high) + count_between(tree->right, low, high);
}

static void destroy(struct node *tree)
{
	if (!tree)
		return;
	destroy(tree->left);
	destroy(tree->right);
	free(tree);
}

int main(void)
{
	long seed = 1, found = 0, near = 0;

	for (long round = 0; round < 70; round++) {
		struct node *tree = NULL;

		for (long i = 0; i < 10000; i++) {
			seed = seed * 48271 % 2147483647;
			tree = insert(tree, seed % 50000);
		}
		for (long i = 0; i < 10000; i++) {
			long key;

			seed = seed * 48271 % 2147483647;
			key = seed % 50000;
			found += has(tree, key);
			near += count_between(tree, key, key + 50);
		}
		destroy(tree);
	}
	printf("%ld %ld\n", found, near);
	return 0;
}
