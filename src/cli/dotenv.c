/* The file .env, in the syntax of python-dotenv. */
#include "postgres_fe.h"

#include <sys/stat.h>

#include "common/logging.h"

#include "base/project_files.h"
#include "cli/document.h"
#include "cli/dotenv.h"
#include "cli/util.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* NULL if there is none. A virtual environment may be a folder of that name. */
static const char *
nearest_file(void)
{
	for (const char *folder = ".";; folder = path_join(folder, ".."))
	{
		const char *path = path_join(folder, ENVIRONMENT_FILE);
		struct stat status;

		if (stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)))
			return path;
		if (!path_exists(path_join(folder, "..")) || strcmp(path_resolve(folder), "/") == 0)
			return NULL;
	}
}

/* Reads up to the closing quote, and moves past it. NULL if there is none. */
static char *
read_quoted(const char **at)
{
	static const char escapes[] = "\\'\"abfnrtv";
	char quote = **at;
	StringInfoData text;

	initStringInfo(&text);
	for (const char *c = *at + 1; *c != '\0'; c++)
	{
		const char *escape = *c == '\\' && c[1] != '\0' ? strchr(escapes, c[1]) : NULL;

		if (*c == quote)
		{
			*at = c + 1;
			return text.data;
		}
		if (escape != NULL && (quote == '"' || escape - escapes < 2))
		{
			appendStringInfoChar(&text, "\\'\"\a\b\f\n\r\t\v"[escape - escapes]);
			c++;
		}
		else if (*c != '\r' || c[1] != '\n')
			appendStringInfoChar(&text, *c);
	}
	return NULL;
}

/* A "#" starts a comment only after a blank. */
static char *
read_bare(const char **at)
{
	const char *start = *at;
	const char *end = start;

	while (strchr(LINE_ENDS, *end) == NULL && !(*end == '#' && strchr(BLANKS, end[-1]) != NULL))
		end++;
	*at = end;
	while (end > start && strchr(BLANKS, end[-1]) != NULL)
		end--;
	return pnstrdup(start, end - start);
}

/* Replaces ${NAME} and ${NAME:-default}, from the environment or else from the lines above. */
static char *
expand(const char *value, const Node *earlier)
{
	StringInfoData text;

	initStringInfo(&text);
	while (*value != '\0')
	{
		const char *name_end = starts_with(value, "${") ? value + strcspn(value, "}:") : "";
		const char *close =
			*name_end == '}' || starts_with(name_end, ":-") ? strchr(name_end, '}') : NULL;
		const char *name;

		if (close == NULL)
		{
			appendStringInfoChar(&text, *value++);
			continue;
		}
		name = pnstrdup(value + 2, name_end - value - 2);
		if (getenv(name) != NULL)
			appendStringInfoString(&text, getenv(name));
		else if (node_get(earlier, name) != NULL)
			appendStringInfoString(&text, node_get(earlier, name)->text);
		else if (close > name_end)
			appendBinaryStringInfo(&text, name_end + 2, (int) (close - name_end - 2));
		value = close + 1;
	}
	return text.data;
}

/*
 * Reads one line, or more for a quoted value, and stops before its end.
 * False if it is malformed.
 */
static bool
read_binding(const char **at, Node *variables)
{
	const char *name;
	const char *value = NULL;

	if (starts_with(*at, "export") && strspn(*at + strlen("export"), BLANKS) > 0)
		*at += strlen("export") + strspn(*at + strlen("export"), BLANKS);
	if (**at == '\'')
		name = read_quoted(at);
	else
	{
		name = pnstrdup(*at, strcspn(*at, "=#" BLANKS LINE_ENDS));
		*at += strlen(name);
	}
	*at += strspn(*at, BLANKS);
	if (**at == '=')
	{
		*at += 1 + strspn(*at + 1, BLANKS);
		value = **at == '\'' || **at == '"' ? read_quoted(at) : read_bare(at);
		if (value == NULL || name == NULL || name[0] == '\0')
			return false;
		*at += strspn(*at, BLANKS);
	}
	if (strchr("#" LINE_ENDS, **at) == NULL)
		return false;
	if (value != NULL)
		node_set(variables, name, node_string(expand(value, variables)));
	return true;
}

void
dotenv_load(void)
{
	const char *path = nearest_file();
	const char *text = path != NULL ? file_read(path) : "";
	const char *at = text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	Node *variables = node_create(NODE_MAP);

	while (*(at += strspn(at, BLANKS LINE_ENDS)) != '\0')
	{
		int line = 1;

		if (!read_binding(&at, variables))
		{
			for (const char *c = text; c < at; c++)
				line += *c == '\n';
			pg_log_warning("skipping line %d of \"%s\", which is not NAME=VALUE", line, path);
		}
		at += strcspn(at, LINE_ENDS);
	}
	for (int i = 0; i < variables->count; i++)
		if (setenv(variables->keys[i], variables->items[i]->text, false) != 0)
			fail("could not set variable \"%s\" of \"%s\": %m", variables->keys[i], path);
}
