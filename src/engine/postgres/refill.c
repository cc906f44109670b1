/* Replacing a table's rows by DML, which triggers, foreign keys and subscribers see. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/publish.h"

/*
 * For each key that is referenced: the condition on which rows t and c have the
 * same one, or NULL if it is a key of one partition only; and a foreign key.
 */
static const char *const referenced_keys_query =
	"SELECT (SELECT string_agg(format('t.%1$I = c.%1$I', attname), ' AND ' ORDER BY attname)"
	"  FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey)"
	"  AND (confrelid = $1 OR conparentid <> 0)),"
	" min(pg_describe_object(tableoid, oid, 0))"
	" FROM pg_constraint WHERE confrelid IN (SELECT $1 UNION SELECT relid FROM pg_partition_tree($1))"
	" GROUP BY 1";

/* The table and its partitions; tables that merely inherit keep their own rows. */
static List *
tables_holding_rows(Oid relid)
{
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		return find_all_inheritors(relid, AccessShareLock, NULL);
	return list_make1_oid(relid);
}

static char *
own_rows_sql(Oid relid)
{
	return psprintf("%s%s", get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					postgres_relation_sql(relid));
}

static char *
column_list(Oid relid)
{
	TupleDesc layout = layout_of(relid);
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < layout->natts; i++)
	{
		if (!TupleDescAttr(layout, i)->attisdropped)
			appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
							 quote_identifier(NameStr(TupleDescAttr(layout, i)->attname)));
	}
	return list.data;
}

/* A forced policy would hide rows from the DELETE. The owner could lift it anyway. */
static void
run_on_all_rows(const char *statement)
{
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, security | SECURITY_NOFORCE_RLS);
	postgres_run("%s", statement);
	SetUserIdAndSecContext(user, security);
}

static char *
insert_sql(Oid target, Oid candidate)
{
	return psprintf("INSERT INTO %s OVERRIDING SYSTEM VALUE SELECT * FROM %s AS c",
					postgres_relation_sql(target), postgres_relation_sql(candidate));
}

/*
 * Deleting a referenced row would fail, or cascade, even if it came back at
 * once. So rows whose key stays are updated. It is one statement, so that
 * foreign keys are checked at its end; the counts put its parts in order.
 */
static void
merge_on_key(Oid target, Oid candidate, const char *same_key)
{
	const char *old_rows = own_rows_sql(target);
	const char *new_rows = postgres_relation_sql(candidate);

	run_on_all_rows(psprintf("WITH deleted AS (DELETE FROM %s AS t"
							 "  WHERE NOT EXISTS (SELECT FROM %s AS c WHERE %s) RETURNING 1),"
							 " updated AS (UPDATE %s AS t SET (%s) = ROW(c.*) FROM %s AS c"
							 "  WHERE %s AND t.* OPERATOR(pg_catalog.*<>) c.*"
							 "  AND (SELECT pg_catalog.count(*) FROM deleted) >= 0 RETURNING 1)"
							 " %s WHERE NOT EXISTS (SELECT FROM %s AS t WHERE %s)"
							 "  AND (SELECT pg_catalog.count(*) FROM deleted)"
							 " + (SELECT pg_catalog.count(*) FROM updated) >= 0",
							 old_rows, new_rows, same_key, old_rows, column_list(target), new_rows,
							 same_key, insert_sql(target, candidate), old_rows, same_key));
}

bool
refill_in_place(Oid target, Oid candidate)
{
	List *keys;
	const char *same_key;

	postgres_lock(target, ExclusiveLock);
	keys = postgres_read_catalog(referenced_keys_query, target);
	if (keys == NIL)
	{
		run_on_all_rows(psprintf("DELETE FROM %s", own_rows_sql(target)));
		run_on_all_rows(insert_sql(target, candidate));
		return true;
	}

	/* A row that goes with one key would cascade through another that stays. */
	same_key = ((char **) linitial(keys))[0];
	if (list_length(keys) > 1 || same_key == NULL)
		return false;
	merge_on_key(target, candidate, same_key);
	return true;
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
	/* Those that point at a partition, or at a parent, have not been set aside. */
	List *keys = postgres_read_catalog(referenced_keys_query, relid);

	if (keys != NIL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot empty table %s, because %s refers to its rows",
					   postgres_relation_sql(relid), ((char **) linitial(keys))[1]),
				errhint("Drop that foreign key for this build."));
	run_on_all_rows(
		psprintf(refill_can_delete(relid) ? "DELETE FROM %s" : "TRUNCATE %s", own_rows_sql(relid)));
}

void
refill_emptied(Oid target, Oid candidate)
{
	ListCell *cell;

	run_on_all_rows(insert_sql(target, candidate));

	/* A deferred check would look for its row where it no longer is. */
	foreach (cell,
			 postgres_read_catalog("SELECT format('%s.%I', connamespace::regnamespace, conname)"
								   " FROM pg_constraint WHERE conrelid = $1 AND condeferred",
								   target))
		postgres_run("SET CONSTRAINTS %s IMMEDIATE", ((char **) lfirst(cell))[0]);

	/* The old rows may be gone for older snapshots too, which must then see the new. */
	refill_freeze(target);
}

void
refill_freeze(Oid relid)
{
	ListCell *cell;

	foreach (cell, tables_holding_rows(relid))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
		{
			postgres_check_owner(lfirst_oid(cell));
			load_freeze(lfirst_oid(cell));
		}
	}
}
