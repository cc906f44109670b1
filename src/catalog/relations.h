/* Which relations a target has built, so that it replaces only its own. */
#ifndef TRANSFORMER_CATALOG_RELATIONS_H
#define TRANSFORMER_CATALOG_RELATIONS_H

#include "base/value.h"

/* One target of one project. Whoever holds a key has had their rights checked. */
typedef struct TargetKey
{
	int32 project_id;
	const char *target;
} TargetKey;

/* A relation on the target's server. */
typedef struct RelationKey
{
	const char *database; /* empty for this one */
	const char *schema;
	const char *name;
	int64 number; /* what tells it from an earlier relation of its name, or 0 */
} RelationKey;

/*
 * The target's own record of the relation, or else that of another target; or NULL.
 * It has is_own, project, target, unique_id, materialization and objects.
 */
extern Value *catalog_relation_find(const TargetKey *key, const RelationKey *relation);

/* Makes the relation the target's, and no other's. */
extern void catalog_relation_record(const TargetKey *key, const RelationKey *relation,
									const char *unique_id, const char *materialization,
									const Value *objects);

extern void catalog_relation_forget(const TargetKey *key, const RelationKey *relation);
extern void catalog_relation_forget_all(const TargetKey *key);

/* The database, schema, name, unique_id, materialized and is_orphan of the target's relations. */
extern Value *catalog_relations(const TargetKey *key);

/* A dict whose keys are the unique ids of the nodes whose records say "is_partial". */
extern Value *catalog_partial_nodes(const TargetKey *key);

/* For a target on another server: the rows that 0.1.0 wrote lack its database. */
extern void catalog_relations_set_database(const TargetKey *key, const char *database);

/*
 * Marks the target's relations as orphans, except those whose [database, schema, name] is in
 * current or whose unique id is in disabled.
 */
extern void catalog_mark_orphans(const TargetKey *key, const Value *current, const Value *disabled);

#endif
