/* Recording a run that could not start, although its call ends in an error. */
#ifndef TRANSFORMER_RUN_REFUSAL_H
#define TRANSFORMER_RUN_REFUSAL_H

#include "catalog/relations.h"

/* run is a row for history_refuse_run(). If it cannot be recorded, that is only a warning. */
extern void refusal_record(const TargetKey *key, Value *run);

extern PGDLLEXPORT void transformer_refusal_main(Datum segment_handle);

#endif
