/* The patterns of .dbtignore, which are those of .gitignore. */
#include "postgres.h"

#include <fnmatch.h>

#include "miscadmin.h"

#include "project/parser.h"

typedef struct IgnoreRule
{
	List *parts;
	bool is_negated;
	bool needs_folder;
} IgnoreRule;

static IgnoreRule *
read_rule(const char *line)
{
	IgnoreRule *rule = palloc(sizeof(IgnoreRule));
	const char *slash;

	rule->is_negated = line[0] == '!';
	rule->needs_folder = line[strlen(line) - 1] == '/';
	line += rule->is_negated;
	rule->parts = path_parts(line);

	/* Only a slash before the end ties a pattern to the project's folder. */
	slash = strchr(line, '/');
	if (slash == NULL || slash[1] == '\0')
		rule->parts = lcons("**", rule->parts);
	return rule;
}

/* Whether the rule from one part on matches the path, or a folder of it, from another. */
static bool
matches(const IgnoreRule *rule, int rule_at, const List *path, int path_at)
{
	const char *pattern;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();

	if (rule_at == list_length(rule->parts))
		return path_at < list_length(path) || !rule->needs_folder;
	if (path_at == list_length(path))
		return false;

	pattern = list_nth(rule->parts, rule_at);
	if (strcmp(pattern, "**") == 0)
		return matches(rule, rule_at + 1, path, path_at) ||
			   matches(rule, rule_at, path, path_at + 1);
	return fnmatch(pattern, list_nth(path, path_at), 0) == 0 &&
		   matches(rule, rule_at + 1, path, path_at + 1);
}

static bool
is_ignored(const List *rules, const char *path)
{
	List *parts = path_parts(path);
	bool ignored = false;
	ListCell *cell;

	foreach (cell, rules)
	{
		const IgnoreRule *rule = lfirst(cell);

		if (matches(rule, 0, parts, 0))
			ignored = !rule->is_negated;
	}
	return ignored;
}

/* The paths that the patterns, one to a line, do not exclude. */
List *
ignore_filter(List *paths, const char *patterns)
{
	List *rules = NIL;
	List *kept = NIL;
	char *rest;
	ListCell *cell;

	for (char *line = strtok_r(pstrdup(patterns), "\n", &rest); line != NULL;
		 line = strtok_r(NULL, "\n", &rest))
	{
		line = text_strip(line);
		if (line[0] != '\0' && line[0] != '#')
			rules = lappend(rules, read_rule(line));
	}
	foreach (cell, paths)
		if (!is_ignored(rules, lfirst(cell)))
			kept = lappend(kept, lfirst(cell));
	return kept;
}
