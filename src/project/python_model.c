/*
 * The dependencies and config of a Python model, which cannot run here but has
 * its place in the graph. dbt allows only literals in these calls, and Python's
 * literals are Jinja's too.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "project/parser.h"

#define CALL_PREFIX "dbt."

/* Returns what follows the string, comment or single byte at c. */
static const char *
skip_token(const char *c)
{
	const char *quote = c;
	size_t quote_length;

	CHECK_FOR_INTERRUPTS();
	if (*c == '#')
		return c + strcspn(c, "\n");
	if (*c != '"' && *c != '\'')
		return c + 1;

	quote_length = c[1] == c[0] && c[2] == c[0] ? 3 : 1;
	for (c += quote_length; *c != '\0'; c++)
	{
		if (strncmp(c, quote, quote_length) == 0)
			return c + quote_length;
		if (*c == '\\' && c[1] != '\0')
			c++;
	}
	return c;
}

static bool
starts_call(const char *c)
{
	static const char *const calls[] = {CALL_PREFIX "ref(", CALL_PREFIX "source(",
										CALL_PREFIX "config("};

	for (int i = 0; i < lengthof(calls); i++)
		if (strncmp(c, calls[i], strlen(calls[i])) == 0)
			return true;
	return false;
}

/* Copies a call without its comments, and returns its end. */
static const char *
copy_call(const char *c, StringInfo call)
{
	int depth = 0;

	while (*c != '\0')
	{
		const char *token = c;

		c = skip_token(token);
		if (*token != '#')
			appendBinaryStringInfo(call, token, c - token);
		depth += *token == '(';
		if (*token == ')' && --depth == 0)
			break;
	}
	return c;
}

void
python_model_scan(Draft *draft)
{
	const char *c = draft->node.raw_code;
	int line = 1;

	while (*c != '\0')
	{
		const char *next;

		if (starts_call(c))
		{
			StringInfo call = makeStringInfo();

			next = copy_call(c + strlen(CALL_PREFIX), call);
			draft_add_expression(draft, call->data, draft->node.file, line);
		}
		else
			next = skip_token(c);

		for (; c < next; c++)
			line += *c == '\n';
	}
}

bool
node_is_python(const ProjectNode *node)
{
	return node->type == RESOURCE_MODEL &&
		   strcmp(dict_get_str(node->fields, "language"), "python") == 0;
}
