/* The state selectors, for a state that was given. They select what dbt's do. */
#ifndef TRANSFORMER_GRAPH_COMPARISON_H
#define TRANSFORMER_GRAPH_COMPARISON_H

#include "project/project.h"

typedef struct Comparison Comparison;

/*
 * For a selector's value, such as "modified.body". Where that looks at contracts, a break is a
 * warning, or an error if the model has versions.
 */
extern Comparison *comparison_start(const Project *project, const Value *summary,
									const char *choice);
extern bool comparison_matches(Comparison *comparison, const ProjectNode *node);

/* contract_changes.c. Both take the "contract" of summaries, which may be NULL. */
extern bool contract_is_modified(const Project *project, const Value *old, const Value *new);
extern void contract_report_removal(const Project *project, const char *unique_id,
									const Value *old);

#endif
