/* Translates one SELECT. */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/meaning/meaning.h"

/* The name that PostgreSQL gives an item without an alias. */
static const char *
default_name(const Scope *scope, const Term *term)
{
	const List *columns = scope->columns;
	int index;

	while (term->kind == TERM_CAST)
		term = linitial(term->arguments);
	if (term->kind == TERM_CALL && term->names != NIL)
		return term->text;
	if (term->kind == TERM_FIELD)
		return term->text;
	if (term->kind != TERM_COLUMN)
		return term->kind == TERM_CASE ? "case" : "?column?";
	if (list_length(term->names) > 1 && !names_field(scope, term->names))
		columns =
			relation_require(scope, list_nth(term->names, list_length(term->names) - 2))->columns;
	index = column_find(columns, llast(term->names));
	return index >= 0 ? ((Column *) list_nth(columns, index))->name
					  : ((SqlToken *) llast(term->names))->value;
}

static List *
apply_star_changes(const Scope *scope, const ItemTerm *star, List *columns)
{
	ListCell *cell;

	foreach (cell, star->excluded)
		columns = list_delete_nth_cell(columns, column_require(columns, lfirst(cell)));
	foreach (cell, star->replaced)
	{
		const ItemTerm *change = lfirst(cell);
		Column *column = list_nth(columns, column_require(columns, change->alias));

		column->bare = translate_term(scope, change->value);
		column->value = with_modifier(column->bare);
	}
	foreach (cell, star->renamed)
	{
		const ItemTerm *change = lfirst(cell);

		if (change->value->kind != TERM_COLUMN)
			refuse(scope->tr, "RENAME of an expression");
		((Column *) list_nth(columns, column_require(columns, llast(change->value->names))))->name =
			change->alias->value;
	}
	return columns;
}

/* In Trino, t.* leaves out the columns of USING. */
static bool
is_in_star(const Scope *scope, const Column *column)
{
	return !column->is_hidden &&
		   (scope->tr->dialect != DIALECT_TRINO || list_member_ptr(scope->columns, column));
}

/*
 * Adds a star's columns, and returns its SQL, which is a star again if
 * PostgreSQL's means the same.
 */
static const char *
expand_star(const Scope *scope, const ItemTerm *star, List **outputs)
{
	const NamedRows *relation =
		star->qualifier != NIL ? relation_require(scope, llast(star->qualifier)) : NULL;
	bool is_plain = star->excluded == NIL && star->replaced == NIL && star->renamed == NIL;
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, relation != NULL ? relation->columns : scope->columns)
	{
		const Column *column = lfirst(cell);
		Typed value = with_modifier(column->value);

		is_plain &=
			is_in_star(scope, column) && !column->is_derived && value.sql == column->value.sql;
		if (is_in_star(scope, column))
			columns = lappend(columns, column_create(column->name, value));
	}
	columns = apply_star_changes(scope, star, columns);
	*outputs = list_concat(*outputs, columns);
	if (!is_plain)
		return rows_select_list(columns);
	return relation != NULL ? psprintf("%s.*", text_identifier(relation->name)) : "*";
}

static Typed
translate_item(const Scope *scope, const Term *term)
{
	Typed value = translate_term(scope, term);

	return zone_checked(scope->tr, value, value.type);
}

static void
translate_items(Scope *scope, Rows *rows)
{
	AliasRule rule = scope->alias_rule;
	List *texts = NIL;
	ListCell *cell;

	if (scope->tr->dialect == DIALECT_SNOWFLAKE)
		scope->alias_rule = ALIASES_AFTER_GROUPED_COLUMNS;
	foreach (cell, scope->select->items)
	{
		const ItemTerm *item = lfirst(cell);
		const char *text;

		scope->alias_count = foreach_current_index(cell);
		scope->tr->request->line = Max(item->line, scope->select->line);
		if (item->value == NULL)
			text = expand_star(scope, item, &rows->columns);
		else
		{
			Typed value = translate_item(scope, item->value);
			Column *column = column_create(
				item->alias != NULL ? item->alias->value : default_name(scope, item->value), value);

			column->value = with_modifier(value);
			rows->columns = lappend(rows->columns, column);
			text = rows_select_list(list_make1(column));
		}
		if (*text != '\0')
			texts = lappend(texts, (char *) text_on_line(scope->tr->request->line, text));
	}
	scope->alias_rule = rule;
	scope->alias_count = list_length(scope->select->items);
	rows->text = text_join(texts, ", ");
}

/* PostgreSQL takes a bare constant for a position, or refuses it. */
static const char *
key_sql(Typed key)
{
	return text_flatten(key.constant != NULL ? cast_natively(key, key.type).sql
											 : with_known_type(key).sql);
}

static const char *
translate_groups(const Scope *scope, const List *outputs, const List *groups)
{
	List *texts = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, groups)
	{
		const Term *term = lfirst(cell);
		const char *text;

		if (term->kind == TERM_ROW)
			text =
				psprintf("%s(%s)", term->text, translate_groups(scope, outputs, term->arguments));
		else if (term->kind == TERM_NUMBER)
			text =
				key_sql(((Column *) list_nth(outputs, output_position(outputs, term) - 1))->bare);
		else
			text = key_sql(translate_item(scope, term));
		texts = lappend(texts, (char *) text_on_line(term->line, text));
	}
	return text_join(texts, ", ");
}

static const char *
group_by_all(const List *outputs)
{
	List *texts = NIL;
	ListCell *cell;

	foreach (cell, outputs)
	{
		const Column *column = lfirst(cell);

		if (!column->value.reads_many_rows)
			texts = lappend(texts, (char *) key_sql(column->bare));
	}
	return texts != NIL ? text_join(texts, ", ") : "()";
}

static void
add_condition(const Scope *scope, Rows *rows, const char *clause, const Term *condition)
{
	if (condition == NULL)
		return;
	scope->tr->request->line = condition->line;
	rows->tail = psprintf("%s %s %s", rows->tail, text_on_line(condition->line, clause),
						  translate_condition(scope, condition, clause));
}

/* In Snowflake, HAVING x after sum(x) AS x means the sum. */
static void
add_having(const Scope *select_scope, Rows *rows)
{
	Scope scope = *select_scope;

	if (scope.tr->dialect == DIALECT_SNOWFLAKE)
		scope.alias_rule = ALIASES_OF_AGGREGATES_FIRST;
	add_condition(&scope, rows, "HAVING", scope.select->having);
}

static int
position_of_value(const List *outputs, Typed key)
{
	ListCell *cell;

	foreach (cell, outputs)
	{
		if (text_equals(((Column *) lfirst(cell))->bare.sql, key.sql))
			return foreach_current_index(cell) + 1;
	}
	return 0;
}

/* Gives each key of ORDER BY its output column's position, or else 0 and an expression. */
static List *
translate_order(const Scope *select_scope, const List *outputs, List **positions)
{
	Scope scope = *select_scope;
	List *keys = NIL;
	ListCell *cell;

	scope.capture = NULL;
	scope.alias_rule =
		scope.tr->dialect == DIALECT_TRINO ? ALIASES_BEFORE_COLUMNS : ALIASES_AFTER_GROUPED_COLUMNS;
	foreach (cell, scope.select->order)
	{
		const SortTerm *term = lfirst(cell);
		int position = output_position(outputs, term->key);
		Typed key = position == 0 ? translate_term(&scope, term->key) : literal_null();

		if (position == 0)
			position = position_of_value(outputs, key);
		if (position == 0 && scope.select->is_distinct)
			refuse(scope.tr, "a key of ORDER BY that is not in the select list of DISTINCT");
		if (position == 0 && select_scope->capture != NULL)
			key = capture_value(select_scope->capture, key);
		*positions = lappend_int(*positions, position);
		keys = lappend(keys, sort_key_create(scope.tr, term, key));
	}
	return keys;
}

/*
 * QUALIFY becomes a WHERE on a subquery, which has extra columns for what the condition and the
 * sort keys need. A comparison is best left outside, where it lets the planner cut a ranking short.
 */
static List *
apply_qualify(const Scope *select_scope, Rows *rows, List **positions)
{
	Scope scope = *select_scope;
	Capture capture = {.prefix = "qualified.c",
					   .is_grouped = scope.select->groups != NIL || scope.select->groups_by_all};
	int count = list_length(rows->columns);
	const char *condition;
	List *keys;
	ListCell *cell;

	foreach (cell, rows->columns)
		capture.values = lappend(capture.values, &((Column *) lfirst(cell))->bare);
	scope.capture = &capture;
	scope.alias_rule = scope.tr->dialect == DIALECT_SNOWFLAKE ? ALIASES_AFTER_GROUPED_COLUMNS
															  : ALIASES_AFTER_COLUMNS;
	scope.reuses_outputs = true;
	scope.tr->request->line = scope.select->qualify->line;
	condition = translate_condition(&scope, scope.select->qualify, "QUALIFY");
	keys = translate_order(&scope, rows->columns, positions);

	for_each_from (cell, capture.values, count)
	{
		Typed value = *(Typed *) lfirst(cell);

		value.sql = text_flatten(value.sql);
		rows->columns = lappend(rows->columns, column_create("?column?", value));
		rows->text = psprintf("%s, %s", rows->text, value.sql);
	}
	rows->columns = list_truncate(rows_wrap(rows, "qualified"), count);
	rows->tail = psprintf("%s %s %s", rows->tail,
						  text_on_line(scope.select->qualify->line, "WHERE"), condition);
	return keys;
}

Rows *
translate_select(const Scope *outer, const QueryTerm *query)
{
	Translator *tr = outer->tr;
	Scope scope = {tr, outer, outer->ctes, .select = query, .many_row_calls = palloc0(sizeof(int))};
	Rows *rows = palloc(sizeof(Rows));
	List *positions = NIL;
	List *keys;

	*rows = (Rows){QUERY_SELECT, .head = "SELECT ", .tail = ""};
	scope.alias_rule = tr->dialect == DIALECT_SNOWFLAKE ? ALIASES_AFTER_COLUMNS : ALIASES_UNSEEN;
	scope.alias_count = list_length(query->items);
	if (query->from != NULL)
		rows->tail = psprintf(" %s %s", text_on_line(query->from->line, "FROM"),
							  translate_source(&scope, query->from));
	translate_items(&scope, rows);
	add_condition(&scope, rows, "WHERE", query->where);
	if (query->groups != NIL || query->groups_by_all)
		rows->tail =
			psprintf("%s GROUP BY %s", rows->tail,
					 query->groups_by_all ? group_by_all(rows->columns)
										  : translate_groups(&scope, rows->columns, query->groups));
	add_having(&scope, rows);

	keys = query->qualify != NULL ? apply_qualify(&scope, rows, &positions)
								  : translate_order(&scope, rows->columns, &positions);
	if (query->is_distinct)
		rows->head = "SELECT DISTINCT ";
	rows_sort(rows, keys, positions, !query->is_distinct);
	return rows;
}
