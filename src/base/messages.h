/* Listening to a command's messages, to hide secrets in them and to keep its warnings. */
#ifndef TRANSFORMER_BASE_MESSAGES_H
#define TRANSFORMER_BASE_MESSAGES_H

#include "base/value.h"

/*
 * Around a command, and not nested. Both need a GUC nest level around them.
 * An error is sent only after it has left the command: call messages_filter() on it.
 */
extern void messages_start_listening(void);
extern void messages_stop_listening(void);
extern bool messages_are_heard(void);

/* Masks a message's secrets, and keeps it from the log if log_min_messages says so. */
extern void messages_filter(ErrorData *message);

/*
 * From now on a warning belongs to the innermost ErrorPlace that has one of
 * these subjects, and else to the fallback. At first all belong to NULL.
 */
extern void messages_attribute(const List *subjects, const void *fallback);
extern const void *messages_subject(void); /* of a warning that were given now */

/*
 * Removes a subject's warnings, and returns their texts, each once. If redacted
 * is not NULL, it gets the same texts without the values of rows.
 */
extern Value *messages_take_warnings(const void *subject, Value **redacted);

extern bool messages_have_warned(const void *subject);

/* While a Silence is pushed, no message below an error is shown or logged. An error pops it. */
typedef struct Silence
{
	ErrorContextCallback callback;
	bool keeps_warnings;
} Silence;

extern void silence_push(Silence *silence, bool keeps_warnings);
extern void silence_pop(const Silence *silence);
extern bool messages_are_silenced(void);

#endif
