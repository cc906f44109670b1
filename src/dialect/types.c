/* Other engines' type names. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "datatype/timestamp.h"

#include "dialect/translation.h"

typedef struct TypeSpelling
{
	const char *name;
	const char *bare;
	const char *modified; /* what takes the modifiers, if any are given */
	int max_precision;	  /* a greater one is reduced to this; 0 for no bound */
} TypeSpelling;

typedef struct TypeRewrite
{
	Rewrite rewrite;
	const char *text;
} TypeRewrite;

static const TypeSpelling spellings[] = {
	{"number", "numeric(38,0)", "numeric"},
	{"string", "text", "varchar"},
	{"double", "float8", "float8"},
	{"datetime", "timestamp", "timestamp", MAX_TIMESTAMP_PRECISION},
	{"timestamp_ntz", "timestamp", "timestamp", MAX_TIMESTAMP_PRECISION},
	{"timestamp_ltz", "timestamptz", "timestamptz", MAX_TIMESTAMP_PRECISION},
	{"timestamp_tz", "timestamptz", "timestamptz", MAX_TIMESTAMP_PRECISION},
	{"variant", "jsonb", "jsonb"},
};

static const TypeSpelling *
find_spelling(const char *word)
{
	for (size_t i = 0; i < lengthof(spellings); i++)
	{
		if (strcmp(spellings[i].name, word) == 0)
			return &spellings[i];
	}
	return NULL;
}

bool
type_is_dialect_word(const char *word)
{
	return find_spelling(word) != NULL;
}

static void
write_type(Translation *tr, Rewrite *rewrite)
{
	output_text(tr, "%s", ((TypeRewrite *) rewrite)->text);
}

/* A type name starts at this token. */
void
type_mark(Translation *tr, int index)
{
	const SqlToken *name = &tr->tokens[index];
	const TypeSpelling *spelling = find_spelling(name->value);
	TypeRewrite *type;

	if (spelling == NULL || sql_token_is_symbol(name + 1, '.') ||
		sql_token_is(name + 1, "precision") || OidIsValid(TypenameGetTypid(name->value)))
		return;

	type = palloc(sizeof(TypeRewrite));
	type->rewrite = (Rewrite){{index, index + 1}, write_type};
	if (!sql_token_is_symbol(name + 1, '('))
		type->text = spelling->bare;
	else if (spelling->max_precision > 0 && name[1].partner == index + 3 &&
			 name[2].kind == SQL_TOKEN_INTEGER && name[2].number > spelling->max_precision)
	{
		type->text = psprintf("%s(%d)", spelling->modified, spelling->max_precision);
		type->rewrite.span.end = index + 4;
	}
	else
		type->text = spelling->modified;
	tr->marks[index].rewrite = &type->rewrite;
}
