/* Recording a run that could not start, although its call ends in an error. */
#ifndef TRANSFORMER_RUN_REFUSAL_H
#define TRANSFORMER_RUN_REFUSAL_H

#include "run/setup.h"

/* A cancel is no refusal, and is left out. Failing to record the run is only a warning. */
extern void refusal_record(Setup *setup, const ErrorData *error);

extern PGDLLEXPORT void transformer_refusal_main(Datum segment_handle);

#endif
