/* The indexes that we add to an incremental table, and drop when they would refuse its rows. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/defrem.h"
#include "utils/builtins.h"

#include "engine/postgres/batches/batches.h"

/* The start of an index's name says that it is ours, and what it is for. */
#define UNIQUE_KEY_PREFIX "transformer_unique"
#define KEY_PREFIX "transformer_key"
#define WATERMARK_PREFIX "transformer_watermark"

/* A B-tree's entry must fit in a third of a page. */
#define WIDEST_KEY (BLCKSZ / 4)

typedef struct NewIndex
{
	Engine *engine;
	const char *statement;
} NewIndex;

/* Our unique index on a table. */
typedef struct UniqueIndex
{
	Engine *engine;
	const RelationName *table;
	TableIndex *index; /* NULL if there is none */
} UniqueIndex;

char *
postgres_column_list(const char *prefix, const List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
		appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "", prefix,
						 quote_identifier(lfirst(cell)));
	return list.data;
}

List *
postgres_key_columns(const List *key)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, key)
	{
		const KeyPart *part = lfirst(cell);

		if (part->column == NULL)
			return NIL;
		columns = lappend(columns, unconstify(char *, part->column));
	}
	return columns;
}

/* Whether the first columns of the index are just these. */
static bool
index_starts_with(const TableIndex *index, const List *columns)
{
	int found = 0;
	ListCell *cell;

	if (list_length(index->columns) < list_length(columns))
		return false;
	foreach (cell, columns)
	{
		int place = 0;

		while (place < list_length(columns) &&
			   strcmp(list_nth(index->columns, place), lfirst(cell)) != 0)
			place++;
		found += place < list_length(columns);
	}
	return found == list_length(columns);
}

static bool
is_on_columns(const TableIndex *index, const List *columns)
{
	return index->width == list_length(columns) && index_starts_with(index, columns);
}

/* Once a foreign key relies on it, it is like one made by hand: it stays, and may refuse rows. */
static bool
is_own(const TableIndex *index, const char *prefix)
{
	return !index->is_referenced && strncmp(index->name, prefix, strlen(prefix)) == 0;
}

static bool
is_for_key(const TableIndex *index)
{
	return is_own(index, UNIQUE_KEY_PREFIX) || is_own(index, KEY_PREFIX);
}

bool
postgres_has_index(const TableFacts *table, const List *columns)
{
	ListCell *cell;

	foreach (cell, table->indexes)
		if (index_starts_with(lfirst(cell), columns))
			return true;
	return false;
}

static TableIndex *
own_unique_index(const TableFacts *table)
{
	ListCell *cell;

	foreach (cell, table->indexes)
	{
		TableIndex *index = lfirst(cell);

		if (is_own(index, UNIQUE_KEY_PREFIX) && index->is_unique &&
			list_length(index->columns) == index->width)
			return index;
	}
	return NULL;
}

bool
postgres_has_unique_key(const TableFacts *table, const List *columns)
{
	const TableIndex *index = own_unique_index(table);

	return index != NULL && is_on_columns(index, columns);
}

/* A unique index would not cover inheriting tables, and slows writes to compressed chunks. */
static bool
wants_unique_index(const TableFacts *table, const AccessPaths *paths)
{
	return paths->key_is_unique && !table->has_heirs;
}

static const char *
unused_name(Engine *engine, const RelationName *table, const char *prefix)
{
	RelationName index = *table;

	index.identifier = makeObjectName(prefix, table->identifier, "idx");
	for (int number = 1; engine->methods->relation_kind(engine, &index) != RELATION_ABSENT;
		 number++)
		index.identifier = makeObjectName(prefix, table->identifier, psprintf("idx%d", number));
	return index.identifier;
}

static void
create_index(void *arg)
{
	const NewIndex *index = arg;

	server_of(index->engine)->run(index->engine, index->statement);
}

/* Returns false for repeated or oversized keys, a type with no order, or another role's table. */
static bool
try_index(Engine *engine, const RelationName *table, const char *prefix, const List *columns)
{
	const char *name = unused_name(engine, table, prefix);
	const char *statement = psprintf(
		"CREATE %sINDEX %s ON %s (%s)", strcmp(prefix, UNIQUE_KEY_PREFIX) == 0 ? "UNIQUE " : "",
		quote_identifier(name), quote_qualified_identifier(table->schema, table->identifier),
		postgres_column_list("", columns));
	const ErrorData *error = transaction_try(create_index, &(NewIndex){engine, statement});

	if (error != NULL)
		elog(DEBUG1, "could not create index \"%s\": %s", name, error->message);
	return error == NULL;
}

static void
drop_indexes(Engine *engine, const RelationName *table, const List *indexes)
{
	ListCell *cell;

	if (indexes != NIL)
		server_of(engine)->lock_readers_out(engine, table);
	foreach (cell, indexes)
	{
		const TableIndex *index = lfirst(cell);

		server_of(engine)->run(engine, psprintf("DROP INDEX %s", quote_qualified_identifier(
																	 table->schema, index->name)));
	}
}

bool
postgres_add_indexes(Engine *engine, const RelationName *name, const AccessPaths *paths)
{
	List *key = postgres_key_columns(paths->key);
	const TableFacts *table = key != NIL ? server_of(engine)->examine(engine, name) : NULL;
	bool needs_key = key != NIL && !postgres_has_index(table, key);
	bool made_unique = needs_key && wants_unique_index(table, paths) &&
					   try_index(engine, name, UNIQUE_KEY_PREFIX, key);
	ListCell *cell;

	if (needs_key && !made_unique)
		try_index(engine, name, KEY_PREFIX, key);
	foreach (cell, paths->watermark_columns)
	{
		List *column = list_make1(lfirst(cell));

		if (!postgres_has_index(server_of(engine)->examine(engine, name), column))
			try_index(engine, name, WATERMARK_PREFIX, column);
	}
	return made_unique;
}

static bool
has_oversized_key(Engine *engine, const Batch *batch, const List *key)
{
	const char *query =
		psprintf("SELECT FROM pg_temp.%s WHERE pg_column_size(ROW(%s)) > %d LIMIT 1",
				 batch->name.identifier, postgres_column_list("", key), WIDEST_KEY);

	return server_of(engine)->run(engine, query)->rows->list.count > 0;
}

void
postgres_retire_indexes(Engine *engine, const RelationName *name, const AccessPaths *paths,
						const Batch *batch)
{
	const TableFacts *table = server_of(engine)->examine(engine, name);
	List *key = postgres_key_columns(paths->key);
	List *retired = NIL;
	ListCell *cell;

	foreach (cell, table->indexes)
	{
		TableIndex *index = lfirst(cell);

		if (is_for_key(index) &&
			((index->is_unique && !wants_unique_index(table, paths)) ||
			 !is_on_columns(index, key) ||
			 (!index->has_fixed_size && has_oversized_key(engine, batch, key))))
			retired = lappend(retired, index);
	}
	drop_indexes(engine, name, retired);
}

static void
find_unique_index(void *arg)
{
	UniqueIndex *found = arg;

	found->index = own_unique_index(server_of(found->engine)->examine(found->engine, found->table));
}

static void
make_ordinary(void *arg)
{
	const UniqueIndex *found = arg;

	try_index(found->engine, found->table, KEY_PREFIX, found->index->columns);
	drop_indexes(found->engine, found->table, list_make1(found->index));
}

/* TimescaleDB and partitioning refuse a unique index under other codes, but say "unique". */
static bool
blames_unique_index(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION ||
		   strstr(error->message, "unique") != NULL;
}

void
postgres_despite_unique_index(Engine *engine, const RelationName *table, TransactionBody statement,
							  void *arg)
{
	UniqueIndex found = {engine, table};

	if (table != NULL && IsTransactionState())
		find_unique_index(&found);
	else if (table != NULL)
		transaction_run(find_unique_index, &found);
	if (found.index != NULL)
	{
		ErrorData *error = transaction_try_outside(statement, arg);

		if (error == NULL)
			return;
		if (!blames_unique_index(error))
			ReThrowError(error);
		transaction_run(make_ordinary, &found);
	}
	statement(arg);
}

void
postgres_despite_own_indexes(Engine *engine, const RelationName *table, TransactionBody statement,
							 void *arg)
{
	List *own = NIL;
	ListCell *cell;

	foreach (cell, server_of(engine)->examine(engine, table)->indexes)
		if (is_for_key(lfirst(cell)) || is_own(lfirst(cell), WATERMARK_PREFIX))
			own = lappend(own, lfirst(cell));
	if (own != NIL)
	{
		ErrorData *error = transaction_try(statement, arg);

		if (error == NULL)
			return;
		if (error->sqlerrcode != ERRCODE_UNIQUE_VIOLATION &&
			error->sqlerrcode != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
			ReThrowError(error);
		drop_indexes(engine, table, own);
	}
	statement(arg);
}
