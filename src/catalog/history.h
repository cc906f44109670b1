/* Runs and their results. Rows are dicts, with the tables' column names. */
#ifndef TRANSFORMER_CATALOG_HISTORY_H
#define TRANSFORMER_CATALOG_HISTORY_H

#include "base/value.h"
#include "catalog/relations.h"

extern void history_define_settings(void);

/* The value of transformer.history_runs. */
extern int history_length(void);

/* Sets a run's "arguments", with secrets masked, and "masked_vars", the vars that had secrets. */
extern void history_set_arguments(Value *run, const Value *arguments);

/*
 * Adds a run, and returns its id. Marks runs whose leader is gone as interrupted, and deletes the
 * oldest. The caller holds the target's LOCK_HISTORY.
 */
extern int64 history_start_run(const TargetKey *key, const Value *run);

/* A node that is built again after a restart has its result replaced. */
extern void history_add_results(int64 run_id, const Value *results);
extern void history_add_warnings(int64 run_id, const Value *warnings);

/* Ends a run, and notifies of it. outcome is a dict of the "status" and the counts. */
extern void history_end_run(int64 run_id, const Value *outcome);

/*
 * Adds a run that has a "refusal", and returns its id; or 0 if the project is not
 * there or has that invocation already. It needs no lock, and pushes out only
 * other refused runs.
 */
extern int64 history_refuse_run(const TargetKey *key, const Value *run, int length);

/* Deletes the samples of nodes that have run again, or are not among the current unique ids. */
extern void history_forget_row_values(const TargetKey *key, const Value *current);

/* Masks the secrets in the runs that 0.1.0 wrote. The target may be NULL for all. */
extern void history_revise(const TargetKey *key);

/* The version of the target's latest run, if that started after the current one became so. */
extern Value *history_version_since_deployment(const TargetKey *key);

/*
 * The unique ids planned by the runs that overlapped this one with
 * another version or other vars.
 */
extern Value *history_nodes_of_rivals(int64 run_id);

extern bool history_has_run(int32 project_id, int64 run_id);

/* A run's results in the order of their ends, with a duration and without the failing rows. */
extern Value *history_results(int64 run_id);

/* A run's results, as the view node_history shows them to the caller. */
extern Value *history_visible_results(int64 run_id);

/* What the workers are doing for the runs that the caller may watch. */
extern Value *history_workers(void);

/*
 * The latest sample of the test with that name or unique id, as JSON
 * texts; NULL if it never ran.
 */
extern Value *history_failing_rows(const TargetKey *key, const char *test);

#endif
