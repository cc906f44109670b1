/*
 * An engine that builds nothing. Asked to build a relation, it analyzes the query and keeps a
 * sketch: the columns that the relation would have. Later queries are analyzed against that.
 *
 * Give each node a session, and roll its transaction back. The sketches outlast both.
 */
#ifndef TRANSFORMER_ENGINE_SKETCHES_H
#define TRANSFORMER_ENGINE_SKETCHES_H

#include "engine/engine.h"

/*
 * Fails unless the real engine is this database. If it foresees a build, it also makes the
 * checks that a build would, and takes the present rows of what it has sketched as out of date.
 */
extern Engine *engine_open_sketches(const Engine *real, bool foresees_build);

/* From now on the session's statements are only analyzed, and give no rows. */
extern void sketches_assume_no_rows(Engine *engine);

/*
 * Why the session's failure does not show that a build would fail; or NULL if it does. error is
 * NULL if it was not kept. Asking forgets the doubt.
 */
extern const char *sketches_take_doubt(Engine *engine, const ErrorData *error);

/* Fails with that doubt. */
extern void sketches_give_up(Engine *engine, const char *doubt) __attribute__((noreturn));

/* Says that there is no telling the relation's columns. Whatever reads it gives up from then on. */
extern void sketches_lose(Engine *engine, const RelationName *name, const char *doubt);

/* Says that a view which is no node's would be dropped, so that what names it fails. */
extern void sketches_drop(Engine *engine, const RelationName *name);

/* Gives up if it is lost. */
extern void sketches_require(Engine *engine, const RelationName *name);

/* Lets the real relation stand for itself again. */
extern void sketches_erase(Engine *engine, const RelationName *name);

/*
 * Says that a failure would leave the real relation as it is. Its sketch counts from then on only
 * while failures are assumed to be mended.
 */
extern void sketches_stop(Engine *engine, const RelationName *name);
extern void sketches_assume_mended(Engine *engine, bool is_assumed);

/* Whether the session has sketched the relation. */
extern bool sketches_have_drawn(Engine *engine, const RelationName *name);

/* Says that the sketched table is changed in place, and not built anew. */
extern void sketches_keep_rows(Engine *engine, const RelationName *table);

/* Notes what a hook would write or define. script is NULL if the hook could not be rendered. */
extern void sketches_note_hook(Engine *engine, const char *script);

/* The views that the session's sketch of the relation displaces, as Dependents to restore. */
extern List *sketches_dependents(Engine *engine, const RelationName *name);

/* Something other than a view that needs a column which a sketch lacks. */
typedef struct Casualty
{
	const char *description;
	const char *column;
	bool is_lost; /* it goes with the column; else the build fails */
} Casualty;

/* obsolete has the Attachments that the build would remove first. */
extern List *sketches_casualties(Engine *engine, const RelationName *name, const List *obsolete);

/* What the session last gave to create_table() or describe_query(), analyzed. */
extern const Query *sketches_last_query(Engine *engine);

/* The queries whose rows the session's templates have read, analyzed. */
extern List *sketches_template_queries(Engine *engine);

/* The relation that an entry of those queries reads, be it real or sketched. */
extern RelationName sketches_relation_of(Engine *engine, const RangeTblEntry *entry);

#endif
