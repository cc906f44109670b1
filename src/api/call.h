/* Between the SQL calling convention and a command. */
#ifndef TRANSFORMER_API_CALL_H
#define TRANSFORMER_API_CALL_H

#include "fmgr.h"

#include "base/value.h"

/* Passes the arguments by their SQL names, and fills result columns by theirs. */
extern Datum api_call(FunctionCallInfo fcinfo, Value *(*command)(const Value *arguments));

#endif
