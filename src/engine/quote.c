/* Users' text, made safe for an engine's SQL. */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/engine.h"

char *
engine_quote_identifier(const Engine *engine, const char *identifier)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	appendStringInfoChar(&quoted, '"');
	for (const char *c = identifier; *c != '\0'; c++)
	{
		if (*c == '"')
			appendStringInfoChar(&quoted, '"');
		appendStringInfoChar(&quoted, *c);
	}
	appendStringInfoChar(&quoted, '"');
	return quoted.data;
}

char *
engine_quote_literal(const Engine *engine, const char *text)
{
	return quote_literal_cstr(text);
}

char *
engine_quote_relation(const Engine *engine, const RelationName *name)
{
	const char *parts[] = {name->database, name->schema, name->identifier};
	StringInfoData quoted;

	initStringInfo(&quoted);
	for (size_t i = 0; i < lengthof(parts); i++)
	{
		if (parts[i] != NULL)
			appendStringInfo(&quoted, "%s%s", quoted.len > 0 ? "." : "",
							 engine_quote_identifier(engine, parts[i]));
	}
	return quoted.data;
}
