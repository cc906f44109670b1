/* PostgreSQL's ShortcutMethods, which engine/shortcuts.h describes. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_POSTGRES_SHORTCUTS_H
#define TRANSFORMER_ENGINE_POSTGRES_POSTGRES_SHORTCUTS_H

#include "utils/tuplestore.h"

#include "engine/postgres/postgres_engine.h"
#include "engine/shortcuts.h"

/*
 * What a test's query comes down to. It gives no rows if none of the relations'
 * rows meets the conditions or, given a key, if no two of those have the same.
 */
typedef struct TestShape
{
	List *relations;  /* OIDs, in the order that Vars number them */
	List *conditions; /* simplified as by the planner; all must hold */
	List *key;		  /* expressions, compared by their types' own equality */
	bool skips_null_keys;
} TestShape;

/* test_shape.c. NULL for any other query. Views are seen through if it has been rewritten. */
extern TestShape *test_shape(Query *query);

/* test_proof.c */
extern bool constraints_prove_empty(const TestShape *shape);
extern bool expression_cannot_fail(Node *expression);

/* test_index.c. Whether an index finds the rows of a shape; one may be created to that end. */
extern bool test_index_provide(const TestShape *shape, const Inquiry *inquiry);
extern void test_indexes_retire(Engine *engine, const RelationName *table, const List *test_ids);

/* Drops those that could make the statement fail. */
extern void test_indexes_give_way(const Node *statement);

/* test_scan.c. Reads the relation of these shapes once, and returns those that it finds empty. */
extern List *test_scan(Oid relid, const List *shapes);

/* quick_md5.c. The second makes a query call transformer_catalog.quick_md5() for md5(). */
extern text *quick_md5(const text *input);
extern void quick_md5_substitute(Query *query);

/* test_survey.c */
extern void postgres_prove_empty(Engine *engine, const List *inquiries);

/* Finding a repeat among any number of well-mixed hashes, in little memory: hash_pile.c */
typedef struct HashPile HashPile;

extern HashPile *hash_pile_create(void);
extern void hash_pile_add(HashPile *pile, uint64 hash);
extern bool hash_pile_finish(HashPile *pile); /* true if they are certainly all different */

/* Rows that the processes of a run share: row_store.c */
extern uint32 row_store_open(Engine *engine);
extern void row_store_close(Engine *engine, uint32 store);

/* Adds the query's rows to rows, running it only if nobody has yet. False if it failed. */
extern bool row_store_fetch(uint32 store, const Statement *statement, Query *query,
							Tuplestorestate *rows);

/*
 * shared_ctes.c. Where it pays, makes the statement's analyzed query read stored
 * rows in place of those CTEs. The second frees them once it has run.
 */
extern List *shared_ctes_attach(const SharedCtes *shared, Statement *statement, Query *query);
extern void shared_ctes_release(const List *attached);

#endif
