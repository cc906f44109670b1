/* What each materialization is given, and what they share. */
#ifndef TRANSFORMER_MATERIALIZE_JOB_H
#define TRANSFORMER_MATERIALIZE_JOB_H

#include "compile/compile.h"
#include "materialize/provenance.h"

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
	bool full_refresh;			  /* the flag, unless the node's config overrides it */
	uint64 script_count_at_start; /* the engine's */
	NodeResult *result;
	Provenance *provenance;
	bool is_rebuild; /* nothing of the relation's last version is kept but what hangs on it */

	/* Set by a materialization that built a table aside; published after the tests. */
	Candidate *candidate;
} Job;

/* The node's table or view with that query, under its contract if it has one. */
extern TableSpec *job_table_spec(Job *job, const char *query);

/* Takes the header out of the spec and runs it, if later statements would see its effects. */
extern void job_run_header_early(Job *job, TableSpec *spec);

/* For an engine that lacks what the things named need. */
extern void job_refuse(const Job *job, const char *things) __attribute__((noreturn));

/* Builds the next version of the table into job->candidate. */
extern void job_build_table(Job *job, const char *query);

/* If the node has a contract, fails unless the query's columns keep it. */
extern void job_check_contract(Job *job, const char *query);

/* The project's own version of one of those built-in macros, or NULL. names ends with NULL. */
extern const Macro *job_find_override(const Job *job, const char *const *names);

/* Says that such a macro is not going to be called. */
extern void job_warn_of_override(const Job *job, const char *const *names);

/* Its columns and constraints as in CREATE TABLE, or NULL if it has no contract. */
extern const char *job_contract_definitions(Job *job);

/* The columns that its contract declares, or NIL if it has none. */
extern List *job_contract_columns(Job *job);

/* Runs the node's "pre-hook" or "post-hook" list: those in its transaction, or the others. */
extern void job_run_hooks(Job *job, const char *key, bool in_transaction);
extern void job_run_hook(Job *job, const char *key,
						 const Value *config); /* one, in the transaction */
extern Value *node_hooks(const ProjectNode *node, const char *key, bool in_transaction);

/* What the config asks of the relation once it is there. Post-hooks run between the two. */
extern void job_apply_indexes_and_revokes(Job *job);
extern void job_apply_grants_and_docs(Job *job);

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
