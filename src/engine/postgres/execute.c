/* Running statements in this backend, as the server runs a client's. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/time_limit.h"
#include "dialect/dialect.h"
#include "engine/postgres/postgres_batch.h"
#include "engine/postgres/postgres_shortcuts.h"
#include "engine/postgres/publish.h"

/* At the default of 0.1, the planner computes nothing in parallel that gives many rows. */
#define ROW_TRANSFER_COST 0.005

/* One statement of a user's script, on its way to be run. */
typedef struct ScriptStep
{
	Engine *engine;
	const char *script;
	const StatementText *text;
	Statement *statement;
	bool is_to_be_run;
	bool is_guarded;
	QueryResult *result;
	DestReceiver *collector;
} ScriptStep;

/*
 * An error's position means nothing to the client, whose own statement is
 * another, and is lost in history. Put the line itself in the context.
 */
static void
show_failing_line(void *arg)
{
	const Statement *statement = arg;
	int position = geterrposition();
	int number = statement->first_line;

	if (position <= 0)
		return;
	errposition(0);

	for (const char *c = statement->sql; *c != '\0' && --position > 0; c += pg_mblen(c))
		number += *c == '\n';
	errcontext("%s", engine_describe_line(statement->script, number));
}

static void
push_statement(ErrorContextCallback *callback, const Statement *statement)
{
	*callback = (ErrorContextCallback){
		.previous = error_context_stack,
		.callback = show_failing_line,
		.arg = unconstify(Statement *, statement),
	};
	error_context_stack = callback;
}

static Statement *
parse_in_script(const char *sql, const char *script, int first_line)
{
	Statement *statement = palloc(sizeof(Statement));
	ErrorContextCallback callback;
	List *trees;

	*statement = (Statement){.script = script, .first_line = first_line, .sql = sql};
	push_statement(&callback, statement);
	trees = pg_parse_query(sql);
	error_context_stack = callback.previous;

	if (list_length(trees) != 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("expected one statement, but found %d", list_length(trees)),
				errdetail("The text is: %s", sql));
	statement->tree = linitial_node(RawStmt, trees)->stmt;
	return statement;
}

Statement *
statement_parse(const char *sql)
{
	return parse_in_script(sql, sql, 1);
}

static Statement *
parse_users_statement(Engine *engine, const char *script, const StatementText *text)
{
	Statement *statement =
		parse_in_script(dialect_translate(text->sql, engine->schema), script, text->first_line);

	preview_redirect_reads(engine, statement);
	return statement;
}

Statement *
postgres_parse_query(Engine *engine, const char *query)
{
	List *texts = dialect_split(query);
	Statement *statement;

	if (list_length(texts) != 1)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the compiled SQL must be one query, but has %d statements", list_length(texts)),
			texts != NIL ? errhint("Put other statements in a hook or in sql_header.") : 0);

	statement = parse_users_statement(engine, query, linitial(texts));
	if (!IsA(statement->tree, SelectStmt) || castNode(SelectStmt, statement->tree)->intoClause)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the compiled SQL must be a query, not %s", CreateCommandName(statement->tree)));
	return statement;
}

Query *
statement_analyze(const Statement *statement)
{
	RawStmt *raw = makeNode(RawStmt);
	ErrorContextCallback callback;
	Query *volatile query = NULL;

	/* Analysis scribbles on the tree, and the statement may be tried again. */
	raw->stmt = copyObject(statement->tree);

	CommandCounterIncrement();
	push_statement(&callback, statement);
	PushActiveSnapshot(GetTransactionSnapshot());
	TIME_LIMITED(TIMED_STATEMENT, query = parse_analyze_fixedparams(raw, statement->sql, NULL, 0,
																	statement->environment));
	PopActiveSnapshot();
	error_context_stack = callback.previous;
	if (statement->tested != NULL)
		preview_check_query(statement->tested, query);
	return query;
}

/* A portal, unlike SPI, takes a parse tree, and can run VACUUM at the top level. */
static void
plan_and_run(const Statement *statement, Query *query, DestReceiver *receiver, bool is_top_level,
			 QueryCompletion *completion)
{
	MemoryContext caller = CurrentMemoryContext;
	Portal portal = CreateNewPortal();
	ErrorContextCallback callback;
	List *queries;
	List *plans;

	test_indexes_give_way(statement->tree);
	portal->visible = false;
	portal->queryEnv = statement->environment;
	push_statement(&callback, statement);

	MemoryContextSwitchTo(portal->portalContext);
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	query = copyObject(query);
	queries = query->commandType == CMD_UTILITY ? list_make1(query) : QueryRewrite(query);
	if (statement->adjust != NULL)
		statement->adjust(linitial(queries));
	plans = pg_plan_queries(queries, statement->sql, CURSOR_OPT_PARALLEL_OK, NULL);
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller);

	PortalDefineQuery(portal, NULL, statement->sql, CreateCommandTag(statement->tree), plans, NULL);
	PortalStart(portal, NULL, 0, InvalidSnapshot);
	PortalRun(portal, FETCH_ALL, is_top_level, true, receiver, receiver, completion);
	PortalDrop(portal, false);
	CommandCounterIncrement();

	error_context_stack = callback.previous;
	MemoryContextSwitchTo(caller);
}

static QueryCompletion
run_in_portal(const Statement *statement, Query *query, DestReceiver *receiver, bool is_top_level)
{
	QueryCompletion completion = {0};

	TIME_LIMITED(TIMED_STATEMENT,
				 plan_and_run(statement, query, receiver, is_top_level, &completion));
	return completion;
}

static int64
rows_processed(QueryCompletion completion)
{
	return command_tag_display_rowcount(completion.commandTag) ? (int64) completion.nprocessed : -1;
}

int64
statement_run_query(const Statement *statement, Query *query, DestReceiver *receiver)
{
	return rows_processed(run_in_portal(statement, query, receiver, false));
}

int64
statement_run(const Statement *statement)
{
	return statement_run_query(statement, statement_analyze(statement), None_Receiver);
}

int64
postgres_create_table_as(Engine *engine, const RelationName *name, const char *query)
{
	Statement *statement = postgres_parse_query(engine, query);
	CreateTableAsStmt *create = makeNode(CreateTableAsStmt);

	create->objtype = OBJECT_TABLE;
	create->query = statement->tree;
	create->into = makeNode(IntoClause);
	create->into->rel = postgres_range_var(name);
	statement->tree = (Node *) create;
	return statement_run(statement);
}

static QueryResult *
empty_result(const char *command)
{
	QueryResult *result = palloc(sizeof(QueryResult));

	*result = (QueryResult){.command = command, .rows_affected = -1, .rows = value_list()};
	return result;
}

/* Sets the rest of a result that the collector fills. */
static void
run_into(QueryResult *result, const Statement *statement, DestReceiver *collector)
{
	QueryCompletion completion =
		run_in_portal(statement, statement_analyze(statement), collector, false);

	result->command = GetCommandTagName(completion.commandTag);
	result->rows_affected = rows_processed(completion);
}

/* Refuses what no script may do; false for a statement that is to do nothing. */
static bool
is_to_be_run(Node *tree)
{
	if (IsA(tree, CopyStmt) && castNode(CopyStmt, tree)->filename == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot copy from or to the client in a project's SQL"));
	if (!IsA(tree, TransactionStmt))
		return true;

	switch (castNode(TransactionStmt, tree)->kind)
	{
		case TRANS_STMT_BEGIN:
		case TRANS_STMT_START:
		case TRANS_STMT_COMMIT:
			return false;
		default:
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot run %s in a project's SQL", CreateCommandName(tree)),
					errdetail("A node succeeds or fails as a whole."),
					errhint("To recover from an error, use a DO block with an EXCEPTION clause."));
	}
}

static bool
is_concurrent(Node *tree)
{
	ListCell *cell;

	if (IsA(tree, IndexStmt))
		return castNode(IndexStmt, tree)->concurrent;
	if (IsA(tree, DropStmt))
		return castNode(DropStmt, tree)->concurrent;
	if (IsA(tree, ReindexStmt))
	{
		foreach (cell, castNode(ReindexStmt, tree)->params)
			if (strcmp(lfirst_node(DefElem, cell)->defname, "concurrently") == 0)
				return true;
	}
	if (IsA(tree, AlterTableStmt))
	{
		const AlterTableCmd *command = linitial(castNode(AlterTableStmt, tree)->cmds);

		return command->subtype == AT_DetachPartition &&
			   castNode(PartitionCmd, command->def)->concurrent;
	}
	return false;
}

static void
prepare_step(void *arg)
{
	ScriptStep *step = arg;
	Node *tree;

	step->engine->script_count++;
	step->statement = parse_users_statement(step->engine, step->script, step->text);
	tree = step->statement->tree;
	if (is_concurrent(tree))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot run %s with CONCURRENTLY during a build", CreateCommandName(tree)),
			errdetail("It would wait for the statement that started the build."),
			errhint(
				"Leave out CONCURRENTLY, or use the indexes config, whose indexes are built without blocking readers."));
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

	run_into(step->result, step->statement, step->collector);
	if (step->engine->rebuilt != NULL && postgres_is_being_written(step->engine->rebuilt))
		step->engine->may_have_changed_rebuilt = true;
}

QueryResult *
postgres_execute(Engine *engine, const char *script, int64 row_limit)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statement", ALLOCSET_DEFAULT_SIZES);
	List *texts = dialect_split(script);
	QueryResult *result = empty_result("");
	ListCell *cell;

	foreach (cell, texts)
	{
		bool is_last = lnext(texts, cell) == NULL;
		ScriptStep step = {engine, script, lfirst(cell), .result = result,
						   .collector =
							   is_last ? postgres_row_collector(result, row_limit) : None_Receiver};
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		CHECK_FOR_INTERRUPTS();
		prepare_step(&step);
		if (step.is_to_be_run)
		{
			postgres_despite_unique_index(engine->rebuilt, run_step, &step);
			finish_step(&step);
		}
		else
		{
			result->command = CreateCommandName(step.statement->tree);
			result->rows_affected = -1;
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	return result;
}

/* No snapshot may be active around a command that commits, so this is not transaction_run(). */
static void
run_at_top_level(void *arg)
{
	const Statement *statement = arg;
	MemoryContext caller = CurrentMemoryContext;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	time_limit_enter_transaction();
	MemoryContextSwitchTo(caller);
	run_in_portal(statement, statement_analyze(statement), None_Receiver, true);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

static void
run_in_callers_transaction(void *arg)
{
	const Statement *statement = arg;

	if (IsA(statement->tree, VacuumStmt) && castNode(VacuumStmt, statement->tree)->is_vacuumcmd)
		ereport(WARNING, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("skipping VACUUM, because the build runs in the caller's transaction"));
	else
		statement_run(statement);
}

/* A post-hook's statement gets the same guards in a transaction of its own as in the node's. */
static void
run_guarded_step(void *arg)
{
	ScriptStep *step = arg;
	Engine *engine = step->engine;
	List *held = triggers_hold_references(engine, engine->rebuilt);

	step->result = empty_result("");
	step->collector = None_Receiver;
	postgres_despite_unique_index(engine->rebuilt, run_step, step);
	triggers_release_references(engine, held);
}

/* A procedure or a DO block may commit, which it cannot under a guard. */
static void
choose_guard(void *arg)
{
	ScriptStep *step = arg;
	Engine *engine = step->engine;

	prepare_step(step);
	if (engine->rebuilt == NULL)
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
			step->is_guarded = triggers_have_references(postgres_relation_oid(engine->rebuilt));
			engine->may_have_changed_rebuilt = true;
			break;
		default:
			break;
	}
}

void
postgres_execute_outside_transaction(Engine *engine, const char *script)
{
	TransactionBody run = IsTransactionState() ? run_in_callers_transaction : run_at_top_level;
	ListCell *cell;

	foreach (cell, dialect_split(script))
	{
		ScriptStep step = {engine, script, lfirst(cell)};
		ErrorData *error;

		transaction_run(choose_guard, &step);
		if (!step.is_to_be_run)
			continue;
		error = step.is_guarded ? transaction_try(run_guarded_step, &step)
								: transaction_try_outside(run, step.statement);
		if (error != NULL)
			ReThrowError(error);
		transaction_run(finish_step, &step);
	}
}

static Statement *parse_formatted(const char *format, va_list arguments) pg_attribute_printf(1, 0);

static Statement *
parse_formatted(const char *format, va_list arguments)
{
	StringInfoData sql;
	int needed = 0;

	initStringInfo(&sql);
	do
	{
		va_list copy;

		enlargeStringInfo(&sql, needed);
		va_copy(copy, arguments);
		needed = appendStringInfoVA(&sql, format, copy);
		va_end(copy);
	} while (needed > 0);
	return statement_parse(sql.data);
}

int64
postgres_run(const char *format, ...)
{
	Statement *statement;
	va_list arguments;

	va_start(arguments, format);
	statement = parse_formatted(format, arguments);
	va_end(arguments);
	return statement_run(statement);
}

void
postgres_run_tree(void *tree)
{
	const char *tag = CreateCommandName(tree);

	statement_run(&(Statement){.script = tag, .first_line = 1, .sql = tag, .tree = tree});
}

QueryResult *
postgres_fetch(const char *format, ...)
{
	QueryResult *result = empty_result("");
	Statement *statement;
	va_list arguments;

	va_start(arguments, format);
	statement = parse_formatted(format, arguments);
	va_end(arguments);
	run_into(result, statement, postgres_row_collector(result, FETCH_ALL_ROWS));
	return result;
}

QueryResult *
postgres_run_unrestricted(const char *statement)
{
	QueryResult *result;
	Oid user;
	int security;

	/* An abort restores the context. */
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(user, security | SECURITY_NOFORCE_RLS);
	result = postgres_fetch("%s", statement);
	SetUserIdAndSecContext(user, security);
	return result;
}

void
postgres_set_nested(const char *setting, const char *value)
{
	set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void
postgres_favour_parallel_plans(void)
{
	if (parallel_tuple_cost > ROW_TRANSFER_COST)
		postgres_set_nested("parallel_tuple_cost", CppAsString2(ROW_TRANSFER_COST));
}

/* Planning these queries takes longer than running them. */
static SPIPlanPtr
catalog_plan(const char *query)
{
	static List *queries = NIL;
	static List *plans = NIL;
	Oid type = OIDOID;
	MemoryContext caller;
	SPIPlanPtr plan;
	ListCell *cell;

	foreach (cell, queries)
		if (strcmp(lfirst(cell), query) == 0)
			return list_nth(plans, foreach_current_index(cell));

	plan = SPI_prepare_cursor(query, 1, &type, CURSOR_OPT_GENERIC_PLAN);
	if (plan == NULL || SPI_keepplan(plan) != 0)
		elog(ERROR, "could not prepare \"%s\"", query);
	caller = MemoryContextSwitchTo(TopMemoryContext);
	plans = lappend(plans, plan);
	queries = lappend(queries, pstrdup(query));
	MemoryContextSwitchTo(caller);
	return plan;
}

List *
postgres_read_catalog(const char *query, Oid object)
{
	MemoryContext caller = CurrentMemoryContext;
	int nest_level = NewGUCNestLevel();
	Datum argument = ObjectIdGetDatum(object);
	List *rows = NIL;

	postgres_set_nested("search_path", "pg_catalog, pg_temp");
	postgres_set_nested("jit", "off");
	SPI_connect();
	if (SPI_execute_snapshot(catalog_plan(query), &argument, NULL, GetLatestSnapshot(),
							 InvalidSnapshot, false, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not read the system catalogs: %s", query);

	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		TupleDesc columns = SPI_tuptable->tupdesc;
		char **row = palloc(columns->natts * sizeof(char *));

		for (int column = 0; column < columns->natts; column++)
			row[column] = SPI_getvalue(SPI_tuptable->vals[i], columns, column + 1);
		rows = lappend(rows, row);
	}
	SPI_finish();
	AtEOXact_GUC(true, nest_level);
	return rows;
}
