/*
 * Documents of the Open Semantic Interchange, from which dbt makes semantic models and metrics.
 *
 * They are rewritten into the entries that a property file would have. A dataset names a relation
 * and not a model, so this follows the first pass of the models.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/json.h"
#include "base/project_files.h"
#include "base/words.h"
#include "project/parser.h"

static const Field document_fields[] = {
	{"version", SHAPE_TEXT, "0.1.0, 0.1.1"},
	{"semantic_model", SHAPE_DICT_LIST | SHAPE_REQUIRED},
	{NULL},
};

static const Field model_fields[] = {
	{"name", SHAPE_NAME},
	{"datasets", SHAPE_DICT_LIST | SHAPE_REQUIRED},
	{"relationships", SHAPE_DICT_LIST},
	{"metrics", SHAPE_DICT_LIST},
	{NULL},
};

static const Field dataset_fields[] = {
	{"name", SHAPE_NAME},
	{"source", SHAPE_NAME},
	{"primary_key", SHAPE_TEXT_LIST},
	{"unique_keys", SHAPE_LIST},
	{"description", SHAPE_TEXT},
	{"fields", SHAPE_DICT_LIST},
	{NULL},
};

/* Of a dataset's field, or of a metric. */
static const Field computed_fields[] = {
	{"name", SHAPE_NAME},
	{"expression", SHAPE_DICT | SHAPE_REQUIRED},
	{"description", SHAPE_TEXT},
	{"label", SHAPE_TEXT},
	{NULL},
};

/* The SQL of a field or metric: the standard's if it has several. */
static const char *
expression_of(const Value *owner)
{
	const char *chosen = NULL;
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(dict_get(owner, "expression"), "dialects")))
		if (chosen == NULL || strcmp(text_or(lfirst(cell), "dialect", ""), "ANSI_SQL") == 0)
			chosen = text_or(lfirst(cell), "expression", "");
	return chosen != NULL ? text_strip(chosen) : "";
}

static bool
lists(const Value *columns, const char *name)
{
	return names_contain(value_strings(columns), name);
}

/* The type of entity that a field is, or NULL if it is in no key. */
static const char *
entity_type(const Value *model, const Value *dataset, const char *name)
{
	ListCell *cell;

	if (lists(dict_get(dataset, "primary_key"), name))
		return "primary";
	foreach (cell, sequence_items(dict_get(dataset, "unique_keys")))
		if (lists(lfirst(cell), name))
			return "unique";
	foreach (cell, sequence_items(dict_get(model, "relationships")))
		if (strcmp(text_or(lfirst(cell), "from", ""), dict_get_str(dataset, "name")) == 0 &&
			lists(dict_get(lfirst(cell), "from_columns"), name))
			return "foreign";
	return NULL;
}

static void
add_field(Document *document, Value *entry, const Value *field, const char *key_type)
{
	bool is_time = dict_get_bool(dict_get(field, "dimension"), "is_time", false);
	Value *element = dict_pick(field, "name, description, label");

	dict_set_str(element, "type", key_type != NULL ? key_type : is_time ? "time" : "categorical");
	if (strcmp(expression_of(field), dict_get_str(field, "name")) != 0)
		dict_set_str(element, "expr", expression_of(field));
	if (key_type == NULL && is_time)
		dict_set(element, "type_params",
				 value_copy(parser_constant(document->parser, "{time_granularity: day}")));
	value_append(dict_get(entry, key_type != NULL ? "entities" : "dimensions"), element);
}

/* source is "database.schema.name". */
static const ProjectNode *
model_at(const Parser *parser, const char *source)
{
	ListCell *cell;

	foreach (cell, parser->drafts)
	{
		const Draft *draft = lfirst(cell);
		const RelationName *name = node_written_name(&draft->node);

		CHECK_FOR_INTERRUPTS();
		if (draft->node.type == RESOURCE_MODEL && draft->is_enabled &&
			pg_strcasecmp(
				source, psprintf("%s.%s.%s", name->database, name->schema, name->identifier)) == 0)
			return &draft->node;
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("no model builds \"%s\", the source of a dataset", source),
			errhint("Write it as database.schema.name."));
}

static void
read_dataset(Document *document, const Value *model, const Value *dataset)
{
	Value *entry = dict_pick(dataset, "name, description");
	ListCell *cell;

	document_check(document, dataset, dataset_fields);
	dict_set_str(entry, "model",
				 psprintf("ref(%s)",
						  value_repr(value_string(
							  model_at(document->parser, dict_get_str(dataset, "source"))->name))));
	dict_set(entry, "entities", value_list());
	dict_set(entry, "dimensions", value_list());
	foreach (cell, sequence_items(dict_get(dataset, "fields")))
	{
		document_check(document, lfirst(cell), computed_fields);
		add_field(document, entry, lfirst(cell),
				  entity_type(model, dataset, dict_get_str(lfirst(cell), "name")));
	}
	semantic_model_read(document, RESOURCE_SEMANTIC_MODEL, entry);
}

/* The division that is done last in the SQL, or NULL if that is another operation or none. */
static const char *
outermost_division(const char *sql)
{
	const char *division = NULL;
	int depth = 0;

	for (const char *c = sql; *c != '\0'; c++)
	{
		if (*c == '\'' && strchr(c + 1, '\'') != NULL)
			c = strchr(c + 1, '\'');
		depth += (*c == '(') - (*c == ')');
		if (depth == 0 && (*c == '+' || *c == '-'))
			return NULL;
		if (depth == 0 && (*c == '*' || *c == '/'))
			division = *c == '/' ? c : NULL;
	}
	return division;
}

/* What stands between a beginning and an end that enclose all of the SQL, in any case; or NULL. */
static char *
enclosed(const char *sql, const char *beginning, const char *end)
{
	int length = (int) strlen(sql) - (int) strlen(beginning) - (int) strlen(end);
	const char *inner = sql + Min(strlen(beginning), strlen(sql));
	int depth = 0;

	if (length < 0 || pg_strncasecmp(sql, beginning, strlen(beginning)) != 0 ||
		pg_strcasecmp(inner + length, end) != 0)
		return NULL;
	for (int i = 0; i < length; i++)
		if ((depth += (inner[i] == '(') - (inner[i] == ')')) < 0)
			return NULL;
	return text_strip(pnstrdup(inner, length));
}

/* Gives a metric the aggregation that the SQL is. Returns what it aggregates, or NULL. */
static const char *
read_aggregation(Value *entry, const char *sql)
{
	static const char *const forms[][3] = {
		{"count_distinct", "count(distinct ", ")"},
		{"count", "count(", ")"},
		{"sum_boolean", "sum(case when ", " then 1 else 0 end)"},
		{"sum", "sum(", ")"},
		{"average", "avg(", ")"},
		{"min", "min(", ")"},
		{"max", "max(", ")"},
		{"median", "percentile_cont(0.5) within group (order by ", ")"},
	};
	const char *input = NULL;
	char *rest;

	for (size_t i = 0; input == NULL && i < lengthof(forms); i++)
		if ((input = enclosed(sql, forms[i][1], forms[i][2])) != NULL)
			dict_set_str(entry, "agg", forms[i][0]);
	if (input == NULL && pg_strncasecmp(sql, "percentile_", strlen("percentile_")) == 0 &&
		strchr(sql, '(') != NULL)
	{
		double fraction = strtod(strchr(sql, '(') + 1, &rest);

		if ((input = enclosed(rest, ") within group (order by ", ")")) == NULL)
			return NULL;
		dict_set_str(entry, "agg", "percentile");
		dict_set(entry, "percentile", value_float(fraction));
	}
	return input;
}

static const char *
without_qualifier(const char *column)
{
	return strrchr(column, '.') != NULL ? strrchr(column, '.') + 1 : column;
}

/* The dataset that a column names or is a field of, and else the first. */
static const Value *
dataset_of(const Value *model, const char *column)
{
	List *datasets = sequence_items(dict_get(model, "datasets"));
	ListCell *dataset;
	ListCell *field;

	foreach (dataset, datasets)
	{
		if (enclosed(column, psprintf("%s.", dict_get_str(lfirst(dataset), "name")), "") != NULL)
			return lfirst(dataset);
		foreach (field, sequence_items(dict_get(lfirst(dataset), "fields")))
			if (strcmp(dict_get_str(lfirst(field), "name"), column) == 0 ||
				strcmp(without_qualifier(expression_of(lfirst(field))), column) == 0)
				return lfirst(dataset);
	}
	return datasets != NIL ? linitial(datasets) : NULL;
}

static void add_metric(Document *document, const Value *model, Value *entry, const char *sql);

/* side is "numerator" or "denominator". */
static void
add_ratio_side(Document *document, const Value *model, Value *ratio, const char *side,
			   const char *written)
{
	const char *sql = text_strip(written);
	Value *entry = value_dict();

	dict_set_str(entry, "name", psprintf("%s_%s", dict_get_str(ratio, "name"), side));
	dict_set(ratio, side, dict_get(entry, "name"));
	add_metric(document, model, entry, enclosed(sql, "(", ")") ? enclosed(sql, "(", ")") : sql);
}

/* As in dbt, SQL that is neither one aggregation nor a quotient is taken as a sum of itself. */
static void
add_metric(Document *document, const Value *model, Value *entry, const char *sql)
{
	const char *input = read_aggregation(entry, sql);
	const char *division = outermost_division(sql);

	check_stack_depth();
	if (input != NULL)
		dict_set_str(entry, "expr",
					 strcmp(dict_get_str(entry, "agg"), "sum_boolean") == 0
						 ? input
						 : without_qualifier(input));
	else if (division != NULL)
	{
		dict_set_str(entry, "type", "ratio");
		add_ratio_side(document, model, entry, "numerator", pnstrdup(sql, division - sql));
		add_ratio_side(document, model, entry, "denominator", division + 1);
	}
	else
	{
		dict_set_str(entry, "agg", "sum");
		dict_set_str(entry, "expr", sql);
	}
	metric_read(document, RESOURCE_METRIC,
				semantic_inline_metric(document, entry, dataset_of(model, input ? input : "")));
}

static void
read_model(Document *document, const Value *model)
{
	ListCell *cell;

	document_check(document, model, model_fields);
	foreach (cell, sequence_items(dict_get(model, "datasets")))
		read_dataset(document, model, lfirst(cell));
	foreach (cell, sequence_items(dict_get(model, "metrics")))
	{
		document_check(document, lfirst(cell), computed_fields);
		add_metric(document, model, dict_pick(lfirst(cell), "name, description"),
				   text_squeeze(expression_of(lfirst(cell))));
	}
}

/* Only the root project's documents count. Their nodes are added to the parser's drafts. */
void
osi_read(Parser *parser)
{
	Package *root = linitial(parser->packages);
	int first_draft = list_length(parser->drafts);
	ListCell *file_cell;
	ListCell *cell;

	foreach (file_cell, package_search(parser, root, package_folders(root, OSI_PATHS), ".json"))
	{
		PackageFile *file = lfirst(file_cell);
		Document *document = palloc(sizeof(Document));

		file->relative = file->original;
		*document = (Document){.parser = parser, .file = file};
		document_enter(document);
		document->root = json_read(file->text);
		document_check(document, document->root, document_fields);
		foreach (cell, sequence_items(dict_get(document->root, "semantic_model")))
			read_model(document, lfirst(cell));
		document_leave(document);
	}
	for_each_from (cell, parser->drafts, first_draft)
	{
		Draft *draft = lfirst(cell);

		draft_set_fqn(draft, "", list_make1(unconstify(char *, draft->node.name)));
		first_pass_run(parser, draft);
	}
}
