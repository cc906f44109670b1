/* The parser's entry points, and its handling of tokens and nodes. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/errors.h"
#include "jinja/parser.h"

static const char *const implicit_names[IMPLICIT_COUNT] = {
	[IMPLICIT_CALLER] = "caller",
	[IMPLICIT_KWARGS] = "kwargs",
	[IMPLICIT_VARARGS] = "varargs",
};

void
parser_advance(Parser *parser)
{
	parser->token = lexer_next(&parser->lexer);
	parser->place.line = parser->token.line;
	if (MemoryContextMemAllocated(CurrentMemoryContext, false) > parser->memory_ceiling)
		raise_limit_error("template needs more than %d MB of memory to be parsed",
						  LIMIT_RENDER_BYTES / MEGABYTE);
}

bool
parser_next_is(const Parser *parser, const char *spelling)
{
	Lexer ahead = parser->lexer;

	return strcmp(lexer_next(&ahead).spelling, spelling) == 0;
}

bool
parser_accept(Parser *parser, const char *spelling)
{
	if (!parser_at(parser, spelling))
		return false;
	parser_advance(parser);
	return true;
}

static const char *
describe_token(const Token *token)
{
	switch (token->kind)
	{
		case TOKEN_END:
			return "the end of the template";
		case TOKEN_TEXT:
			return "text";
		case TOKEN_STRING:
			return "a string";
		case TOKEN_NUMBER:
			return "a number";
		default:
			return psprintf("\"%s\"", token->spelling);
	}
}

void
parser_fail(const Parser *parser, const char *expected)
{
	const OpenBlock *block = parser->block;

	jinja_syntax_error(errmsg("expected %s, found %s", expected, describe_token(&parser->token)),
					   block == NULL ? 0 : jinja_errdetail_open(block->tag, block->line));
}

void
parser_expect(Parser *parser, const char *spelling)
{
	if (!parser_accept(parser, spelling))
		parser_fail(parser, psprintf("\"%s\"", spelling));
}

const char *
parser_expect_name(Parser *parser)
{
	const char *name = parser->token.spelling;

	if (parser->token.kind != TOKEN_NAME)
		parser_fail(parser, "a name");
	parser_advance(parser);
	return name;
}

void
parser_check_depth(int depth)
{
	check_stack_depth();
	if (depth > LIMIT_TEMPLATE_DEPTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("template is nested more than %d levels deep", LIMIT_TEMPLATE_DEPTH),
				errdetail("Each operator, filter or subscript in a chain counts as a level."));
}

void
parser_add_operand(JinjaExpr *expr, JinjaExpr *operand)
{
	expr->operands = lappend(expr->operands, operand);
	expr->height = Max(expr->height, operand->height + 1);
	parser_check_depth(expr->height);
}

JinjaExpr *
parser_make_expr(const Parser *parser, JinjaExprKind kind, JinjaExpr *first)
{
	JinjaExpr *expr = palloc0(sizeof(JinjaExpr));

	expr->kind = kind;
	expr->line = parser->token.line;
	if (first != NULL)
		parser_add_operand(expr, first);
	return expr;
}

JinjaExpr *
parser_make_constant(const Parser *parser, Value *value)
{
	JinjaExpr *expr = parser_make_expr(parser, EXPR_CONSTANT, NULL);

	expr->constant = value;
	return expr;
}

JinjaExpr *
parser_make_name(const Parser *parser, const char *name)
{
	JinjaExpr *expr = parser_make_expr(parser, EXPR_NAME, NULL);

	expr->name = name;
	return expr;
}

/* A macro takes an implicit parameter if its body, nested macros included, reads it first. */
JinjaExpr *
parser_mention(Parser *parser, const char *name, bool is_read)
{
	for (int i = 0; i < IMPLICIT_COUNT; i++)
	{
		if (strcmp(name, implicit_names[i]) != 0)
			continue;
		for (OpenBlock *block = parser->block; block != NULL; block = block->outer)
		{
			if (block->macro != NULL && is_read && !block->is_mentioned[i])
				block->macro->implicit[i] = parser_make_name(parser, name);
			block->is_mentioned[i] = true;
		}
	}
	return parser_make_name(parser, name);
}

static void
start_reading(Parser *parser, const char *text, int line, const char *closer)
{
	parser->memory_ceiling =
		MemoryContextMemAllocated(CurrentMemoryContext, false) + LIMIT_RENDER_BYTES;
	parser->lexer = (Lexer){
		.start = text,
		.next = text,
		.line = line,
		.closer = closer,
		.error_line = &parser->place.line,
	};
	parser_advance(parser);
}

JinjaTemplate *
jinja_parse(const char *source, const char *file, int first_line)
{
	return jinja_parse_prefixed(source, file, first_line, NULL);
}

JinjaTemplate *
jinja_parse_prefixed(const char *source, const char *file, int first_line, const char *macro_prefix)
{
	JinjaTemplate *template = palloc0(sizeof(JinjaTemplate));
	char *text = lexer_normalize(source);
	size_t length = strlen(text);
	Parser parser = {.macro_prefix = macro_prefix};

	if (length > 0 && text[length - 1] == '\n')
		text[length - 1] = '\0';
	template->file = pstrdup(file);
	template->line = first_line;

	error_place_push(&parser.place, NULL, NULL, template->file, first_line);
	start_reading(&parser, text, first_line, NULL);
	template->body.statements = jinja_parse_statements(&parser);
	template->calls = parser.calls;
	template->macro_names = parser.macro_names;
	jinja_resolve_template(template, &parser.place);
	error_place_pop(&parser.place);
	pfree(text);
	return template;
}

JinjaMacro *
jinja_parse_macro(const char *signature, const JinjaBlock *block, const char *file)
{
	JinjaMacro *macro = palloc0(sizeof(JinjaMacro));
	OpenBlock body = {.tag = block->tag, .line = block->line, .macro = macro};
	Parser parser = {0};

	macro->code.file = pstrdup(file);
	macro->code.line = block->line;

	error_place_push(&parser.place, NULL, NULL, macro->code.file, block->line);
	start_reading(&parser, signature, block->line, "%}");
	macro->name = parser_expect_name(&parser);
	if (parser_at(&parser, "("))
		jinja_parse_parameters(&parser, macro);
	parser_accept(&parser, ":");
	if (parser.token.kind != TOKEN_END)
		parser_fail(&parser, "\"%}\"");

	parser.block = &body;
	start_reading(&parser, block->body, block->body_line, NULL);
	macro->code.body.statements = jinja_parse_statements(&parser);
	macro->code.calls = parser.calls;
	jinja_resolve_macro(macro, &parser.place);
	error_place_pop(&parser.place);
	return macro;
}
