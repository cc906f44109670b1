/*
 * The facts behind a run's notices, for the client.
 *
 * The client's one connection is busy with the call until the run ends. So all that it needs as a
 * node ends, to write dbt's log and the compiled SQL, travels as JSON in the detail of a notice.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "base/client.h"
#include "base/json.h"
#include "base/secrets.h"
#include "project/tools.h"
#include "run/events.h"
#include "run/hooks.h"

static bool wants_events = false;

void
events_define_settings(void)
{
	DefineCustomBoolVariable(
		"transformer.events", "Adds to each notice of a run's progress its facts, as JSON.", NULL,
		&wants_events, wants_events, PGC_USERSET, GUC_NO_SHOW_ALL, NULL, NULL, NULL);
}

bool
events_are_wanted(void)
{
	return wants_events;
}

static int
errevent(const Project *project, const char *kind, Value *event)
{
	dict_set_str(event, "kind", kind);
	dict_set_str(event, "invocation_id", project->invocation->id);
	errcode(ERRCODE_RUN_EVENT);
	return errdetail_internal("%s", json_write(event, &(JsonStyle){.ascii_only = true}));
}

static void
copy_masked(Value *to, const char *key, const Value *from, const char *from_key)
{
	Value *value = dict_get(from, from_key);

	dict_set(to, key, value != NULL ? secrets_mask_value(value) : value_none());
}

/* The node_info of dbt's events, but for the node's status and times. */
static Value *
node_info(const Project *project, const ProjectNode *node)
{
	static const char *const relation_keys[] = {"database", "schema", "alias", "relation_name"};
	const Value *properties = node_to_value(project, node);
	Value *relation = value_dict();
	Value *info = value_dict();

	dict_set_str(info, "unique_id", node->unique_id);
	dict_set_str(info, "node_name", node->name);
	dict_set_str(info, "resource_type", resource_type_name(node->type));
	dict_set_str(info, "node_path", dict_get_str(properties, "path"));
	dict_set_str(info, "node_checksum", dict_get_str(dict_get(properties, "checksum"), "checksum"));
	copy_masked(info, "materialized", dict_get(properties, "config"), "materialized");
	copy_masked(info, "meta", properties, "meta");
	for (size_t i = 0; i < lengthof(relation_keys); i++)
		copy_masked(relation, relation_keys[i], properties, relation_keys[i]);
	dict_set(info, "node_relation", relation);
	return info;
}

/* In dbt's events each value of an owner is text, as Python prints it. */
static Value *
logged_group(const Value *group)
{
	const Value *owner = dict_get(group, "owner");
	Value *logged = dict_pick(group, "name, package_name");
	Value *texts = value_dict();

	for (int i = 0; i < dict_count(owner); i++)
		if (!value_is_missing(dict_value_at(owner, i)))
			dict_store(texts, dict_key_at(owner, i),
					   value_string(value_str(dict_value_at(owner, i))));
	dict_set(logged, "owner", texts);
	return logged;
}

/* The node's group with its owner, by which alerts are routed; or None. */
static Value *
group_info(const Project *project, const ProjectNode *node)
{
	const char *name = text_or(node->fields, "group", node->config.group);
	const Value *groups = name != NULL ? project_groups(project) : NULL;

	for (int i = 0; name != NULL && i < dict_count(groups); i++)
		if (strcmp(dict_get_str(dict_value_at(groups, i), "name"), name) == 0)
			return secrets_mask_value(logged_group(dict_value_at(groups, i)));
	return value_none();
}

int
errevent_node(const Project *project, const ProjectNode *node, const Value *row, int index,
			  int total)
{
	Value *event;

	if (!wants_events)
		return 0;
	event = value_dict();
	dict_set(event, "index", value_int(index));
	dict_set(event, "total", value_int(total));
	dict_set_str(event, "name", node_search_name(node));
	dict_set_str(event, "file", node->file);
	dict_set(event, "node_info", node_info(project, node));
	if (row != NULL)
	{
		dict_set(event, "result", unconstify(Value *, row));
		dict_set(event, "group", group_info(project, node));
		dict_set(event, "adapter_response", adapter_response_of(node, row));
	}
	if (dict_get_str(row, "compiled_sql") != NULL && node->type != RESOURCE_SOURCE)
		dict_set_str(event, "compiled_path", node_compiled_path(node));
	if (dict_get(event, "compiled_path") != NULL ||
		(dict_get_str(row, "executed_sql") != NULL && node->type == RESOURCE_SEED))
		dict_set_str(event, "run_path", node_run_path(node));
	return errevent(project, row != NULL ? "end" : "start", event);
}

int
errevent_done(const Project *project)
{
	return wants_events ? errevent(project, "done", value_dict()) : 0;
}
