/* Semantic versions, and dbt's conditions on them. */
#include "postgres_fe.h"

#include "cli/util.h"
#include "cli/version.h"

#define VERSION "[0-9]+\\.[0-9]+\\.[0-9]+(-?[0-9A-Za-z.-]+)?(\\+[0-9A-Za-z.-]+)?$"
#define DIGITS "0123456789"
#define OPERATORS "<>="

bool
version_is_valid(const char *version)
{
	return matches(version, "^" VERSION);
}

/* "b1" of "1.0.0-b1+build" or of "1.0.0b1". */
static char *
prerelease(const char *version)
{
	const char *rest = version + strspn(version, OPERATORS DIGITS ".");

	rest += *rest == '-';
	return pnstrdup(rest, strcspn(rest, "+"));
}

bool
version_is_prerelease(const char *version_or_condition)
{
	return prerelease(version_or_condition)[0] != '\0';
}

/* Compares the parts between dots in turn: numbers by value, and numbers before words. */
static int
compare_parts(const char *left, const char *right)
{
	while (*left != '\0' && *right != '\0')
	{
		size_t left_length = strcspn(left, ".");
		size_t right_length = strcspn(right, ".");
		bool left_is_number = strspn(left, DIGITS) == left_length;
		int order = (strspn(right, DIGITS) == right_length) - left_is_number;

		if (order == 0 && left_is_number)
			order = (int) left_length - (int) right_length;
		if (order == 0)
			order = strcmp(pnstrdup(left, left_length), pnstrdup(right, right_length));
		if (order != 0)
			return order;
		left += left_length + (left[left_length] == '.');
		right += right_length + (right[right_length] == '.');
	}
	return (*left != '\0') - (*right != '\0');
}

int
version_compare(const char *left, const char *right)
{
	int order = compare_parts(pnstrdup(left, strspn(left, DIGITS ".")),
							  pnstrdup(right, strspn(right, DIGITS ".")));

	if (order == 0)
		order = version_is_prerelease(right) - version_is_prerelease(left);
	return order != 0 ? order : compare_parts(prerelease(left), prerelease(right));
}

bool
version_satisfies(const char *version, const Node *conditions)
{
	for (int i = 0; i < conditions->count; i++)
	{
		const char *condition = node_text(conditions->items[i]);
		size_t length = strspn(condition, OPERATORS);
		int order;

		if (!matches(condition, "^[<>]?=?" VERSION))
			node_fail(
				conditions->items[i],
				psprintf("\"%s\" is not a valid version\n"
						 "HINT: Write \"1.3.0\", or a list such as [\">=1.0.0\", \"<2.0.0\"].",
						 condition));
		order = version_compare(version, condition + length);
		if (length == 0 ? order != 0
						: memchr(condition,
								 order < 0	 ? '<'
								 : order > 0 ? '>'
											 : '=',
								 length) == NULL)
			return false;
	}
	return true;
}
