/* How long nodes have taken. */
#ifndef TRANSFORMER_CATALOG_DURATIONS_H
#define TRANSFORMER_CATALOG_DURATIONS_H

#include "base/value.h"
#include "catalog/relations.h"

extern Value *durations_read(const TargetKey *key);

/*
 * The seconds that the node usually takes for an action of the history,
 * such as "built"; or None.
 */
extern Value *durations_find(const Value *durations, const char *unique_id, const char *action);

#endif
