/*
 * Writing SQL. Pieces carry marks of the lines that they came from, since they are
 * nested, repeated and compared before it is known where a line break belongs.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "dialect/meaning/meaning.h"

/* On both sides of a line number. No literal or name of the output has this byte. */
#define LINE_MARK '\001'

void
refuse(const Translator *tr, const char *format, ...)
{
	StringInfoData construct;
	int needed = 1;

	initStringInfo(&construct);
	while (needed > 0)
	{
		va_list arguments;

		enlargeStringInfo(&construct, needed);
		va_start(arguments, format);
		needed = appendStringInfoVA(&construct, format, arguments);
		va_end(arguments);
	}
	dialect_refuse(tr->dialect, construct.data, NULL);
}

void
note_disagreement(Translator *tr, const char *construct)
{
	if (tr->disagreement == NULL)
		return;
	*tr->disagreement = construct;
	refuse(tr, "%s", construct);
}

/* On one line, whatever standard_conforming_strings is. */
const char *
text_literal(const char *text)
{
	StringInfoData literal;
	bool has_escapes = false;

	initStringInfo(&literal);
	for (const char *c = text; *c != '\0'; c++)
	{
		has_escapes |= *c == '\\' || (unsigned char) *c < ' ';
		if ((unsigned char) *c < ' ')
			appendStringInfo(&literal, "\\%03o", *c);
		else
			appendBinaryStringInfo(&literal, (char[]){*c, *c}, *c == '\\' || *c == '\'' ? 2 : 1);
	}
	text = psprintf("%s'%s'", has_escapes ? "E" : "", literal.data);
	pfree(literal.data);
	return text;
}

const char *
text_identifier(const char *name)
{
	if (strchr(name, LINE_MARK) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("name \"%s\" has a control character", name));
	return quote_identifier(name);
}

const char *
text_on_line(int line, const char *sql)
{
	return psprintf("%c%d%c%s", LINE_MARK, line, LINE_MARK, sql);
}

static char *
replace_marks(const char *sql, bool breaks_lines)
{
	char *text = palloc(strlen(sql) + 1);
	size_t size = strlen(sql) + 1;
	size_t length = 0;
	long line = 1;

	for (const char *c = sql; *c != '\0'; c++)
	{
		char *end;
		long marked = *c == LINE_MARK ? strtol(c + 1, &end, 10) : 0;

		if (marked == 0 || *end != LINE_MARK)
		{
			line += *c == '\n';
			text[length++] = *c;
			continue;
		}
		c = end;
		if (!breaks_lines || marked <= line)
			continue;
		size += marked - line;
		text = repalloc(text, size);
		length -= length > 0 && text[length - 1] == ' ';
		for (; line < marked; line++)
			text[length++] = '\n';
	}
	text[length] = '\0';
	return text;
}

char *
text_flatten(const char *sql)
{
	return replace_marks(sql, false);
}

char *
text_lay_out(const char *sql)
{
	return replace_marks(sql, true);
}

bool
text_equals(const char *sql, const char *other)
{
	return strcmp(text_flatten(sql), text_flatten(other)) == 0;
}

char *
text_join(const List *texts, const char *separator)
{
	size_t size = 1;
	char *joined;
	char *end;
	ListCell *cell;

	foreach (cell, texts)
		size += strlen(lfirst(cell)) + strlen(separator);
	end = joined = palloc0(size);
	foreach (cell, texts)
		end = stpcpy(stpcpy(end, foreach_current_index(cell) > 0 ? separator : ""), lfirst(cell));
	return joined;
}

bool
text_matches(const char *text, const char *pattern)
{
	return RE_compile_and_execute(cstring_to_text(pattern), unconstify(char *, text),
								  (int) strlen(text), REG_ADVANCED, C_COLLATION_OID, 0, NULL);
}

/* The database's LC_COLLATE or LC_CTYPE; "" if the C library does not provide it. */
static const char *
database_locale(AttrNumber column)
{
	HeapTuple row = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
	bool is_null;
	const char *locale = "";

	if (((Form_pg_database) GETSTRUCT(row))->datlocprovider == COLLPROVIDER_LIBC)
		locale = TextDatumGetCString(SysCacheGetAttr(DATABASEOID, row, column, &is_null));
	ReleaseSysCache(row);
	return locale;
}

static bool
has_text(const SqlType *type)
{
	return type->kind == KIND_ARRAY ? has_text(type->element)
									: type->kind == KIND_TEXT || type->kind == KIND_CHAR;
}

/*
 * Both engines order text by code point. The result is value->sql itself
 * if the database does too.
 */
const char *
text_sorted(const Typed *value)
{
	if (type_contains(value->type, type_is_nested))
		dialect_refuse(DIALECT_TRINO,
					   psprintf("an order of values of type %s in this place",
								type_describe(DIALECT_TRINO, value->type)),
					   NULL);
	if (!has_text(value->type) ||
		text_matches(database_locale(Anum_pg_database_datcollate), "^(C|POSIX)(\\.|$)"))
		return value->sql;
	return psprintf("(%s COLLATE \"C\")", value->sql);
}

/* Both engines know the case of every letter. The C locale knows only ASCII's. */
const char *
text_cased(const Typed *value)
{
	static const char *const collations[] = {"pg_c_utf8", "C.utf8", "und-x-icu"};

	if (!text_matches(database_locale(Anum_pg_database_datctype), "^(C|POSIX)$"))
		return value->sql;
	for (size_t i = 0; i < lengthof(collations); i++)
	{
		if (OidIsValid(get_collation_oid(list_make1(makeString(pstrdup(collations[i]))), true)))
			return psprintf("(%s COLLATE %s)", value->sql, quote_identifier(collations[i]));
	}
	return value->sql;
}
