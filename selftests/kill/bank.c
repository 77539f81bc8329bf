// SPDX-License-Identifier: MIT
#include "kill/bank.h"
#include "value/array.h"
#include "value/map/map.h"

#define JOURNAL_LONGEST 40

static const struct klo_type *content_of(struct klo_task *task, const struct klo_cell *cell)
{
	return type_member(object_type(task, cell), 0);
}

static void replace(struct klo_task *task, struct klo_cell *cell, void *value)
{
	must(task, cell_set(task, cell, (u64)must_get(task, value)));
}

void bank_reset(struct klo_task *task, const struct bank *bank)
{
	replace(task, bank->vaults, crew_array(task, BANK_VAULTS, BANK_TOTAL / BANK_VAULTS));
	replace(task, bank->accounts, map_new(task, content_of(task, bank->accounts)));
	replace(task, bank->journal, array_new(task, content_of(task, bank->journal), 0));
	must(task, cell_set(task, bank->moves, 0));
}

struct bank bank_open(struct klo_task *task)
{
	const struct klo_type *number = crew_int(task), *numbers = type_array(task, number);
	const struct bank bank = {
		.vaults = crew_cell(task, numbers, 0),
		.accounts = crew_cell(task, type_map(task, number, number), 0),
		.journal = crew_cell(task, type_array(task, numbers), 0),
		.moves = crew_cell(task, number, 0),
	};

	bank_reset(task, &bank);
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
		replace(task, bank->journal, array_new(task, object_type(task, journal), 0));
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

static const char *find_fault(const struct klo_task *task, const struct bank *bank)
{
	const struct array *vaults = (const struct array *)bank->vaults->value;
	const struct array *journal = (const struct array *)bank->journal->value;
	const struct node *accounts = (const struct node *)bank->accounts->value;
	struct cursor cursor = CURSOR_WHOLE;
	u64 total = 0, count = 0;

	for (u64 i = 0; i < BANK_VAULTS; i++)
		total += array_get(vaults, sizeof(u64), i);
	for (struct item account; cursor_next(task, accounts, &cursor, &account); count++)
		total += account.value;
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
	fault = find_fault(task, bank);
	*moves = bank->moves->value;
	block_commit(task);
	return fault;
}
