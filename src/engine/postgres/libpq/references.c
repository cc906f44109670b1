/*
 * Keeping foreign keys from changing rows outside the project.
 *
 * An ordinary role can neither mute a key's action nor drop the key from another role's table. So
 * rows whose key stays are updated in place. Any action that still runs shows in the transaction's
 * statistics, which take no privilege to read, and fails the node.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/json.h"
#include "base/words.h"
#include "engine/postgres/libpq/libpq.h"

enum
{
	KEY_NAME,
	KEY_HOLDER,
	KEY_IS_READABLE,
	KEY_COLUMNS, /* this and the next are JSON arrays */
	KEY_HOLDER_COLUMNS
};

/*
 * The foreign keys to a table that would not let a row be deleted and put back. The first refers to
 * the key that identifies a row best. Row security may hide the referring rows, or fail to run.
 */
static const char *const acting_keys_query =
	"SELECT conname, conrelid::regclass,"
	" has_table_privilege(conrelid, 'SELECT') AND has_schema_privilege(connamespace, 'USAGE')"
	" AND NOT row_security_active(conrelid),"
	" json_agg(own.attname ORDER BY place), json_agg(holders.attname ORDER BY place)"
	" FROM pg_constraint AS k CROSS JOIN generate_subscripts(confkey, 1) AS place"
	" JOIN pg_attribute AS own ON (own.attrelid, own.attnum) = (confrelid, confkey[place])"
	" JOIN pg_attribute AS holders ON (holders.attrelid, holders.attnum) = (conrelid, conkey[place])"
	" WHERE confrelid = $1 AND confdeltype <> 'a' GROUP BY k.oid"
	" ORDER BY (SELECT indisprimary FROM pg_index WHERE indexrelid = conindid) DESC,"
	" bool_and(own.attnotnull) DESC, conparentid, k.oid";

static const char *const own_actions_query =
	"SELECT FROM pg_constraint WHERE conrelid = $1 AND confrelid = $1"
	" AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))";

enum
{
	ACTION_KEY,
	ACTION_NAME,
	ACTION_SCHEMA,
	ACTION_TABLE,
	ACTION_HOLDER_SCHEMA,
	ACTION_HOLDER,
	ACTION_CHANGES, /* how many rows this transaction has deleted or updated; NULL if not counted */
	ACTION_HOLDER_CHANGES
};

/* The foreign keys that change rows, from other tables to the role's or their partitions. */
static const char *const actions_query =
	"WITH actions AS (SELECT k.oid, conname, conparentid, c.oid AS own,"
	"  coalesce(pg_partition_root(conrelid)::oid, conrelid) AS holder FROM pg_constraint AS k"
	"  JOIN pg_class AS c ON c.oid = ANY (ARRAY[confrelid, pg_partition_root(confrelid)::oid])"
	"  WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))"
	"  AND pg_has_role(relowner, 'USAGE')),"
	" tables AS (SELECT c.oid, nspname, relname, (SELECT"
	"   sum(pg_stat_get_xact_tuples_deleted(part) + pg_stat_get_xact_tuples_updated(part))"
	"   FROM (SELECT c.oid UNION SELECT relid FROM pg_partition_tree(c.oid)"
	"    UNION SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid) AS parts (part)"
	"   WHERE current_setting('track_counts')::boolean) AS changes"
	"  FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace"
	"  WHERE c.oid IN (SELECT own FROM actions UNION SELECT holder FROM actions))"
	" SELECT concat(a.oid, ' ', own), conname, t.nspname, t.relname, h.nspname, h.relname,"
	" t.changes, h.changes FROM actions AS a JOIN tables AS t ON t.oid = own"
	" JOIN tables AS h ON h.oid = holder WHERE own <> holder ORDER BY conparentid";

typedef struct Write
{
	Engine *engine;
	const FarRelation *table;
	const KeptKey *key;
	TransactionBody body;
	void *arg;
	List *set_aside;
} Write;

static List *
names_in(const char *json)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, sequence_items(json_read(json)))
		names = lappend(names, pstrdup(value_str(lfirst(cell))));
	return names;
}

/* Statements that write are watched anyway. This adds SELECTs, whose functions may write. */
void
libpq_watch_references(Engine *engine, const RelationName *name)
{
	libpq_session(engine)->may_cascade |= libpq_look_up(engine, name)->has_cascades;
}

static List *
acting_keys(Engine *engine, const FarRelation *table)
{
	return table->has_cascades ? libpq_read_catalog(engine, acting_keys_query, table->oid) : NIL;
}

/* The key's own columns are set too, since equal values may be spelled otherwise, as 1.0 and 1. */
const KeptKey *
libpq_kept_key(Engine *engine, const FarRelation *table, const RelationName *source)
{
	const List *keys = acting_keys(engine, table);
	List *updated = NIL;
	KeptKey *key;
	ListCell *cell;

	if (keys == NIL)
		return NULL;
	key = palloc(sizeof(KeptKey));
	key->columns = names_in(((char **) linitial(keys))[KEY_COLUMNS]);
	foreach (cell, key->columns)
		if (column_named(libpq_describe(engine, source), lfirst(cell)) == NULL)
			return NULL;
	foreach (cell, table->columns)
	{
		const FarColumn *column = lfirst(cell);

		if (!column->is_generated &&
			!(column->is_strict_identity && names_contain(key->columns, column->info.name)))
			updated = lappend(updated, pstrdup(column->info.name));
	}
	key->on_conflict = psprintf(
		" ON CONFLICT (%s) DO %s", postgres_column_list("", key->columns),
		updated == NIL ? "NOTHING"
					   : psprintf("UPDATE SET (%s) = ROW(%s)", postgres_column_list("", updated),
								  postgres_column_list("EXCLUDED.", updated)));
	return key;
}

static void
refuse_loss(const char *table, const char *constraint, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
			errmsg("removing a key from table %s violates foreign key constraint \"%s\"", table,
				   constraint),
			errdetail_internal("%s", detail));
}

void
libpq_check_references(Engine *engine, const FarRelation *table, const char *source)
{
	ListCell *cell;

	foreach (cell, acting_keys(engine, table))
	{
		char **row = lfirst(cell);
		KeptKey key = {names_in(row[KEY_COLUMNS])};
		const char *columns = postgres_column_list(DEST ".", key.columns);
		const char *lost;

		if (row[KEY_IS_READABLE][0] == 'f')
			continue;
		lost = libpq_ask_one(
			engine,
			psprintf("SELECT pg_catalog.concat_ws(', ', %s) FROM %s AS " DEST " WHERE NOT %s"
					 " AND (%s) IN (SELECT %s FROM %s) LIMIT 1",
					 columns, libpq_name(&table->name), batch_has_key(&key, source), columns,
					 postgres_column_list("", names_in(row[KEY_HOLDER_COLUMNS])), row[KEY_HOLDER]));
		if (lost != NULL)
			refuse_loss(libpq_name(&table->name), row[KEY_NAME],
						psprintf("Key (%s)=(%s) is still referenced from table %s.",
								 postgres_column_list("", key.columns), lost, row[KEY_HOLDER]));
	}
}

/* The rows of actions_query for the keys to the project's tables that may not act. */
static List *
forbidden_actions(Engine *engine, bool allows_projects)
{
	List *actions = NIL;
	ListCell *cell;

	foreach (cell, libpq_ask(engine, actions_query))
	{
		char **row = lfirst(cell);
		RelationName table = {NULL, row[ACTION_SCHEMA], row[ACTION_TABLE]};
		RelationName holder = {NULL, row[ACTION_HOLDER_SCHEMA], row[ACTION_HOLDER]};

		if (!engine_is_projects(engine, &table) ||
			(allows_projects && engine_is_projects(engine, &holder)))
			continue;
		if (row[ACTION_CHANGES] == NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot tell whether foreign key \"%s\" changes rows", row[ACTION_NAME]),
					errhint("Turn on the server's track_counts."));
		actions = lappend(actions, row);
	}
	return actions;
}

/* A statement may change either table by itself. If it changes both, the key is blamed. */
static void
check_action(char **before, char **after)
{
	if (strcmp(before[ACTION_CHANGES], after[ACTION_CHANGES]) != 0 &&
		strcmp(before[ACTION_HOLDER_CHANGES], after[ACTION_HOLDER_CHANGES]) != 0)
		refuse_loss(quote_qualified_identifier(after[ACTION_SCHEMA], after[ACTION_TABLE]),
					after[ACTION_NAME],
					psprintf("Its action would change rows of table %s.",
							 quote_qualified_identifier(after[ACTION_HOLDER_SCHEMA],
														after[ACTION_HOLDER])));
}

void
libpq_without_cascades(Engine *engine, bool allows_projects, TransactionBody body, void *arg)
{
	const List *actions = forbidden_actions(engine, allows_projects);
	ListCell *before;
	ListCell *after;

	body(arg);
	foreach (after, actions != NIL ? forbidden_actions(engine, allows_projects) : NIL)
		foreach (before, actions)
			if (strcmp(((char **) lfirst(before))[ACTION_KEY],
					   ((char **) lfirst(after))[ACTION_KEY]) == 0)
				check_action(lfirst(before), lfirst(after));
}

static void
attempt_to_unlink(void *arg)
{
	Write *write = arg;

	write->set_aside = libpq_set_self_references_aside(write->engine, write->table);
}

/* The statistics cannot tell the action of a key to its own table from the write itself. */
List *
libpq_set_own_actions_aside(Engine *engine, const RelationName *name)
{
	Write write = {engine, libpq_look_up(engine, name)};

	if (write.table->has_cascades &&
		libpq_read_catalog(engine, own_actions_query, write.table->oid) != NIL)
		libpq_with_brief_waits(engine, name, attempt_to_unlink, &write);
	return write.set_aside;
}

static void
run_write(void *arg)
{
	const Write *write = arg;

	libpq_without_cascades(write->engine, false, write->body, write->arg);
}

static void
attempt_to_loosen(void *arg)
{
	Write *write = arg;
	Bitmapset *others = NULL;
	ListCell *cell;

	foreach (cell, write->table->columns)
	{
		const FarColumn *column = lfirst(cell);

		if (!names_contain(write->key->columns, column->info.name))
			others = bms_add_member(others, column->number);
	}
	write->set_aside =
		others != NULL ? libpq_set_unique_keys_aside(write->engine, write->table, others) : NIL;
}

/* Rows are updated one by one, so two cannot swap a unique value while its index is there. */
void
libpq_write_by_key(Engine *engine, const FarRelation *table, const KeptKey *key,
				   TransactionBody body, void *arg)
{
	Write write = {engine, table, key, body, arg};
	ErrorData *error;

	if (!table->has_cascades)
	{
		body(arg);
		return;
	}
	error = transaction_try(run_write, &write);
	if (error != NULL && key != NULL && error->sqlerrcode == ERRCODE_CARDINALITY_VIOLATION)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("a repeated value violates unique key (%s) of table %s",
					   postgres_column_list("", key->columns), libpq_name(&table->name)),
				errdetail("A foreign key refers to it."));
	if (error != NULL && key != NULL &&
		(error->sqlerrcode == ERRCODE_UNIQUE_VIOLATION ||
		 error->sqlerrcode == ERRCODE_EXCLUSION_VIOLATION))
		libpq_with_brief_waits(engine, &table->name, attempt_to_loosen, &write);
	if (write.set_aside == NIL)
	{
		transaction_rethrow(error);
		return;
	}
	run_write(&write);
	libpq_run(engine, "SET CONSTRAINTS ALL IMMEDIATE");
	engine_restore_all(engine, write.set_aside);
}
