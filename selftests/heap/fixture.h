/* SPDX-License-Identifier: MIT */
/* A heap with nothing above it, and a few types. A failure in any of these ends the test. */
#ifndef KLO_SELFTESTS_HEAP_FIXTURE_H
#define KLO_SELFTESTS_HEAP_FIXTURE_H

#include "heap/alloc.h"
#include "heap/collect/collector.h"
#include "heap/transfer.h"

#define MB (1UL << 20)
#define BYTES_HEADER HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1)

struct node {
	struct node *left;
	struct node *right;
	u64 value;
};

/* The header above the heap's. */
struct test_header {
	void *roots[8];
	u64 words[8];
};

struct test_heap {
	struct heap heap;
	struct test_header *header;
	int fd;
	u32 member;
	const struct klo_type *integer;
	const struct klo_type *node; /* struct Node { left: Node?, right: Node?, value: int } */
	const struct klo_type *nodes;
	const struct klo_type *function;
	const struct klo_type *cell;	 /* of a function */
	const struct klo_type *captures; /* of such a cell */
};

extern struct test_heap test;

struct heap_config test_config(int fd);

/* Makes the heap, with one running task. */
struct klo_task *test_open(u64 cap);
/* Checks that the heap is sound and has no leak. Returns NULL, or what is wrong. */
const char *test_faults(struct klo_task *task);
void test_close(struct klo_task *task);

struct klo_task *test_attach(void);
void test_detach(struct klo_task *task);
/* In a forked child: joins as a new process. */
struct klo_task *test_rejoin(void);
void test_recover(struct klo_task *task);

/* Interns Node, Node? and [Node], listed in one of two orders, and gives [Node]. */
const struct klo_type *test_intern_nodes(struct klo_task *task, const char *name, bool reversed);
const struct klo_type *test_unpinned_nodes(struct klo_task *task, const char *name);
/* Counts the ids and granules that are taken. */
u32 test_type_bits(void);
const struct klo_type *test_record(struct klo_task *task, u8 form, const char *name, u32 count,
				   const struct type_member *members);
/* Until this is called, the run has no type that can be in a cycle. */
void test_allow_cycles(struct klo_task *task);

/* These take their arguments' shares, and return NULL if the heap is full. */
struct node *node_new(struct klo_task *task, struct node *left, struct node *right, u64 value);
struct node *tree_new(struct klo_task *task, u32 depth);
struct node *list_new(struct klo_task *task, u64 length);
struct array *nodes_new(struct klo_task *task, u64 length);
/* A closure that captures the cell that holds it, with one share for the caller. */
struct closure *cycle_new(struct klo_task *task);

/* Counts the nodes of a tree from tree_new(), or gives 0 if it is damaged. */
u64 tree_size(const struct node *tree, u32 depth);

struct heap_stats test_stats(void);
u64 test_objects(const struct klo_type *type);

#endif
