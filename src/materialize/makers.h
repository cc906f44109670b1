/* Which hooks and configs of a node make attachments, and when what they made has to go. */
#ifndef TRANSFORMER_MATERIALIZE_MAKERS_H
#define TRANSFORMER_MATERIALIZE_MAKERS_H

#include "materialize/job.h"

/* The hook as a Maker, or NULL if the engine cannot tell what a hook makes. */
extern const Maker *maker_of_hook(const Job *job, const NodeHook *hook);

/* key is "grants" or "contract". */
extern Maker maker_of_config(const ProjectNode *node, const char *key);
extern Maker maker_of_docs(const ProjectNode *node);

/* The Maker of all that a project's own materialization does. */
extern Maker maker_of_materialization(const ProjectNode *node);

/* The Maker of what a project's create_table_as, create_indexes and the like put on a relation. */
extern Maker maker_of_overrides(void);

/* Removes the attachments of maker_of_overrides(). */
extern void makers_remove_work_of_overrides(Job *job);

/*
 * Lists the attachments to remove: those whose maker the node no longer has, and in a rebuild also
 * those of its post-hooks, which expect a new table.
 */
extern List *makers_obsolete_attachments(const Job *job);

/*
 * Removes the obsolete attachments that give access. Reads only the job's build, node and
 * provenance.
 */
extern void makers_revoke_obsolete_access(const Job *job);

/* Just after a node's hook has run: records what it granted on the target's other relations. */
extern void makers_note_other_grants(const Job *job, const NodeHook *hook);

/*
 * Runs an on-run hook, and records the access that it gives to the target's relations. built has
 * the unique ids of those that this run built, which lose the access that it no longer gives.
 */
extern void makers_run_project_hook(const Build *build, const ProjectNode *node, const Value *built,
									const char *(*render)(void *arg), void *arg);

#endif
