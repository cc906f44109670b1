/*
 * The order in which a set yields its elements.
 *
 * Python's is that of its hash table. For strings it changes with each process, so no project can
 * rely on it. For ints it does not, and small ones come out sorted, so projects do. This file finds
 * the slots that they would have if they were added one by one.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/number.h"

/* The parameters of CPython's table. */
#define HASH_MODULUS ((INT64CONST(1) << 61) - 1)
#define FIRST_SIZE 8
#define NEIGHBOURS_TRIED 9
#define SLOW_GROWTH_FROM 50000

typedef struct Slots
{
	Value **elements;
	uint64 mask; /* one less than their number, which is a power of two */
} Slots;

static void
place(const Slots *slots, Value *element)
{
	int64 hash = number_int64(element) % HASH_MODULUS;
	uint64 unused_bits = (uint64) (hash == -1 ? -2 : hash);

	for (uint64 start = unused_bits & slots->mask;;
		 start = (start * 5 + 1 + unused_bits) & slots->mask)
	{
		uint64 last = start + NEIGHBOURS_TRIED <= slots->mask ? start + NEIGHBOURS_TRIED : start;

		CHECK_FOR_INTERRUPTS();
		for (uint64 i = start; i <= last; i++)
			if (slots->elements[i] == NULL)
			{
				slots->elements[i] = element;
				return;
			}
		unused_bits >>= 5;
	}
}

static void
grow(Slots *slots, int count)
{
	uint64 size = pg_nextpower2_64((uint64) count * (count > SLOW_GROWTH_FROM ? 2 : 4) + 1);
	Slots larger = {palloc0(size * sizeof(Value *)), size - 1};

	for (uint64 i = 0; i <= slots->mask; i++)
		if (slots->elements[i] != NULL)
			place(&larger, slots->elements[i]);
	pfree(slots->elements);
	*slots = larger;
}

Value *
set_elements(const Value *set)
{
	Value *list = dict_keys(set, false);
	Slots slots;
	int count = 0;

	for (int i = 0; i < list->list.count; i++)
		if (list->list.items[i]->kind != VALUE_INT && list->list.items[i]->kind != VALUE_BOOL)
			return list;

	slots = (Slots){palloc0(FIRST_SIZE * sizeof(Value *)), FIRST_SIZE - 1};
	for (int i = 0; i < list->list.count; i++)
	{
		place(&slots, list->list.items[i]);
		if ((uint64) (i + 1) * 5 >= slots.mask * 3)
			grow(&slots, i + 1);
	}
	for (uint64 i = 0; i <= slots.mask; i++)
		if (slots.elements[i] != NULL)
			list->list.items[count++] = slots.elements[i];
	pfree(slots.elements);
	return list;
}
