/* Reads a seed's file with COPY's parser, to the same effect as dbt's reader. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "commands/copy.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/scansup.h"

#include "base/value.h"
#include "materialize/seed_csv.h"

#define NO_BREAK_SPACE "\xC2\xA0"
#define USUAL_DELIMITERS ",;\t|"

struct CsvFile
{
	ErrorPlace *place;
	char delimiter;

	StringInfoData records; /* as COPY wants them; the cursor is how far it has read */
	List *lines;			/* where each starts in the file */

	Relation any_table;
	CopyFromState parser;
	int records_read;
	char **fields;
	int field_count;

	int header_record;
	List *names;
	const char **row;

	int first_blank_line; /* of those between the rows of a single column */
	int first_short_line;
	int first_long_line;	 /* of those whose surplus delimiters could be in a value */
	bool has_plain_row;		 /* one without surplus delimiters */
	int trailing_empty_line; /* the first of the rows at the end that have no value */
};

/* COPY passes no argument to its source of data. */
static StringInfo copy_input;

char *
csv_trim(const char *cell)
{
	const char *end = cell + strlen(cell);

	while (scanner_isspace(*cell) || strncmp(cell, NO_BREAK_SPACE, 2) == 0)
		cell += scanner_isspace(*cell) ? 1 : 2;
	for (;;)
	{
		if (end > cell && scanner_isspace(end[-1]))
			end--;
		else if (end - cell >= 2 && strncmp(end - 2, NO_BREAK_SPACE, 2) == 0)
			end -= 2;
		else
			return pnstrdup(cell, end - cell);
	}
}

static bool
is_blank(const char *cell)
{
	return cell == NULL || csv_trim(cell)[0] == '\0';
}

static bool
is_line_end(char c)
{
	return c == '\n' || c == '\r' || c == '\0';
}

static const char *
skip_line_end(CsvFile *file, const char *at)
{
	file->place->line++;
	if (at[0] == '\r' && at[1] == '\n')
		return at + 2;
	return at[0] == '\0' ? at : at + 1;
}

static void
report_open_quote(const CsvFile *file, int line)
{
	file->place->line = line;
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("a quoted value is never closed"),
			errhint("Write a quote inside a quoted value as two quotes."));
}

/* From after an opening quote to after the closing one. */
static const char *
copy_quoted_text(CsvFile *file, const char *at)
{
	int first_line = file->place->line;
	char next;

	while (at[0] != '"' || at[1] == '"')
	{
		if (*at == '\0')
			report_open_quote(file, first_line);
		if (is_line_end(*at))
		{
			appendStringInfoCharMacro(&file->records, '\n');
			at = skip_line_end(file, at);
			continue;
		}
		if (*at == '"')
			appendStringInfoCharMacro(&file->records, *at++);
		appendStringInfoCharMacro(&file->records, *at++);
	}
	at++;

	/* A quote that opens a later value has been taken for the end of this one. */
	next = at[strspn(at, " ")];
	if (file->place->line > first_line && *at != file->delimiter && next != file->delimiter &&
		!is_line_end(next))
		report_open_quote(file, first_line);
	return at;
}

/*
 * To dbt a quote is special only at the start of a field, and "\." is text.
 * COPY agrees once every field is quoted.
 */
static const char *
copy_field(CsvFile *file, const char *at)
{
	appendStringInfoCharMacro(&file->records, '"');
	if (*at == '"')
		at = copy_quoted_text(file, at + 1);
	for (; *at != file->delimiter && !is_line_end(*at); at++)
	{
		if (*at == '"')
			appendStringInfoCharMacro(&file->records, '"');
		appendStringInfoCharMacro(&file->records, *at);
	}
	appendStringInfoCharMacro(&file->records, '"');
	return at;
}

static const char *
copy_record(CsvFile *file, const char *at, bool *has_delimiter)
{
	file->lines = lappend_int(file->lines, file->place->line);
	for (at = copy_field(file, at); *at == file->delimiter; at = copy_field(file, at + 1))
	{
		appendStringInfoCharMacro(&file->records, ',');
		*has_delimiter = true;
	}
	appendStringInfoCharMacro(&file->records, '\n');
	return at;
}

/* Gives the lines one kind of line end, and leaves out blank ones. */
static void
prepare_records(CsvFile *file, const char *at)
{
	const char *padding = file->delimiter == '\t' ? " " : " \t";
	bool has_delimiter = false;
	int next_line = 0; /* after the last record */

	initStringInfo(&file->records);
	for (; *at != '\0'; at = skip_line_end(file, at))
	{
		CHECK_FOR_INTERRUPTS();
		if (is_line_end(at[strspn(at, padding)]))
		{
			at += strspn(at, padding);
			continue;
		}

		/* Some programs write a single column's null that way, so it gets a warning. */
		if (file->lines != NIL && !has_delimiter && next_line < file->place->line &&
			file->first_blank_line == 0)
			file->first_blank_line = next_line;
		at = copy_record(file, at, &has_delimiter);
		next_line = file->place->line + 1;
	}
}

/* Skips a byte-order mark, and obeys Excel's "sep=;" line. */
static const char *
read_preamble(CsvFile *file, const char *text)
{
	if (pg_strncasecmp(text, "sep=", 4) != 0 || is_line_end(text[4]) || !is_line_end(text[5]))
		return text;
	file->delimiter = text[4];
	return skip_line_end(file, text + 5);
}

static int
feed_parser(void *buffer, int at_least, int at_most)
{
	int length = Min(at_most, copy_input->len - copy_input->cursor);

	memcpy(buffer, copy_input->data + copy_input->cursor, length);
	copy_input->cursor += length;
	return length;
}

static void
start_parser(CsvFile *file)
{
	List *options = list_make2(makeDefElem("format", (Node *) makeString("csv"), -1),
							   makeDefElem("encoding", (Node *) makeString("UTF8"), -1));

	file->records.cursor = 0;
	file->records_read = 0;
	file->parser =
		BeginCopyFrom(NULL, file->any_table, NULL, NULL, false, feed_parser, NIL, options);
}

static bool
read_record(CsvFile *file)
{
	CHECK_FOR_INTERRUPTS();
	copy_input = &file->records;
	if (!NextCopyFromRawFields(file->parser, &file->fields, &file->field_count))
		return false;
	file->place->line = list_nth_int(file->lines, file->records_read++);
	return true;
}

static void
go_to_first_row(CsvFile *file)
{
	EndCopyFrom(file->parser);
	start_parser(file);
	while (file->records_read < file->header_record)
		read_record(file);
}

/* The number of fields up to the last that has a value. */
static int
filled_width(const CsvFile *file)
{
	int width = file->field_count;

	while (width > 0 && is_blank(file->fields[width - 1]))
		width--;
	return width;
}

static bool
read_filled_record(CsvFile *file)
{
	while (read_record(file))
	{
		if (filled_width(file) > 0)
			return true;
	}
	return false;
}

static void
check_delimiter(const CsvFile *file, const char *header, const char *first_row)
{
	for (const char *other = USUAL_DELIMITERS; *other != '\0'; other++)
	{
		if (*other != file->delimiter && strchr(header, *other) != NULL &&
			(first_row == NULL || strchr(first_row, *other) != NULL))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("columns are separated by %s, but the seed's delimiter is %s",
						   value_repr(value_string_n(other, 1)),
						   value_repr(value_string_n(&file->delimiter, 1))),
					errhint("Set the seed's \"delimiter\" config."));
	}
}

/* A header with a single name, above a wider row, is really something else. */
static void
check_lone_name(CsvFile *file, const char *name)
{
	int header_line = file->place->line;
	bool has_rows = read_filled_record(file);

	file->place->line = header_line;
	check_delimiter(file, name, has_rows ? file->fields[0] : NULL);
	while (has_rows && filled_width(file) <= 1 && file->records_read < file->header_record + 5)
		has_rows = read_filled_record(file);
	file->place->line = header_line;
	if (has_rows && filled_width(file) > 1)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the first line looks like a title, not a header"),
			errdetail("It has only \"%s\", but line %d has %d values.", name,
					  list_nth_int(file->lines, file->records_read - 1), filled_width(file)),
			errhint(
				"Remove the lines above the one that names the columns, or quote the values that contain the delimiter."));
	go_to_first_row(file);
}

/* As a spreadsheet labels its columns, up to z; then aa, bb and so on. */
static char *
letter_name(int position)
{
	int length = position / 26 + 1;

	return memset(palloc0(length + 1), 'a' + position % 26, length);
}

static char *
name_column(const char *heading, int position, Value *taken)
{
	const char *wanted = heading[0] == '\0' ? letter_name(position) : heading;
	char *name = pstrdup(wanted);

	for (int copy = 2; dict_get(taken, name) != NULL; copy++)
		name = psprintf("%s_%d", wanted, copy);
	dict_set(taken, name, value_none());
	if (strcmp(name, heading) != 0)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("column %d has %s name in the header, and is called \"%s\"", position + 1,
					   heading[0] == '\0' ? "no" : "a repeated", name));
	return name;
}

static void
read_header(CsvFile *file)
{
	List *headings = NIL;
	Value *taken = value_dict();
	ListCell *cell;

	if (!read_filled_record(file))
	{
		file->place->line = 0;
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the seed's file is empty"),
				errhint("It needs at least a line that names the columns."));
	}
	if (file->field_count > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("the header has %d columns, but a table can have at most %d",
					   file->field_count, MaxHeapAttributeNumber));
	file->header_record = file->records_read;
	for (int i = 0; i < file->field_count; i++)
		headings = lappend(headings, pstrdup(file->fields[i]));
	if (filled_width(file) == 1)
		check_lone_name(file, pstrdup(file->fields[0]));
	foreach (cell, headings)
		file->names =
			lappend(file->names, name_column(lfirst(cell), foreach_current_index(cell), taken));
}

CsvFile *
csv_open(const char *text, const char *delimiter, ErrorPlace *place)
{
	CsvFile *file = palloc0(sizeof(CsvFile));

	if (strlen(delimiter) != 1 || is_line_end(delimiter[0]) || delimiter[0] == '"')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s cannot be a seed's delimiter", value_repr(value_string(delimiter))),
				errhint("Use one ASCII character. In YAML, a tab is \"\\t\" in double quotes."));
	file->place = place;
	file->delimiter = delimiter[0];
	place->line = 1;
	prepare_records(file, read_preamble(file, text));

	/* COPY wants a table even for raw fields, which have nothing to do with its columns. */
	file->any_table = table_open(AccessMethodRelationId, AccessShareLock);
	start_parser(file);
	read_header(file);
	file->row = palloc(sizeof(char *) * list_length(file->names));
	return file;
}

void
csv_close(CsvFile *file)
{
	EndCopyFrom(file->parser);
	table_close(file->any_table, AccessShareLock);
	pfree(file->records.data);
}

List *
csv_column_names(const CsvFile *file)
{
	return file->names;
}

static bool
is_null(const char *cell)
{
	const char *trimmed = csv_trim(cell);

	return trimmed[0] == '\0' || pg_strcasecmp(trimmed, "null") == 0;
}

/*
 * A delimiter in an unquoted value moves the later values to the right, which nothing else shows
 * if the last of them is empty. So a surplus is harmless only if every row has one.
 */
static void
check_surplus(CsvFile *file)
{
	int column_count = list_length(file->names);
	int surplus = file->field_count - column_count;

	file->has_plain_row |= surplus <= 0;
	if (surplus > 0 && surplus < column_count && file->first_long_line == 0)
		file->first_long_line = file->place->line;
	if (!file->has_plain_row || file->first_long_line == 0)
		return;
	file->place->line = file->first_long_line;
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		errmsg("the row goes on after its last column \"%s\", and other rows do not",
			   (char *) llast(file->names)),
		errhint(
			"Quote the values that contain the delimiter, or remove the surplus one at the end."));
}

bool
csv_row_is_short(const CsvFile *file)
{
	return file->field_count < list_length(file->names);
}

const char **
csv_next_row(CsvFile *file)
{
	int column_count = list_length(file->names);
	int width;

	if (!read_record(file))
		return NULL;
	width = filled_width(file);
	if (width > column_count)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the row has %d values, but the header names only %d", width, column_count),
			errhint(
				"Quote the values that contain the delimiter, and remove any lines above the header."));

	if (width > 0)
		check_surplus(file);
	if (width > 0 && csv_row_is_short(file) && file->first_short_line == 0)
		file->first_short_line = file->place->line;
	if (width > 0)
		file->trailing_empty_line = 0;
	else if (file->trailing_empty_line == 0)
		file->trailing_empty_line = file->place->line;

	for (int i = 0; i < column_count; i++)
		file->row[i] = i < width && !is_null(file->fields[i]) ? file->fields[i] : NULL;
	return file->row;
}

/* Projects do rely on both kinds of row, so they are loaded as dbt loads them. */
void
csv_rewind(CsvFile *file)
{
	file->place->line = file->first_short_line;
	if (file->first_short_line > 0)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("a row has fewer values than the header, and is filled up with nulls"));
	file->place->line = file->first_blank_line;
	if (file->first_blank_line > 0)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("a blank line between the rows of a single column is skipped"),
				errhint("If it stands for a null, write null in it."));
	file->place->line = file->trailing_empty_line;
	if (file->trailing_empty_line > 0)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("the file ends in rows of only delimiters, which become rows of nulls"),
				errhint("Remove them if a spreadsheet left them there."));
	go_to_first_row(file);
}
