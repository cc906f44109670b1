/* Digests of what a node is made from, by which the state selectors tell that it has changed. */
#ifndef TRANSFORMER_GRAPH_FINGERPRINT_H
#define TRANSFORMER_GRAPH_FINGERPRINT_H

#include "nodes/bitmapset.h"

#include "project/project.h"

/*
 * A dict of the nodes' fingerprints, by unique id. A fingerprint is a dict of
 * digests by aspect, named as in "state:modified.ASPECT".
 */
extern Value *fingerprints_of(const Project *project, const Bitmapset *nodes);

/*
 * Sources, ephemeral models and the like never run, and take effect through
 * their children. These give the nodes that running a selection puts into
 * effect for some child, and those that it does for every child.
 */
extern Bitmapset *fingerprints_touched(const Project *project, const Bitmapset *selected);
extern Bitmapset *fingerprints_settled(const Project *project, const Bitmapset *selected);

extern Value *text_digest(const char *text);

/* The macros that a node's code, hooks and test arguments name. An item may be NULL. */
extern List *macros_called_by(const Project *project, const ProjectNode *node);

#endif
