/* Values as the engines send them, into datums. */
#ifndef TRANSFORMER_REMOTE_VALUES_H
#define TRANSFORMER_REMOTE_VALUES_H

#include "fmgr.h"

#include "remote/client.h"

typedef struct ValueFormat
{
	const char *name; /* the engine's */
	Oid type;

	/* The type's input function, unless the text needs a reader of its own. */
	PGFunction input;
	Datum (*read)(const RemoteColumn *column, char *text);
} ValueFormat;

/*
 * A column whose format is the one of that name, or NULL, in a table that ends
 * with a NULL name. size and scale are the type's arguments, or -1.
 */
extern RemoteColumn *values_column(const ValueFormat *formats, const char *name, int64 size,
								   int64 scale);

/* It may overwrite the text. */
extern Datum values_read(const RemoteColumn *column, char *text);
extern Datum values_input(PGFunction input, const RemoteColumn *column, const char *text);

/* Fails if a fraction of a second has a digit other than 0 after its sixth. */
extern void values_check_microseconds(const char *text);
extern void values_raise_malformed(const RemoteColumn *column, const char *text);

extern Datum values_decode(const char *text, const char *encoding);
extern char *values_base64(const void *bytes, size_t length);

/* By the type's output function. */
extern char *values_text(Datum datum, Oid type);

#endif
