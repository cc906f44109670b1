/* Dicts and sets: entries in insertion order, with a hash index once there are many. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "base/value.h"

/* Up to this many entries, a scan of their hashes beats an index. */
#define SCAN_CAPACITY 10
#define NO_ENTRY (-1)

typedef struct Entry
{
	Value *key;
	Value *item;
	uint32 hash;
	int next; /* an earlier entry of the same bucket */
} Entry;

typedef struct LazyItems
{
	const Value *outline;
	DictItemMaker make;
	const void *state;
	Value *own; /* a dict of the items that were made or replaced, or NULL */
} LazyItems;

typedef struct ValueTable
{
	Entry *entries;
	int *buckets; /* the latest entry of each; as many as capacity, or NULL */
	int count;
	int capacity;
	LazyItems *lazy; /* if set, entries and buckets are those of its outline */
} ValueTable;

static Value *
make_table(ValueKind kind)
{
	Value *value = palloc0(sizeof(Value) + sizeof(ValueTable));

	value->kind = kind;
	value->table = (ValueTable *) (value + 1);
	return value;
}

Value *
value_dict(void)
{
	return make_table(VALUE_DICT);
}

Value *
value_set(void)
{
	return make_table(VALUE_SET);
}

Value *
dict_lazy(const Value *outline, DictItemMaker make, const void *state)
{
	Value *dict = value_dict();

	*dict->table = *outline->table;
	dict->table->lazy = palloc(sizeof(LazyItems));
	*dict->table->lazy = (LazyItems){.outline = outline, .make = make, .state = state};
	return dict;
}

static void
keep_item(LazyItems *lazy, Value *key, Value *item)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(lazy));

	if (lazy->own == NULL)
		lazy->own = value_dict();
	MemoryContextSwitchTo(caller);
	dict_store(lazy->own, key, item);
}

static Value *
item_of(const Value *dict, const Entry *entry)
{
	LazyItems *lazy = dict->table->lazy;
	Value *item;

	if (lazy == NULL)
		return entry->item;
	if ((item = dict_lookup(lazy->own, entry->key)) != NULL)
		return item;
	item = item_of(lazy->outline, entry);
	if (lazy->make != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(lazy));

		item = lazy->make(lazy->state, entry->key, item);
		MemoryContextSwitchTo(caller);
		keep_item(lazy, entry->key, item);
	}
	return item;
}

/* Gives a lazy dict entries of its own. Its items are made first, since that may raise an error. */
static void
own_entries(Value *dict)
{
	Value borrower = *dict;
	ValueTable borrowed = *dict->table;

	if (borrowed.lazy == NULL)
		return;
	borrower.table = &borrowed;
	for (int i = 0; i < borrowed.count; i++)
		item_of(dict, &borrowed.entries[i]);
	*dict->table = (ValueTable){0};
	dict_update(dict, &borrower);
}

static int *
bucket_of(const ValueTable *table, uint32 hash)
{
	return &table->buckets[hash % table->capacity];
}

static void
index_entry(ValueTable *table, int position)
{
	Entry *entry = &table->entries[position];

	if (table->buckets == NULL)
		entry->next = position - 1;
	else
	{
		entry->next = *bucket_of(table, entry->hash);
		*bucket_of(table, entry->hash) = position;
	}
}

static void
reindex(ValueTable *table)
{
	if (table->buckets != NULL)
		memset(table->buckets, NO_ENTRY, table->capacity * sizeof(int));
	for (int i = 0; i < table->count; i++)
		index_entry(table, i);
}

static void *
resize(Value *owner, void *array, Size size)
{
	return array != NULL ? repalloc(array, size)
						 : MemoryContextAlloc(GetMemoryChunkContext(owner), size);
}

static void
grow(Value *dict)
{
	ValueTable *table = dict->table;

	/* palloc() rounds a size up to a power of two, so the entries may as well fill that. */
	Size size = pg_nextpower2_32(Max(table->capacity + 1, 2) * sizeof(Entry));
	int capacity = (int) (size / sizeof(Entry));

	table->entries = resize(dict, table->entries, size);
	if (capacity > SCAN_CAPACITY)
		table->buckets = resize(dict, table->buckets, capacity * sizeof(int));
	table->capacity = capacity;
	reindex(table);
}

static Entry *
find_hashed(const ValueTable *table, const Value *key, uint32 hash)
{
	int position = table->buckets != NULL ? *bucket_of(table, hash) : table->count - 1;

	for (; position != NO_ENTRY; position = table->entries[position].next)
	{
		Entry *entry = &table->entries[position];

		if (entry->hash == hash && (entry->key == key || value_equals(entry->key, key)))
			return entry;
	}
	return NULL;
}

static Entry *
find(const Value *dict, const Value *key)
{
	return dict_count(dict) > 0 ? find_hashed(dict->table, key, value_hash(key)) : NULL;
}

int
dict_count(const Value *dict)
{
	return dict != NULL && (dict->kind == VALUE_DICT || dict->kind == VALUE_SET)
			   ? dict->table->count
			   : 0;
}

Value *
dict_key_at(const Value *dict, int index)
{
	return index >= 0 && index < dict_count(dict) ? dict->table->entries[index].key : NULL;
}

Value *
dict_value_at(const Value *dict, int index)
{
	return index >= 0 && index < dict_count(dict) ? item_of(dict, &dict->table->entries[index])
												  : NULL;
}

Value *
dict_keys(const Value *dict, bool sorted)
{
	Value *keys = value_list();

	for (int i = 0; i < dict_count(dict); i++)
		value_append(keys, dict_key_at(dict, i));
	if (sorted)
		value_sort(keys, keys, false);
	return keys;
}

Value *
dict_lookup(const Value *dict, const Value *key)
{
	Entry *entry = find(dict, key);

	return entry != NULL ? item_of(dict, entry) : NULL;
}

/* A NULL item, which is all that a set has, is stored as None. */
void
dict_store(Value *dict, Value *key, Value *item)
{
	uint32 hash = value_hash(key);
	ValueTable *table;
	Entry *entry;

	if (!value_is(dict, VALUE_DICT) && !value_is(dict, VALUE_SET))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("'%s' object does not support item assignment", value_type_name(dict)));
	CHECK_FOR_INTERRUPTS();
	table = dict->table;
	entry = find_hashed(table, key, hash);
	if (entry != NULL && table->lazy != NULL)
	{
		if (item != item_of(dict, entry))
			keep_item(table->lazy, entry->key, item);
		return;
	}
	if (entry == NULL)
	{
		own_entries(dict);
		value_check_length(table->count + 1);
		if (table->count == table->capacity)
			grow(dict);
		entry = &table->entries[table->count];
		*entry = (Entry){.key = key, .hash = hash};
		index_entry(table, table->count++);
	}
	entry->item = item != NULL ? item : value_none();
}

bool
dict_delete(Value *dict, const Value *key)
{
	ValueTable *table;
	Entry *entry;

	if (find(dict, key) == NULL)
		return false;
	CHECK_FOR_INTERRUPTS();
	own_entries(dict);
	entry = find(dict, key);
	table = dict->table;
	table->count--;
	memmove(entry, entry + 1, (table->entries + table->count - entry) * sizeof(Entry));
	reindex(table);
	return true;
}

void
dict_clear(Value *dict)
{
	if (dict_count(dict) == 0)
		return;
	own_entries(dict);
	dict->table->count = 0;
	reindex(dict->table);
}

void
dict_update(Value *dict, const Value *other)
{
	for (int i = 0; i < dict_count(other); i++)
		dict_store(dict, dict_key_at(other, i), dict_value_at(other, i));
}

Value *
dict_overlay(const Value *base, const Value *over)
{
	Value *dict = value_dict();

	dict_update(dict, base);
	dict_update(dict, over);
	return dict;
}

static Value
borrowed_string(const char *text)
{
	return (Value){.kind = VALUE_STRING, .string = {text, (int) strlen(text)}};
}

Value *
dict_get(const Value *dict, const char *key)
{
	Value probe = borrowed_string(key);

	return dict_lookup(dict, &probe);
}

const char *
dict_get_str(const Value *dict, const char *key)
{
	Value *item = dict_get(dict, key);

	return value_is_missing(item) ? NULL : value_str(item);
}

bool
dict_get_bool(const Value *dict, const char *key, bool if_missing)
{
	Value *item = dict_get(dict, key);

	return value_is_missing(item) ? if_missing : value_is_true(item);
}

void
dict_set(Value *dict, const char *key, Value *item)
{
	Value probe = borrowed_string(key);
	Entry *entry = find(dict, &probe);

	dict_store(dict, entry != NULL ? entry->key : value_string(key), item);
}

void
dict_set_str(Value *dict, const char *key, const char *text)
{
	dict_set(dict, key, value_string_or_none(text));
}

bool
dict_remove(Value *dict, const char *key)
{
	Value probe = borrowed_string(key);

	return dict_delete(dict, &probe);
}
