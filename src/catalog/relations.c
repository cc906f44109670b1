/* Which relations a project has built. */
#include "postgres.h"

#include "catalog/query.h"
#include "catalog/relations.h"

#define THAT_RELATION "project_id = $1::int AND target = $2 AND schema = $3 AND name = $4"

const char *
catalog_relation_materialization(const TargetKey *key, const char *schema, const char *name)
{
	static CatalogQuery find = {
		4, "SELECT materialization FROM transformer_catalog.relation WHERE " THAT_RELATION};
	Value *rows = catalog_query(&find, value_int(key->project_id), value_string(key->target),
								value_string(schema), value_string(name));

	return dict_get_str(catalog_first_row(rows), "materialization");
}

void
catalog_relation_record(const TargetKey *key, const char *schema, const char *name,
						const char *unique_id, const char *materialization)
{
	/* Writing nothing when nothing changed spares an unchanged view its commit. */
	static CatalogQuery record = {
		6, "MERGE INTO transformer_catalog.relation USING (SELECT) AS one ON " THAT_RELATION
		   " WHEN MATCHED AND (unique_id, materialization) <> ($5, $6)"
		   " THEN UPDATE SET unique_id = $5, materialization = $6"
		   " WHEN NOT MATCHED THEN INSERT VALUES ($1::int, $2, $3, $4, $5, $6)"};

	catalog_query(&record, value_int(key->project_id), value_string(key->target),
				  value_string(schema), value_string(name), value_string(unique_id),
				  value_string(materialization));
}

void
catalog_relation_forget(const TargetKey *key, const char *schema, const char *name)
{
	static CatalogQuery forget = {4,
								  "DELETE FROM transformer_catalog.relation WHERE " THAT_RELATION};

	catalog_query(&forget, value_int(key->project_id), value_string(key->target),
				  value_string(schema), value_string(name));
}

void
catalog_relation_forget_all(const TargetKey *key)
{
	static CatalogQuery forget = {
		2, "DELETE FROM transformer_catalog.relation WHERE project_id = $1::int AND target = $2"};

	catalog_query(&forget, value_int(key->project_id), value_string(key->target));
}

void
catalog_mark_orphans(const TargetKey *key, const Value *current)
{
	static CatalogQuery mark = {
		3, "UPDATE transformer_catalog.relation r SET is_orphan = NOT is_orphan"
		   " WHERE project_id = $1::int AND target = $2 AND is_orphan = ((schema, name) IN ("
		   "SELECT pair ->> 0, pair ->> 1 FROM json_array_elements($3::json) pair UNION ALL"
		   " SELECT schema, name FROM transformer_catalog.relation"
		   " WHERE (project_id, target) <> ($1::int, $2) AND NOT is_orphan))"};

	catalog_query(&mark, value_int(key->project_id), value_string(key->target), current);
}

Value *
catalog_orphans(const TargetKey *key)
{
	static CatalogQuery list = {2, "SELECT schema, name, unique_id, materialization AS materialized"
								   " FROM transformer_catalog.relation"
								   " WHERE project_id = $1::int AND target = $2 AND is_orphan"
								   " ORDER BY schema COLLATE \"C\", name COLLATE \"C\""};

	return catalog_query(&list, value_int(key->project_id), value_string(key->target));
}
