/*
 * Turns a SELECT with QUALIFY into a filter on a subquery:
 *
 *   SELECT [DISTINCT] c1 AS a, c2 AS b
 *   FROM (SELECT a, b, hoisted FROM ...) AS qualified (c1, c2, c3)
 *   WHERE ... ORDER BY ...
 *
 * What the outer clauses need from the inner scope is hoisted into extra columns.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "dialect/calls.h"
#include "dialect/select.h"

typedef struct Qualify
{
	Rewrite rewrite;
	Select *select;
	Node *predicate;

	Span distinct; /* with its ON list */
	Span items;
	Span source; /* from FROM up to QUALIFY */
	Span condition;
	Span order; /* with ORDER BY */
} Qualify;

/* The state of writing one Qualify once. */
typedef struct Plan
{
	Translation *tr;
	const Qualify *qualify;
	List *hoisted;	   /* the expressions of the extra columns, as String nodes */
	List *substituted; /* the indexes of tokens */
} Plan;

static void
substitute(Plan *plan, Span span, const char *text)
{
	plan->tr->marks[span.first].substitute = text;
	plan->tr->marks[span.first].substitute_end = span.end;
	plan->substituted = lappend_int(plan->substituted, span.first);
}

static void
refer_to_column(Plan *plan, Span span, int number)
{
	substitute(plan, span, psprintf("qualified.c%d", number));
}

static Span
reference_span(const Translation *tr, const ColumnRef *reference)
{
	int first = translation_token_at(tr, reference->location);

	return (Span){first, first + 2 * list_length(reference->fields) - 1};
}

/* A select-list item without its alias. */
static Span
item_span(const Translation *tr, const ResTarget *item)
{
	Span span = {.first = translation_token_at(tr, item->location)};

	span.end = translation_expression_end(tr, span.first);
	if (item->name)
		span.end -= sql_token_is(&tr->tokens[span.end - 2], "as") ? 2 : 1;
	return span;
}

/* Columns are numbered from 1, and 0 is none. */
static int
column_named(const Select *select, Node *name)
{
	ListCell *cell;

	foreach (cell, select->columns)
	{
		if (IsA(name, String) && strcmp(((OutputColumn *) lfirst(cell))->name, strVal(name)) == 0)
			return foreach_current_index(cell) + 1;
	}
	return 0;
}

static const ResTarget *
item_of(const Select *select, int column)
{
	return ((OutputColumn *) list_nth(select->columns, column - 1))->item;
}

/* As in Snowflake, a column of FROM wins over an alias of the same name. */
static int
aliased_column(const Select *select, const ColumnRef *reference)
{
	Node *name = linitial(reference->fields);
	int column = list_length(reference->fields) == 1 ? column_named(select, name) : 0;

	if (column == 0 || item_of(select, column)->name == NULL || list_member(select->inputs, name))
		return 0;
	return column;
}

static bool
is_reference(const Translation *tr, const Node *node)
{
	return IsA(node, ColumnRef) && !tr->marks[reference_span(tr, (ColumnRef *) node).first].is_unit;
}

/* Inside the subquery an alias means nothing, so its expression takes its place. */
static bool
expand_aliases(Node *node, void *context)
{
	Plan *plan = context;
	const Select *select = plan->qualify->select;
	int column;

	if (node == NULL || IsA(node, SelectStmt))
		return false;
	if (!is_reference(plan->tr, node))
		return raw_expression_tree_walker(node, expand_aliases, plan);

	column = aliased_column(select, (ColumnRef *) node);
	if (column > 0)
		substitute(
			plan, reference_span(plan->tr, (ColumnRef *) node),
			psprintf("(%s)", output_flat(plan->tr, item_span(plan->tr, item_of(select, column)))));
	return false;
}

static void
hoist(Plan *plan, Node *node, Span span)
{
	int column = list_length(plan->qualify->select->columns) + 1;
	String *text;
	ListCell *cell;

	expand_aliases(node, plan);
	text = makeString(output_flat(plan->tr, span));

	/* DISTINCT ON and ORDER BY must name the same column for the same expression. */
	plan->hoisted = list_append_unique(plan->hoisted, text);
	foreach (cell, plan->hoisted)
	{
		if (equal(lfirst(cell), text))
			refer_to_column(plan, span, column + foreach_current_index(cell));
	}
}

/*
 * A subquery may refer to the inner scope, and a column may be part of a
 * grouped expression. Then the condition cannot be taken apart.
 */
static bool
needs_inner_scope(Node *node, void *context)
{
	Plan *plan = context;
	const Select *select = plan->qualify->select;

	if (node == NULL || call_reads_many_rows(plan->tr, node))
		return false;
	if (is_reference(plan->tr, node))
		return select->node->groupClause != NIL && aliased_column(select, (ColumnRef *) node) == 0;
	return IsA(node, SubLink) || IsA(node, GroupingFunc) ||
		   raw_expression_tree_walker(node, needs_inner_scope, plan);
}

static bool
hoist_operands(Node *node, void *context)
{
	Plan *plan = context;

	if (node == NULL)
		return false;
	if (call_reads_many_rows(plan->tr, node))
		hoist(plan, node, call_span(plan->tr, (FuncCall *) node));
	else if (is_reference(plan->tr, node))
	{
		Span span = reference_span(plan->tr, (ColumnRef *) node);
		int column = aliased_column(plan->qualify->select, (ColumnRef *) node);

		if (column > 0)
			refer_to_column(plan, span, column);
		else
			hoist(plan, node, span);
	}
	else
		raw_expression_tree_walker(node, hoist_operands, plan);
	return false;
}

/* A comparison is best left outside, where it lets the planner cut a ranking short. */
static void
plan_condition(Plan *plan)
{
	const Qualify *qualify = plan->qualify;

	if (needs_inner_scope(qualify->predicate, plan))
		hoist(plan, qualify->predicate, qualify->condition);
	else
		hoist_operands(qualify->predicate, plan);
}

/* The output column that a sort key means, by ORDER BY's rules, or 0. */
static int
key_column(const Select *select, Node *key)
{
	int column = 0;
	ListCell *cell;

	foreach (cell, select->columns)
	{
		if (column == 0 && equal(((OutputColumn *) lfirst(cell))->item->val, key))
			column = foreach_current_index(cell) + 1;
	}
	if (IsA(key, ColumnRef))
	{
		List *fields = ((ColumnRef *) key)->fields;
		int named = column_named(select, llast(fields));

		/* With plain DISTINCT, t.a can only be an output column. */
		if (named > 0 && (list_length(fields) == 1 ||
						  (column == 0 && list_member_ptr(select->node->distinctClause, NULL))))
			column = named;
	}
	return column;
}

/* A sort key without its direction. */
static Span
key_span(const Translation *tr, int first, const SortBy *sort)
{
	Span span = {first, translation_expression_end(tr, first)};

	if (sort->sortby_nulls != SORTBY_NULLS_DEFAULT)
		span.end -= 2;
	if (sort->sortby_dir == SORTBY_USING)
		span.end = translation_find_word(tr, span, "using");
	else if (sort->sortby_dir != SORTBY_DEFAULT)
		span.end--;
	return span;
}

/* The keys of ORDER BY or of DISTINCT ON. A constant is a position, and stays. */
static void
plan_keys(Plan *plan, const List *keys, int first)
{
	ListCell *cell;

	foreach (cell, keys)
	{
		Node *key = lfirst(cell);
		Span span = {first, translation_expression_end(plan->tr, first)};
		int column;

		first = span.end + 1;
		if (IsA(key, SortBy))
		{
			span = key_span(plan->tr, span.first, (SortBy *) key);
			key = ((SortBy *) key)->node;
		}
		if (IsA(key, A_Const))
			continue;
		column = key_column(plan->qualify->select, key);
		if (column > 0)
			substitute(plan, span, psprintf("%d", column));
		else
			hoist(plan, key, span);
	}
}

static void
write_outer_items(Translation *tr, const Select *select)
{
	ListCell *cell;

	foreach (cell, select->columns)
	{
		const OutputColumn *column = lfirst(cell);

		output_text(tr, foreach_current_index(cell) > 0 ? ", " : " ");

		/* A subquery would make NULL or '1' text, before a UNION or INSERT could give it a type. */
		if (IsA(column->item->val, A_Const))
			output_text(tr, "%s", output_flat(tr, item_span(tr, column->item)));
		else
			output_text(tr, "qualified.c%d", foreach_current_index(cell) + 1);
		output_text(tr, " AS %s", quote_identifier(column->name));
	}
}

static void
write_subquery(Translation *tr, const Plan *plan)
{
	int columns = list_length(plan->qualify->select->columns) + list_length(plan->hoisted);
	ListCell *cell;

	output_template(tr, "(SELECT $1", &plan->qualify->items);
	foreach (cell, plan->hoisted)
		output_text(tr, ", %s", strVal(lfirst(cell)));
	output_template(tr, " $1) AS qualified (c1", &plan->qualify->source);
	for (int i = 2; i <= columns; i++)
		output_text(tr, ", c%d", i);
	output_text(tr, ")");
}

static void
write_qualify(Translation *tr, Rewrite *rewrite)
{
	const Qualify *qualify = (Qualify *) rewrite;
	const SelectStmt *node = qualify->select->node;
	Span parts[] = {qualify->items, qualify->source, qualify->condition, qualify->order};
	Plan plan = {tr, qualify};
	ListCell *cell;

	if (!qualify->select->scope.answered)
	{
		output_template(tr, "SELECT $1 $2 ", parts);
		output_text(tr, "%s $%d)", tr->marks[qualify->source.end].mask,
					probe_insist(tr, &qualify->select->scope, "QUALIFY"));
		return;
	}

	plan_condition(&plan);
	if (qualify->distinct.end > qualify->distinct.first + 1)
		plan_keys(&plan, node->distinctClause, qualify->distinct.first + 3);
	if (qualify->order.end > qualify->order.first)
		plan_keys(&plan, node->sortClause, qualify->order.first + 2);

	output_template(tr, "SELECT $1", &qualify->distinct);
	write_outer_items(tr, qualify->select);
	output_text(tr, " FROM ");
	write_subquery(tr, &plan);
	output_template(tr, " WHERE $3 $4", parts);

	foreach (cell, plan.substituted)
		tr->marks[lfirst_int(cell)].substitute = NULL;
}

/* Where a list of this many expressions ends. */
static int
list_end(const Translation *tr, int first, int length)
{
	for (int i = 1; i < length; i++)
		first = translation_expression_end(tr, first) + 1;
	return translation_expression_end(tr, first);
}

/* The last window of a SELECT may be the mask of a QUALIFY clause. */
void
qualify_mark(Translation *tr, Select *select, const WindowDef *mask)
{
	const SelectStmt *node = select->node;
	int keyword = translation_token_at(tr, mask->location);
	int start;
	int items;
	int order;
	Qualify *qualify;

	if (!translation_is_qualify(tr, keyword))
		return;
	if (node->targetList == NIL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("SELECT with QUALIFY must have a select list"));
	items = translation_token_at(tr, linitial_node(ResTarget, node->targetList)->location);
	start = translation_select_start(tr, items);
	order = translation_expression_end(tr, keyword + 1);

	qualify = palloc(sizeof(Qualify));
	qualify->select = select;
	qualify->predicate = linitial(mask->partitionClause);
	qualify->distinct = (Span){start + 1, items};
	qualify->items = (Span){items, list_end(tr, items, list_length(node->targetList))};
	qualify->source = (Span){qualify->items.end, keyword};
	qualify->condition = (Span){keyword + 1, order};
	qualify->order = (Span){order, order};

	/* After the last branch of a set operation, ORDER BY is not the branch's. */
	if (node->sortClause != NIL && sql_token_is(&tr->tokens[order], "order"))
		qualify->order.end = list_end(tr, order + 2, list_length(node->sortClause));

	qualify->rewrite = (Rewrite){{start, qualify->order.end}, write_qualify};
	tr->marks[start].rewrite = &qualify->rewrite;
}
