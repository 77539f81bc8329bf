// SPDX-License-Identifier: MIT
/* Processes get one key of a shared map and update another. The figure is the time for one pair. */
#include <err.h>
#include <lmdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/api/session.h"

#define KEYS 16384
#define SLOT_BITS 15
#define ROUNDS 5

static const char script[] = "fn make_map() -> fn(int, int) -> int {\n"
			     "    var counts: map<int, int> = map();\n"
			     "    for key in 0..16384 { counts[key] = 0; }\n"
			     "    |start, pairs| {\n"
			     "        var seed = start;\n"
			     "        var sum = 0;\n"
			     "        for i in 0..pairs {\n"
			     "            seed = (seed * 1103515245 + 12345) & 0x7fffffff;\n"
			     "            sum += counts[seed >> 17];\n"
			     "            counts[seed >> 3 & 16383] += 1;\n"
			     "        }\n"
			     "        sum\n"
			     "    }\n"
			     "}\n";

static struct table {
	pthread_mutex_t mutex;
	struct slot {
		s64 key_plus_one;
		s64 value;
	} slots[1 << SLOT_BITS];
} * table;

static char lmdb_path[] = "/dev/shm/klosure-bench-XXXXXX";
static s64 pairs;
static volatile s64 sink;

/* The script's sequence of keys. */
#define for_each_pair(index, read, written)                                      \
	for (s64 left = pairs, seed = (index), read, written;                    \
	     seed = (seed * 1103515245 + 12345) & 0x7fffffff, read = seed >> 17, \
		 written = seed >> 3 & (KEYS - 1), left--;)

static void use_from_script(unsigned int index)
{
	struct klo_value use = session_lookup("use"), args[] = { klo_int(index), klo_int(0) };

	must(klo_call(task, use, args, 2, NULL));
	args[1] = klo_int(pairs);
	session_start();
	must(klo_call(task, use, args, 2, NULL));
}

static void use_from_c(unsigned int index)
{
	struct klo_value map = session_lookup("map"), value;

	session_start();
	for_each_pair(index, read, written) {
		must(klo_get(task, map, klo_int(read), &value));
		sink = klo_as_int(value);
		must(klo_add(task, &map, klo_int(written), 1, NULL));
	}
}

static s64 table_add(s64 key, s64 amount)
{
	u64 at = key * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
	s64 value;

	pthread_mutex_lock(&table->mutex);
	while (table->slots[at].key_plus_one && table->slots[at].key_plus_one != key + 1)
		at = (at + 1) % ARRAY_SIZE(table->slots);
	value = table->slots[at].value + amount;
	if (amount)
		table->slots[at] = (struct slot){ key + 1, value };
	pthread_mutex_unlock(&table->mutex);
	return value;
}

static void use_table(unsigned int index)
{
	session_start();
	for_each_pair(index, read, written) {
		sink = table_add(read, 0);
		table_add(written, 1);
	}
}

static void lmdb_check(int error)
{
	if (error)
		errx(1, "LMDB: %s", mdb_strerror(error));
}

static s64 lmdb_get(MDB_txn *transaction, MDB_dbi database, s64 key)
{
	MDB_val value;
	s64 number = 0;

	if (!mdb_get(transaction, database, &(MDB_val){ sizeof(key), &key }, &value))
		__builtin_memcpy(&number, value.mv_data, sizeof(number));
	return number;
}

static void use_lmdb(unsigned int index)
{
	MDB_txn *reader, *writer;
	MDB_dbi database;
	MDB_env *store;

	lmdb_check(mdb_env_create(&store));
	lmdb_check(mdb_env_set_mapsize(store, 1 << 30));
	lmdb_check(mdb_env_open(store, lmdb_path, MDB_NOSYNC | MDB_WRITEMAP | MDB_NOTLS, 0600));
	lmdb_check(mdb_txn_begin(store, NULL, 0, &writer));
	lmdb_check(mdb_dbi_open(writer, NULL, MDB_INTEGERKEY, &database));
	lmdb_check(mdb_txn_commit(writer));
	lmdb_check(mdb_txn_begin(store, NULL, MDB_RDONLY, &reader));
	mdb_txn_reset(reader);
	session_start();
	for_each_pair(index, read, written) {
		s64 sum;

		lmdb_check(mdb_txn_renew(reader));
		sink = lmdb_get(reader, database, read);
		mdb_txn_reset(reader);
		lmdb_check(mdb_txn_begin(store, NULL, 0, &writer));
		sum = lmdb_get(writer, database, written) + 1;
		lmdb_check(mdb_put(writer, database, &(MDB_val){ sizeof(written), &written },
				   &(MDB_val){ sizeof(sum), &sum }, 0));
		lmdb_check(mdb_txn_commit(writer));
	}
	mdb_txn_abort(reader);
	mdb_env_close(store);
}

static void measure(unsigned int count, const char *who, void (*work)(unsigned int), s64 total)
{
	double samples[ROUNDS];

	pairs = total / count;
	for (int round = 0; round < ROUNDS; round++)
		samples[round] = session_race(count, work) / (double)total;
	measure_sort(samples, ROUNDS);
	measure_report(count == 1 ? "shared map, get and update, 1 process" :
				    "shared map, get and update, 2 processes",
		       who, samples[ROUNDS / 2], "ns");
}

static void remove_lmdb(void)
{
	if (chdir(lmdb_path) || unlink("data.mdb") || unlink("lock.mdb") || rmdir(lmdb_path))
		warn("%s", lmdb_path);
}

int main(void)
{
	struct klo_value use, map;

	session_open();
	session_publish_function(script, "make_map");
	must(klo_call(task, session_lookup("make_map"), NULL, 0, &use));
	must(klo_publish(task, "use", use));
	must(klo_map_new(task, klo_type_from(task, "cell<map<int, int>>"), &map));
	must(klo_publish(task, "map", map));
	table = measure_shared(sizeof(*table));
	session_mutex_init(&table->mutex, true);
	for (s64 key = 0; key < KEYS; key++) {
		must(klo_set(task, &map, klo_int(key), klo_int(0)));
		table_add(key, 1);
	}
	if (!mkdtemp(lmdb_path))
		err(1, "%s", lmdb_path);

	for (unsigned int count = 1; count <= 2; count++) {
		measure(count, "klosure (script)", use_from_script, 2000000);
		measure(count, "klosure (C)", use_from_c, 2000000);
		measure(count, "hash table under a robust mutex", use_table, 2000000);
		measure(count, "LMDB", use_lmdb, 100000);
	}
	remove_lmdb();
	klo_detach(task);
	return 0;
}
