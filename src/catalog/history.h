/* Runs and their results. Rows are dicts, with the tables' column names. */
#ifndef TRANSFORMER_CATALOG_HISTORY_H
#define TRANSFORMER_CATALOG_HISTORY_H

#include "base/value.h"
#include "catalog/relations.h"

extern void history_define_settings(void);

/*
 * Under the target's run lock. Marks unfinished runs as interrupted, forgets
 * the oldest, and returns the new run's id.
 */
extern int64 history_start_run(const TargetKey *key, const Value *run);
extern void history_add_results(int64 run_id, const Value *results);
extern void history_end_run(int64 run_id, const char *status);

/* The target's latest run, or NULL. */
extern Value *history_latest_run(const TargetKey *key);
extern bool history_has_run(int32 project_id, int64 run_id);

/* In the order in which they ended, with a duration and without the failing rows. */
extern Value *history_results(int64 run_id);

/* From the latest run of the test of that name or unique id, as JSON text; NULL if it never ran. */
extern Value *history_failing_rows(const TargetKey *key, const char *test);

#endif
