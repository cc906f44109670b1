/*
 * Splits Snowflake's and Trino's SQL into tokens. Their strings and
 * comments are not PostgreSQL's.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"

#include "dialect/dialect.h"
#include "dialect/tokens.h"

#define DIGITS "0123456789"

static const char *const long_operators[] = {"::", "<=", ">=", "<>", "!=", "||", "->", "=>"};

static bool
starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool
is_letter(char c)
{
	return isalpha((unsigned char) c) || c == '_' || IS_HIGHBIT_SET(c);
}

static const char *
skip_blanks(Dialect dialect, const char *at)
{
	for (;;)
	{
		if (scanner_isspace(*at))
			at++;
		else if (starts_with(at, "--") || (dialect == DIALECT_SNOWFLAKE && starts_with(at, "//")))
			at += strcspn(at, "\r\n");
		else if (starts_with(at, "/*") && !starts_with(at, DIALECT_NATIVE) && strstr(at + 2, "*/"))
			at = strstr(at + 2, "*/") + 2;
		else
			return at;
	}
}

/* The value of exactly that many digits, or -1. */
static int
read_digits(const char *text, int count, int base)
{
	char *digits = pnstrdup(text, count);

	if (strspn(digits, base == 8 ? "01234567" : DIGITS "abcdefABCDEF") != count)
		return -1;
	return (int) strtol(digits, NULL, base);
}

/* Appends what the backslash before at stands for. Returns NULL for what no text can hold. */
static const char *
read_escape(StringInfo value, const char *at)
{
	static const char letters[] = "bfnrt";
	int count = *at == 'u' ? 4 : *at == 'x' ? 2 : 3;
	const char *digits = count == 3 ? at : at + 1;
	int code = read_digits(digits, count, count == 3 ? 8 : 16);
	unsigned char character[MAX_UNICODE_EQUIVALENT_STRING + 1];

	if (code == 0 || *at == '\0' || (code < 0 && *at == '0') || (code >= 0xD800 && code <= 0xDFFF))
		return NULL;
	if (code > 0)
	{
		pg_unicode_to_server(code, character);
		appendStringInfoString(value, (char *) character);
		return digits + count;
	}
	if (strchr(letters, *at) != NULL)
		appendStringInfoChar(value, "\b\f\n\r\t"[strchr(letters, *at) - letters]);
	else
		appendStringInfoChar(value, *at);
	return at + 1;
}

/* These set the token's kind and value, and return its end, or NULL if it is malformed. */
static const char *
read_quoted(SqlToken *token, const char *at, bool has_escapes)
{
	char quote = *at++;
	StringInfoData value;

	initStringInfo(&value);
	while (at != NULL && *at != '\0' && (*at != quote || at[1] == quote))
	{
		if (has_escapes && *at == '\\')
			at = read_escape(&value, at + 1);
		else
		{
			appendStringInfoChar(&value, *at);
			at += *at == quote ? 2 : 1;
		}
	}
	token->kind = quote == '"' ? SQL_TOKEN_QUOTED_NAME : SQL_TOKEN_STRING;
	token->value = quote == '"'
					   ? pnstrdup(value.data, pg_mbcliplen(value.data, value.len, NAMEDATALEN - 1))
					   : pstrdup(value.data);
	pfree(value.data);
	return at != NULL && *at == quote ? at + 1 : NULL;
}

static const char *
read_dollar(SqlToken *token, const char *at)
{
	const char *end = at + 1;
	const char *tag;

	if (isdigit((unsigned char) *end))
	{
		token->kind = SQL_TOKEN_PARAMETER;
		token->number = (int) Min(strtol(end, NULL, 10), PG_INT32_MAX);
		return end + strspn(end, DIGITS);
	}
	while (is_letter(*end) || isdigit((unsigned char) *end))
		end++;
	if (*end != '$')
	{
		token->value = pnstrdup(at, end - at);
		return end;
	}
	tag = pnstrdup(at, ++end - at);
	if ((at = strstr(end, tag)) == NULL)
		return NULL;
	token->kind = SQL_TOKEN_STRING;
	token->value = pnstrdup(end, at - end);
	return at + strlen(tag);
}

static const char *
read_number(SqlToken *token, const char *at)
{
	const char *end = at + strspn(at, DIGITS);

	if (*end == '.')
		end += 1 + strspn(end + 1, DIGITS);
	if (*end == 'e' || *end == 'E')
	{
		const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');

		if (isdigit((unsigned char) *exponent))
			end = exponent + strspn(exponent, DIGITS);
	}
	token->kind = SQL_TOKEN_NUMBER;
	token->value = pnstrdup(at, end - at);

	/* Trino's 0x1F and 1_000 would otherwise read as a number with an alias. */
	return *end == '_' || (is_letter(*end) && strcmp(token->value, "0") == 0) ? NULL : end;
}

static const char *
read_word(SqlToken *token, const char *at)
{
	const char *end = at;

	while (is_letter(*end) || isdigit((unsigned char) *end) || *end == '$')
		end++;
	token->kind = SQL_TOKEN_WORD;
	token->value = downcase_truncate_identifier(at, (int) (end - at), false);
	return end;
}

static const char *
read_native(SqlToken *token, const char *at)
{
	const char *text = at + strlen(DIALECT_NATIVE);
	int count;
	SqlToken *tokens = sql_tokenize(text, &count);
	int end = 0;
	int length;

	while (end < count && !sql_token_is_symbol(&tokens[end], ')') &&
		   !sql_token_is_symbol(&tokens[end], ';'))
		end = sql_token_skip(tokens, end);
	length = end > 0 ? tokens[end - 1].end : 0;
	token->kind = SQL_TOKEN_NATIVE;
	token->value = pnstrdup(text, length);
	token->number =
		sql_token_in(tokens, "select with values table") || sql_token_is_symbol(tokens, '(');
	pfree(tokens);
	return text + length;
}

static const char *
read_token(Dialect dialect, SqlToken *token, const char *at)
{
	if (starts_with(at, "/*"))
		return starts_with(at, DIALECT_NATIVE) ? read_native(token, at) : NULL;
	if (*at == '\'' || *at == '"')
		return read_quoted(token, at, *at == '\'' && dialect == DIALECT_SNOWFLAKE);

	/* The engine quotes a text that has a backslash in this way. */
	if (starts_with(at, "E'"))
		return read_quoted(token, at + 1, true);
	if (*at == '$')
		return read_dollar(token, at);
	if (isdigit((unsigned char) at[*at == '.']))
		return read_number(token, at);
	if (is_letter(*at))
		return read_word(token, at);
	for (size_t i = 0; i < lengthof(long_operators); i++)
	{
		token->value = long_operators[i];
		if (starts_with(at, token->value))
			return at + 2;
	}
	token->kind = SQL_TOKEN_SYMBOL;
	token->value = pnstrdup(at, 1);
	token->number = (unsigned char) *at;
	return at + 1;
}

SqlToken *
dialect_tokenize(Dialect dialect, const char *sql, int *count)
{
	TokenList *list;
	const char *at = sql;

	if (dialect == DIALECT_POSTGRES)
		return sql_tokenize(sql, count);
	list = token_list_create(sql);
	while (*(at = skip_blanks(dialect, at)) != '\0')
	{
		SqlToken *token = token_list_add(list, SQL_TOKEN_OTHER, (int) (at - sql), 0);
		const char *end = read_token(dialect, token, at);

		CHECK_FOR_INTERRUPTS();
		if (end == NULL)
			token->kind = SQL_TOKEN_INVALID;
		else if (token->kind == SQL_TOKEN_SYMBOL)
			token_list_match_bracket(list);
		at = end != NULL ? end : at + strlen(at);
		token->end = (int) (at - sql);
	}
	return token_list_finish(list, count);
}
