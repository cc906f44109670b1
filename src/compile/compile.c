/* The second pass: ref, source and function, and a node's template into its SQL. */
#include "postgres.h"

#include "nodes/bitmapset.h"
#include "utils/memutils.h"

#include "compile/ctes.h"
#include "compile/internal.h"
#include "compile/sql_text.h"
#include "context/relation.h"
#include "project/tools.h"

typedef struct CompileState
{
	Bitmapset *parents;
	const Mocks *mocks; /* NULL outside a unit test */
	CteSet *ctes;		/* of the statement that is being compiled */
	bool is_unlimited;	/* empty and sample count neither for it nor for those CTEs */
} CompileState;

static Engine *
engine_of(const Compiler *compiler)
{
	return compiler->project->invocation->engine;
}

static const char *
package_of(const Compiler *compiler)
{
	return compiler->node != NULL ? compiler->node->package : compiler->project->name;
}

static const char *
mocked_query(const Compiler *compiler, const ProjectNode *node)
{
	const Mocks *mocks = compiler->state->mocks;

	return mocks != NULL ? dict_get_str(mocks->inputs, node->unique_id) : NULL;
}

static Value *
read_node(const Compiler *compiler, const ProjectNode *node)
{
	Value *relation;

	if (node_is_ephemeral(node) || mocked_query(compiler, node) != NULL)
		relation =
			relation_cte_value(engine_of(compiler), ctes_require(compiler->state->ctes, node));
	else if (compiler->state->mocks == NULL)
		relation = resolver_relation(compiler->project, node);
	else
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("unit test gives no rows for %s \"%s\"", resource_type_name(node->type),
					   node->name),
				errhint("Add it as an input under \"given\"."));
	return resolver_limit_rows(compiler->project, node, relation, compiler->limits);
}

static char *
describe_arguments(const CallArgs *args)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < args->count; i++)
		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "", value_repr(args->positional[i]));
	for (int i = 0; i < dict_count(args->keywords); i++)
		appendStringInfo(&text, ", %s=%s", value_str(dict_key_at(args->keywords, i)),
						 value_repr(dict_value_at(args->keywords, i)));
	return text.data;
}

/* A free-standing template has no place in the DAG that a ref could upset. */
static bool
may_read(const Compiler *compiler, const ProjectNode *target)
{
	return compiler->node == NULL || bms_is_member(target->index, compiler->state->parents) ||
		   mocked_query(compiler, target) != NULL;
}

static Value *
call_ref(void *state, const CallArgs *args)
{
	const Compiler *compiler = state;
	const ProjectNode *target = project_resolve_ref(compiler->project, package_of(compiler), args);

	if (!may_read(compiler, target))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("could not infer that \"%s\" depends on \"%s\"", compiler->node->name,
					   target->name),
				errdetail("This ref() was not reached when the project was loaded, which typically "
						  "happens within a conditional block."),
				errhint("Add this line to the top of the %s: -- depends_on: {{ ref(%s) }}",
						compiler->node->type == RESOURCE_OPERATION ? "hook" : "file",
						describe_arguments(args)));
	return read_node(compiler, target);
}

static Value *
call_source(void *state, const CallArgs *args)
{
	const Compiler *compiler = state;

	return read_node(compiler,
					 project_resolve_source(compiler->project, package_of(compiler), args));
}

static Value *
call_function(void *state, const CallArgs *args)
{
	const Compiler *compiler = state;

	return relation_of_function(
		resolver_relation(compiler->project,
						  project_resolve_function(compiler->project, package_of(compiler), args)));
}

static void
set_compiled_code(const Compiler *compiler, Value *code)
{
	context_set(compiler->context, "sql", code);
	context_set(compiler->context, "compiled_code", code);
}

static Value *
make_defer_relation(void *state)
{
	const Compiler *compiler = state;
	Value *relation = resolver_state_relation(compiler->project, compiler->node);

	return relation != NULL ? relation : value_none();
}

Compiler *
compiler_create(const Project *project, const ProjectNode *node)
{
	Compiler *compiler = palloc(sizeof(Compiler));
	CompileState *state = palloc0(sizeof(CompileState));
	TemplateContext *context = project_context(project, node);
	ListCell *cell;

	*compiler = (Compiler){.project = project, .node = node, .context = context, .state = state};
	compiler->limits = resolver_row_limits(project, node);
	state->ctes = ctes_create();
	foreach (cell, node != NULL ? node->parents : NIL)
		state->parents = bms_add_member(state->parents, ((ProjectNode *) lfirst(cell))->index);

	context_set(context, "ref", value_function("ref", call_ref, compiler));
	context_set(context, "source", value_function("source", call_source, compiler));
	context_set(context, "function", value_function("function", call_function, compiler));
	context_set(context, "config", config_object(context, node != NULL ? node->config_dict : NULL));
	if (node != NULL)
		context_set_lazy(context, "defer_relation", make_defer_relation, compiler);
	context_set(context, "pre_hooks",
				node_hooks_to_value(node != NULL ? node->config.pre_hooks : NIL));
	context_set(context, "post_hooks",
				node_hooks_to_value(node != NULL ? node->config.post_hooks : NIL));
	set_compiled_code(compiler, value_none());
	return compiler;
}

void
compiler_lift_limits(Compiler *compiler)
{
	compiler->limits = (RowLimits){0};
	compiler->state->is_unlimited = true;
}

void
compiler_set_subject(Compiler *compiler, const Value *config, const char *sql)
{
	context_set(compiler->context, "config", config_object(compiler->context, config));
	set_compiled_code(compiler, value_string(sql));
}

static Value *
make_mocked_this(void *state)
{
	const Compiler *compiler = state;

	return mocked_query(compiler, compiler->node) != NULL ? read_node(compiler, compiler->node)
														  : value_none();
}

Compiler *
compiler_create_mocked(const Project *project, const ProjectNode *model, const Mocks *mocks)
{
	Compiler *compiler = compiler_create(mocks_project(project, mocks), model);

	compiler->state->mocks = mocks;
	compiler_lift_limits(compiler);
	context_set_lazy(compiler->context, "this", make_mocked_this, compiler);
	mocks_override_macros(compiler, mocks);
	return compiler;
}

static char *
render_node(const Compiler *compiler)
{
	const ProjectNode *node = compiler->node;
	const char *language = dict_get_str(node->fields, "language");

	if (!node->has_template && language != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s \"%s\" is written in %s, which is not supported",
					   resource_type_name(node->type), node->name, language));
	if (!node->has_template)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s \"%s\" has no SQL", resource_type_name(node->type), node->name));
	return context_render(compiler->context, node_template(node));
}

static const char *
render_cte(void *state, const ProjectNode *node)
{
	const Compiler *consumer = state;
	const Mocks *mocks = consumer->state->mocks;
	const char *query = mocked_query(consumer, node);
	Session *session = engine_of(consumer)->session;

	if (query == NULL)
	{
		Compiler *compiler = mocks != NULL ? compiler_create_mocked(consumer->project, node, mocks)
										   : compiler_create(consumer->project, node);

		compiler->state->ctes = consumer->state->ctes;
		if (consumer->state->is_unlimited)
			compiler_lift_limits(compiler);
		session->rendered_ephemeral = node->unique_id;
		query = render_node(compiler);
		session->rendered_ephemeral = NULL;
	}
	return sql_without_terminator(engine_of(consumer), query);
}

/* Adds the CTEs that were required while sql was rendered, and settles the subqueries' aliases. */
static char *
complete_statement(Compiler *compiler, char *sql)
{
	const char *definitions = compiler->project->invocation->options->inject_ephemeral_ctes
								  ? ctes_define(compiler->state->ctes, render_cte, compiler)
								  : NULL;

	if (definitions != NULL)
		sql = sql_with_ctes(engine_of(compiler), sql, definitions);
	return sql_without_doubled_aliases(engine_of(compiler), sql);
}

/* The set must last as long as the compiler, whose ref may be called at any later time. */
static void
start_statement(Compiler *compiler)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(compiler));

	compiler->state->ctes = ctes_create();
	MemoryContextSwitchTo(caller);
}

char *
compile_node(Compiler *compiler)
{
	Value *model = context_get(compiler->context, "model");
	MemoryContext caller;
	Value *code;
	char *sql;

	start_statement(compiler);
	sql = render_node(compiler);
	if (strcmp(text_or(compiler->node->fields, "language", "sql"), "sql") == 0)
		sql = complete_statement(compiler, sql_without_terminator(engine_of(compiler), sql));

	caller = MemoryContextSwitchTo(GetMemoryChunkContext(compiler));
	code = value_string(sql);
	set_compiled_code(compiler, code);
	if (value_is(model, VALUE_DICT))
	{
		dict_set(model, "compiled", value_bool(true));
		dict_set(model, "compiled_code", code);
		dict_set(model, "compiled_sql", code);
		dict_set_str(model, "compiled_path", node_compiled_file(compiler->project, compiler->node));
	}
	MemoryContextSwitchTo(caller);
	return sql;
}

char *
compile_text(Compiler *compiler, const char *source, const char *file)
{
	start_statement(compiler);
	return complete_statement(compiler, context_render_text(compiler->context, source, file, 1));
}

/* Unlike a ref, a foreign key to a selected node is never deferred. */
static const char *
referenced_relation(Compiler *compiler, const char *call)
{
	const Project *project = compiler->project;
	const char *relation = compile_text(compiler, psprintf("{{ %s }}", call), compiler->node->file);
	ListCell *cell;

	foreach (cell, compiler->node->parents)
		if (resolver_is_selected(project, lfirst(cell)) &&
			resolver_is_deferred(project, lfirst(cell)) &&
			strcmp(relation, value_str(resolver_state_relation(project, lfirst(cell)))) == 0)
			return node_relation_text(project, lfirst(cell));
	return relation;
}

/* Replaces the "ref('orders')" of the owner's foreign keys. Returns whether it has any. */
static bool
compile_foreign_keys(Compiler *compiler, const Value *owner)
{
	bool has_any = false;
	ListCell *cell;

	foreach (cell, sequence_items(dict_get(owner, "constraints")))
	{
		const char *to = text_or(lfirst(cell), "to", "");

		if (strcmp(dict_get_str(lfirst(cell), "type"), "foreign_key") != 0 ||
			!text_is_call_of(to, "ref, source"))
			continue;
		dict_set_str(lfirst(cell), "to", referenced_relation(compiler, to));
		has_any = true;
	}
	return has_any;
}

static void
add_deferred_keys(Compiler *compiler, Value *fields)
{
	Value *copy = value_copy(dict_pick(compiler->node->fields, "constraints, columns"));
	const Value *columns = dict_get(copy, "columns");
	bool has_keys;

	compiler_lift_limits(compiler);
	has_keys = compile_foreign_keys(compiler, copy);
	for (int i = 0; i < dict_count(columns); i++)
		has_keys |= compile_foreign_keys(compiler, dict_value_at(columns, i));
	if (has_keys)
		dict_update(fields, copy);
}

static void
add_overloads(Compiler *compiler, Value *fields)
{
	ListCell *cell;

	dict_set(fields, "overloads", value_copy(dict_get(compiler->node->fields, "overloads")));
	foreach (cell, sequence_items(dict_get(fields, "overloads")))
		dict_set_str(lfirst(cell), "compiled_body",
					 compile_text(compiler, dict_get_str(lfirst(cell), "raw_body"),
								  dict_get_str(lfirst(cell), "defined_in")));
}

Value *
compile_fields(Compiler *compiler)
{
	Value *fields = value_dict();

	dict_set(fields, "extra_ctes", ctes_to_value(compiler->state->ctes));
	if (compiler->node->type == RESOURCE_FUNCTION)
		add_overloads(compiler, fields);
	if (compiler->node->type == RESOURCE_MODEL && compiler->project->invocation->options->defer)
		add_deferred_keys(compiler, fields);
	return fields;
}
