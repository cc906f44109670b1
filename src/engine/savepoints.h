/* Users' savepoints, on an engine whose transactions follow this backend's. */
#ifndef TRANSFORMER_ENGINE_SAVEPOINTS_H
#define TRANSFORMER_ENGINE_SAVEPOINTS_H

#include "nodes/parsenodes.h"

#include "engine/engine.h"

/*
 * Runs body, in which a statement may roll back to a savepoint or a BEGIN of an earlier one. So
 * body must do no work of our own that outlasts it. What is still open at its end is kept.
 */
extern void savepoints_allow(Engine *engine, TransactionBody body, void *arg);

/* Carries out BEGIN, SAVEPOINT, ROLLBACK or the like, directly under savepoints_allow(). */
extern void savepoints_obey(Engine *engine, const TransactionStmt *statement);

/* As COMMIT: what has run can no longer be rolled back by a statement. May be called anywhere. */
extern void savepoints_release_all(Engine *engine);

#endif
