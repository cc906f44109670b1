/* The fingerprints of a target's nodes. Rows that would not change are not written. */
#include "postgres.h"

#include "catalog/query.h"
#include "catalog/state.h"

#define THAT_TARGET "project_id = $1::int AND target = $2"

Value *
catalog_read_state(const TargetKey *key)
{
	static CatalogQuery read = {2, "SELECT jsonb_object_agg(unique_id, fingerprint) AS nodes"
								   " FROM transformer_catalog.state WHERE " THAT_TARGET};
	Value *rows = catalog_query(&read, value_int(key->project_id), value_string(key->target));

	return dict_get(catalog_first_row(rows), "nodes");
}

void
catalog_write_state(const TargetKey *key, const Value *fingerprints)
{
	static CatalogQuery write = {
		3, "INSERT INTO transformer_catalog.state SELECT $1::int, $2, key, value FROM ("
		   "SELECT key, value FROM jsonb_each($3::jsonb) EXCEPT"
		   " SELECT unique_id, fingerprint FROM transformer_catalog.state WHERE " THAT_TARGET
		   ") changed ON CONFLICT (project_id, target, unique_id)"
		   " DO UPDATE SET fingerprint = excluded.fingerprint"};

	catalog_query(&write, value_int(key->project_id), value_string(key->target), fingerprints);
}

void
catalog_narrow_state(const TargetKey *key, const Value *fingerprints)
{
	/* The subquery is evaluated once, and looked into by key. */
	static CatalogQuery narrow = {
		3, "UPDATE transformer_catalog.state SET fingerprint = ("
		   "SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(fingerprint)"
		   " WHERE value = (SELECT $3::jsonb) -> unique_id -> key)"
		   " WHERE " THAT_TARGET " AND NOT fingerprint <@ ((SELECT $3::jsonb) -> unique_id)"};

	catalog_query(&narrow, value_int(key->project_id), value_string(key->target), fingerprints);
}

void
catalog_prune_state(const TargetKey *key, const Value *current)
{
	static CatalogQuery prune = {
		3, "DELETE FROM transformer_catalog.state WHERE " THAT_TARGET
		   " AND unique_id NOT IN (SELECT json_array_elements_text($3::json))"};

	catalog_query(&prune, value_int(key->project_id), value_string(key->target), current);
}
