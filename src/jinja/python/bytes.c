/* Bytes, as str.encode() and YAML's !!binary give them. Their state is a tuple of ints. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/digest.h"
#include "base/errors.h"
#include "base/utf8.h"
#include "base/words.h"
#include "jinja/jinja.h"
#include "jinja/python/builtins.h"

#define LAST_UNICODE 0x10FFFF
#define REPLACEMENT_CHARACTER 0xFFFD

/* Characters without case or class, which stand for zero and for the bytes beyond ASCII. */
#define PRIVATE_USE_AREA 0xE000

#define METHODS_OF_STR_ONLY                                                                        \
	"casefold, encode, format, format_map, isdecimal, isidentifier, isnumeric, isprintable, "      \
	"maketrans, translate"

typedef struct Codec
{
	const char *name;
	pg_wchar last;		/* the highest character that it has */
	const char *errors; /* Python's name for what to do about the others */
} Codec;

static const ValueClass bytes_class;

static Codec
bind_codec(const CallArgs *args, const char *signature)
{
	Value *encoding, *errors;
	Codec codec = {"utf-8", LAST_UNICODE, "strict"};

	call_bind(args, signature, &encoding, &errors);
	if (errors != NULL)
		codec.errors = string_argument(errors, "errors");
	if (encoding != NULL)
	{
		string_argument(encoding, "encoding");
		codec.name = value_str(python_call_method(encoding, "lower", call_args(0)));
	}
	if (words_contain("ascii, us-ascii", codec.name))
		codec.last = 0x7F;
	else if (words_contain("latin-1, latin_1, latin1, iso-8859-1", codec.name))
		codec.last = 0xFF;
	else if (!words_contain("utf-8, utf_8, utf8", codec.name))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("encoding \"%s\" is not supported", codec.name),
				errhint("Use \"utf-8\", \"ascii\" or \"latin-1\"."));
	return codec;
}

/* Whether a code that the codec lacks is replaced, rather than left out. It may be an error. */
static bool
is_replaced(const Codec *codec, pg_wchar code)
{
	if (!words_contain("ignore, replace", codec->errors))
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("encoding \"%s\" cannot convert 0x%02x", codec->name, code),
				errhint("Pass \"ignore\" or \"replace\" as the second argument."));
	return strcmp(codec->errors, "replace") == 0;
}

Value *
str_encode(void *self, const CallArgs *args)
{
	Codec codec = bind_codec(args, "encode(encoding?, errors?)");
	Value *numbers = value_tuple();

	for (const char *c = value_str(self); *c != '\0';)
	{
		pg_wchar code = codec.last == LAST_UNICODE ? (unsigned char) *c++ : utf8_next(&c);

		CHECK_FOR_INTERRUPTS();
		if (code <= codec.last || is_replaced(&codec, code))
			value_append(numbers, value_int(code <= codec.last ? code : '?'));
	}
	return value_object(&bytes_class, numbers);
}

Value *
python_bytes(const char *bytes, int length)
{
	Value *numbers = value_tuple();

	for (int i = 0; i < length; i++)
	{
		CHECK_FOR_INTERRUPTS();
		value_append(numbers, value_int((unsigned char) bytes[i]));
	}
	return value_object(&bytes_class, numbers);
}

static char *
raw_bytes(const Value *numbers)
{
	char *bytes = palloc0(numbers->list.count + 1);

	for (int i = 0; i < numbers->list.count; i++)
		bytes[i] = (char) numbers->list.items[i]->integer;
	return bytes;
}

/* The bytes at c that belong to one character of UTF-8, which may be cut short. */
static int
sequence_length(const char *c)
{
	int length = 1;

	while (length < pg_utf_mblen((const unsigned char *) c) && (c[length] & 0xC0) == 0x80)
		length++;
	return length;
}

static Value *
bytes_decode(void *numbers, const CallArgs *args)
{
	Codec codec = bind_codec(args, "decode(encoding?, errors?)");
	bool is_utf8 = codec.last == LAST_UNICODE;
	StringInfoData out;

	if (python_contains(numbers, value_int(0)))
		raise_value_error("cannot decode a zero byte, which no string may hold");
	initStringInfo(&out);
	for (const char *c = raw_bytes(numbers); *c != '\0';)
	{
		int length = is_utf8 ? sequence_length(c) : 1;
		pg_wchar first = (unsigned char) *c;

		CHECK_FOR_INTERRUPTS();
		if (is_utf8 && pg_encoding_verifymbchar(PG_UTF8, c, length) == length)
			appendBinaryStringInfo(&out, c, length);
		else if (!is_utf8 && first <= codec.last)
			utf8_append(&out, first);
		else if (is_replaced(&codec, first))
			utf8_append(&out, REPLACEMENT_CHARACTER);
		c += length;
	}
	return value_string_from(&out);
}

static Value *
bytes_hex(void *numbers, const CallArgs *args)
{
	call_bind(args, "hex()");
	return value_string(hex_from_bytes(raw_bytes(numbers), python_length(numbers)));
}

bool
value_is_bytes(const Value *value)
{
	return value_state(value, &bytes_class) != NULL;
}

/* An operand as str's methods and operators take it: with a character for each byte. */
static Value *
as_text(Value *operand)
{
	const Value *numbers = value_state(operand, &bytes_class);
	Value *texts;
	StringInfoData out;

	check_stack_depth();
	if (operand->kind == VALUE_STRING)
		raise_type_error("a bytes-like object is required, not 'str'");
	if (value_is_sequence(operand))
	{
		texts = value_tuple();
		for (int i = 0; i < operand->list.count; i++)
			value_append(texts, as_text(operand->list.items[i]));
		return texts;
	}
	if (numbers == NULL)
		return operand;
	initStringInfo(&out);
	for (int i = 0; i < numbers->list.count; i++)
	{
		pg_wchar byte = (pg_wchar) numbers->list.items[i]->integer;

		utf8_append(&out, byte == 0 || IS_HIGHBIT_SET(byte) ? PRIVATE_USE_AREA + byte : byte);
	}
	return value_string_from(&out);
}

/* The reverse, for a result. A sequence is changed in place. */
static Value *
as_bytes(Value *result)
{
	Value *numbers;

	for (int i = 0; value_is_sequence(result) && i < result->list.count; i++)
		result->list.items[i] = as_bytes(result->list.items[i]);
	if (result->kind != VALUE_STRING)
		return result;
	numbers = value_tuple();
	for (const char *c = value_str(result); *c != '\0';)
	{
		CHECK_FOR_INTERRUPTS();
		value_append(numbers, value_int(utf8_next(&c) % PRIVATE_USE_AREA));
	}
	return value_object(&bytes_class, numbers);
}

Value *
bytes_arithmetic(PythonOperator op, Value *bytes, Value *other)
{
	return as_bytes(python_arithmetic(op, as_text(bytes), as_text(other)));
}

bool
bytes_contain(Value *bytes, Value *part)
{
	return value_is_integer(part) ? python_contains(value_elements(bytes), part)
								  : python_contains(as_text(bytes), as_text(part));
}

static Value *
call_str_method(void *method, const CallArgs *args)
{
	CallArgs converted = *args;

	converted.positional = palloc(args->count * sizeof(Value *));
	for (int i = 0; i < args->count; i++)
		converted.positional[i] = as_text(args->positional[i]);
	return as_bytes(jinja_call(method, &converted));
}

static Value *
bytes_attribute(void *numbers, const char *name)
{
	Value *method = python_attribute(as_text(value_object(&bytes_class, numbers)), name);

	if (method == NULL || words_contain(METHODS_OF_STR_ONLY, name))
		return NULL;
	return value_function("bytes method", call_str_method, method);
}

Value *
bytes_slice(const Value *value, Value *start, Value *stop, Value *step)
{
	Value *numbers = value_state(value, &bytes_class);

	return numbers != NULL ? value_object(&bytes_class, python_slice(numbers, start, stop, step))
						   : NULL;
}

static Value *
bytes_item(void *numbers, Value *key)
{
	return python_item(numbers, key);
}

static Value *
bytes_elements(void *numbers)
{
	return numbers;
}

static int64
bytes_length(void *numbers)
{
	return python_length(numbers);
}

static bool
bytes_equal(void *numbers, const Value *other)
{
	return value_equals(numbers, value_state(other, &bytes_class));
}

static void
bytes_print(void *numbers, StringInfo out, bool as_repr)
{
	const Value *tuple = numbers;
	char quote =
		python_contains(numbers, value_int('\'')) && !python_contains(numbers, value_int('"'))
			? '"'
			: '\'';

	appendStringInfo(out, "b%c", quote);
	for (int i = 0; i < tuple->list.count; i++)
	{
		int byte = (int) tuple->list.items[i]->integer;

		if (byte == quote || byte == '\\')
			appendStringInfo(out, "\\%c", byte);
		else if (byte == '\t' || byte == '\n' || byte == '\r')
			appendStringInfo(out, "\\%c", byte == '\t' ? 't' : byte == '\n' ? 'n' : 'r');
		else if (byte < ' ' || byte > '~')
			appendStringInfo(out, "\\x%02x", byte);
		else
			appendStringInfoChar(out, (char) byte);
	}
	appendStringInfoChar(out, quote);
}

static void *
bytes_copy(void *numbers)
{
	return value_copy(numbers);
}

static const ValueClass bytes_class = {
	.name = "bytes",
	.methods = (const ValueMethod[]){{"decode", bytes_decode}, {"hex", bytes_hex}, {NULL}},
	.attribute = bytes_attribute,
	.item = bytes_item,
	.elements = bytes_elements,
	.length = bytes_length,
	.equals = bytes_equal,
	.print = bytes_print,
	.copy = bytes_copy,
};
