/* Finding where a source's rows are. */
#include "postgres.h"

#include "nodes/value.h"
#include "parser/scansup.h"
#include "utils/memutils.h"

#include "compile/internal.h"
#include "engine/postgres/foreign_server.h"

static void
refuse_server(const char *source_name, const char *server)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot read source \"%s\" from foreign server \"%s\"", source_name, server),
			errdetail("Sources on foreign servers are not supported."),
			errhint("Import its tables with IMPORT FOREIGN SCHEMA, and name that schema and this "
					"database in the \"sources\" setting."));
}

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

static void
check_database(const Engine *engine, const char *source_name, const char *database)
{
	const char *server;

	if (database == NULL || pg_strcasecmp(database, engine->database) == 0)
		return;
	server = foreign_server_find(database);
	if (server != NULL)
		refuse_server(source_name, server);
	notice_other_database(database);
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

RelationName
source_locate(const Project *project, const ProjectNode *source)
{
	Engine *engine = project->invocation->engine;
	const char *source_name = dict_get_str(source->fields, "source_name");
	const Value *setting = dict_get(project->invocation->source_settings, source_name);
	const char *server = dict_get_str(setting, "server");
	const char *database = dict_get_str(setting, "database");
	const char *schema = dict_get_str(setting, "schema");

	if (server != NULL)
		refuse_server(source_name, server);
	check_database(engine, source_name, database != NULL ? database : source->relation.database);

	return match_case(engine, (RelationName){
								  .database = engine->database,
								  .schema = schema != NULL ? schema : source->relation.schema,
								  .identifier = source->relation.identifier,
							  });
}
