/*
 * Function resources. The statements are those of the macros in
 * context/macros/dbt/functions.sql.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compile/compile.h"
#include "materialize/materialize.h"

typedef struct Signature
{
	const Project *project;
	NodeResult *result;
	const Value *overload; /* NULL for the function's own */
} Signature;

/* An overload is built as if it were the function. */
static void
present_overload(Compiler *compiler, const Value *overload)
{
	Value *model = context_get(compiler->context, "model");

	dict_set(model, "arguments", value_copy(dict_get(overload, "arguments")));
	if (!value_is_missing(dict_get(overload, "returns")))
		dict_set(model, "returns", value_copy(dict_get(overload, "returns")));
	dict_set_str(model, "compiled_code",
				 compile_text(compiler, dict_get_str(overload, "raw_body"),
							  dict_get_str(overload, "defined_in")));
}

static void
create_function(void *arg)
{
	const Signature *signature = arg;
	const Project *project = signature->project;
	const ProjectNode *node = signature->result->node;
	const char *name = node_materialization(node);
	const Macro *macro = macro_find_materialization(project->macros, name);
	Compiler *compiler = compiler_create(project, node);
	ErrorPlace place;

	node_place_push(&place, node);
	node_check_name(project, node);
	if (macro == NULL && strcmp(name, "function") != 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("a function cannot be materialized as \"%s\"", name));
	if (signature->overload != NULL)
		present_overload(compiler, signature->overload);
	else
		result_set_compiled(signature->result, compile_node(compiler));
	context_call_macro(
		compiler->context,
		macro != NULL ? macro
					  : macro_find_in(project->macros, "dbt", "materialization_function_default"),
		call_args(0));
	error_place_pop(&place);
}

/* As in dbt, an overload that fails leaves the others in place. */
static void
create_overloads(Signature *signature)
{
	NodeResult *result = signature->result;
	List *overloads = sequence_items(dict_get(result->node->fields, "overloads"));
	Value *outcomes = value_dict();
	StringInfoData failures;
	ListCell *cell;

	initStringInfo(&failures);
	dict_set(outcomes, "successful", value_list());
	dict_set(outcomes, "failed", value_list());
	foreach (cell, overloads)
	{
		Value *name = dict_get(lfirst(cell), "defined_in");
		const ErrorData *error;

		CHECK_FOR_INTERRUPTS();
		signature->overload = lfirst(cell);
		error = engine_try(signature->project->invocation->engine, create_function, signature);
		value_append(dict_get(outcomes, error != NULL ? "failed" : "successful"), name);
		if (error != NULL)
			appendStringInfo(&failures, "%soverload \"%s\" failed: %s",
							 failures.len > 0 ? "; " : "", value_str(name), error->message);
	}
	if (overloads != NIL)
	{
		result->details = value_dict();
		dict_set(result->details, "overload_results", outcomes);
	}
	result_end(result, failures.len > 0 ? NODE_PARTIAL_SUCCESS : NODE_SUCCESS,
			   failures.len > 0 ? failures.data : "CREATE FUNCTION");
}

NodeResult *
materialize_function(const Build *build, const ProjectNode *node)
{
	Engine *engine = build->project->invocation->engine;
	Signature signature = {build->project, result_start(node)};
	const ErrorData *error = engine_try(engine, create_function, &signature);

	if (error != NULL)
		result_end_with_error(signature.result, error);
	else
		create_overloads(&signature);
	return signature.result;
}
