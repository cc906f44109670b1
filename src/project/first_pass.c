/* The first pass over a node: rendering it only to learn its references and config. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/memutils.h"

#include "project/parser.h"

/* Config that the manifest repeats as a field, for the types that have such a field. */
static const char *const mirrored_keys[] = {
	"meta",
	"group",
	"docs",
	"contract",
	"access",
	"freshness",
	"loaded_at_field",
	"loaded_at_query",
};

typedef struct FirstPass
{
	Parser *parser;
	Draft *draft;
	const JinjaTemplate *template; /* in the scratch context, or NULL */
	Document code;				   /* stands for the node's file where config is checked */
	int suspects;				   /* the other engines whose spellings it has */
	bool has_read_execute;
} FirstPass;

static void
record_reference(const FirstPass *pass, ReferenceKind kind, const CallArgs *args)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->parser->kept);

	pass->draft->references = lappend(pass->draft->references, reference_from_call(kind, args));
	MemoryContextSwitchTo(caller);
}

/* The referred node may not be named yet, so ref() returns this node's relation, as in dbt. */
static Value *
call_ref(void *state, const CallArgs *args)
{
	const FirstPass *pass = state;

	record_reference(pass, REFERENCE_REF, args);
	return node_relation_value(pass->parser->project, &pass->draft->node);
}

static Value *
call_source(void *state, const CallArgs *args)
{
	const FirstPass *pass = state;

	record_reference(pass, REFERENCE_SOURCE, args);
	return node_relation_value(pass->parser->project, &pass->draft->node);
}

static Value *
call_function(void *state, const CallArgs *args)
{
	const FirstPass *pass = state;

	record_reference(pass, REFERENCE_FUNCTION, args);
	return node_relation_value(pass->parser->project, &pass->draft->node);
}

static Value *
call_metric(void *state, const CallArgs *args)
{
	const FirstPass *pass = state;

	record_reference(pass, REFERENCE_METRIC, args);
	return metric_object(pass->parser->project, NULL, args);
}

static Value *
record_config(FirstPass *pass, const Value *settings)
{
	Draft *draft = pass->draft;
	MemoryContext caller = MemoryContextSwitchTo(pass->parser->kept);

	draft->given_config_calls = lappend(draft->given_config_calls, value_copy(settings));
	draft->config_calls =
		lappend(draft->config_calls,
				config_layer(&pass->code, draft->node.type, llast(draft->given_config_calls)));
	MemoryContextSwitchTo(caller);
	return value_string("");
}

static Value *
call_config(void *state, const CallArgs *args)
{
	bool has_keywords = dict_count(args->keywords) > 0;

	if (args->count == 0 && has_keywords)
		return record_config(state, args->keywords);
	if (args->count == 1 && !has_keywords && value_is(args->positional[0], VALUE_DICT))
		return record_config(state, args->positional[0]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("config() takes either keyword arguments or one dict"));
}

static Value *
call_config_set(void *state, const CallArgs *args)
{
	Value *settings = value_dict();
	Value *name;
	Value *value;

	call_bind(args, "set(name, value)", &name, &value);
	dict_store(settings, name, value);
	return record_config(state, settings);
}

static Value *
give_empty_string(void *state, const CallArgs *args)
{
	return value_string("");
}

static Value *
give_false(void *state, const CallArgs *args)
{
	return value_bool(false);
}

static const ValueMethod config_methods[] = {
	{"set", call_config_set},
	{"get", give_empty_string},
	{"require", give_empty_string},
	{"meta_get", give_empty_string},
	{"meta_require", give_empty_string},
	{"persist_relation_docs", give_false},
	{"persist_column_docs", give_false},
	{NULL},
};

static const ValueClass config_class = {
	.name = "ParseConfigObject",
	.methods = config_methods,
	.call = call_config,
};

/* The variable "model", with the config that is known so far. */
static Value *
make_model(void *state)
{
	const FirstPass *pass = state;
	MemoryContext caller = MemoryContextSwitchTo(pass->parser->kept);

	if (pass->draft->node.config_dict == NULL)
		pass->draft->node.config_dict = config_merged(pass->parser, pass->draft);
	MemoryContextSwitchTo(caller);
	return manifest_model(pass->parser->project, &pass->draft->node);
}

static Value *
read_execute(void *state)
{
	((FirstPass *) state)->has_read_execute = true;
	return value_bool(false);
}

/* Leaves the scratch memory context current, until end_rendering(). */
static TemplateContext *
begin_rendering(FirstPass *pass)
{
	TemplateContext *context;

	MemoryContextSwitchTo(pass->parser->scratch);
	context = node_context_create(pass->parser->project, &pass->draft->node, CONTEXT_PARSE);
	context_set(context, "ref", value_function("ref", call_ref, pass));
	context_set(context, "source", value_function("source", call_source, pass));
	context_set(context, "function", value_function("function", call_function, pass));
	context_set(context, "metric", value_function("metric", call_metric, pass));
	context_set(context, "config", value_object(&config_class, pass));
	context_set(context, "graph", value_dict());
	context_set_lazy(context, "model", make_model, pass);
	context_set_lazy(context, "execute", read_execute, pass);
	context_set(context, "_starts_over", value_bool(true));
	return context;
}

static void
end_rendering(const FirstPass *pass)
{
	MemoryContextSwitchTo(pass->parser->kept);
	MemoryContextReset(pass->parser->scratch);
}

/* See node_template(). Without this warning, the node would fail with only "is undefined". */
static void
warn_of_own_macros(const FirstPass *pass)
{
	const ProjectNode *node = &pass->draft->node;
	List *names = jinja_template_macro_names(pass->template);
	ListCell *cell;

	foreach (cell, names != NIL ? jinja_template_calls(pass->template) : NIL)
	{
		const JinjaCallSite *call = lfirst(cell);

		if (list_member(names, makeString(pstrdup(call->callee))))
			ereport(pass->parser->warning_level, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("macro \"%s\" cannot be called in the %s that defines it", call->callee,
						   resource_type_label(node->type)),
					errdetail("The call is in %s, line %d.", node->file, call->line),
					errhint("Move the macro to a file under the macro-paths."));
	}
}

/* Parses the node's code for render_code(), and notes what it calls. */
static void
parse_code(FirstPass *pass)
{
	const Project *project = pass->parser->project;
	Draft *draft = pass->draft;
	const Value *keywords;
	List *callees;

	MemoryContextSwitchTo(pass->parser->scratch);
	pass->template = node_template(&draft->node);
	warn_of_own_macros(pass);
	keywords = jinja_written_keywords(pass->template, "config");
	callees = template_callees(project, &draft->node, pass->template);
	if (draft->subject != NULL && !draft->skips_render)
		callees =
			lappend(callees, unconstify(Macro *, macro_find(project->macros, draft->node.package,
															"get_where_subquery")));
	MemoryContextSwitchTo(pass->parser->kept);
	draft->callees = list_copy(callees);
	draft->written_keywords = dict_count(keywords) > 0 ? value_copy(keywords) : NULL;
}

/*
 * A package with macros for PostgreSQL has rendered its SQL, whatever else it also supports. A
 * template that has read "execute" may give other SQL when it runs.
 */
static int
spellings_in(const FirstPass *pass, const char *sql)
{
	if (pass->draft->file->package->has_postgres_macros || pass->has_read_execute)
		return 0;
	return engine_find_spellings(pass->parser->project->invocation->engine, sql);
}

static void
render_code(FirstPass *pass)
{
	Draft *draft = pass->draft;
	TemplateContext *context;
	ListCell *cell;

	if (draft->skips_render || (pass->template == NULL && draft->expressions == NIL))
		return;

	context = begin_rendering(pass);
	if (pass->template != NULL)
		pass->suspects = spellings_in(pass, context_render(context, pass->template));
	foreach (cell, sequence_items(dict_get(draft->node.fields, "overloads")))
		context_render_text(context, dict_get_str(lfirst(cell), "raw_body"),
							dict_get_str(lfirst(cell), "defined_in"), 1);
	foreach (cell, draft->expressions)
	{
		const Expression *expression = lfirst(cell);

		context_render_text(context, psprintf("{{ %s }}", expression->text), expression->file,
							expression->line);
	}
	end_rendering(pass);
}

/* dbt has none of our limits, so passing one does not fail the load if the node is disabled. */
static void
render_code_within_limits(FirstPass *pass)
{
	PG_TRY();
	{
		render_code(pass);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (geterrcode() != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
			PG_RE_THROW();
		MemoryContextSwitchTo(pass->parser->kept);
		error = CopyErrorData();
		FlushErrorState();
		end_rendering(pass);
		if (dict_get_bool(config_merged(pass->parser, pass->draft), "enabled", true))
			ReThrowError(error);
	}
	PG_END_TRY();
}

/* Records the references in a node's hooks, which are its parents too. */
static void
render_hooks(FirstPass *pass, const char *key)
{
	const Value *hooks = dict_get(pass->draft->node.config_dict, key);

	for (int i = 0; i < hooks->list.count; i++)
	{
		const char *sql = dict_get_str(hooks->list.items[i], "sql");

		if (strchr(sql, '{') == NULL)
			continue;
		context_render_text(begin_rendering(pass), sql, key, 1);
		end_rendering(pass);
	}
}

/* With the flag turned off, a project's own microbatch strategy gets all the rows at once. */
static bool
runs_in_batches(const Project *project, const ProjectNode *node)
{
	return node_is_materialized_as(node, "incremental") &&
		   strcmp(text_or(node->config_dict, "incremental_strategy", ""), "microbatch") == 0 &&
		   (project_flag(project, FLAG_BATCHED_CUSTOM_MICROBATCH) ||
			macro_find(project->macros, node->package, "get_incremental_microbatch_sql")
				->is_builtin);
}

static void
settle_config(Parser *parser, Draft *draft)
{
	ProjectNode *node = &draft->node;

	node->config_dict = config_merged(parser, draft);
	node->config = node_config_read(node->config_dict);
	node->config.is_microbatch = runs_in_batches(parser->project, node);
	if (node->type == RESOURCE_TEST &&
		value_is_missing(dict_get(node->config_dict, "store_failures")))
		node->config.stores_failures = parser->project->invocation->options->store_failures;
	draft->is_enabled = dict_get_bool(node->config_dict, "enabled", true);
	draft_add_tags(draft, value_strings(dict_get(node->config_dict, "tags")));
	if (node->type == RESOURCE_SOURCE)
		source_settle(parser, draft);
	if (node->type == RESOURCE_EXPOSURE)
		exposure_settle(draft);

	for (int i = 0; i < lengthof(mirrored_keys); i++)
	{
		Value *setting = dict_get(node->config_dict, mirrored_keys[i]);
		const Value *field = dict_get(node->fields, mirrored_keys[i]);

		/* A metric's own meta is no config, and stays if the config has none. */
		if (value_is(setting, VALUE_DICT) && dict_count(setting) == 0)
			continue;
		if (setting != NULL && field != NULL && !value_equals(setting, field))
			dict_set(node->fields, mirrored_keys[i], setting);
	}
}

/* Whether dbt_project.yml and the node's code leave it enabled. A copy is rendered for this. */
bool
first_pass_finds_enabled(Parser *parser, const Draft *draft)
{
	Draft copy = *draft;
	FirstPass pass = {
		.parser = parser, .draft = &copy, .code = {.parser = parser, .file = draft->file}};
	int warning_level = parser->warning_level;
	ErrorPlace place;

	/* The real pass gives the warnings. */
	parser->warning_level = DEBUG5;
	node_place_push(&place, &draft->node);
	copy.references = list_copy(draft->references);
	naming_assign_provisional(parser, &copy.node);
	if (copy.node.has_template)
		parse_code(&pass);
	render_code_within_limits(&pass);
	error_place_pop(&place);
	parser->warning_level = warning_level;
	return dict_get_bool(config_merged(parser, &copy), "enabled", true);
}

void
first_pass_run(Parser *parser, Draft *draft)
{
	FirstPass pass = {
		.parser = parser, .draft = draft, .code = {.parser = parser, .file = draft->file}};
	ProjectNode *node = &draft->node;
	ErrorPlace place;

	CHECK_FOR_INTERRUPTS();
	node_place_push(&place, node);
	naming_assign_provisional(parser, node);
	if (node->has_template)
		parse_code(&pass);
	render_code_within_limits(&pass);
	settle_config(parser, draft);
	if (node_has_type(node, TYPES_WITH_CODE))
		naming_assign(parser, draft);

	if (draft->is_enabled)
	{
		parser->project->invocation->engine->suspects |= pass.suspects;
		config_check(&pass.code, node);
		if (node->type == RESOURCE_MODEL)
			constraints_check_contract(node);
		if (node->type == RESOURCE_FUNCTION)
			function_check(parser->project, node);
		if (node_has_type(node, TYPES_BUILT | TYPE_BIT(RESOURCE_FUNCTION)))
		{
			render_hooks(&pass, "pre-hook");
			render_hooks(&pass, "post-hook");
		}
		docs_describe(draft);
	}
	error_place_pop(&place);
}
