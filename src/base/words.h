/* Looking a word up in a short list. */
#ifndef TRANSFORMER_BASE_WORDS_H
#define TRANSFORMER_BASE_WORDS_H

#include "nodes/pg_list.h"

/* Whether a list such as "table, view" has the word. */
extern bool words_contain(const char *list, const char *word);

/* The same for a List of C strings. */
extern bool names_contain(const List *names, const char *name);

#endif
