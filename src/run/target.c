/* Choosing a target, and working out its settings from the call, the catalog and the profile. */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/report.h"
#include "base/words.h"
#include "jinja/python.h"
#include "project/profile.h"
#include "remote/client.h"
#include "run/target.h"

#define DEFAULT_THREADS 4

static char *default_server;

/* The places where one target's settings are looked up. */
typedef struct Lookup
{
	const StoredProject *stored;
	const char *target;
	const Value *configured; /* by transformer_configure(), which wins over the profile */
	const char *server;
	Invocation invocation; /* for the profile's templates */
} Lookup;

void
target_define_settings(void)
{
	DefineCustomStringVariable("transformer.server",
							   "The foreign server that builds the targets that name none.", NULL,
							   &default_server, "", PGC_SUSET, GUC_NO_SHOW_ALL, NULL, NULL, NULL);
}

static const char *
server_name(const Value *configured)
{
	const char *server = dict_get_str(configured, "server");

	return server == NULL && default_server[0] != '\0' ? pstrdup(default_server) : server;
}

/* Whether the vars and environment that came with the version were meant for this target. */
static bool
version_applies_to(const ProjectVersion *version, const char *target)
{
	return version->target == NULL || (target != NULL && strcmp(version->target, target) == 0);
}

/* The call's vars win over the target's, and those over the version's. */
static Invocation
profile_invocation(const StoredProject *stored, const char *target, const Value *configured,
				   const RunOptions *options)
{
	const Value *deployed =
		version_applies_to(stored->version, target) ? stored->version->vars : NULL;

	return (Invocation){
		.command = "parse",
		.id = "",
		.options = options,
		.target = value_dict(),
		.vars = dict_overlay(dict_overlay(deployed, dict_get(configured, "vars")), options->vars),
		.env = dict_overlay(dict_get(configured, "env"), options->env),
	};
}

const char *
target_default_name(const StoredProject *stored, const RunOptions *options)
{
	Invocation invocation = profile_invocation(stored, NULL, NULL, options);

	return profile_default_target(stored->version->profile, &invocation);
}

TargetKey
target_find(const StoredProject *stored, const RunOptions *options)
{
	TargetKey key = {stored->id, options->target};

	if (key.target == NULL)
		key.target = target_default_name(stored, options);
	if (profile_has_target(stored->version->profile, key.target) ||
		catalog_read_settings(&key) != NULL ||
		strcmp(key.target, target_default_name(stored, options)) == 0)
		return key;

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("project \"%s\" has no target \"%s\"", stored->name, key.target),
			errhint("Add it with transformer_configure()."),
			errhint_nearest(key.target, profile_target_names(stored->version->profile)));
}

static Value *
setting(const Lookup *lookup, const char *key)
{
	if (!value_is_missing(dict_get(lookup->configured, key)))
		return dict_get(lookup->configured, key);
	return profile_setting(lookup->stored->version->profile, lookup->target, key,
						   &lookup->invocation);
}

/* A setting for the foreign server counts only if the profile's type is that server's. */
static Value *
server_setting(const Lookup *lookup, const char *key)
{
	const Value *type = setting(lookup, "type");

	if (lookup->server == NULL || type == NULL ||
		strcmp(value_str(type), engine_server_type(lookup->server)) != 0)
		return NULL;
	return setting(lookup, key);
}

static const char *
server_text(const Lookup *lookup, const char *key)
{
	const Value *text = server_setting(lookup, key);

	return value_is_true(text) ? value_str(text) : NULL;
}

static const char *
database_name(const Lookup *lookup)
{
	const Value *database = server_setting(lookup, "database");
	const char *option;
	bool is_postgres;

	if (lookup->server == NULL)
		return get_database_name(MyDatabaseId);

	/* A postgres profile may well describe this database, so the server's own option wins. */
	is_postgres = engine_server_is_postgres(lookup->server);
	if (is_postgres && (option = engine_server_database(lookup->server)) != NULL)
		return option;
	if (value_is_missing(database))
		database = server_setting(lookup, is_postgres ? "dbname" : "catalog");
	if (!value_is_missing(database))
		return value_str(database);

	option =
		is_postgres ? NULL : remote_server_catalog(get_foreign_server_oid(lookup->server, false));
	if (option == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_DATABASE),
			errmsg("target \"%s\" has no database to build in on server \"%s\"", lookup->target,
				   lookup->server),
			errhint(
				"Name it in profiles.yml, or in the server's catalog, database or dbname option."));
	return option;
}

static Value *
session_properties(const Lookup *lookup)
{
	const Value *given = server_setting(lookup, "session_properties");
	Value *properties = value_dict();

	if (!value_is_missing(given) && !value_is(given, VALUE_DICT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("session_properties in profiles.yml must map names to values, not be %s",
					   value_repr(given)));
	for (int i = 0; i < dict_count(given); i++)
		dict_set_str(
			properties, value_str(dict_key_at(given, i)),
			context_render_text(context_create(&lookup->invocation, NULL, "", CONTEXT_YAML),
								value_str(dict_value_at(given, i)), "profiles.yml", 0));
	return properties;
}

static Value *
positive_threads(Value *given)
{
	Value *threads = python_int(given, 10);

	if (!value_is(threads, VALUE_INT) || threads->integer < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("threads must be a positive integer, not %s", value_repr(given)));
	return threads;
}

static Value *
thread_count(const Lookup *lookup)
{
	const int64 *given = lookup->invocation.options->threads;
	Value *threads = given != NULL ? value_int(*given) : setting(lookup, "threads");
	ErrorPlace place;

	if (threads == NULL)
		return value_int(DEFAULT_THREADS);
	if (given != NULL || threads == dict_get(lookup->configured, "threads"))
		return positive_threads(threads);
	error_place_push(&place, "threads of target", lookup->target, PROFILES_FILE, 0);
	threads = positive_threads(threads);
	error_place_pop(&place);
	return threads;
}

/* NULL if none is declared. A warehouse reads its own SQL. */
static const char *
declared_dialect(const Lookup *lookup)
{
	const Value *places[] = {
		dict_get(lookup->invocation.vars, DIALECT_VAR), dict_get(lookup->configured, "dialect"),
		profile_dialect(lookup->stored->version->profile, &lookup->invocation)};
	const Value *type = setting(lookup, "type");

	if (lookup->server != NULL && !engine_server_is_postgres(lookup->server))
		return dialect_key(DIALECT_POSTGRES);
	for (size_t i = 0; i < lengthof(places); i++)
	{
		if (!value_is_missing(places[i]))
			return dialect_key(dialect_by_key(value_str(places[i])));
	}
	return !value_is_missing(type) && words_contain("snowflake, trino", value_str(type))
			   ? value_str(type)
			   : NULL;
}

/* Where a Snowflake server runs statements is in its options, whatever the profile says. */
static void
describe_server(Value *target, const char *server)
{
	ListCell *cell;

	foreach (cell, GetForeignServerByName(server, false)->options)
	{
		DefElem *option = lfirst(cell);

		if (words_contain("account, role, warehouse", option->defname))
			dict_set_str(target, option->defname, strVal(option->arg));
	}
}

/* The database is where models run, whatever the profile would connect to. The type says in which
 * SQL. */
static Value *
describe(const Lookup *lookup)
{
	Value *schema = setting(lookup, "schema");
	Value *threads = thread_count(lookup);
	const char *dialect = declared_dialect(lookup);
	Value *target = dict_overlay(setting(lookup, CONNECTION_KEY), NULL);

	dict_set_str(target, "name", lookup->target);
	dict_set_str(target, "type",
				 lookup->server != NULL && !engine_server_is_postgres(lookup->server)
					 ? engine_server_type(lookup->server)
				 : dialect != NULL ? dialect
								   : "postgres");
	dict_set_str(target, "database", database_name(lookup));
	dict_set_str(target, "schema",
				 value_is_missing(schema) ? lookup->stored->name : value_str(schema));
	dict_set(target, "threads", threads);
	dict_set_str(target, "profile_name", dict_get_str(lookup->stored->version->profile, "name"));
	if (lookup->server != NULL)
		describe_server(target, lookup->server);
	return target;
}

TargetSettings
target_settings(const StoredProject *stored, const TargetKey *key, const RunOptions *options)
{
	const Value *configured = catalog_read_settings(key);
	Lookup lookup = {stored, key->target, configured, server_name(configured),
					 profile_invocation(stored, key->target, configured, options)};
	const Value *timezone = server_setting(&lookup, "timezone");

	return (TargetSettings){
		.description = describe(&lookup),
		.server = lookup.server,
		.dialect = declared_dialect(&lookup),
		.session_properties = session_properties(&lookup),
		.timezone = value_is_true(timezone) ? value_str(timezone) : NULL,
		.role = server_text(&lookup, "role"),
		.search_path = server_text(&lookup, "search_path"),
		.vars = lookup.invocation.vars,
		.env = lookup.invocation.env,
		.sources = dict_overlay(dict_get(configured, "sources"), NULL),
		.flags = dict_get(stored->version->profile, "flags"),
	};
}

static void
require_names(const StoredProject *stored, const Value *names, const Value *given, const char *kind,
			  const char *argument)
{
	StringInfoData missing;
	ListCell *cell;

	initStringInfo(&missing);
	foreach (cell, value_strings(names))
		if (dict_get(given, lfirst(cell)) == NULL)
			appendStringInfo(&missing, "%s\"%s\"", missing.len > 0 ? ", " : "",
							 (const char *) lfirst(cell));
	if (missing.len > 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
				errmsg("version %d of project \"%s\" needs the %s %s", stored->version->number,
					   stored->name, kind, missing.data),
				errdetail("The version was given a value, which is not stored with it."),
				errhint("Pass it in the argument %s, of this call or of transformer_configure().",
						argument));
}

void
target_require_variables(const StoredProject *stored, const TargetKey *key,
						 const RunOptions *options)
{
	Invocation given;

	if (!version_applies_to(stored->version, key->target))
		return;
	given = profile_invocation(stored, key->target, catalog_read_settings(key), options);
	require_names(stored, stored->version->required_env, given.env, "environment variable", "env");
	require_names(stored, stored->version->required_vars, given.vars, "secret var", "vars");
}
