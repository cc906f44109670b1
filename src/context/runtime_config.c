/* dbt's RuntimeConfig, which packages reach through adapter.config or ref.config. */
#include "postgres.h"

#include "base/project_folders.h"
#include "base/yaml_value.h"
#include "context/internal.h"
#include "context/record.h"
#include "jinja/python.h"

/* Attributes that are keys of the target, and their names there. */
static const char *const target_keys[][2] = {
	{"profile_name", "profile_name"},
	{"target_name", "name"},
	{"threads", "threads"},
};

/* Those that are settings of dbt_project.yml, with their defaults in YAML. */
static const char *const setting_defaults[][2] = {
	{"analyses", "{}"},
	{"asset-paths", "[]"},
	{"clean-targets", "[target]"},
	{"config-version", "2"},
	{"data_tests", "{}"},
	{"dispatch", "[]"},
	{"exposures", "{}"},
	{"flags", "{}"},
	{"functions", "{}"},
	{"metrics", "{}"},
	{"models", "{}"},
	{"on-run-end", "[]"},
	{"on-run-start", "[]"},
	{OSI_PATHS, "[osi, OSI]"},
	{"packages-install-path", "dbt_packages"},
	{"restrict-access", "false"},
	{"seeds", "{}"},
	{"snapshots", "{}"},
	{"sources", "{}"},
	{"target-path", "target"},
	{"unit_tests", "{}"},
	{"version", "null"},
};

/* An attribute has underscores where its setting has hyphens. */
static bool
names_setting(const char *attribute, const char *key)
{
	for (; *key != '\0'; key++, attribute++)
		if (*attribute != (*key == '-' ? '_' : *key))
			return false;
	return *attribute == '\0';
}

/* Where docs are, unless a setting says. */
static List *
code_folders(const Value *settings)
{
	List *all = NIL;

	for (const FolderSetting *folders = folder_settings; folders->key != NULL; folders++)
		if (strcmp(folders->key, OSI_PATHS) != 0)
			all = list_concat(all, project_folders(settings, folders->key));
	return all;
}

static Value *
setting_attribute(const Value *settings, const char *name)
{
	for (int i = 0; i < lengthof(setting_defaults); i++)
		if (names_setting(name, setting_defaults[i][0]))
		{
			const Value *setting = dict_get(settings, setting_defaults[i][0]);
			Value *fallback = yaml_read(setting_defaults[i][1], "defaults", NULL);

			if (value_is_missing(setting))
				return fallback;
			return value_is(setting, VALUE_STRING) && value_is(fallback, VALUE_LIST)
					   ? value_string_list(value_strings(setting))
					   : value_copy(setting);
		}
	for (const FolderSetting *folders = folder_settings; folders->key != NULL; folders++)
		if (names_setting(name, folders->key))
			return value_string_list(folders->folder == NULL &&
											 dict_get(settings, folders->key) == NULL
										 ? code_folders(settings)
										 : project_folders(settings, folders->key));
	return NULL;
}

static Value *
merged_vars(const TemplateContext *context)
{
	Value *vars = value_dict();

	for (int i = list_length(context->var_scopes) - 1; i >= 0; i--)
		dict_update(vars, value_copy(list_nth(context->var_scopes, i)));
	return record_value(vars);
}

static Value *
config_attribute(void *state, const char *name)
{
	TemplateContext *context = state;

	for (int i = 0; i < lengthof(target_keys); i++)
		if (strcmp(name, target_keys[i][0]) == 0)
			return dict_get(context_get_builtin(context, "target"), target_keys[i][1]);
	if (strcmp(name, "credentials") == 0)
		return context_get_builtin(context, "target");
	if (strcmp(name, "project_name") == 0)
		return context_get_builtin(context, name);
	if (strcmp(name, "args") == 0)
		return context_get_builtin(context, "invocation_args_dict");
	if (strcmp(name, "cli_vars") == 0)
		return dict_get(context_get_builtin(context, "invocation_args_dict"), "vars");
	if (strcmp(name, "vars") == 0)
		return merged_vars(context);
	if (strcmp(name, "dependencies") == 0)
		return macro_set_packages(context->macros);
	if (strcmp(name, "quoting") == 0)
		return python_attribute(relation_class_value(context), "quote_policy");
	return setting_attribute(context->settings, name);
}

static const ValueClass config_class = {.name = "RuntimeConfig", .attribute = config_attribute};

Value *
runtime_config_value(TemplateContext *context)
{
	return value_object(&config_class, context);
}
