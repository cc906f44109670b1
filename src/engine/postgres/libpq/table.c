/* Building a table aside, and publishing it in place of the last version. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "backend/locks.h"
#include "base/bounds.h"
#include "base/digest.h"
#include "engine/postgres/libpq/libpq.h"

#define INSERT_BYTES (MEGABYTE / 8)

/* Gives a row if the table has something that a successor could not be given. */
#define IRREPLACEABLE_QUERY                                                                        \
	"SELECT FROM pg_class WHERE oid = $1 AND (relkind <> 'r'"                                      \
	" OR EXISTS (SELECT FROM pg_inherits WHERE $1 IN (inhrelid, inhparent))"                       \
	" OR EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = $1)"                               \
	" OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1 AND attgenerated <> '')"             \
	" OR EXISTS (SELECT FROM pg_depend JOIN pg_sequence ON seqrelid = objid"                       \
	"  WHERE (classid, refclassid, refobjid) = ('pg_class'::regclass, 'pg_class'::regclass, $1)))"

/* A candidate's state. Publishing may be tried several times, and starts its dependents anew. */
typedef struct Rebuild
{
	Engine *engine;
	const Candidate *candidate;
	TableSpec spec;
	const FarContract *contract; /* NULL without definitions, and for a first build */
	bool drops_outside_keys;	 /* foreign keys from outside the project are set aside too */
	List *dependents;
} Rebuild;

static bool
is_aside(const Candidate *candidate)
{
	return strcmp(candidate->name.identifier, candidate->target.identifier) != 0;
}

static RelationName
name_beside(const RelationName *name, const char *label)
{
	return (RelationName){name->database, name->schema,
						  psprintf("%.16s__%s", md5_hex(name->identifier), label)};
}

static char *
column_definitions(const List *columns)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
						 libpq_column_definition(lfirst(cell)));
	return list.data;
}

int64
libpq_insert_rows(Engine *engine, const RelationName *table, const RowReader *reader)
{
	int width = list_length(libpq_describe(engine, table));
	const char **cells = reader->next(reader->state);
	StringInfoData sql;
	int64 rows = 0;

	initStringInfo(&sql);
	while (cells != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (sql.len == 0)
			appendStringInfo(&sql, "INSERT INTO %s OVERRIDING SYSTEM VALUE VALUES (",
							 libpq_name(table));
		else
			appendStringInfoString(&sql, ", (");
		for (int i = 0; i < width; i++)
		{
			char *literal = cells[i] != NULL ? quote_literal_cstr(cells[i]) : pstrdup("NULL");

			appendStringInfo(&sql, "%s%s", literal, i + 1 < width ? ", " : ")");
			pfree(literal);
		}
		rows++;
		cells = reader->next(reader->state);
		if (cells == NULL || sql.len > INSERT_BYTES)
		{
			pipeline_queue(libpq_pipeline(engine), &(Request){sql.data});
			resetStringInfo(&sql);
		}
	}
	pipeline_flush(libpq_pipeline(engine));
	return rows;
}

/* A candidate whose rows will be copied is unlogged, which also keeps it out of publications. */
static int64
load(Rebuild *rebuild)
{
	Engine *engine = rebuild->engine;
	const TableSpec *spec = &rebuild->spec;
	const RelationName *name = &rebuild->candidate->name;
	const char *create = psprintf(
		"CREATE %sTABLE %s", is_aside(rebuild->candidate) || spec->is_unlogged ? "UNLOGGED " : "",
		libpq_name(name));
	const QueryResult *result;
	Request request;

	if (spec->definitions == NULL)
		request = libpq_around(engine, psprintf("%s AS ", create), spec->query, "");
	else
	{
		if (is_aside(rebuild->candidate))
			rebuild->contract = libpq_read_contract(engine, name, spec);
		libpq_run(engine, "%s (%s)", create,
				  rebuild->contract != NULL ? column_definitions(rebuild->contract->columns)
											: spec->definitions);
		if (rebuild->contract == NULL)
			libpq_mark_contract(engine, name, NULL);
		if (spec->rows != NULL)
			return libpq_insert_rows(engine, name, spec->rows);
		request =
			libpq_around(engine, psprintf("%s(", libpq_insertion_into(libpq_look_up(engine, name))),
						 spec->query, ") AS model");
	}
	result = libpq_order(engine, request, FETCH_NO_ROWS);
	libpq_foresee(engine, name);
	libpq_foresee(engine, &spec->name);
	pipeline_flush(libpq_pipeline(engine));
	return result->rows_affected;
}

Candidate *
libpq_create_table(Engine *engine, const TableSpec *spec)
{
	Candidate *candidate = palloc(sizeof(Candidate));
	Rebuild *rebuild = palloc(sizeof(Rebuild));

	*rebuild = (Rebuild){engine, candidate, *spec};
	*candidate = (Candidate){.target = spec->name, .name = spec->name, .state = rebuild};
	if (spec->prototype != NULL)
		candidate->name = *spec->prototype;
	else if (libpq_relation_kind(engine, &spec->name) != RELATION_ABSENT)
		candidate->name = name_beside(&spec->name, "candidate");
	candidate->rows =
		spec->prototype != NULL ? libpq_count_rows(engine, spec->prototype) : load(rebuild);

	/* Indexes of our own come next, and are not made where one of these serves. */
	if (!is_aside(candidate) && !value_is_missing(spec->indexes))
		libpq_create_indexes(engine, &candidate->target, spec->indexes, false);
	return candidate;
}

void
libpq_claim_constraints(Engine *engine, const TableSpec *spec)
{
	RelationName scratch = name_beside(&spec->name, "candidate");

	libpq_mark_contract(engine, &spec->name, libpq_read_contract(engine, &scratch, spec));
}

/* The foreign keys that are set aside wait for the post-hooks, which may make what they need. */
static void
clear_the_way(Rebuild *rebuild, const FarRelation *table)
{
	Engine *engine = rebuild->engine;
	const List *obsolete = rebuild->candidate->obsolete;

	obsolete =
		list_difference_ptr(obsolete, libpq_remove_attachments(engine, &table->name, obsolete));
	if (!table->is_referenced)
		return;
	rebuild->dependents =
		libpq_set_references_aside(engine, &table->name, rebuild->drops_outside_keys);
	(void) libpq_remove_attachments(engine, &table->name, obsolete);
}

static void
rename_candidate(void *arg)
{
	const Rebuild *rebuild = arg;
	const Candidate *candidate = rebuild->candidate;
	Engine *engine = rebuild->engine;

	if (rebuild->spec.prototype == NULL && !rebuild->spec.is_unlogged)
		libpq_run(engine, "ALTER TABLE %s SET LOGGED", libpq_name(&candidate->name));
	libpq_run(engine, "ALTER TABLE %s RENAME TO %s", libpq_name(&candidate->name),
			  quote_identifier(candidate->target.identifier));
}

static void
rename_and_tighten(void *arg)
{
	const Rebuild *rebuild = arg;

	rename_candidate(arg);
	libpq_tighten(rebuild->engine, &rebuild->candidate->target, rebuild->contract);
}

/* Puts the candidate in the table's place, and gives it all that the table had but its OID. */
static void
succeed(Rebuild *rebuild, const FarRelation *table)
{
	Engine *engine = rebuild->engine;
	List *statements = NIL;
	ListCell *cell;

	foreach (cell, libpq_read_catalog(engine, properties_not_null_query, table->oid))
		statements = lappend(statements, ((char **) lfirst(cell))[PROPERTY_SET]);
	foreach (cell, libpq_read_catalog(engine, prototype_settings_query, table->oid))
		statements = lappend(statements, ((char **) lfirst(cell))[0]);
	rebuild->dependents =
		list_concat(rebuild->dependents,
					libpq_replace(engine, &table->name, RELATION_TABLE, rename_candidate, rebuild));
	foreach (cell, statements)
	{
		ErrorData *error =
			transaction_try(libpq_run_statement, &(OwnStatement){engine, lfirst(cell)});

		if (error != NULL && error->sqlerrcode != ERRCODE_UNDEFINED_COLUMN)
			ReThrowError(error);
	}
}

static void
refill(Rebuild *rebuild, const FarRelation *table, const FarRelation *candidate)
{
	Engine *engine = rebuild->engine;

	rebuild->dependents = list_concat(rebuild->dependents, libpq_refill(engine, table, candidate));
	if (table->relkind == RELKIND_RELATION && table->is_unlogged != rebuild->spec.is_unlogged)
		libpq_run(engine, "ALTER TABLE %s SET %s", libpq_name(&table->name),
				  rebuild->spec.is_unlogged ? "UNLOGGED" : "LOGGED");
	libpq_run(engine, "DROP TABLE %s", libpq_name(&candidate->name));
}

static void
renew(Rebuild *rebuild, const FarRelation *table, const FarRelation *candidate)
{
	Engine *engine = rebuild->engine;
	const RelationName *name = &table->name;
	TableChanges indexes;

	libpq_run(engine, "LOCK TABLE %s IN EXCLUSIVE MODE", libpq_name(name));
	clear_the_way(rebuild, table);
	if (rebuild->candidate->obsolete != NIL || table->is_referenced)
		table = libpq_look_up(engine, name);
	if (rebuild->contract != NULL || !table->is_bare)
		libpq_loosen(engine, name, rebuild->contract);
	indexes = libpq_plan_indexes(engine, table, rebuild->spec.indexes);
	libpq_run_all(engine, indexes.removals);

	if (libpq_would_run_out_of_columns(table, candidate) &&
		libpq_read_catalog(engine, IRREPLACEABLE_QUERY, table->oid) == NIL)
		succeed(rebuild, table);
	else
		refill(rebuild, table, candidate);

	/* An index goes with a column that is dropped. */
	if (value_is_true(rebuild->spec.indexes))
		indexes = libpq_plan_indexes(engine, libpq_look_up(engine, name), rebuild->spec.indexes);
	libpq_tighten(engine, name, rebuild->contract);
	libpq_run_all(engine, indexes.additions);
}

/* A macro's table may be partitioned or the like, so it takes the old one's place whole. */
static void
attempt_to_publish(void *arg)
{
	Rebuild *rebuild = arg;
	Engine *engine = rebuild->engine;
	const Candidate *candidate = rebuild->candidate;
	const FarRelation *old;

	libpq_foresee(engine, &candidate->name);
	old = libpq_look_up(engine, &candidate->target);
	rebuild->dependents = NIL;
	if (old->kind == RELATION_TABLE && rebuild->spec.prototype == NULL)
		renew(rebuild, old, libpq_look_up(engine, &candidate->name));
	else
	{
		rebuild->drops_outside_keys = true;
		clear_the_way(rebuild, old);
		if (old->may_be_published &&
			libpq_read_catalog(engine, "SELECT FROM pg_publication_rel WHERE prrelid = $1",
							   old->oid) != NIL)
			prototype_refuse_published(libpq_name(&old->name));
		if (old->kind == RELATION_ABSENT)
			rename_and_tighten(rebuild);
		else
			rebuild->dependents =
				list_concat(rebuild->dependents, libpq_replace(engine, &old->name, RELATION_TABLE,
															   rename_and_tighten, rebuild));
		libpq_create_indexes(engine, &old->name, rebuild->spec.indexes, true);
	}
	libpq_foresee(engine, &candidate->target);
}

static void
publish_briefly(void *arg)
{
	Rebuild *rebuild = arg;

	libpq_with_brief_waits(rebuild->engine, &rebuild->candidate->target, attempt_to_publish,
						   rebuild);
}

/*
 * Publishes under the outside foreign keys, which spares their tables a lock. That fails if the key
 * has to go, as when its column changes or a hook tidies the rows before making it. Then they are
 * dropped and made again, which takes the owner of their tables.
 */
static void
publish_referenced(Rebuild *rebuild)
{
	ErrorData *error = transaction_try(publish_briefly, rebuild);
	ErrorData *second;

	if (error == NULL)
		return;
	if (error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION || backend_is_lock_failure(error))
		ReThrowError(error);
	rebuild->drops_outside_keys = true;
	second = transaction_try(publish_briefly, rebuild);
	if (error->sqlerrcode == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
		error->hint =
			"Keep the key's columns first in the model, with their types, or have the foreign key's owner drop it.";
	transaction_rethrow(
		second != NULL && second->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE ? error : second);
}

List *
libpq_publish(Engine *engine, Candidate *candidate)
{
	Rebuild *rebuild = candidate->state;

	if (is_aside(candidate) && libpq_look_up(engine, &candidate->target)->is_referenced)
		publish_referenced(rebuild);
	else if (is_aside(candidate))
		publish_briefly(rebuild);
	libpq_analyze(engine, &candidate->target);
	return rebuild->dependents;
}
