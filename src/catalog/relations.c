/* Which relations a target has built. */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "catalog/query.h"
#include "catalog/relations.h"

#define THAT_NAME "r.database = $3 AND r.schema = $4 AND r.name = $5"
#define SERVER_OF(project, name)                                                                   \
	"(SELECT server FROM transformer_catalog.target t"                                             \
	" WHERE t.project_id = " project " AND t.target = " name ")"

/* clang-format off */
#define ON_THE_SAME_SERVER                                                                         \
	SERVER_OF("r.project_id", "r.target") " IS NOT DISTINCT FROM " SERVER_OF("$1::int", "$2")
/* clang-format on */

#define KEY_ARGUMENTS(key, relation)                                                               \
	TARGET(key), value_string((relation)->database), value_string((relation)->schema),             \
		value_string((relation)->name)

/*
 * A restore gives every table a new OID, so a relation's number counts only
 * while this cluster and our own table have the identifiers that they had then.
 */
static char *
numbering(void)
{
	return psprintf(UINT64_FORMAT "/%u/", GetSystemIdentifier(),
					get_relname_relid("relation", get_namespace_oid(CATALOG_SCHEMA, false)));
}

static Value *
identity_of(const RelationKey *relation)
{
	return value_string(psprintf("%s" INT64_FORMAT, numbering(), relation->number));
}

Value *
catalog_relation_find(const TargetKey *key, const RelationKey *relation)
{
	static CatalogQuery find = {
		7,
		"SELECT " THAT_TARGET " AS is_own, p.name AS project, target, unique_id, materialization,"
		" objects FROM transformer_catalog.relation r"
		" JOIN transformer_catalog.project p USING (project_id)"
		" WHERE " THAT_NAME " AND (identity = $6 OR NOT starts_with(coalesce(identity, ''), $7))"
		" AND (" THAT_TARGET " OR " ON_THE_SAME_SERVER ") ORDER BY is_own DESC, 2, 3 LIMIT 1",
		.sees_latest = true};

	return catalog_first_row(catalog_query(&find, KEY_ARGUMENTS(key, relation),
										   identity_of(relation), value_string(numbering())));
}

void
catalog_relation_record(const TargetKey *key, const RelationKey *relation, const char *unique_id,
						const char *materialization, const Value *objects)
{
	/* An unchanged record is not written, so that an unchanged view needs no commit. */
	static CatalogQuery record = {
		9, "WITH taken AS (DELETE FROM transformer_catalog.relation r"
		   "  WHERE " THAT_NAME " AND NOT (" THAT_TARGET ") AND " ON_THE_SAME_SERVER "),"
		   " changed AS (UPDATE transformer_catalog.relation r"
		   "  SET (unique_id, materialization, identity, objects) = ($6, $7, $8, $9::jsonb)"
		   "  WHERE " THAT_TARGET " AND " THAT_NAME
		   "  AND (unique_id, materialization, identity, objects)"
		   "  IS DISTINCT FROM ($6, $7, $8, $9::jsonb))"
		   " INSERT INTO transformer_catalog.relation"
		   " (project_id, target, database, schema, name, unique_id, materialization, identity,"
		   " objects) SELECT $1::int, $2, $3, $4, $5, $6, $7, $8, $9::jsonb WHERE NOT EXISTS ("
		   "SELECT FROM transformer_catalog.relation r WHERE " THAT_TARGET " AND " THAT_NAME ")"};

	catalog_query(&record, KEY_ARGUMENTS(key, relation), value_string(unique_id),
				  value_string(materialization), identity_of(relation), objects);
}

void
catalog_relation_forget(const TargetKey *key, const RelationKey *relation)
{
	static CatalogQuery forget = {5, "DELETE FROM transformer_catalog.relation r"
									 " WHERE " THAT_TARGET " AND " THAT_NAME};

	catalog_query(&forget, KEY_ARGUMENTS(key, relation));
}

void
catalog_relation_forget_all(const TargetKey *key)
{
	static CatalogQuery forget = {2, "DELETE FROM transformer_catalog.relation WHERE " THAT_TARGET};

	catalog_query(&forget, TARGET(key));
}

Value *
catalog_relations(const TargetKey *key)
{
	static CatalogQuery list = {
		2, "SELECT database, schema, name, unique_id, materialization AS materialized, is_orphan"
		   " FROM transformer_catalog.relation WHERE " THAT_TARGET
		   " ORDER BY schema COLLATE \"C\", name COLLATE \"C\""};

	return catalog_query(&list, TARGET(key));
}

Value *
catalog_partial_nodes(const TargetKey *key)
{
	static CatalogQuery list = {2,
								"SELECT unique_id, name FROM transformer_catalog.relation"
								" WHERE " THAT_TARGET
								" AND objects ? 'is_partial' AND NOT is_orphan",
								.sees_latest = true};

	return catalog_dict(catalog_query(&list, TARGET(key)));
}

void
catalog_relations_set_database(const TargetKey *key, const char *database)
{
	static CatalogQuery set = {3, "UPDATE transformer_catalog.relation SET database = $3"
								  " WHERE " THAT_TARGET " AND database = ''"};

	catalog_query(&set, TARGET(key), value_string(database));
}

void
catalog_mark_orphans(const TargetKey *key, const Value *current, const Value *disabled)
{
	static CatalogQuery mark = {
		4, "UPDATE transformer_catalog.relation r SET is_orphan = NOT is_orphan"
		   " WHERE " THAT_TARGET " AND is_orphan = ((database, schema, name) IN ("
		   "SELECT key ->> 0, key ->> 1, key ->> 2 FROM json_array_elements($3::json) key UNION ALL"
		   " SELECT database, schema, name FROM transformer_catalog.relation"
		   " WHERE NOT (" THAT_TARGET ") AND NOT is_orphan)"
		   " OR unique_id IN (SELECT json_array_elements_text($4::json)))"};

	catalog_query(&mark, TARGET(key), current, disabled);
}
