// SPDX-License-Identifier: MIT
/*
 * An order book that processes share. Each event takes the lock, adds or cancels a price level, and
 * reads the best price. The figure is the time for one event.
 */
#include <err.h>
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/containers/interprocess.h"
#include "bench/containers/rounds.h"

#define STEPS 200000
#define LMDB_STEPS 20000
#define BOOST_BYTES (256 << 20)
/* Resting prices lie below this, and the others from it up. */
#define TOUCH (1L << 31)

static const char script[] =
	"fn price_of(n: int, mask: int) -> int {\n"
	"    let x = (n *% 0x2545f491) & mask;\n"
	"    ((x ^ (x >> 7)) *% 0x4f6cdd1d) & mask\n"
	"}\n"
	"fn make_book(resting: int, live: int, mask: int, processes: int)\n"
	"    -> fn(int, int, int) -> int {\n"
	"    var book: sorted_map<int, int> = sorted_map();\n"
	"    for n in 0..resting { book[price_of(n, 0x7fffffff)] = 1; }\n"
	"    for n in 0..live { book[0x80000000 + price_of(n, mask)] = 1; }\n"
	"    |index, first, end| {\n"
	"        var sum = 0;\n"
	"        for step in first..end {\n"
	"            let n = step * processes + index;\n"
	"            let added = 0x80000000 + price_of(n + live, mask);\n"
	"            let cancelled = 0x80000000 + price_of(n, mask);\n"
	"            sum += lock book { book[added] = step; book.last_key()! };\n"
	"            sum += lock book { book.remove(cancelled); book.last_key()! };\n"
	"        }\n"
	"        sum\n"
	"    }\n"
	"}\n";

/* The @live levels come and go at random, among @mask + 1 prices above the @resting ones. */
static const struct load {
	const char *name;
	s64 resting, live, mask;
} loads[] = {
	{ "100 levels", 0, 100, TOUCH - 1 },
	{ "10,000 levels", 0, 10000, TOUCH - 1 },
	{ "1,000,000 levels", 0, 1000000, TOUCH - 1 },
	{ "100 levels above 100,000 that rest", 100000, 100, 4095 },
}, *load;

static char lmdb_path[] = "/dev/shm/klosure-bench-XXXXXX";
static struct klo_value book;
static MDB_env *store;
static MDB_dbi database;

/* No two numbers up to @mask have one price. */
static s64 price_of(u64 n, s64 mask)
{
	const u64 x = n * 0x2545f491 & mask;

	return (s64)((x ^ x >> 7) * 0x4f6cdd1d & mask);
}

static void fill(s64 (*add)(s64 price, s64 quantity))
{
	for (s64 n = 0; n < load->resting; n++)
		add(price_of(n, TOUCH - 1), 1);
	for (s64 n = 0; n < load->live; n++)
		add(TOUCH + price_of(n, load->mask), 1);
}

static __always_inline void trade(unsigned int index, s64 (*add)(s64 price, s64 quantity),
				  s64 (*cancel)(s64 price))
{
	s64 sum = 0;

	session_start();
	for (s64 step = this_round.first; step < this_round.end; step++) {
		const s64 n = step * this_round.processes + index;

		sum += add(TOUCH + price_of(n + load->live, load->mask), step);
		sum += cancel(TOUCH + price_of(n, load->mask));
	}
	rounds_add(sum);
}

static void prepare_script(unsigned int processes)
{
	const struct klo_value args[] = { klo_int(load->resting), klo_int(load->live),
					  klo_int(load->mask), klo_int(processes) };

	rounds_make_work("make_book", args, ARRAY_SIZE(args));
}

static s64 commit_with_best(void)
{
	struct klo_value best;

	must(klo_last_key(task, book, &best));
	must(klo_commit(task));
	return klo_as_int(best);
}

static s64 add_from_c(s64 price, s64 quantity)
{
	must(klo_begin(task, &book, 1, KLO_FOREVER));
	must(klo_set(task, &book, klo_int(price), klo_int(quantity)));
	return commit_with_best();
}

static s64 cancel_from_c(s64 price)
{
	must(klo_begin(task, &book, 1, KLO_FOREVER));
	must(klo_delete(task, &book, klo_int(price), NULL));
	return commit_with_best();
}

static void prepare_c(unsigned int processes)
{
	(void)processes;
	must(klo_map_new(task, klo_type_from(task, "cell<sorted_map<int, int>>"), &book));
	must(klo_publish(task, "work", book));
	fill(add_from_c);
	klo_release(task, book);
}

static void trade_from_c(unsigned int index)
{
	book = session_lookup("work");
	trade(index, add_from_c, cancel_from_c);
}

static void prepare_boost(unsigned int processes)
{
	static pthread_mutex_t *mutex;
	static void *memory;

	(void)processes;
	memory = memory ?: measure_shared(BOOST_BYTES);
	mutex = mutex ?: measure_shared(sizeof(*mutex));
	session_mutex_init(mutex, true);
	boost_reset(memory, BOOST_BYTES, mutex);
	fill(boost_book_add);
}

static void trade_in_boost(unsigned int index)
{
	trade(index, boost_book_add, boost_book_cancel);
}

static void lmdb_check(int error)
{
	if (error)
		errx(1, "LMDB: %s", mdb_strerror(error));
}

static void lmdb_open(bool empties)
{
	MDB_txn *transaction;

	lmdb_check(mdb_env_create(&store));
	lmdb_check(mdb_env_set_mapsize(store, 1 << 30));
	lmdb_check(mdb_env_open(store, lmdb_path, MDB_NOSYNC | MDB_WRITEMAP | MDB_NOTLS, 0600));
	lmdb_check(mdb_txn_begin(store, NULL, 0, &transaction));
	lmdb_check(mdb_dbi_open(transaction, NULL, MDB_INTEGERKEY, &database));
	if (empties)
		lmdb_check(mdb_drop(transaction, database, 0));
	lmdb_check(mdb_txn_commit(transaction));
}

/* With no @quantity, it cancels. */
static s64 lmdb_event(s64 price, s64 *quantity)
{
	MDB_val key = { sizeof(price), &price }, value = { sizeof(*quantity), quantity };
	MDB_txn *transaction;
	MDB_cursor *cursor;

	lmdb_check(mdb_txn_begin(store, NULL, 0, &transaction));
	lmdb_check(quantity ? mdb_put(transaction, database, &key, &value, 0) :
			      mdb_del(transaction, database, &key, NULL));
	lmdb_check(mdb_cursor_open(transaction, database, &cursor));
	lmdb_check(mdb_cursor_get(cursor, &key, &value, MDB_LAST));
	__builtin_memcpy(&price, key.mv_data, sizeof(price));
	lmdb_check(mdb_txn_commit(transaction));
	return price;
}

static s64 add_in_lmdb(s64 price, s64 quantity)
{
	return lmdb_event(price, &quantity);
}

static s64 cancel_in_lmdb(s64 price)
{
	return lmdb_event(price, NULL);
}

static void prepare_lmdb(unsigned int processes)
{
	(void)processes;
	lmdb_open(true);
	fill(add_in_lmdb);
	mdb_env_close(store);
}

static void trade_in_lmdb(unsigned int index)
{
	lmdb_open(false);
	trade(index, add_in_lmdb, cancel_in_lmdb);
	mdb_env_close(store);
}

static const struct contender {
	const char *who;
	void (*prepare)(unsigned int processes);
	void (*work)(unsigned int index);
	s64 steps;
} contenders[] = {
	{ "klosure (script)", prepare_script, rounds_work_in_script, STEPS },
	{ "klosure (C)", prepare_c, trade_from_c, STEPS },
	{ "Boost.Interprocess map", prepare_boost, trade_in_boost, STEPS },
	{ "LMDB", prepare_lmdb, trade_in_lmdb, LMDB_STEPS },
};

static void measure_row(char **argv, unsigned int processes)
{
	char row[128];
	s64 agreed = 0;

	snprintf(row, sizeof(row), "order book event, %s, %s", load->name,
		 processes == 1 ? "1 process" : "2 processes");
	for (const struct contender *c = contenders; c < contenders + ARRAY_SIZE(contenders); c++) {
		s64 sum;

		if (!rounds_wanted(argv, row, c->who))
			continue;
		c->prepare(processes);
		sum = rounds_measure(row, c->who, processes, c->steps, 2, c->work);
		if (processes > 1 || c->steps != STEPS)
			continue;
		if (agreed && sum != agreed)
			errx(1, "%s saw other best prices", c->who);
		agreed = sum;
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	session_open();
	session_publish_function(script, "make_book");
	if (!mkdtemp(lmdb_path))
		err(1, "%s", lmdb_path);
	for (load = loads; load < loads + ARRAY_SIZE(loads); load++) {
		measure_row(argv, 1);
		measure_row(argv, 2);
	}
	if (!chdir(lmdb_path) && !unlink("data.mdb"))
		unlink("lock.mdb");
	if (rmdir(lmdb_path))
		warn("%s", lmdb_path);
	klo_detach(task);
	return 0;
}
