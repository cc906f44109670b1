/* Writes a statement's tokens with their rewrites, each on the line where it was. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "dialect/translation.h"

static void
append(Translation *tr, const char *text, int length)
{
	appendBinaryStringInfo(&tr->out.text, text, length);
	tr->out.line += sql_count_newlines(text, length);
}

void
output_text(Translation *tr, const char *format, ...)
{
	StringInfo text = &tr->out.text;
	int start = text->len;

	for (;;)
	{
		va_list arguments;
		int needed;

		va_start(arguments, format);
		needed = appendStringInfoVA(text, format, arguments);
		va_end(arguments);
		if (needed == 0)
			break;
		enlargeStringInfo(text, needed);
	}
	tr->out.line += sql_count_newlines(text->data + start, text->len - start);
}

static int
lines_behind(const Translation *tr, int index)
{
	return tr->out.flat ? 0 : Max(tr->tokens[index].line - tr->out.line, 0);
}

static void
catch_up(Translation *tr, int index)
{
	while (lines_behind(tr, index) > 0)
		append(tr, "\n", 1);
}

/* The spaces and comments before a token, unless they would push it down a line. */
static void
output_gap(Translation *tr, int index)
{
	int start = index > 0 ? tr->tokens[index - 1].end : 0;
	int length = tr->tokens[index].start - start;

	if (sql_count_newlines(tr->sql + start, length) <= lines_behind(tr, index))
		append(tr, tr->sql + start, length);
	else
		append(tr, " ", 1);
}

/* Writes what starts at a token, and returns the token after it. */
static int
output_piece(Translation *tr, int index)
{
	const SqlToken *token = &tr->tokens[index];
	const Mark *mark = &tr->marks[index];

	catch_up(tr, index);
	if (mark->substitute)
	{
		output_text(tr, " %s ", mark->substitute);
		return mark->substitute_end;
	}
	if (mark->rewrite)
	{
		mark->rewrite->write(tr, mark->rewrite);
		return mark->rewrite->span.end;
	}
	append(tr, tr->sql + token->start, token->end - token->start);
	return index + 1;
}

void
output_span(Translation *tr, Span span)
{
	const char *label = NULL;
	int label_at = -1;

	check_stack_depth();
	for (int i = span.first; i < span.end;)
	{
		CHECK_FOR_INTERRUPTS();
		if (i > span.first)
			output_gap(tr, i);
		if (tr->marks[i].label)
		{
			label = tr->marks[i].label;
			label_at = translation_expression_end(tr, i);
		}
		i = output_piece(tr, i);
		if (i == label_at)
			output_text(tr, " AS %s ", quote_identifier(label));
	}
}

/* In a template, $1 to $9 stand for the arguments. */
void
output_template(Translation *tr, const char *template, const Span *arguments)
{
	const char *dollar;

	while ((dollar = strchr(template, '$')) != NULL)
	{
		append(tr, template, dollar - template);
		output_span(tr, arguments[dollar[1] - '1']);
		template = dollar + 2;
	}
	append(tr, template, strlen(template));
}

/* Returns the translation of a span, on one line, instead of writing it. */
char *
output_flat(Translation *tr, Span span)
{
	Output saved = tr->out;
	char *text;

	initStringInfo(&tr->out.text);
	tr->out.flat = true;
	output_span(tr, span);
	text = tr->out.text.data;
	tr->out = saved;
	return text;
}

/* Starts the output afresh, with the answers that are known by now. */
void
output_statement(Translation *tr)
{
	resetStringInfo(&tr->out.text);
	tr->out.line = 1;
	tr->questions = NIL;
	output_gap(tr, 0);
	output_span(tr, (Span){0, tr->count + 1});
}
