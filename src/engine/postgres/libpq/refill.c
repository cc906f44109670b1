/* Replacing a table's columns and rows with a candidate's, by ALTER TABLE and DML. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

/* Statements that turn off what would change or hide our own DML, and that turn it on again. */
#define MUTING_QUERY                                                                               \
	"SELECT format('ALTER TABLE %s DISABLE %s %I', $1::regclass, sort, name),"                     \
	" format('ALTER TABLE %s ENABLE %s%s %I', $1::regclass,"                                       \
	"  CASE mode WHEN 'A' THEN 'ALWAYS ' END, sort, name) FROM ("                                  \
	"  SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger"                                        \
	"  WHERE tgrelid = $1 AND NOT tgisinternal AND tgtype & 3 = 3 UNION ALL"                       \
	"  SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite WHERE ev_class = $1"                    \
	" ) AS t (sort, name, mode) WHERE mode IN ('O', 'A')"                                          \
	" UNION ALL SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', $1::regclass),"        \
	" format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', $1::regclass)"                             \
	" FROM pg_class WHERE oid = $1 AND relrowsecurity AND relforcerowsecurity"

#define TRIGGERS_QUERY                                                                             \
	"SELECT string_agg(DISTINCT quote_ident(tgname), ', ') FROM pg_trigger WHERE NOT tgisinternal" \
	" AND tgrelid IN (SELECT $1 UNION SELECT relid FROM pg_partition_tree($1))"

typedef struct Refill
{
	Engine *engine;
	const FarRelation *table;
	const FarRelation *candidate;
	const char *alteration;	 /* NULL if the columns stay */
	const FarColumn *remade; /* one that is dropped and added again, or NULL */
} Refill;

typedef struct Insertion
{
	OwnStatement statement;
	const RelationName *table;
} Insertion;

char *
libpq_column_definition(const FarColumn *column)
{
	return psprintf("%s %s%s", quote_identifier(column->info.name), column->info.type,
					column->collation);
}

/* The columns that an INSERT may name. */
static char *
stored_columns(const FarRelation *table)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, table->columns)
		if (!((const FarColumn *) lfirst(cell))->is_generated)
			names = lappend(names, pstrdup(((const FarColumn *) lfirst(cell))->info.name));
	return postgres_column_list("", names);
}

char *
libpq_insertion_into(const FarRelation *table)
{
	const char *columns = stored_columns(table);

	return psprintf("INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM ",
					libpq_name(&table->name), columns[0] != '\0' ? psprintf("(%s)", columns) : "",
					columns);
}

/*
 * The ALTER TABLE that gives an empty table the candidate's columns, or NULL. A column can only be
 * added last, so all after the first that is new, moved or retyped are dropped and added again.
 */
static const char *
plan_columns(const FarRelation *table, const FarRelation *candidate, Bitmapset **dropped)
{
	StringInfoData actions;
	List *drops = NIL;
	int kept = 0;
	ListCell *cell;

	initStringInfo(&actions);
	foreach (cell, table->columns)
	{
		const FarColumn *column = lfirst(cell);

		if (kept < list_length(candidate->columns) &&
			libpq_columns_match(column, list_nth(candidate->columns, kept)))
		{
			kept++;
			continue;
		}
		*dropped = bms_add_member(*dropped, column->number);

		/* A generated column has to go before those that it is computed from. */
		drops = column->is_generated ? lcons(lfirst(cell), drops) : lappend(drops, lfirst(cell));
	}
	foreach (cell, drops)
		appendStringInfo(&actions, ", DROP COLUMN %s",
						 quote_identifier(((const FarColumn *) lfirst(cell))->info.name));
	for_each_from (cell, candidate->columns, kept)
		appendStringInfo(&actions, ", ADD COLUMN %s", libpq_column_definition(lfirst(cell)));
	return actions.len > 0
			   ? psprintf("ALTER TABLE %s%s", libpq_name(&table->name), actions.data + 1)
			   : NULL;
}

/* Gives one of the dropped columns that is added again, or NULL, and notes those that are not. */
static const FarColumn *
find_remade(const FarRelation *table, const FarRelation *candidate, const Bitmapset *dropped,
			Bitmapset **gone)
{
	const FarColumn *remade = NULL;
	ListCell *cell;

	foreach (cell, table->columns)
	{
		const FarColumn *column = lfirst(cell);
		const FarColumn *successor = libpq_column(candidate, column->info.name);

		if (successor == NULL)
			*gone = bms_add_member(*gone, column->number);
		else if (remade == NULL && bms_is_member(column->number, dropped))
			remade = successor;
	}
	return remade;
}

/* A dropped column keeps its number, and a table has only so many. */
bool
libpq_would_run_out_of_columns(const FarRelation *table, const FarRelation *candidate)
{
	Bitmapset *dropped = NULL;
	int kept;

	(void) plan_columns(table, candidate, &dropped);
	kept = list_length(table->columns) - bms_num_members(dropped);
	return table->numbered_columns + list_length(candidate->columns) - kept >
		   MaxHeapAttributeNumber;
}

/* Whether the table's children hold its own rows: partitions, or a hypertable's chunks. */
static bool
owns_children(Engine *engine, const FarRelation *table)
{
	return table->relkind == RELKIND_PARTITIONED_TABLE ||
		   libpq_hypertable_dimensions(engine, table) != NIL;
}

static const char *
own_rows(Engine *engine, const FarRelation *table)
{
	return psprintf("%s%s", owns_children(engine, table) ? "" : "ONLY ", libpq_name(&table->name));
}

/* Rows are compared as text, since a column's type may have no equality. */
static const char *
digest_of_rows(Engine *engine, const char *rows, const char *columns)
{
	return libpq_ask_one(
		engine,
		psprintf("SELECT concat(count(*), ' ', sum(hashtextextended(CAST(ROW(%s) AS text), 0)))"
				 " FROM %s",
				 columns, rows));
}

static void
check_triggers_left_rows(Engine *engine, const FarRelation *table, const RelationName *candidate)
{
	const char *columns = stored_columns(table);
	const char *triggers =
		((char **) linitial(libpq_read_catalog(engine, TRIGGERS_QUERY, table->oid)))[0];

	if (triggers != NULL && strcmp(digest_of_rows(engine, own_rows(engine, table), columns),
								   digest_of_rows(engine, libpq_name(candidate), columns)) != 0)
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("a trigger changed the rows of table %s as they were published",
					   libpq_name(&table->name)),
				errdetail("Its triggers are: %s.", triggers),
				errhint("Drop the trigger, or create it in a post-hook."));
}

/* Fails if an inheriting table has rows, unless it is a node of the project. */
static void
check_children_add_no_rows(Engine *engine, const FarRelation *table)
{
	const char *name = libpq_name(&table->name);
	ListCell *cell;

	foreach (cell, libpq_ask(engine,
							 psprintf("SELECT DISTINCT tableoid FROM %s WHERE tableoid <> %u"
									  " AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = %u)",
									  name, table->oid, table->oid)))
	{
		RelationName child = libpq_name_of(engine, atooid(((char **) lfirst(cell))[0]));

		if (!engine_is_projects(engine, &child))
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg(
					"cannot replace the rows of table %s, because table %s inherits from it and has rows",
					name, libpq_name(&child)),
				errhint("Empty that table, or take it out with ALTER TABLE ... NO INHERIT."));
	}
}

static void
run_column(Engine *engine, const List *rows, int column)
{
	ListCell *cell;

	foreach (cell, rows)
		libpq_run(engine, "%s", ((char **) lfirst(cell))[column]);
}

static List *
mute(Engine *engine, const FarRelation *table)
{
	List *muted;

	/* TimescaleDB lets no trigger be disabled. */
	if (table->is_bare || libpq_hypertable_dimensions(engine, table) != NIL)
		return NIL;
	muted = libpq_read_catalog(engine, MUTING_QUERY, table->oid);
	run_column(engine, muted, 0);
	return muted;
}

/* A table with deferred checks pending cannot be altered. */
static void
unmute(Engine *engine, const FarRelation *table, const List *muted)
{
	if (!table->is_bare)
		libpq_run(engine, "SET CONSTRAINTS ALL IMMEDIATE");
	run_column(engine, muted, 1);
}

/* A publication refuses to delete from a table that has no replica identity. */
static void
empty_table(Engine *engine, const FarRelation *table, bool truncates)
{
	OwnStatement emptying = {
		engine, psprintf("%s %s", truncates ? "TRUNCATE" : "DELETE FROM", own_rows(engine, table))};
	ErrorData *error = NULL;

	if (table->may_be_published && !truncates)
		error = transaction_try(libpq_run_statement, &emptying);
	else
		libpq_run_statement(&emptying);
	if (error != NULL && error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)
		empty_table(engine, table, true);
	else
		transaction_rethrow(error);
}

static void
run_despite_own_indexes(void *arg)
{
	Insertion *insertion = arg;

	postgres_despite_own_indexes(insertion->statement.engine, insertion->table, libpq_run_statement,
								 &insertion->statement);
}

/*
 * A referenced table has not been emptied. Foreign keys are checked when a statement ends, so one
 * statement deletes and inserts, and its count makes the DELETE run first.
 */
static void
copy_rows(Engine *engine, const FarRelation *table, const FarRelation *candidate)
{
	const char *source = libpq_name(&candidate->name);
	const KeptKey *key = libpq_kept_key(engine, table, &candidate->name);
	Insertion insertion = {{engine, psprintf("%s%s", libpq_insertion_into(table), source)},
						   &table->name};

	if (table->is_referenced)
		insertion.statement.sql =
			psprintf("WITH deleted AS (DELETE FROM %s AS " DEST " WHERE NOT %s RETURNING 1)"
					 " %s WHERE (SELECT pg_catalog.count(*) FROM deleted) >= 0%s",
					 own_rows(engine, table), key != NULL ? batch_has_key(key, source) : "false",
					 insertion.statement.sql, key != NULL ? key->on_conflict : "");
	libpq_check_references(engine, table, source);
	if (table->is_bare)
		libpq_run_statement(&insertion.statement);
	else
		libpq_write_by_key(engine, table, key, run_despite_own_indexes, &insertion);
}

static void
alter_and_fill(void *arg)
{
	Refill *refill = arg;
	Engine *engine = refill->engine;
	const List *muted;

	libpq_run(engine, "%s", refill->alteration);

	/* A rewrite hides the old rows from older snapshots, as TRUNCATE does in other tables. */
	if (refill->remade != NULL && refill->table->is_referenced)
		libpq_run(engine, "ALTER TABLE %s ALTER %s TYPE %s%s USING NULL",
				  libpq_name(&refill->table->name), quote_identifier(refill->remade->info.name),
				  refill->remade->info.type, refill->remade->collation);
	refill->table = libpq_look_up(engine, &refill->table->name);
	muted = mute(engine, refill->table);
	copy_rows(engine, refill->table, refill->candidate);
	unmute(engine, refill->table, muted);
}

List *
libpq_refill(Engine *engine, const FarRelation *table, const FarRelation *candidate)
{
	Bitmapset *dropped = NULL;
	Bitmapset *gone = NULL;
	Refill refill = {engine, table, candidate, plan_columns(table, candidate, &dropped)};
	const List *muted = mute(engine, table);
	List *readers = NIL;

	/* An older snapshot would read the old rows with nulls in a column that is made again. */
	refill.remade = find_remade(table, candidate, dropped, &gone);
	if (!table->is_referenced)
		empty_table(engine, table, refill.remade != NULL);
	if (refill.alteration == NULL)
		copy_rows(engine, table, candidate);
	unmute(engine, table, muted);
	if (refill.alteration != NULL)
	{
		libpq_run(engine, "LOCK TABLE %s", libpq_name(&table->name));
		if (dropped != NULL)
			readers = libpq_remake_columns(engine, table, dropped, gone, alter_and_fill, &refill);
		else
			alter_and_fill(&refill);
	}
	if (!table->is_bare)
		check_triggers_left_rows(engine, refill.table, &candidate->name);
	if (!table->is_bare && !owns_children(engine, table))
		check_children_add_no_rows(engine, table);
	return readers;
}
