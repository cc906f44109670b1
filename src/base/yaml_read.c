/* libyaml's events into values. */
#include "postgres.h"

#include <yaml.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/bounds.h"
#include "base/compat.h"
#include "base/errors.h"
#include "base/number.h"
#include "base/project_files.h"
#include "base/report.h"
#include "base/yaml_scalar.h"
#include "base/yaml_value.h"

#define STANDARD_TAG_PREFIX "tag:yaml.org,2002:"

typedef struct ValueLine
{
	const Value *value;
	int line;
	char status;
} ValueLine;

#define SH_PREFIX lines
#define SH_ELEMENT_TYPE ValueLine
#define SH_KEY_TYPE const Value *
#define SH_KEY value
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (uintptr_t) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct YamlLines
{
	lines_hash *by_address;
	List *repeated_keys;
};

typedef struct YamlReader
{
	MemoryContextCallback cleanup;
	yaml_parser_t parser;
	yaml_event_t event;
	const char *text;
	ErrorPlace *place;
	YamlLines *lines;
	Value *anchors;
	bool shares_aliases;
	BytesMaker make_bytes; /* or NULL */
	int alias_nodes;
	int64 alias_bytes;
} YamlReader;

static Value *read_node(YamlReader *reader, int depth);

/* libyaml zeroes what it deletes, so this may run twice. */
static void
release_parser(void *arg)
{
	YamlReader *reader = arg;

	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
}

int
errhint_yaml_space(const char *text, int line)
{
	const char *space = yaml_odd_space(text, &line);

	return space != NULL ? errhint("Line %d has %s, where YAML needs plain spaces.", line, space)
						 : 0;
}

static void
report_syntax_error(YamlReader *reader)
{
	const yaml_parser_t *parser = &reader->parser;

	reader->place->line = (int) parser->problem_mark.line + 1;
	if (parser->error == YAML_READER_ERROR)
		for (size_t i = 0; i < parser->problem_offset && reader->text[i] != '\0'; i++)
			reader->place->line += reader->text[i] == '\n';
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("invalid YAML: %s", parser->problem != NULL ? parser->problem : "out of memory"),
			parser->context != NULL
				? errdetail("The problem was found %s that starts on line %d.", parser->context,
							(int) parser->context_mark.line + 1)
				: 0,
			errhint_yaml_space(reader->text, reader->place->line));
}

static yaml_event_type_t
next_event(YamlReader *reader)
{
	CHECK_FOR_INTERRUPTS();
	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event))
		report_syntax_error(reader);
	reader->place->line = (int) reader->event.start_mark.line + 1;
	return reader->event.type;
}

static void
record_line(YamlReader *reader, const Value *value, int line)
{
	bool found;

	if (reader->lines != NULL && value->kind >= VALUE_STRING)
		lines_insert(reader->lines->by_address, value, &found)->line = line;
}

int
yaml_line(const YamlLines *lines, const Value *value)
{
	const ValueLine *entry = lines != NULL ? lines_lookup(lines->by_address, value) : NULL;

	return entry != NULL ? entry->line : 0;
}

List *
yaml_repeated_keys(const YamlLines *lines)
{
	return lines->repeated_keys;
}

static void
check_depth(int depth)
{
	check_stack_depth();
	if (depth > LIMIT_NESTING_DEPTH)
		raise_limit_error("YAML is nested more than %d levels deep", LIMIT_NESTING_DEPTH);
}

/* A copy of an anchored value, which has the lines of the original. */
static Value *
expand_alias(YamlReader *reader, const Value *original, int depth)
{
	Value *copy;

	check_depth(depth);
	if (original->kind == VALUE_STRING)
		reader->alias_bytes += original->string.length;
	if (++reader->alias_nodes > LIMIT_YAML_ALIAS_NODES || reader->alias_bytes > LIMIT_FILE_BYTES)
		raise_limit_error("YAML aliases expand to more than %d values or %d MB",
						  LIMIT_YAML_ALIAS_NODES, LIMIT_FILE_BYTES / MEGABYTE);

	if (original->kind == VALUE_LIST)
	{
		copy = value_list();
		for (int i = 0; i < original->list.count; i++)
			value_append(copy, expand_alias(reader, original->list.items[i], depth + 1));
	}
	else if (original->kind == VALUE_DICT || original->kind == VALUE_SET)
	{
		copy = original->kind == VALUE_DICT ? value_dict() : value_set();
		for (int i = 0; i < dict_count(original); i++)
			dict_store(copy, expand_alias(reader, dict_key_at(original, i), depth + 1),
					   expand_alias(reader, dict_value_at(original, i), depth + 1));
	}
	else
		copy = value_copy(original);
	record_line(reader, copy, yaml_line(reader->lines, original));
	return copy;
}

static Value *
read_alias(YamlReader *reader, int depth)
{
	const char *name = (const char *) reader->event.data.alias.anchor;
	Value *original = dict_get(reader->anchors, name);

	if (original == NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid YAML: found undefined alias \"%s\"", name),
				errhint("An alias must come after the end of its anchor's value."));
	return reader->shares_aliases ? original : expand_alias(reader, original, depth);
}

static bool
is_tag(const char *tag, const char *name)
{
	return tag != NULL && strncmp(tag, STANDARD_TAG_PREFIX, strlen(STANDARD_TAG_PREFIX)) == 0 &&
		   strcmp(tag + strlen(STANDARD_TAG_PREFIX), name) == 0;
}

static void
reject_tag(const char *tag)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("invalid YAML: cannot read this value with tag \"%s\"", tag),
			errhint("Quote text that starts with \"!\"."));
}

static Value *
read_binary(const YamlReader *reader, const char *base64)
{
	const bytea *bytes = DatumGetByteaPP(DirectFunctionCall2(
		binary_decode, CStringGetTextDatum(base64), CStringGetTextDatum("base64")));

	return reader->make_bytes(VARDATA_ANY(bytes), (int) VARSIZE_ANY_EXHDR(bytes));
}

static Value *
read_scalar(const YamlReader *reader)
{
	const yaml_event_t *event = &reader->event;
	const char *text = (const char *) event->data.scalar.value;
	const char *tag = (const char *) event->data.scalar.tag;
	Value *value;

	/* Escapes can spell a zero byte, which no text of the server may hold. */
	if (strlen(text) != event->data.scalar.length)
		raise_value_error("YAML text cannot contain a null character");
	if (tag != NULL ? is_tag(tag, "str") : !event->data.scalar.plain_implicit)
		return value_string(text);
	if (is_tag(tag, "binary") && reader->make_bytes != NULL)
		return read_binary(reader, text);

	value = yaml_scalar_value(text);
	if (tag == NULL || strcmp(tag, "!") == 0)
		return value != NULL ? value : value_string(text);
	if (is_tag(tag, "float") && value_is_number(value))
		return value_float(number_double(value));
	if (value == NULL ||
		!is_tag(tag, value->kind == VALUE_NONE ? "null"
					 : value_is(value, VALUE_DATE) || value_is(value, VALUE_DATETIME)
						 ? "timestamp"
						 : value_type_name(value)))
		reject_tag(tag);
	return value;
}

static void
read_sequence(YamlReader *reader, Value *list, int depth)
{
	const char *tag = (const char *) reader->event.data.sequence_start.tag;
	bool has_pairs = is_tag(tag, "omap") || is_tag(tag, "pairs");

	if (tag != NULL && !is_tag(tag, "seq") && !has_pairs)
		reject_tag(tag);
	while (next_event(reader) != YAML_SEQUENCE_END_EVENT)
	{
		Value *item = read_node(reader, depth + 1);

		if (has_pairs && (!value_is(item, VALUE_DICT) || dict_count(item) != 1))
			raise_value_error(
				"invalid YAML: each item of !!omap or !!pairs must be one key with its value");
		if (has_pairs)
		{
			item = value_pair(dict_key_at(item, 0), dict_value_at(item, 0));
			record_line(reader, item, reader->place->line);
		}
		value_append(list, item);
	}
}

/* Of a list of mappings, the earlier ones win. */
static void
merge_into(Value *merged, const Value *source)
{
	bool is_list = source->kind == VALUE_LIST;

	for (int i = is_list ? source->list.count - 1 : 0; i >= 0; i--)
	{
		const Value *mapping = is_list ? source->list.items[i] : source;

		if (mapping->kind != VALUE_DICT)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("invalid YAML: \"<<\" takes a mapping or a list of mappings"));
		dict_update(merged, mapping);
	}
}

static Value *
read_key(YamlReader *reader, const Value *dict, int depth)
{
	Value *key = read_node(reader, depth);

	if (key->kind >= VALUE_LIST && key->kind <= VALUE_SET)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid YAML: a %s cannot be a key", value_type_name(key)),
				errhint("Quote a value that starts with \"{{\"."));
	if (reader->lines != NULL && dict_lookup(dict, key) != NULL)
	{
		Value *text = value_string(value_str(key));

		record_line(reader, text, reader->place->line);
		reader->lines->repeated_keys = lappend(reader->lines->repeated_keys, text);
	}
	return key;
}

static bool
is_merge_key(const yaml_event_t *event)
{
	return event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
		   strcmp((const char *) event->data.scalar.value, "<<") == 0;
}

static void
read_mapping(YamlReader *reader, Value *dict, int depth)
{
	const char *tag = (const char *) reader->event.data.mapping_start.tag;
	Value *merged = NULL;

	if (tag != NULL && !is_tag(tag, "map") && !is_tag(tag, "set"))
		reject_tag(tag);
	while (next_event(reader) != YAML_MAPPING_END_EVENT)
	{
		Value *key = is_merge_key(&reader->event) ? NULL : read_key(reader, dict, depth + 1);
		Value *item;

		next_event(reader);
		item = read_node(reader, depth + 1);
		if (key != NULL)
			dict_store(dict, key, item);
		else
		{
			merged = merged != NULL ? merged : value_dict();
			merge_into(merged, item);
		}
	}
	if (merged == NULL)
		return;

	/* The merged keys come first, and the mapping's own values win. */
	dict_update(merged, dict);
	dict_clear(dict);
	dict_update(dict, merged);
}

static Value *
anchor_of(const yaml_event_t *event)
{
	const yaml_char_t *anchor = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
								: event->type == YAML_SEQUENCE_START_EVENT
									? event->data.sequence_start.anchor
									: event->data.mapping_start.anchor;

	return anchor != NULL ? value_string((const char *) anchor) : NULL;
}

static Value *
read_collection(YamlReader *reader, Value *anchor, int depth)
{
	bool is_sequence = reader->event.type == YAML_SEQUENCE_START_EVENT;
	Value *value = is_sequence ? value_list()
				   : is_tag((const char *) reader->event.data.mapping_start.tag, "set")
					   ? value_set()
					   : value_dict();

	if (anchor != NULL && reader->shares_aliases)
		dict_store(reader->anchors, anchor, value);
	if (is_sequence)
		read_sequence(reader, value, depth);
	else
		read_mapping(reader, value, depth);
	return value;
}

/* Reads from the current event to the node's last one. */
static Value *
read_node(YamlReader *reader, int depth)
{
	int line = reader->place->line;
	Value *anchor;
	Value *value;

	check_depth(depth);
	if (reader->event.type == YAML_ALIAS_EVENT)
		return read_alias(reader, depth);

	anchor = anchor_of(&reader->event);
	if (reader->event.type == YAML_SCALAR_EVENT)
		value = read_scalar(reader);
	else
		value = read_collection(reader, anchor, depth);
	record_line(reader, value, line);
	if (anchor != NULL)
		dict_store(reader->anchors, anchor, value);
	return value;
}

static Value *
read_stream(YamlReader *reader)
{
	Value *document;

	next_event(reader); /* the stream's start */
	if (next_event(reader) == YAML_STREAM_END_EVENT)
		return value_none();
	next_event(reader);
	document = read_node(reader, 0);
	next_event(reader); /* the document's end */
	if (next_event(reader) != YAML_STREAM_END_EVENT)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid YAML: found a second document"),
				errhint("Remove the \"---\" between them."));
	return document;
}

/* reader is palloc'd, since it holds the callback that frees libyaml's memory after an error. */
static Value *
read_text(YamlReader *reader, const char *text, const char *file)
{
	ErrorPlace place;
	Value *document;

	reader->text = text;
	reader->place = &place;
	reader->anchors = value_dict();
	reader->cleanup = (MemoryContextCallback){.func = release_parser, .arg = reader};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &reader->cleanup);
	if (!yaml_parser_initialize(&reader->parser))
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	yaml_parser_set_input_string(&reader->parser, (const unsigned char *) text, strlen(text));

	error_place_push(&place, NULL, NULL, file, 0);
	document = read_stream(reader);
	error_place_pop(&place);
	release_parser(reader);
	return document;
}

Value *
yaml_read(const char *text, const char *file, YamlLines **lines)
{
	YamlReader *reader = palloc0(sizeof(YamlReader));

	if (lines != NULL)
	{
		*lines = reader->lines = palloc0(sizeof(YamlLines));
		reader->lines->by_address = lines_create(CurrentMemoryContext, 16, NULL);
	}
	return read_text(reader, text, file);
}

Value *
yaml_read_shared(const char *text, const char *file, BytesMaker make_bytes)
{
	YamlReader *reader = palloc0(sizeof(YamlReader));

	reader->shares_aliases = true;
	reader->make_bytes = make_bytes;
	return read_text(reader, text, file);
}
