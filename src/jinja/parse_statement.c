/* Parses tags into statements. */
#include "postgres.h"

#include "nodes/value.h"
#include "jinja/parser.h"

/* Reads from after the tag's name up to the last "%}" of the statement. */
typedef void (*TagParser)(Parser *parser, JinjaStmt *stmt, const char *tag);

static List *parse_until(Parser *parser, const char *const *stops);

static void
open_block(Parser *parser, OpenBlock *block, const char *tag, const JinjaStmt *stmt)
{
	*block = (OpenBlock){.outer = parser->block, .tag = tag, .line = stmt->line};
	parser->block = block;
	parser_check_depth(++parser->depth);
}

static void
close_block(Parser *parser)
{
	parser_advance(parser);
	parser->block = parser->block->outer;
	parser->depth--;
}

/* Parses from the end of one tag to the name of the next tag that is among stops. */
static List *
parse_section(Parser *parser, const char *const *stops)
{
	parser_accept(parser, ":");
	parser_expect(parser, "%}");
	return parse_until(parser, stops);
}

/* Parses the body of a block without branches. macro is NULL unless the block is a macro. */
static List *
parse_body(Parser *parser, const JinjaStmt *stmt, const char *tag, JinjaMacro *macro)
{
	const char *const stops[] = {psprintf("end%s", tag), NULL};
	OpenBlock block;
	List *statements;

	open_block(parser, &block, tag, stmt);
	block.macro = macro;
	statements = parse_section(parser, stops);
	close_block(parser);
	return statements;
}

static JinjaExpr *
parse_variable(Parser *parser)
{
	static const char *const constants[] = {"true", "True", "false", "False", "none", "None"};

	for (int i = 0; i < lengthof(constants); i++)
	{
		if (parser_at(parser, constants[i]))
			jinja_syntax_error(errmsg("cannot assign to \"%s\"", constants[i]));
	}
	return parser_mention(parser, parser_expect_name(parser), false);
}

static JinjaExpr *
parse_target(Parser *parser)
{
	JinjaExpr *target;

	if (!parser_accept(parser, "("))
		return parse_variable(parser);
	parser_check_depth(++parser->depth);
	target = jinja_parse_tuple(parser, parse_target);
	parser->depth--;
	parser_expect(parser, ")");
	return target;
}

/* Only set can assign to an attribute of a namespace. */
static JinjaExpr *
parse_set_target(Parser *parser)
{
	JinjaExpr *target = parse_target(parser);

	if (target->kind == EXPR_NAME && parser_accept(parser, "."))
	{
		target = parser_make_expr(parser, EXPR_ATTRIBUTE, target);
		target->name = parser_expect_name(parser);
	}
	return target;
}

static JinjaExpr *
parse_more_filters(Parser *parser, JinjaExpr *expr)
{
	while (parser_accept(parser, "|"))
		expr = jinja_parse_filter(parser, expr);
	return expr;
}

static void
parse_set(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->target = jinja_parse_tuple(parser, parse_set_target);
	if (parser_accept(parser, "="))
	{
		stmt->expr = jinja_parse_tuple(parser, jinja_parse_expression);
		return;
	}
	stmt->kind = STMT_CAPTURE;
	stmt->expr = parse_more_filters(parser, parser_make_expr(parser, EXPR_CAPTURED, NULL));
	stmt->body.statements = parse_body(parser, stmt, tag, NULL);
}

static void
parse_filter_block(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	JinjaExpr *captured = parser_make_expr(parser, EXPR_CAPTURED, NULL);

	stmt->expr = parse_more_filters(parser, jinja_parse_filter(parser, captured));
	stmt->body.statements = parse_body(parser, stmt, tag, NULL);
}

static void
parse_if(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	static const char *const stops[] = {"endif", "elif", "else", NULL};
	static const char *const last_stops[] = {"endif", NULL};
	OpenBlock block;

	open_block(parser, &block, tag, stmt);
	do
	{
		JinjaClause *branch = palloc0(sizeof(JinjaClause));

		branch->expr = jinja_parse_tuple(parser, jinja_parse_unconditional);
		branch->body.statements = parse_section(parser, stops);
		stmt->clauses = lappend(stmt->clauses, branch);
	} while (parser_accept(parser, "elif"));
	if (parser_accept(parser, "else"))
		stmt->body.statements = parse_section(parser, last_stops);
	close_block(parser);
}

static JinjaExpr *
copy_target(const Parser *parser, const JinjaExpr *target)
{
	JinjaExpr *copy = parser_make_expr(parser, target->kind, NULL);
	ListCell *cell;

	copy->name = target->name;
	foreach (cell, target->operands)
		parser_add_operand(copy, copy_target(parser, lfirst(cell)));
	return copy;
}

static void
parse_for(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	static const char *const stops[] = {"endfor", "else", NULL};
	static const char *const last_stops[] = {"endfor", NULL};
	JinjaLoop *loop = palloc0(sizeof(JinjaLoop));
	OpenBlock block;

	stmt->loop = loop;
	loop->variable = parser_make_name(parser, "loop");
	stmt->target = jinja_parse_tuple(parser, parse_target);
	parser_expect(parser, "in");
	stmt->expr = jinja_parse_tuple(parser, jinja_parse_unconditional);
	if (parser_accept(parser, "if"))
	{
		/* The filter looks ahead while the body runs, so it has variables of its own. */
		loop->filter = palloc0(sizeof(JinjaClause));
		loop->filter->target = copy_target(parser, stmt->target);
		loop->filter->expr = jinja_parse_expression(parser);
	}
	loop->is_recursive = parser_accept(parser, "recursive");

	open_block(parser, &block, tag, stmt);
	stmt->body.statements = parse_section(parser, stops);
	if (parser_accept(parser, "else"))
		loop->otherwise.statements = parse_section(parser, last_stops);
	close_block(parser);
}

static void
parse_with(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	while (!parser_at(parser, "%}"))
	{
		JinjaClause *assignment = palloc0(sizeof(JinjaClause));

		if (stmt->clauses != NIL)
			parser_expect(parser, ",");
		assignment->target = jinja_parse_tuple(parser, parse_target);
		parser_expect(parser, "=");
		assignment->expr = jinja_parse_expression(parser);
		stmt->clauses = lappend(stmt->clauses, assignment);
	}
	stmt->body.statements = parse_body(parser, stmt, tag, NULL);
}

/* A parameter may be annotated, as in "names: List[str]", to no effect. */
static void
skip_type(Parser *parser)
{
	parser_expect_name(parser);
	if (!parser_accept(parser, "[") || parser_accept(parser, "]"))
		return;
	parser_check_depth(++parser->depth);
	do
		skip_type(parser);
	while (parser_accept(parser, ","));
	parser->depth--;
	parser_expect(parser, "]");
}

void
jinja_parse_parameters(Parser *parser, JinjaMacro *macro)
{
	parser_expect(parser, "(");
	while (!parser_accept(parser, ")"))
	{
		const JinjaClause *previous = macro->parameters == NIL ? NULL : llast(macro->parameters);
		JinjaClause *parameter = palloc0(sizeof(JinjaClause));

		if (previous != NULL && !parser_accept(parser, ","))
			parser_fail(parser, "\",\" or \")\"");
		parameter->target = parse_variable(parser);
		if (parser_accept(parser, ":"))
			skip_type(parser);
		if (parser_accept(parser, "="))
			parameter->expr = jinja_parse_expression(parser);
		else if (previous != NULL && previous->expr != NULL)
			jinja_syntax_error(
				errmsg("parameter \"%s\" needs a default, as it follows one that has",
					   parameter->target->name));
		macro->parameters = lappend(macro->parameters, parameter);
	}
}

static JinjaMacro *
make_macro(const Parser *parser, const JinjaStmt *stmt)
{
	JinjaMacro *macro = palloc0(sizeof(JinjaMacro));

	macro->code.file = parser->place.file;
	macro->code.line = stmt->line;
	return macro;
}

static void
parse_macro(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->macro = make_macro(parser, stmt);
	stmt->target = parse_variable(parser);
	stmt->macro->name = stmt->target->name;
	parser->macro_names = lappend(parser->macro_names, makeString(pstrdup(stmt->macro->name)));
	if (parser->macro_prefix != NULL)
		stmt->target->name = psprintf("%s%s", parser->macro_prefix, stmt->macro->name);
	jinja_parse_parameters(parser, stmt->macro);
	stmt->macro->code.body.statements = parse_body(parser, stmt, tag, stmt->macro);
}

static void
parse_call_block(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->macro = make_macro(parser, stmt);
	if (parser_at(parser, "("))
		jinja_parse_parameters(parser, stmt->macro);
	stmt->expr = jinja_parse_expression(parser);
	if (stmt->expr->kind != EXPR_CALL)
		jinja_syntax_error(errmsg("\"call\" must be followed by a call"));
	stmt->macro->code.body.statements = parse_body(parser, stmt, tag, stmt->macro);
}

static void
parse_block(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	const char *name = parser_expect_name(parser);

	stmt->is_scoped = parser_accept(parser, "scoped");
	stmt->body.statements = parse_body(parser, stmt, tag, NULL);
	parser_accept(parser, name);
}

static void
parse_autoescape(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->expr = jinja_parse_expression(parser);
	stmt->body.statements = parse_body(parser, stmt, tag, NULL);
}

static void
parse_do(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->expr = jinja_parse_tuple(parser, jinja_parse_expression);
}

static void
parse_print(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->expr = parser_make_expr(parser, EXPR_CONCAT, NULL);
	while (!parser_at(parser, "%}"))
	{
		if (stmt->expr->operands != NIL)
			parser_expect(parser, ",");
		parser_add_operand(stmt->expr, jinja_parse_expression(parser));
	}
}

static void
skip_header(Parser *parser)
{
	while (parser->token.kind != TOKEN_END && !parser_at(parser, "%}"))
		parser_advance(parser);
}

static void
parse_load(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	stmt->tag = tag;
	skip_header(parser);
}

/* Skips a dbt block that only jinja_blocks() reads. Within a template it prints nothing. */
static void
parse_definition(Parser *parser, JinjaStmt *stmt, const char *tag)
{
	skip_header(parser);
	parse_body(parser, stmt, tag, NULL);
}

static const struct
{
	const char *tag;
	JinjaStmtKind kind;
	TagParser parse;
} tags[] = {
	{"set", STMT_SET, parse_set},
	{"if", STMT_IF, parse_if},
	{"for", STMT_FOR, parse_for},
	{"do", STMT_DO, parse_do},
	{"call", STMT_CALL, parse_call_block},
	{"macro", STMT_MACRO, parse_macro},
	{"break", STMT_BREAK, NULL},
	{"continue", STMT_CONTINUE, NULL},
	{"filter", STMT_CAPTURE, parse_filter_block},
	{"with", STMT_WITH, parse_with},
	{"print", STMT_OUTPUT, parse_print},
	{"block", STMT_BLOCK, parse_block},
	{"autoescape", STMT_AUTOESCAPE, parse_autoescape},
	{"include", STMT_LOAD, parse_load},
	{"import", STMT_LOAD, parse_load},
	{"from", STMT_LOAD, parse_load},
	{"extends", STMT_LOAD, parse_load},
	{"docs", STMT_WITH, parse_definition},
	{"test", STMT_WITH, parse_definition},
	{"materialization", STMT_WITH, parse_definition},
};

static void
parse_tag(Parser *parser, JinjaStmt *stmt, const char *const *stops)
{
	const OpenBlock *block = parser->block;

	for (int i = 0; i < lengthof(tags); i++)
	{
		if (!parser_accept(parser, tags[i].tag))
			continue;
		stmt->kind = tags[i].kind;
		if (tags[i].parse != NULL)
			tags[i].parse(parser, stmt, tags[i].tag);
		parser_expect(parser, "%}");
		return;
	}
	if (parser->token.kind != TOKEN_NAME)
		parser_fail(parser, "the name of a tag");
	jinja_syntax_error(errmsg("unexpected tag \"%s\"", parser->token.spelling),
					   block == NULL ? 0 : jinja_errdetail_open(block->tag, block->line),
					   stops[0] == NULL ? 0 : errhint("End it with \"%s\".", stops[0]));
}

static bool
at_any(const Parser *parser, const char *const *spellings)
{
	while (*spellings != NULL && !parser_at(parser, *spellings))
		spellings++;
	return *spellings != NULL;
}

/* The first of stops is the tag that closes the open block. */
static List *
parse_until(Parser *parser, const char *const *stops)
{
	List *statements = NIL;

	while (parser->token.kind != TOKEN_END)
	{
		JinjaStmt *stmt = palloc0(sizeof(JinjaStmt));

		stmt->kind = STMT_OUTPUT;
		stmt->line = parser->token.line;
		if (parser_accept(parser, "{%"))
		{
			if (at_any(parser, stops))
				return statements;
			parse_tag(parser, stmt, stops);
		}
		else if (parser_accept(parser, "{{"))
		{
			stmt->expr = jinja_parse_tuple(parser, jinja_parse_expression);
			parser_expect(parser, "}}");
		}
		else
		{
			stmt->expr = parser_make_constant(parser, parser->token.value);
			parser_advance(parser);
		}
		statements = lappend(statements, stmt);
	}
	if (stops[0] != NULL)
	{
		parser->place.line = parser->block->line;
		jinja_syntax_error(errmsg("\"%s\" block is not closed", parser->block->tag),
						   errhint("End it with \"%s\".", stops[0]));
	}
	return statements;
}

List *
jinja_parse_statements(Parser *parser)
{
	static const char *const no_stops[] = {NULL};

	return parse_until(parser, no_stops);
}
