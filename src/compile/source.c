/* Finding where a source's rows are. */
#include "postgres.h"

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/bitmapset.h"
#include "nodes/value.h"
#include "parser/scansup.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "compile/internal.h"
#include "engine/postgres/foreign_server.h"
#include "engine/transaction.h"

/* Where the settings and the project say that a source is. */
typedef struct SourcePlace
{
	Engine *engine;
	const char *server; /* NULL for the engine that runs the models */
	RelationName name;
	bool is_database_set; /* by the settings, and not merely by the project */
} SourcePlace;

static void
notice_other_database(const char *database)
{
	static List *noticed = NIL;
	MemoryContext caller;

	if (list_member(noticed, makeString(unconstify(char *, database))))
		return;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	noticed = lappend(noticed, makeString(pstrdup(database)));
	MemoryContextSwitchTo(caller);

	ereport(NOTICE,
			errmsg("sources in database \"%s\" are read from the current database", database),
			errhidecontext(true));
}

static const char *
folded(const char *name)
{
	return name != NULL ? downcase_identifier(name, (int) strlen(name), false, false) : NULL;
}

/* The first spelling that exists; if none does, the written one, for the error to show. */
static RelationName
match_case(Engine *engine, RelationName written)
{
	const RelationName spellings[] = {
		written,
		{written.database, written.schema, folded(written.identifier)},
		{written.database, folded(written.schema), written.identifier},
		{written.database, folded(written.schema), folded(written.identifier)},
	};

	for (size_t i = 0; i < lengthof(spellings); i++)
	{
		if (engine->methods->relation_kind(engine, &spellings[i]) != RELATION_ABSENT)
			return spellings[i];
	}
	return written;
}

static bool
is_local(const Engine *engine)
{
	return engine->server == NULL;
}

static bool
names_other_database(const SourcePlace *place)
{
	return place->name.database != NULL &&
		   pg_strcasecmp(place->name.database, place->engine->database) != 0;
}

static SourcePlace
find_place(const Project *project, const ProjectNode *source)
{
	const Value *setting =
		dict_get(project->invocation->source_settings, dict_get_str(source->fields, "source_name"));
	const char *database = dict_get_str(setting, "database");
	const char *schema = dict_get_str(setting, "schema");
	SourcePlace place = {
		.engine = project->invocation->engine,
		.server = dict_get_str(setting, "server"),
		.name = source->relation,
		.is_database_set = database != NULL,
	};

	if (database != NULL)
		place.name.database = database;
	if (schema != NULL)
		place.name.schema = schema;
	if (place.server == NULL && is_local(place.engine) && names_other_database(&place))
		place.server = foreign_server_find(place.name.database);
	return place;
}

/* The settings' database, else the server's own, else the source's. */
static RemoteName
remote_name(const SourcePlace *place, const RemoteConnection *connection)
{
	const char *database = place->name.database;
	bool is_server_name = database != NULL && pg_strcasecmp(database, place->server) == 0;
	RemoteName name = {connection->catalog, place->name.schema, place->name.identifier};

	if (database != NULL && (name.catalog == NULL || (place->is_database_set && !is_server_name)))
		name.catalog = remote_fold_name(connection, database);
	return name;
}

/* One for each remote schema, so that a foreign table can have the source table's own name. */
static const char *
local_schema(const SourcePlace *place, const RemoteConnection *connection, const RemoteName *remote)
{
	bool is_default_catalog =
		connection->catalog == NULL || strcmp(remote->catalog, connection->catalog) == 0;
	const char *name =
		psprintf("%s__%s", place->engine->schema,
				 folded(psprintf("%s__%s%s", place->server,
								 is_default_catalog ? "" : psprintf("%s__", remote->catalog),
								 remote->schema)));
	int length = (int) strlen(name);

	if (length < NAMEDATALEN)
		return name;
	return psprintf("%.*s_%08x", pg_mbcliplen(name, length, NAMEDATALEN - sizeof("_12345678")),
					name, hash_bytes((const unsigned char *) name, length));
}

/* False if the server has no such relation. */
static bool
make_foreign_table(const SourcePlace *place)
{
	RemoteConnection *connection = remote_connect(place->server);
	RemoteName written = remote_name(place, connection);
	const RemoteName *remote = remote_find_relation(connection, &written);

	if (remote != NULL)
		foreign_table_ensure(place->engine, connection, remote,
							 local_schema(place, connection, &written),
							 remote_local_name(connection, remote->identifier));
	return remote != NULL;
}

static RelationName
foreign_table_name(const SourcePlace *place)
{
	const RemoteConnection *connection = remote_connect(place->server);
	RemoteName remote = remote_name(place, connection);

	return (RelationName){place->engine->database, local_schema(place, connection, &remote),
						  remote_local_name(connection, remote.identifier)};
}

/* A table that is there is trusted: a run has refreshed it, and a scan checks its types. */
static RelationName
locate_foreign(const SourcePlace *place)
{
	Engine *engine = place->engine;
	RelationName written = foreign_table_name(place);
	RelationName found = match_case(engine, written);

	if (engine->methods->relation_kind(engine, &found) == RELATION_ABSENT &&
		make_foreign_table(place))
		found = match_case(engine, written);
	return found;
}

/* A project that runs on a server reads only what that server can. */
static RelationName
locate_beside_models(const SourcePlace *place, const ProjectNode *source)
{
	RelationName name = place->name;

	if (place->server == NULL)
		return name;
	if (strcmp(place->server, place->engine->server) != 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot read source \"%s\" from server \"%s\" in a project that runs on server \"%s\"",
				dict_get_str(source->fields, "source_name"), place->server, place->engine->server));
	name.database = remote_name(place, remote_connect(place->server)).catalog;
	return name;
}

/* One table of this database cannot stand in for those of two others. */
static void
check_stands_alone(const Project *project, const ProjectNode *source, const SourcePlace *place)
{
	ListCell *cell;

	foreach (cell, project->nodes)
	{
		const ProjectNode *other = lfirst(cell);
		SourcePlace twin;

		CHECK_FOR_INTERRUPTS();
		if (other->type != RESOURCE_SOURCE || other == source || other->children == NIL ||
			pg_strcasecmp(other->relation.identifier, place->name.identifier) != 0)
			continue;
		twin = find_place(project, other);
		if (twin.name.database == NULL)
			twin.name.database = twin.engine->database;
		if (twin.server == NULL && pg_strcasecmp(twin.name.schema, place->name.schema) == 0 &&
			pg_strcasecmp(twin.name.database, place->name.database) != 0)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg(
					"sources \"%s\" and \"%s\" are in different databases, but both would read \"%s.%s\" of this one",
					dict_get_str(source->fields, "source_name"),
					dict_get_str(other->fields, "source_name"), place->name.schema,
					place->name.identifier),
				errhint(
					"Give one of them its schema or server here, with the sources argument of transformer_configure()."));
	}
}

RelationName
source_locate(const Project *project, const ProjectNode *source)
{
	SourcePlace place = find_place(project, source);

	if (!is_local(place.engine))
		return locate_beside_models(&place, source);
	if (place.server != NULL)
		return locate_foreign(&place);

	if (names_other_database(&place))
		check_stands_alone(project, source, &place);

	/* For a run with workers, the one that began it has said so. */
	if (names_other_database(&place) && !IsBackgroundWorker)
		notice_other_database(place.name.database);
	place.name.database = place.engine->database;
	return match_case(place.engine, place.name);
}

static void
move_to_foreign_table(void *arg)
{
	SourcePlace *place = arg;

	place->name = foreign_table_name(place);
}

bool
compile_find_source(const Project *project, const ProjectNode *source, RelationName *name)
{
	SourcePlace place = find_place(project, source);

	*name = place.name;
	if (!is_local(place.engine))
		return true;
	if (place.server != NULL && transaction_try(move_to_foreign_table, &place) != NULL)
		return false;
	place.name.database = place.engine->database;
	*name = match_case(place.engine, place.name);
	return true;
}

static void
refresh_place(void *arg)
{
	const SourcePlace *place = arg;

	if (!make_foreign_table(place))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("server \"%s\" has no relation \"%s.%s\"", place->server, place->name.schema,
					   place->name.identifier));
}

/* Only the nodes that read the source should fail, and they will. */
static void
refresh_source(const Project *project, const ProjectNode *source)
{
	SourcePlace place = find_place(project, source);
	const ErrorData *error = place.server != NULL ? transaction_try(refresh_place, &place) : NULL;

	if (place.server == NULL && names_other_database(&place))
		notice_other_database(place.name.database);
	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not look up source \"%s.%s\": %s",
					   dict_get_str(source->fields, "source_name"), source->name, error->message),
				error->detail != NULL ? errdetail_internal("%s", error->detail) : 0);
}

/* The sources among the nodes, and those that they read directly or through ephemeral models. */
static List *
sources_behind(const List *nodes)
{
	List *pending = list_copy(nodes);
	List *sources = NIL;
	Bitmapset *seen = NULL;

	for (int i = 0; i < list_length(pending); i++)
	{
		ProjectNode *node = list_nth(pending, i);
		bool is_reader = i < list_length(nodes) || node_is_ephemeral(node);

		CHECK_FOR_INTERRUPTS();
		if (bms_is_member(node->index, seen))
			continue;
		seen = bms_add_member(seen, node->index);
		if (node->type == RESOURCE_SOURCE)
			sources = lappend(sources, node);
		else if (is_reader)
			pending = list_concat(pending, node->parents);
	}
	return sources;
}

void
compile_refresh_sources(const Project *project, const List *nodes)
{
	ListCell *cell;

	if (!is_local(project->invocation->engine))
		return;
	foreach (cell, sources_behind(nodes))
		refresh_source(project, lfirst(cell));
}
