/* Replacing a table's rows by DML, which foreign keys, AFTER triggers and subscribers see. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/publishing/publishing.h"

static const char *const references_query =
	"SELECT pg_describe_object(tableoid, oid, 0) FROM pg_constraint"
	" WHERE confrelid IN (SELECT $1 UNION SELECT relid FROM pg_partition_tree($1)) ORDER BY 1";

bool
refill_owns_children(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ||
		   postgres_hypertable_dimensions(relid) != NIL;
}

static List *
tables_holding_rows(Oid relid)
{
	if (refill_owns_children(relid))
		return find_all_inheritors(relid, AccessShareLock, NULL);
	return list_make1_oid(relid);
}

static char *
own_rows_sql(Oid relid)
{
	return psprintf("%s%s", refill_owns_children(relid) ? "" : "ONLY ",
					backend_relation_sql(relid));
}

static char *
insert_sql(Oid target, Oid candidate)
{
	return psprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT * FROM %s",
					backend_relation_sql(target), backend_relation_sql(candidate));
}

void
refill_in_place(Oid target, Oid candidate)
{
	const char *delete = psprintf("DELETE FROM %s", own_rows_sql(target));

	backend_lock(target, ExclusiveLock);
	if (backend_read_catalog(references_query, target) == NIL)
	{
		triggers_run_muted(target, delete);
		triggers_run_muted(target, insert_sql(target, candidate));
		return;
	}

	/* Foreign keys are checked when the statement ends. The count makes the DELETE run first. */
	triggers_run_muted(target, psprintf("WITH deleted AS (%s RETURNING 1) %s"
										" WHERE (SELECT pg_catalog.count(*) FROM deleted) >= 0",
										delete, insert_sql(target, candidate)));
}

/* A publication cannot carry the deletion of a row that has no replica identity. */
bool
refill_can_delete(Oid relid)
{
	ListCell *cell;

	foreach (cell, tables_holding_rows(relid))
	{
		Relation table = table_open(lfirst_oid(cell), AccessShareLock);
		bool has_identity = table->rd_rel->relkind != RELKIND_RELATION ||
							table->rd_rel->relreplident == REPLICA_IDENTITY_FULL ||
							OidIsValid(RelationGetReplicaIndex(table));
		PublicationDesc publications;

		RelationBuildPublicationDesc(table, &publications);
		table_close(table, NoLock);
		if (!has_identity &&
			(publications.pubactions.pubdelete || publications.pubactions.pubupdate))
			return false;
	}
	return true;
}

void
refill_empty(Oid relid)
{
	/* Foreign keys that point at a partition, or at a parent, have not been set aside. */
	List *keys = backend_read_catalog(references_query, relid);

	if (keys != NIL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot empty table %s, because %s refers to its rows",
					   backend_relation_sql(relid), ((char **) linitial(keys))[0]),
				errhint("Drop that foreign key for this build."));
	triggers_run_muted(relid, psprintf(refill_can_delete(relid) ? "DELETE FROM %s" : "TRUNCATE %s",
									   own_rows_sql(relid)));
}

void
refill_freeze(Oid relid)
{
	ListCell *cell;

	foreach (cell, tables_holding_rows(relid))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
		{
			backend_check_owner(lfirst_oid(cell));
			load_freeze(lfirst_oid(cell));
		}
	}
}

void
refill_emptied(Oid target, Oid candidate)
{
	triggers_run_muted(target, insert_sql(target, candidate));

	/* The old rows may be gone for older snapshots too, which must then see the new. */
	refill_freeze(target);
}

/* Rows are compared as text, since a column's type may have no equality. */
static Value *
digest_of_rows(const char *table)
{
	return backend_run_unrestricted(
			   psprintf("SELECT pg_catalog.count(*), pg_catalog.sum(pg_catalog.hashtextextended("
						"CAST(ROW(t.*) AS pg_catalog.text), 0)) FROM %s AS t",
						table))
		->rows;
}

static void
check_triggers_left_rows(Oid target, Oid candidate)
{
	const char *triggers = triggers_of_users(target);

	if (triggers != NULL && !value_equals(digest_of_rows(own_rows_sql(target)),
										  digest_of_rows(backend_relation_sql(candidate))))
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
				errmsg("a trigger changed the rows of table %s as they were published",
					   backend_relation_sql(target)),
				errdetail("Its triggers are: %s.", triggers),
				errhint("Drop the trigger, or create it in a post-hook."));
}

/* Fails if an inheriting table has rows, unless it is a node of the project. */
static void
check_children_add_no_rows(Engine *engine, Oid target)
{
	ListCell *cell;

	if (refill_owns_children(target))
		return;
	for_each_from (cell, find_all_inheritors(target, AccessShareLock, NULL), 1)
	{
		RelationName child = backend_relation_name(lfirst_oid(cell));
		const char *query = psprintf("SELECT FROM %s WHERE tableoid = %u LIMIT 1",
									 backend_relation_sql(target), lfirst_oid(cell));

		if (!engine_is_projects(engine, &child) &&
			backend_run_unrestricted(query)->rows_affected > 0)
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot replace the rows of table %s, because table %s inherits from it "
						   "and has rows",
						   backend_relation_sql(target), backend_relation_sql(lfirst_oid(cell))),
					errdetail("They are not the project's to delete, and would show among the "
							  "model's rows."),
					errhint("Empty that table, or take it out with ALTER TABLE ... NO INHERIT."));
	}
}

void
refill_check(Engine *engine, Oid target, Oid candidate)
{
	check_triggers_left_rows(target, candidate);
	check_children_add_no_rows(engine, target);
}
