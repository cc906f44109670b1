/* What builds nothing but is in the graph: exposures, the semantic layer, and groups. */
#include "postgres.h"

#include "project/parser.h"

static const Field exposure_fields[] = {
	{"type", SHAPE_NAME, "dashboard, notebook, analysis, ml, application"},
	{"maturity", SHAPE_TEXT, "low, medium, high"},
	{"owner", SHAPE_DICT | SHAPE_REQUIRED},
	{"depends_on", SHAPE_TEXT_LIST},
	{"config", SHAPE_DICT},
	{NULL},
};

static const Field metric_fields[] = {
	{"type", SHAPE_NAME},
	{"type_params", SHAPE_DICT},
	{"config", SHAPE_DICT},
	{NULL},
};

static const Field semantic_model_fields[] = {
	{"model", SHAPE_NAME},		   {"entities", SHAPE_DICT_LIST}, {"dimensions", SHAPE_DICT_LIST},
	{"measures", SHAPE_DICT_LIST}, {"config", SHAPE_DICT},		  {NULL},
};

static const Field measure_fields[] = {{"name", SHAPE_NAME}, {"create_metric", SHAPE_BOOL}, {NULL}};

static const Field saved_query_fields[] = {
	{"query_params", SHAPE_DICT | SHAPE_REQUIRED},
	{"config", SHAPE_DICT},
	{NULL},
};

static const Field group_fields[] = {{"owner", SHAPE_DICT | SHAPE_REQUIRED}, {NULL}};

static Value *
read_owner(Document *document, const Value *entry)
{
	return dict_overlay(parser_constant(document->parser, "{email: null, name: null}"),
						dict_get(entry, "owner"));
}

void
exposure_read(Document *document, ResourceType type, Value *entry)
{
	Draft *draft;
	ListCell *cell;

	document_check(document, entry, exposure_fields);
	draft = properties_draft(document, type, entry);
	dict_set(draft->node.fields, "owner", read_owner(document, entry));
	foreach (cell, sequence_items(dict_get(entry, "depends_on")))
		draft_add_relation_expression(draft, document, "depends_on", lfirst(cell));
}

/* An input is a name or {name: ...}, or a list of those. */
static void
add_inputs(Draft *draft, ReferenceKind kind, Value *inputs)
{
	ListCell *cell;

	foreach (cell, value_is_sequence(inputs) ? sequence_items(inputs) : list_make1(inputs))
	{
		const Value *input = lfirst(cell);

		if (value_is(input, VALUE_DICT))
			input = dict_get(input, "name");
		if (!value_is_missing(input))
			draft_add_reference(draft, kind, value_str(input));
	}
}

void
metric_read(Document *document, ResourceType type, Value *entry)
{
	const Value *parameters = dict_get(entry, "type_params");
	const Value *conversion = dict_get(parameters, "conversion_type_params");
	Draft *draft;

	document_check(document, entry, metric_fields);
	draft = properties_draft(document, type, entry);
	add_inputs(draft, REFERENCE_MEASURE, dict_get(parameters, "measure"));
	add_inputs(draft, REFERENCE_MEASURE, dict_get(conversion, "base_measure"));
	add_inputs(draft, REFERENCE_MEASURE, dict_get(conversion, "conversion_measure"));
	add_inputs(draft, REFERENCE_METRIC, dict_get(parameters, "numerator"));
	add_inputs(draft, REFERENCE_METRIC, dict_get(parameters, "denominator"));
	add_inputs(draft, REFERENCE_METRIC, dict_get(parameters, "metrics"));
}

static void
add_measure_metric(Document *document, const Draft *semantic_model, const Value *measure)
{
	Value *name = dict_get(measure, "name");
	Value *entry = value_dict();
	Value *parameters = value_dict();

	dict_set(parameters, "measure", name);
	dict_set(entry, "name", name);
	dict_set_str(entry, "type", "simple");
	dict_set(entry, "type_params", parameters);
	dict_set(entry, "config", semantic_model->property_config);
	dict_set_str(entry, "label", text_or(measure, "label", value_str(name)));
	dict_set_str(entry, "description", text_or(measure, "description", ""));
	metric_read(document, RESOURCE_METRIC, entry);
}

void
semantic_model_read(Document *document, ResourceType type, Value *entry)
{
	Draft *draft;
	ListCell *cell;

	document_check(document, entry, semantic_model_fields);
	draft = properties_draft(document, type, entry);
	draft_add_relation_expression(draft, document, "model", dict_get(entry, "model"));
	foreach (cell, sequence_items(dict_get(entry, "measures")))
	{
		document_check(document, lfirst(cell), measure_fields);
		if (dict_get_bool(lfirst(cell), "create_metric", false))
			add_measure_metric(document, draft, lfirst(cell));
	}
}

void
saved_query_read(Document *document, ResourceType type, Value *entry)
{
	document_check(document, entry, saved_query_fields);
	add_inputs(properties_draft(document, type, entry), REFERENCE_METRIC,
			   dict_get(dict_get(entry, "query_params"), "metrics"));
}

void
group_read(Document *document, const Value *entry)
{
	const PackageFile *file = document->file;
	const char *name = dict_get_str(entry, "name");
	Value *groups = document->parser->project->index->groups;
	Value *group = value_dict();

	document_check(document, entry, group_fields);
	dict_set_str(group, "name", name);
	dict_set_str(group, "resource_type", "group");
	dict_set_str(group, "package_name", file->package->name);
	dict_set_str(group, "path", file->relative);
	dict_set_str(group, "original_file_path", file->original);
	dict_set_str(group, "unique_id", psprintf("group.%s.%s", file->package->name, name));
	dict_set_str(group, "description", dict_get_str(entry, "description"));
	dict_set(group, "owner", read_owner(document, entry));
	dict_set(group, "config", dict_overlay(dict_get(entry, "config"), NULL));
	registry_add(groups, name, group);
}
