/* Translating and parsing users' SQL. */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/utility.h"

#include "base/bounds.h"
#include "engine/postgres/statements/statements.h"
#include "remote/tables.h"

#define SAMPLE_BYTES (8 * MEGABYTE)

void
postgres_import_expected(Engine *engine, const RelationName *name)
{
	ListCell *cell;

	foreach (cell, engine->session->expected_tables)
	{
		const ImportedTable *table = lfirst(cell);
		const RelationName *remote = &table->remote;

		if (!OidIsValid(backend_relation_oid(&table->name)) &&
			(name == NULL ||
			 (name->identifier != NULL && strcmp(name->identifier, table->name.identifier) == 0)))
			remote_table_ensure(remote_connect(table->server),
								&(RemoteName){remote->database, remote->schema, remote->identifier},
								table->name.schema, table->name.identifier, NULL, NULL);
	}
}

typedef struct Translating
{
	DialectRequest request;
	TreeRedirect redirect;
	const char *script;
	int first_line;
	ErrorContextCallback callback;
} Translating;

/* A position would be one in a text that the translator made up. */
static void
show_failing_line(void *arg)
{
	const Translating *translating = arg;

	if (translating->request.line == 0)
		return;
	errposition(0);
	errcontext("%s",
			   statement_describe_line(translating->script,
									   translating->first_line + translating->request.line - 1));
}

static void
begin_translating(Translating *translating, Engine *engine, const char *script, int first_line)
{
	*translating = (Translating){{engine->dialect, engine->is_undeclared, engine->suspects,
								  engine->schema, &translating->redirect},
								 {redirect_tree, engine},
								 script,
								 first_line,
								 {error_context_stack, show_failing_line, translating}};
	error_context_stack = &translating->callback;
}

const char *
postgres_translate_expression(Engine *engine, const char *expression, const char *from)
{
	Translating translating;

	begin_translating(&translating, engine, expression, 1);
	expression = dialect_translate_expression(expression, from, &translating.request);
	error_context_stack = translating.callback.previous;
	return expression;
}

/* The translator must see the tables that the statement reads, as they are now. */
const char *
postgres_translate_statement(Engine *engine, const char *script, const StatementText *text,
							 const TreeRedirect *far_tables)
{
	Translating translating;
	const char *sql;

	if (engine->dialect != DIALECT_POSTGRES)
	{
		postgres_import_expected(engine, NULL);
		CommandCounterIncrement();
	}
	begin_translating(&translating, engine, script, text->first_line);
	if (far_tables != NULL)
	{
		translating.request.redirect = far_tables;
		translating.request.helper_schema = NULL;
	}
	sql = dialect_translate(text->sql, &translating.request);
	error_context_stack = translating.callback.previous;
	return sql;
}

Statement *
postgres_parse_statement(Engine *engine, const char *script, const StatementText *text)
{
	const char *sql = postgres_translate_statement(engine, script, text, NULL);
	Statement *statement = statement_parse_in_script(sql, script, text->first_line);

	postgres_import_expected(engine, NULL);
	redirect_statement(engine, statement);
	scans_apply(engine, statement);
	return statement;
}

const StatementText *
postgres_only_statement(Dialect dialect, const char *query)
{
	List *texts = dialect_split(dialect, query);

	if (list_length(texts) != 1)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the compiled SQL must be one query, but has %d statements", list_length(texts)),
			texts != NIL ? errhint("Put other statements in a hook or in sql_header.") : 0);
	return linitial(texts);
}

Statement *
postgres_parse_query(Engine *engine, const char *query)
{
	Statement *statement =
		postgres_parse_statement(engine, query, postgres_only_statement(engine->dialect, query));

	if (!IsA(statement->tree, SelectStmt) || castNode(SelectStmt, statement->tree)->intoClause)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the compiled SQL must be a query, not %s", CreateCommandName(statement->tree)));
	return statement;
}

const char *
postgres_sample_rows(Engine *engine, const char *query, int limit)
{
	/*
	 * Materializing hides the limit from the planner, which would otherwise bet
	 * on finding failures at once. Execution still stops at the limit.
	 */
	const char *sql = psprintf(
		DIALECT_NATIVE
		"with failing_rows as materialized (%s\n),\n"
		"sample as materialized (select to_jsonb(r.*) as fields from failing_rows r limit %d)\n"
		"select coalesce(jsonb_agg(fields), '[]')::text from (\n"
		"  select fields, sum(pg_column_size(fields)) over (rows unbounded preceding) as bytes\n"
		"  from sample\n"
		") s where bytes <= %d",
		engine->dialect != DIALECT_POSTGRES ? postgres_parse_query(engine, query)->sql : query,
		limit, SAMPLE_BYTES);

	return value_str(result_cell(engine->methods->execute(engine, sql, 1)->rows, 0, 0));
}
