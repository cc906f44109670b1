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

const char *
catalog_read_summary(const TargetKey *key)
{
	static CatalogQuery read = {
		2, "SELECT content FROM transformer_catalog.summary WHERE " THAT_TARGET};

	return dict_get_str(catalog_first_row(catalog_query(&read, TARGET(key))), "content");
}

bool
catalog_has_summary(const TargetKey *key, const char *origin)
{
	static CatalogQuery find = {3, "SELECT FROM transformer_catalog.summary WHERE " THAT_TARGET
								   " AND origin = $3"};

	return catalog_first_row(catalog_query(&find, TARGET(key), value_string(origin))) != NULL;
}

void
catalog_write_summary(const TargetKey *key, const char *origin, const Value *summary)
{
	static CatalogQuery write = {
		4,
		"INSERT INTO transformer_catalog.summary VALUES ($1::int, $2, $3, $4)"
		" ON CONFLICT (project_id, target) DO UPDATE SET origin = $3, content = excluded.content",
		.is_generic = true};

	catalog_query(&write, TARGET(key), value_string(origin), summary);
}
