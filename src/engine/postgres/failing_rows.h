/* Keeping the rows that failed a test, without having them all in memory. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_FAILING_ROWS_H
#define TRANSFORMER_ENGINE_POSTGRES_FAILING_ROWS_H

#include "engine/engine.h"

/* The first rows of a query, as a JSON array of objects; fewer if they are very large. */
extern const char *failing_rows_sample(Engine *engine, const char *query, int limit);

/* Rows that outlast the rollback of the subtransaction that read them. They spill to disk. */
typedef struct HeldRows HeldRows;

/* Belongs to the current memory context and (sub)transaction. */
extern HeldRows *held_rows_create(void);
extern void held_rows_fill(HeldRows *held, Engine *engine, const RelationName *table);

/* Whether the work that went along with filling it has been rolled back. */
extern bool held_rows_were_rolled_back(const HeldRows *held);

/* Into a table with the same columns. */
extern void held_rows_insert(HeldRows *held, Engine *engine, const RelationName *table);
extern void held_rows_release(HeldRows *held);

#endif
