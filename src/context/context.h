/* The names that dbt gives a template. */
#ifndef TRANSFORMER_CONTEXT_CONTEXT_H
#define TRANSFORMER_CONTEXT_CONTEXT_H

#include "base/run_options.h"
#include "context/macros.h"
#include "engine/engine.h"

/* dbt's name for the thread that is no worker. */
#define MAIN_THREAD "MainThread"

typedef struct SharedState SharedState;

/* What is the same for every template of one command. */
typedef struct Invocation
{
	const char *command; /* flags.WHICH: "build", "run", "parse" and so on */
	const char *id;
	TimestampTz started_at;
	const RunOptions *options;
	Value *target; /* name, type, database, schema, threads, profile_name */
	Value *vars;   /* as on dbt's command line */
	Value *env;
	bool reads_secrets; /* env_var() may, as in a profile's connection */
	Value *source_settings;
	Value *profile_flags;		/* "config" in profiles.yml, the older place of flags; or NULL */
	Value *selected;			/* the unique ids that will run, once they are known */
	Value *selected_ephemerals; /* the keys are unique ids; or NULL */
	Engine *engine;
	struct Resolver *resolver;
	struct WarningPolicy *warning_policy; /* NULL if there is no project */
	const char *thread_id;				  /* as dbt would name this process */

	/* For adapter.drop_relation(), which must keep the project's views on the relation. */
	const struct Build *build;
	void (*drop_relation)(const struct Build *build, const RelationName *name);

	SharedState *shared; /* during a step of a run; else NULL */
} Invocation;

/* The environment's DBT_ENV_CUSTOM_ENV_ variables, by the rest of their names. */
extern Value *invocation_metadata(const Invocation *invocation);

typedef enum ContextPhase
{
	CONTEXT_YAML,  /* configuration files: no macros, no adapter */
	CONTEXT_PARSE, /* the first pass: execute is false, the database is not asked */
	CONTEXT_EXECUTE
} ContextPhase;

typedef struct TemplateContext TemplateContext;

/*
 * Has everything but what depends on a node or the graph: the caller sets ref,
 * source, config, this, model, graph and the like. package is the node's.
 * macros is NULL for CONTEXT_YAML. Cheap: names are made when first used.
 */
extern TemplateContext *context_create(const Invocation *invocation, MacroSet *macros,
									   const char *package, ContextPhase phase);

/* Macros may hide these names; builtins.NAME still finds them. */
extern void context_set(TemplateContext *context, const char *name, Value *value);
extern void context_set_lazy(TemplateContext *context, const char *name,
							 Value *(*make)(void *state), void *state);

/*
 * Beats macros too, in the template and in all that it calls. package is NULL
 * for a bare name. A built-in macro is replaced under both its names.
 */
extern void context_override(TemplateContext *context, const char *package, const char *name,
							 Value *value);

/* Lets a bare name that finds nothing else find a macro of any package. */
extern void context_open_packages(TemplateContext *context);

/* Where var() looks after the invocation's vars: dicts, the strongest first. */
extern void context_set_vars(TemplateContext *context, const List *scopes);

/* The same for property files and generate_*_name macros: a var must exist, and is not rendered. */
extern void context_set_configured_vars(TemplateContext *context, const List *scopes);

/* The root project's settings, which templates see in adapter.config. */
extern void context_set_settings(TemplateContext *context, const Value *settings);

/* A name as a template would see it, or NULL. */
extern Value *context_get(TemplateContext *context, const char *name);

extern char *context_render(TemplateContext *context, const JinjaTemplate *template);
extern char *context_render_text(TemplateContext *context, const char *source, const char *file,
								 int line);

/* A string of a YAML file: a lone expression keeps its type, by dbt's rules. */
extern Value *context_render_native(TemplateContext *context, const char *source, const char *file,
									int line);

extern Value *context_call_macro(TemplateContext *context, const Macro *macro,
								 const CallArgs *args);

/* The template's statements run as the filter rewrites them, until it is set to NULL. */
typedef const char *(*StatementFilter)(void *state, const char *sql);
extern void context_filter_statements(TemplateContext *context, StatementFilter filter,
									  void *state);

/* What statement(name) last stored, or NULL. */
extern const QueryResult *context_stored_result(TemplateContext *context, const char *name);

#endif
