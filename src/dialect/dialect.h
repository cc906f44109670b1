/* Snowflake's and Trino's SQL into PostgreSQL's. */
#ifndef TRANSFORMER_DIALECT_DIALECT_H
#define TRANSFORMER_DIALECT_DIALECT_H

#include "nodes/parsenodes.h"
#include "utils/queryenvironment.h"

#include "dialect/tokens.h"

typedef enum Dialect
{
	DIALECT_POSTGRES,
	DIALECT_SNOWFLAKE,
	DIALECT_TRINO
} Dialect;

/* What follows this is PostgreSQL's in any dialect, up to a closing parenthesis or the statement's
 * end. */
#define DIALECT_NATIVE "/*postgres*/"

extern const char *dialect_key(Dialect dialect);  /* as in profiles.yml */
extern const char *dialect_name(Dialect dialect); /* for messages */
extern Dialect dialect_by_key(const char *key);	  /* fails if there is none */

/* Gives a raw tree the relations that it will really read, and returns its environment or NULL. */
typedef struct TreeRedirect
{
	QueryEnvironment *(*apply)(void *arg, Node *raw_tree);
	void *arg;
} TreeRedirect;

typedef struct DialectRequest
{
	Dialect dialect;
	bool is_undeclared; /* then SQL with another engine's spellings must mean the same in both */
	int suspects;		/* what dialect_suspects() found in the rest of the project */

	/*
	 * Where the functions that a translation needs are created. NULL for a statement of another
	 * server's, which is refused if it needs one, or a type that cannot be learned here.
	 */
	const char *helper_schema;
	const TreeRedirect *redirect; /* or NULL */
	int line;					  /* of the statement, while it is being translated; 0 if unknown */
} DialectRequest;

/*
 * Translates one statement, and keeps its line numbers. In PostgreSQL's own dialect, only some
 * spellings of the others are rewritten, and SQL that cannot be made sense of comes back as it is.
 */
extern const char *dialect_translate(const char *statement, DialectRequest *request);

/* An expression that may read the items of a FROM list, for a statement that is PostgreSQL's. */
extern const char *dialect_translate_expression(const char *expression, const char *from,
												DialectRequest *request);

/*
 * The names of the others' functions and types that count as spellings,
 * and a quick look for any.
 */
extern List *dialect_spelled_names(void);
extern bool dialect_may_have_spellings(const char *text);

/* Bits for the dialects that a script has the spellings of; 0 for plain PostgreSQL. */
extern int dialect_suspects(const char *script);

/*
 * The raw parse tree of one statement of PostgreSQL's with the others' spellings, or NULL. It is
 * for reading only: QUALIFY appears as a window definition, and try_cast as a cast.
 */
extern Node *dialect_parse(const char *statement);

/* Such a tree for a query in any dialect, or NULL. Another engine's has only its shape. */
extern Node *dialect_outline(Dialect dialect, const char *query);

/* Whether a call without OVER aggregates rows, here or in another engine. */
extern bool dialect_is_aggregate(const FuncCall *call);

/* A type name, such as "number(12, 2)". */
extern const char *dialect_translate_type(Dialect dialect, const char *type_name);

/* Spells one of PostgreSQL's types so that the dialect does not take it for another of its own. */
extern const char *dialect_shield_type(Dialect dialect, const char *type_name);

/* As sql_tokenize(), by the dialect's rules for strings and comments. */
extern SqlToken *dialect_tokenize(Dialect dialect, const char *sql, int *count);

typedef struct StatementText
{
	const char *sql; /* without its semicolon */
	int first_line;	 /* of the script, from 1 */
} StatementText;

/* The statements of a script; empty ones are left out. */
extern List *dialect_split(Dialect dialect, const char *script);

#endif
