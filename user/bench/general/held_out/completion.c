// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

/* The root is node 0, so a link of 0 leads nowhere. */
struct node {
	unsigned char letter;
	long child, sibling, uses;
};

struct trie {
	struct node *nodes;
	long count, room;
};

static long child_of(const struct node *nodes, long parent, unsigned char letter)
{
	long at = nodes[parent].child;

	while (at && nodes[at].letter != letter)
		at = nodes[at].sibling;
	return at;
}

static void learn(struct trie *trie, const unsigned char *word, long length)
{
	long at = 0;

	for (long i = 0; i < length; i++) {
		long next = child_of(trie->nodes, at, word[i]);

		if (!next) {
			if (trie->count == trie->room) {
				struct node *grown =
					realloc(trie->nodes, 2 * trie->room * sizeof(*grown));

				if (!grown)
					abort();
				trie->nodes = grown;
				trie->room *= 2;
			}
			next = trie->count++;
			trie->nodes[next] = (struct node){ word[i], 0, trie->nodes[at].child, 0 };
			trie->nodes[at].child = next;
		}
		at = next;
	}
	trie->nodes[at].uses++;
}

static long most_used(const struct node *nodes, long root)
{
	long best = root;

	for (long at = nodes[root].child; at; at = nodes[at].sibling) {
		long found = most_used(nodes, at);

		if (nodes[found].uses > nodes[best].uses)
			best = found;
	}
	return best;
}

static long suggest(const struct node *nodes, const unsigned char *word, long typed)
{
	long at = 0;

	for (long i = 0; i < typed; i++) {
		at = child_of(nodes, at, word[i]);
		if (!at)
			return 0;
	}
	return most_used(nodes, at);
}

int main(void)
{
	struct trie trie = { calloc(1, sizeof(struct node)), 1, 1 };
	long seed = 1, uses = 0;

	for (long n = 0; n < 400000; n++) {
		unsigned char word[8] = { 0 };
		long length = 4 + n % 4;

		for (long i = 0; i < length; i++) {
			seed = seed * 48271 % 2147483647;
			word[i] = 'a' + seed % 26 * (seed / 32 % 26) / 40;
		}
		if (n % 16 == 0) {
			long found = suggest(trie.nodes, word, 4);

			if (found)
				uses += trie.nodes[found].uses;
		}
		learn(&trie, word, length);
	}
	printf("%ld %ld\n", trie.count, uses);
	free(trie.nodes);
	return 0;
}
