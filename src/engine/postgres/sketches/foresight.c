/* Answering from the real rows where a build would read the same, and giving up elsewhere. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/utility.h"

#include "analyze/query.h"
#include "engine/postgres/changes/changes.h"
#include "engine/postgres/sketches/sketchbook.h"

typedef struct Taking
{
	Engine *engine;
	const FingerprintRequest *request;
	Fingerprint fingerprint;
} Taking;

/* Of two sketches, either of which may be NULL: the one whose rows change more, or NULL. */
static const Sketch *
more_changed(const Sketch *one, const Sketch *other)
{
	if (other == NULL || other->change == NULL)
		return one;
	return one == NULL || (one->keeps_most_rows && !other->keeps_most_rows) ? other : one;
}

/* The most changed of the sketches that the last statement names; or NULL. */
static const Sketch *
changing_named(Engine *engine)
{
	const Sketch *sketch = NULL;
	ListCell *cell;

	foreach (cell, sketch_session(engine)->named)
		sketch = more_changed(sketch, lfirst(cell));
	return sketch;
}

/* The same, but it may also be one that the statement reads through views. */
static const Sketch *
changing_input(Engine *engine, const Analysis *analysis)
{
	const Sketch *sketch = changing_named(engine);
	ListCell *cell;

	foreach (cell, analysis->relations)
	{
		RelationName name = backend_relation_name(lfirst_oid(cell));

		sketch = more_changed(sketch, sketch_find(engine, &name));
	}
	return sketch;
}

/*
 * A sketch that the view's query, just parsed, names and would be analyzed
 * otherwise for; or NULL.
 */
static const Sketch *
reshaped_input(Engine *engine, const char *query)
{
	const Sketch *retyped = NULL;
	ListCell *cell;

	foreach (cell, sketch_session(engine)->named)
	{
		const Sketch *sketch = lfirst(cell);

		if (sketch->is_renewed)
			return sketch;
		if (sketch->has_new_columns)
			retyped = sketch;
	}
	return retyped != NULL && !sketch_reads_alike(engine, query, true) ? retyped : NULL;
}

/* A sketch by which the build would find another fingerprint than there is now; or NULL. */
static const Sketch *
coming_change(Engine *engine, const FingerprintRequest *request)
{
	const Sketch *sketch;
	const Statement *statement;

	if (request->query == NULL || sketchbook_of(engine)->sketches == NIL)
		return NULL;
	statement = postgres_parse_query(engine, request->query);
	if (request->is_view)
		return reshaped_input(engine, request->query);
	sketch = changing_named(engine);
	if (sketch != NULL && !sketch->keeps_most_rows)
		return sketch;
	return changing_input(engine, analyze_query(statement_analyze(statement)));
}

static void
take_real_fingerprint(void *arg)
{
	Taking *taking = arg;

	taking->fingerprint = postgres_fingerprint(taking->engine, taking->request);
}

/*
 * Whether the real views that the query reads are those of its last build. If not, an edit to one
 * may only undo another. The part is compared alone, so that no rows are counted.
 */
static bool
reads_same_views(Engine *engine, const FingerprintRequest *request)
{
	Taking taking = {engine, &(FingerprintRequest){.query = request->query, .ignores_rows = true}};

	return sketchbook_try_closed(engine, take_real_fingerprint, &taking) == NULL &&
		   value_equals(dict_get(taking.fingerprint.parts, PART_VIEWS),
						dict_get(request->previous, PART_VIEWS));
}

static const char *
reason_to_build(Engine *engine, const FingerprintRequest *request, const Sketch *input)
{
	if (input->kind == RELATION_VIEW && !input->is_renewed && input->doubt == NULL &&
		!request->is_view && !reads_same_views(engine, request))
		return psprintf("%s, and may change back", input->change);
	return input->change;
}

Fingerprint
sketch_fingerprint(Engine *engine, const FingerprintRequest *request)
{
	const Sketch *own = request->output != NULL ? sketch_find(engine, request->output) : NULL;
	const Sketch *input;
	Taking taking = {engine, request};

	if (own != NULL && own->change != NULL)
		return (Fingerprint){value_dict(),
							 own->is_renewed ? "what it reads is made anew" : own->change};
	if ((input = coming_change(engine, request)) != NULL)
		return (Fingerprint){value_dict(), reason_to_build(engine, request, input),
							 .differs_in_table = input->keeps_most_rows};
	transaction_rethrow(sketchbook_try_closed(engine, take_real_fingerprint, &taking));
	return taking.fingerprint;
}

static bool
has_limit_zero(const SelectStmt *select)
{
	const A_Const *limit = (const A_Const *) select->limitCount;

	return limit != NULL && IsA(limit, A_Const) && !limit->isnull && IsA(&limit->val, Integer) &&
		   limit->val.ival.ival == 0;
}

/* An aggregate of no rows still gives one, which is all nulls here. */
static void
answer_without_rows(const Query *query, QueryResult *result)
{
	Value *row = value_tuple();

	result->command = "SELECT";
	result->columns = postgres_describe_columns(backend_query_columns(query));
	result->rows = value_list();
	for (int i = 0; i < list_length(result->columns); i++)
		value_append(row, value_none());
	if (query->hasAggs && query->groupClause == NIL && query->limitCount == NULL)
		value_append(result->rows, row);
	result->rows_affected = result->rows->list.count;
}

static void
require_present_rows(Engine *engine, const Analysis *analysis)
{
	const Sketchbook *book = sketchbook_of(engine);
	const Sketch *sketch = changing_input(engine, analysis);

	if (sketch != NULL)
		sketches_give_up(
			engine, psprintf("its template needs rows that do not exist yet: %s", sketch->change));
	if (analysis->opacity != NULL && book->foresees_build && book->has_new_columns)
		sketches_give_up(engine, psprintf("its template %s, and columns are about to change",
										  analysis->opacity));
}

static void
answer_query(Engine *engine, const Statement *statement, QueryResult *result, int64 row_limit)
{
	SketchSession *session = sketch_session(engine);
	Query *query = statement_analyze(statement);
	const Analysis *analysis;
	bool was_read_only = XactReadOnly;
	MemoryContext caller;

	if (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->hasForUpdate)
		sketches_give_up(engine, "its template writes or locks rows");
	if (session->assumes_no_rows || has_limit_zero(castNode(SelectStmt, statement->tree)))
	{
		answer_without_rows(query, result);
		return;
	}
	analysis = analyze_query(query);
	if (analysis->volatility == PROVOLATILE_VOLATILE)
		sketches_give_up(engine, "its template calls a volatile function, which may write");
	if (row_limit == FETCH_NO_ROWS)
	{
		answer_without_rows(query, result);
		return;
	}
	require_present_rows(engine, analysis);

	caller = MemoryContextSwitchTo(engine->session->memory);
	session->template_queries = lappend(session->template_queries, copyObject(query));
	MemoryContextSwitchTo(caller);

	/* A stable function may call a volatile one. An abort puts the flag back. */
	XactReadOnly = true;
	statement_run_into(statement, result, result_collector(result, row_limit));
	XactReadOnly = was_read_only;
}

QueryResult *
sketch_execute(Engine *engine, const char *script, int64 row_limit)
{
	List *texts = dialect_split(engine->dialect, script);
	QueryResult *result = result_create("");
	ListCell *cell;

	foreach (cell, texts)
	{
		const Statement *statement;

		CHECK_FOR_INTERRUPTS();
		if (engine->session->mode.refuses_scripts || engine->session->mode.is_in_hook)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot run a statement here"));
		engine->session->script_count++;
		statement = postgres_parse_statement(engine, script, lfirst(cell));
		result = result_create(CreateCommandName(statement->tree));
		if (IsA(statement->tree, SelectStmt))
			answer_query(engine, statement, result,
						 lnext(texts, cell) == NULL ? row_limit : FETCH_NO_ROWS);
		else if (IsA(statement->tree, VariableSetStmt) || IsA(statement->tree, VariableShowStmt))
			statement_run_into(statement, result, result_collector(result, row_limit));
		else if (!IsA(statement->tree, TransactionStmt))
			sketches_give_up(engine, psprintf("its template runs %s", result->command));
	}
	return result;
}
