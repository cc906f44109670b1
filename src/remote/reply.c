/* A JSON reply, whose rows are read one cell at a time. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "base/json.h"
#include "remote/reply.h"

static bool
advance(JsonLexContext *lexer)
{
	return json_lex(lexer) == JSON_SUCCESS && lexer->token_type != JSON_TOKEN_END;
}

/* Moves from the first token of a value to its last. */
static bool
skip_value(JsonLexContext *lexer)
{
	int depth = 0;

	do
	{
		CHECK_FOR_INTERRUPTS();
		if (lexer->token_type == JSON_TOKEN_ARRAY_START ||
			lexer->token_type == JSON_TOKEN_OBJECT_START)
			depth++;
		else if (lexer->token_type == JSON_TOKEN_ARRAY_END ||
				 lexer->token_type == JSON_TOKEN_OBJECT_END)
			depth--;
	} while (depth > 0 && advance(lexer));
	return depth == 0;
}

Value *
reply_parse(const char *text, int length, JsonLexContext **rows)
{
	JsonLexContext *lexer = json_raw_lexer(unconstify(char *, text), length);
	const char *copied = text;
	StringInfoData rest;

	*rows = NULL;
	if (!pg_verify_mbstr(PG_UTF8, text, length, true) || !advance(lexer) ||
		lexer->token_type != JSON_TOKEN_OBJECT_START)
		return NULL;

	initStringInfo(&rest);
	while (reply_next_item(lexer))
	{
		bool is_data = strncmp(lexer->token_start, "\"data\"", strlen("\"data\"")) == 0;
		JsonLexContext start;

		if (!advance(lexer) || lexer->token_type != JSON_TOKEN_COLON || !advance(lexer))
			return NULL;
		start = *lexer;
		if (!skip_value(lexer))
			return NULL;
		if (!is_data || start.token_type == JSON_TOKEN_NULL)
			continue;
		if (start.token_type != JSON_TOKEN_ARRAY_START)
			return NULL;

		*rows = palloc(sizeof(JsonLexContext));
		**rows = start;
		appendStringInfo(&rest, "%.*snull", (int) (start.token_start - copied), copied);
		copied = lexer->token_terminator;
	}
	if (lexer->token_type != JSON_TOKEN_OBJECT_END)
		return NULL;
	appendStringInfoString(&rest, copied);
	return json_read(rest.data);
}

bool
reply_next_item(JsonLexContext *lexer)
{
	if (!advance(lexer) || (lexer->token_type == JSON_TOKEN_COMMA && !advance(lexer)))
		return false;
	return lexer->token_type != JSON_TOKEN_ARRAY_END && lexer->token_type != JSON_TOKEN_OBJECT_END;
}

char *
reply_read_item(JsonLexContext *lexer)
{
	const char *start = lexer->token_start;
	size_t length;

	if (lexer->token_type == JSON_TOKEN_NULL)
		return NULL;
	skip_value(lexer);
	length = lexer->token_terminator - start;
	if (*start != '"')
		return pnstrdup(start, length);
	if (memchr(start, '\\', length) == NULL)
		return pnstrdup(start + 1, length - 2);
	return unconstify(char *, value_str(json_read(pnstrdup(start, length))));
}

int64
reply_integer(const Value *dict, const char *key, int64 if_missing)
{
	const Value *member = dict_get(dict, key);

	return value_is(member, VALUE_INT) ? member->integer : if_missing;
}
