// SPDX-License-Identifier: MIT
/*
 * A shared map with random keys, which are read or stored again. The figure is the time that passes
 * for each call, with all processes counted together. Words on the command line choose rows.
 *
 * C makes each text as it goes. A script takes its texts from an array in the order of the steps.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/containers/hash_maps.h"
#include "bench/containers/rounds.h"

#define STEPS 1000000

static const char script[] =
	"fn bits_of(process: int, nth: int) -> u64 {\n"
	"    let bits = ((nth * 2 + process) as u64) *% 0x9e3779b97f4a7c15;\n"
	"    (bits ^ (bits >> 32)) *% 0xd6e8feb86659fd93\n"
	"}\n"
	"fn key_of(number: int) -> int { number *% 0x2545f4914f6cdd1d }\n"
	"fn number_of(bits: u64, keys: int) -> int { ((bits >> 32) as int) * keys >> 32 }\n"
	"fn is_write(bits: u64, percent: int) -> bool {\n"
	"    (((bits >> 8) & 0xffff) as int) * 100 >> 16 < percent\n"
	"}\n"
	"fn by_int(keys: int, percent: int) -> fn(int, int, int) -> int {\n"
	"    shared var ints: map<int, int> = map();\n"
	"    |process, first, end| {\n"
	"        var sum = 0;\n"
	"        for nth in first..end {\n"
	"            let bits = bits_of(process, nth);\n"
	"            let number = number_of(bits, keys);\n"
	"            if is_write(bits, percent) { ints[key_of(number)] = number; }\n"
	"            else { sum += ints[key_of(number)]; }\n"
	"        }\n"
	"        sum\n"
	"    }\n"
	"}\n"
	"fn by_text(keys: int, percent: int) -> fn([str], int, int) -> int {\n"
	"    shared var texts: map<str, int> = map();\n"
	"    |names, process, first| {\n"
	"        var sum = 0;\n"
	"        for i in 0..names.len() {\n"
	"            let bits = bits_of(process, first + i);\n"
	"            if is_write(bits, percent) { texts[names[i]] = number_of(bits, keys); }\n"
	"            else { sum += texts[names[i]]; }\n"
	"        }\n"
	"        sum\n"
	"    }\n"
	"}\n";

static struct load load;
static const struct hash_peer *peer;

static const char *map_name(void)
{
	return load.has_texts ? "texts" : "ints";
}

static __always_inline struct klo_value key_for(u64 number, char *text, bool is_text)
{
	if (!is_text)
		return klo_int(key_of_number(number));
	text_of_number(number, text);
	return klo_text(text, KEY_TEXT_SIZE);
}

static void fill(void)
{
	char text[KEY_TEXT_SIZE];
	struct klo_value map;

	must(klo_shared(task, map_name(), load.has_texts ? "map<str, int>" : "map<int, int>",
			klo_null(), &map));
	must(klo_clear(task, &map));
	for (u64 number = 0; number < load.keys; number++)
		must(klo_set(task, &map, key_for(number, text, load.has_texts),
			     klo_int((s64)number)));
	klo_release(task, map);
}

static __always_inline void run_in_c(struct klo_value map, unsigned int index, bool is_text)
{
	const struct load own = load;
	char text[KEY_TEXT_SIZE];
	struct klo_value value;
	s64 sum = 0;

	for (s64 nth = this_round.first, end = this_round.end; nth < end; nth++) {
		const struct step step = load_step(&own, index, nth);
		const struct klo_value key = key_for(step.number, text, is_text);

		if (step.is_write) {
			must(klo_set(task, &map, key, klo_int((s64)step.number)));
		} else {
			must(klo_get(task, map, key, &value));
			sum += klo_as_int(value);
		}
	}
	rounds_add(sum);
}

/* A new process has yet to map the pages of any shared memory. That is not what is measured. */
static void visit_every_key(struct klo_value map)
{
	char text[KEY_TEXT_SIZE];
	struct klo_value value;

	for (u64 number = 0; number < load.keys; number += 1 + load.keys / 100000)
		must(klo_get(task, map, key_for(number, text, load.has_texts), &value));
}

static void work_in_c(unsigned int index)
{
	const struct klo_value map = session_lookup(map_name());

	visit_every_key(map);
	session_start();
	if (load.has_texts)
		run_in_c(map, index, true);
	else
		run_in_c(map, index, false);
}

static void work_in_script(unsigned int index)
{
	struct klo_value args[] = { klo_null(), klo_int(index), klo_int(this_round.first) };
	struct klo_value work = session_lookup("work"), sum;
	char text[KEY_TEXT_SIZE];

	visit_every_key(session_lookup(map_name()));
	if (!load.has_texts) {
		rounds_work_in_script(index);
		return;
	}
	must(klo_array_new(task, klo_type_from(task, "[str]"), klo_str(""), 0, args));
	must(klo_call(task, work, args, ARRAY_SIZE(args), NULL));
	for (s64 nth = this_round.first; nth < this_round.end; nth++)
		must(klo_push(task, args,
			      key_for(load_step(&load, index, nth).number, text, true)));
	session_start();
	must(klo_call(task, work, args, ARRAY_SIZE(args), &sum));
	rounds_add(klo_as_int(sum));
}

static void *run_peer(void *index)
{
	rounds_add(peer->run(&load, (uintptr_t)index, this_round.first, this_round.end));
	return NULL;
}

static void *run_second_thread(void *index)
{
	measure_pin(1);
	return run_peer(index);
}

static void work_in_peer(unsigned int index)
{
	const bool has_threads = peer->needs_threads && this_round.processes > 1;
	pthread_t second;

	/* After a fork, a first store to private memory copies its page. */
	if (peer->needs_threads && !index)
		peer->fill(&load);
	else if (!peer->needs_threads)
		peer->run(&(struct load){ load.keys, 0, load.has_texts }, index, 0, 100000);
	session_start();
	if (has_threads && index)
		return;
	if (has_threads && pthread_create(&second, NULL, run_second_thread, (void *)1))
		errx(1, "cannot start a thread");
	run_peer((void *)(uintptr_t)index);
	if (has_threads)
		pthread_join(second, NULL);
}

struct contender {
	const char *who;
	void (*work)(unsigned int index);
	const struct hash_peer *peer;
	struct tally tally;
};

static size_t enlist(char **argv, const char *row, struct contender *contenders)
{
	size_t listed = 0, count = 0;

	contenders[listed++] = (struct contender){ "klosure (script)", work_in_script };
	contenders[listed++] = (struct contender){ "klosure (C)", work_in_c };
	for (peer = hash_peers; peer->name; peer++)
		contenders[listed++] = (struct contender){ peer->name, work_in_peer, peer };
	for (size_t i = 0; i < listed; i++)
		if (rounds_wanted(argv, row, contenders[i].who))
			contenders[count++] = contenders[i];
	return count;
}

/*
 * The speed of a shared machine's memory changes from one second to the next, so the contenders take
 * their rounds in turn. Everyone reads the same keys, so all must have one sum.
 */
static void measure(char **argv, unsigned int processes)
{
	struct contender contenders[2 + HASH_PEERS_MAX], *end;
	char row[100];

	snprintf(row, sizeof(row), "map of %lu %s, %lu%% writes, %u process%s", load.keys,
		 map_name(), load.write_percent, processes, processes > 1 ? "es" : "");
	end = contenders + enlist(argv, row, contenders);
	for (int round = 0; round < ROUNDS; round++) {
		for (struct contender *c = contenders; c < end; c++) {
			peer = c->peer;
			rounds_run(&c->tally, processes, STEPS, c->work);
		}
	}
	for (struct contender *c = contenders; c < end; c++) {
		if (c->tally.sum != contenders->tally.sum)
			errx(1, "%s: %s read other values", row, c->who);
		rounds_report(row, c->who, &c->tally, 1);
	}
}

static void measure_mixes(char **argv)
{
	static const unsigned int percents[] = { 0, 5, 50 };

	fill();
	for (peer = hash_peers; peer->name; peer++)
		if (!peer->needs_threads)
			peer->fill(&load);
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		const struct klo_value args[] = { klo_int((s64)load.keys), klo_int(percents[i]) };

		load.write_percent = percents[i];
		rounds_make_work(load.has_texts ? "by_text" : "by_int", args, ARRAY_SIZE(args));
		measure(argv, 1);
		measure(argv, 2);
	}
}

int main(int argc __attribute__((__unused__)), char **argv)
{
	session_open();
	session_publish_function(script, "by_int");
	session_publish_function(script, "by_text");
	for (load.has_texts = 0; load.has_texts <= 1; load.has_texts++)
		for (load.keys = 1000; load.keys <= 1000000; load.keys *= 1000)
			measure_mixes(argv);
	klo_detach(task);
	return 0;
}
