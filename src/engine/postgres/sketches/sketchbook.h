/* The parts of the engine that engine/sketches.h describes. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_SKETCHES_SKETCHBOOK_H
#define TRANSFORMER_ENGINE_POSTGRES_SKETCHES_SKETCHBOOK_H

#include "engine/batch.h"
#include "engine/postgres/publishing/publishing.h"
#include "engine/sketches.h"

/* What is foreseen of one relation. */
typedef struct Sketch
{
	RelationName name;
	RelationName handle; /* what queries are redirected to */
	RelationKind kind;
	TupleDesc columns; /* NULL if it stays as it is, or they are not known */
	const char *doubt; /* why they are not known, or NULL */

	const char *change;	  /* why what reads its rows cannot be reused; or NULL */
	bool keeps_most_rows; /* so what reads it may be maintained */
	bool has_new_columns; /* so the real relation cannot stand for it */
	bool is_renewed;	  /* the same text of a view on it would be analyzed to another tree */
	bool is_dropped;
	const char *placeholder; /* the view that it is or reads, and that awaits its turn; or NULL */
	bool is_stopped;		 /* a failure would keep the build from making it so */
} Sketch;

typedef struct Sketchbook
{
	PostgresEngine postgres;
	MemoryContext memory;
	bool foresees_build;
	List *sketches;
	Value *places; /* in that list, by engine_relation_key() */
	bool has_new_columns;
	bool assumes_mended; /* so sketches that are stopped count too */
	bool is_closed;		 /* for a moment, queries read the real relations */

	Value *hook_words;	   /* those in hooks' statements that define something, as a dict's keys */
	bool has_unseen_hooks; /* which may define anything */
} Sketchbook;

typedef struct SketchSession
{
	PostgresSession postgres;
	const char *doubt;
	bool assumes_no_rows;
	List *named;	/* the Sketches that the last statement names */
	List *drawn;	/* Sketch */
	bool displaces; /* the view or table that it drew cannot be altered in place */
	const Query *last_query;
	List *template_queries;
} SketchSession;

static inline Sketchbook *
sketchbook_of(Engine *engine)
{
	return (Sketchbook *) engine;
}

static inline SketchSession *
sketch_session(Engine *engine)
{
	return (SketchSession *) engine->session;
}

/* sketchbook.c. sketch_find() may give NULL, and sketch_enter() makes an empty one instead. */
extern Sketch *sketch_find(Engine *engine, const RelationName *name);
extern Sketch *sketch_enter(Engine *engine, const RelationName *name);
extern void sketch_set_change(Engine *engine, Sketch *sketch, const char *change);

/* A relation's columns without dropped ones, whether sketched or real; NULL if it is absent. */
extern TupleDesc sketch_columns(Engine *engine, const RelationName *name);
extern TupleDesc sketch_real_columns(const RelationName *name);

/* Runs the body in a subtransaction, in which queries see no sketch. */
extern ErrorData *sketchbook_try_closed(Engine *engine, TransactionBody body, void *arg);

/* Whether analyze_column_types() gives the same for the query with sketches as without. */
extern bool sketch_reads_alike(Engine *engine, const char *query, bool with_joins);

/* drawing.c: puts its own in place of the methods that build. */
extern void drawing_replace_methods(EngineMethods *methods, BatchMethods *batch);

/* foresight.c: the engine's methods. */
extern QueryResult *sketch_execute(Engine *engine, const char *script, int64 row_limit);
extern Fingerprint sketch_fingerprint(Engine *engine, const FingerprintRequest *request);

#endif
