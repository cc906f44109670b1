/* What each materialization is given, and what they share. */
#ifndef TRANSFORMER_MATERIALIZE_JOB_H
#define TRANSFORMER_MATERIALIZE_JOB_H

#include "compile/compile.h"
#include "materialize/provenance.h"

typedef struct Job Job;

/* One of those that are written in C. builtin.c lists them. */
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
	const Materialization *builtin; /* NULL unless that is NULL, or has called this */
	Compiler *compiler;
	const char *sql; /* NULL for a seed, and for a microbatch model, which compiles each batch */
	RelationKind existing;
	Provenance *provenance;
	bool is_rebuild; /* nothing of the relation's last version is kept but what hangs on it */
	bool
		starts_over; /* it accumulates rows but has none to go on from: is_incremental() is false */

	/* From partial_decide(). */
	bool is_partial;	   /* the relation will lack rows */
	bool replaces_partial; /* its rows are given up, even if it is a snapshot */
	bool is_spared;		   /* it is a whole table, and neither takes rows nor runs hooks */

	struct Proof *proof; /* from reuse_decide(), if the engine can tell what changed */

	/* From phase_build(). */
	Candidate *candidate; /* a table that was built aside, or NULL */
	List *held_references;
	const char *prototype_script; /* to run once it is published, or NULL: overrides.h */
	bool awaits_index_macro;
};

/* The first gives NULL if there is none. The second fails unless it suits the node. */
extern const Materialization *builtin_find(const char *name);
extern const Materialization *builtin_require(const ProjectNode *node, const char *name);

/* The node's table or view with that query, under its contract if it has one. */
extern TableSpec *job_table_spec(Job *job, const char *query);

/* The same without the check of ownership_check_replacement(). */
extern TableSpec *job_unchecked_spec(Job *job, const char *query);

/* Runs the node's sql_header; or returns it, if later statements would not see its effects. */
extern const char *job_run_header(const Job *job);

/* For an engine that lacks what the things named need. */
extern void job_refuse(const Job *job, const char *things) __attribute__((noreturn));

/* Builds the next version of the table into job->candidate. */
extern void job_build_table(Job *job, const char *query);

/* If the node has a contract, fails unless the query's columns keep it. */
extern void job_check_contract(Job *job, const char *query);

/* Its columns and constraints as in CREATE TABLE, or NULL if it has no contract. */
extern const char *job_contract_definitions(Job *job);

/* The columns that its contract declares, or NIL if it has none. */
extern List *job_contract_columns(Job *job);

/* Runs those of the NodeHooks that belong in the node's transaction, or the others. */
extern void job_run_hooks(Job *job, const List *hooks, bool in_transaction);
extern void job_run_hook(Job *job, const NodeHook *config); /* in the transaction */

/* What the config asks of the relation once it is there. Post-hooks run between the two. */
extern void job_apply_indexes_and_revokes(Job *job);
extern void job_apply_grants_and_docs(Job *job);

extern void materialize_view(Job *job);
extern void materialize_table(Job *job);
extern void materialize_materialized_view(Job *job);
extern void materialize_incremental(Job *job);
extern void materialize_snapshot(Job *job);
extern void materialize_seed(Job *job);

extern bool incremental_is_microbatch(const ProjectNode *node);
extern bool snapshot_strategy_is_builtin(const Job *job);

/*
 * Before an incremental model or a snapshot is compiled: whether its table is
 * to be built as if it did not exist. is_incremental() is false then.
 */
extern bool incremental_starts_over(Job *job);

#endif
