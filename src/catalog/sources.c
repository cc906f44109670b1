/* How new the rows of each source are, and how far each node has taken them in. */
#include "postgres.h"

#include "catalog/query.h"
#include "catalog/sources.h"

void
catalog_note_source_checks(const TargetKey *key, int64 run_id, const Value *results)
{
	/*
	 * loaded_at may go back, so that a row dated in the future, once deleted, hides no new rows.
	 * found_in must rise even if an older run's check ends after a newer one's.
	 */
	static CatalogQuery note = {
		4,
		"INSERT INTO transformer_catalog.source_check AS known"
		" SELECT $1::int, $2, unique_id, (details ->> 'max_loaded_at')::timestamptz, $3::bigint"
		" FROM json_to_recordset($4::json) AS (unique_id text, details jsonb)"
		" WHERE details ->> 'max_loaded_at' IS NOT NULL"
		" ON CONFLICT (project_id, target, unique_id) DO UPDATE"
		" SET loaded_at = excluded.loaded_at, found_in = CASE WHEN"
		" excluded.loaded_at > known.loaded_at THEN greatest(excluded.found_in, known.found_in + 1)"
		" ELSE known.found_in END"};

	catalog_query(&note, TARGET(key), value_int(run_id), results);
}

Value *
catalog_read_source_checks(const TargetKey *key)
{
	static CatalogQuery read = {2, "SELECT jsonb_object_agg(unique_id, found_in)"
								   " FROM transformer_catalog.source_check WHERE " THAT_TARGET};

	return catalog_first_value(catalog_query(&read, TARGET(key)));
}

Value *
catalog_read_source_intakes(const TargetKey *key)
{
	static CatalogQuery read = {2, "SELECT jsonb_object_agg(unique_id, sources)"
								   " FROM transformer_catalog.source_intake WHERE " THAT_TARGET};

	return catalog_first_value(catalog_query(&read, TARGET(key)));
}

void
catalog_write_source_intakes(const TargetKey *key, const Value *intakes)
{
	/* Rows that would not change are not written. */
	static CatalogQuery write = {3,
								 "DELETE FROM transformer_catalog.source_intake WHERE " THAT_TARGET
								 " AND sources IS DISTINCT FROM (SELECT $3::jsonb) -> unique_id"
								 " AND (SELECT $3::jsonb) -> unique_id IS DISTINCT FROM 'null';"
								 " INSERT INTO transformer_catalog.source_intake"
								 " SELECT $1::int, $2, key, value FROM jsonb_each($3::jsonb)"
								 " WHERE value <> 'null' ON CONFLICT DO NOTHING"};

	catalog_query(&write, TARGET(key), intakes);
}
