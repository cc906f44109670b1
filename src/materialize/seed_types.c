/* Infers the type of a seed's column as dbt does, but without losing digits or their meaning. */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "regex/regex.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/numeric.h"

#include "materialize/seed_csv.h"
#include "materialize/seed_types.h"

/* A column takes the first of these that reads all its cells. */
typedef enum SeedType
{
	SEED_INTEGER,
	SEED_BIGINT,
	SEED_FLOAT,
	SEED_NUMERIC,
	SEED_DATE,
	SEED_TIMESTAMP,
	SEED_ISO_TIMESTAMP,
	SEED_BOOLEAN,
	SEED_TEXT,
	SEED_TYPE_COUNT
} SeedType;

#define TYPE_BIT(type) (1U << (type))

static const char *const type_names[SEED_TYPE_COUNT] = {
	[SEED_INTEGER] = "integer",
	[SEED_BIGINT] = "bigint",
	[SEED_FLOAT] = "double precision",
	[SEED_NUMERIC] = "numeric",
	[SEED_DATE] = "date",
	[SEED_TIMESTAMP] = "timestamp without time zone",
	[SEED_ISO_TIMESTAMP] = "timestamp without time zone",
	[SEED_BOOLEAN] = "boolean",
	[SEED_TEXT] = "text",
};

#define ISO_DATE "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}"
#define CURRENCY "(?:[$؋ƒ៛¥₡₱£€¢﷼₪₩₭₮₦฿₤₫])"
#define MONTH_NAME "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.]?"

static const char *const currency_symbols[] = {"؋", "$", "ƒ", "៛", "¥", "₡", "₱", "£", "€", "¢",
											   "﷼", "₪", "₩", "₭", "₮", "₦", "฿", "₤", "₫", NULL};
static const char *const percent_sign[] = {"%", NULL};

static const char decimal_pattern[] = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,3})?$";
static const char special_number_pattern[] = "^(nan|[-+]?inf(inity)?)$";

/* A number with a comma for each thousand, or grouped in lakhs and crores as in India. */
static const char grouped_pattern[] =
	"^[^0-9,.]*[1-9]([0-9]{0,2}|[0-9]?(,[0-9]{2})+)(,[0-9]{3})+([^0-9,][^,]*)?$";

static const char date_pattern[] = "^" ISO_DATE "$";
static const char timestamp_pattern[] = "^" ISO_DATE " +[0-9]{1,2}(:[0-9]{1,2}){2}$";
static const char iso_timestamp_pattern[] =
	"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
	"(Z|[-+][0-9]{2}(:?[0-9]{2})?)?$";

/* What people take for a date or a number, though dbt may not. */
static const struct
{
	const char *plural;
	const char *pattern;
} likenesses[] = {
	{"dates",
	 "^([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
	 "|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{2}){1,2}"
	 "|[0-9]{1,2}[-. ]+" MONTH_NAME "[-, ]+[0-9]{2,4}|" MONTH_NAME " [0-9]{1,2},? [0-9]{4})"
	 "([T, ]+[0-9]{1,2}:[0-9]{2}[-+:.0-9 a-z]*)?$"},
	{"numbers", "^[-+−(']?" CURRENCY "? ?-?([0-9]+|[0-9]{1,3}([.,'’ \\u00a0\\u202f][0-9]{3})+)"
				"([.,][0-9]+)?[ \\u00a0]?(%|" CURRENCY ")?[-)]?$|^[－０-９．]+$"},
};

static const char placeholder_pattern[] = "^(#?n/?a|none|-+|[–—?]|#[a-z/0]+[!?])$";

/* A cell to quote in a message. */
typedef struct Example
{
	int line; /* 0 if there is none */
	const char *cell;
} Example;

/* For one of the likenesses: how many cells match it, and how many others are no placeholders. */
typedef struct Tally
{
	int like;
	int unlike;
} Tally;

/* What the patterns say of all cells that differ only in their digits. */
typedef struct Shape
{
	const char *text; /* such a cell, with each digit as 0 */
	bool is_number;
	uint32 time_type; /* the bit of the date or timestamp type that it looks like, or 0 */
	bool is_like[lengthof(likenesses)];
	bool is_placeholder;
} Shape;

/* A column remembers this many, since matching each cell would take ten times as long as COPY. */
#define MOST_SHAPES 64

struct Inference
{
	const char *column;
	bool has_values;
	uint32 possible_types;
	SeedType type;
	int scale; /* the most digits after a point */

	uint32 types_of_full_rows; /* 0 until one has a value */
	const char *unit;		   /* of the first number that has one */

	Example loose_number;
	Example stray_comma;
	Example with_unit;
	Example with_other_unit;
	Example without_unit; /* other than zero, which needs no unit */
	Example in_short_row; /* of another type than the full rows' cells */
	Example first_text;	  /* the cell that left no other type */
	Tally tallies[lengthof(likenesses)];

	Shape shapes[MOST_SHAPES];
	int shape_count;
};

static bool
matches(const char *pattern, const char *cell)
{
	return RE_compile_and_execute(cstring_to_text(pattern), unconstify(char *, cell),
								  (int) strlen(cell), REG_ADVANCED | REG_ICASE, C_COLLATION_OID, 0,
								  NULL);
}

/* Strips the symbols from both ends of the number, in place. */
static char *
strip_symbols(char *number, const char *const *symbols)
{
	for (; *symbols != NULL; symbols++)
	{
		size_t width = strlen(*symbols);
		char *end;

		while (strncmp(number, *symbols, width) == 0)
			number += width;
		end = number + strlen(number);
		for (; end - number >= width && strcmp(end - width, *symbols) == 0; end -= width)
			*(end - width) = '\0';
	}
	return number;
}

/* The cell without the signs and separators that dbt overlooks in a number. */
static const char *
plain_number(const char *cell)
{
	char *number;
	bool is_negative;
	char *out;

	if (cell[strspn(cell, "-.0123456789")] == '\0')
		return cell;
	number = strip_symbols(pstrdup(cell), percent_sign);
	is_negative = number[0] == '-';
	number = out = pstrdup(csv_trim(strip_symbols(number + is_negative, currency_symbols)));
	for (const char *in = number; *in != '\0'; in++)
	{
		if (*in != ',' && *in != '_')
			*out++ = *in;
	}
	*out = '\0';
	return is_negative ? psprintf("-%s", number) : number;
}

static Shape
shape_of(Inference *inference, const char *cell)
{
	char *text = pstrdup(cell);
	Shape shape = {text};
	const char *number;

	for (char *at = text; *at != '\0'; at++)
		*at = *at >= '0' && *at <= '9' ? '0' : *at;
	for (int i = inference->shape_count - 1; i >= 0; i--)
		if (strcmp(inference->shapes[i].text, text) == 0)
			return inference->shapes[i];

	number = plain_number(text);
	shape.is_number = matches(decimal_pattern, number) || matches(special_number_pattern, number);
	shape.time_type = matches(date_pattern, text)			 ? TYPE_BIT(SEED_DATE)
					  : matches(timestamp_pattern, text)	 ? TYPE_BIT(SEED_TIMESTAMP)
					  : matches(iso_timestamp_pattern, text) ? TYPE_BIT(SEED_ISO_TIMESTAMP)
															 : 0;
	for (int i = 0; i < lengthof(likenesses); i++)
		shape.is_like[i] = matches(likenesses[i].pattern, text);
	shape.is_placeholder = matches(placeholder_pattern, text);
	if (inference->shape_count < MOST_SHAPES)
	{
		shape.text = MemoryContextStrdup(GetMemoryChunkContext(inference), text);
		inference->shapes[inference->shape_count++] = shape;
	}
	return shape;
}

/* The number with no exponent or plus sign, and no zeros at either end that say nothing. */
static const char *
shortest_decimal(const char *number)
{
	const char *digits = number + (number[0] == '-');
	size_t length = strlen(number);
	Datum value;

	if (strpbrk(number, "eE") == NULL && digits[0] >= '0' && digits[0] <= '9' &&
		(digits[0] != '0' || (digits[1] == '.' && strpbrk(digits, "123456789") != NULL)))
	{
		if (strchr(number, '.') == NULL)
			return number;
		while (number[length - 1] == '0')
			length--;
		return pnstrdup(number, length - (number[length - 1] == '.'));
	}
	value = DirectFunctionCall3(numeric_in, CStringGetDatum(number), ObjectIdGetDatum(InvalidOid),
								Int32GetDatum(-1));
	return DatumGetCString(
		DirectFunctionCall1(numeric_out, DirectFunctionCall1(numeric_trim_scale, value)));
}

/* Whether a double gives back as many digits as were written. */
static bool
survives_as_float(const char *decimal)
{
	int digits = 0;

	for (const char *at = decimal + strspn(decimal, "-0."); *at != '\0'; at++)
		digits += *at != '.';
	if (digits <= DBL_DIG && strlen(decimal) < DBL_MAX_10_EXP)
		return true;
	return digits <= DBL_DECIMAL_DIG &&
		   strcmp(shortest_decimal(psprintf("%.*e", digits - 1, strtod(decimal, NULL))), decimal) ==
			   0;
}

static uint32
number_types(const char *number, int *scale)
{
	uint32 types = TYPE_BIT(SEED_NUMERIC);
	const char *decimal;
	int64 whole;
	size_t length = strspn(number, "0123456789");

	/* The commonest case: fewer digits than INT_MAX has. */
	if (number[length] == '\0' && length < 10)
		return types | TYPE_BIT(SEED_FLOAT) | TYPE_BIT(SEED_BIGINT) | TYPE_BIT(SEED_INTEGER);
	if (strlen(number) > NUMERIC_MAX_PRECISION)
		return 0;
	if (strpbrk(number, "nN") != NULL) /* NaN or Infinity */
		return types | TYPE_BIT(SEED_FLOAT);
	decimal = shortest_decimal(number);
	*scale = Max(*scale, (int) (strlen(decimal) - strcspn(decimal, ".")) - 1);
	if (survives_as_float(decimal))
		types |= TYPE_BIT(SEED_FLOAT);
	if (strchr(decimal, '.') != NULL)
		return types;
	errno = 0;
	whole = strtoll(decimal, NULL, 10);
	if (errno == 0)
		types |= TYPE_BIT(SEED_BIGINT) | (whole == (int32) whole ? TYPE_BIT(SEED_INTEGER) : 0);
	return types;
}

/* Reads the next number of up to that many digits, or gives 0 at the end of the text. */
static int
next_field(const char **at, int digits)
{
	int value = 0;

	while (**at != '\0' && !isdigit((unsigned char) **at))
		(*at)++;
	for (; digits > 0 && isdigit((unsigned char) **at); digits--)
		value = value * 10 + *(*at)++ - '0';
	return value;
}

/* Whether each field of a cell that has the shape of a date or a timestamp is in its range. */
static bool
is_real_time(const char *at)
{
	int year = next_field(&at, 4);
	int month = next_field(&at, 2);
	int day = next_field(&at, 2);
	int hour = next_field(&at, 2);
	int minute = next_field(&at, 2);
	int second = *at == ':' ? next_field(&at, 2) : 0;
	int offset_hour;

	at += strspn(at, ".0123456789");
	offset_hour = next_field(&at, 2);
	return year > 0 && month >= 1 && month <= MONTHS_PER_YEAR && day >= 1 &&
		   day <= day_tab[isleap(year)][month - 1] && hour < HOURS_PER_DAY &&
		   minute < MINS_PER_HOUR && second < SECS_PER_MINUTE && offset_hour <= MAX_TZDISP_HOUR &&
		   next_field(&at, 2) < MINS_PER_HOUR;
}

static uint32
other_types(const char *cell, const Shape *shape)
{
	if (shape->time_type != 0)
		return is_real_time(cell) ? shape->time_type : 0;
	if (pg_strcasecmp(cell, "true") == 0 || pg_strcasecmp(cell, "false") == 0)
		return TYPE_BIT(SEED_BOOLEAN);
	return 0;
}

/* Whether reading the cell as a number drops something: a sign, a separator or a leading zero. */
static bool
is_loose(const char *cell, const char *number)
{
	const char *digits = number + strspn(number, "-+");

	return strcmp(cell, number) != 0 || (digits[0] == '0' && isdigit((unsigned char) digits[1]));
}

static void
keep_example(Inference *inference, Example *example, const char *cell, int line)
{
	if (example->line == 0)
		*example = (Example){line, MemoryContextStrdup(GetMemoryChunkContext(inference), cell)};
}

static bool
has_stray_comma(const char *cell)
{
	return strchr(cell, ',') != NULL && !matches(grouped_pattern, cell);
}

static const char *
unit_of(const char *cell)
{
	for (const char *const *symbol = currency_symbols; *symbol != NULL; symbol++)
		if (strstr(cell, *symbol) != NULL)
			return *symbol;
	return strchr(cell, '%') != NULL ? percent_sign[0] : NULL;
}

/* Notes what reading the cell as a number would leave out. */
static void
observe_spelling(Inference *inference, const char *cell, const char *number, int line)
{
	const char *unit = NULL;

	if (is_loose(cell, number))
	{
		unit = unit_of(cell);
		keep_example(inference, &inference->loose_number, cell, line);
		if (inference->stray_comma.line == 0 && has_stray_comma(cell))
			keep_example(inference, &inference->stray_comma, cell, line);
	}

	if (inference->unit == NULL)
		inference->unit = unit;
	if (unit != NULL)
		keep_example(inference,
					 unit == inference->unit ? &inference->with_unit : &inference->with_other_unit,
					 cell, line);
	else if (inference->without_unit.line == 0 && strpbrk(number, "123456789") != NULL)
		keep_example(inference, &inference->without_unit, cell, line);
}

static void
observe_likeness(Inference *inference, const char *cell, const Shape *shape)
{
	for (int i = 0; i < lengthof(likenesses); i++)
	{
		Tally *tally = &inference->tallies[i];

		if (tally->unlike > 1)
			continue;
		if (shape->is_like[i])
			tally->like++;
		else if (!shape->is_placeholder && strcmp(cell, inference->column) != 0)
			tally->unlike++;
	}
}

Inference *
inference_create(const char *column)
{
	Inference *inference = palloc0(sizeof(Inference));

	inference->column = column;
	inference->possible_types = TYPE_BIT(SEED_TYPE_COUNT) - 1;
	return inference;
}

void
inference_observe(Inference *inference, const char *cell, int line, bool in_short_row)
{
	const char *number;
	bool is_text = inference->types_of_full_rows == TYPE_BIT(SEED_TEXT);
	bool may_be_like = false;
	uint32 types;
	Shape shape;

	inference->has_values = true;
	for (int i = 0; i < lengthof(likenesses); i++)
		may_be_like |= inference->tallies[i].unlike <= 1;
	if (is_text && !may_be_like)
		return;
	cell = csv_trim(cell);
	shape = shape_of(inference, cell);
	observe_likeness(inference, cell, &shape);
	if (is_text)
		return;

	number = shape.is_number ? plain_number(cell) : NULL;
	types = TYPE_BIT(SEED_TEXT) |
			(number != NULL ? number_types(number, &inference->scale) : other_types(cell, &shape));
	inference->possible_types &= types;
	if (number != NULL)
		observe_spelling(inference, cell, number, line);

	if (inference->types_of_full_rows != 0)
		types &= inference->types_of_full_rows;
	if (!in_short_row)
		inference->types_of_full_rows = types;
	else if (types == TYPE_BIT(SEED_TEXT))
		keep_example(inference, &inference->in_short_row, cell, line);
	if (inference->possible_types == TYPE_BIT(SEED_TEXT))
		keep_example(inference, &inference->first_text, cell, line);
}

void
seed_check_commas(const char *column, const char *cell)
{
	if (has_stray_comma(cell))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("\"%s\" in column \"%s\" has a comma that cannot be a thousands mark", cell,
				   column),
			errhint(
				"Write decimals with a point, as in 1234.5, or make the column text in column_types."));
}

/* Fails if the column mixes units. A bare 15 may stand among dollars, but not among percentages. */
static void
check_units(const Inference *inference, ErrorPlace *place)
{
	const Example *odd = &inference->with_other_unit;

	if (odd->line == 0 && inference->unit == percent_sign[0])
		odd = &inference->without_unit;
	if (odd->line == 0)
		return;
	place->line = odd->line;
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("\"%s\" in column \"%s\" is not in the unit of \"%s\" on line %d", odd->cell,
				   inference->column, inference->with_unit.cell, inference->with_unit.line),
			errhint("Write the whole column in one unit, or make it text in column_types."));
}

/* A short row may leave out its last values. Fails if its values have slid into other columns. */
static void
check_short_rows(const Inference *inference, ErrorPlace *place)
{
	if (inference->in_short_row.line == 0 ||
		(inference->types_of_full_rows & ~TYPE_BIT(SEED_TEXT)) == 0)
		return;
	place->line = inference->in_short_row.line;
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		errmsg("the row has fewer values than the header, and \"%s\" does not fit column \"%s\"",
			   inference->in_short_row.cell, inference->column),
		errhint(
			"Write a delimiter for each missing value, quote a value that has a line break, or remove the line."));
}

static void
warn_of_loose_number(const Inference *inference, ErrorPlace *place)
{
	const Example *example = &inference->loose_number;

	if (example->line == 0)
		return;
	place->line = example->line;
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg("\"%s\" in column \"%s\" is read as the number %s", example->cell,
				   inference->column, inference_convert(inference, example->cell)),
			errhint("To keep it as it is written, make the column text in column_types."));
}

/* Whether the column has the likeness. One odd cell among several is likely a total or a slip. */
static bool
is_convincing(Tally tally)
{
	return tally.unlike == 0 ? tally.like > 0 : tally.unlike == 1 && tally.like >= 3;
}

static void
warn_of_likeness(const Inference *inference, ErrorPlace *place)
{
	for (int i = 0; i < lengthof(likenesses); i++)
	{
		if (!is_convincing(inference->tallies[i]) || inference->first_text.line == 0)
			continue;
		place->line = inference->first_text.line;
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("column \"%s\" looks like %s, but is loaded as text because of \"%s\"",
				   inference->column, likenesses[i].plural, inference->first_text.cell),
			errhint(
				"Write dates as 2024-12-31 and numbers as -1234.5, or give the column a type in column_types."));
	}
}

static const char *
type_name(const Inference *inference, const EngineTraits *engine)
{
	if (inference->type == SEED_TEXT)
		return engine->string_type;
	if (inference->type == SEED_NUMERIC && engine->decimal_digits > 0)
		return psprintf("decimal(%d, %d)", engine->decimal_digits, inference->scale);
	return type_names[inference->type];
}

const char *
inference_decide(Inference *inference, const EngineTraits *engine, const char *previous_type,
				 ErrorPlace *place)
{
	if (previous_type != NULL && !inference->has_values)
		return previous_type;

	for (SeedType type = SEED_TEXT + 1; type-- > SEED_INTEGER;)
	{
		if ((inference->possible_types & TYPE_BIT(type)) == 0)
			continue;
		inference->type = type;
		if (previous_type != NULL && strcmp(previous_type, type_names[type]) == 0)
			break;
	}
	check_short_rows(inference, place);
	if (inference->type <= SEED_NUMERIC)
	{
		place->line = inference->stray_comma.line;
		if (inference->stray_comma.line > 0)
			seed_check_commas(inference->column, inference->stray_comma.cell);
		check_units(inference, place);
		warn_of_loose_number(inference, place);
	}
	else if (inference->type == SEED_TEXT)
		warn_of_likeness(inference, place);
	return type_name(inference, engine);
}

/* The column has no zone, so a time with an offset becomes the session's local time. */
static const char *
local_timestamp(const char *cell)
{
	Datum instant;

	if (strpbrk(cell + strlen("2024-12-31T"), "Zz+-") == NULL)
		return cell;
	instant = DirectFunctionCall3(timestamptz_in, CStringGetDatum(cell),
								  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
	return JsonEncodeDateTime(NULL, DirectFunctionCall1(timestamptz_timestamp, instant),
							  TIMESTAMPOID, NULL);
}

const char *
inference_convert(const Inference *inference, const char *cell)
{
	switch (inference->type)
	{
		case SEED_TEXT:
			return cell;
		case SEED_INTEGER:
		case SEED_BIGINT:
			return shortest_decimal(plain_number(csv_trim(cell)));
		case SEED_FLOAT:
		case SEED_NUMERIC:
			return plain_number(csv_trim(cell));
		case SEED_ISO_TIMESTAMP:
			return local_timestamp(csv_trim(cell));
		default:
			return csv_trim(cell);
	}
}
