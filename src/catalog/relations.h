/* Which relations a project has built, so that it replaces only its own. */
#ifndef TRANSFORMER_CATALOG_RELATIONS_H
#define TRANSFORMER_CATALOG_RELATIONS_H

#include "base/value.h"

/* One target of one project. Whoever holds a key has had their rights checked. */
typedef struct TargetKey
{
	int32 project_id;
	const char *target;
} TargetKey;

/* The materialization that last built the relation, or NULL if none did. */
extern const char *catalog_relation_materialization(const TargetKey *key, const char *schema,
													const char *name);

extern void catalog_relation_record(const TargetKey *key, const char *schema, const char *name,
									const char *unique_id, const char *materialization);

extern void catalog_relation_forget(const TargetKey *key, const char *schema, const char *name);
extern void catalog_relation_forget_all(const TargetKey *key);

/*
 * current lists the [schema, name] of the target's nodes. What else it has built
 * is an orphan, unless another target or project has taken it over.
 */
extern void catalog_mark_orphans(const TargetKey *key, const Value *current);

/* schema, name, unique_id and materialized of each. */
extern Value *catalog_orphans(const TargetKey *key);

#endif
