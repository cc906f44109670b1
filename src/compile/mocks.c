/* A unit test's overrides of vars, environment variables and macros. */
#include "postgres.h"

#include "compile/internal.h"

const Project *
mocks_project(const Project *project, const Mocks *mocks)
{
	Invocation *invocation = palloc(sizeof(Invocation));
	Project *mocked = palloc(sizeof(Project));

	*invocation = *project->invocation;
	invocation->vars = dict_overlay(invocation->vars, mocks->vars);
	invocation->env = dict_overlay(invocation->env, mocks->env);
	*mocked = *project;
	mocked->invocation = invocation;
	return mocked;
}

static Value *
give_result(void *state, const CallArgs *args)
{
	return value_copy(state);
}

/* A name that is no macro, such as invocation_id, becomes the value itself. */
static void
override_name(const Compiler *compiler, const char *dotted_name, Value *result)
{
	MacroSet *macros = compiler->project->macros;
	const char *dot = strchr(dotted_name, '.');
	const char *package = dot != NULL ? pnstrdup(dotted_name, dot - dotted_name) : "dbt";
	const char *name = dot != NULL ? dot + 1 : dotted_name;
	bool is_in_package = macro_find_in(macros, package, name) != NULL;
	bool is_macro = is_in_package || macro_find(macros, compiler->node->package, name) != NULL;
	Value *value = is_macro ? value_function(name, give_result, result) : value_copy(result);

	/* For a built-in macro, x and dbt.x stand for each other. */
	if (strcmp(package, "dbt") == 0)
		context_override(compiler->context, NULL, name, value);
	if (is_in_package)
		context_override(compiler->context, package, name, value);
}

void
mocks_override_macros(const Compiler *compiler, const Mocks *mocks)
{
	/* Whether the model's table exists must not decide a test. */
	override_name(compiler, "is_incremental", value_bool(false));
	for (int i = 0; i < dict_count(mocks->macros); i++)
		override_name(compiler, value_str(dict_key_at(mocks->macros, i)),
					  dict_value_at(mocks->macros, i));
}
