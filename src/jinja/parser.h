/* What the parsers of expressions and of statements share. */
#ifndef TRANSFORMER_JINJA_PARSER_H
#define TRANSFORMER_JINJA_PARSER_H

#include "base/report.h"
#include "jinja/ast.h"
#include "jinja/lexer.h"

/* A block whose closing tag is still to come. */
typedef struct OpenBlock
{
	struct OpenBlock *outer;
	const char *tag;
	int line;
	JinjaMacro *macro; /* if the block is a macro's body */
	bool is_mentioned[IMPLICIT_COUNT];
} OpenBlock;

typedef struct Parser
{
	Lexer lexer;
	Token token;
	ErrorPlace place;
	OpenBlock *block;
	int depth;
	List *calls;
	int ended_calls;
	const char *macro_prefix; /* or NULL */
	List *macro_names;
	Size memory_ceiling;
} Parser;

static inline bool
parser_at(const Parser *parser, const char *spelling)
{
	return parser->token.spelling[0] == spelling[0] &&
		   strcmp(parser->token.spelling, spelling) == 0;
}

extern void parser_advance(Parser *parser);
extern bool parser_next_is(const Parser *parser, const char *spelling);
extern bool parser_accept(Parser *parser, const char *spelling);
extern void parser_expect(Parser *parser, const char *spelling);
extern const char *parser_expect_name(Parser *parser);
extern void parser_fail(const Parser *parser, const char *expected);
extern void parser_check_depth(int depth);

/* first may be NULL. */
extern JinjaExpr *parser_make_expr(const Parser *parser, JinjaExprKind kind, JinjaExpr *first);
extern void parser_add_operand(JinjaExpr *expr, JinjaExpr *operand);
extern JinjaExpr *parser_make_constant(const Parser *parser, Value *value);
extern JinjaExpr *parser_make_name(const Parser *parser, const char *name);

/* Every use of a variable goes through this, so that macros get their implicit parameters. */
extern JinjaExpr *parser_mention(Parser *parser, const char *name, bool is_read);

typedef JinjaExpr *(*ExprParser)(Parser *parser);

extern JinjaExpr *jinja_parse_expression(Parser *parser);
extern JinjaExpr *jinja_parse_unconditional(Parser *parser);

/* One element, or a tuple of them without parentheses. */
extern JinjaExpr *jinja_parse_tuple(Parser *parser, ExprParser parse_element);

/* One filter of input, from its name on. */
extern JinjaExpr *jinja_parse_filter(Parser *parser, JinjaExpr *input);

/* Statements up to the end of the text. */
extern List *jinja_parse_statements(Parser *parser);
extern void jinja_parse_parameters(Parser *parser, JinjaMacro *macro);

#endif
