/*
 * MetricFlow's rules for the semantic layer, by which dbt refuses a project.
 *
 * Nothing here reads the layer. As in rules.c, the checks are made so that a project that loads
 * here also parses under dbt. They see each entry as the manifest has it.
 */
#include "postgres.h"

#include "common/string.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "context/warnings.h"
#include "project/parser.h"
#include "project/semantic.h"

#define UNCONFIGURED_SPINE "metricflow_time_spine"
#define RESERVED_NAMES "metric_time, mf_internal_uuid"
#define SQL_KEYWORDS                                                                               \
	"and, as, create, distinct, for, from, full, having, in, inner, into, is, join, left, like, "  \
	"natural, not, null, on, or, right, select, union, using, where, with"
#define QUERY_ITEMS "Dimension, TimeDimension, Entity, Metric"

typedef struct Layer
{
	const Parser *parser;
	Value *entries; /* by unique id */
	Value *claims;	/* see claim() */
} Layer;

typedef struct Role
{
	const char *name;
	const char *key;
} Role;

static const Role roles[] = {
	{"entity", "entities"}, {"dimension", "dimensions"}, {"measure", "measures"}};

/* Refuses the node unless the condition holds. The rest are the arguments of a message. */
#define require(layer, condition, ...)                                                             \
	((condition) ? (void) 0 : refuse(layer, psprintf(__VA_ARGS__)))

static void
refuse(const Layer *layer, const char *message)
{
	ereport(layer->parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg_internal("%s", message));
}

/* Notes what a name stands for within a scope. Returns what it stood for already, or NULL. */
static const char *
claim(const Layer *layer, const char *scope, const char *name, const char *meaning)
{
	const char *key = psprintf("%s:%s", scope, name);
	const char *earlier = dict_get_str(layer->claims, key);

	CHECK_FOR_INTERRUPTS();
	if (earlier == NULL && meaning != NULL)
		dict_set_str(layer->claims, key, meaning);
	return earlier;
}

static bool
is_claimed(const Layer *layer, const char *scope, const char *name)
{
	return claim(layer, scope, name, NULL) != NULL;
}

/* Within the scope, a name that may be NULL belongs to only one owner. */
static void
require_unique(const Layer *layer, const char *scope, const char *name, const char *owner)
{
	const char *other = name != NULL ? claim(layer, scope, name, owner) : NULL;

	require(layer, other == NULL, "%s \"%s\" is used both by \"%s\" and by \"%s\"", scope, name,
			other, owner);
}

/* Wherever the name is used, it has the same meaning. */
static void
require_agreement(const Layer *layer, const char *scope, const char *name, const char *meaning)
{
	const char *other = claim(layer, scope, name, meaning);

	if (other != NULL && meaning != NULL)
		require(layer, strcmp(other, meaning) == 0,
				"%s \"%s\" is \"%s\" here, but \"%s\" elsewhere", scope, name, meaning, other);
}

static const char *
name_of(const Value *entry)
{
	return text_or(entry, "name", "");
}

static bool
has(const Value *entry, const char *key)
{
	return !value_is_missing(dict_get(entry, key));
}

static bool
key_is(const Value *entry, const char *key, const char *words)
{
	return words_contain(words, text_or(entry, key, "none"));
}

/* The item of that name in a list of a semantic model, or NULL. */
static const Value *
element_named(const Value *model, const char *key, const char *name)
{
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(model, key)))
		if (strcmp(name_of(lfirst(cell)), name) == 0)
			return lfirst(cell);
	return NULL;
}

static int
count_entities(const Value *model, const char *types)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(model, "entities")))
		count += key_is(lfirst(cell), "type", types);
	return count;
}

static void
check_name(const Layer *layer, const char *name)
{
	size_t length = strlen(name);

	require(layer,
			length > 1 && strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length &&
				isalpha((unsigned char) name[0]) && name[length - 1] != '_' &&
				strstr(name, "__") == NULL,
			"the name \"%s\" must be two or more lower-case letters and digits, with a letter "
			"first and only single underscores between them",
			name);
	require(layer, !shape_has_word("granularity", name) && !words_contain(RESERVED_NAMES, name),
			"the name \"%s\" is reserved in the semantic layer", name);
}

static const Value *
require_time_dimension(const Layer *layer, const Value *model, const char *name)
{
	const Value *dimension = element_named(model, "dimensions", name);

	require(layer, key_is(dimension, "type", "time"), "\"%s\" is not a time dimension of \"%s\"",
			name, name_of(model));
	return dimension;
}

static const char *
granularity_of(const Value *dimension)
{
	return dict_get_str(dict_get(dimension, "type_params"), "time_granularity");
}

static void
check_non_additive(const Layer *layer, const Value *model, const Value *setting, const Value *time)
{
	const char *own = granularity_of(require_time_dimension(layer, model, name_of(setting)));
	ListCell *cell;

	require(layer,
			own == NULL || granularity_of(time) == NULL || strcmp(own, granularity_of(time)) == 0,
			"\"%s\" and \"%s\" must have the same granularity", name_of(setting), name_of(time));
	require(layer, key_is(setting, "window_choice", "min, max"),
			"\"window_choice\" must be min or max");
	foreach (cell, value_strings(dict_get(setting, "window_groupings")))
		require(layer, element_named(model, "entities", lfirst(cell)) != NULL,
				"\"%s\" in \"window_groupings\" is not an entity", (char *) lfirst(cell));
}

static void
check_aggregation(const Layer *layer, const Value *measure)
{
	const Value *parameters = dict_get(measure, "agg_params");
	const Value *written = dict_get(parameters, "percentile");
	double percentile = value_is(written, VALUE_FLOAT) ? written->real : 0;
	bool is_discrete = dict_get_bool(parameters, "use_discrete_percentile", false);

	if (key_is(measure, "agg", "count"))
		require(layer,
				has(measure, "expr") && pg_strncasecmp(dict_get_str(measure, "expr"), "distinct ",
													   strlen("distinct ")) != 0,
				"measure \"%s\" is a count, which needs an \"expr\" without DISTINCT",
				name_of(measure));
	if (key_is(measure, "agg", "percentile"))
		require(layer, percentile > 0 && percentile < 1,
				"measure \"%s\" needs a \"percentile\" between 0 and 1", name_of(measure));
	else if (key_is(measure, "agg", "median"))
		require(layer, (value_is_missing(written) || percentile == 0.5) && !is_discrete,
				"measure \"%s\" is a median, which is the continuous percentile 0.5",
				name_of(measure));
	else
		require(layer,
				!value_is_true(written) && !is_discrete &&
					!dict_get_bool(parameters, "use_approximate_percentile", false),
				"measure \"%s\" has \"agg_params\", but is no percentile", name_of(measure));
}

static void
check_measure(const Layer *layer, const Value *model, const Value *measure)
{
	const char *time_name =
		text_or(measure, "agg_time_dimension",
				dict_get_str(dict_get(model, "defaults"), "agg_time_dimension"));
	const Value *time = time_name != NULL ? require_time_dimension(layer, model, time_name) : NULL;

	require_unique(layer, "measure", name_of(measure), name_of(model));
	require(layer, time_name != NULL, "measure \"%s\" needs an \"agg_time_dimension\"",
			name_of(measure));
	check_aggregation(layer, measure);
	if (has(measure, "non_additive_dimension"))
		check_non_additive(layer, model, dict_get(measure, "non_additive_dimension"), time);
}

static void
check_element(const Layer *layer, const Value *model, const Role *role, const Value *element)
{
	const char *name = name_of(element);

	check_name(layer, name);
	require(layer, !words_contain(SQL_KEYWORDS, name), "the name \"%s\" is a keyword of SQL", name);
	require_agreement(layer, "element", name, role->name);
	require(layer, claim(layer, psprintf("%s's element", name_of(model)), name, name) == NULL,
			"two elements are named \"%s\"", name);
	require_unique(layer, psprintf("%s's %s label", name_of(model), role->name),
				   dict_get_str(element, "label"), name);
}

/* Returns the name of the primary entity, or NULL. */
static const char *
check_entities(const Layer *layer, const Value *model)
{
	const char *primary = dict_get_str(model, "primary_entity");
	int count = count_entities(model, "primary") + (primary != NULL);
	ListCell *cell;

	require(layer, count <= 1, "a semantic model can have only one primary entity");
	require(layer, count > 0 || !value_is_true(dict_get(model, "dimensions")),
			"a semantic model with dimensions needs a primary entity");
	foreach (cell, sequence_items(dict_get(model, "entities")))
	{
		require_agreement(layer, "the label of entity", name_of(lfirst(cell)),
						  dict_get_str(lfirst(cell), "label"));
		if (key_is(lfirst(cell), "type", "primary"))
			primary = name_of(lfirst(cell));
	}
	return primary;
}

/* A table of versions has a natural key, and two dimensions that say when each is valid. */
static void
check_validity_window(const Layer *layer, const Value *model)
{
	int natural_keys = count_entities(model, "natural");
	int dimensions = 0;
	int starts = 0;
	int ends = 0;
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(model, "dimensions")))
	{
		const Value *validity = dict_get(dict_get(lfirst(cell), "type_params"), "validity_params");

		dimensions += !value_is_missing(validity);
		starts += dict_get_bool(validity, "is_start", false);
		ends += dict_get_bool(validity, "is_end", false);
	}
	if (dimensions == 0 && natural_keys == 0)
		return;
	require(layer, dimensions == 2 && starts == 1 && ends == 1 && natural_keys == 1,
			"a validity window needs one natural entity, one dimension with \"is_start\" and "
			"another with \"is_end\"");
	require(layer,
			count_entities(model, "primary, unique") == 0 &&
				!value_is_true(dict_get(model, "measures")),
			"a validity window goes with neither measures nor primary or unique entities");
}

static void
check_semantic_model(const Layer *layer, const ProjectNode *node, const Value *model)
{
	const char *usual_time = dict_get_str(dict_get(model, "defaults"), "agg_time_dimension");
	const char *primary = check_entities(layer, model);
	ListCell *cell;

	require_unique(layer, "semantic model label", dict_get_str(model, "label"), node->name);
	for (size_t i = 0; i < lengthof(roles); i++)
		foreach (cell, sequence_items(dict_get(model, roles[i].key)))
			check_element(layer, model, &roles[i], lfirst(cell));
	foreach (cell, sequence_items(dict_get(model, "dimensions")))
	{
		const Value *dimension = lfirst(cell);

		require_agreement(
			layer, "dimension", name_of(dimension),
			psprintf("%s%s", text_or(dimension, "type", ""),
					 dict_get_bool(dimension, "is_partition", false) ? " partition" : ""));
		if (primary != NULL)
			require_unique(layer, "dimension of a primary entity",
						   psprintf("%s__%s", primary, name_of(dimension)), node->name);
	}
	if (usual_time != NULL)
		(void) require_time_dimension(layer, model, usual_time);
	foreach (cell, sequence_items(dict_get(model, "measures")))
		check_measure(layer, model, lfirst(cell));
	check_validity_window(layer, model);
}

/* The keys are those of a window and of a grain, of which the owner may have one. */
static void
check_span(const Layer *layer, const Value *owner, const char *window_key, const char *grain_key)
{
	const char *unit = text_or(dict_get(owner, window_key), "granularity", "day");
	const char *grain = text_or(owner, grain_key, "day");
	bool is_custom = strcmp(window_key, "offset_window") == 0 &&
					 (is_claimed(layer, "custom granularity", unit) ||
					  (pg_str_endswith(unit, "s") &&
					   is_claimed(layer, "custom granularity", pnstrdup(unit, strlen(unit) - 1))));

	require(layer, is_custom || shape_has_word("granularity", unit),
			"\"%s\" cannot be counted in \"%s\"", window_key, unit);
	require(layer, shape_has_word("granularity", grain), "\"%s\" cannot be \"%s\"", grain_key,
			grain);
	require(layer, !has(owner, window_key) || !has(owner, grain_key),
			"\"%s\" and \"%s\" cannot both be set", window_key, grain_key);
}

static void
check_input_metrics(const Layer *layer, const Value *parameters)
{
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(parameters, "metrics")))
	{
		const char *alias = text_or(lfirst(cell), "alias", NULL);

		check_span(layer, lfirst(cell), "offset_window", "offset_to_grain");
		if (alias == NULL)
			continue;
		check_name(layer, alias);
		require(layer, element_named(parameters, "metrics", alias) == NULL,
				"the alias \"%s\" is the name of an input", alias);
	}
}

static const ProjectNode *
find(const Layer *layer, const ProjectNode *from, ReferenceKind kind, const char *name)
{
	return (const ProjectNode *) reference_find(layer->parser->project, from->package,
												&(Reference){.kind = kind, .name = name});
}

static const Value *
entry_of(const Layer *layer, const ProjectNode *node)
{
	return node != NULL ? dict_get(layer->entries, node->unique_id) : NULL;
}

/* side is "base" or "conversion". */
static void
check_conversion_side(const Layer *layer, const ProjectNode *node, const Value *conversion,
					  const char *side)
{
	const Value *input = dict_get(conversion, psprintf("%s_measure", side));
	const char *entity = text_or(conversion, "entity", "");
	const Value *model;
	const Value *counted;
	ListCell *cell;

	if (!value_is_missing(input))
	{
		model = entry_of(layer, find(layer, node, REFERENCE_MEASURE, name_of(input)));
		counted = element_named(model, "measures", name_of(input));
	}
	else
	{
		const Value *parameters;

		input = dict_get(conversion, psprintf("%s_metric", side));
		parameters = dict_get(entry_of(layer, find(layer, node, REFERENCE_METRIC, name_of(input))),
							  "type_params");
		counted = dict_overlay(dict_get(parameters, "metric_aggregation_params"), parameters);
		model = entry_of(layer, find(layer, node, REFERENCE_SEMANTIC_MODEL,
									 text_or(counted, "semantic_model", "")));
	}
	require(layer,
			key_is(counted, "agg", "count, count_distinct") ||
				(key_is(counted, "agg", "sum") && key_is(counted, "expr", "1")),
			"the input \"%s\" of a conversion must be a count, or a sum of 1", name_of(input));
	require(layer, element_named(model, "entities", entity) != NULL,
			"\"%s\" is not an entity of \"%s\"", entity, name_of(model));
	foreach (cell, sequence_items(dict_get(conversion, "constant_properties")))
	{
		const char *name = text_or(lfirst(cell), psprintf("%s_property", side), "");

		require(layer,
				element_named(model, "entities", name) || element_named(model, "dimensions", name),
				"\"%s\" is neither an entity nor a dimension of \"%s\"", name, name_of(model));
	}
}

static void
check_metric(const Layer *layer, const ProjectNode *node, const Value *metric)
{
	const Value *parameters = dict_get(metric, "type_params");
	const Value *conversion = dict_get(parameters, "conversion_type_params");
	ListCell *cell;

	require_unique(layer, "metric label", dict_get_str(metric, "label"), node->name);
	if (project_flag(layer->parser->project, FLAG_NESTED_CUMULATIVE_PARAMETERS))
		require(layer, !has(parameters, "window") && !has(parameters, "grain_to_date"),
				"\"window\" and \"grain_to_date\" belong under \"cumulative_type_params\"");
	else if (has(parameters, "window") || has(parameters, "grain_to_date"))
		warn_of_deprecation(layer->parser->project->invocation, "MFCumulativeTypeParamsDeprecation",
							"\"window\" and \"grain_to_date\" directly under \"type_params\"",
							"Move them under \"cumulative_type_params\".");
	check_span(layer, dict_get(parameters, "cumulative_type_params"), "window", "grain_to_date");
	check_input_metrics(layer, parameters);
	if (key_is(metric, "type", "derived"))
		require(layer, value_is_true(dict_get(parameters, "metrics")),
				"a derived metric needs other metrics as its inputs");
	foreach (cell, sequence_items(dict_get(parameters, "input_measures")))
	{
		const char *alias = dict_get_str(lfirst(cell), "alias");

		if (alias == NULL)
			continue;
		check_name(layer, alias);
		require(layer, !is_claimed(layer, "measure", alias),
				"the alias \"%s\" is the name of a measure", alias);
		require_unique(layer, "measure alias", alias, node->name);
	}
	if (key_is(metric, "type", "conversion") && !value_is_missing(conversion))
	{
		check_span(layer, conversion, "window", "grain_to_date");
		check_conversion_side(layer, node, conversion, "base");
		check_conversion_side(layer, node, conversion, "conversion");
	}
}

/* The "region" of "sale__region", and the "at" of "sale__at__month". */
static const char *
element_in(const Layer *layer, const char *path)
{
	List *parts = path_parts(text_replace(path, "__", "/"));

	if (list_length(parts) > 1 && (shape_has_word("granularity", llast(parts)) ||
								   is_claimed(layer, "custom granularity", llast(parts))))
		parts = list_delete_last(parts);
	return parts != NIL ? llast(parts) : "";
}

/* Whether a string in a call such as "Dimension('sale__region')" names what can be grouped by. */
static bool
names_an_element(const Layer *layer, const char *call)
{
	char *rest;

	for (char *piece = strtok_r(pstrdup(call), "'\"", &rest); piece != NULL;
		 piece = strtok_r(NULL, "'\"", &rest))
	{
		const char *name = element_in(layer, piece);

		if (strcmp(name, "metric_time") == 0 || is_claimed(layer, "metric", name) ||
			(is_claimed(layer, "element", name) && !is_claimed(layer, "measure", name)))
			return true;
	}
	return false;
}

static void
check_saved_query(const Layer *layer, const ProjectNode *node, const Value *query)
{
	const Value *parameters = dict_get(query, "query_params");
	const Value *limit = dict_get(parameters, "limit");
	ListCell *cell;

	foreach (cell, list_concat(value_strings(dict_get(parameters, "group_by")),
							   value_strings(dict_get(parameters, "order_by"))))
		require(layer,
				text_is_call_of(text_replace(lfirst(cell), "\n", " "), QUERY_ITEMS) &&
					names_an_element(layer, lfirst(cell)),
				"\"%s\" is not a call such as Dimension('order__status') that names a part of the "
				"semantic layer",
				(char *) lfirst(cell));
	require(layer, !value_is(limit, VALUE_INT) || limit->integer >= 0,
			"\"limit\" cannot be negative");
}

static void
check_custom_granularities(const Layer *layer, const ProjectNode *model, const Value *entry)
{
	ListCell *cell;

	foreach (cell, sequence_items(
					   dict_get(dict_get(model->fields, "time_spine"), "custom_granularities")))
	{
		const char *name = name_of(lfirst(cell));

		check_name(layer, name);
		require_unique(layer, "custom granularity", name, model->name);
		require(layer,
				!is_claimed(layer, "element", name) && !is_claimed(layer, "metric", name) &&
					!is_claimed(layer, "semantic model", name),
				"the custom granularity \"%s\" has the name of another part of the semantic layer",
				name);
	}
}

static void
check_own_name(const Layer *layer, const ProjectNode *node, const Value *entry)
{
	check_name(layer, node->name);
	require_unique(layer, resource_type_label(node->type), node->name, node->package);
}

/* dbt asks for these even where there is no semantic model. */
static void
check_metric_has_inputs(const Layer *layer, const ProjectNode *node, const Value *metric)
{
	const Value *parameters = dict_get(metric, "type_params");

	if (key_is(metric, "type", "simple, cumulative"))
		require(layer, node->parents != NIL, "a %s metric needs a measure",
				dict_get_str(metric, "type"));
	if (key_is(metric, "type", "ratio"))
		require(layer, has(parameters, "numerator") && has(parameters, "denominator"),
				"a ratio metric needs a numerator and a denominator");
	if (key_is(metric, "type", "conversion"))
		require(layer, has(parameters, "conversion_type_params"),
				"a conversion metric needs \"conversion_type_params\"");
}

static bool
is_daily_time_spine(const ProjectNode *node)
{
	const char *column =
		dict_get_str(dict_get(node->fields, "time_spine"), "standard_granularity_column");

	if (node_has_type(node, TYPES_BUILT) && strcmp(node->name, UNCONFIGURED_SPINE) == 0)
		return true;
	return column != NULL && !key_is(dict_get(dict_get(node->fields, "columns"), column),
									 "granularity", "week, month, quarter, year");
}

/* The message stands at the first semantic model. */
static void
check_time_spine_exists(const Layer *layer, const ProjectNode *node, const Value *model)
{
	ListCell *cell;

	if (claim(layer, "check", "time spine", node->name) != NULL)
		return;
	foreach (cell, layer->parser->project->nodes)
		if (is_daily_time_spine(lfirst(cell)))
			return;
	ereport(layer->parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("the semantic layer requires a time spine model with a granularity of a day or "
				   "less"),
			errhint("Give a model of dates the property \"time_spine\"."));
}

/* In order: a rule may look up what those before it have claimed. */
static const struct
{
	void (*check)(const Layer *layer, const ProjectNode *node, const Value *entry);
	int types;
	bool always_applies; /* else only if there are both metrics and semantic models */
} rules[] = {
	{check_metric_has_inputs, TYPE_BIT(RESOURCE_METRIC), true},
	{check_time_spine_exists, TYPE_BIT(RESOURCE_SEMANTIC_MODEL), true},
	{check_own_name, TYPES_SEMANTIC},
	{check_semantic_model, TYPE_BIT(RESOURCE_SEMANTIC_MODEL)},
	{check_custom_granularities, TYPE_BIT(RESOURCE_MODEL)},
	{check_metric, TYPE_BIT(RESOURCE_METRIC)},
	{check_saved_query, TYPE_BIT(RESOURCE_SAVED_QUERY)},
};

void
semantic_rules_check(const Parser *parser)
{
	const int both = TYPE_BIT(RESOURCE_METRIC) | TYPE_BIT(RESOURCE_SEMANTIC_MODEL);
	MemoryContext caller = MemoryContextSwitchTo(parser->scratch);
	Layer layer = {parser, value_dict(), value_dict()};
	int types = 0;
	ListCell *cell;

	foreach (cell, parser->project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		types |= TYPE_BIT(node->type);
		if (node_has_type(node, TYPES_SEMANTIC))
			dict_set(layer.entries, node->unique_id, semantic_entry(parser->project, node));
	}
	for (size_t i = 0; i < lengthof(rules); i++)
		foreach (cell,
				 rules[i].always_applies || (types & both) == both ? parser->project->nodes : NIL)
		{
			const ProjectNode *node = lfirst(cell);
			ErrorPlace place;

			if (!node_has_type(node, rules[i].types))
				continue;
			node_place_push(&place, node);
			rules[i].check(&layer, node, entry_of(&layer, node));
			error_place_pop(&place);
		}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(parser->scratch);
}
