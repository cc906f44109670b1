/* What each materialization is given, and what they share. */
#ifndef TRANSFORMER_MATERIALIZE_JOB_H
#define TRANSFORMER_MATERIALIZE_JOB_H

#include "compile/compile.h"
#include "materialize/materialize.h"

/* One node being built: its transaction is open and its pre-hooks have run. */
typedef struct Job
{
	const Build *build;
	const ProjectNode *node;
	Engine *engine;
	Compiler *compiler;
	const char *sql; /* NULL for a seed, and for a microbatch model, which compiles each batch */
	RelationName target;
	RelationKind existing;
	bool full_refresh; /* the flag, unless the node's config overrides it */
	NodeResult *result;

	/* Set by a materialization that built a table aside; published after the tests. */
	Candidate *candidate;
} Job;

/* The node's table or view with that query, under its contract if it has one. */
extern TableSpec *job_table_spec(Job *job, const char *query);

/* Builds the next version of the table into job->candidate. */
extern void job_build_table(Job *job, const char *query);

/* If the node has a contract, fails unless the query's columns keep it. */
extern void job_check_contract(Job *job, const char *query);

/* Each sets the result's message and rows_affected. */
extern void materialize_view(Job *job);
extern void materialize_table(Job *job);
extern void materialize_materialized_view(Job *job);
extern void materialize_incremental(Job *job);
extern void materialize_snapshot(Job *job);
extern void materialize_seed(Job *job);

extern bool incremental_is_microbatch(const ProjectNode *node);

/*
 * Before an incremental model or a snapshot is compiled: whether its table is
 * to be built as if it did not exist. is_incremental() is false then.
 */
extern bool incremental_starts_over(Job *job);

#endif
