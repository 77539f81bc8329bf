// SPDX-License-Identifier: MIT
/*
 * orderings SCENARIO SCHEDULES [FUNCTION]
 *
 * Runs a scenario under Relacy's C11 memory model. Each word that the C code touches atomically
 * gets a Relacy atomic as its shadow. Every ordering in FUNCTION is weakened to relaxed.
 */
#include <cstdlib>
#include <cstring>

#include "model/orderings/checker.h"

#include <relacy/relacy.hpp>

namespace
{

const unsigned int WORDS = 96;
/* Far enough that no loop spins for long. */
const long NS_PER_READING = 4000;

const scenario *chosen;
const char *weakened = "";

/* The shadow holds the word's difference, by XOR, from what the word held at first. */
struct word {
	void *address;
	uint64_t first;
	rl::atomic<uint64_t> shadow;
};

struct schedule;
schedule *current;

struct schedule : rl::test_suite<schedule, CHECKER_THREADS> {
	word words[WORDS];
	rl::var<uint64_t> data[CHECKER_DATA];
	long now;
	bool preparing;

	void before()
	{
		current = this;
		now = 0;
		for (word &each : words) {
			each.address = nullptr;
			each.shadow.store(0, rl::mo_relaxed, $);
		}
		for (rl::var<uint64_t> &each : data)
			each($) = 0;
		preparing = true;
		chosen->prepare();
		preparing = false;
	}

	void thread(unsigned int index)
	{
		chosen->run(index);
	}
};

rl::debug_info place(const checker_site *site)
{
	return rl::debug_info(site->function, site->file, site->line);
}

rl::memory_order order(const checker_site *site)
{
	if (!strcmp(site->function, weakened))
		return rl::mo_relaxed;
	switch (site->order) {
	case __ATOMIC_RELAXED:
		return rl::mo_relaxed;
	case __ATOMIC_ACQUIRE:
		return rl::mo_acquire;
	case __ATOMIC_RELEASE:
		return rl::mo_release;
	case __ATOMIC_ACQ_REL:
		return rl::mo_acq_rel;
	default:
		return rl::mo_seq_cst;
	}
}

uint64_t read_bytes(const void *address, unsigned int size)
{
	uint64_t value = 0;

	memcpy(&value, address, size);
	return value;
}

/* The word itself follows its newest store, for the plain reads of its owner. */
void written(const checker_site *site, uint64_t value)
{
	memcpy(site->address, &value, site->size);
}

word &word_at(const checker_site *site)
{
	word *found = current->words;

	while (found->address && found->address != site->address) {
		found++;
		RL_ASSERT(found < current->words + WORDS);
	}
	if (!found->address) {
		found->address = site->address;
		found->first = read_bytes(site->address, site->size);
	}
	return *found;
}

uint64_t truncated(const checker_site *site, uint64_t value)
{
	return read_bytes(&value, site->size);
}

uint64_t updated(enum checker_update how, uint64_t old, uint64_t operand)
{
	switch (how) {
	case CHECKER_ADD:
		return old + operand;
	case CHECKER_OR:
		return old | operand;
	case CHECKER_AND:
		return old & operand;
	default:
		return operand;
	}
}

} // namespace

uint64_t checker_load(const checker_site *site)
{
	if (current->preparing)
		return read_bytes(site->address, site->size);
	word &word = word_at(site);

	return word.shadow.load(order(site), place(site)) ^ word.first;
}

void checker_store(const checker_site *site, uint64_t value)
{
	if (!current->preparing) {
		word &word = word_at(site);

		word.shadow.store(truncated(site, value) ^ word.first, order(site), place(site));
	}
	written(site, value);
}

bool checker_swap(const checker_site *site, void *expected, uint64_t value)
{
	word &word = word_at(site);
	uint64_t seen = read_bytes(expected, site->size) ^ word.first;

	if (word.shadow.compare_exchange_strong(seen, truncated(site, value) ^ word.first,
						order(site), place(site))) {
		written(site, value);
		/*
		 * On x86-64 and AArch64 a store reaches all other CPUs at once, so a lock's
		 * holder sees whatever was visible before the last unlock. C11 needs a fence.
		 */
		if (!strcmp(site->function, "klo__cell_try") && order(site) != rl::mo_relaxed)
			rl::atomic_thread_fence(rl::mo_seq_cst, place(site));
		return true;
	}
	seen ^= word.first;
	memcpy(expected, &seen, site->size);
	return false;
}

uint64_t checker_update(const checker_site *site, enum checker_update how, uint64_t operand)
{
	uint64_t old = read_bytes(site->address, site->size);

	while (!checker_swap(site, &old, updated(how, old, operand)))
		;
	return old;
}

void checker_fence(const checker_site *site)
{
	if (order(site) != rl::mo_relaxed)
		rl::atomic_thread_fence(order(site), place(site));
}

void checker_barrier()
{
	if (strcmp(weakened, "backend_barrier"))
		rl::systemwide_fence($);
}

void checker_yield()
{
	rl::yield(1, $);
}

void checker_clock(timespec *time)
{
	current->now += NS_PER_READING;
	*time = { 1, current->now };
}

uint64_t checker_read(unsigned int index)
{
	return current->data[index]($);
}

void checker_write(unsigned int index, uint64_t value)
{
	current->data[index]($) = value;
}

void checker_assert(bool holds)
{
	RL_ASSERT(holds);
}

int main(int argc, char **argv)
{
	rl::test_params params;

	for (chosen = scenarios; argc > 2 && chosen->name; chosen++)
		if (!strcmp(chosen->name, argv[1]))
			break;
	if (argc < 3 || !chosen->name)
		return 2;
	if (argc > 3)
		weakened = argv[3];
	params.iteration_count = strtoul(argv[2], nullptr, 10);
	params.execution_depth_limit = 20000;
	return !rl::simulate<schedule>(params);
}
