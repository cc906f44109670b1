/*
 * The fingerprints of a target's nodes, as of the last successful build
 * of each; and its summary.
 */
#ifndef TRANSFORMER_CATALOG_STATE_H
#define TRANSFORMER_CATALOG_STATE_H

#include "base/value.h"
#include "catalog/relations.h"

/* Fingerprints are passed as a dict of JSON objects, by unique id. */
extern Value *catalog_read_state(const TargetKey *key);
extern void catalog_write_state(const TargetKey *key, const Value *fingerprints);

/* Keeps only those entries of the stored fingerprints that these have too. */
extern void catalog_narrow_state(const TargetKey *key, const Value *fingerprints);

/* Forgets every node that is not in the list of unique ids. */
extern void catalog_prune_state(const TargetKey *key, const Value *current);

/* The JSON that the target gives to others as its state, or NULL: graph/summary.h. */
extern const char *catalog_read_summary(const TargetKey *key);

/* origin tells whether a summary need be made again. */
extern bool catalog_has_summary(const TargetKey *key, const char *origin);
extern void catalog_write_summary(const TargetKey *key, const char *origin, const Value *summary);

#endif
