/* Where a project's settings say that each kind of file is. */
#ifndef TRANSFORMER_BASE_PROJECT_FOLDERS_H
#define TRANSFORMER_BASE_PROJECT_FOLDERS_H

#include "base/project_files.h"
#include "base/value.h"

/* What a key of dbt_project.yml such as "model-paths" names, or else dbt's default. */
extern List *project_folders(const Value *settings, const char *key);

#endif
