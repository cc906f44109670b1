/*
 * Which levels of the plan have ended, and the tasks that wait for that.
 *
 * Some projects read a node's relation without ref(), and work under dbt because that node is on
 * an earlier level and ends in time. Short tasks overtake it more easily here. So a task that
 * misses a relation while it is ahead is held, and runs again when the earlier levels have ended.
 */
#ifndef TRANSFORMER_RUN_LEVELS_H
#define TRANSFORMER_RUN_LEVELS_H

#include "run/plan.h"

typedef struct Levels Levels;

extern Levels *levels_create(const List *tasks);

/* Whether neither the task nor some task of an earlier level has ended. */
extern bool levels_is_ahead(const Levels *levels, const Task *task);

extern void levels_hold(Levels *levels, Task *task);
extern void levels_forget_held(Levels *levels);

/* Called once for each task. Returns the held tasks that are no longer ahead. */
extern List *levels_end_task(Levels *levels, const Task *task);

#endif
