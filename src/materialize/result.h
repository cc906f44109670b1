/* How running a node ended. */
#ifndef TRANSFORMER_MATERIALIZE_RESULT_H
#define TRANSFORMER_MATERIALIZE_RESULT_H

#include "project/project.h"

typedef enum NodeStatus
{
	NODE_SUCCESS,
	NODE_PASS,
	NODE_WARN,
	NODE_FAIL,
	NODE_ERROR,
	NODE_RUNTIME_ERROR,	  /* of a freshness check */
	NODE_PARTIAL_SUCCESS, /* of a microbatch model, or a function with overloads */
	NODE_SKIPPED,
	NODE_NO_OP
} NodeStatus;

typedef enum NodeAction
{
	ACTION_BUILT,
	ACTION_MAINTAINED,
	ACTION_REUSED
} NodeAction;

/* Among the details of a skipped node: its ephemeral parent that did not compile. */
#define BROKEN_EPHEMERAL_KEY "broken_ephemeral"

/* Among the details of any result: how much of its time went into compiling. */
#define COMPILE_SECONDS_KEY "compile_seconds"

typedef struct NodeResult
{
	const ProjectNode *node;
	NodeStatus status;
	int64 rows_affected; /* or -1 */
	int64 failures;		 /* or -1 */
	TimestampTz started_at;
	TimestampTz compiled_at; /* the same as started_at, if nothing was compiled */
	TimestampTz ended_at;
	const char *message;		  /* this and the rest may be NULL */
	const char *redacted_message; /* if the message may show the values of rows */
	const char *compiled_sql;
	const char *failing_rows; /* a sample, as a JSON array of objects */
	Value *details;			  /* a dict of what only one kind of node has */
	bool is_retryable;		  /* the error is transient, and none of the work was committed */
	bool lacks_relation;	  /* the error is a missing relation, and none of it was committed */

	const char *reason; /* why it was not reused; NULL if it was, or is of a kind that never is */
	NodeAction action;
	bool is_repeatable; /* running it twice does no harm */
} NodeResult;

/* A result that starts now, and is a success unless it is ended with another status. */
extern NodeResult *result_start(const ProjectNode *node);

/* Ends the phase of compiling. Returns sql. */
extern const char *result_set_compiled(NodeResult *result, const char *sql);

/* Both set the time at which the result ends. */
extern void result_end(NodeResult *result, NodeStatus status, const char *message);
extern void result_end_with_error(NodeResult *result, const ErrorData *error);

/* A result for each node, which ends now without having run. */
extern List *results_with_status(const List *nodes, NodeStatus status, const char *message);

extern const char *node_status_name(NodeStatus status);
extern NodeStatus node_status_from_name(const char *name);
extern bool node_status_is_failure(NodeStatus status);

/* As the history stores it: without secrets, and with the node's warnings, which it takes. */
extern Value *result_to_row(const NodeResult *result);

/* dbt's phases "compile" and "execute", each a dict with its name and two times. */
extern List *result_row_phases(const Value *row);

/* An ephemeral model has no row, so its failure counts in the row of each reader that it stops. */
extern bool result_row_has_failure(const Value *row);

#endif
