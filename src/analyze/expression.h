/* Whether an expression can fail. */
#ifndef TRANSFORMER_ANALYZE_EXPRESSION_H
#define TRANSFORMER_ANALYZE_EXPRESSION_H

#include "nodes/primnodes.h"

/* Total: it neither fails nor gives null for any arguments that are not null. */
extern bool function_is_total(Oid function);
extern bool cast_is_total(const CoerceViaIO *cast);

extern bool expression_cannot_fail(Node *expression);

#endif
