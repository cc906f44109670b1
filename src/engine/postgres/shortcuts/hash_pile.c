/*
 * Finding a repeat among any number of hashes. Those that do not fit in memory
 * are dealt out to tapes by their first bits, and each tape is checked by itself.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/logtape.h"

#include "engine/postgres/shortcuts/shortcuts.h"

#define FIRST_CAPACITY 256
#define HELD_HASHES 65536
#define TAPE_BITS 9
#define TAPES (1 << TAPE_BITS)

/* The most hashes on one tape. Checking it takes 48 MB, and all tapes then hold a billion. */
#define MOST_ON_A_TAPE (1 << 21)

struct HashPile
{
	uint64 *held;
	int count;
	int capacity;

	LogicalTapeSet *tape_set; /* NULL while all are held */
	LogicalTape *tapes[TAPES];
	int64 tape_counts[TAPES];
};

HashPile *
hash_pile_create(void)
{
	HashPile *pile = palloc0(sizeof(HashPile));

	pile->capacity = FIRST_CAPACITY;
	pile->held = palloc(pile->capacity * sizeof(uint64));
	return pile;
}

static void
deal_out(HashPile *pile)
{
	if (pile->tape_set == NULL)
	{
		pile->tape_set = LogicalTapeSetCreate(false, NULL, -1);
		for (int i = 0; i < TAPES; i++)
			pile->tapes[i] = LogicalTapeCreate(pile->tape_set);
	}
	for (int i = 0; i < pile->count; i++)
	{
		uint64 tape = pile->held[i] >> (64 - TAPE_BITS);

		LogicalTapeWrite(pile->tapes[tape], &pile->held[i], sizeof(uint64));
		pile->tape_counts[tape]++;
	}
	pile->count = 0;
}

void
hash_pile_add(HashPile *pile, uint64 hash)
{
	if (pile->count == HELD_HASHES)
		deal_out(pile);
	else if (pile->count == pile->capacity)
	{
		pile->capacity *= 2;
		pile->held = repalloc(pile->held, pile->capacity * sizeof(uint64));
	}
	pile->held[pile->count++] = hash;
}

/* Zero marks a free slot, so a hash of 0 counts as 1. A false repeat only costs an exact check. */
static bool
are_distinct(const uint64 *hashes, int count)
{
	uint32 mask = pg_nextpower2_32(2 * Max(count, 1)) - 1;
	uint64 *slots = palloc0((mask + 1) * sizeof(uint64));
	bool has_repeat = false;

	for (int i = 0; i < count && !has_repeat; i++)
	{
		uint64 hash = Max(hashes[i], 1);
		uint32 place = hash & mask;

		for (; slots[place] != 0 && slots[place] != hash; place = (place + 1) & mask)
			CHECK_FOR_INTERRUPTS();
		has_repeat = slots[place] == hash;
		slots[place] = hash;
	}
	pfree(slots);
	return !has_repeat;
}

static bool
tape_is_distinct(LogicalTape *tape, int64 count)
{
	uint64 *hashes;
	bool is_distinct;

	if (count > MOST_ON_A_TAPE)
		return false;
	hashes = palloc(count * sizeof(uint64));
	LogicalTapeRewindForRead(tape, BLCKSZ);
	is_distinct = LogicalTapeRead(tape, hashes, count * sizeof(uint64)) == count * sizeof(uint64) &&
				  are_distinct(hashes, (int) count);
	pfree(hashes);
	return is_distinct;
}

bool
hash_pile_finish(HashPile *pile)
{
	bool is_distinct = true;

	if (pile->tape_set == NULL)
		return are_distinct(pile->held, pile->count);
	deal_out(pile);
	for (int i = 0; i < TAPES && is_distinct; i++)
		is_distinct = tape_is_distinct(pile->tapes[i], pile->tape_counts[i]);
	LogicalTapeSetClose(pile->tape_set);
	return is_distinct;
}
