/* profiles.yml: how to connect, and the little of it that the server is told. */
#include "postgres_fe.h"

#include "cli/log.h"
#include "cli/project.h"
#include "cli/render.h"
#include "cli/util.h"

static const struct
{
	const char *key;
	const char *keyword;
} connection_keys[] = {
	{"host", "host"},
	{"port", "port"},
	{"user", "user"},
	{"pass", "password"},
	{"password", "password"},
	{"database", "dbname"},
	{"dbname", "dbname"},
	{"connect_timeout", "connect_timeout"},
	{"keepalives_idle", "keepalives_idle"},
	{"application_name", "application_name"},
	{"sslmode", "sslmode"},
	{"sslcert", "sslcert"},
	{"sslkey", "sslkey"},
	{"sslrootcert", "sslrootcert"},
};

static const char *const server_keys[] = {"type", "schema", "threads", NULL};

/* For PostgreSQL the database is part of the connection, and may be a secret. */
static const char *const remote_server_keys[] = {"database", "catalog", "session_properties",
												 "timezone", NULL};

const char *
target_profiles_path(const LocalProject *project, const Options *options)
{
	const char *home = getenv("HOME");
	const char *folders[] = {".", home != NULL ? path_join(home, ".dbt") : ".", project->folder};

	if (options->profiles_dir != NULL)
	{
		if (!path_exists(path_join(options->profiles_dir, PROFILES_FILE)))
			fail("folder \"%s\" has no %s", options->profiles_dir, PROFILES_FILE);
		return path_join(options->profiles_dir, PROFILES_FILE);
	}
	for (size_t i = 0; i < lengthof(folders); i++)
		if (path_exists(path_join(folders[i], PROFILES_FILE)))
			return path_join(folders[i], PROFILES_FILE);
	return NULL;
}

static const Node *
require_entry(const Node *map, const char *key, const char *kind, const char *path)
{
	const Node *entry = node_get(map, key);
	const char *known = "";

	if (entry != NULL)
		return entry;
	for (int i = 0; i < node_count(map); i++)
		known = psprintf("%s%s\"%s\"", known, i > 0 ? ", " : "\nDETAIL: It has ", map->keys[i]);
	fail("%s has no %s \"%s\"%s%s", path, kind, key, known, known[0] != '\0' ? "." : "");
}

static void
read_connection(Target *target, const Node *output, const Node *vars)
{
	for (size_t i = 0; i < lengthof(connection_keys); i++)
	{
		const char *value = render_setting(output, connection_keys[i].key, vars, SECRETS_ALLOWED);

		if (value != NULL)
			node_set(target->connection, connection_keys[i].keyword, node_string(value));
	}
	target->role = render_setting(output, "role", vars, SECRETS_ALLOWED);
	target->search_path = render_setting(output, "search_path", vars, SECRETS_ALLOWED);
}

/*
 * What templates read as target.host and the like. target.user is the current role unless it is
 * given here, which it is when the two differ.
 */
static Node *
described_connection(const Node *output, const Node *vars, bool is_private)
{
	const char *const keys[] = {"host",
								"port",
								"connect_timeout",
								"role",
								"search_path",
								"keepalives_idle",
								"sslmode",
								"sslcert",
								"sslkey",
								"sslrootcert",
								"application_name",
								"autocommit",
								"retries",
								is_private || node_get(output, "role") != NULL ? "user" : NULL,
								NULL};
	static const char *const plain_keys[] = {"port",	   "connect_timeout", "keepalives_idle",
											 "autocommit", "retries",		  NULL};
	Node *described = node_create(NODE_MAP);

	for (const char *const *key = keys; *key != NULL; key++)
	{
		const char *value = render_setting(output, *key, vars, SECRETS_ALLOWED);

		if (value == NULL || strcmp(without_secrets(value), value) != 0)
			continue;
		node_set(described, *key,
				 is_one_of(*key, plain_keys) ? node_plain(value) : node_string(value));
	}
	return described;
}

/*
 * A profile without credentials. Its only target is its default, so SQL
 * callers need not name it.
 */
static char *
server_profiles(const LocalProject *project, const Target *target, const Node *output,
				bool is_postgres, bool is_private)
{
	Node *kept = node_create(NODE_MAP);
	Node *profile = node_entry("outputs", node_entry(target->name, kept));
	Node *flags = node_get(document_read(target->profiles_path), "config");
	Node *file = node_create(NODE_MAP);

	for (int i = 0; i < output->count; i++)
		if (is_one_of(output->keys[i], server_keys) ||
			(!is_postgres && is_one_of(output->keys[i], remote_server_keys)))
			node_append(kept, output->keys[i],
						render_node(output->items[i], project->vars, SECRETS_REFUSED));
	if (is_postgres)
		node_set(kept, CONNECTION_KEY, described_connection(output, project->vars, is_private));
	if (is_private)
	{
		node_set(kept, "role", node_string(target->role));
		node_set(kept, "search_path", node_string(target->search_path));
	}
	node_append(profile, "target", node_string(target->name));

	/* The old place of flags. If it is a profile instead, it has credentials. */
	if (flags != NULL && node_get(flags, "outputs") == NULL)
		node_set(file, "config", flags);
	node_set(file, node_text(node_get(project->settings, "profile")), profile);
	return document_json(file, false);
}

static void
read_profile(Target *target, const LocalProject *project, const char *name)
{
	const char *path = target->profiles_path;
	const Node *profile = require_entry(document_read(path), name, "profile", path);
	const Node *output;
	const char *type;

	if (target->name == NULL)
		target->name = render_setting(profile, "target", project->vars, SECRETS_REFUSED);
	if (target->name == NULL)
		target->name = DEFAULT_TARGET;
	output = require_entry(node_get(profile, "outputs"), target->name, "target", path);
	type = render_setting(output, "type", project->vars, SECRETS_REFUSED);
	target->schema = render_setting(output, "schema", project->vars, SECRETS_REFUSED);
	if (type == NULL || target->schema == NULL)
		node_fail(output, psprintf("target \"%s\" needs a type and a schema", target->name));

	/* Another warehouse's credentials must not be sent to PostgreSQL. */
	if (strcmp(type, "postgres") == 0)
		read_connection(target, output, project->vars);
	else
		log_problem(
			LOG_WARN,
			psprintf("target \"%s\" has the type %s, so libpq's variables say where PostgreSQL is",
					 target->name, type));
	target->server_profiles =
		server_profiles(project, target, output, strcmp(type, "postgres") == 0, false);
	target->private_profiles =
		server_profiles(project, target, output, strcmp(type, "postgres") == 0, true);
}

Target *
target_read(const LocalProject *project, const Options *options)
{
	Target *target = palloc0(sizeof(Target));
	const char *profile = options->profile;

	target->name = options->target;
	target->connection = node_create(NODE_MAP);
	if (node_get(project->settings, "profile") != NULL)
		target->profiles_path = target_profiles_path(project, options);
	if (profile != NULL && target->profiles_path == NULL)
		fail("--profile needs a %s, and a profile in %s to replace", PROFILES_FILE, PROJECT_FILE);
	if (profile == NULL)
		profile = render_setting(project->settings, "profile", project->vars, SECRETS_REFUSED);
	if (target->profiles_path != NULL)
		read_profile(target, project, profile);

	/* A stored project has one current version, and colleagues' targets differ only in schema. */
	target->stored_name = project->name;
	if (target->name != NULL)
		target->stored_name = psprintf("%s/%s", target->stored_name, target->name);
	if (target->schema != NULL)
		target->stored_name = psprintf("%s/%s", target->stored_name, target->schema);
	if (options->name != NULL)
		target->stored_name = options->name;
	return target;
}
