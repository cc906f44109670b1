/* The indexes config: which of a table's indexes answer to it, and which are to come and go. */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/digest.h"
#include "base/report.h"
#include "dialect/tokens.h"
#include "engine/postgres/publishing/queries.h"

enum
{
	INDEX_OID,
	INDEX_NAME,
	INDEX_REMOVAL,	 /* NULL unless a config made it, and no foreign key needs it */
	INDEX_DEFINITION /* NULL if it cannot stand for an entry */
};

/* Both we and dbt name a config's indexes by an MD5. */
const char *const index_config_query =
	"SELECT oid, relname, CASE WHEN relname ~ '^[0-9a-f]{32}$' AND NOT relispartition"
	"  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = c.oid)"
	"  THEN 'DROP INDEX ' || oid::regclass END,"
	" CASE WHEN indisvalid AND NOT starts_with(relname, '" EXPENDABLE_INDEX_PREFIX "')"
	"  THEN pg_get_indexdef(oid) END"
	" FROM pg_index JOIN pg_class AS c ON oid = indexrelid WHERE indrelid = $1 ORDER BY oid";

typedef struct Planning
{
	const IndexedTable *table;
	List *unclaimed; /* of its indexes */
	Value *planned;	 /* the entries so far, since a list may have one twice */
	TableChanges *changes;
} Planning;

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

static const SqlToken *
find_word(const SqlToken *token, const char *word)
{
	while (token->kind != SQL_TOKEN_END && !sql_token_is(token, word))
		token++;
	return token;
}

static bool
is_name(const SqlToken *token)
{
	return token->kind == SQL_TOKEN_WORD || token->kind == SQL_TOKEN_QUOTED_NAME;
}

/* Compares two CREATE INDEX by their tokens, since another server may know newer syntax. */
static bool
define_the_same(const char *left_sql, const char *right_sql)
{
	int count;
	const SqlToken *left = sql_tokenize(left_sql, &count);
	const SqlToken *right = sql_tokenize(right_sql, &count);

	if (sql_token_is(left + 1, "unique") != sql_token_is(right + 1, "unique"))
		return false;
	for (left = find_word(left, "using"), right = find_word(right, "using");
		 left->kind != SQL_TOKEN_END && right->kind != SQL_TOKEN_END; left++, right++)
	{
		int length = left->end - left->start;

		if (is_name(left) && is_name(right)
				? strcmp(left->value, right->value) != 0
				: length != right->end - right->start ||
					  memcmp(left_sql + left->start, right_sql + right->start, length) != 0)
			return false;
	}
	return left->kind == right->kind;
}

static bool
are_the_same_name(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

/* Claims an index whose text in that column is the same as the given one, if there is any. */
static bool
claim(Planning *planning, int column, const char *text, bool (*same)(const char *, const char *))
{
	ListCell *cell;

	foreach (cell, planning->unclaimed)
	{
		const char *found = ((char **) lfirst(cell))[column];

		if (found != NULL && same(found, text))
		{
			planning->unclaimed = foreach_delete_current(planning->unclaimed, cell);
			return true;
		}
	}
	return false;
}

/*
 * Our index is known by its name, a digest of the entry. Another, such as dbt's, is known by its
 * definition. A table that was renamed may hold the name, which is then digested again.
 */
static void
plan_entry(Planning *planning, const Value *entry)
{
	const IndexedTable *table = planning->table;
	const char *create =
		dict_get_bool(entry, "unique", false) ? "CREATE UNIQUE INDEX" : "CREATE INDEX";
	const char *rest = psprintf(
		"ON %s %s", quote_qualified_identifier(table->name->schema, table->name->identifier),
		entry_sql(entry));
	const char *unnamed = psprintf("%s %s", create, rest);
	RelationName index = {NULL, table->name->schema, md5_hex(unnamed)};

	if (dict_get(planning->planned, unnamed) != NULL)
		return;
	dict_set(planning->planned, unnamed, value_none());
	while (!claim(planning, INDEX_NAME, index.identifier, are_the_same_name) &&
		   !claim(planning, INDEX_DEFINITION, unnamed, define_the_same))
	{
		if (!table->is_taken(table->engine, &index))
		{
			planning->changes->additions =
				lappend(planning->changes->additions,
						psprintf("%s \"%s\" %s", create, index.identifier, rest));
			return;
		}
		index.identifier = md5_hex(index.identifier);
	}
}

List *
index_config_plan(TableChanges *changes, const IndexedTable *table, const Value *config)
{
	Planning planning = {table, list_copy(table->indexes), value_dict(), changes};
	List *removed = NIL;
	ListCell *cell;

	if (!value_is_missing(config) && !value_is_sequence(config))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the indexes config must be a list, not %s", value_repr(config)));
	foreach (cell, sequence_items(config))
	{
		check_entry(lfirst(cell));
		plan_entry(&planning, lfirst(cell));
	}
	foreach (cell, planning.unclaimed)
	{
		char **row = lfirst(cell);

		if (row[INDEX_REMOVAL] == NULL)
			continue;
		changes->removals = lappend(changes->removals, pstrdup(row[INDEX_REMOVAL]));
		removed = lappend_oid(removed, atooid(row[INDEX_OID]));
	}
	return removed;
}

static bool
is_taken(Engine *engine, const RelationName *name)
{
	return OidIsValid(backend_relation_oid(name));
}

List *
indexes_plan(TableChanges *changes, const RelationName *name, Oid relid, const Value *config)
{
	IndexedTable table = {NULL, name, NIL, is_taken};
	List *obsolete = NIL;
	ListCell *cell;

	foreach (cell, changes->obsolete)
		obsolete = lappend_oid(obsolete, ((const Attachment *) lfirst(cell))->index);
	foreach (cell, backend_relation_indexes(relid) != NIL
					   ? backend_read_catalog(index_config_query, relid)
					   : NIL)
		if (!list_member_oid(obsolete, atooid(((char **) lfirst(cell))[INDEX_OID])))
			table.indexes = lappend(table.indexes, lfirst(cell));
	return list_concat(obsolete, index_config_plan(changes, &table, config));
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
	if (changes.additions != NIL || (drop_earlier && changes.removals != NIL))
		backend_with_brief_waits(relid, apply_changes, &changes);
}
