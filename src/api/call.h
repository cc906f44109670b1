/* Between the SQL calling convention and a command. */
#ifndef TRANSFORMER_API_CALL_H
#define TRANSFORMER_API_CALL_H

#include "fmgr.h"

#include "base/value.h"

/* Passes the arguments by their SQL names, and fills result columns by theirs. */
extern Datum api_call(FunctionCallInfo fcinfo, Value *(*command)(const Value *arguments));

/* Defines transformer_NAME, which calls command_NAME. */
#define SQL_FUNCTION(name)                                                                         \
	PG_FUNCTION_INFO_V1(transformer_##name);                                                       \
	Datum transformer_##name(PG_FUNCTION_ARGS)                                                     \
	{                                                                                              \
		return api_call(fcinfo, command_##name);                                                   \
	}                                                                                              \
	extern int no_such_variable

#endif
