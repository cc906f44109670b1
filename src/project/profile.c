/* The part of profiles.yml that holds no credentials. */
#include "postgres.h"

#include "base/yaml_value.h"
#include "project/profile.h"

static const char *const kept_keys[] = {
	"type",		"schema", "database",	 "dbname",		 "catalog", "threads", "session_properties",
	"timezone", "role",	  "search_path", CONNECTION_KEY,
};

static Value *
extract_targets(const Value *outputs)
{
	Value *targets = value_dict();

	for (int i = 0; i < dict_count(outputs); i++)
	{
		Value *target = value_dict();

		for (size_t k = 0; k < lengthof(kept_keys); k++)
		{
			Value *setting = dict_get(dict_value_at(outputs, i), kept_keys[k]);

			if (!value_is_missing(setting))
				dict_set(target, kept_keys[k], setting);
		}
		dict_set(targets, value_str(dict_key_at(outputs, i)), target);
	}
	return targets;
}

/* The target needs this var before the project is parsed. */
static Value *
declared_dialect(const Value *settings)
{
	const Value *vars = dict_get(settings, "vars");
	const char *name = dict_get_str(settings, "name");
	Value *scoped = name != NULL ? dict_get(dict_get(vars, name), DIALECT_VAR) : NULL;

	return scoped != NULL ? scoped : dict_get(vars, DIALECT_VAR);
}

Value *
profile_extract(const FileSet *set)
{
	Value *settings = yaml_read(dict_get_str(set->files, PROJECT_FILE), PROJECT_FILE, NULL);
	const char *name = dict_get_str(settings, "profile");
	Value *dialect = declared_dialect(settings);
	Value *profile = value_dict();
	Value *profiles;
	Value *flags;
	Value *entry;

	dict_set_str(profile, "name", name);
	if (dialect != NULL)
		dict_set(profile, "dialect", dialect);
	if (name == NULL || set->profiles == NULL)
		return profile;

	profiles = yaml_read(set->profiles, PROFILES_FILE, NULL);
	flags = dict_get(profiles, "config");

	/* This is the old place of flags, unless it is a profile and so has credentials. */
	if (value_is(flags, VALUE_DICT) && dict_get(flags, "outputs") == NULL)
		dict_set(profile, "flags", flags);
	entry = dict_get(profiles, name);
	if (entry == NULL)
		ereport(WARNING, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("%s has no profile \"%s\", and is not used", PROFILES_FILE, name));
	dict_set_str(profile, "target", dict_get_str(entry, "target"));
	dict_set(profile, "outputs", extract_targets(dict_get(entry, "outputs")));
	return profile;
}

static Value *
render_setting(Value *setting, const Invocation *invocation)
{
	if (!value_is(setting, VALUE_STRING) || strchr(value_str(setting), '{') == NULL)
		return setting;
	return context_render_native(context_create(invocation, NULL, "", CONTEXT_YAML),
								 value_str(setting), PROFILES_FILE, 0);
}

const char *
profile_default_target(const Value *profile, const Invocation *invocation)
{
	Value *target = render_setting(dict_get(profile, "target"), invocation);

	return value_is_missing(target) ? DEFAULT_TARGET : value_str(target);
}

Value *
profile_dialect(const Value *profile, const Invocation *invocation)
{
	return render_setting(dict_get(profile, "dialect"), invocation);
}

List *
profile_target_names(const Value *profile)
{
	Value *outputs = dict_get(profile, "outputs");

	return outputs == NULL ? NIL : value_strings(value_elements(outputs));
}

bool
profile_has_target(const Value *profile, const char *target)
{
	return dict_get(dict_get(profile, "outputs"), target) != NULL;
}

Value *
profile_setting(const Value *profile, const char *target, const char *key,
				const Invocation *invocation)
{
	return render_setting(dict_get(dict_get(dict_get(profile, "outputs"), target), key),
						  invocation);
}
