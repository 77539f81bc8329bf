// SPDX-License-Identifier: MIT
/*
 * Which programs copy, by the run's own count. Each does N steps on a value of about N elements, so a
 * copy at each step would come to hundreds of megabytes.
 */
#include <stdio.h>

#include "host.h"
#include "kselftest_harness.h"

#define N 5000
/* A copy or two of the whole, and no more, is linear. */
#define LINEAR_BYTES (64UL * N)

static struct klo_stats *stats;

FIXTURE(copies){};

FIXTURE_VARIANT(copies)
{
	enum klo_engine engine;
};

FIXTURE_VARIANT_ADD(copies, machine_code){ KLO_ENGINE_AUTO };
FIXTURE_VARIANT_ADD(copies, interpreter){ KLO_ENGINE_INTERPRETER };

FIXTURE_SETUP(copies)
{
	must(klo_open(NULL, &task));
	must(klo_use_engine(task, variant->engine));
}

FIXTURE_TEARDOWN(copies)
{
	klo_stats_free(stats);
	klo_detach(task);
}

/* The source has `n`, and its first line is line 1. share(f) makes shared what `f` captures. */
static uint64_t bytes_copied_by(const char *source)
{
	uint64_t bytes = 0;
	char *whole;

	must(asprintf(&whole, "let n = %d; fn share<F>(f: F) { publish(\"f\", f); } %s", N,
		      source));
	scripted(whole, NULL);
	free(whole);
	must(klo_stat(task, &stats));
	for (size_t i = 0; i < stats->copy_count; i++)
		bytes += stats->copies[i].bytes;
	return bytes;
}

#define LINEAR(name, source)                                      \
	TEST_F(copies, name)                                      \
	{                                                         \
		EXPECT_GE(LINEAR_BYTES, bytes_copied_by(source)); \
	}

LINEAR(none_for_a_callee_that_makes_a_closure,
       "fn put(inout m: map<int, [int]>, inout log: [int], k: int) {\n"
       "    m[k] = (m.get(k) ?? []).filter(|x| x > k - 5); m[k].push(k); log.push(k);\n"
       "}\n"
       "var m: map<int, [int]> = map(); var log: [int] = [];\n"
       "let p = |i: int| lock m { put(&m, &log, i); }; share(p);\n"
       "for i in 0..n { p(i); } assert(m.len() == n);")

LINEAR(none_for_a_recursive_callee,
       "fn find(inout p: [int], x: int) -> int { if p[x] != x { p[x] = find(&p, p[x]); } p[x] }\n"
       "var p = [0; n]; for i in 0..n { p[i] = i; }\n"
       "let u = |a: int, b: int| lock p { let x = find(&p, a); let y = find(&p, b); p[x] = y; };\n"
       "for i in 0..n { u(i, (i * 7) % n); }")

LINEAR(none_for_a_closure_that_is_not_known,
       "var xs = [0; n]; share(|| xs.len());\n"
       "let steps = [|inout xs: [int], i: int| { xs[i] = i; }, |inout xs: [int], i: int| xs.push(i)];\n"
       "for i in 0..n { lock xs { steps[i % 2](&xs, i); } } assert(xs.len() == n + n / 2);")

LINEAR(none_for_a_callee_that_locks_and_catches,
       "var xs = [0; n]; var calls = 0; share(|| xs.len() + calls);\n"
       "let set = |inout xs: [int], i: int| { try { lock calls { calls += 1; xs[i] = i; } } catch e {} };\n"
       "for i in 0..n { lock xs { set(&xs, i); } } assert(xs[n - 1] == n - 1);")

LINEAR(none_to_read_what_the_block_has_changed,
       "fn any_set(xs: [int]) -> bool { for x in xs { if x > 0 { return true; } } false }\n"
       "fn set(inout xs: [int], i: int) { xs[i] = 1; assert(any_set(xs)); xs[i] = 2; }\n"
       "var xs = [0; n]; share(|| xs.len());\n"
       "let last = |all: [int]| all[all.len() - 1];\n"
       "lock xs { for i in 0..n { set(&xs, i); xs[i] += last(xs); for x in xs { break; } } }")

LINEAR(none_to_undo_a_read_that_the_error_ends,
       "fn check(xs: [int]) { for x in xs { assert(x == 0); } }\n"
       "var xs = [0; n]; share(|| xs.len());\n"
       "for i in 0..n { try { lock xs { xs[0] = 1; let all = xs; check(all); } } catch e {} }")

LINEAR(none_to_begin_a_walk, "var m: map<int, int> = map(); for i in 0..n { m[i] = i; }\n"
			     "var t = 0; for i in 0..n { for k, _ in m { t += k; break; } }")

LINEAR(none_for_the_forms_that_the_manual_recommends,
       "struct Inner { xs: [int] } struct Outer { b: Inner }\n"
       "fn f(inout xs: [int]) { xs.push(1); }\n"
       "var m: map<int, [int]> = map(); var a = Outer { b: Inner { xs: [] } };\n"
       "for i in 0..n { m.entry(1, []).push(i); m[1].push(i); f(&a.b.xs); }")

TEST_F(copies, none_for_a_long_callee)
{
	char *source;
	size_t length;
	FILE *text = open_memstream(&source, &length);

	fputs("struct B { orders: [int], stats: map<int, int> }\n"
	      "fn place(inout b: B, id: int) { b.orders.push(id);\n",
	      text);
	for (int i = 2; i < 82; i++)
		fprintf(text, "if id %% %d == 0 { b.stats[%d] = (b.stats.get(%d) ?? 0) + 1; }\n", i,
			i, i);
	fputs("} var b = B { orders: [], stats: map() };\n"
	      "let f = |i: int| lock b { place(&b, i); }; for i in 0..n { f(i); }",
	      text);
	fclose(text);
	EXPECT_GE(LINEAR_BYTES, bytes_copied_by(source));
	free(source);
}

TEST_F(copies, each_large_one_is_charged_to_its_line)
{
	bytes_copied_by("fn with(xs: [int], i: int) -> [int] { var ys = xs;\n"
			"    ys[i] = i; ys }\n"
			"var xs = [0; n]; var m: map<int, [int]> = map(); m[0] = [0; 2 * n];\n"
			"for i in 0..30 { lock xs { xs = with(xs, i); } }\n"
			"for i in 0..20 { var level = m[0];\n"
			"    level.push(i);\n"
			"    m[0] = level; }\n"
			"for i in 0..3 { xs.sort_by(|a, b| a > b); }");
	ASSERT_EQ(3, stats->copy_count);
	EXPECT_EQ(6, stats->copies[0].line);
	EXPECT_EQ(20, stats->copies[0].count);
	EXPECT_LE(20UL * 16 * N, stats->copies[0].bytes);
	EXPECT_EQ(2, stats->copies[1].line);
	EXPECT_EQ(30, stats->copies[1].count);
	EXPECT_EQ(8, stats->copies[2].line);
	EXPECT_NE(0, strlen(stats->copies[0].file));
}

TEST_F(copies, small_ones_are_sampled)
{
	bytes_copied_by("var m: map<int, [int]> = map(); m[0] = [0; 50];\n"
			"for i in 0..n { var level = m[0]; level[0] = i; m[0] = level; }");
	ASSERT_EQ(1, stats->copy_count);
	EXPECT_EQ(2, stats->copies[0].line);
	EXPECT_LT(N * 9 / 10, stats->copies[0].count);
	EXPECT_GE(N, stats->copies[0].count);
}

TEST_F(copies, those_of_c_have_no_line)
{
	struct klo_value array, held;
	void *data;

	must(klo_buffer_new(task, type("[int]"), N, &array, &data));
	must(klo_hold(task, array, &held));
	must(klo_set(task, &array, klo_int(0), klo_int(1)));
	must(klo_stat(task, &stats));
	ASSERT_EQ(1, stats->copy_count);
	EXPECT_EQ(0, stats->copies[0].line);
	EXPECT_STREQ("", stats->copies[0].file);
}

TEST_HARNESS_MAIN
