/* Reads the standard's settings, and decides which layer a node is in. */
#include "postgres.h"

#include <fnmatch.h>

#include "base/yaml_value.h"
#include "project/tools.h"
#include "standard/rules.h"

#define DEFAULT_WINDOW_DAYS 2

static const struct
{
	const char *key;
	const char *settings;
} default_layers[LAYER_COUNT] = {
	{"raw", "{folder: raw, name: 'raw_*__*', tag: 'layer:raw'}"},
	{"stg", "{folder: stg, name: 'stg_*__*', tag: 'layer:stg', materialized: incremental}"},
	{"base", "{folder: base, name: 'base_*__*', tag: 'layer:base', materialized: view}"},
	{"int", "{folder: int, name: 'int_*', tag: 'layer:int', materialized: view}"},
	{"mart", "{folder: [mart/fct, mart/dim], name: ['fct_*', 'dim_*'], tag: 'layer:mart', "
			 "materialized: [table, incremental]}"},
};

#define SHARED_KEYS "rules", "window_days", "filter_column"

static const char *const project_keys[] = {
	SHARED_KEYS, "layers", "enforce", "require_full_refresh_ok", NULL,
};
static const char *const node_keys[] = {SHARED_KEYS, "layer", "business_key", NULL};
static const char *const layer_keys[] = {"folder", "name", "tag", "materialized", NULL};

int
texts_find(const List *texts, const char *text)
{
	ListCell *cell;

	foreach (cell, texts)
		if (strcmp(lfirst(cell), text) == 0)
			return foreach_current_index(cell);
	return -1;
}

const char *
texts_alternatives(const List *texts)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, texts)
		appendStringInfo(&text, "%s\"%s\"", text.len > 0 ? " or " : "", (char *) lfirst(cell));
	return text.data;
}

static List *
key_list(const char *const *keys)
{
	List *list = NIL;

	for (; *keys != NULL; keys++)
		list = lappend(list, unconstify(char *, *keys));
	return list;
}

static void
require_kind(bool is_right, const char *key, const Value *value, const char *kind)
{
	if (!is_right)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("setting \"%s\" of the standard must be %s, not %s", key, kind,
					   value_repr(value)));
}

/* what names the keys: "rule". A dict that is missing is empty. */
static void
require_keys(const char *key, const Value *dict, const char *what, List *known)
{
	require_kind(value_is_missing(dict) || value_is(dict, VALUE_DICT), key, dict, "a mapping");
	for (int i = 0; i < dict_count(dict); i++)
	{
		const char *name = value_str(dict_key_at(dict, i));

		if (texts_find(known, name) < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("the standard has no %s \"%s\"", what, name),
					errhint_nearest(name, known));
	}
}

static bool
read_flag(const Value *written, const char *key)
{
	const Value *flag = dict_get(written, key);

	require_kind(value_is_missing(flag) || value_is(flag, VALUE_BOOL), key, flag, "true or false");
	return value_is_true(flag);
}

static List *
read_texts(const Value *written, const char *key)
{
	const Value *texts = dict_get(written, key);
	bool are_texts =
		value_is_missing(texts) || value_is(texts, VALUE_STRING) || value_is_sequence(texts);
	ListCell *cell;

	foreach (cell, sequence_items(texts))
		are_texts &= value_is(lfirst(cell), VALUE_STRING);
	require_kind(are_texts, key, texts, "a string or a list of them");
	return value_strings(texts);
}

/* YAML reads a bare off as false. */
static bool
is_off(const Value *value)
{
	return (value_is(value, VALUE_BOOL) && !value->boolean) ||
		   (value_is(value, VALUE_STRING) && strcmp(value_str(value), "off") == 0);
}

static void
read_shared(Settings *settings, const Value *written)
{
	const Value *rules = dict_get(written, "rules");
	const Value *days = dict_get(written, "window_days");
	const Value *column = dict_get(written, "filter_column");

	require_keys("rules", rules, "rule", rule_names());
	for (int i = 0; i < dict_count(rules); i++)
	{
		const Value *severity = dict_value_at(rules, i);

		require_kind(is_off(severity) || words_contain("error, warn", value_str(severity)),
					 value_str(dict_key_at(rules, i)), severity, "error, warn or off");
	}
	settings->severities = dict_overlay(settings->severities, rules);

	if (days != NULL)
	{
		require_kind(value_is(days, VALUE_INT) && days->integer >= 0, "window_days", days,
					 "a whole number");
		settings->window_days = days->integer;
	}
	if (column != NULL)
	{
		require_kind(value_is(column, VALUE_STRING), "filter_column", column, "a string");
		settings->filter_column = value_str(column);
	}
}

const char *
settings_severity(const Settings *settings, const char *rule, const char *by_default)
{
	const Value *severity = dict_get(settings->severities, rule);

	if (severity == NULL)
		return by_default;
	return is_off(severity) ? NULL : value_str(severity);
}

static List *
layer_key_list(void)
{
	List *keys = NIL;

	for (int rank = 0; rank < LAYER_COUNT; rank++)
		keys = lappend(keys, unconstify(char *, default_layers[rank].key));
	return keys;
}

static const Layer *
read_layer(LayerRank rank, const Value *layers)
{
	const char *key = default_layers[rank].key;
	const Value *written = dict_get(layers, key);
	Layer *layer = palloc(sizeof(Layer));
	const Value *merged;

	if (is_off(written))
		return NULL;
	require_keys(key, written, "layer setting", key_list(layer_keys));
	merged = dict_overlay(yaml_read(default_layers[rank].settings, SETTINGS_KEY, NULL), written);
	*layer = (Layer){
		.rank = rank,
		.key = key,
		.folders = read_texts(merged, "folder"),
		.names = read_texts(merged, "name"),
		.tags = read_texts(merged, "tag"),
		.materializations = read_texts(merged, "materialized"),
	};
	return layer;
}

/* From the file alone: a guard that a run's vars could lift would be none. */
const Settings *
settings_of_project(const Project *project)
{
	const Value *written = dict_get(dict_get(project->settings, "vars"), SETTINGS_KEY);
	Settings *settings = palloc(sizeof(Settings));
	ErrorPlace place;

	error_place_push(&place, "var", SETTINGS_KEY, "dbt_project.yml", 0);
	require_keys(SETTINGS_KEY, written, "project setting", key_list(project_keys));
	*settings = (Settings){
		.is_enforced = read_flag(written, "enforce"),
		.requires_full_refresh_ok = read_flag(written, "require_full_refresh_ok"),
		.window_days = DEFAULT_WINDOW_DAYS,
		.filter_column = "etl_date",
	};
	read_shared(settings, written);
	require_keys("layers", dict_get(written, "layers"), "layer", layer_key_list());
	for (int rank = 0; rank < LAYER_COUNT; rank++)
		settings->layers[rank] = read_layer(rank, dict_get(written, "layers"));
	error_place_pop(&place);
	return settings;
}

/* The folder is one under the model paths. An fqn has the package before it, and names after. */
static bool
is_in_folder(const ProjectNode *node, const char *folder)
{
	int depth = list_length(node->fqn) - (node->type == RESOURCE_SOURCE ? 3 : 2);
	List *parts = path_parts(folder);
	ListCell *cell;

	if (list_length(parts) > depth)
		return false;
	foreach (cell, parts)
		if (strcmp(lfirst(cell), list_nth(node->fqn, foreach_current_index(cell) + 1)) != 0)
			return false;
	return true;
}

int
layer_match_folder(const Layer *layer, const ProjectNode *node)
{
	ListCell *cell;

	foreach (cell, layer->folders)
		if (is_in_folder(node, lfirst(cell)))
			return foreach_current_index(cell);
	return -1;
}

int
layer_match_name(const Layer *layer, const ProjectNode *node)
{
	ListCell *cell;

	foreach (cell, layer->names)
		if (fnmatch(lfirst(cell), node->name, 0) == 0)
			return foreach_current_index(cell);
	return -1;
}

int
layer_match_tag(const Layer *layer, const ProjectNode *node)
{
	ListCell *cell;

	foreach (cell, layer->tags)
		if (texts_find(node->tags, lfirst(cell)) >= 0)
			return foreach_current_index(cell);
	return -1;
}

/* Whether it starts as one of the layer's names does, as a misnamed stg_orders still would. */
static bool
has_name_prefix(const Layer *layer, const ProjectNode *model)
{
	ListCell *cell;

	foreach (cell, layer->names)
	{
		size_t length = strcspn(lfirst(cell), "*?[");

		if (length > 0 && strncmp(lfirst(cell), model->name, length) == 0)
			return true;
	}
	return false;
}

/* A folder says most and a name least. Where one layer's folder is in another's, the inner wins. */
static int
layer_affinity(const Layer *layer, const ProjectNode *model)
{
	int folder = layer_match_folder(layer, model);

	if (folder >= 0)
		return 3 + list_length(path_parts(list_nth(layer->folders, folder)));
	if (layer_match_tag(layer, model) >= 0)
		return 2;
	return has_name_prefix(layer, model) ? 1 : 0;
}

static const Layer *
infer_layer(const Settings *settings, const ProjectNode *node)
{
	const Layer *best = NULL;
	int best_affinity = 0;

	if (node->type != RESOURCE_MODEL)
		return node->type == RESOURCE_SOURCE ? settings->layers[LAYER_RAW] : NULL;
	for (int rank = LAYER_STG; rank < LAYER_COUNT; rank++)
	{
		const Layer *layer = settings->layers[rank];
		int affinity = layer != NULL ? layer_affinity(layer, node) : 0;

		if (affinity > best_affinity)
		{
			best = layer;
			best_affinity = affinity;
		}
	}
	return best;
}

static const Layer *
declared_layer(const Settings *settings, const ProjectNode *node, const Value *key)
{
	int rank = texts_find(layer_key_list(), value_str(key));

	require_kind(node->type == RESOURCE_MODEL && rank > LAYER_RAW && settings->layers[rank] != NULL,
				 "layer", key, "one of the project's layers of models");
	return settings->layers[rank];
}

const Settings *
settings_of_node(const Settings *project_settings, const ProjectNode *node)
{
	const Value *written = dict_get(node->config.meta, SETTINGS_KEY);
	Settings *settings = palloc(sizeof(Settings));
	ErrorPlace place;

	if (written == NULL)
		written = dict_get(dict_get(node->fields, "meta"), SETTINGS_KEY);
	node_place_push(&place, node);
	require_keys(SETTINGS_KEY, written, "node setting", key_list(node_keys));
	*settings = *project_settings;
	read_shared(settings, written);
	settings->business_key = read_texts(written, "business_key");
	settings->layer = dict_get(written, "layer") != NULL
						  ? declared_layer(settings, node, dict_get(written, "layer"))
						  : infer_layer(settings, node);
	error_place_pop(&place);
	return settings;
}
