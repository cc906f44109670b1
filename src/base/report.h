/* Saying where an error is, and turning a caught one into text. */
#ifndef TRANSFORMER_BASE_REPORT_H
#define TRANSFORMER_BASE_REPORT_H

#include "nodes/pg_list.h"

/* While pushed, adds 'model "orders" (models/orders.sql, line 3)' to messages. */
typedef struct ErrorPlace
{
	ErrorContextCallback callback;
	const char *kind; /* with name, or both NULL */
	const char *name;
	const char *file;
	int line;			 /* 0 if unknown; may be changed while pushed */
	const void *subject; /* optional: what is being worked on here */
} ErrorPlace;

extern void error_place_push(ErrorPlace *place, const char *kind, const char *name,
							 const char *file, int line);
extern void error_place_pop(ErrorPlace *place);

/* The subject of the innermost place that has one of these, or NULL. */
extern const void *error_place_subject(const List *subjects);

/* Message, detail, hint and context, one to a line. */
extern char *error_text(const ErrorData *error);

/* Whether an error is of a kind that quotes the values of rows; and its text without them. */
extern bool error_may_show_rows(const ErrorData *error);
extern char *error_text_redacted(const ErrorData *error);

/* The candidate that name is most likely a typo of, or NULL. */
extern const char *nearest_name(const char *name, const List *candidates);

/* For ereport(): suggests that candidate, if there is one, in place of any earlier hint. */
extern int errhint_nearest(const char *name, List *candidates); /* frees the list */

#endif
