/*
 * Concatenation of strings and of lists.
 *
 * Templates build a long value by adding to it in a loop, and no value is freed
 * before its memory context is. So a result shares its long operands rather
 * than copying them, and the loop takes memory in proportion to what it builds.
 * Only values of one memory context share, so no part is freed before its user.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/utf8.h"
#include "base/value.h"

/* A shorter string or list is cheaper to copy. */
#define LEAST_SHARED_BYTES 512
#define LEAST_SHARED_ITEMS 64

/* A string whose text is NULL: two strings, which are joined only if value_str() is called. */
typedef struct Rope
{
	Value value;
	const Value *left;
	const Value *right;
	int characters; /* -1 until they are counted */
} Rope;

static bool
is_in_current_context(const Value *value)
{
	return GetMemoryChunkContext(unconstify(Value *, value)) == CurrentMemoryContext;
}

static Rope *
as_rope(const Value *string)
{
	return string->string.text == NULL ? (Rope *) string : NULL;
}

/* Walks recurse into the shorter part only, which bounds their depth by log2 of the length. */
static bool
left_is_shorter(const Rope *rope)
{
	return rope->left->string.length < rope->right->string.length;
}

void
string_write(char *out, const Value *string)
{
	for (const Rope *rope; (rope = as_rope(string)) != NULL;)
	{
		char *right_out = out + rope->left->string.length;

		CHECK_FOR_INTERRUPTS();
		if (left_is_shorter(rope))
		{
			string_write(out, rope->left);
			out = right_out;
			string = rope->right;
		}
		else
		{
			string_write(right_out, rope->right);
			string = rope->left;
		}
	}
	memcpy(out, string->string.text, string->string.length);
}

const char *
string_text(const Value *string)
{
	Rope *rope = as_rope(string);

	if (rope != NULL)
	{
		char *text = value_allocate(GetMemoryChunkContext(rope), string->string.length + 1);

		string_write(text, string);
		text[string->string.length] = '\0';
		rope->value.string.text = text;
	}
	return string->string.text;
}

int
string_characters(const Value *string)
{
	Rope *whole = as_rope(string);
	const Rope *rope;
	int count = 0;

	while ((rope = as_rope(string)) != NULL && rope->characters < 0)
	{
		CHECK_FOR_INTERRUPTS();
		count += string_characters(left_is_shorter(rope) ? rope->left : rope->right);
		string = left_is_shorter(rope) ? rope->right : rope->left;
	}
	count +=
		rope != NULL ? rope->characters : utf8_count(string->string.text, string->string.length);
	if (whole != NULL)
		whole->characters = count;
	return count;
}

bool
string_contains(const Value *string, const char *part)
{
	char *text;
	bool is_found;

	if (as_rope(string) == NULL)
		return strstr(string->string.text, part) != NULL;
	text = palloc0(string->string.length + 1);
	string_write(text, string);
	is_found = strstr(text, part) != NULL;
	pfree(text);
	return is_found;
}

bool
string_is_shareable(const Value *value)
{
	return value_is(value, VALUE_STRING) && value->string.length >= LEAST_SHARED_BYTES &&
		   is_in_current_context(value);
}

Value *
string_concat(const Value *left, const Value *right)
{
	int64 length = (int64) left->string.length + right->string.length;
	Rope *rope;

	value_check_string_size(length);
	if (length < LEAST_SHARED_BYTES)
	{
		char text[LEAST_SHARED_BYTES];

		string_write(text, left);
		string_write(text + left->string.length, right);
		return value_string_n(text, (int) length);
	}
	rope = value_allocate(CurrentMemoryContext, sizeof(Rope));
	*rope = (Rope){
		.value = {.kind = VALUE_STRING, .string.length = (int) length},
		.left = is_in_current_context(left) ? left : value_copy(left),
		.right = is_in_current_context(right) ? right : value_copy(right),
		.characters = -1,
	};
	return &rope->value;
}

/* The result takes over the spare room of left's array, and left keeps its own part of it. */
Value *
sequence_concat(Value *left, Value *right)
{
	Value *result = left->kind == VALUE_LIST ? value_list() : value_tuple();

	if (left->list.count >= LEAST_SHARED_ITEMS && is_in_current_context(left))
	{
		left->shares_items = true;
		*result = *left;
		left->list.capacity = left->list.count;
	}
	else
		value_extend(result, left);
	value_extend(result, right);
	return result;
}

void
sequence_unshare(Value *list)
{
	Size size = list->list.capacity * sizeof(Value *);

	if (list->shares_items)
		list->list.items =
			memcpy(value_allocate(GetMemoryChunkContext(list), size), list->list.items, size);
	list->shares_items = false;
}
