/*
 * dbt's rules for a whole node that nothing here depends on.
 *
 * They are checked so that a project that loads here also parses under dbt. None of them changes a
 * node, so only the parse that gives warnings applies them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/yaml_scalar.h"
#include "context/warnings.h"
#include "project/parser.h"

typedef struct Rule
{
	int types;
	void (*check)(const Parser *parser, const ProjectNode *node);
	const char *key; /* of the field or config that it is about, or NULL */
	const char *inner_key;
} Rule;

/* A setting as a date or a datetime. Other text is read only if a failure to may be an error. */
static const Value *
date_setting(const Parser *parser, const Value *setting, const char *key)
{
	const Value *date =
		value_is(setting, VALUE_STRING) ? yaml_scalar_value(value_str(setting)) : setting;

	if (value_is(date, VALUE_DATE) || value_is(date, VALUE_DATETIME))
		return date;
	if (value_is_missing(setting))
		return NULL;
	if (!value_is(setting, VALUE_STRING) || !isdigit((unsigned char) value_str(setting)[0]))
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("\"%s\" must be a date such as 2026-01-31", key),
				errdetail("Found %s.", value_repr(setting)));
	if (parser->refusal_level != ERROR)
		return NULL;
	return value_utc_datetime(
		DatumGetTimestampTz(DirectFunctionCall3(timestamptz_in, CStringGetDatum(value_str(setting)),
												ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
}

static void
check_name_has_no_space(const Parser *parser, const ProjectNode *node)
{
	const char *name = text_or(node->fields, "source_name", node->name);
	const char *hint = "Rename it. A relation can keep its name through \"alias\".";

	if (strchr(name, ' ') == NULL)
		return;
	if (project_flag(parser->project, node_has_type(node, TYPES_WITH_CODE)
										  ? FLAG_NAMES_WITHOUT_SPACES
										  : FLAG_SEMANTIC_NAMES_WITHOUT_SPACES))
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_NAME),
				errmsg("the name \"%s\" has a space in it", name), errhint("%s", hint));
	else
		warn_of_deprecation(parser->project->invocation, "ResourceNamesWithSpacesDeprecation",
							psprintf("the space in the name \"%s\"", name), hint);
}

static void
check_access(const Parser *parser, const ProjectNode *model)
{
	if (node_is_ephemeral(model) && strcmp(dict_get_str(model->fields, "access"), "public") == 0)
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("an ephemeral model cannot have \"access: public\""));
}

static void
check_seed_has_no_parent(const Parser *parser, const ProjectNode *seed)
{
	if (seed->parents != NIL)
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a seed cannot depend on other nodes"),
				errdetail("A hook of it refers to \"%s\".",
						  ((const ProjectNode *) linitial(seed->parents))->name));
}

static void
check_deprecation(const Parser *parser, const ProjectNode *model)
{
	const Invocation *invocation = parser->project->invocation;
	const Value *date =
		date_setting(parser, dict_get(model->fields, "deprecation_date"), "deprecation_date");
	bool is_past;
	ListCell *cell;

	if (value_is_missing(date))
		return;
	is_past = value_timestamp(date) < invocation->started_at;
	if (is_past)
		ereport(parser_warning_level(parser, "DeprecatedModel"),
				errmsg("model \"%s\" is past its deprecation date, %s", node_search_name(model),
					   value_str(date)));
	foreach (cell, model->children)
	{
		const ProjectNode *child = lfirst(cell);

		if (child->type == RESOURCE_MODEL)
			ereport(parser_warning_level(parser, is_past ? "DeprecatedReference"
														 : "UpcomingReferenceDeprecation"),
					errmsg("model \"%s\" reads \"%s\", whose deprecation date is %s",
						   node_search_name(child), node_search_name(model), value_str(date)));
	}
}

/* A seed or snapshot may hide a model of its name, but not one that has versions. */
static void
check_versioned_name_is_unique(const Parser *parser, const ProjectNode *model)
{
	ListCell *cell;

	if (value_is_missing(dict_get(model->fields, "version")))
		return;
	foreach (cell, registry_get(parser->project->index->by_name[REFERENCE_REF], model->name))
	{
		const Draft *other = lfirst(cell);

		if (other->is_enabled && other->node.type != RESOURCE_MODEL &&
			strcmp(other->node.package, model->package) == 0)
			node_report_duplicate(parser->refusal_level, model->name, &other->node);
	}
}

static bool
has_unpinned_ref(const Draft *draft, const char *name)
{
	ListCell *cell;

	foreach (cell, draft->references)
	{
		const Reference *reference = lfirst(cell);

		if (reference->kind == REFERENCE_REF && reference->version == NULL &&
			strcmp(reference->name, name) == 0)
			return true;
	}
	return false;
}

/* A ref without a version will follow latest_version, so its owner should try a newer one first. */
static void
note_newer_version(const Parser *parser, const ProjectNode *model)
{
	Value *own = dict_get(model->fields, "version");
	Value *newest = own;
	ListCell *cell;

	if (value_is_missing(own) || !value_equals(own, dict_get(model->fields, "latest_version")))
		return;
	foreach (cell, reference_versions(parser->project, (const Draft *) model))
	{
		Value *version = dict_get(((const ProjectNode *) lfirst(cell))->fields, "version");

		if (model_versions_compare(version, newest) > 0)
			newest = version;
	}
	foreach (cell, newest != own ? model->children : NIL)
	{
		const Draft *child = lfirst(cell);

		if (has_unpinned_ref(child, model->name))
			ereport(
				parser->notice_level,
				errmsg("the unpinned ref in %s reads version %s of model \"%s\", which also has "
					   "version %s",
					   child->node.file, value_str(own), model->name, value_str(newest)),
				errhint("Try it with ref('%s', v='%s'), or pin the present one.", model->name,
						value_str(newest)));
	}
}

static void
check_microbatch(const Parser *parser, const ProjectNode *model)
{
	static const char *const required[] = {"event_time", "begin", "batch_size"};
	const Value *config = model->config_dict;
	const Value *lookback = dict_get(config, "lookback");
	bool has_filtered_input = false;
	ListCell *cell;

	if (!model->config.is_microbatch)
		return;
	for (size_t i = 0; i < lengthof(required); i++)
		if (value_is_missing(dict_get(config, required[i])))
			ereport(parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("a microbatch model needs \"%s\" in its config", required[i]));
	if (!words_contain("hour, day, month, year", text_or(config, "batch_size", "day")))
		ereport(
			parser->refusal_level, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for \"batch_size\": \"%s\"", dict_get_str(config, "batch_size")),
			errhint("Valid values are: hour, day, month, year."));
	if (!value_is_missing(lookback) && !value_is(lookback, VALUE_INT))
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"lookback\" must be an integer"),
				errdetail("Found %s.", value_repr(lookback)));
	(void) date_setting(parser, dict_get(config, "begin"), "begin");

	foreach (cell, model->parents)
		has_filtered_input |= value_is_true(
			dict_get(((const ProjectNode *) lfirst(cell))->config_dict, "event_time"));
	if (!has_filtered_input)
		ereport(parser_warning_level(parser, "MicrobatchModelNoEventTimeInputs"),
				errmsg("microbatch model \"%s\" reads nothing that has an event_time", model->name),
				errdetail("So each batch reads all rows."));
}

static void
check_color(const Parser *parser, const ProjectNode *node)
{
	const char *color = text_or(dict_get(node->config_dict, "docs"), "node_color", "black");
	size_t digits = color[0] == '#' ? strspn(color + 1, "0123456789abcdefABCDEF") : 0;

	if (digits > 0 ? (digits != 3 && digits != 6) || color[digits + 1] != '\0'
				   : !shape_has_word("color", color))
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for \"node_color\": \"%s\"", color),
				errhint("Use a name of CSS, or a code such as #ff8800."));
}

static void
check_build_after(const Parser *parser, const ProjectNode *model)
{
	const Value *after = dict_get(dict_get(model->config_dict, "freshness"), "build_after");
	const char *period = dict_get_str(after, "period");
	const Value *count = dict_get(after, "count");

	if ((period == NULL) != value_is_missing(count) ||
		(period != NULL &&
		 (!value_is(count, VALUE_INT) || !words_contain("minute, hour, day", period))) ||
		!words_contain("all, any", text_or(after, "updates_on", "any")))
		ereport(
			parser->refusal_level, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for \"build_after\": %s", value_repr(after)),
			errhint(
				"Give both a count and a period (minute, hour or day). updates_on is all or any."));
}

static void
require_column(const Parser *parser, const ProjectNode *model, const char *name,
			   bool needs_granularity)
{
	const Value *column = dict_get(dict_get(model->fields, "columns"), name);

	if (column == NULL || (needs_granularity && value_is_missing(dict_get(column, "granularity"))))
		ereport(parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				column == NULL
					? errmsg("the time spine's column \"%s\" is not among the model's", name)
					: errmsg("the time spine's column \"%s\" needs a granularity", name));
}

static void
check_time_spine(const Parser *parser, const ProjectNode *model)
{
	const Value *spine = dict_get(model->fields, "time_spine");
	ListCell *cell;

	if (value_is_missing(spine))
		return;
	require_column(parser, model, text_or(spine, "standard_granularity_column", ""), true);
	foreach (cell, sequence_items(dict_get(spine, "custom_granularities")))
		require_column(parser, model,
					   text_or(lfirst(cell), "column_name", text_or(lfirst(cell), "name", "")),
					   false);
}

static bool
warns_if_unsupported(const Value *owner)
{
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(owner, "constraints")))
		if (dict_get_bool(lfirst(cell), "warn_unsupported", true))
			return true;
	return false;
}

static void
check_constraints_are_enforced(const Parser *parser, const ProjectNode *model)
{
	const Value *columns = dict_get(model->fields, "columns");
	bool warns;

	if (!dict_get_bool(dict_get(model->config_dict, "contract"), "enforced", false) ||
		words_contain("table, incremental", node_materialization(model)))
		return;
	warns = warns_if_unsupported(model->fields);
	for (int i = 0; i < dict_count(columns); i++)
		warns |= warns_if_unsupported(dict_value_at(columns, i));
	if (warns)
		ereport(parser_warning_level(parser, "UnsupportedConstraintMaterialization"),
				errmsg("ignoring the constraints of model \"%s\"", model->name),
				errdetail("Constraint types are not supported for %s materializations.",
						  node_materialization(model)),
				errhint("\"warn_unsupported: false\" on a constraint turns this warning off."));
}

static void
check_exports(const Parser *parser, const ProjectNode *query)
{
	const char *usual = text_or(query->config_dict, "export_as", "");
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(query->fields, "exports")))
		if (!shape_has_word("export_type",
							text_or(dict_get(lfirst(cell), "config"), "export_as", usual)))
			ereport(parser->refusal_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("export \"%s\" needs \"export_as\" set to table or view",
						   text_or(lfirst(cell), "name", "")));
}

static void
check_freshness_is_measurable(const Parser *parser, const ProjectNode *source)
{
	const Value *freshness = dict_get(source->fields, "freshness");

	if (value_is_true(dict_get(source->fields, "loaded_at_field")) ||
		value_is_true(dict_get(source->fields, "loaded_at_query")) ||
		(value_is_missing(dict_get(dict_get(freshness, "warn_after"), "count")) &&
		 value_is_missing(dict_get(dict_get(freshness, "error_after"), "count"))))
		return;
	ereport(parser->warning_level, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("the freshness of source \"%s.%s\" cannot be checked",
				   dict_get_str(source->fields, "source_name"), source->name),
			errhint("Give it a loaded_at_field or a loaded_at_query."));
}

static const Rule rules[] = {
	{TYPE_BIT(RESOURCE_SOURCE), check_freshness_is_measurable},
	{TYPE_BIT(RESOURCE_SAVED_QUERY), check_exports},
	{TYPES_BUILT, check_color, "docs", "node_color"},
	{TYPE_BIT(RESOURCE_MODEL), check_build_after, "freshness"},
	{TYPE_BIT(RESOURCE_MODEL), check_constraints_are_enforced},
	{TYPE_BIT(RESOURCE_MODEL), check_time_spine, "time_spine"},
	{TYPES_WITH_CODE | TYPE_BIT(RESOURCE_SOURCE) | TYPE_BIT(RESOURCE_SEMANTIC_MODEL),
	 check_name_has_no_space},
	{TYPE_BIT(RESOURCE_MODEL), check_access, "access"},
	{TYPE_BIT(RESOURCE_MODEL), check_deprecation, "deprecation_date"},
	{TYPE_BIT(RESOURCE_MODEL), check_versioned_name_is_unique},
	{TYPE_BIT(RESOURCE_MODEL), note_newer_version},
	{TYPE_BIT(RESOURCE_MODEL), check_microbatch},
	{TYPE_BIT(RESOURCE_SEED), check_seed_has_no_parent},
};

/* Applies a rule at the line of its value, if that is in the node's properties or project file. */
static void
apply_rule(const Parser *parser, const Rule *rule, const Draft *draft)
{
	const ProjectNode *node = &draft->node;
	const Document *documents[] = {draft->document, draft->file->package->settings};
	const Value *value = NULL;
	ErrorPlace place;

	if (rule->key != NULL)
		value = dict_get(dict_get(node->config_dict, rule->key) != NULL ? node->config_dict
																		: node->fields,
						 rule->key);
	if (rule->inner_key != NULL)
		value = dict_get(value, rule->inner_key);
	node_place_push(&place, node);
	for (size_t i = 0; !value_is_missing(value) && i < lengthof(documents); i++)
		if (documents[i] != NULL && yaml_line(documents[i]->lines, value) > 0)
		{
			place.file = documents[i]->file->path;
			place.line = yaml_line(documents[i]->lines, value);
		}
	rule->check(parser, node);
	error_place_pop(&place);
}

void
rules_check(const Parser *parser)
{
	ListCell *cell;

	foreach (cell, parser->project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(parser->scratch);
		for (size_t i = 0; i < lengthof(rules); i++)
			if (node_has_type(node, rules[i].types))
				apply_rule(parser, &rules[i], (const Draft *) node);
		MemoryContextSwitchTo(parser->kept);
		MemoryContextReset(parser->scratch);
	}
	semantic_rules_check(parser);
}
