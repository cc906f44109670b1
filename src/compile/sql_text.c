/* Finding a statement's start and end by a scan of its tokens. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "compile/sql_text.h"
#include "context/relation.h"

/* The words that may follow an item of FROM, and are not its alias. */
#define WORDS_AFTER_RELATION                                                                       \
	"asof cross except fetch for full group having inner intersect join left limit "               \
	"match_recognize minus natural offset on order pivot qualify returning right sample "          \
	"tablesample union unpivot using when where window with"

char *
sql_without_terminator(const Engine *engine, const char *sql)
{
	SqlToken *tokens;
	StringInfoData text;
	int count;
	int first;
	int copied = 0;

	if (strchr(sql, ';') == NULL)
		return pstrdup(sql);

	tokens = engine->methods->tokenize(engine, sql, &count);
	first = count;
	while (first > 0 && sql_token_is_symbol(&tokens[first - 1], ';'))
		first--;

	initStringInfo(&text);
	for (int i = first; i < count; i++)
	{
		appendBinaryStringInfo(&text, sql + copied, tokens[i].start - copied);
		copied = tokens[i].end;
	}
	appendStringInfoString(&text, sql + copied);
	return text.data;
}

/* The token after which the statement's own CTEs start, or NULL if it has none. */
static const SqlToken *
find_cte_list(const SqlToken *tokens)
{
	int at = 0;

	/* The WITH of an operand is not the statement's, and does not reach the other operands. */
	for (; sql_token_is_symbol(&tokens[at], '('); at++)
	{
		if (sql_token_in(&tokens[sql_token_skip(tokens, at)], "union intersect except"))
			return NULL;
	}
	if (!sql_token_is(&tokens[at], "with"))
		return NULL;

	/* A CTE may itself be named "recursive". */
	if (sql_token_is(&tokens[at + 1], "recursive") && !sql_token_is(&tokens[at + 2], "as") &&
		!sql_token_is_symbol(&tokens[at + 2], '('))
		at++;
	return &tokens[at];
}

char *
sql_with_ctes(const Engine *engine, const char *sql, const char *definitions)
{
	int count;
	const SqlToken *keyword = find_cte_list(engine->methods->tokenize(engine, sql, &count));

	if (keyword == NULL)
		return psprintf("with %s %s", definitions, sql);
	return psprintf("%.*s %s,%s", keyword->end, sql, definitions, sql + keyword->end);
}

/* A warehouse's scanner takes all that is in quotes for a string, so these look at the text. */
static bool
is_our_alias(const char *text)
{
	return strncmp(text, "\"" EMPTIED_ALIAS_PREFIX, sizeof(EMPTIED_ALIAS_PREFIX)) == 0 ||
		   strncmp(text, "\"" FILTERED_ALIAS_PREFIX, sizeof(FILTERED_ALIAS_PREFIX)) == 0;
}

static bool
starts_alias(const char *sql, const SqlToken *token)
{
	return (token->kind != SQL_TOKEN_END && sql[token->start] == '"') ||
		   (token->kind == SQL_TOKEN_WORD && !sql_token_in(token, WORDS_AFTER_RELATION));
}

char *
sql_without_doubled_aliases(const Engine *engine, char *sql)
{
	const SqlToken *tokens;
	StringInfoData text;
	int count;
	int copied = 0;

	if (strstr(sql, EMPTIED_ALIAS_PREFIX) == NULL && strstr(sql, FILTERED_ALIAS_PREFIX) == NULL)
		return sql;

	tokens = engine->methods->tokenize(engine, sql, &count);
	initStringInfo(&text);
	for (int i = 1; i < count; i++)
	{
		if (!sql_token_is_symbol(&tokens[i - 1], ')') || !is_our_alias(sql + tokens[i].start) ||
			!starts_alias(sql, &tokens[i + 1]))
			continue;
		appendBinaryStringInfo(&text, sql + copied, tokens[i - 1].end - copied);
		copied = tokens[i].end;
	}
	appendStringInfoString(&text, sql + copied);
	return text.data;
}
