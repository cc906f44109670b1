/* Holding a project to the lakehouse standard. */
#ifndef TRANSFORMER_STANDARD_STANDARD_H
#define TRANSFORMER_STANDARD_STANDARD_H

#include "nodes/bitmapset.h"

#include "project/project.h"

/* Both render models, and roll back whatever that does. */

/* A dict for each breach: rule, severity, node, message, file and remedy. */
extern Value *standard_check(const Project *project);

/* Fails if the project's own settings forbid a run of these nodes. */
extern void standard_admit(const Project *project, const Bitmapset *selected);

#endif
