/* What the project wants of its views, when the engine has to make them again for a parent. */
#ifndef TRANSFORMER_RUN_DEPENDENT_VIEWS_H
#define TRANSFORMER_RUN_DEPENDENT_VIEWS_H

#include "run/workspace.h"

extern ViewOwner dependent_views_owner(Workspace *workspace);

#endif
