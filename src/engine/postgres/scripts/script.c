/* Running a user's script one statement at a time, with the guards that post-hooks need. */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/utility.h"
#include "utils/memutils.h"

#include "engine/postgres/batches/batches.h"
#include "engine/postgres/publishing/publishing.h"
#include "engine/postgres/scripts/scripts.h"
#include "engine/postgres/shortcuts/shortcuts.h"

/* One statement of a user's script, on its way to be run. */
typedef struct ScriptStep
{
	Engine *engine;
	const char *script;
	const StatementText *text;
	Statement *statement;
	bool is_to_be_run;
	bool is_guarded;
	bool may_be_concurrent;
	QueryResult *result;
	DestReceiver *collector;
} ScriptStep;

/* A node reads its inputs at one moment, whatever isolation level its hook asks for. */
static bool
sets_only_isolation(const VariableSetStmt *set)
{
	ListCell *cell;

	if (set->kind != VAR_SET_MULTI)
		return set->name != NULL && strcmp(set->name, "transaction_isolation") == 0;
	if (strcmp(set->name, "TRANSACTION") != 0)
		return false;
	foreach (cell, set->args)
		if (strcmp(lfirst_node(DefElem, cell)->defname, "transaction_read_only") == 0 &&
			intVal(&castNode(A_Const, lfirst_node(DefElem, cell)->arg)->val))
			return false;
	return true;
}

/* Fails for a statement that no script may run. Returns false for BEGIN, COMMIT and the like. */
static bool
is_to_be_run(Node *tree)
{
	if (IsA(tree, CopyStmt) && castNode(CopyStmt, tree)->filename == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot copy from or to the client in a project's SQL"));
	if (IsA(tree, VariableSetStmt))
		return !sets_only_isolation(castNode(VariableSetStmt, tree));
	return !IsA(tree, TransactionStmt);
}

static void
prepare_step(void *arg)
{
	ScriptStep *step = arg;
	Node *tree;

	if (step->engine->session->mode.refuses_scripts)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot run a statement here"));
	step->engine->session->script_count++;
	step->statement = postgres_parse_statement(step->engine, step->script, step->text);
	tree = step->statement->tree;
	if (!step->may_be_concurrent)
		standalone_drop_concurrently(tree);
	step->is_to_be_run = is_to_be_run(tree) && repeat_prepare(step->engine, tree);
}

static void
finish_step(void *arg)
{
	const ScriptStep *step = arg;

	repeat_finish(step->engine, step->statement->tree);
}

static void
run_step(void *arg)
{
	const ScriptStep *step = arg;
	Session *session = step->engine->session;

	test_indexes_give_way(step->statement->tree);
	statement_run_into(step->statement, step->result, step->collector);
	postgres_check_borrowed(step->engine);
	if (session->mode.hook_target != NULL &&
		backend_holds_lock(backend_relation_oid(session->mode.hook_target), RowExclusiveLock))
		session->hook_may_have_written = true;
}

/* Returns whether the statement is a VACUUM that will run once the session's work is committed. */
static bool
postpone(Session *session, const Node *tree)
{
	MemoryContext caller;

	if (!session->mode.postpones_vacuum || !standalone_is_vacuum(tree))
		return false;

	/* The list is copied, since a rollback puts the mode back as it was. */
	caller = MemoryContextSwitchTo(session->memory);
	session->mode.postponed = lappend(list_copy(session->mode.postponed),
									  standalone_vacuum_sql((const VacuumStmt *) tree));
	MemoryContextSwitchTo(caller);
	return true;
}

static void
run_inside(Script *script, const StatementText *text, bool is_last)
{
	Engine *engine = script->engine;
	QueryResult *result = script->result;
	ScriptStep step = {engine, script->text, text, .result = result,
					   .collector =
						   is_last ? result_collector(result, script->row_limit) : None_Receiver};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statement", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	prepare_step(&step);
	if (step.is_to_be_run && !postpone(engine->session, step.statement->tree))
	{
		postgres_despite_unique_index(engine, engine->session->mode.hook_target, run_step, &step);
		finish_step(&step);
	}
	else
	{
		result->command = CreateCommandName(step.statement->tree);
		result->rows_affected = -1;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

QueryResult *
postgres_execute(Engine *engine, const char *script, int64 row_limit)
{
	return script_run(&(Script){engine, script, run_inside, row_limit}, engine->dialect);
}

static void
run_in_callers_transaction(void *arg)
{
	const Statement *statement = arg;

	if (standalone_is_vacuum(statement->tree))
		ereport(WARNING, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("skipping VACUUM, because the build runs in the caller's transaction"));
	else
		statement_run(statement);
}

static void
run_at_top_level(void *statement)
{
	statement_run_at_top_level(statement);
}

/* A hook's statement gets the same guards in a transaction of its own as in the node's. */
static void
run_guarded_step(void *arg)
{
	ScriptStep *step = arg;
	Engine *engine = step->engine;

	step->result = result_create("");
	step->collector = None_Receiver;
	postgres_despite_unique_index(engine, engine->session->mode.hook_target, run_step, step);
}

/* Decides whether a statement runs under run_guarded_step(), where a procedure cannot commit. */
static void
choose_guard(void *arg)
{
	ScriptStep *step = arg;
	Engine *engine = step->engine;

	prepare_step(step);
	test_indexes_give_way(step->statement->tree);
	if (engine->session->mode.hook_target == NULL)
		return;
	switch (nodeTag(step->statement->tree))
	{
		case T_SelectStmt:
		case T_InsertStmt:
		case T_UpdateStmt:
		case T_DeleteStmt:
		case T_MergeStmt:
		case T_TruncateStmt:
			step->is_guarded = true;
			break;
		case T_CallStmt:
		case T_DoStmt:
			engine->session->hook_may_have_written = true;
			break;
		default:
			break;
	}
}

static void
run_checked_step(void *arg)
{
	const ScriptStep *step = arg;

	statement_run(step->statement);
	postgres_check_borrowed(step->engine);
}

/* A borrowed relation is safe only from a statement that can be rolled back. False if it cannot. */
static bool
try_checked_step(ScriptStep *step)
{
	ErrorData *error = transaction_try(run_checked_step, step);

	if (error != NULL && error->sqlerrcode != ERRCODE_ACTIVE_SQL_TRANSACTION &&
		error->sqlerrcode != ERRCODE_INVALID_TRANSACTION_TERMINATION)
		ReThrowError(error);
	return error == NULL;
}

static void
run_outside(Script *script, const StatementText *text, bool is_last)
{
	Engine *engine = script->engine;
	TransactionBody run = IsTransactionState() ? run_in_callers_transaction : run_at_top_level;
	ScriptStep step = {engine, script->text, text,
					   .may_be_concurrent =
						   !IsTransactionState() && engine->session->mode.may_await_snapshots};

	transaction_run(choose_guard, &step);
	if (!step.is_to_be_run)
		return;
	if (step.is_guarded)
		transaction_run(run_guarded_step, &step);
	else if (engine->session->borrowed == NIL || !try_checked_step(&step))
		transaction_rethrow(transaction_try_outside(run, step.statement));
	transaction_run(finish_step, &step);
}

static void
run_script_outside(void *script)
{
	script_run_outside(script, ((Script *) script)->engine->dialect);
}

void
postgres_execute_outside_transaction(Engine *engine, const char *script)
{
	cascades_confine(engine, run_script_outside, &(Script){engine, script, run_outside});
}

static void
run_first_postponed(void *arg)
{
	Engine *engine = arg;

	engine->methods->execute_outside_transaction(engine, linitial(engine->session->mode.postponed));
}

/* What asked for the VACUUM has succeeded by now, so a failure is only a warning. */
void
postgres_run_postponed(Engine *engine)
{
	SessionMode *mode = &engine->session->mode;

	for (; mode->postponed != NIL; mode->postponed = list_delete_first(mode->postponed))
	{
		const ErrorData *error = transaction_try_outside(run_first_postponed, engine);

		if (error != NULL)
			ereport(WARNING, errcode(error->sqlerrcode),
					errmsg("could not vacuum: %s", error->message));
	}
}

static bool
alters_no_row(const AlterTableStmt *alter)
{
	ListCell *cell;

	foreach (cell, alter->cmds)
	{
		AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;

		if (type != AT_AddConstraint && type != AT_DropConstraint && type != AT_SetNotNull &&
			type != AT_SetStatistics && type != AT_EnableRowSecurity)
			return false;
	}
	return true;
}

static bool
changes_no_row(const Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_CommentStmt:
		case T_CreatePolicyStmt:
		case T_CreateStatsStmt:
		case T_GrantStmt:
		case T_IndexStmt:
		case T_TransactionStmt:
		case T_VacuumStmt:
			return true;
		case T_AlterTableStmt:
			return alters_no_row((const AlterTableStmt *) statement);
		case T_DropStmt:
			return ((const DropStmt *) statement)->removeType == OBJECT_INDEX ||
				   ((const DropStmt *) statement)->removeType == OBJECT_POLICY;
		default:
			return false;
	}
}

bool
postgres_is_harmless(Engine *engine, const char *script)
{
	ListCell *cell;

	foreach (cell, dialect_split(engine->dialect, script))
		if (!changes_no_row(postgres_parse_statement(engine, script, lfirst(cell))->tree))
			return false;
	return true;
}
