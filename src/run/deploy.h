/* Storing versions of a project, and making one of them current. */
#ifndef TRANSFORMER_RUN_DEPLOY_H
#define TRANSFORMER_RUN_DEPLOY_H

#include "run/workspace.h"

/* Parses a version that may become current: shows its warnings, and checks what a run need not. */
extern Workspace *deploy_parse(Setup *setup);

/* As a run begins: a project's first run deploys its version. Marks the current one's orphans. */
extern void deploy_begin_run(const Workspace *workspace);

/* After a run without failures: a whole build of a version that it named deploys that version. */
extern void deploy_end_run(const Workspace *workspace);

#endif
