/* Which ephemeral models a table may compute once, together with others. */
#ifndef TRANSFORMER_MATERIALIZE_SHARING_H
#define TRANSFORMER_MATERIALIZE_SHARING_H

#include "engine/shortcuts.h"
#include "materialize/job.h"

/* For a job that has been compiled. NULL if there are none. */
extern const SharedCtes *sharing_find(const Job *job);

#endif
