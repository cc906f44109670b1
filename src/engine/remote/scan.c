/* Finds the tokens of a warehouse's SQL, whose strings and comments are not quite PostgreSQL's. */
#include "postgres.h"

#include "miscadmin.h"

#include "engine/remote/warehouse.h"

static bool
starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static char *
after(char *text, const char *end)
{
	char *found = strstr(text, end);

	return found != NULL ? found + strlen(end) : NULL;
}

/* Both return where what starts at text ends, or NULL if none starts there or it never ends. */
static char *
comment_end(const EngineTraits *traits, char *text)
{
	if (starts_with(text, "--") || (traits->has_slash_comments && starts_with(text, "//")))
		return text + strcspn(text, "\r\n");
	return starts_with(text, "/*") ? after(text + 2, "*/") : NULL;
}

static char *
quotation_end(const EngineTraits *traits, char *text)
{
	bool has_escapes = text[0] == '\'' && traits->has_backslash_escapes;

	if (starts_with(text, "$$"))
		return after(text + 2, "$$");
	if (text[0] != '\'' && text[0] != '"')
		return NULL;
	for (char *at = text + 1; *at != '\0'; at++)
	{
		if (at[1] != '\0' && ((has_escapes && *at == '\\') || (*at == text[0] && at[1] == text[0])))
			at++;
		else if (*at == text[0])
			return at + 1;
	}
	return NULL;
}

static void
blank(char *from, const char *to)
{
	for (; from < to; from++)
		*from = *from == '\n' ? '\n' : ' ';
}

/*
 * PostgreSQL's scanner reads a copy in which comments are blank, all that is in
 * quotes is a blank string, and numbers and "$1" are words.
 */
SqlToken *
warehouse_tokenize(const Engine *engine, const char *sql, int *count)
{
	char *copy = pstrdup(sql);

	for (char *at = copy, *end; *at != '\0'; at = end)
	{
		CHECK_FOR_INTERRUPTS();
		if ((end = comment_end(engine->traits, at)) != NULL)
			blank(at, end);
		else if ((end = quotation_end(engine->traits, at)) != NULL)
		{
			blank(at, end);
			at[0] = end[-1] = '\'';
		}
		else if (starts_with(at, "/*") || starts_with(at, "$$") || *at == '\'' || *at == '"')
			break; /* the warehouse will say that it never ends */
		else
		{
			*at = *at == '$' || isdigit((unsigned char) *at) ? '_' : *at;
			end = at + 1;
		}
	}
	return sql_tokenize(copy, count);
}
