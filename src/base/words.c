/* Short lists of words, written as one string. */
#include "postgres.h"

#include "base/words.h"

/* Whether word is in a list such as "a, b". */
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
