/* Gets a parse tree for a statement, by masking the syntax that PostgreSQL lacks. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parser.h"

#include "dialect/translation.h"

#define CLAUSE_WORDS                                                                               \
	"from into where group having window order limit offset fetch for union intersect except on "  \
	"returning with"

/* The one place that takes any expression, stands where QUALIFY does and may be repeated. */
#define QUALIFY_MASK "qualify AS (PARTITION BY"

/* For the last word of GROUP BY ALL. */
#define ALL_MASK "0"

typedef struct Parse
{
	char *text;
	List *statements;
	int error_token; /* -1 if there was no error */
} Parse;

/* Keywords are plain names after a dot or AS, but for the one in CREATE ... AS SELECT. */
static bool
is_name(const Translation *tr, int index)
{
	return index > 0 && (sql_token_is_symbol(&tr->tokens[index - 1], '.') ||
						 (sql_token_is(&tr->tokens[index - 1], "as") &&
						  !sql_token_is(&tr->tokens[index], "select")));
}

bool
translation_is_qualify(const Translation *tr, int index)
{
	return tr->marks[index].mask && sql_token_is(&tr->tokens[index], "qualify");
}

/* Some of the words that start clauses also occur inside expressions. */
static bool
starts_clause(const Translation *tr, int index)
{
	const SqlToken *token = &tr->tokens[index];

	if (!sql_token_in(token, CLAUSE_WORDS))
		return translation_is_qualify(tr, index);

	return !is_name(tr, index) && !sql_token_pair(token - 1, "distinct", "from") &&
		   !sql_token_pair(token - 1, "within", "group") &&
		   !sql_token_pair(token - 1, "collation", "for") && !sql_token_pair(token, "with", "time");
}

/* Where the expression or list item ends that starts at first, which is not the first token. */
int
translation_expression_end(const Translation *tr, int first)
{
	int index = first;

	for (; index < tr->count; index = sql_token_skip(tr->tokens, index))
	{
		const SqlToken *token = &tr->tokens[index];

		if (token->kind == SQL_TOKEN_SYMBOL ? strchr(",;)]", token->number) != NULL
											: starts_clause(tr, index))
			break;
	}
	return index;
}

/* Looks backwards, within the same brackets. Returns -1 if the keyword is not there. */
static int
find_keyword_before(const Translation *tr, int index, const char *keywords)
{
	while (--index >= 0 && tr->tokens[index].partner <= index)
	{
		if (sql_token_in(&tr->tokens[index], keywords) && !is_name(tr, index))
			return index;
		index = tr->tokens[index].partner;
	}
	return -1;
}

/* The SELECT that a clause belongs to. */
int
translation_select_start(const Translation *tr, int index)
{
	return find_keyword_before(tr, index, "select");
}

/* Looks outside any inner brackets. Returns span.end if the word is not there. */
int
translation_find_word(const Translation *tr, Span span, const char *word)
{
	for (int i = span.first; i < span.end; i = sql_token_skip(tr->tokens, i))
	{
		if (sql_token_is(&tr->tokens[i], word) && !sql_token_is_symbol(&tr->tokens[i - 1], '.'))
			return i;
	}
	return span.end;
}

int
translation_token_at(const Translation *tr, int location)
{
	int low = 0;
	int high = tr->count;

	while (low < high)
	{
		int middle = low + (high - low + 1) / 2;

		if (tr->marks[middle].parsed_at <= location)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static void
mask_listagg(Translation *tr, Span inside)
{
	int on = translation_find_word(tr, inside, "on");

	if (sql_token_is(&tr->tokens[inside.first], "distinct"))
		tr->marks[inside.first].mask = "ALL";
	if (sql_token_pair(&tr->tokens[on], "on", "overflow"))
	{
		for (int i = on; i < inside.end; i++)
			tr->marks[i].mask = "";
	}
}

/* Masks the forms that can be told from valid SQL by their tokens alone. */
static void
mask_evident_forms(Translation *tr)
{
	for (int i = 1; i < tr->count; i++)
	{
		const SqlToken *token = &tr->tokens[i];
		Span inside = {i + 2, token[1].partner};

		CHECK_FOR_INTERRUPTS();
		if (sql_token_pair(token - 1, "by", "all") &&
			translation_expression_end(tr, i + 1) == i + 1)
			tr->marks[i].mask = ALL_MASK;
		else if (!sql_token_is_symbol(token + 1, '(') || inside.first >= inside.end)
			continue;
		else if (sql_token_is(token, "try_cast") &&
				 translation_find_word(tr, inside, "as") < inside.end)
			tr->marks[i].mask = "CAST";
		else if (sql_token_is(token, "listagg"))
			mask_listagg(tr, inside);
	}
}

static void
mask_qualify(Translation *tr, int index)
{
	int before = find_keyword_before(tr, index, "select window");
	bool has_windows = before >= 0 && sql_token_is(&tr->tokens[before], "window");

	if (index > 1 && sql_token_pair(&tr->tokens[index - 2], "by", "all"))
		tr->marks[index - 1].mask = ALL_MASK;
	tr->marks[index].mask = has_windows ? ", " QUALIFY_MASK : "WINDOW " QUALIFY_MASK;
	tr->marks[translation_expression_end(tr, index + 1)].mask_closes++;
}

static char *
masked_text(Translation *tr)
{
	StringInfoData text;
	int copied = 0;

	initStringInfo(&text);
	for (int i = 0; i <= tr->count; i++)
	{
		const SqlToken *token = &tr->tokens[i];
		Mark *mark = &tr->marks[i];

		for (int closed = 0; closed < mark->mask_closes; closed++)
			appendStringInfoChar(&text, ')');
		appendBinaryStringInfo(&text, tr->sql + copied, token->start - copied);
		mark->parsed_at = text.len;
		if (mark->mask)
			appendStringInfoString(&text, mark->mask);
		else
			appendBinaryStringInfo(&text, tr->sql + token->start, token->end - token->start);
		copied = token->end;
	}
	return text.data;
}

static void
call_parser(void *arg)
{
	Parse *parse = arg;

	/* SPI's callback would take the error's position away. probe_try() restores the stack. */
	error_context_stack = NULL;
	parse->statements = raw_parser(parse->text, RAW_PARSE_DEFAULT);
}

static Parse
parse_masked(Translation *tr)
{
	Parse parse = {.text = masked_text(tr), .error_token = -1};
	ErrorData *error = probe_try(call_parser, &parse);

	if (error)
		parse.error_token = translation_token_at(
			tr, pg_mbcharcliplen(parse.text, strlen(parse.text), Max(error->cursorpos - 1, 0)));
	return parse;
}

/*
 * Returns NULL for a statement with a syntax error, and then leaves in the
 * output a text on which the parser stops at that error and not at ours.
 *
 * "qualify" is a fine name for a column or a table. It is taken for the clause
 * only if the parser fails after it, and gets further once it is masked.
 */
Node *
translation_parse(Translation *tr)
{
	Parse parse;

	mask_evident_forms(tr);
	parse = parse_masked(tr);
	while (parse.error_token >= 0)
	{
		int index = parse.error_token;
		Parse next;

		while (index > 0 && !sql_token_is(&tr->tokens[index], "qualify"))
			index--;
		if (index == 0 || tr->marks[index].mask || translation_select_start(tr, index) < 0)
			break;
		mask_qualify(tr, index);
		next = parse_masked(tr);
		if (next.error_token >= 0 && next.error_token <= parse.error_token)
			break;
		parse = next;
	}

	if (list_length(parse.statements) == 1)
		return linitial_node(RawStmt, parse.statements)->stmt;
	appendStringInfoString(&tr->out.text, parse.error_token >= 0 ? parse.text : tr->sql);
	return NULL;
}
