/* Semantic versions, and dbt's conditions on them. */
#ifndef TRANSFORMER_CLI_VERSION_H
#define TRANSFORMER_CLI_VERSION_H

#include "cli/document.h"

extern bool version_is_valid(const char *version);
extern bool version_is_prerelease(const char *version_or_condition);
extern int version_compare(const char *left, const char *right);

/* conditions is a list such as [">=1.0.0", "<2.0.0"]. */
extern bool version_satisfies(const char *version, const Node *conditions);

#endif
