/* Python's regular expressions over PCRE2. */
#ifndef TRANSFORMER_JINJA_PYTHON_REGEX_H
#define TRANSFORMER_JINJA_PYTHON_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/value.h"

/* The values of re.IGNORECASE and so on. */
#define REGEX_IGNORECASE 2
#define REGEX_MULTILINE 8
#define REGEX_DOTALL 16
#define REGEX_UNICODE 32
#define REGEX_VERBOSE 64
#define REGEX_ASCII 256

/* All of it, PCRE2's part included, is in the memory context that it was compiled in. */
typedef struct Regex
{
	Value *source;
	int flags;
	int group_count;
	Value *group_numbers; /* by name */
	pcre2_code *code;
	pcre2_general_context *memory;
	pcre2_match_context *limits;
} Regex;

typedef struct RegexMatch
{
	const Regex *regex;
	Value *subject;
	int spans[FLEXIBLE_ARRAY_MEMBER]; /* each group's start and end in bytes, or -1 */
} RegexMatch;

extern Regex *regex_compile(Value *source, int flags);

/* The first match from one byte offset to another, or NULL. */
extern RegexMatch *regex_match(const Regex *regex, Value *subject, int start, int end,
							   uint32 options);

/* The match object, or None for NULL. */
extern Value *match_value(RegexMatch *match);
extern Value *match_group_text(const RegexMatch *match, int group, Value *if_unmatched);
extern Value *match_all_groups(const RegexMatch *match, Value *if_unmatched);

/* Appends a replacement, with its \1 and \g<name> filled in. */
extern void match_expand_into(StringInfo out, const RegexMatch *match, const char *replacement);

#endif
