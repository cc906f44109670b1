/* Running a project's own versions of dbt's macros inside the built-in materializations. */
#ifndef TRANSFORMER_MATERIALIZE_OVERRIDES_H
#define TRANSFORMER_MATERIALIZE_OVERRIDES_H

#include "context/overrides.h"
#include "engine/batch.h"
#include "materialize/job.h"

/* Whether the node's macros do the operation instead of C. */
extern bool job_overrides(const Job *job, Override override);

/*
 * Calls a macro. Meanwhile templates see the dict natives, which may be NULL, as _native. Through
 * its functions the built-in macros that an override calls come back to C, and so mean the same.
 */
extern Value *job_call_macro(Job *job, const char *name, Value *natives, const CallArgs *args);

/* Runs a macro's SQL, less the sql_header if that has run already. Returns the rows affected. */
extern int64 job_run_macro_sql(Job *job, const char *sql);

/* dbt's objects for a relation that is named like the node's, and for a list of ColumnInfo. */
extern Value *job_relation(const Job *job, const RelationName *name, RelationKind kind);
extern Value *job_columns(const Job *job, const List *columns);

/*
 * A prototype is the relation that a macro such as create_table_as makes. The node's relation is
 * built like it, tested and published as usual.
 *
 * The first gives the name that a table's is to have. The second builds job->candidate from it.
 */
extern const RelationName *prototype_name(Job *job);
extern void prototype_build_table(Job *job, TableSpec *spec, const RelationName *prototype,
								  Override override);

/* Has the project's macro make a view, and sets the spec's query to what that view's is. */
extern void prototype_read_view(Job *job, TableSpec *spec, Override override);

/* Runs the project's create_view_as for the node, or its create_table_as for that relation. */
extern void job_create_view_by_macro(Job *job, TableSpec *spec);
extern void job_create_table_by_macro(Job *job, Value *relation, const char *query,
									  bool is_temporary);

/* Drops a macro's temporary relation, if it is still there. */
extern void job_drop_temporary(Job *job, const Value *relation);

/* Once the relation is published: repeats what else the macro did, and calls create_indexes. */
extern void job_finish_overrides(Job *job);

/* The engine's stage(), through the project's create_table_as if it has one. */
extern Batch *job_stage(Job *job, const TableSpec *source, const Batch *spare);

/* A batch with the rows of a relation that a macro has made, or of any item of FROM. */
extern Batch *job_stage_copy(Job *job, const char *rows);

#endif
