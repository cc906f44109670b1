/* Which ephemeral models a table may compute once, together with others. */
#ifndef TRANSFORMER_MATERIALIZE_SHARING_H
#define TRANSFORMER_MATERIALIZE_SHARING_H

#include "engine/shortcuts.h"
#include "materialize/job.h"

/* The CTEs that a compiled job may share with other tables, or NULL if there are none. */
extern const SharedCtes *sharing_find(const Job *job);

#endif
