/* Writes the statements that keep a snapshot. */
#include "postgres.h"

#include "materialize/snapshot_sql.h"

/* Each part of the key is given a column, since it may be an expression. */
#define KEY_COLUMN "dbt_unique_key_%d"

static char *
key_definitions(const SnapshotPlan *plan)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, plan->key)
		appendStringInfo(&sql, "%s%s as " KEY_COLUMN, sql.len > 0 ? ", " : "",
						 ((const KeyPart *) lfirst(cell))->sql, foreach_current_index(cell) + 1);
	return sql.data;
}

static char *
key_columns(const SnapshotPlan *plan, const char *relation)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int part = 1; part <= list_length(plan->key); part++)
		appendStringInfo(&sql, "%s%s." KEY_COLUMN, part > 1 ? ", " : "", relation, part);
	return sql.data;
}

static char *
keys_match(const SnapshotPlan *plan, const char *one, const char *other)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int part = 1; part <= list_length(plan->key); part++)
		appendStringInfo(&sql, "%s%s", part > 1 ? " and " : "",
						 plan->equalities[part - 1](psprintf("%s." KEY_COLUMN, one, part),
													psprintf("%s." KEY_COLUMN, other, part)));
	return sql.data;
}

/* Conditions that a row of the table has the key in the relation's key columns. */
static List *
key_predicates(const SnapshotPlan *plan, const char *relation)
{
	List *predicates = NIL;
	ListCell *cell;

	foreach (cell, plan->key)
	{
		int index = foreach_current_index(cell);
		const char *match =
			plan->equalities[index](psprintf("(%s)", ((const KeyPart *) lfirst(cell))->sql),
									psprintf("%s." KEY_COLUMN, relation, index + 1));

		predicates = lappend(predicates, unconstify(char *, match));
	}
	return predicates;
}

static const char *
open_end(const SnapshotPlan *plan)
{
	return plan->valid_to_current != NULL ? plan->valid_to_current : "null";
}

static char *
is_open_end(const SnapshotPlan *plan, const char *valid_to)
{
	if (plan->valid_to_current == NULL)
		return psprintf("%s is null", valid_to);
	return psprintf("(%s is null or %s = %s)", valid_to, valid_to, plan->valid_to_current);
}

static char *
is_current(const SnapshotPlan *plan)
{
	return is_open_end(plan, plan->meta[META_VALID_TO]);
}

/*
 * A version ends when the next one starts, or at the time of a run. The spare year allows for runs
 * in other time zones.
 */
char *
snapshot_has_former_open_end(const SnapshotPlan *plan)
{
	const char *start = plan->meta[META_VALID_FROM];
	const char *end = plan->meta[META_VALID_TO];

	return psprintf("%s > %s and not %s and extract(year from %s) > extract(year from %s) + 1\n"
					"and %s not in (select %s from %s where %s > %s)",
					end, plan->now, is_current(plan), end, plan->now, end, start, plan->table,
					start, plan->now);
}

/* dbt leaves such a version open even when it adds a later one, and then it is not current. */
char *
snapshot_renew_open_ends(const SnapshotPlan *plan)
{
	const char *start = plan->meta[META_VALID_FROM];
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(
		&sql,
		"update %s set %s = %s where %s\nand not exists (\n"
		"select 1 from (select %s, %s as dbt_start from %s) as later where dbt_start > %s",
		plan->table, plan->meta[META_VALID_TO], open_end(plan), snapshot_has_former_open_end(plan),
		key_definitions(plan), start, plan->table, start);
	foreach (cell, key_predicates(plan, "later"))
		appendStringInfo(&sql, " and %s", (const char *) lfirst(cell));
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static const char *
is_deletion_record(const SnapshotPlan *plan)
{
	if (plan->hard_deletes != HARD_DELETES_NEW_RECORD)
		return "false";
	return psprintf("coalesce(" SNAPSHOT_STORED ".%s = 'True', false)",
					plan->meta[META_IS_DELETED]);
}

/* The meta columns of a new version, in dbt's order. nullif() gives valid_to its type. */
static char *
meta_definitions(const SnapshotPlan *plan)
{
	const char *const *meta = plan->meta;
	char *sql = psprintf("%s as %s,\n%s as %s,\n%s as %s,\ncoalesce(nullif(%s, %s), %s) as %s",
						 plan->scd_id, meta[META_SCD_ID], plan->updated_at, meta[META_UPDATED_AT],
						 plan->updated_at, meta[META_VALID_FROM], plan->updated_at,
						 plan->updated_at, open_end(plan), meta[META_VALID_TO]);

	if (plan->hard_deletes != HARD_DELETES_NEW_RECORD)
		return sql;
	return psprintf("%s,\n'False' as %s", sql, meta[META_IS_DELETED]);
}

char *
snapshot_first_versions(const SnapshotPlan *plan, const char *query)
{
	/* The query starts on the first line, so that errors have its own line numbers. */
	return psprintf("with snapshot_query as (%s\n)\nselect *,\n%s\nfrom snapshot_query as sbq",
					query, meta_definitions(plan));
}

static char *
current_rows(const SnapshotPlan *plan)
{
	return psprintf("(select *, %s from %s where %s)", key_definitions(plan), plan->table,
					is_current(plan));
}

static char *
with_both_sides(const SnapshotPlan *plan)
{
	return psprintf(
		"with " SNAPSHOT_STORED " as %s,\n" SNAPSHOT_SOURCE " as (select *, %s,\n%s\nfrom %s)",
		current_rows(plan), key_definitions(plan), meta_definitions(plan), plan->source);
}

/*
 * A query for each changed key's number of versions, their latest end, and whether one has the new
 * id.
 */
static char *
history_of_changes(const SnapshotPlan *plan)
{
	const char *const *meta = plan->meta;
	char *key = key_columns(plan, "past");

	return psprintf("select %s, count(*) as " SNAPSHOT_VERSIONS ", max(dbt_end) as dbt_last_end,\n"
					"count(case when dbt_id = changed.%s then 1 end) as dbt_same_ids\n"
					"from (select %s, %s as dbt_id, case when %s then %s else %s end as dbt_end\n"
					"from %s) as past join changed on %s\ngroup by %s",
					key, meta[META_SCD_ID], key_definitions(plan), meta[META_SCD_ID],
					is_current(plan), meta[META_VALID_FROM], meta[META_VALID_TO], plan->table,
					keys_match(plan, "past", "changed"), key);
}

/* A version whose own time is missing, or lies within its key's history, starts now instead. */
char *
snapshot_new_versions(const SnapshotPlan *plan)
{
	const char *const *meta = plan->meta;
	const char *start = meta[META_VALID_FROM];
	const char *restart =
		plan->is_dated ? psprintf("greatest(dbt_last_end, %s)", plan->now) : "dbt_last_end";
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "%s,\nchanged as (select * from " SNAPSHOT_SOURCE " where not exists (\n"
					 "select 1 from " SNAPSHOT_STORED
					 " where %s\nand not %s and not coalesce(%s\n, false))),\nhistory as (%s)\n",
					 with_both_sides(plan), keys_match(plan, SNAPSHOT_STORED, SNAPSHOT_SOURCE),
					 is_deletion_record(plan), plan->row_changed, history_of_changes(plan));
	appendStringInfo(&sql, "select %s, %s, %s, %s,\n", key_columns(plan, "changed"), plan->columns,
					 meta[META_UPDATED_AT], meta[META_VALID_TO]);
	if (plan->hard_deletes == HARD_DELETES_NEW_RECORD)
		appendStringInfo(&sql, "%s,\n", meta[META_IS_DELETED]);
	appendStringInfo(&sql, "case when dbt_same_ids > 0 then %s else %s end as %s,\n",
					 plan->distinct_id, meta[META_SCD_ID], meta[META_SCD_ID]);
	appendStringInfo(&sql,
					 "case when " SNAPSHOT_VERSIONS " > 0 and (%s is null or %s < dbt_last_end)\n"
					 "then %s else %s end as %s\n",
					 start, start, restart, start, start);
	appendStringInfo(&sql, "from changed left join history on %s",
					 keys_match(plan, "changed", "history"));
	return sql.data;
}

char *
snapshot_deletions(const SnapshotPlan *plan)
{
	const char *const *meta = plan->meta;

	return psprintf("%s\nselect %s, %s, %s as %s, %s as %s, %s as %s, %s, 'True' as %s\n"
					"from " SNAPSHOT_STORED " where not %s\n"
					"and not exists (select 1 from " SNAPSHOT_SOURCE " where %s)",
					with_both_sides(plan), key_columns(plan, SNAPSHOT_STORED), plan->columns,
					plan->deletion_id, meta[META_SCD_ID], plan->now, meta[META_UPDATED_AT],
					plan->now, meta[META_VALID_FROM], meta[META_VALID_TO], meta[META_IS_DELETED],
					is_deletion_record(plan), keys_match(plan, SNAPSHOT_STORED, SNAPSHOT_SOURCE));
}

/* The query has DISTINCT, since a table that dbt kept may have one version several times. */
char *
snapshot_ended_versions(const SnapshotPlan *plan, const char *successors)
{
	const char *const *meta = plan->meta;

	return psprintf("select distinct %s, closed.%s, successor.%s as %s\n"
					"from %s as closed join %s as successor on %s",
					key_columns(plan, "closed"), meta[META_SCD_ID], meta[META_VALID_FROM],
					meta[META_VALID_TO], current_rows(plan), successors,
					keys_match(plan, "closed", "successor"));
}

/* Staging rows that insert the successors or, for another type, end the versions before them. */
static char *
changes_of_type(const SnapshotPlan *plan, const char *type, const char *successors)
{
	const char *const *meta = plan->meta;
	bool inserts = strcmp(type, "insert") == 0;
	const char *rows = inserts ? successors
							   : psprintf("(select successor.*, closed.%s as dbt_closed_id\n"
										  "from %s as closed join %s as successor on %s)",
										  meta[META_SCD_ID], current_rows(plan), successors,
										  keys_match(plan, "closed", "successor"));

	return psprintf(
		"select '%s' as dbt_change_type, %s, dbt_unique_key_1 as dbt_unique_key, %s,\n"
		"%s, %s, %s as %s, %s as %s%s\nfrom %s as changed",
		type, plan->columns, key_columns(plan, "changed"), meta[META_UPDATED_AT],
		meta[META_VALID_FROM], meta[inserts ? META_VALID_TO : META_VALID_FROM], meta[META_VALID_TO],
		inserts ? meta[META_SCD_ID] : "dbt_closed_id", meta[META_SCD_ID],
		plan->hard_deletes == HARD_DELETES_NEW_RECORD ? psprintf(", %s", meta[META_IS_DELETED])
													  : "",
		rows);
}

char *
snapshot_changes(const SnapshotPlan *plan, const char *versions, const char *deletions)
{
	char *sql = psprintf("%s\nunion all\n%s", changes_of_type(plan, "insert", versions),
						 changes_of_type(plan, "update", versions));

	if (deletions != NULL)
		sql = psprintf("%s\nunion all\n%s", sql, changes_of_type(plan, "delete", deletions));
	if (plan->hard_deletes == HARD_DELETES_NEW_RECORD)
		sql = psprintf("%s\nunion all\n%s", sql, changes_of_type(plan, "insert", deletions));
	return sql;
}

/* Keys are compared too, as ids collide: those of null and '', or ('a|', 'b') and ('a', '|b'). */
List *
snapshot_ending_predicates(const SnapshotPlan *plan)
{
	return lcons(is_open_end(plan, psprintf("dbt_internal_dest.%s", plan->meta[META_VALID_TO])),
				 key_predicates(plan, "dbt_internal_source"));
}
