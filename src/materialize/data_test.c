/* Data tests: a query for failing rows, and the verdict on their number. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/number.h"
#include "catalog/fingerprints.h"
#include "engine/shortcuts.h"
#include "jinja/python.h"
#include "context/warnings.h"
#include "materialize/check.h"
#include "materialize/data_test.h"
#include "materialize/maintain.h"

/* The most tests that are kept compiled at a time. */
#define GROUP_SIZE 100

#define NEEDS_LOCAL_ENGINE "reuse needs the project to run in this database"

/* verdict_query() of "q" under dbt's defaults, without its spaces. */
#define USUAL_VERDICT                                                                              \
	"selectcount(*)asfailures,count(*)!=0asshould_warn,count(*)!=0asshould_errorfrom(q)dbt_internal_test"

/* A test that is compiled, and waits to hear whether its query has to run. */
typedef struct PostponedTest
{
	const Build *build;
	DataTest *test;
	Compiler *compiler;
	TestQuery test_query;
	MemoryContext lasting; /* for its proof */
} PostponedTest;

typedef struct TestTask
{
	const Build *build;
	List *tests; /* DataTest */
} TestTask;

static Value *
verdict_column(const QueryResult *verdict, const char *name)
{
	ListCell *cell;

	if (verdict == NULL || verdict->rows->list.count != 1)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("the verdict of a test must be exactly one row"),
				errhint("fail_calc must be an aggregate, such as count(*)."));

	foreach (cell, verdict->columns)
	{
		if (pg_strcasecmp(((ColumnInfo *) lfirst(cell))->name, name) == 0)
			return result_cell(verdict->rows, 0, foreach_current_index(cell));
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("the verdict of a test has no column \"%s\"", name));
}

static int64
verdict_failures(const QueryResult *verdict)
{
	Value *failures = verdict_column(verdict, "failures");
	const Value *whole = value_is_number(failures) ? python_int(failures, 10) : NULL;

	if (whole == NULL || !value_equals(whole, failures))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("fail_calc gave %s, which is not a whole number", value_repr(failures)),
				value_is_missing(failures) ? errhint("Wrap it in coalesce(..., 0).") : 0);
	return number_int64(whole);
}

/* Overrides of get_test_sql give these as booleans, numbers or words. */
static bool
verdict_flag(const QueryResult *verdict, const char *name)
{
	const Value *flag = verdict_column(verdict, name);

	if (value_is(flag, VALUE_STRING))
		return DatumGetBool(DirectFunctionCall1(boolin, CStringGetDatum(value_str(flag))));
	return value_is_true(flag);
}

static void
judge(const Project *project, NodeResult *result, const QueryResult *verdict)
{
	const ProjectNode *test = result->node;
	int64 failures = verdict_failures(verdict);
	bool is_error = !test->config.only_warns && verdict_flag(verdict, "should_error");
	bool warnings_fail = warning_level(project->invocation, "LogTestResult", WARNING) == ERROR;

	if (!is_error && !verdict_flag(verdict, "should_warn"))
	{
		result->status = NODE_PASS;
		result->failures = 0;
		return;
	}
	result->status = is_error || warnings_fail ? NODE_FAIL : NODE_WARN;
	result->failures = failures;
	result->message =
		psprintf("Got " INT64_FORMAT " result%s, configured to %s if %s", failures,
				 failures == 1 ? "" : "s", result->status == NODE_FAIL ? "fail" : "warn",
				 is_error ? test->config.error_if : test->config.warn_if);
}

static const char *
verdict_query(const Compiler *compiler, const char *query)
{
	const ProjectNode *test = compiler->node;
	const CallArgs *args = call_args(5, value_string(query), value_string(test->config.fail_calc),
									 value_string(test->config.warn_if),
									 value_string(test->config.error_if), value_none());

	return value_str(check_call_macro(compiler, "get_test_sql", args));
}

/* Two rows are enough to tell that there is more than one. */
static QueryResult *
ask_verdict(const Compiler *compiler, const char *query)
{
	Engine *engine = compiler->project->invocation->engine;

	return engine->methods->execute(engine, verdict_query(compiler, query), 2);
}

static const char *
with_limit(const ProjectNode *test, const char *sql)
{
	const char *limit = test->config.limit;

	if (limit == NULL)
		return sql;
	return psprintf("select * from (%s\n) dbt_limited_test limit %s", sql, limit);
}

static void
conclude(const Compiler *compiler, NodeResult *result, const char *query)
{
	judge(compiler->project, result, ask_verdict(compiler, query));
	if (result->status != NODE_PASS)
		result->failing_rows = failures_sample(compiler->project->invocation->engine, query);
}

static void
run_test(const Project *project, NodeResult *result, void *arg)
{
	const PostponedTest *run = arg;
	PendingFailures *pending = run->test->pending;
	const ProjectNode *test = result->node;
	Engine *engine = project->invocation->engine;
	Compiler *compiler = compiler_create(project, test);
	const Macro *materialization = macro_find_materialization(project->macros, "test");
	const char *query;

	result_set_compiled(result, compile_node(compiler));
	query = with_limit(test, result->compiled_sql);

	if (materialization != NULL)
	{
		context_call_macro(compiler->context, materialization, call_args(0));
		judge(project, result, context_stored_result(compiler->context, "main"));
		if (result->status != NODE_PASS)
			result->failing_rows = failures_sample(engine, query);
		return;
	}

	check_run_header(engine, test);
	if (pending != NULL)
		query = failures_hold(pending, query);
	else if (test->config.stores_failures)
		query = failures_store(run->build, test, query);
	conclude(compiler, result, query);
	if (pending != NULL)
		failures_end_reading(pending);
}

/* Why the test's own query has to run, with neither a shortcut nor reuse; or NULL. */
static const char *
obstacle_of(const Build *build, const ProjectNode *test)
{
	if (build->project->invocation->engine->methods->shortcuts == NULL)
		return NEEDS_LOCAL_ENGINE;
	if (macro_find_materialization(build->project->macros, "test") != NULL)
		return "it has a custom materialization";
	if (test->config.stores_failures)
		return "it stores its failures";
	if (test->config.sql_header != NULL)
		return "it has a sql_header";
	return build->full_tests ? "full_tests is on" : NULL;
}

/* Why the compiled test has to run, or NULL if it passed on the same rows. */
static const char *
check_proof(const PostponedTest *postponed, const char *compiled_sql)
{
	const Build *build = postponed->build;
	const ProjectNode *test = postponed->test->node;
	const char *query;
	MemoryContext caller;
	Proof *proof;

	if (build->project->invocation->engine->methods->changes == NULL)
		return NEEDS_LOCAL_ENGINE;
	if (build->project->invocation->engine->session->mode.moment == NULL)
		return "its model cannot be reused";
	query = verdict_query(postponed->compiler, with_limit(test, compiled_sql));
	caller = MemoryContextSwitchTo(postponed->lasting);
	postponed->test->proof = proof = proof_create(build, test);
	proof->request.query = pstrdup(query);
	proof_add(proof, "its compiled SQL", query);
	proof_add(proof, "its severity", test->config.only_warns ? "warn" : "error");
	MemoryContextSwitchTo(caller);
	if (!build->project->invocation->options->reuse)
		return "reuse is off";
	return proof_check(proof, catalog_fingerprint(&build->target, test->unique_id));
}

const char *
data_test_foresee(const Build *build, NodeResult *result)
{
	const ProjectNode *test = result->node;
	PostponedTest postponed = {build, &(DataTest){test}, compiler_create(build->project, test),
							   .lasting = CurrentMemoryContext};
	const char *sql = compile_node(postponed.compiler);

	result->reason = obstacle_of(build, test);
	if (result->reason == NULL && build->project->invocation->engine->session->script_count > 0)
		result->reason = "its template runs statements";
	if (result->reason == NULL && (result->reason = check_proof(&postponed, sql)) == NULL)
		result->action = ACTION_REUSED;
	else if (maintain_foresee_test(postponed.test->proof, sql))
		result->action = ACTION_MAINTAINED;
	return result->action != ACTION_REUSED
			   ? verdict_query(postponed.compiler, with_limit(test, sql))
			   : NULL;
}

static bool
keeps_growing(const ProjectNode *node)
{
	return node->type == RESOURCE_SNAPSHOT || node_is_materialized_as(node, "incremental");
}

/* A test whose template ran statements runs at once, since its query may need their settings. */
static void
compile_or_run(const Project *project, NodeResult *result, void *arg)
{
	PostponedTest *postponed = arg;
	const ProjectNode *test = result->node;
	const ProjectNode *parent = list_length(test->parents) == 1 ? linitial(test->parents) : NULL;
	const Engine *engine = project->invocation->engine;
	uint64 script_count = engine->session->script_count;
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(postponed));

	postponed->compiler = compiler_create(project, test);
	result_set_compiled(result, compile_node(postponed->compiler));
	MemoryContextSwitchTo(caller);

	if (engine->session->script_count != script_count)
	{
		result->reason = "its template runs statements";
		conclude(postponed->compiler, result, with_limit(test, result->compiled_sql));
		return;
	}
	if ((result->reason = check_proof(postponed, result->compiled_sql)) == NULL)
	{
		result->action = ACTION_REUSED;
		result->status = NODE_PASS;
		result->failures = 0;
		return;
	}
	postponed->test_query = (TestQuery){.query = result->compiled_sql, .test_id = test->unique_id};
	if (parent != NULL && keeps_growing(parent))
		postponed->test_query.growing_table = &parent->relation;
	postponed->test_query.reads_view = parent != NULL && node_is_materialized_as(parent, "view");
}

/* Whether the test passes on no rows, without a query to say so. */
static bool
has_usual_verdict(const Compiler *compiler)
{
	const char *usual = USUAL_VERDICT;

	for (const char *own = verdict_query(compiler, with_limit(compiler->node, "q")); *own != '\0';
		 own++)
		if (!isspace((unsigned char) *own) && *own != *usual++)
			return false;
	return *usual == '\0';
}

/* Even on no rows, fail_calc and the thresholds decide the verdict. */
static void
run_postponed(const Project *project, NodeResult *result, void *arg)
{
	const PostponedTest *postponed = arg;
	const TestQuery *test_query = &postponed->test_query;

	result->started_at = postponed->test->result->started_at;
	result->compiled_at = postponed->test->result->compiled_at;
	result->action = postponed->test->result->action;
	result->reason = postponed->test->result->reason;
	result->compiled_sql = test_query->query;
	if (test_query->empty_query != NULL && has_usual_verdict(postponed->compiler))
	{
		result->status = NODE_PASS;
		result->failures = 0;
		return;
	}
	conclude(postponed->compiler, result,
			 with_limit(result->node,
						test_query->empty_query ? test_query->empty_query : test_query->query));
}

/* Tries to show, without running their queries, that the PostponedTests have no rows. */
static void
prove_empty(Engine *engine, const List *waiting, MemoryContext scratch)
{
	MemoryContext caller = CurrentMemoryContext;
	List *unproved = NIL;
	ListCell *cell;

	foreach (cell, waiting)
	{
		PostponedTest *postponed = lfirst(cell);

		maintain_attempt_test(postponed->test->proof, &postponed->test_query,
							  postponed->test->result);
		if (postponed->test_query.empty_query == NULL)
			unproved = lappend(unproved, &postponed->test_query);
	}
	MemoryContextSwitchTo(scratch);
	if (unproved != NIL)
		engine->methods->shortcuts->prove_empty(engine, unproved);
	MemoryContextSwitchTo(caller);
	foreach (cell, waiting)
	{
		PostponedTest *postponed = lfirst(cell);

		maintain_prepare_test(postponed->test->proof, &postponed->test_query,
							  postponed->test->result);
	}
}

static void
run_group(const Build *build, const List *tests, int first, int count)
{
	Engine *engine = build->project->invocation->engine;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "postponed tests", ALLOCSET_DEFAULT_SIZES);
	List *waiting = NIL;
	uint64 writes_before;
	ListCell *cell;

	for (int i = first; i < first + count; i++)
	{
		DataTest *test = list_nth(tests, i);
		PostponedTest *postponed = MemoryContextAllocZero(memory, sizeof(PostponedTest));
		const char *obstacle = obstacle_of(build, test->node);

		*postponed = (PostponedTest){build, test, .lasting = CurrentMemoryContext};
		test->proof = NULL;
		test->result = check_run(build->project, test->node,
								 obstacle == NULL ? compile_or_run : run_test, postponed);
		if (obstacle != NULL)
			test->result->reason = obstacle;
		if (postponed->test_query.query != NULL)
			waiting = lappend(waiting, postponed);
	}
	prove_empty(engine, waiting, memory);

	writes_before = engine->session->write_count;
	foreach (cell, waiting)
	{
		PostponedTest *postponed = lfirst(cell);

		postponed->test->writes_before = writes_before;
		postponed->test->result =
			check_run(build->project, postponed->test->node, run_postponed, postponed);
	}
	MemoryContextDelete(memory);
}

/* If a test wrote rows, another's fingerprint might be of other rows than it read. */
void
data_tests_run(const Build *build, const List *tests)
{
	const Session *session = build->project->invocation->engine->session;
	ListCell *cell;

	for (int first = 0; first < list_length(tests); first += GROUP_SIZE)
		run_group(build, tests, first, Min(list_length(tests) - first, GROUP_SIZE));
	foreach (cell, tests)
	{
		DataTest *test = lfirst(cell);

		test->result->is_repeatable = true;
		if (test->proof != NULL && test->writes_before != session->write_count)
			test->proof->own.obstacle = "it or a test beside it wrote rows";
	}
}

Proof *
data_test_conclude(const DataTest *test)
{
	if (test->proof == NULL || test->result->action == ACTION_REUSED)
		return NULL;
	if (test->result->status != NODE_PASS)
		test->proof->own.obstacle = "it did not pass last time";
	proof_conclude(test->proof, test->result->started_at, test->result->ended_at);
	return test->proof;
}

static void
run_and_record(void *arg)
{
	const TestTask *task = arg;
	Engine *engine = task->build->project->invocation->engine;
	List *proofs = NIL;
	ListCell *cell;

	engine->methods->changes->hold_moment(engine);
	data_tests_run(task->build, task->tests);
	foreach (cell, task->tests)
		proofs = lappend(proofs, data_test_conclude(lfirst(cell)));
	proofs_record(task->build, proofs);
}

List *
materialize_tests(const Build *build, const List *tests)
{
	Engine *engine = build->project->invocation->engine;
	const ErrorData *error = NULL;
	List *runs = NIL;
	List *results = NIL;
	ListCell *cell;

	foreach (cell, tests)
	{
		DataTest *run = palloc0(sizeof(DataTest));

		run->node = lfirst(cell);
		runs = lappend(runs, run);
	}
	if (engine->methods->changes != NULL)
		error = engine_try(engine, run_and_record, &(TestTask){build, runs});
	else
		data_tests_run(build, runs);
	foreach (cell, runs)
	{
		const DataTest *run = lfirst(cell);
		NodeResult *result = run->result != NULL ? run->result : result_start(run->node);

		if (error != NULL)
			result_end_with_error(result, error);
		results = lappend(results, result);
	}
	return results;
}

void
data_tests_retire_indexes(Engine *engine, const ProjectNode *node)
{
	List *test_ids = NIL;
	ListCell *cell;

	if (engine->methods->shortcuts == NULL ||
		engine->methods->shortcuts->retire_test_indexes == NULL)
		return;
	foreach (cell, keeps_growing(node) ? node->children : NIL)
		test_ids = lappend(test_ids, unconstify(char *, ((ProjectNode *) lfirst(cell))->unique_id));
	engine->methods->shortcuts->retire_test_indexes(engine, &node->relation, test_ids);
}
