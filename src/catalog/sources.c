/* How new the rows of each source are, and how far each node has taken them in. */
#include "postgres.h"

#include "catalog/query.h"
#include "catalog/sources.h"

#define THAT_TARGET "project_id = $1::int AND target = $2"

void
catalog_note_source_checks(const TargetKey *key, int64 run_id, const Value *results)
{
	/* The time may go back too, so that a deleted row from the future hides no new ones. */
	static CatalogQuery note = {
		4, "INSERT INTO transformer_catalog.source_check AS known"
		   " SELECT $1::int, $2, unique_id, (details ->> 'max_loaded_at')::timestamptz, $3::bigint"
		   " FROM json_to_recordset($4::json) AS (unique_id text, details jsonb)"
		   " WHERE details ->> 'max_loaded_at' IS NOT NULL"
		   " ON CONFLICT (project_id, target, unique_id) DO UPDATE"
		   " SET loaded_at = excluded.loaded_at, found_in = CASE WHEN"
		   " excluded.loaded_at > known.loaded_at THEN excluded.found_in ELSE known.found_in END"};

	catalog_query(&note, value_int(key->project_id), value_string(key->target), value_int(run_id),
				  results);
}

static Value *
read_dict(CatalogQuery *query, const TargetKey *key)
{
	Value *rows = catalog_query(query, value_int(key->project_id), value_string(key->target));

	return dict_value_at(catalog_first_row(rows), 0);
}

Value *
catalog_read_source_checks(const TargetKey *key)
{
	static CatalogQuery read = {2, "SELECT jsonb_object_agg(unique_id, found_in)"
								   " FROM transformer_catalog.source_check WHERE " THAT_TARGET};

	return read_dict(&read, key);
}

Value *
catalog_read_source_intakes(const TargetKey *key)
{
	static CatalogQuery read = {2, "SELECT jsonb_object_agg(unique_id, sources)"
								   " FROM transformer_catalog.source_intake WHERE " THAT_TARGET};

	return read_dict(&read, key);
}

void
catalog_write_source_intakes(const TargetKey *key, const Value *intakes)
{
	/* Rows that would not change are not written. */
	static CatalogQuery write = {
		3, "DELETE FROM transformer_catalog.source_intake WHERE " THAT_TARGET
		   " AND sources IS DISTINCT FROM (SELECT $3::jsonb) -> unique_id;"
		   " INSERT INTO transformer_catalog.source_intake"
		   " SELECT $1::int, $2, key, value FROM jsonb_each($3::jsonb) ON CONFLICT DO NOTHING"};

	catalog_query(&write, value_int(key->project_id), value_string(key->target), intakes);
}
