// SPDX-License-Identifier: MIT
/*
 * The first byte picks a trial. The rest is a whole foreign file, the length to cut a run to, or
 * changes to the words of one. What is promised depends on where they land:
 *
 *	anywhere		ls and stat answer or refuse, and leave the file as it was
 *	the identity		everything refuses it
 *	types and objects	a joiner refuses it or gets in, and verify answers
 *
 * A joiner trusts the members' bookkeeping, and whatever the dead left for it to recover.
 */
#include <klosure.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/specimen.h"
#include "fuzz/fuzz.h"
#include "heap/layout.h"

enum trial {
	TRIAL_FOREIGN,
	TRIAL_TRUNCATED,
	TRIAL_RESEALED, /* the identity's checksum is made to fit */
	TRIAL_CRASHED,
	TRIAL_QUIET,
	TRIALS
};

enum how {
	HOW_FLIP_BYTE,
	HOW_ADD,
	HOW_ADD_HIGH,
	HOW_SET,
	HOW_SET_HALF,
	HOW_COPY, /* which plants sound pointers in wrong places */
	HOWS
};

struct change {
	u8 part;
	u8 how;
	u16 word;
	s32 operand;
};

static struct specimen quiet, crashed;
static char *before;

static u32 offset_in(const struct specimen *specimen, u8 number, u16 word)
{
	const struct part *part = &specimen->parts[number % specimen->part_count];

	return part->offsets[word % part->count];
}

static u64 changed_word(const struct specimen *specimen, u64 word, struct change change)
{
	u32 bits = change.operand;

	switch (change.how % HOWS) {
	case HOW_FLIP_BYTE:
		return word ^ (u64)(u8)bits << (bits >> 8) % 8 * 8;
	case HOW_ADD:
		return word + (s8)bits;
	case HOW_ADD_HIGH:
		return word + ((u64)(s8)bits << 32);
	case HOW_SET:
		return change.operand;
	case HOW_SET_HALF:
		return (u64)bits << 32 | (u32)word;
	default:
		return *(u64 *)(specimen->good + offset_in(specimen, bits, bits >> 8));
	}
}

/* Returns a bit for each kind of part that was touched. */
static u32 damage(const struct specimen *specimen, const u8 *data, size_t size)
{
	struct change change;
	u32 kinds = 0;

	for (; size >= sizeof(change); data += sizeof(change), size -= sizeof(change)) {
		u64 *word;

		memcpy(&change, data, sizeof(change));
		word = (u64 *)(specimen->bytes + offset_in(specimen, change.part, change.word));
		*word = changed_word(specimen, *word, change);
		kinds |= BIT(specimen->parts[change.part % specimen->part_count].kind);
	}
	return kinds;
}

static void read_text(const char *text)
{
	REQUIRE(strlen(text) < TYPE_SPACE_SIZE);
}

/* Follows every pointer, as printing does. */
static void read_stats(const struct klo_stats *stats)
{
	read_text(stats->backend_reason);
	read_text(stats->gc_state);
	for (size_t i = 0; i < stats->member_count; i++)
		read_text(stats->members[i].command);
	for (size_t i = 0; i < stats->task_count; i++)
		read_text(stats->tasks[i].state);
	for (size_t i = 0; i < stats->type_count; i++)
		read_text(stats->types[i].type);
	for (size_t i = 0; i < stats->name_count; i++)
		read_text(stats->names[i].type);
	for (size_t i = 0; i < stats->channel_count; i++)
		read_text(stats->channels[i].type);
	for (size_t i = 0; i < stats->lock_count; i++) {
		read_text(stats->locks[i].type);
		read_text(stats->locks[i].holder ? stats->locks[i].holder->state : "");
	}
}

static bool answers(int error, const char *name)
{
	REQUIRE(!error || strstr(klo_error_message(NULL), name));
	return !error;
}

static bool can_stat(const char *name)
{
	struct klo_stats *stats;

	if (!answers(klo_stat_named(name, &stats), name))
		return false;
	read_stats(stats);
	klo_stats_free(stats);
	return true;
}

struct search {
	const char *name;
	bool found;
	bool has_problem;
};

static void note_listing(const struct klo_listing *listing, void *data)
{
	struct search *search = data;

	if (!strcmp(listing->name, search->name))
		*search = (struct search){ search->name, true, listing->problem };
}

static bool is_listed_as_sound(const char *name)
{
	struct search search = { .name = name };

	REQUIRE(!klo_list(note_listing, &search) && search.found);
	return !search.has_problem;
}

static bool can_join(const char *name, struct klo_task **task)
{
	return answers(klo_open(&(struct klo_options){ .name = name, .mode = KLO_JOIN }, task),
		       name);
}

static void require_refusal(const char *name)
{
	struct klo_task *task;

	REQUIRE(!is_listed_as_sound(name) && !can_stat(name) && !can_join(name, &task));
}

static void try_foreign(const u8 *data, size_t size)
{
	char *path, *after = malloc(size + 1);
	FILE *file;

	REQUIRE(after && asprintf(&path, "%s/foreign", getenv("KLOSURE_DIR")) > 0);
	file = fopen(path, "w+e");
	REQUIRE(file && pwrite(fileno(file), data, size, 0) == (ssize_t)size);
	require_refusal("foreign");
	REQUIRE(pread(fileno(file), after, size + 1, 0) == (ssize_t)size);
	REQUIRE(!memcmp(after, data, size));
	REQUIRE(!klo_remove("foreign") ? !memcmp(data, HEAP_MAGIC, strlen(HEAP_MAGIC)) :
					 !unlink(path));
	fclose(file);
	free(after);
	free(path);
}

static void try_truncated(const u8 *data, size_t size)
{
	u64 length = 0;

	memcpy(&length, data, min(size, sizeof(length)));
	length %= quiet.size;
	REQUIRE(!ftruncate(quiet.fd, (off_t)length));
	require_refusal(quiet.name);
	REQUIRE(lseek(quiet.fd, 0, SEEK_END) == (off_t)length);
	specimen_restore(&quiet);
}

static bool verifies(const struct specimen *specimen)
{
	struct klo_task *task;
	int error;

	if (!can_join(specimen->name, &task)) {
		REQUIRE(specimen_equals(specimen, before));
		return false;
	}
	error = klo_verify(task);
	REQUIRE(!error || !strcmp(klo_error_code(task), "corrupt"));
	klo_detach(task);
	return !error;
}

static void try_damaged(enum trial trial, const u8 *data, size_t size)
{
	const struct specimen *specimen = trial == TRIAL_CRASHED ? &crashed : &quiet;
	struct heap_header *header = (struct heap_header *)specimen->bytes;
	struct heap_identity *identity = &header->identity;
	u32 kinds = damage(specimen, data, size);
	bool accepted = false;

	if (trial == TRIAL_RESEALED)
		identity->checksum = identity_checksum(identity);
	/* Whoever opens a run whose GC status is not initialised does that. */
	if (KLO_GC_TAG(header->backend.gc_status) == KLO_GC_UNINITIALIZED)
		header->backend.gc_status |= KLO_GC_NOT_IN_GC;
	specimen_save(specimen, before);
	if (trial != TRIAL_RESEALED && memcmp(identity, specimen->good, sizeof(*identity)) != 0)
		require_refusal(specimen->name);
	else
		accepted = can_stat(specimen->name);
	REQUIRE(specimen_equals(specimen, before));
	if (trial == TRIAL_QUIET && !(kinds & BIT(PART_BOOKKEEPING)))
		accepted = verifies(specimen);
	REQUIRE(accepted || kinds);
	specimen_restore(specimen);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	REQUIRE(getenv("KLOSURE_DIR"));
	if (!before) {
		specimen_make(&quiet, "quiet", false);
		specimen_make(&crashed, "crashed", true);
		before = specimen_buffer(quiet.size > crashed.size ? &quiet : &crashed);
	}
	if (!size)
		return 0;
	if (*data % TRIALS == TRIAL_FOREIGN)
		try_foreign(data + 1, size - 1);
	else if (*data % TRIALS == TRIAL_TRUNCATED)
		try_truncated(data + 1, size - 1);
	else
		try_damaged(*data % TRIALS, data + 1, size - 1);
	return 0;
}
