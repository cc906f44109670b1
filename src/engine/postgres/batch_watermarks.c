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
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"

#include "dialect/tokens.h"
#include "engine/postgres/postgres_batch.h"

typedef struct Search
{
	Engine *engine;
	const RelationName *table;
	const char *sql;
	Watermarks *found;
	List *bounds; /* SubLink */
	List *maxima; /* where max() is called, for each of the found columns */

	/* Where the walk is. */
	bool reads_table;
	bool is_in_comparison;
	int maxima_seen;
} Search;

typedef struct Bound
{
	Search *search;
	const char *subquery;
	const char *constant; /* NULL if it cannot be replaced */
} Bound;

static bool
is_name(const List *qualified_name, const char *name)
{
	return strcmp(strVal(llast(qualified_name)), name) == 0;
}

static bool
reads_only_table(const SelectStmt *select, const RelationName *table)
{
	const RangeVar *from;

	if (list_length(select->fromClause) != 1 || !IsA(linitial(select->fromClause), RangeVar))
		return false;
	from = linitial(select->fromClause);
	return from->schemaname != NULL && strcmp(from->schemaname, table->schema) == 0 &&
		   strcmp(from->relname, table->identifier) == 0;
}

static bool
is_range_comparison(const A_Expr *expression)
{
	return expression->kind == AEXPR_BETWEEN ||
		   (expression->kind == AEXPR_OP &&
			(is_name(expression->name, ">") || is_name(expression->name, ">=")));
}

static void
note_maximum(Search *search, const FuncCall *call)
{
	const ColumnRef *argument;

	if (!search->reads_table || !is_name(call->funcname, "max") || list_length(call->args) != 1 ||
		call->over != NULL)
		return;
	search->maxima_seen++;
	argument = linitial(call->args);
	if (IsA(argument, ColumnRef) && IsA(llast(argument->fields), String))
	{
		search->found->columns = lappend(search->found->columns, strVal(llast(argument->fields)));
		search->maxima = lappend_int(search->maxima, call->location);
	}
}

static bool
walk(Node *node, void *context)
{
	Search *search = context;
	Search before = *search;

	if (node == NULL)
		return false;
	if (IsA(node, SelectStmt))
	{
		search->reads_table = reads_only_table((SelectStmt *) node, search->table);
		search->is_in_comparison = false;
	}
	else if (IsA(node, A_Expr))
		search->is_in_comparison |= is_range_comparison((A_Expr *) node);
	else if (IsA(node, FuncCall))
		note_maximum(search, (FuncCall *) node);

	raw_expression_tree_walker(node, walk, search);

	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXPR_SUBLINK &&
		before.is_in_comparison && search->maxima_seen > before.maxima_seen &&
		reads_only_table((SelectStmt *) ((SubLink *) node)->subselect, search->table))
		search->bounds = lappend(before.bounds, node);
	search->reads_table = before.reads_table;
	search->is_in_comparison = before.is_in_comparison;
	return false;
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
 * then has one value for the whole statement, unless it is volatile. Further
 * subqueries could mean the outer query's CTEs. Only types whose text is exact
 * and needs no collation become constants.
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

/* A day's grace, since a time without a zone may be local to anywhere. */
static void
check_for_future(void *arg)
{
	const Bound *bound = arg;
	const Value *rows =
		postgres_fetch("SELECT pg_catalog.to_json(b) #>> '{}' FROM (SELECT %s AS b) s "
					   "WHERE b > pg_catalog.now() + interval '1 day'",
					   bound->constant != NULL ? bound->constant : bound->subquery)
			->rows;

	if (rows->list.count > 0)
		bound->search->found->future_start = value_str(result_cell(rows, 0, 0));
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

static int
compare_locations(const ListCell *left, const ListCell *right)
{
	return ((const SubLink *) lfirst(left))->location - ((const SubLink *) lfirst(right))->location;
}

/* What cannot be evaluated stays as it is, for the model itself to fail on or not. */
static char *
replace_bounds(Search *search)
{
	StringInfoData query;
	int copied = 0;
	ListCell *cell;

	initStringInfo(&query);
	list_sort(search->bounds, compare_locations);
	foreach (cell, search->bounds)
	{
		int start = lfirst_node(SubLink, cell)->location;
		int length = parenthesized_length(search->sql + start);
		Bound bound = {.search = search, .subquery = pnstrdup(search->sql + start, length)};

		if (start < copied || transaction_try(evaluate_bound, &bound) != NULL ||
			bound.constant == NULL)
			continue;
		transaction_try(check_for_future, &bound);
		appendBinaryStringInfo(&query, search->sql + copied, start - copied);
		appendStringInfo(&query, "(%s", bound.constant);
		for (const char *at = bound.subquery; (at = strchr(at, '\n')) != NULL; at++)
			appendStringInfoChar(&query, '\n');
		appendStringInfoChar(&query, ')');
		copied = start + length;
	}
	appendStringInfoString(&query, search->sql + copied);
	return copied > 0 ? query.data : NULL;
}

/* Where the bound is worked out in another way, the maximum itself stands for it. */
static void
check_maxima_for_future(Search *search)
{
	const char *table = engine_quote_relation(search->engine, search->table);
	ListCell *cell;

	foreach (cell, search->found->columns)
	{
		Bound bound = {.search = search};

		bound.subquery =
			psprintf("(SELECT pg_catalog.max(%s) FROM %s)", quote_identifier(lfirst(cell)), table);
		transaction_try(check_for_future, &bound);
	}
}

Watermarks *
postgres_find_watermarks(Engine *engine, const char *query, const RelationName *table,
						 bool should_evaluate)
{
	const Statement *statement = postgres_parse_query(engine, query);
	Watermarks *found = palloc0(sizeof(Watermarks));
	Search search = {.engine = engine, .table = table, .sql = statement->sql, .found = found};

	walk(statement->tree, &search);
	if (should_evaluate)
		found->query = replace_bounds(&search);
	if (should_evaluate && found->query == NULL)
		check_maxima_for_future(&search);
	if (found->query == NULL)
		found->query = query;
	return found;
}

const char *
postgres_rewind(Engine *engine, const char *query, const RelationName *table, const char *column,
				const char *limit)
{
	const Statement *statement = postgres_parse_query(engine, query);
	Search search = {.engine = engine, .table = table, .found = palloc0(sizeof(Watermarks))};
	const char *sql = statement->sql;
	Bitmapset *starts = NULL;
	StringInfoData rewound;
	int copied = 0;
	ListCell *name;
	ListCell *location;

	walk(statement->tree, &search);
	forboth (name, search.found->columns, location, search.maxima)
	{
		if (strcmp(lfirst(name), column) != 0)
			return NULL;
		starts = bms_add_member(starts, lfirst_int(location));
	}
	initStringInfo(&rewound);
	for (int start = -1; (start = bms_next_member(starts, start)) >= 0;)
	{
		int length = call_length(sql + start);

		appendStringInfo(&rewound, "%.*sleast(%.*s, %s)", start - copied, sql + copied, length,
						 sql + start, limit);
		copied = start + length;
	}
	return copied > 0 ? psprintf("%s%s", rewound.data, sql + copied) : NULL;
}
