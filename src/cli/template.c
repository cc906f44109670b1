/* The part of Jinja that profiles and lists of packages use: env_var(), var(), ~ and filters. */
#include "postgres_fe.h"

#include "base/bounds.h"
#include "cli/template.h"
#include "cli/util.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define SPACE " \t\r\n"

/* A template being rendered. Every value is text, which is all that its callers need. */
typedef struct Template
{
	const Node *source;
	const char *cursor;
	const Node *vars;
	Secrets secrets;
	int depth;
} Template;

static const char *read_expression(Template *template);

/* The text may hold a password, so it is not shown. */
static void __attribute__((noreturn)) refuse(const Template *template)
{
	node_fail(
		template->source,
		"cannot evaluate this template\n"
		"HINT: Here a template can have env_var(), var(), literals, ~ and the filters"
		" as_bool, as_native, as_number, as_text, int, string, lower, upper, trim and replace.");
}

static bool
take(Template *template, const char *token)
{
	template->cursor += strspn(template->cursor, SPACE);
	if (!starts_with(template->cursor, token))
		return false;
	template->cursor += strlen(token);
	return true;
}

static char *
read_word(Template *template)
{
	const char *start = template->cursor + strspn(template->cursor, SPACE);

	template->cursor = start + strspn(start, WORD_CHARACTERS);
	return pnstrdup(start, template->cursor - start);
}

static const char *
read_string(Template *template)
{
	const char *start = template->cursor;
	const char *end = start + strcspn(start, start[-1] == '"' ? "\"\\" : "'\\");

	if (*end != start[-1])
		refuse(template);
	template->cursor = end + 1;
	return pnstrdup(start, end - start);
}

/* Reads up to two arguments if a parenthesis follows, and returns their number. */
static int
read_arguments(Template *template, const char **arguments)
{
	int count = 0;

	if (!take(template, "("))
		return 0;
	do
	{
		if (count == 1 && take(template, "default") && !take(template, "="))
			refuse(template);
		arguments[count++] = read_expression(template);
	} while (count < 2 && take(template, ","));
	if (!take(template, ")"))
		refuse(template);
	return count;
}

static const char *
look_up(const Template *template, bool is_environment, const char *name, const char *fallback)
{
	const char *kind = is_environment ? "environment variable" : "var";
	const char *value = is_environment ? getenv(name) : node_text(node_get(template->vars, name));

	if (starts_with(name, SECRET_PREFIX) && template->secrets == SECRETS_REFUSED)
		node_fail(template->source,
				  psprintf("cannot read secret %s \"%s\" here\n"
						   "DETAIL: Secrets are for connections and for the addresses of packages.",
						   kind, name));
	if (value == NULL && fallback == NULL)
		node_fail(template->source, psprintf("required %s \"%s\" is not set", kind, name));
	return value != NULL ? value : fallback;
}

static const char *
read_operand(Template *template)
{
	const char *arguments[2] = {NULL, NULL};
	const char *word;

	if (take(template, "'") || take(template, "\""))
		return read_string(template);
	if (read_arguments(template, arguments) == 1)
		return arguments[0];
	word = read_word(template);
	if (arguments[0] != NULL)
		refuse(template);
	if (node_plain(word)->kind == NODE_LITERAL)
		return word;
	if ((strcmp(word, "env_var") != 0 && strcmp(word, "var") != 0) ||
		read_arguments(template, arguments) == 0)
		refuse(template);
	return look_up(template, word[0] == 'e', arguments[0], arguments[1]);
}

static const char *
apply_filter(Template *template, const char *value)
{
	static const char *const conversions[] = {"as_bool", "as_native", "as_number", "as_text",
											  "int",	 "string",	  NULL};
	const char *name = read_word(template);
	const char *arguments[2];
	int count = read_arguments(template, arguments);
	char *result = pstrdup(value);

	if (count == 2 && strcmp(name, "replace") == 0)
		return replace_all(value, arguments[0], arguments[1]);
	if (count > 0)
		refuse(template);
	if (strcmp(name, "lower") == 0 || strcmp(name, "upper") == 0)
		for (char *c = result; *c != '\0'; c++)
			*c = (char) (name[0] == 'l' ? pg_ascii_tolower(*c) : pg_ascii_toupper(*c));
	else if (strcmp(name, "trim") == 0)
	{
		result += strspn(result, SPACE);
		for (char *end = result + strlen(result); end > result && strchr(SPACE, end[-1]) != NULL;)
			*--end = '\0';
	}
	else if (!is_one_of(name, conversions))
		refuse(template);
	return result;
}

static const char *
read_expression(Template *template)
{
	const char *whole = "";

	if (++template->depth > LIMIT_TEMPLATE_DEPTH)
		refuse(template);
	do
	{
		const char *value = read_operand(template);

		while (take(template, "|"))
			value = apply_filter(template, value);
		whole = psprintf("%s%s", whole, value);
	} while (take(template, "~"));
	template->depth--;
	return whole;
}

static char *
render_text(Template *template)
{
	StringInfoData text;

	initStringInfo(&text);
	while (*template->cursor != '\0')
	{
		if (starts_with(template->cursor, "{%") || starts_with(template->cursor, "{#"))
			refuse(template);
		if (!starts_with(template->cursor, "{{"))
		{
			appendStringInfoChar(&text, *template->cursor++);
			continue;
		}
		template->cursor += strlen("{{");
		appendStringInfoString(&text, read_expression(template));
		if (!take(template, "}}"))
			refuse(template);
	}
	return text.data;
}

Node *
template_render(const Node *node, const Node *vars, Secrets secrets)
{
	Node *copy = node_create(node->kind);

	*copy = (Node){node->kind, node->text, node->literal, .file = node->file, .line = node->line};
	if (node->kind == NODE_STRING)
		copy->text = render_text(&(Template){node, node->text, vars, secrets});
	for (int i = 0; i < node->count; i++)
		node_append(copy, node->keys[i], template_render(node->items[i], vars, secrets));
	return copy;
}

const char *
template_setting(const Node *map, const char *key, const Node *vars, Secrets secrets)
{
	const Node *setting = node_get(map, key);

	return setting != NULL ? node_text(template_render(setting, vars, secrets)) : NULL;
}
