/* The clauses of SELECT that PostgreSQL lacks. */
#ifndef TRANSFORMER_DIALECT_SELECT_H
#define TRANSFORMER_DIALECT_SELECT_H

#include "dialect/translation.h"

typedef struct OutputColumn
{
	const char *name;
	const ResTarget *item; /* shared by all the columns of a star */
} OutputColumn;

typedef struct Select
{
	const SelectStmt *node;

	/* The rest is known once this is answered. */
	Question scope;
	List *columns; /* of OutputColumn */
	List *inputs;  /* the names of the columns in FROM, as String nodes */
} Select;

/* select.c */
extern void select_mark(Translation *tr, const SelectStmt *node);

/* qualify.c */
extern void qualify_mark(Translation *tr, Select *select, const WindowDef *mask);

#endif
