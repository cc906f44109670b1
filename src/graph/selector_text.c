/* Parsing selectors as they are written on dbt's command line. */
#include "postgres.h"

#include "miscadmin.h"

#include "graph/selector.h"

#define DIGITS "0123456789"
#define METHOD_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_."
#define SPACES " \t\r\n"

IndirectSelection
selector_parse_indirect(const char *name)
{
	static const char *const names[] = {
		[INDIRECT_EAGER] = "eager",
		[INDIRECT_CAUTIOUS] = "cautious",
		[INDIRECT_BUILDABLE] = "buildable",
		[INDIRECT_EMPTY] = "empty",
	};

	for (int mode = 0; mode < (int) lengthof(names); mode++)
	{
		if (pg_strcasecmp(name, names[mode]) == 0)
			return mode;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid indirect selection \"%s\"", name),
			errhint("Use eager, cautious, buildable or empty."));
}

/* Keeps empty pieces, as Python's split() does. */
List *
selector_split(const char *text, const char *separators)
{
	List *pieces = NIL;

	for (;;)
	{
		size_t length = strcspn(text, separators);

		CHECK_FOR_INTERRUPTS();
		pieces = lappend(pieces, pnstrdup(text, length));
		if (text[length] == '\0')
			return pieces;
		text += length + 1;
	}
}

Selector *
selector_combine(SelectorKind kind, List *parts)
{
	Selector *selector = palloc(sizeof(Selector));

	*selector = (Selector){.kind = kind, .parts = parts, .indirect = INDIRECT_EAGER};
	return selector;
}

Selector *
selector_of_method(const char *method, Value *value, IndirectSelection indirect)
{
	Selector *selector = selector_combine(SELECTOR_CRITERION, NIL);
	List *names = selector_split(method, ".");

	selector->indirect = indirect;
	selector->criterion.method = selector_method(linitial(names));
	selector->criterion.arguments = list_delete_first(names);
	selector->criterion.value = value;
	return selector;
}

int
selector_parse_depth(const char *digits)
{
	long depth;

	if (digits[strspn(digits, DIGITS)] != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("selector depth \"%s\" is not a whole number", digits));
	depth = digits[0] == '\0' ? GRAPH_ANY_DEPTH : strtol(digits, NULL, 10);
	return (int) Min(depth, GRAPH_ANY_DEPTH);
}

void
selector_check_operators(const Selector *selector)
{
	if (selector->criterion.childrens_parents && selector->criterion.children_depth > 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("selector \"%s\" cannot have both the \"@\" prefix and the \"+\" suffix",
					   value_str(selector->criterion.value)),
				errhint("\"@\" includes the descendants already."));
}

static const char *
implied_method(const char *value)
{
	static const char *const extensions[] = {".sql", ".py", ".csv"};
	const char *extension = strrchr(value, '.');

	if (strchr(value, '/') != NULL)
		return "path";
	for (size_t i = 0; extension != NULL && i < lengthof(extensions); i++)
	{
		if (pg_strcasecmp(extension, extensions[i]) == 0)
			return "file";
	}
	return "fqn";
}

/* [@] [[digits]+] [method:] value [+[digits]] */
Selector *
selector_parse_criterion(const char *text, IndirectSelection indirect)
{
	bool childrens_parents = text[0] == '@';
	char *rest = pstrdup(childrens_parents ? text + 1 : text);
	char *mark = rest + strspn(rest, DIGITS);
	const char *method = NULL;
	int parents_depth = 0;
	int children_depth = 0;
	Selector *selector;

	if (*mark == '+')
	{
		*mark = '\0';
		parents_depth = selector_parse_depth(rest);
		rest = mark + 1;
	}

	mark = rest + strspn(rest, METHOD_CHARACTERS);
	if (*mark == ':' && mark > rest)
	{
		*mark = '\0';
		method = rest;
		rest = mark + 1;
	}

	mark = strrchr(rest, '+');
	if (mark != NULL && mark[1 + strspn(mark + 1, DIGITS)] == '\0')
	{
		*mark = '\0';
		children_depth = selector_parse_depth(mark + 1);
	}

	selector = selector_of_method(method != NULL ? method : implied_method(rest),
								  value_string(rest), indirect);
	selector->criterion.childrens_parents = childrens_parents;
	selector->criterion.parents_depth = parents_depth;
	selector->criterion.children_depth = children_depth;
	selector_check_operators(selector);
	return selector;
}

static Selector *
parse_intersection(const char *text, IndirectSelection indirect)
{
	Selector *selector = selector_combine(SELECTOR_INTERSECTION, NIL);
	List *criteria = selector_split(text, ",");
	ListCell *cell;

	foreach (cell, criteria)
	{
		CHECK_FOR_INTERRUPTS();
		selector->parts =
			lappend(selector->parts, selector_parse_criterion(lfirst(cell), indirect));
	}
	selector->indirect = indirect;
	selector->label = text;
	return selector;
}

Selector *
selector_parse(const char *text, IndirectSelection indirect)
{
	Selector *selector;
	List *words;
	ListCell *cell;

	if (text == NULL || text[strspn(text, SPACES)] == '\0')
		return NULL;

	selector = selector_combine(SELECTOR_UNION, NIL);
	selector->indirect = indirect;
	words = selector_split(text, SPACES);
	foreach (cell, words)
	{
		const char *word = lfirst(cell);

		if (word[0] != '\0')
			selector->parts = lappend(selector->parts, parse_intersection(word, indirect));
	}
	return selector;
}
