/* Learning who made a relation's attachments, from what the makers put on a bare one. */
#ifndef TRANSFORMER_MATERIALIZE_DISCOVERY_H
#define TRANSFORMER_MATERIALIZE_DISCOVERY_H

#include "materialize/job.h"

/*
 * Before a rebuild of a table whose record is not complete: learns which of its attachments
 * are the post-hooks' work, by running them on the bare table and rolling that back.
 */
extern void discovery_before_rebuild(Job *job);

/* The same for a view, or a table that keeps its rows, in the build that takes it over. */
extern void discovery_at_takeover(Job *job);

/* Records the prototype's attachments as maker_of_overrides()'s, and so their likes on the table.
 */
extern void discovery_note_prototype(Job *job, const RelationName *prototype);

#endif
