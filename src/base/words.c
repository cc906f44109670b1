/* Looking a word up in a short list. */
#include "postgres.h"

#include "base/words.h"

bool
words_contain(const char *list, const char *word)
{
	size_t length = strlen(word);

	while (*list != '\0')
	{
		size_t item_length = strcspn(list, ",");

		if (item_length == length && strncmp(list, word, length) == 0)
			return true;
		list += item_length;
		list += strspn(list, ", ");
	}
	return false;
}

bool
names_contain(const List *names, const char *name)
{
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	return false;
}
