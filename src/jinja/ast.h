/* The syntax tree of a template. */
#ifndef TRANSFORMER_JINJA_AST_H
#define TRANSFORMER_JINJA_AST_H

#include "base/report.h"
#include "jinja/jinja.h"

/* A variable: one slot in the frames of the template, macro or recursive loop that owns it. */
typedef struct JinjaSymbol
{
	int level; /* how many frames enclose that frame */
	int slot;
	const struct JinjaSymbol *shadowed; /* the outer variable it starts as */
	bool is_global;						/* while unset, it is looked up in the host */
} JinjaSymbol;

typedef enum JinjaExprKind
{
	EXPR_CONSTANT,
	EXPR_NAME,
	EXPR_CAPTURED, /* the text of the set or filter block being closed */
	EXPR_LIST,
	EXPR_TUPLE,
	EXPR_DICT, /* keys and values by turns */
	EXPR_ATTRIBUTE,
	EXPR_ITEM,
	EXPR_SLICE, /* value, start, stop, step */
	EXPR_NEGATE,
	EXPR_PLUS,
	EXPR_NOT,
	EXPR_ARITHMETIC,
	EXPR_CONCAT,
	EXPR_AND,
	EXPR_OR,
	EXPR_CONDITIONAL, /* value, condition and perhaps an alternative */
	EXPR_COMPARE,	  /* a value, then comparands */
	EXPR_COMPARAND,

	/* The first operand is the callee or the input; the others are arguments. */
	EXPR_CALL,
	EXPR_FILTER,
	EXPR_TEST,

	/* Arguments other than positional ones. */
	EXPR_KEYWORD,
	EXPR_STAR,
	EXPR_DOUBLE_STAR
} JinjaExprKind;

typedef struct JinjaExpr
{
	JinjaExprKind kind;
	int line;
	int height;
	List *operands;
	const char *name;
	union
	{
		Value *constant;
		const JinjaSymbol *symbol;
		int rank;							/* of a call: how many ended before it */
		int arithmetic;						/* a PythonOperator */
		const struct BuiltinFilter *filter; /* NULL leaves it to the host */
		const struct BuiltinTest *test;		/* of a test or a comparand */
	};
} JinjaExpr;

/* Statements, and the variables that start afresh each time they are entered. */
typedef struct JinjaScope
{
	List *statements;
	List *symbols;
} JinjaScope;

typedef enum JinjaStmtKind
{
	STMT_OUTPUT,
	STMT_DO,
	STMT_SET,
	STMT_CAPTURE, /* a set block, or without a target a filter block */
	STMT_IF,
	STMT_FOR,
	STMT_BREAK,
	STMT_CONTINUE,
	STMT_WITH,
	STMT_BLOCK,
	STMT_AUTOESCAPE,
	STMT_MACRO,
	STMT_CALL,
	STMT_LOAD /* include, import or extends */
} JinjaStmtKind;

/* A branch of if, an assignment of with, or the filter of for. */
typedef struct JinjaClause
{
	JinjaExpr *target;
	JinjaExpr *expr;
	JinjaScope body;
} JinjaClause;

typedef struct JinjaLoop
{
	JinjaExpr *variable; /* the name "loop" */
	JinjaClause *filter;
	JinjaScope otherwise;
	bool is_recursive;
	int slot_count; /* of a recursive loop's frames */
} JinjaLoop;

typedef struct JinjaStmt
{
	JinjaStmtKind kind;
	int line;
	JinjaExpr *target;
	JinjaExpr *expr;
	JinjaScope body;
	union
	{
		List *clauses;
		JinjaLoop *loop;
		JinjaMacro *macro;
		bool is_scoped;	 /* of a block */
		const char *tag; /* of STMT_LOAD */
	};
} JinjaStmt;

/* The parameters caller, kwargs and varargs, which a macro has if its body reads them. */
typedef enum JinjaImplicit
{
	IMPLICIT_CALLER,
	IMPLICIT_KWARGS,
	IMPLICIT_VARARGS,
	IMPLICIT_COUNT
} JinjaImplicit;

struct JinjaTemplate
{
	const char *file;
	int line;
	JinjaScope body;
	int slot_count;
	List *calls;	/* every EXPR_CALL within; kept by the outermost template only */
	List *unknowns; /* likewise, the filters and tests that Jinja lacks and no "if" guards */
	List *macro_names;
};

struct JinjaMacro
{
	JinjaTemplate code;
	const char *name; /* NULL for the body of a call block */
	List *parameters; /* clauses: a name, and perhaps its default */
	JinjaExpr *implicit[IMPLICIT_COUNT];
};

static inline JinjaExpr *
jinja_operand(const JinjaExpr *expr, int index)
{
	return list_nth(expr->operands, index);
}

/* Give every name its symbol. */
extern void jinja_resolve_template(JinjaTemplate *template, ErrorPlace *place);
extern void jinja_resolve_macro(JinjaMacro *macro, ErrorPlace *place);

#endif
