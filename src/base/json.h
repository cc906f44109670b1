/* JSON into values and back, as Python's json module does it. */
#ifndef TRANSFORMER_BASE_JSON_H
#define TRANSFORMER_BASE_JSON_H

#include "base/value.h"

typedef struct JsonStyle
{
	bool sort_keys;
	bool ascii_only;
	bool allows_nan; /* as Python does; otherwise NaN and Infinity are strings, as in to_json() */
	bool iso_times;	 /* with a "T" after the date, as in dbt's artifacts */
	const char *indent; /* NULL keeps it on one line */
} JsonStyle;

extern Value *json_read(const char *text);
extern Value *json_read_with_nan(const char *text); /* and Infinity, as Python reads them */

/* A copy with the keys and dates that the client has noted: see KEYS_KEY. value may be NULL. */
extern Value *json_restore_keys(Value *value);

/* style may be NULL. What JSON has no type for is written as its text. */
extern char *json_write(const Value *value, const JsonStyle *style);

#endif
