/*
 * What the files of the parser share. A phrase is words and symbols with a
 * space between each two.
 */
#ifndef TRANSFORMER_DIALECT_GRAMMAR_GRAMMAR_H
#define TRANSFORMER_DIALECT_GRAMMAR_GRAMMAR_H

#include "dialect/grammar/terms.h"

/* cursor.c */
extern const SqlToken *grammar_take(Grammar *g);
extern bool grammar_sees(const Grammar *g, const char *phrase);
extern bool grammar_accept(Grammar *g, const char *phrase);
extern void grammar_expect(Grammar *g, const char *phrase);
extern void grammar_fail(Grammar *g) __attribute__((noreturn));
extern void grammar_refuse(Grammar *g, const char *construct) __attribute__((noreturn));
extern void grammar_refuse_any(Grammar *g, const char *words);
extern bool grammar_is_name(const SqlToken *token);
extern const SqlToken *grammar_name(Grammar *g);
extern List *grammar_dotted_name(Grammar *g);
extern List *grammar_name_list(Grammar *g); /* in parentheses */

/* expression.c */
extern List *grammar_expressions(Grammar *g);
extern Term *grammar_operand(Grammar *g); /* stops ahead of a comparison */

/* primary.c */
extern Term *grammar_primary(Grammar *g);

/* call.c */
extern Term *grammar_call(Grammar *g, List *names);
extern WindowTerm *grammar_window(Grammar *g);
extern List *grammar_order(Grammar *g); /* NIL unless ORDER BY follows */

/* sql_json.c */
extern Term *grammar_sql_json(Grammar *g, Term *call); /* from after the parenthesis */

/* query.c */
extern bool grammar_star(Grammar *g, ItemTerm *item);
extern bool grammar_starts_query(const Grammar *g, const SqlToken *token);
extern QueryTerm *grammar_query(Grammar *g);
extern QueryTerm *grammar_subquery(Grammar *g);
extern QueryTerm *grammar_values(Grammar *g);

/* pivot.c: each starts after its keyword */
extern SourceTerm *grammar_pivot(Grammar *g, const SourceTerm *source);
extern SourceTerm *grammar_unpivot(Grammar *g, const SourceTerm *source);

/* source.c */
extern SourceTerm *grammar_from(Grammar *g);
extern SourceTerm *grammar_source(Grammar *g);

#endif
