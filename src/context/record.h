/* Dicts in the place of dbt's dataclasses, which also answer to_dict(). */
#ifndef TRANSFORMER_CONTEXT_RECORD_H
#define TRANSFORMER_CONTEXT_RECORD_H

#include "base/value.h"

extern Value *record_value(Value *fields);

/* Takes over a node's dict. Its config gives None for any key that it lacks. */
extern Value *record_of_node(Value *node);

/* The dict, or NULL if the value is no record. */
extern const Value *record_fields(const Value *value);

#endif
