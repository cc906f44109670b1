/* Unit tests: a model's SQL over given rows, against the expected ones. */
#include "postgres.h"

#include "compile/sql_text.h"
#include "context/overrides.h"
#include "context/package.h"
#include "context/relation.h"
#include "materialize/check.h"
#include "materialize/fixture.h"
#include "materialize/row_diff.h"
#include "project/tools.h"

/* Both sides are compared in memory. */
#define LIMIT_UNIT_TEST_ROWS 100000

#define EXPECTED_LABEL "the expected output"

/* The column that tells the model's rows from the expected ones. */
#define SIDE_COLUMN "actual_or_expected"

/* The text of format "sql", or a list of rows. */
static const Value *
fixture_rows(const Value *fixture, const char *label)
{
	const Value *rows = dict_get(fixture, "rows");

	if (!value_is(rows, VALUE_STRING) && !value_is_sequence(rows))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the fixture for %s has no rows", label));
	return rows;
}

static const ProjectNode *
resolve_input(const Project *project, const ProjectNode *test, const char *input)
{
	const ProjectNode *model = linitial(test->parents);
	const JinjaCallSite *call;
	List *calls;

	if (strcmp(input, "this") == 0)
		return model;

	calls = jinja_template_calls(jinja_parse(psprintf("{{ %s }}", input), test->file, test->line));
	call = list_length(calls) == 1 ? linitial(calls) : NULL;
	if (call != NULL && strcmp(call->callee, "ref") == 0 &&
		!project_flag(project, FLAG_CUSTOM_REF_KEYWORDS) &&
		dict_count(call->args.keywords) > dict_count(dict_pick(call->args.keywords, "version, v")))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unit test input \"%s\" has a keyword that ref() does not take", input),
				errhint("Set the flag support_custom_ref_kwargs if the project replaces ref()."));
	if (call != NULL && strcmp(call->callee, "ref") == 0)
		return project_resolve_ref(project, model->package, &call->args);
	if (call != NULL && strcmp(call->callee, "source") == 0)
		return project_resolve_source(project, model->package, &call->args);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid unit test input \"%s\"", input),
			errhint("Write ref('name'), source('source', 'table') or this."));
}

/* A model that has no relation, or none yet, has the columns of its query. */
static List *
input_columns(const Project *project, const ProjectNode *node, const char *label)
{
	Engine *engine = project->invocation->engine;
	List *columns = NIL;

	if (!node_is_ephemeral(node))
		columns =
			engine->methods->describe(engine, relation_name(resolver_relation(project, node)));
	if (columns == NIL && resolver_state_relation(project, node) != NULL)
		columns = engine->methods->describe(engine,
											relation_name(resolver_state_relation(project, node)));
	if (columns == NIL && node->type == RESOURCE_MODEL)
		columns =
			engine->methods->describe_query(engine, compile_node(compiler_create(project, node)));
	if (columns == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("could not get the columns of %s, because its relation does not exist", label),
			errhint("Create it first, or give its rows with \"format: sql\"."));
	return columns;
}

static bool
is_overridden(const Project *project, Override override)
{
	return override_find(project->macros, project->name, override) != NULL;
}

/* The query that the project's macros make of rows. They see node as "model" and "this". */
static const char *
query_by_macro(const Project *project, const ProjectNode *node, Override override,
			   const Value *rows, Value *columns)
{
	TemplateContext *context = compiler_create(project, NULL)->context;
	Value *deferred = resolver_state_relation(project, node);

	context_set(context, "model", node_to_value(project, node));
	context_set(context, "defer_relation", deferred != NULL ? deferred : value_none());
	if (node->type != RESOURCE_UNIT_TEST)
		context_set(context, "this", resolver_relation(project, node));
	return value_str(context_call_macro(
		context, macro_find(project->macros, project->name, override_entry(override)),
		call_args(2, value_copy(rows), columns)));
}

static Value *
input_queries(const Project *project, const ProjectNode *test)
{
	const Value *given = dict_get(test->fields, "given");
	Value *queries = value_dict();

	for (int i = 0; value_is_sequence(given) && i < given->list.count; i++)
	{
		const char *written = dict_get_str(given->list.items[i], "input");
		const char *input = written != NULL ? written : "";
		const ProjectNode *node = resolve_input(project, test, input);
		const Value *rows = fixture_rows(given->list.items[i], input);

		if (value_is(rows, VALUE_STRING))
			dict_set_str(queries, node->unique_id,
						 compile_text(compiler_create(project, NULL), value_str(rows), test->file));
		else if (is_overridden(project, OVERRIDE_FIXTURE) && !node_is_ephemeral(node))
			dict_set_str(queries, node->unique_id,
						 query_by_macro(project, node, OVERRIDE_FIXTURE, rows, value_none()));
		else
			dict_set_str(queries, node->unique_id,
						 fixture_query(project->invocation->engine, rows,
									   input_columns(project, node, input), input));
	}
	return queries;
}

static const char *
compile_model(const Project *project, const ProjectNode *test)
{
	const ProjectNode *model = linitial(test->parents);
	const Value *overrides = dict_get(test->fields, "overrides");
	Mocks mocks = {
		.inputs = input_queries(project, test),
		.macros = dict_get(overrides, "macros"),
		.vars = dict_get(overrides, "vars"),
		.env = dict_get(overrides, "env_vars"),
	};

	return compile_node(compiler_create_mocked(project, model, &mocks));
}

/* One query gives both sides, so that their columns get the same types. */
static const QueryResult *
query_sides(const Project *project, const ProjectNode *test, const Value *rows, const char *actual)
{
	Engine *engine = project->invocation->engine;
	List *columns = engine->methods->describe_query(engine, actual);
	List *named =
		value_is(rows, VALUE_STRING) ? NIL : fixture_named_columns(rows, columns, EXPECTED_LABEL);
	const char *expected;
	const char *names;

	if (named != NIL)
		columns = named;
	if (value_is(rows, VALUE_STRING))
		expected = sql_without_terminator(engine, value_str(rows));
	else if (named != NIL && is_overridden(project, OVERRIDE_EXPECTED))
		expected =
			query_by_macro(project, test, OVERRIDE_EXPECTED, rows, column_values(engine, columns));
	else
		expected = fixture_query(engine, rows, columns, EXPECTED_LABEL);

	names = fixture_column_names(engine, columns);
	return engine->methods->execute(engine,
									psprintf("select %s, 'actual' as " SIDE_COLUMN
											 " from (%s\n) actual\n"
											 "union all select %s, 'expected' from (%s\n) expected",
											 names, actual, names, expected),
									LIMIT_UNIT_TEST_ROWS + 1);
}

/* The materialization that takes the place of query_sides(), or NULL. */
static const Macro *
find_materialization(const Project *project)
{
	const Macro *own = macro_find_materialization(project->macros, "unit");

	if (own != NULL || !is_overridden(project, OVERRIDE_UNIT_TEST))
		return own;
	return macro_find_in(project->macros, BUILTIN_PACKAGE, "materialization_unit_default");
}

/* As in dbt, "this" has the test's name in the schema of its model. */
static const QueryResult *
materialize_sides(const Project *project, const ProjectNode *test, const Macro *materialization,
				  const Value *rows, const char *actual)
{
	Engine *engine = project->invocation->engine;
	const ProjectNode *model = linitial(test->parents);
	RelationName name = *node_written_name(model);
	Compiler *compiler = compiler_create(project, NULL);
	Value *config = dict_overlay(test->config_dict, NULL);
	bool is_sql = value_is(rows, VALUE_STRING);

	name.identifier = test->name;
	dict_set_str(config, "materialized", "unit");
	dict_set(config, "expected_rows", is_sql ? value_list() : value_copy(rows));
	dict_set_str(config, "expected_sql",
				 is_sql ? sql_without_terminator(engine, value_str(rows)) : NULL);
	compiler_set_subject(compiler, config, actual);
	context_set(compiler->context, "model", node_to_value(project, test));
	context_set(compiler->context, "this",
				relation_value(engine, &name, RELATION_ABSENT, model->quoting));
	context_call_macro(compiler->context, materialization, call_args(0));
	return context_stored_result(compiler->context, "main");
}

/* The position of the last column of that name. */
static int
side_column(const QueryResult *sides)
{
	for (int i = sides != NULL ? list_length(sides->columns) - 1 : -1; i >= 0; i--)
		if (pg_strcasecmp(((ColumnInfo *) list_nth(sides->columns, i))->name, SIDE_COLUMN) == 0)
			return i;
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("the main statement of a unit test gave no column \"%s\"", SIDE_COLUMN),
			errhint("It must fetch its result, with 'actual' or 'expected' in that column."));
}

/* How the two sides differ, or NULL. */
static char *
compare(const QueryResult *sides)
{
	int side = side_column(sides);
	List *expected = NIL;
	List *actual = NIL;

	if (sides->rows->list.count > LIMIT_UNIT_TEST_ROWS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a unit test cannot compare more than %d rows", LIMIT_UNIT_TEST_ROWS));

	for (int i = 0; i < sides->rows->list.count; i++)
	{
		const char *label = value_str(result_cell(sides->rows, i, side));
		Value *row = value_tuple();

		for (int k = 0; k < list_length(sides->columns); k++)
			if (k != side)
				value_append(row, sides->rows->list.items[i]->list.items[k]);
		if (strcmp(label, "expected") == 0)
			expected = lappend(expected, row);
		else if (strcmp(label, "actual") == 0)
			actual = lappend(actual, row);
	}
	return row_diff(list_delete_nth_cell(list_copy(sides->columns), side), expected, actual);
}

static void
run_unit_test(const Project *project, NodeResult *result, void *arg)
{
	const ProjectNode *test = result->node;
	const Value *rows = fixture_rows(dict_get(test->fields, "expect"), EXPECTED_LABEL);
	const Macro *materialization = find_materialization(project);

	check_run_header(project->invocation->engine, test);
	result_set_compiled(result, compile_model(project, test));
	result->message =
		compare(materialization != NULL
					? materialize_sides(project, test, materialization, rows, result->compiled_sql)
					: query_sides(project, test, rows, result->compiled_sql));
	result->status = result->message != NULL ? NODE_FAIL : NODE_PASS;
	result->failures = result->message != NULL ? 1 : 0;
}

NodeResult *
materialize_unit_test(const Build *build, const ProjectNode *test)
{
	return check_run(build->project, test, run_unit_test, NULL);
}
