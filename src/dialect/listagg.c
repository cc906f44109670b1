/* listagg, as an aggregate and as a window function. */
#include "postgres.h"

#include "dialect/calls.h"

/* A call's optional parts. Those that it lacks are empty. */
typedef struct Clauses
{
	bool distinct;
	bool on_overflow;
	Span order; /* ORDER BY ..., from WITHIN GROUP */
	Span filter;
	Span window; /* a name, or what is in OVER's parentheses */
} Clauses;

/* PostgreSQL has no DISTINCT in window functions, and no subquery can hold their result. */
static const Helper distinct_elements = {
	"distinct_elements",
	"anyarray",
	"anyarray",
	"IMMUTABLE STRICT PARALLEL SAFE",
	"BEGIN RETURN ARRAY(SELECT element FROM unnest($1) WITH ORDINALITY AS e (element, place) "
	"GROUP BY element ORDER BY min(place)); END",
};

static Clauses
find_clauses(const Translation *tr, const Call *call)
{
	const SqlToken *tokens = tr->tokens;
	int open = call->rewrite.span.first + 1;
	int next = sql_token_skip(tokens, open);
	Clauses clauses = {
		.distinct = sql_token_is(&tokens[open + 1], "distinct"),
		.on_overflow = call->arguments[list_length(call->node->args) - 1].end < next - 1,
	};

	if (call->node->agg_within_group)
	{
		clauses.order = (Span){next + 3, tokens[next + 2].partner};
		next = clauses.order.end + 1;
	}
	if (call->node->agg_filter)
	{
		clauses.filter = (Span){next, sql_token_skip(tokens, next + 1)};
		next = clauses.filter.end;
	}
	if (call->node->over && call->node->over->name)
		clauses.window = (Span){next + 1, next + 2};
	else if (call->node->over)
		clauses.window = (Span){next + 2, tokens[next + 1].partner};
	return clauses;
}

/* An aggregate over a window cannot sort its input, so the window does. */
static void
write_window(Translation *tr, const Call *call, const Clauses *clauses)
{
	const WindowDef *window = call->node->over;
	Span parts[] = {clauses->window, clauses->order};

	if (!call->node->agg_within_group)
		output_template(tr, window->name ? " OVER $1" : " OVER ($1)", parts);
	else if (window->orderClause == NIL && !(window->frameOptions & FRAMEOPTION_NONDEFAULT))
		output_template(
			tr, " OVER ($1 $2 ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)", parts);
	else
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("listagg with WITHIN GROUP cannot have an order or a frame in OVER"),
				errdetail("The call is on line %d of the statement.",
						  tr->tokens[call->rewrite.span.first].line));
}

/* Ends the arguments of string_agg or array_agg, and writes the clauses after them. */
static void
finish_aggregate(Translation *tr, const Call *call, const Clauses *clauses)
{
	if (call->node->agg_within_group && !call->node->over)
		output_template(tr, " $1", &clauses->order);
	output_template(tr, call->node->agg_filter ? ") $1" : ")", &clauses->filter);
	if (call->node->over)
		write_window(tr, call, clauses);
}

static void
write_separator(Translation *tr, const Call *call)
{
	output_template(tr, list_length(call->node->args) > 1 ? ", $2" : ", ''", call->arguments);
}

/* The values keep their type until they are joined, so that numbers sort as numbers. */
static void
write_distinct(Translation *tr, const Call *call, const Clauses *clauses)
{
	output_text(tr, "array_to_string(");
	if (call->node->over)
		output_text(tr, "%s(array_agg(", helper_require(&distinct_elements, tr->helper_schema));
	else
		output_text(tr, "(array_agg(DISTINCT ");
	output_span(tr, call->arguments[0]);
	finish_aggregate(tr, call, clauses);
	output_text(tr, ")::text[]");
	write_separator(tr, call);
	output_text(tr, ")");
}

/* With no values Snowflake gives '', and Trino, which alone has ON OVERFLOW, gives NULL. */
void
listagg_write(Translation *tr, Rewrite *rewrite)
{
	const Call *call = (Call *) rewrite;
	Clauses clauses = find_clauses(tr, call);

	output_text(tr, clauses.on_overflow ? "(" : "coalesce(");
	if (clauses.distinct)
		write_distinct(tr, call, &clauses);
	else
	{
		output_template(tr, "string_agg(($1)::text", call->arguments);
		write_separator(tr, call);
		finish_aggregate(tr, call, &clauses);
	}
	output_text(tr, clauses.on_overflow ? ")" : ", '')");
}
