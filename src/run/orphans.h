/* Relations that a project once built, and no longer has a node for. */
#ifndef TRANSFORMER_RUN_ORPHANS_H
#define TRANSFORMER_RUN_ORPHANS_H

#include "run/workspace.h"

/* Brings the view transformer_catalog.orphans up to date for the workspace's target. */
extern void orphans_mark(const Workspace *workspace);

#endif
