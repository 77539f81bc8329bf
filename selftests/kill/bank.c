// SPDX-License-Identifier: MIT
#include "kill/bank.h"
#include "value/array.h"
#include "value/map.h"

#define JOURNAL_LONGEST 40

struct bank bank_open(struct klo_task *task)
{
	const struct klo_type *number = crew_int(task), *numbers = type_array(task, number);
	const struct klo_type *accounts = type_map(task, number, number);
	const struct klo_type *journal = type_array(task, numbers);
	struct bank bank;

	bank.vaults = crew_cell(task, numbers,
				(u64)crew_array(task, BANK_VAULTS, BANK_TOTAL / BANK_VAULTS));
	bank.accounts = crew_cell(task, accounts, (u64)map_new(task, accounts));
	bank.journal = crew_cell(task, journal, (u64)array_new(task, journal, 0));
	bank.moves = crew_cell(task, number, 0);
	return bank;
}

static void add_to_vault(struct klo_task *task, const struct bank *bank, u64 vault, u64 amount)
{
	struct place place;

	must(task, place_of_cell(task, bank->vaults, &place));
	must(task, place_element(task, &place, (s64)(vault % BANK_VAULTS)));
	must(task, place_store(task, &place, KLO_KIND_INT64, *place.slot + amount));
}

static void write_journal(struct klo_task *task, const struct bank *bank)
{
	const struct array *journal;
	struct array *line = NULL;
	ROOT_GUARD(task, line);
	struct place place;

	must(task, place_of_cell(task, bank->journal, &place));
	journal = (const struct array *)*place.slot;
	if (journal->length == JOURNAL_LONGEST)
		must(task,
		     cell_set(task, bank->journal,
			      (u64)must_get(task, array_new(task, object_type(task, journal), 0))));
	crew_add(task, bank->moves, 1);
	line = crew_array(task, 2, bank->moves->value);
	must(task, array_push(task, &place, KLO_KIND_ARRAY, (u64)line));
	object_release(task, line);
}

void bank_move(struct klo_task *task, const struct bank *bank, u64 account)
{
	struct place place;
	u64 amount;
	int missing;

	must(task, block_begin_two(task, bank->vaults, bank->accounts));
	must(task, place_of_cell(task, bank->accounts, &place));
	missing = map_remove(task, &place, account, &amount);
	must(task, missing < 0);
	if (missing) {
		add_to_vault(task, bank, account, -account - 1);
		must(task, map_insert(task, &place, account, account + 1));
	} else {
		add_to_vault(task, bank, account / 2, amount);
	}
	write_journal(task, bank);
	block_commit(task);
}

static const char *find_fault(const struct bank *bank)
{
	const struct array *vaults = (const struct array *)bank->vaults->value;
	const struct array *journal = (const struct array *)bank->journal->value;
	const struct map *accounts = (const struct map *)bank->accounts->value;
	u64 total = 0, count = 0, account, amount;

	for (u64 i = 0; i < BANK_VAULTS; i++)
		total += array_get(vaults, sizeof(u64), i);
	for (u64 cursor = 0; map_next(accounts, &cursor, &account, &amount); count++)
		total += amount;
	if (total != BANK_TOTAL)
		return "the total has changed";
	if (count != accounts->length)
		return "the map's length is wrong";
	if (bank->moves->value && journal->length != (bank->moves->value - 1) % JOURNAL_LONGEST + 1)
		return "the journal's length is wrong";
	for (u64 i = 0; i < journal->length; i++)
		if (crew_array_fill((const struct array *)array_get(journal, sizeof(u64), i)) !=
		    (s64)(bank->moves->value - journal->length + 1 + i))
			return "the journal is wrong";
	return NULL;
}

const char *bank_audit(struct klo_task *task, const struct bank *bank, u64 *moves)
{
	const char *fault;

	/* Whoever holds the journal or the count holds these two, so joining cannot deadlock. */
	must(task, block_begin_two(task, bank->vaults, bank->accounts));
	must(task, block_join(task, bank->journal) ?: block_join(task, bank->moves));
	fault = find_fault(bank);
	*moves = bank->moves->value;
	block_commit(task);
	return fault;
}
