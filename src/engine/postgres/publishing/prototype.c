/*
 * Publishing a relation that a project's macro has made under a scratch name: a prototype.
 *
 * dbt would rename it into place and drop the old relation. To keep the old one's identity, we
 * build from the prototype's rows or query in the usual way, and then repeat on the result whatever
 * else the macro did, as the catalogs describe it. Only a table that no ALTER TABLE could imitate,
 * such as a partitioned one, is renamed into place.
 */
#include "postgres.h"

#include "catalog/pg_publication.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/publishing/queries.h"

typedef struct Renaming
{
	Oid relid;
	const char *identifier;
} Renaming;

/* clang-format off */

/* Gives a row if the table is more than a heap with constraints, indexes, policies and triggers. */
const char *const prototype_special_query =
	"SELECT FROM pg_class AS c WHERE oid = $1 AND (relkind <> 'r' OR reloftype <> 0"
	" OR relam <> (SELECT oid FROM pg_am WHERE amname = 'heap')"
	" OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = $1)"
	" OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1 AND attgenerated <> '')"
	" OR EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = (c.tableoid, $1)"
	"  AND (pg_identify_object(classid, objid, 0)).type NOT IN ('type', 'toast table', 'index',"
	"   'table constraint', 'default value', 'policy', 'trigger', 'statistics object')))";

/* Default privileges are left out, since someone may have revoked them from the target. */
const char *const prototype_settings_query =
	"SELECT statement FROM pg_class, format('ALTER TABLE %s ', oid::regclass) AS alter_table, LATERAL ("
	" SELECT alter_table || 'OWNER TO ' || relowner::regrole"
	"  WHERE pg_get_userbyid(relowner) <> current_user"
	" UNION ALL SELECT format('GRANT %s ON %s TO %s', privilege_type, oid::regclass,"
	"   coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))"
	"   || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END"
	"  FROM aclexplode(relacl) AS a WHERE grantee <> relowner AND NOT " IS_DEFAULT_PRIVILEGE
	" UNION ALL SELECT format('COMMENT ON %s %s IS ', (pg_identify_object(pg_class.tableoid, oid, 0)).type,"
	"   oid::regclass) || quote_literal(obj_description(oid, 'pg_class'))"
	" UNION ALL SELECT alter_table || format('SET (%I = %L)', option_name, option_value)"
	"  FROM pg_options_to_table(reloptions)"
	" UNION ALL SELECT alter_table || format('SET (toast.%I = %L)', option_name, option_value)"
	"  FROM pg_class AS t, pg_options_to_table(t.reloptions) WHERE t.oid = pg_class.reltoastrelid"
	" UNION ALL SELECT alter_table || format('SET TABLESPACE %I', spcname)"
	"  FROM pg_tablespace AS t WHERE t.oid = reltablespace"
	" UNION ALL SELECT alter_table || 'ENABLE ROW LEVEL SECURITY' WHERE relrowsecurity"
	" UNION ALL SELECT alter_table || 'FORCE ROW LEVEL SECURITY' WHERE relforcerowsecurity"
	" UNION ALL SELECT alter_table || 'REPLICA IDENTITY FULL' WHERE relreplident = 'f'"
	" UNION ALL SELECT alter_table || format('ALTER %I SET ', attname) || setting"
	"  FROM pg_attribute JOIN pg_type AS t ON t.oid = atttypid, LATERAL (VALUES"
	"   ('COMPRESSION ' || CASE attcompression WHEN 'l' THEN 'lz4' WHEN 'p' THEN 'pglz' END),"
	"   ('STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN' WHEN 'm' THEN 'MAIN'"
	"    WHEN 'e' THEN 'EXTERNAL' WHEN 'x' THEN 'EXTENDED' END)) AS s (setting)"
	"  WHERE attrelid = $1 AND attnum > 0"
	") AS s (statement) WHERE oid = $1 AND statement IS NOT NULL";
/* clang-format on */

/* Renames the prototype in a statement, and with it the objects that are named after it. */
static void
append_renamed(StringInfo script, const char *statement, const char *from, const char *to)
{
	int count;
	const SqlToken *tokens = sql_tokenize(statement, &count);
	int copied = 0;

	for (const SqlToken *token = tokens; token < tokens + count; token++)
	{
		if (token->kind == SQL_TOKEN_STRING || strncmp(token->value, from, strlen(from)) != 0)
			continue;
		appendStringInfo(script, "%.*s%s", token->start - copied, statement + copied,
						 quote_identifier(psprintf("%s%s", to, token->value + strlen(from))));
		copied = token->end;
	}
	appendStringInfo(script, "%s;\n", statement + copied);
}

const char *
prototype_script(const List *statements, const char *from, const char *to)
{
	StringInfoData script;
	ListCell *cell;

	initStringInfo(&script);
	foreach (cell, statements)
		append_renamed(&script, lfirst(cell), from, to);
	return script.data;
}

const char *
postgres_read_prototype(Engine *engine, TableSpec *spec)
{
	const char *identifier = spec->prototype->identifier;
	Oid relid = backend_relation_oid(spec->prototype);
	bool is_view = postgres_relation_kind(engine, spec->prototype) != RELATION_TABLE;
	List *statements = properties_column_statements(relid);
	ListCell *cell;

	if (strcmp(identifier, spec->name.identifier) == 0)
		return "";
	if (is_view || (backend_read_catalog(prototype_special_query, relid) == NIL &&
					!refill_owns_children(relid)))
	{
		statements = list_concat(statements, dependents_statements(relid));
		spec->query =
			is_view ? psprintf(DIALECT_NATIVE "%s", view_stored_query(relid)->sql) : spec->query;
		spec->is_unlogged = get_rel_persistence(relid) == RELPERSISTENCE_UNLOGGED;
		spec->prototype = NULL;
	}
	foreach (cell, backend_read_catalog(prototype_settings_query, relid))
		statements = lappend(statements, ((char **) lfirst(cell))[0]);

	/* Forced row security must not hide rows from the copy. The script has it already. */
	if (!is_view && spec->prototype == NULL)
		backend_run("ALTER TABLE %s DISABLE ROW LEVEL SECURITY", backend_relation_sql(relid));

	return prototype_script(statements, identifier, spec->name.identifier);
}

static void
rename_prototype(void *arg)
{
	const Renaming *renaming = arg;

	backend_run("ALTER TABLE %s RENAME TO %s", backend_relation_sql(renaming->relid),
				quote_identifier(renaming->identifier));
}

void
prototype_refuse_published(const char *table)
{
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot replace table %s, which is in a publication", table),
			errdetail("The project's macro makes a table that has to be renamed into place."),
			errhint("Take the table out of the publication, and add it in a post-hook."));
}

List *
prototype_replace(Engine *engine, Oid existing, Oid prototype, const char *identifier)
{
	Renaming renaming = {prototype, identifier};
	char relkind = get_rel_relkind(existing);
	ListCell *cell;

	if (!OidIsValid(existing))
	{
		rename_prototype(&renaming);
		return NIL;
	}
	if (GetRelationPublications(existing) != NIL)
		prototype_refuse_published(backend_relation_sql(existing));

	/* Our own indexes might not suit the new table, and are made again when they are needed. */
	foreach (cell, backend_relation_indexes(existing))
	{
		if (strncmp(get_rel_name(lfirst_oid(cell)), EXPENDABLE_INDEX_PREFIX,
					strlen(EXPENDABLE_INDEX_PREFIX)) == 0)
			backend_run("DROP INDEX %s", backend_relation_sql(lfirst_oid(cell)));
	}
	return postgres_replace(engine, existing,
							relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE,
							rename_prototype, &renaming);
}
