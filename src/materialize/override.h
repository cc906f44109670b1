/* A project's own versions of the macros behind dbt's materializations. */
#ifndef TRANSFORMER_MATERIALIZE_OVERRIDE_H
#define TRANSFORMER_MATERIALIZE_OVERRIDE_H

#include "materialize/job.h"

/* The first that the project defines, by that name or for dispatch; or NULL. names end in NULL. */
extern const Macro *override_find(const Job *job, const char *const *names);

extern void override_warn_if_unused(const Job *job, const char *const *names);

#endif
