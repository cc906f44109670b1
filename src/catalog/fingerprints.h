/*
 * What each node was last computed from, and what is known of tables' pages. Both hold only
 * for this cluster, so a dump leaves them out. To lose either costs time and nothing else.
 */
#ifndef TRANSFORMER_CATALOG_FINGERPRINTS_H
#define TRANSFORMER_CATALOG_FINGERPRINTS_H

#include "catalog/relations.h"

/* A dict with parts, as JSON text, and obstacle, seconds and built_in; or NULL. */
extern Value *catalog_fingerprint(const TargetKey *key, const char *unique_id);

/* Each has unique_id, parts, seconds, and an obstacle unless the parts are complete. */
extern void catalog_set_fingerprints(const TargetKey *key, const Value *records);

/* Forgets those of the nodes that are not among a list of unique ids. */
extern void catalog_keep_fingerprints(const TargetKey *key, const Value *current);

/* By a table's storage, which has its tablespace in the high half. NULL if there is none. */
extern const char *catalog_census(int64 storage, const char *server);
extern void catalog_set_census(int64 storage, const char *server, const char *census);
extern void catalog_forget_unused_censuses(void);

#endif
