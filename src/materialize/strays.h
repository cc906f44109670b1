/* Rows that are dated far in the future, and would hold a model's window there. */
#ifndef TRANSFORMER_MATERIALIZE_STRAYS_H
#define TRANSFORMER_MATERIALIZE_STRAYS_H

#include "engine/batch.h"
#include "materialize/job.h"

/* Those of the job's table, by those columns, which are ColumnInfo; or NULL if it has none. */
extern const Strays *strays_find(const Job *job, const List *columns);

extern void strays_report(const Job *job, const Strays *strays);

#endif
