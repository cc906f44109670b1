/*
 * How new the rows of each source are, and how far each node has taken them in.
 * Both are stored as the id of the run whose check first saw those rows.
 */
#ifndef TRANSFORMER_CATALOG_SOURCES_H
#define TRANSFORMER_CATALOG_SOURCES_H

#include "base/value.h"
#include "catalog/relations.h"

/* Stores the checks of freshness among results, which are rows for history_add_results(). */
extern void catalog_note_source_checks(const TargetKey *key, int64 run_id, const Value *results);

/* A dict of run ids by the unique id of the source, or None if no source was ever checked. */
extern Value *catalog_read_source_checks(const TargetKey *key);

/* For each node's unique id, a dict like that of the checks. Writing replaces all but the Nones. */
extern Value *catalog_read_source_intakes(const TargetKey *key);
extern void catalog_write_source_intakes(const TargetKey *key, const Value *intakes);

#endif
