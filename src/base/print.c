/* Python's str() and repr(). */
#include "postgres.h"

#include "miscadmin.h"

#include "base/number.h"
#include "base/temporal.h"
#include "base/utf8.h"

/* The collections being printed, innermost first. */
typedef struct Enclosing
{
	const Value *collection;
	const struct Enclosing *outer;
	int start; /* of the outermost one in the output */
} Enclosing;

static void
print_quoted(StringInfo out, const char *text)
{
	char quote = strchr(text, '\'') != NULL && strchr(text, '"') == NULL ? '"' : '\'';

	appendStringInfoChar(out, quote);
	while (*text != '\0')
	{
		pg_wchar code = utf8_next(&text);

		if (code == (pg_wchar) quote || code == '\\')
			appendStringInfo(out, "\\%c", (char) code);
		else if (utf8_is_printable(code))
			utf8_append(out, code);
		else if (code == '\n' || code == '\r' || code == '\t')
			appendStringInfoString(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
		else
			appendStringInfo(out,
							 code <= 0xFF	  ? "\\x%02x"
							 : code <= 0xFFFF ? "\\u%04x"
											  : "\\U%08x",
							 code);
	}
	appendStringInfoChar(out, quote);
}

static bool
is_collection(const Value *value)
{
	return value != NULL && value->kind >= VALUE_LIST && value->kind <= VALUE_SET;
}

static void print_collection(StringInfo out, const Value *value, const Enclosing *outer);

static void
print_part(StringInfo out, const Value *part, const Enclosing *enclosing)
{
	CHECK_FOR_INTERRUPTS();
	value_check_string_size(out->len - enclosing->start);
	if (is_collection(part))
		print_collection(out, part, enclosing);
	else
		value_print(out, part, true);
}

static void
print_collection(StringInfo out, const Value *value, const Enclosing *outer)
{
	Enclosing enclosing = {value, outer, outer != NULL ? outer->start : out->len};
	const char *brackets = value->kind == VALUE_LIST	? "[]"
						   : value->kind == VALUE_TUPLE ? "()"
														: "{}";
	const Value *parts = value_elements(unconstify(Value *, value));
	int count = parts->list.count;

	check_stack_depth();
	for (; outer != NULL; outer = outer->outer)
		if (outer->collection == value)
		{
			appendStringInfo(out, "%c...%c", brackets[0], brackets[1]);
			return;
		}
	if (value->kind == VALUE_SET && count == 0)
	{
		appendStringInfoString(out, "set()");
		return;
	}

	appendStringInfoChar(out, brackets[0]);
	for (int i = 0; i < count; i++)
	{
		if (i > 0)
			appendStringInfoString(out, ", ");
		print_part(out, parts->list.items[i], &enclosing);
		if (value->kind == VALUE_DICT)
		{
			appendStringInfoString(out, ": ");
			print_part(out, dict_value_at(value, i), &enclosing);
		}
	}
	if (value->kind == VALUE_TUPLE && count == 1)
		appendStringInfoChar(out, ',');
	appendStringInfoChar(out, brackets[1]);
}

static void
print_string(StringInfo out, const Value *value, bool as_repr)
{
	if (!as_repr)
	{
		enlargeStringInfo(out, value->string.length);
		string_write(out->data + out->len, value);
		out->len += value->string.length;
		out->data[out->len] = '\0';
	}
	else if (!value->string.is_markup)
		print_quoted(out, value_str(value));
	else
	{
		appendStringInfoString(out, "Markup(");
		print_quoted(out, value_str(value));
		appendStringInfoChar(out, ')');
	}
}

void
value_print(StringInfo out, const Value *value, bool as_repr)
{
	if (value == NULL)
		value = value_none();
	switch (value->kind)
	{
		case VALUE_UNDEFINED:
			appendStringInfoString(out, as_repr ? "Undefined" : "");
			break;
		case VALUE_NONE:
			appendStringInfoString(out, "None");
			break;
		case VALUE_BOOL:
			appendStringInfoString(out, value->boolean ? "True" : "False");
			break;
		case VALUE_INT:
			if (value->member_name != NULL)
				appendStringInfoString(out, value->member_name);
			else
				appendStringInfo(out, INT64_FORMAT, value->integer);
			break;
		case VALUE_BIGINT:
			appendStringInfoString(out, numeric_text(value->numeric));
			break;
		case VALUE_FLOAT:
			appendStringInfoString(out, float_text(value->real));
			break;
		case VALUE_DECIMAL:
			appendStringInfo(out, as_repr ? "Decimal('%s')" : "%s", decimal_text(value));
			break;
		case VALUE_STRING:
			print_string(out, value, as_repr);
			break;
		case VALUE_LIST:
		case VALUE_TUPLE:
		case VALUE_DICT:
		case VALUE_SET:
			print_collection(out, value, NULL);
			break;
		case VALUE_OBJECT:
			check_stack_depth();
			if (value->object.class->print != NULL)
				value->object.class->print(value->object.state, out, as_repr);
			else
				appendStringInfo(out, "<%s object>", value->object.class->name);
			break;
		default:
			temporal_print(out, value, as_repr);
	}
}

static const char *
printed(const Value *value, bool as_repr)
{
	StringInfoData out;
	char *text;

	initStringInfo(&out);
	value_print(&out, value, as_repr);

	/* A copy, since repalloc() does not shrink a small chunk. */
	text = pstrdup(out.data);
	pfree(out.data);
	return text;
}

const char *
value_str(const Value *value)
{
	return value_is(value, VALUE_STRING) ? string_text(value) : printed(value, false);
}

const char *
value_repr(const Value *value)
{
	return printed(value, true);
}
