/* A JSON reply, whose rows are read one cell at a time. */
#ifndef TRANSFORMER_REMOTE_REPLY_H
#define TRANSFORMER_REMOTE_REPLY_H

#include "common/jsonapi.h"

#include "base/value.h"

/*
 * A dict of all members but "data", or NULL if the text is not a JSON object.
 * *rows stands at the start of that array, or is NULL. It points into the text.
 */
extern Value *reply_parse(const char *text, int length, JsonLexContext **rows);

/* Moves from the start of an array, or the end of an item, to the next item if there is one. */
extern bool reply_next_item(JsonLexContext *lexer);

/* Moves to the end of the item. Gives a string's contents, NULL for null, and else its JSON. */
extern char *reply_read_item(JsonLexContext *lexer);

/* A member that is a number, or else if_missing. */
extern int64 reply_integer(const Value *dict, const char *key, int64 if_missing);

#endif
