/* What each materialization is given, and what they share. */
#ifndef TRANSFORMER_MATERIALIZE_JOB_H
#define TRANSFORMER_MATERIALIZE_JOB_H

#include "compile/compile.h"
#include "materialize/provenance.h"

typedef struct Job Job;

/* A materialization that is written in C. builtin.c lists them. */
typedef struct Materialization
{
	const char *name;

	/* Changes the relation or leaves a candidate, and sets the result's message and rows. */
	void (*build)(Job *job);
	RelationKind kind;
	bool accumulates; /* its rows cannot be had again from the project and its sources */
} Materialization;

/* One model, seed or snapshot on its way through the phases. */
struct Job
{
	const Build *build;
	const ProjectNode *node;
	Engine *engine;
	RelationName target;
	bool full_refresh;
	NodeResult *result;

	/* From phase_decide(). */
	const Macro *custom;			/* the project's own materialization, or NULL */
	const Materialization *builtin; /* NULL under a custom one, until that calls it */
	Compiler *compiler;
	const char *sql; /* NULL for a seed, and for a microbatch model, which compiles each batch */
	RelationKind existing;
	Provenance *provenance;
	bool is_rebuild;  /* nothing of the relation's last version is kept but what hangs on it */
	bool starts_over; /* it accumulates rows, but is_incremental() is false */

	/* From partial_decide(). */
	bool is_partial;	   /* the relation will lack rows */
	bool replaces_partial; /* its rows are given up, even if it is a snapshot */
	bool is_spared;		   /* it is a whole table, and neither takes rows nor runs hooks */

	struct Proof *proof; /* from reuse_decide(), if the engine can tell what changed */

	/* From phase_build(). */
	Candidate *candidate;		  /* a table that was built aside, or NULL */
	const char *prototype_script; /* to run once it is published, or NULL: overrides.h */
	bool awaits_index_macro;
};

/* builtin_find() gives NULL for an unknown name. builtin_require() also checks the node's type. */
extern const Materialization *builtin_find(const char *name);
extern const Materialization *builtin_require(const ProjectNode *node, const char *name);

/* The node's table or view with that query, under its contract if it has one. */
extern TableSpec *job_table_spec(Job *job, const char *query);

/* job_table_spec() without ownership_check_replacement(). */
extern TableSpec *job_unchecked_spec(Job *job, const char *query);

/* Runs the node's sql_header, if it has one. */
extern void job_run_header(const Job *job);

/* Fails, saying that the engine does not support those things, such as "backfills". */
extern void job_refuse(const Job *job, const char *things) __attribute__((noreturn));

/* Builds the next version of the table into job->candidate. */
extern void job_build_table(Job *job, const char *query);

/* If the node has a contract, fails unless the query's columns keep it. */
extern void job_check_contract(Job *job, const char *query);

/* The contract's columns and constraints as in CREATE TABLE, or NULL if the node has none. */
extern const char *job_contract_definitions(Job *job);

/* The columns that its contract declares, or NIL if it has none. */
extern List *job_contract_columns(Job *job);

/* Runs those of the NodeHooks that belong in the node's transaction, or the others. */
extern void job_run_hooks(Job *job, const List *hooks, bool in_transaction);
extern void job_run_hook(Job *job, const NodeHook *config); /* in the transaction */

/* These apply the node's config to its published relation. Post-hooks run between the two. */
extern void job_apply_indexes_and_revokes(Job *job);
extern void job_apply_grants_and_docs(Job *job);

/* The column_comments of the node's view. */
extern Value *job_view_comments(const Job *job, const char *query);

extern void materialize_view(Job *job);
extern void materialize_table(Job *job);
extern void materialize_materialized_view(Job *job);
extern void materialize_incremental(Job *job);
extern void materialize_snapshot(Job *job);
extern void materialize_seed(Job *job);

/* load_agate_table(), for a project's own materialization of a seed. */
extern Value *seed_load_agate_table(void *state, const CallArgs *args);

/* Runs a project's own materialization of a snapshot, in which the snapshot macros work. */
extern Value *snapshot_call_custom(Job *job);

extern bool incremental_is_microbatch(const ProjectNode *node);
extern void microbatch_present_first(Job *job); /* to the pre-hooks, which belong to that batch */
extern bool snapshot_strategy_is_builtin(const Job *job);

/*
 * Before an incremental model or a snapshot is compiled: whether its table is
 * to be built as if it did not exist. is_incremental() is false then.
 */
extern bool incremental_starts_over(Job *job);

#endif
