/* Finds what a name means. */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"

#include "dialect/meaning/call.h"

/*
 * Names without quotes are in lower case here. Snowflake has them in upper case, so that "ID" is
 * id; Trino ignores case even in quotes. Callers look for an exact match first.
 */
static bool
name_matches(const SqlToken *token, const char *name, bool is_exact)
{
	return (is_exact ? strcmp(token->value, name) : pg_strcasecmp(token->value, name)) == 0;
}

Column *
column_create(const char *name, Typed value)
{
	Column *column = palloc(sizeof(Column));

	*column = (Column){name, value, value};
	return column;
}

int
column_find(const List *columns, const SqlToken *name)
{
	int found = -1;
	ListCell *cell;

	for (int pass = 0; pass < 2 && found < 0; pass++)
	{
		foreach (cell, columns)
		{
			const Column *column = lfirst(cell);

			if (!name_matches(name, column->name, pass == 0))
				continue;
			if (found >= 0 &&
				!text_equals(column->value.sql, ((Column *) list_nth(columns, found))->value.sql))
				ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
						errmsg("column reference \"%s\" is ambiguous", name->value));
			if (found < 0)
				found = foreach_current_index(cell);
		}
	}
	return found;
}

int
column_require(const List *columns, const SqlToken *name)
{
	int index = column_find(columns, name);

	if (index < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" does not exist", name->value));
	return index;
}

/* The last wins, as an inner CTE does over an outer. */
NamedRows *
relation_find(const List *relations, const SqlToken *name)
{
	for (int pass = 0; pass < 2; pass++)
	{
		for (int i = list_length(relations) - 1; i >= 0; i--)
		{
			NamedRows *relation = list_nth(relations, i);

			if (relation->columns != NIL && name_matches(name, relation->name, pass == 0))
				return relation;
		}
	}
	return NULL;
}

static const NamedRows *
visible_relation(const Scope *scope, const SqlToken *name)
{
	const NamedRows *relation = NULL;

	for (; scope != NULL && relation == NULL; scope = scope->outer)
		relation = relation_find(scope->relations, name);
	return relation;
}

const NamedRows *
relation_require(const Scope *scope, const SqlToken *name)
{
	const NamedRows *relation = visible_relation(scope, name);

	if (relation != NULL)
		return relation;
	if (column_find(scope->columns, name) >= 0)
		refuse(scope->tr, "a field of column \"%s\"", name->value);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("missing FROM-clause entry for table \"%s\"", name->value));
}

static Typed
use_column(const Scope *scope, const Column *column, bool is_bare)
{
	Typed value = column->value;

	if (value.type->kind == KIND_UNAVAILABLE)
		refuse(scope->tr, "column \"%s\" of flatten", column->name);
	if (is_bare && !column->is_derived)
		value.sql = text_identifier(column->name);
	return value;
}

/* An alias stands for its item, which sees only the aliases before it. */
static bool
expand_alias(const Scope *scope, const SqlToken *name, Typed *value)
{
	for (int i = 0; i < scope->alias_count; i++)
	{
		const ItemTerm *item = list_nth(scope->select->items, i);
		Scope earlier = *scope;

		if (item->alias == NULL || !name_matches(name, item->alias->value, false))
			continue;
		earlier.alias_rule = scope->tr->dialect == DIALECT_SNOWFLAKE ? ALIASES_AFTER_GROUPED_COLUMNS
																	 : ALIASES_UNSEEN;
		earlier.alias_count = i;
		*value = translate_term(&earlier, item->value);
		value->sql = text_flatten(value->sql);
		if (value->is_volatile && !scope->reuses_outputs)
			refuse(scope->tr, "a use of \"%s\", the alias of a volatile expression,", name->value);
		return true;
	}
	return false;
}

static bool
is_group_key(const Scope *scope, const SqlToken *name)
{
	ListCell *cell;

	foreach (cell, scope->select->groups)
	{
		const Term *key = lfirst(cell);

		if (key->kind == TERM_COLUMN &&
			name_matches(name, ((SqlToken *) llast(key->names))->value, false))
			return true;
	}
	return false;
}

static bool
has_aggregate(const Translator *tr, const Term *term)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, term->arguments)
	{
		if (has_aggregate(tr, lfirst(cell)))
			return true;
	}
	return call_is_aggregate(tr, term);
}

/*
 * Whether the term may read the column outside an aggregate, itself or by
 * one of the first aliases.
 */
static bool
reads_column(const Scope *scope, const Term *term, const SqlToken *name, int alias_count)
{
	const SqlToken *used = term->kind == TERM_COLUMN ? llast(term->names) : NULL;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (term->kind == TERM_PARAMETER || (used != NULL && name_matches(name, used->value, false)))
		return true;
	for (int i = 0; used != NULL && i < alias_count; i++)
	{
		const ItemTerm *item = list_nth(scope->select->items, i);

		if (item->alias != NULL && name_matches(used, item->alias->value, false))
			return reads_column(scope, item->value, name, i);
	}
	foreach (cell, call_is_aggregate(scope->tr, term) ? NIL : term->arguments)
	{
		if (reads_column(scope, lfirst(cell), name, alias_count))
			return true;
	}
	return false;
}

/* Whether any of these keys of GROUP BY, or the item at a key's position, may read the column. */
static bool
keys_read_column(const Scope *scope, const List *keys, const SqlToken *name)
{
	const List *items = scope->select->items;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, keys)
	{
		const Term *key = lfirst(cell);
		long position = key->kind == TERM_NUMBER ? strtol(key->text, NULL, 10) : 0;

		if (position >= 1 && position <= list_length(items))
			key = ((ItemTerm *) list_nth(items, (int) position - 1))->value;
		if (key->kind == TERM_ROW ? keys_read_column(scope, key->arguments, name)
								  : reads_column(scope, key, name, list_length(items)))
			return true;
	}
	return false;
}

/*
 * In Snowflake a column comes before an alias of its name. But after sum(x) AS x, a column x that
 * is not grouped by is of no use outside an aggregate, so the name can only mean the sum.
 */
static bool
alias_hides_column(const Scope *scope, const SqlToken *name)
{
	const QueryTerm *select = scope->select;
	bool is_aggregate = false;
	ListCell *cell;

	foreach (cell, select->items)
	{
		const ItemTerm *item = lfirst(cell);

		if (item->value == NULL)
			return false;
		if (item->alias != NULL && name_matches(name, item->alias->value, false))
			is_aggregate |= has_aggregate(scope->tr, item->value);
	}
	foreach (cell, is_aggregate && select->groups_by_all ? select->items : NIL)
	{
		const Term *value = ((ItemTerm *) lfirst(cell))->value;

		if (!has_aggregate(scope->tr, value) && reads_column(scope, value, name, 0))
			return false;
	}
	return is_aggregate && !keys_read_column(scope, select->groups, name);
}

static Typed
resolve_bare(const Scope *scope, const SqlToken *name)
{
	Typed value;

	if (scope->alias_rule == ALIASES_BEFORE_COLUMNS && expand_alias(scope, name, &value))
		return value;
	if (scope->alias_rule == ALIASES_AFTER_GROUPED_COLUMNS && alias_hides_column(scope, name) &&
		expand_alias(scope, name, &value))
		return value;
	if (scope->alias_rule == ALIASES_OF_AGGREGATES_FIRST && !is_group_key(scope, name) &&
		expand_alias(scope, name, &value) && value.reads_many_rows)
		return value;
	for (const Scope *level = scope; level != NULL; level = level->outer)
	{
		int index = column_find(level->columns, name);

		if (index >= 0)
			return use_column(scope, list_nth(level->columns, index), true);
		if (level == scope && scope->alias_rule != ALIASES_UNSEEN &&
			expand_alias(scope, name, &value))
			return value;
	}
	(void) column_require(NIL, name);
	pg_unreachable();
}

/* In Trino, a.b is a field of a, unless a names a relation and no variable of a lambda. */
bool
names_field(const Scope *scope, const List *names)
{
	const List *variables = scope->capture != NULL ? scope->capture->variables : NIL;

	if (scope->tr->dialect != DIALECT_TRINO || list_length(names) < 2)
		return false;
	if (column_find(variables, linitial(names)) >= 0)
		return true;
	return visible_relation(scope, list_nth(names, list_length(names) - 2)) == NULL;
}

Typed
resolve_column(const Scope *scope, const Term *term)
{
	int count = list_length(term->names);
	const SqlToken *name = llast(term->names);
	const List *columns = scope->capture != NULL ? scope->capture->variables : NIL;
	Term row = *term;

	check_stack_depth();
	if (names_field(scope, term->names))
	{
		row.names = list_truncate(list_copy(term->names), count - 1);
		return nested_field(scope->tr, resolve_column(scope, &row), name->value);
	}
	if (count > 1)
		columns = relation_require(scope, list_nth(term->names, count - 2))->columns;
	else if (column_find(columns, name) < 0)
		return resolve_bare(scope, name);
	return use_column(scope, list_nth(columns, column_require(columns, name)), false);
}

List *
resolve_star(const Scope *scope, const Term *star)
{
	List *columns = list_copy(
		star->names != NIL ? relation_require(scope, llast(star->names))->columns : scope->columns);
	List *terms = NIL;
	ListCell *cell;

	foreach (cell, star->arguments)
		columns = list_delete_nth_cell(
			columns, column_require(columns, llast(((Term *) lfirst(cell))->names)));
	foreach (cell, columns)
	{
		const Column *column = lfirst(cell);

		if (!column->is_hidden)
			terms =
				lappend(terms, term_column(star->line, lappend(list_copy(star->names),
															   grammar_quoted_name(column->name))));
	}
	return terms;
}

/* Snowflake's $1 is the first column. */
Typed
resolve_position(const Scope *scope, const Term *term)
{
	const List *columns =
		term->names != NIL ? relation_require(scope, llast(term->names))->columns : scope->columns;

	if (scope->tr->dialect != DIALECT_SNOWFLAKE || term->number < 1 ||
		term->number > list_length(columns))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("there is no column $%d", term->number));
	return use_column(scope, list_nth(columns, term->number - 1), false);
}
