/* The facts behind a run's notices, for the client. */
#ifndef TRANSFORMER_RUN_EVENTS_H
#define TRANSFORMER_RUN_EVENTS_H

#include "project/project.h"

extern void events_define_settings(void);

/* Whether the caller has set transformer.events. */
extern bool events_are_wanted(void);

/*
 * For ereport(): if events are wanted, these make the notice one. row is the node's result, or
 * NULL as it starts; it is the indexth of the run's total.
 */
extern int errevent_node(const Project *project, const ProjectNode *node, const Value *row,
						 int index, int total);
extern int errevent_done(const Project *project);

#endif
