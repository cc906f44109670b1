/* catalog.json: the project's relations as the database has them now. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "artifact/internal.h"
#include "base/yaml_value.h"
#include "compile/compile.h"

/* dbt ends each relation's statistics with one that says whether there are others. */
#define HAS_STATISTICS                                                                             \
	"{id: has_stats, label: 'Has Stats?', include: false, "                                        \
	"description: Indicates whether there are statistics for this table}"

/* As in information_schema, a column shows to those who have some privilege on it. */
#define VISIBLE_COLUMNS                                                                            \
	"SELECT attname, attnum, format_type(atttypid, atttypmod), col_description(c.oid, attnum),"    \
	" obj_description(c.oid, 'pg_class'), pg_get_userbyid(relowner)"                               \
	" FROM pg_class c JOIN pg_attribute ON attrelid = c.oid"                                       \
	" WHERE c.oid = $1 AND attnum > 0 AND NOT attisdropped"                                        \
	" AND has_schema_privilege(relnamespace, 'USAGE') AND (pg_has_role(relowner, 'USAGE')"         \
	" OR has_column_privilege(c.oid, attnum, 'SELECT, INSERT, UPDATE, REFERENCES'))"               \
	" ORDER BY attnum"

enum
{
	COLUMN_NAME,
	COLUMN_NUMBER,
	COLUMN_TYPE,
	COLUMN_COMMENT,
	RELATION_COMMENT,
	RELATION_OWNER
};

typedef struct Inquiry
{
	const Project *project;
	const ProjectNode *node;
	Value *entry;
} Inquiry;

static const char *const kind_names[] = {
	[RELATION_TABLE] = "BASE TABLE",
	[RELATION_VIEW] = "VIEW",
	[RELATION_MATERIALIZED_VIEW] = "MATERIALIZED VIEW",
	[RELATION_OTHER] = "BASE TABLE",
};

static void
add_column(Value *columns, const char *name, int number, const char *type, const char *comment)
{
	Value *column = value_dict();

	dict_set_str(column, "type", type);
	dict_set(column, "index", value_int(number));
	dict_set_str(column, "name", name);
	dict_set_str(column, "comment", comment);
	dict_set(columns, name, column);
}

static void
describe_postgres(Engine *engine, const RelationName *name, Value *metadata, Value *columns)
{
	ListCell *cell;

	foreach (cell, engine->methods->read_catalog(engine, VISIBLE_COLUMNS, name))
	{
		char **row = lfirst(cell);

		add_column(columns, row[COLUMN_NAME], pg_strtoint32(row[COLUMN_NUMBER]), row[COLUMN_TYPE],
				   row[COLUMN_COMMENT]);
		dict_set_str(metadata, "comment", row[RELATION_COMMENT]);
		dict_set_str(metadata, "owner", row[RELATION_OWNER]);
	}
}

/* The server judges the caller by their own user mapping. */
static void
describe_remote(Engine *engine, const RelationName *name, Value *columns)
{
	ListCell *cell;

	foreach (cell, engine->methods->describe(engine, name))
	{
		const ColumnInfo *column = lfirst(cell);

		add_column(columns, column->name, foreach_current_index(cell) + 1, column->type, NULL);
	}
}

bool
catalog_locate(const Project *project, const ProjectNode *node, RelationName *name)
{
	*name = node->relation;
	return node->type == RESOURCE_SOURCE ? resolver_find_source(project, node, name)
										 : node_has_relation(node);
}

static Value *
describe_relation(const Project *project, const ProjectNode *node)
{
	Engine *engine = project->invocation->engine;
	RelationName name;
	Value *metadata = value_dict();
	Value *columns = value_dict();
	Value *entry = value_dict();
	RelationKind kind;

	CHECK_FOR_INTERRUPTS();
	if (!catalog_locate(project, node, &name))
		return NULL;
	kind = engine->methods->relation_kind(engine, &name);
	if (kind == RELATION_ABSENT)
		return NULL;

	dict_set_str(metadata, "type", kind_names[kind]);
	dict_set_str(metadata, "schema", name.schema);
	dict_set_str(metadata, "name", name.identifier);
	dict_set_str(metadata, "database", name.database);
	dict_set(metadata, "comment", value_none());
	dict_set(metadata, "owner", value_none());
	if (engine->methods->read_catalog != NULL)
		describe_postgres(engine, &name, metadata, columns);
	else
		describe_remote(engine, &name, columns);

	dict_set(entry, "metadata", metadata);
	dict_set(entry, "columns", columns);
	return dict_count(columns) > 0 ? entry : NULL;
}

static void
inquire(void *arg)
{
	Inquiry *inquiry = arg;

	inquiry->entry = describe_relation(inquiry->project, inquiry->node);
}

Value *
catalog_entry(const Project *project, const ProjectNode *node)
{
	Engine *engine = project->invocation->engine;
	Inquiry inquiry = {project, node};
	const ErrorData *error;

	if (engine->traits->is_local)
		return describe_relation(project, node);
	if (engine->session->is_out_of_reach || (error = transaction_try(inquire, &inquiry)) == NULL)
		return inquiry.entry;

	engine->session->is_out_of_reach =
		error->sqlerrcode == ERRCODE_CONNECTION_FAILURE ||
		error->sqlerrcode == ERRCODE_FDW_UNABLE_TO_ESTABLISH_CONNECTION ||
		error->sqlerrcode == ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION;
	ereport(WARNING, errcode(error->sqlerrcode),
			engine->session->is_out_of_reach
				? errmsg("only declared columns are shown: %s", error->message)
				: errmsg("only the declared columns of \"%s\" are shown: %s", node->name,
						 error->message));
	return NULL;
}

static void
complete_entry(Value *entry, const ProjectNode *node, const Value *has_statistics)
{
	Value *statistics = dict_overlay(dict_get(entry, "stats"), NULL);
	Value *last = dict_overlay(has_statistics, NULL);

	dict_set(last, "value", value_bool(dict_count(statistics) > 0));
	dict_set(statistics, "has_stats", last);
	dict_set(entry, "stats", statistics);
	dict_set_str(entry, "unique_id", node->unique_id);
}

char *
artifact_catalog(const ArtifactRequest *request)
{
	Value *catalog = artifact_create(request, "catalog/v1", request->given_run);
	const Value *planned = dict_get(request->given_run, "planned");
	List *described = planned == NULL ? request->project->nodes : NIL;
	const Value *has_statistics = yaml_read(HAS_STATISTICS, "defaults", NULL);
	const Value *from_macro = NULL;
	Value *errors = value_list();
	Value *nodes = value_dict();
	Value *sources = value_dict();
	ListCell *cell;

	foreach (cell, value_strings(planned))
		if (project_node(request->project, lfirst(cell)) != NULL)
			described = lappend(described, project_node(request->project, lfirst(cell)));
	if (catalog_macro_applies(request))
		from_macro = catalog_macro_entries(request, described, errors);
	foreach (cell, described)
	{
		const ProjectNode *node = lfirst(cell);
		Value *entry = from_macro != NULL ? dict_get(from_macro, node->unique_id)
										  : describe_relation(request->project, node);

		if (entry == NULL)
			continue;
		complete_entry(entry, node, has_statistics);
		dict_set(node->type == RESOURCE_SOURCE ? sources : nodes, node->unique_id, entry);
	}
	dict_set(catalog, "nodes", nodes);
	dict_set(catalog, "sources", sources);
	dict_set(catalog, "errors", errors->list.count > 0 ? errors : value_none());
	return artifact_json(catalog);
}
