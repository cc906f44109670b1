/* Template text into tokens. */
#ifndef TRANSFORMER_JINJA_LEXER_H
#define TRANSFORMER_JINJA_LEXER_H

#include "base/value.h"

typedef enum TokenKind
{
	TOKEN_END,
	TOKEN_TEXT,
	TOKEN_STRING,
	TOKEN_NUMBER,
	TOKEN_NAME,
	TOKEN_SYMBOL /* an operator, or one of {{ }} {% %} */
} TokenKind;

typedef struct Token
{
	TokenKind kind;
	int line;
	const char *spelling; /* empty unless it is a name or a symbol */
	Value *value;		  /* of text, a string or a number */
} Token;

/* A copy of a lexer can read ahead without disturbing the original. */
typedef struct Lexer
{
	const char *start;
	const char *next;
	int line;
	const char *closer; /* "}}" or "%}" inside a tag, else NULL */
	int open_brackets;
	int *error_line; /* set before an error is raised */
} Lexer;

extern Token lexer_next(Lexer *lexer);

/* A copy of source without a byte-order mark, whose lines end in a line feed. */
extern char *lexer_normalize(const char *source);

/* For reading tags without parsing them. */
extern void lexer_advance(Lexer *lexer, const char *to);
extern const char *lexer_skip_space(const char *text);
extern const char *lexer_trim_end(const char *start, const char *end);
extern const char *lexer_string_end(Lexer *lexer);

/* Moves to the next {{ or {%, past comments and raw blocks. False at the end. */
extern bool lexer_skip_to_tag(Lexer *lexer);

#define jinja_syntax_error(...) ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), __VA_ARGS__)
#define jinja_errdetail_open(tag, line)                                                            \
	errdetail("The \"%s\" block of line %d is still open.", tag, line)

#endif
