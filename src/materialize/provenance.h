/* A target's record of a relation: that it built it, and what its config and hooks made there. */
#ifndef TRANSFORMER_MATERIALIZE_PROVENANCE_H
#define TRANSFORMER_MATERIALIZE_PROVENANCE_H

#include "engine/attachments.h"
#include "materialize/materialize.h"

typedef struct Provenance
{
	const Build *build;
	Engine *engine;
	RelationName name;
	bool existed;		 /* when the record was read */
	const Value *record; /* as catalog_relation_find() gives it; NULL if no target built it */
	Value *makers;		 /* by Attachment.key: the id of the Maker that made it */

	/* False if dbt or 0.1.0 left the relation: hooks' work cannot be told from a person's then. */
	bool is_complete;

	bool is_partial;  /* it was built with empty or sample, and lacks rows: partial.h */
	bool reads_state; /* it is a clone, or was built on deferred relations */
} Provenance;

/* A hook or a config, as something that makes attachments. */
typedef struct Maker
{
	const char *id;			/* changes when its text does */
	bool gives_access_only; /* nothing else that it makes is recorded */
	bool renews; /* it makes the same again in this run, so its access is taken away first */
	bool may_add_columns;
} Maker;

/*
 * The id that stands for a hook's in what came with a column that it added. No edit of the hook
 * takes the column away, and ADD COLUMN IF NOT EXISTS would not make those things again.
 */
#define ADDED_COLUMN_MAKER "added column"

/* These give the catalog's key for a relation, and the name in a row of catalog_relations(). */
extern RelationKey provenance_key(Engine *engine, const RelationName *name);
extern RelationName provenance_name_in(const Engine *engine, const Value *row);

/* As catalog_relation_find() and catalog_relation_forget(), wherever the engine's records are. */
extern const Value *provenance_find(const Build *build, const RelationKey *key);
extern void provenance_forget(const Build *build, const RelationKey *key);

/* If the records are on the engine's server, brings the catalog's copies of them up to date. */
extern void provenance_fetch_all(const Build *build);

extern Provenance *provenance_read(const Build *build, const RelationName *name);
extern bool provenance_is_own(const Provenance *provenance);

/* Whether the relation is one that dbt, 0.1.0 or a person left, with no makers recorded yet. */
extern bool provenance_is_first(const Provenance *provenance);

/* Records the relation as the node's. */
extern void provenance_write(const Provenance *provenance, const ProjectNode *node);

/* The id of a maker of that sort, such as "post-hook", with that text. */
extern const char *maker_id(const char *sort, const char *text);

/* The id of the attachment's maker, or NULL if it was made by hand. */
extern const char *provenance_maker_of(const Provenance *provenance, const Attachment *attachment);

/* What hangs on the relation now. */
extern List *provenance_attachments(const Provenance *provenance);
extern void provenance_remove(Provenance *provenance, const List *attachments);
extern void provenance_forget_absent(Provenance *provenance);

/* Calls make in the open transaction, and notes what it made, unless maker is NULL. */
extern void provenance_run(Provenance *provenance, const Maker *maker, void (*make)(void *arg),
						   void *arg);

/*
 * Adds to a relation's own record what the statements last watched have made on it. before has
 * the keys of what it had until then; if it is NULL, only access is noted.
 */
extern void provenance_note_and_write(Provenance *provenance, const Maker *maker,
									  const Value *before);

/*
 * As provenance_run(), for a hook outside the nodes' transactions, and for any number of the
 * target's own relations, whose records it writes. render gives the hook's SQL. Its access is
 * renewed only on the first renewed_count of them.
 */
extern void provenance_run_outside(Engine *engine, const List *provenances, int renewed_count,
								   const Maker *maker, const char *(*render)(void *arg), void *arg);

#endif
