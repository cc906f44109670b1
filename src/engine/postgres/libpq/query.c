/* Putting users' queries into statements of ours. */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

/* While a microbatch model is rebuilt, its later periods read the candidate as "this". */
const char *
libpq_with_candidate(const Engine *engine, const char *sql)
{
	const Candidate *candidate = redirect_candidate(engine);
	StringInfoData edited;
	const SqlToken *tokens;
	int copied = 0;
	int count;

	if (candidate == NULL)
		return sql;
	tokens = sql_tokenize(sql, &count);
	initStringInfo(&edited);
	for (int i = 2; i < count; i++)
	{
		if (strcmp(tokens[i].value, candidate->target.identifier) != 0 ||
			!sql_token_is_symbol(&tokens[i - 1], '.') ||
			strcmp(tokens[i - 2].value, candidate->target.schema) != 0)
			continue;
		appendStringInfo(&edited, "%.*s%s", tokens[i].start - copied, sql + copied,
						 quote_identifier(candidate->name.identifier));
		copied = tokens[i].end;
	}
	appendStringInfoString(&edited, sql + copied);
	return edited.data;
}

Request
libpq_around(Engine *engine, const char *before, const char *query, const char *after)
{
	const StatementText *text = postgres_only_statement(DIALECT_POSTGRES, query);
	int count;
	const SqlToken *first = sql_tokenize(text->sql, &count);
	const char *sql;

	if (!sql_token_in(first, "select with values table") && !sql_token_is_symbol(first, '('))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("the compiled SQL must be a query, and cannot start with \"%.*s\"",
					   first->end - first->start, text->sql + first->start));
	libpq_session(engine)->has_run_scripts = true;
	sql = libpq_translate_statement(
		engine, query, &(StatementText){libpq_with_candidate(engine, text->sql), text->first_line});
	return (Request){psprintf("%s%s%s", before, sql, after), .script = query,
					 .first_line = text->first_line, .offset = (int) strlen(before)};
}

List *
libpq_describe_query(Engine *engine, const char *query)
{
	Request request = libpq_around(engine, "SELECT * FROM (", query, ") AS q LIMIT 0");

	request.only_reads = true;
	return libpq_fetch(engine, request, FETCH_NO_ROWS, false)->columns;
}
