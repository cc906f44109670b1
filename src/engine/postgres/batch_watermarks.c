/*
 * Finds where an incremental model resumes, as in
 * "where day >= (select max(day) - 2 from this)".
 *
 * The planner knows nothing of a subquery's value: it expects a third of the
 * history, and keeps every partition. So such a bound is evaluated first, and
 * takes the subquery's place as a constant.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dialect/tokens.h"
#include "engine/postgres/postgres_batch.h"

/* One place where the query asks its table for the latest value of a column. */
typedef struct Mark
{
	const char *column;
	const RangeVar *table;
	int call; /* where max() is called on just that column, or -1 */
} Mark;

typedef struct Search
{
	const RelationName *table;
	const char *sql;
	Watermarks *found;
	List *marks;
	List *bounds;	  /* SubLink */
	List *long_names; /* ColumnRef, with the table's schema and name */

	/* Where the walk is. */
	List *ctes;			   /* the innermost last */
	const RangeVar *input; /* the table, if it is all that this SELECT reads */
	bool is_in_comparison;
} Search;

/* Text that takes the place of part of the query. */
typedef struct Edit
{
	int start;
	int length;
	const char *text;
} Edit;

/* How a column's type writes days, as SQL. */
typedef struct DayNotation
{
	const char *day;   /* the date of "value", or null if it has none */
	const char *start; /* the least value on "days.day" */
} DayNotation;

typedef struct DayQuestion
{
	const char *query;
	List *days;
} DayQuestion;

typedef struct Bound
{
	const char *subquery;
	const char *constant; /* NULL if it cannot be replaced */
} Bound;

static bool
is_name(const List *qualified_name, const char *name)
{
	return strcmp(strVal(llast(qualified_name)), name) == 0;
}

static bool
is_table(const char *schema, const char *name, const RelationName *table)
{
	return schema != NULL && strcmp(schema, table->schema) == 0 &&
		   strcmp(name, table->identifier) == 0;
}

static List *
with_ctes_of(const List *ctes, const SelectStmt *select)
{
	return list_concat_copy(ctes, select->withClause != NULL ? select->withClause->ctes : NIL);
}

/* The table, if it is all that the query reads, perhaps through subqueries and CTEs; or NULL. */
static const RangeVar *
sole_input(const Node *query, const List *ctes, const RelationName *table)
{
	const SelectStmt *select = (const SelectStmt *) query;
	const RangeVar *from;

	check_stack_depth();
	if (!IsA(query, SelectStmt) || list_length(select->fromClause) != 1)
		return NULL;
	ctes = with_ctes_of(ctes, select);
	from = linitial(select->fromClause);
	if (IsA(from, RangeSubselect))
		return sole_input(((const RangeSubselect *) from)->subquery, ctes, table);
	if (!IsA(from, RangeVar))
		return NULL;
	for (int i = list_length(ctes) - 1; i >= 0 && from->schemaname == NULL; i--)
	{
		const CommonTableExpr *cte = list_nth(ctes, i);

		if (strcmp(cte->ctename, from->relname) == 0)
			return sole_input(cte->ctequery, list_truncate(list_copy(ctes), i), table);
	}
	return is_table(from->schemaname, from->relname, table) ? from : NULL;
}

static bool
names_other_relation(Node *node, void *table)
{
	const RangeVar *relation = (const RangeVar *) node;

	if (node != NULL && IsA(node, RangeVar))
		return !is_table(relation->schemaname, relation->relname, table);
	return raw_expression_tree_walker(node, names_other_relation, table);
}

/* NULL if the node is not a column. */
static char *
column_name(const Node *node)
{
	const List *fields = node != NULL && IsA(node, ColumnRef) ? ((ColumnRef *) node)->fields : NIL;

	return fields != NIL && IsA(llast(fields), String) ? strVal(llast(fields)) : NULL;
}

static bool
collect_columns(Node *node, void *context)
{
	List **names = context;

	if (column_name(node) != NULL)
		*names = lappend(*names, column_name(node));
	return node != NULL && !IsA(node, SelectStmt) &&
		   raw_expression_tree_walker(node, collect_columns, context);
}

static void
note_latest(Search *search, Node *expression, int call)
{
	List *names = NIL;
	ListCell *cell;

	if (column_name(expression) != NULL)
		search->found->columns = lappend(search->found->columns, column_name(expression));
	collect_columns(expression, &names);
	foreach (cell, names)
	{
		Mark *mark = palloc(sizeof(Mark));

		*mark = (Mark){lfirst(cell), search->input, column_name(expression) != NULL ? call : -1};
		search->marks = lappend(search->marks, mark);
		search->found->inputs = lappend(search->found->inputs, lfirst(cell));
	}
}

static void
enter_select(Search *search, const SelectStmt *select)
{
	const SortBy *order = select->sortClause != NIL ? linitial(select->sortClause) : NULL;

	search->input = sole_input((const Node *) select, search->ctes, search->table);
	search->ctes = with_ctes_of(search->ctes, select);
	search->is_in_comparison = false;
	if (search->input != NULL && select->limitCount != NULL && order != NULL &&
		order->sortby_dir == SORTBY_DESC)
		note_latest(search, order->node, -1);
}

static void
enter_operator(Search *search, const A_Expr *expression)
{
	const List *name = expression->name;
	bool is_plain = expression->kind == AEXPR_OP;

	if (expression->kind == AEXPR_BETWEEN ||
		(is_plain && (is_name(name, ">") || is_name(name, ">="))))
	{
		search->is_in_comparison = true;
		collect_columns(expression->lexpr, &search->found->bounded);
	}
	else if (is_plain && (is_name(name, "<") || is_name(name, "<=")))
		collect_columns(expression->rexpr, &search->found->bounded);
}

static void
enter_call(Search *search, const FuncCall *call)
{
	if (search->input != NULL && is_name(call->funcname, "max") && list_length(call->args) == 1 &&
		call->over == NULL)
		note_latest(search, linitial(call->args), call->location);
}

static void
enter_column(Search *search, ColumnRef *column)
{
	int table = list_length(column->fields) - 2;

	if (table > 0 && is_table(strVal(list_nth(column->fields, table - 1)),
							  strVal(list_nth(column->fields, table)), search->table))
		search->long_names = lappend(search->long_names, column);
}

static bool
walk(Node *node, void *context)
{
	Search *search = context;
	Search before = *search;
	int marks_before = list_length(search->marks);

	if (node == NULL)
		return false;
	if (IsA(node, SelectStmt))
		enter_select(search, (SelectStmt *) node);
	else if (IsA(node, A_Expr))
		enter_operator(search, (A_Expr *) node);
	else if (IsA(node, FuncCall))
		enter_call(search, (FuncCall *) node);
	else if (IsA(node, ColumnRef))
		enter_column(search, (ColumnRef *) node);

	raw_expression_tree_walker(node, walk, search);

	/* Another name could mean one of the outer query's CTEs. */
	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXPR_SUBLINK &&
		before.is_in_comparison && list_length(search->marks) > marks_before &&
		!names_other_relation(((SubLink *) node)->subselect,
							  unconstify(RelationName *, search->table)))
		search->bounds = lappend(search->bounds, node);
	search->ctes = before.ctes;
	search->input = before.input;
	search->is_in_comparison = before.is_in_comparison;
	return false;
}

static Search
search_query(Engine *engine, const char *query, const RelationName *table)
{
	const Statement *statement = postgres_parse_query(engine, query);
	Search search = {.table = table, .sql = statement->sql, .found = palloc0(sizeof(Watermarks))};

	walk(statement->tree, &search);
	return search;
}

static List *
add_edit(List *edits, int start, int length, const char *text)
{
	Edit *edit = palloc(sizeof(Edit));

	*edit = (Edit){start, length, text};
	return lappend(edits, edit);
}

static int
compare_starts(const ListCell *left, const ListCell *right)
{
	return ((const Edit *) lfirst(left))->start - ((const Edit *) lfirst(right))->start;
}

/* Of two edits that overlap, the first is made. Every line keeps its number. */
static char *
apply_edits(const char *sql, List *edits)
{
	StringInfoData edited;
	int copied = 0;
	ListCell *cell;

	initStringInfo(&edited);
	list_sort(edits, compare_starts);
	foreach (cell, edits)
	{
		const Edit *edit = lfirst(cell);
		int lost_lines = sql_count_newlines(sql + edit->start, edit->length) -
						 sql_count_newlines(edit->text, (int) strlen(edit->text));

		if (edit->start < copied)
			continue;
		appendStringInfo(&edited, "%.*s%s", edit->start - copied, sql + copied, edit->text);
		for (; lost_lines > 0; lost_lines--)
			appendStringInfoChar(&edited, '\n');
		copied = edit->start + edit->length;
	}
	appendStringInfoString(&edited, sql + copied);
	return edited.data;
}

/* Where a part of the dotted name that sql starts with lies; the first is part 0. */
static SqlToken
name_part(const char *sql, int part)
{
	int count;
	const SqlToken *tokens = sql_tokenize(sql, &count);

	return tokens[Min(part * 2, count)];
}

/* The length of the parenthesized text that sql starts with. */
static int
parenthesized_length(const char *sql)
{
	int count;
	const SqlToken *tokens = sql_tokenize(sql, &count);

	return tokens[tokens[0].partner].end;
}

/* The length of the aggregate call that sql starts with, and of its FILTER clause. */
static int
call_length(const char *sql)
{
	int count;
	const SqlToken *tokens = sql_tokenize(sql, &count);
	int last = 0;

	while (!sql_token_is_symbol(&tokens[last], '('))
		last++;
	last = tokens[last].partner;
	if (sql_token_is(&tokens[last + 1], "filter") && sql_token_is_symbol(&tokens[last + 2], '('))
		last = tokens[last + 2].partner;
	return tokens[last].end;
}

/*
 * A subquery that passes analysis by itself refers to nothing around it. It
 * then has one value for the whole statement, unless it is volatile. Only types
 * whose text is exact and needs no collation become constants.
 */
static bool
is_constant(const Query *query)
{
	Oid type = query->targetList != NIL
				   ? exprType((Node *) linitial_node(TargetEntry, query->targetList)->expr)
				   : InvalidOid;

	return list_length(query->targetList) == 1 && query->hasAggs && !query->hasSubLinks &&
		   !query->hasTargetSRFs && query->groupClause == NIL && query->groupingSets == NIL &&
		   query->cteList == NIL && !contain_volatile_functions((Node *) query) &&
		   (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == INT2OID ||
			type == INT4OID || type == INT8OID || type == NUMERICOID);
}

/* JSON's spelling of a time does not depend on DateStyle. */
static void
evaluate_bound(void *arg)
{
	Bound *bound = arg;
	const QueryResult *result;
	const Value *text;

	if (!is_constant(statement_analyze(statement_parse(bound->subquery))))
		return;
	result = postgres_fetch("SELECT pg_catalog.to_json(b) #>> '{}', b FROM (SELECT %s AS b) s",
							bound->subquery);
	text = result_cell(result->rows, 0, 0);
	bound->constant = psprintf(
		"CAST(%s AS %s)", value_is_missing(text) ? "NULL" : quote_literal_cstr(value_str(text)),
		((const ColumnInfo *) lsecond(result->columns))->type);
}

/* What cannot be evaluated stays as it is, for the model itself to fail on or not. */
static List *
evaluate_bounds(const Search *search)
{
	List *edits = NIL;
	ListCell *cell;

	foreach (cell, search->bounds)
	{
		int start = lfirst_node(SubLink, cell)->location;
		int length = parenthesized_length(search->sql + start);
		Bound bound = {.subquery = pnstrdup(search->sql + start, length)};

		if (batch_ask(evaluate_bound, &bound) && bound.constant != NULL)
			edits = add_edit(edits, start, length, psprintf("(%s)", bound.constant));
	}
	return edits;
}

Watermarks *
postgres_find_watermarks(Engine *engine, const char *query, const RelationName *table,
						 bool should_evaluate)
{
	Search search = search_query(engine, query, table);
	List *edits = should_evaluate ? evaluate_bounds(&search) : NIL;

	search.found->query = edits != NIL ? apply_edits(search.sql, edits) : query;
	return search.found;
}

static DayNotation
notation_of(Oid relid, const char *column)
{
	Oid type = getBaseType(get_atttype(relid, get_attnum(relid, column)));

	if (type == INT4OID || type == INT8OID)
		return (DayNotation){"CAST(substring(CAST(value AS text) FROM '^[0-9]{8}$') AS date)",
							 "CAST(pg_catalog.to_char(days.day, 'YYYYMMDD') AS integer)"};
	if (type == TEXTOID || type == VARCHAROID)
		return (DayNotation){"CAST(substring(value FROM '^[0-9]{4}-[0-9]{2}-[0-9]{2}') AS date)",
							 "pg_catalog.to_char(days.day, 'YYYY-MM-DD')"};
	if (type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
		return (DayNotation){"CAST(value AS date)", "days.day"};
	return (DayNotation){0};
}

/* Days are kept to the years 1 to 9999, so that infinity is a day like any other. */
static void
fetch_days(void *arg)
{
	DayQuestion *question = arg;
	const Value *rows =
		postgres_fetch("SELECT DISTINCT least(greatest(day, '0001-01-01'), '9999-12-31') - "
					   "date '2000-01-01' FROM (%s) AS latest (day) "
					   "WHERE day IS NOT NULL ORDER BY 1 DESC",
					   question->query)
			->rows;

	for (int i = 0; i < rows->list.count; i++)
		question->days = lappend_int(question->days, (DateADT) result_cell(rows, i, 0)->integer);
}

/* With an index, one probe for each day. */
List *
postgres_latest_days(Engine *engine, const RelationName *table, const char *column, int count)
{
	Oid relid = postgres_relation_oid(table);
	DayNotation notation = notation_of(relid, column);
	const char *from = postgres_relation_sql(relid);
	const char *name = quote_identifier(column);
	const char *latest;
	DayQuestion question = {0};

	if (notation.day == NULL)
		return NIL;
	latest = psprintf("SELECT %s FROM (SELECT max(t.%s) FROM %s AS t", notation.day, name, from);
	if (count == 1 || postgres_has_index(relid, list_make1(unconstify(char *, column))))
		question.query = psprintf(
			"WITH RECURSIVE days (day) AS (%s) AS m (value) UNION ALL SELECT (%s WHERE t.%s < %s) "
			"AS m (value)) FROM days WHERE day IS NOT NULL) TABLE days LIMIT %d",
			latest, latest, name, notation.start, count);
	else
		question.query = psprintf("SELECT DISTINCT %s FROM (SELECT %s FROM %s) AS t (value) "
								  "ORDER BY 1 DESC NULLS LAST LIMIT %d",
								  notation.day, name, from, count);
	return batch_ask(fetch_days, &question) ? question.days : NIL;
}

/* By a subquery, as max() with a FILTER could not use the index. */
const char *
postgres_hide_strays(Engine *engine, const char *query, const RelationName *table,
					 const Strays *strays)
{
	Search search = search_query(engine, query, table);
	List *edits = NIL;
	ListCell *cell;

	foreach (cell, search.marks)
	{
		const RangeVar *from = ((const Mark *) lfirst(cell))->table;
		const char *name = search.sql + from->location;
		int length = name_part(name, from->catalogname != NULL ? 2 : 1).end;
		char *rest =
			psprintf("(SELECT * FROM %.*s WHERE %s IS NOT TRUE)", length, name, strays->condition);

		if (from->alias == NULL)
			rest = psprintf("%s AS %s", rest, quote_identifier(from->relname));
		if (from->inh)
			edits = add_edit(edits, from->location, length, rest);
	}

	/* schema.table.column cannot refer to a subquery, but table.column can. */
	foreach (cell, search.long_names)
	{
		const ColumnRef *column = lfirst(cell);
		SqlToken kept = name_part(search.sql + column->location, list_length(column->fields) - 2);

		edits = add_edit(edits, column->location, kept.start, "");
	}
	return apply_edits(search.sql, edits);
}

const char *
postgres_rewind(Engine *engine, const char *query, const RelationName *table, const char *column,
				const char *limit)
{
	Search search = search_query(engine, query, table);
	List *edits = NIL;
	ListCell *cell;

	foreach (cell, search.marks)
	{
		const Mark *mark = lfirst(cell);
		int length;

		if (mark->call < 0 || strcmp(mark->column, column) != 0)
			return NULL;
		length = call_length(search.sql + mark->call);
		edits = add_edit(edits, mark->call, length,
						 psprintf("least(%.*s, %s)", length, search.sql + mark->call, limit));
	}
	return edits != NIL ? apply_edits(search.sql, edits) : NULL;
}
