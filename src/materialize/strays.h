/* Rows that are dated far in the future, and would hold a model's window there. */
#ifndef TRANSFORMER_MATERIALIZE_STRAYS_H
#define TRANSFORMER_MATERIALIZE_STRAYS_H

#include "engine/batch.h"
#include "materialize/job.h"

/* Finds the strays of the job's table in those ColumnInfos. Returns NULL if there are none. */
extern const Strays *strays_find(const Job *job, const List *columns);

extern void strays_report(const Job *job, const Strays *strays);

#endif
