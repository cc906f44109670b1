/* The indexes config, and a twin on the candidate for each index of its target. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "base/digest.h"
#include "base/report.h"
#include "engine/postgres/publishing/publishing.h"

IndexStmt *
index_parse_definition(const char *sql)
{
	IndexStmt *definition = castNode(IndexStmt, statement_parse(sql)->tree);

	definition->idxname = NULL;
	definition->relation = NULL;
	definition->tableSpace = NULL;
	return definition;
}

IndexStmt *
index_definition(Oid index)
{
	return index_parse_definition(pg_get_indexdef_string(index));
}

Oid
index_take_match(List **indexes, const IndexStmt *definition)
{
	ListCell *cell;

	foreach (cell, *indexes)
	{
		Oid index = lfirst_oid(cell);

		if (equal(index_definition(index), definition))
		{
			*indexes = foreach_delete_current(*indexes, cell);
			return index;
		}
	}
	return InvalidOid;
}

static void
check_entry(const Value *entry)
{
	const Value *columns = dict_get(entry, "columns");
	const Value *unique = dict_get(entry, "unique");
	int known = (columns != NULL) + (unique != NULL) + (dict_get(entry, "type") != NULL);

	if (!value_is_sequence(columns) || !value_is_true(columns) || known != dict_count(entry) ||
		!(value_is_missing(unique) || value_is(unique, VALUE_BOOL)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid entry %s in the indexes config", value_repr(entry)),
			errhint(
				"An entry has a list of columns, and may have unique (true or false) and type."));
}

/* The part of CREATE INDEX after the table's name. As in dbt, a column may be any SQL. */
static char *
entry_sql(const Value *entry)
{
	const char *method = dict_get_str(entry, "type");
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "USING %s (", method != NULL ? method : "btree");
	foreach (cell, value_strings(dict_get(entry, "columns")))
		appendStringInfo(&sql, "%s%s", foreach_current_index(cell) > 0 ? ", " : "",
						 (char *) lfirst(cell));
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

Value *
indexes_of_config(const RelationName *table, const Value *config)
{
	Value *indexes = value_dict();

	if (!value_is_missing(config) && !value_is_sequence(config))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the indexes config must be a list, not %s", value_repr(config)));
	for (int i = 0; value_is_sequence(config) && i < config->list.count; i++)
	{
		const Value *entry = config->list.items[i];
		const char *create;
		const char *rest;
		const char *name;

		check_entry(entry);
		create = dict_get_bool(entry, "unique", false) ? "CREATE UNIQUE INDEX" : "CREATE INDEX";
		rest = psprintf("ON %s %s", quote_qualified_identifier(table->schema, table->identifier),
						entry_sql(entry));
		name = md5_hex(psprintf("%s %s", create, rest));
		dict_set_str(indexes, name, psprintf("%s \"%s\" %s", create, name, rest));
	}
	return indexes;
}

/* Whether the index comes from an indexes config. Both we and dbt name those by an MD5. */
static bool
is_configured(Oid index)
{
	const char *name = get_rel_name(index);

	return strlen(name) == MD5_HEX_LENGTH && strspn(name, "0123456789abcdef") == MD5_HEX_LENGTH;
}

/*
 * A table that was renamed, or a materialized view that is about to go, may have an index of that
 * name. The new one must still look configured, or it would outlive its entry.
 */
static const char *
unused_digest(RelationName index)
{
	while (OidIsValid(backend_relation_oid(&index)))
		index.identifier = md5_hex(index.identifier);
	return index.identifier;
}

/* Takes the index of an entry of indexes_of_config() out of *indexes, or plans to create it. */
static void
plan_entry(TableChanges *changes, const RelationName *name, const char *identifier,
		   const char *named, List **indexes)
{
	RelationName index = {NULL, name->schema, identifier};
	Oid existing = backend_relation_oid(&index);
	char *statement = pstrdup(named);

	if (list_member_oid(*indexes, existing))
		*indexes = list_delete_oid(*indexes, existing);
	else if (!OidIsValid(index_take_match(indexes, index_parse_definition(named))))
	{
		/* One digest is as long as another. */
		memcpy(strstr(statement, identifier), unused_digest(index), MD5_HEX_LENGTH);
		changes->additions = lappend(changes->additions, statement);
	}
}

static void
plan_removal(TableChanges *changes, Oid index)
{
	changes->removals =
		lappend(changes->removals, psprintf("DROP INDEX %s", backend_relation_sql(index)));
}

List *
indexes_plan(TableChanges *changes, const RelationName *name, Oid relid, const Value *config)
{
	List *unclaimed = backend_relation_indexes(relid);
	List *removed = NIL;
	const Value *wanted = indexes_of_config(name, config);
	ListCell *cell;

	foreach (cell, changes->obsolete)
		removed = lappend_oid(removed, ((const Attachment *) lfirst(cell))->index);
	unclaimed = list_difference_oid(unclaimed, removed);

	for (int i = 0; i < dict_count(wanted); i++)
		plan_entry(changes, name, value_str(dict_key_at(wanted, i)),
				   value_str(dict_value_at(wanted, i)), &unclaimed);

	foreach (cell, unclaimed)
	{
		/* An index that a foreign key uses has to stay. */
		if (is_configured(lfirst_oid(cell)) && dependents_columns(lfirst_oid(cell)) == NULL)
		{
			plan_removal(changes, lfirst_oid(cell));
			removed = lappend_oid(removed, lfirst_oid(cell));
		}
	}
	return removed;
}

/* Builds the index's twin on the candidate. Returns false if the index is to be dropped instead. */
static bool
build_twin(Oid index, Oid candidate)
{
	const char *name = get_rel_name(index);
	RelationName table = backend_relation_name(candidate);
	IndexStmt *twin = castNode(IndexStmt, statement_parse(pg_get_indexdef_string(index))->tree);
	ErrorData *error;

	twin->idxname = NULL;
	twin->relation = backend_range_var(&table);
	error = transaction_try(backend_run_tree, twin);
	if (error == NULL)
		return true;

	/* Even an index of ours has to stay once a foreign key relies on it. */
	if (strncmp(name, EXPENDABLE_INDEX_PREFIX, strlen(EXPENDABLE_INDEX_PREFIX)) == 0 &&
		dependents_columns(index) == NULL)
		return false;
	if (error->sqlerrcode != ERRCODE_UNDEFINED_COLUMN)
		ereport(
			ERROR, errcode(error->sqlerrcode),
			errmsg("could not build index \"%s\" on the new rows", name),
			errdetail_internal("%s", error->detail != NULL ? error->detail : error->message),
			errhint("A rebuilt table keeps its indexes. Drop this one if it no longer applies."));

	/* The index will go when its column is dropped. */
	ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("dropping index \"%s\", because %s", name, error->message));
	return true;
}

void
indexes_build_twins(TableChanges *changes, const List *indexes, Oid candidate, bool only_unique)
{
	List *built = backend_relation_indexes(candidate);
	bool has_expressions = false;
	ListCell *cell;

	foreach (cell, indexes)
	{
		Oid index = lfirst_oid(cell);
		IndexStmt *definition = index_definition(index);
		ListCell *part;

		if ((only_unique && !definition->unique) ||
			OidIsValid(index_take_match(&built, definition)))
			continue;
		if (!build_twin(index, candidate))
			plan_removal(changes, index);
		foreach (part, definition->indexParams)
			has_expressions |= lfirst_node(IndexElem, part)->expr != NULL;
	}
	if (has_expressions)
		backend_run("ANALYZE %s", backend_relation_sql(candidate));
}

bool
postgres_has_indexes(Engine *engine, const RelationName *name, const Value *indexes)
{
	TableChanges changes = {0};

	indexes_plan(&changes, name, backend_relation_oid(name), indexes);
	return changes.additions == NIL && changes.removals == NIL;
}

static void
apply_changes(void *arg)
{
	const TableChanges *changes = arg;

	/* In this order, since only dropping locks readers out. */
	backend_run_all(changes->additions);
	backend_run_all(changes->removals);
}

void
postgres_create_indexes(Engine *engine, const RelationName *name, const Value *indexes,
						bool drop_earlier)
{
	Oid relid = backend_relation_oid(name);
	TableChanges changes = {0};

	indexes_plan(&changes, name, relid, indexes);
	if (!drop_earlier)
		changes.removals = NIL;
	if (changes.additions != NIL || changes.removals != NIL)
		backend_with_brief_waits(relid, apply_changes, &changes);
}
