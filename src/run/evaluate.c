/* The commands that evaluate templates or a macro, in the caller's session. */
#include "postgres.h"

#include "base/client.h"
#include "base/json.h"
#include "base/secrets.h"
#include "compile/compile.h"
#include "compile/sql_text.h"
#include "engine/savepoints.h"
#include "run/caller.h"
#include "run/commands.h"
#include "run/events.h"
#include "run/comments.h"
#include "run/workspace.h"
#include "standard/standard.h"

typedef Value *(*Evaluator)(const Project *project, const Value *arguments);

static Value *
evaluate(const char *command, const Value *arguments, Evaluator evaluator)
{
	const Project *project = workspace_open(command, arguments, PROJECT_OWN)->project;
	CallerScope scope;
	Value *result;

	caller_enter(&scope);
	comments_prepare(project, NIL);
	result = evaluator(project, arguments);
	caller_leave(&scope);
	return secrets_mask_value(result);
}

/* Finds a node by unique id or by name. As with ref(), the root project's model wins. */
static const ProjectNode *
find_node(const Project *project, const char *name)
{
	const ProjectNode *found = project_node(project, name);
	List *names = NIL;
	ListCell *cell;

	if (found != NULL)
		return found;
	foreach (cell, project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		if (!node->has_template && node->type != RESOURCE_SEED)
			continue;
		if (node->type == RESOURCE_MODEL && strcmp(node->name, name) == 0)
			return project_resolve_ref(project, project->name, call_args(1, value_string(name)));
		if (found == NULL && strcmp(node->name, name) == 0)
			found = node;
		names = lappend(names, (char *) node->name);
	}
	if (found != NULL)
		return found;

	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("project \"%s\" has no node \"%s\" to compile", project->name, name),
			errhint_nearest(name, names));
}

typedef struct Translated
{
	Engine *engine;
	const char *sql;
	MemoryContext memory;
} Translated;

static void
translate_query(void *arg)
{
	Translated *query = arg;

	query->sql = MemoryContextStrdup(query->memory,
									 query->engine->methods->translate(query->engine, query->sql));
}

/* The helper functions that a translation creates are not kept. */
static const char *
as_translated(Engine *engine, const char *sql)
{
	Translated query = {engine, sql, CurrentMemoryContext};

	if (engine->methods->translate != NULL)
		transaction_rethrow(engine_rehearse(engine, translate_query, &query));
	return query.sql;
}

static Value *
compile_named_node(const Project *project, const Value *arguments)
{
	const ProjectNode *node = find_node(project, dict_get_str(arguments, "node"));
	ErrorPlace place;
	const char *sql;

	if (!node->has_template)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s \"%s\" has no SQL to compile", resource_type_name(node->type), node->name));
	node_place_push(&place, node);
	sql = compile_node(compiler_create(project, node));
	if (dict_get_bool(arguments, "translated", false))
		sql = as_translated(project->invocation->engine, sql);
	error_place_pop(&place);
	return value_string(sql);
}

Value *
command_compile(const Value *arguments)
{
	return evaluate("compile", arguments, compile_named_node);
}

static Value *
render_template(const Project *project, const Value *arguments)
{
	return value_string(compile_text(compiler_create(project, NULL),
									 dict_get_str(arguments, "template"), "template"));
}

Value *
command_render(const Value *arguments)
{
	return evaluate("compile", arguments, render_template);
}

static Value *
preview_rows(const Project *project, const Value *arguments)
{
	Engine *engine = project->invocation->engine;
	bool has_node = dict_get(arguments, "node") != NULL;
	Value *limit = dict_get(arguments, "row_limit");
	Value *preview = value_dict();
	Value *columns = value_list();
	const ProjectNode *node;
	const QueryResult *result;
	const char *query;
	ListCell *cell;

	if (has_node == (dict_get(arguments, "template") != NULL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("exactly one of the arguments \"node\" and \"template\" is needed"));
	node = has_node ? find_node(project, dict_get_str(arguments, "node")) : NULL;

	/* A seed's rows come from its file, since it may not have been loaded. */
	if (node != NULL && node->type == RESOURCE_SEED)
		query = materialize_seed_query(project, node, limit != NULL ? limit->integer : -1);
	else
		query = value_str((has_node ? compile_named_node : render_template)(project, arguments));

	/* In parentheses, the query may have a limit of its own. */
	if (limit != NULL && limit->integer >= 0)
		query = psprintf("select * from (\n%s\n) as preview limit %s",
						 sql_without_terminator(engine, query), value_str(limit));
	if (node != NULL && node->config.sql_header != NULL)
		query = psprintf("%s\n%s", node->config.sql_header, query);
	result = engine->methods->execute(engine, query, FETCH_ALL_ROWS);
	foreach (cell, result->columns)
		value_append(columns, value_string(((const ColumnInfo *) lfirst(cell))->name));
	if (node == NULL || node->type != RESOURCE_SEED)
		dict_set_str(preview, "sql", query);
	dict_set(preview, "columns", columns);
	dict_set(preview, "rows", result->rows != NULL ? result->rows : value_list());
	return preview;
}

Value *
command_show(const Value *arguments)
{
	return value_string(json_write(evaluate("show", arguments, preview_rows),
								   &(JsonStyle){.ascii_only = true, .iso_times = true}));
}

const Macro *
operation_macro(const Project *project, const char *name)
{
	const char *dot = strchr(name, '.');
	const Macro *found = dot != NULL
							 ? macro_find_in(project->macros, pnstrdup(name, dot - name), dot + 1)
							 : macro_find(project->macros, project->name, name);
	List *names = NIL;
	ListCell *cell;

	if (found != NULL)
		return found;
	foreach (cell, macro_set_list(project->macros))
	{
		const Macro *macro = lfirst(cell);

		if (strcmp(macro->name, name) == 0)
			return macro;
		names = lappend(names, (char *) macro->name);
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("project \"%s\" has no macro \"%s\"", project->name, name),
			errhint_nearest(name, names));
}

/* A function cannot commit, so only the client can run what has to wait for that. */
static void
hand_over_postponed(const List *statements)
{
	ListCell *cell;

	foreach (cell, statements)
	{
		if (events_are_wanted())
			ereport(NOTICE, errcode(ERRCODE_POSTPONED_STATEMENT),
					errmsg_internal("%s", (const char *) lfirst(cell)));
		else
			ereport(
				WARNING, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("skipping VACUUM, because the operation runs in the caller's transaction"),
				errhint("Run \"%s\" afterwards, or use the command-line client.",
						(const char *) lfirst(cell)));
	}
}

static Value *
call_macro(const Project *project, const Value *arguments)
{
	const Macro *macro = operation_macro(project, dict_get_str(arguments, "macro"));
	CallArgs args = {.keywords = json_restore_keys(dict_get(arguments, "args"))};

	return value_string(
		value_str(context_call_macro(compiler_create(project, NULL)->context, macro, &args)));
}

/* Returns the last statement's command. */
static Value *
execute_template(const Project *project, const Value *arguments)
{
	Engine *engine = project->invocation->engine;
	const char *sql = value_str(render_template(project, arguments));

	if (dict_get_str(arguments, "macro")[0] != '\0' || dict_get(arguments, "args") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("an operation has either a template, or a macro with its arguments"));
	return value_string_or_none(engine->methods->execute(engine, sql, FETCH_NO_ROWS)->command);
}

typedef struct Operation
{
	const Project *project;
	const Value *arguments;
	Value *result;
} Operation;

static void
run_operation(void *arg)
{
	Operation *operation = arg;
	bool is_template = dict_get(operation->arguments, "template") != NULL;

	operation->result =
		(is_template ? execute_template : call_macro)(operation->project, operation->arguments);
}

static Value *
perform_operation(const Project *project, const Value *arguments)
{
	Engine *engine = project->invocation->engine;
	Operation operation = {project, arguments};

	engine->session->mode.postpones_vacuum = true;
	savepoints_allow(engine, run_operation, &operation);
	hand_over_postponed(engine->session->mode.postponed);
	return operation.result;
}

Value *
command_operation(const Value *arguments)
{
	return evaluate("run-operation", arguments, perform_operation);
}

static Value *
check_standard(const Project *project, const Value *arguments)
{
	return standard_check(project);
}

Value *
command_check(const Value *arguments)
{
	return evaluate("compile", arguments, check_standard);
}
