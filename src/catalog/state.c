/* The fingerprints of a target's nodes. Rows that would not change are not written. */
#include "postgres.h"

#include "catalog/query.h"
#include "catalog/state.h"

Value *
catalog_read_state(const TargetKey *key)
{
	static CatalogQuery read = {2, "SELECT jsonb_object_agg(unique_id, fingerprint) AS nodes"
								   " FROM transformer_catalog.state WHERE " THAT_TARGET};

	return catalog_first_value(catalog_query(&read, TARGET(key)));
}

void
catalog_write_state(const TargetKey *key, const Value *fingerprints)
{
	static CatalogQuery write = {
		3,
		"INSERT INTO transformer_catalog.state SELECT $1::int, $2, key, value FROM ("
		"SELECT key, value FROM jsonb_each($3::jsonb) EXCEPT"
		" SELECT unique_id, fingerprint FROM transformer_catalog.state WHERE " THAT_TARGET
		" AND (SELECT $3::jsonb) ? unique_id) changed ON CONFLICT (project_id, target, unique_id)"
		" DO UPDATE SET fingerprint = excluded.fingerprint"};

	catalog_query(&write, TARGET(key), fingerprints);
}

void
catalog_narrow_state(const TargetKey *key, const Value *fingerprints)
{
	/* As a subquery, the parameter is parsed once and not for each row. */
	static CatalogQuery narrow = {
		3, "UPDATE transformer_catalog.state SET fingerprint = ("
		   "SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(fingerprint)"
		   " WHERE value = (SELECT $3::jsonb) -> unique_id -> key)"
		   " WHERE " THAT_TARGET " AND NOT fingerprint <@ ((SELECT $3::jsonb) -> unique_id)"};

	catalog_query(&narrow, TARGET(key), fingerprints);
}

void
catalog_prune_state(const TargetKey *key, const Value *current)
{
	static CatalogQuery prune = {
		3, "DELETE FROM transformer_catalog.state WHERE " THAT_TARGET
		   " AND unique_id NOT IN (SELECT json_array_elements_text($3::json))"};

	catalog_query(&prune, TARGET(key), current);
}
