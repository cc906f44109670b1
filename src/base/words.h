/* Short lists of words, written as one string. */
#ifndef TRANSFORMER_BASE_WORDS_H
#define TRANSFORMER_BASE_WORDS_H

/* Whether a list such as "table, view" has the word. */
extern bool words_contain(const char *list, const char *word);

#endif
