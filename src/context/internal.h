/* What the parts of the template context share. */
#ifndef TRANSFORMER_CONTEXT_INTERNAL_H
#define TRANSFORMER_CONTEXT_INTERNAL_H

#include "context/context.h"

struct TemplateContext
{
	const Invocation *invocation;
	MacroSet *macros;
	const char *package;
	ContextPhase phase;
	MemoryContext memory; /* of the context itself, and of the names it makes */

	JinjaHost template_host;
	JinjaHost macro_host;

	Value *names;	  /* what was set or has been made, without the macros */
	Value *results;	  /* of statements, by name; None once loaded */
	Value *overrides; /* by name or package.name; NULL if there are none */
	Value *bound;	  /* macros by their address, and packages by name */
	const List *var_scopes;
	bool has_configured_vars;
	const Value *quoting;
	const Value *settings; /* of the root project */
	bool has_open_packages;
	StatementFilter statement_filter; /* or NULL */
	void *filter_state;

	/* For shared.c, once a template has asked for the graph. */
	Value *graph;
	Value *graph_sections; /* the keys that it came with */
	Value *shared_entries; /* the others, as they were last collected */
};

/* A name of the context that is made when it is first used. */
typedef struct ContextProperty
{
	const char *name;
	Value *(*make)(TemplateContext *context);
} ContextProperty;

/* All end with a NULL name. A function's state is the context. */
extern const ContextProperty invocation_properties[];
extern const ValueMethod general_functions[];
extern const ValueMethod statement_functions[];
extern const JinjaFilter text_filters[];
extern const JinjaFilter native_filters[];

/* Does the conversion that a native filter asked for, if the value is that filter's result. */
extern Value *filter_convert(Value *value);

/* The parts of context_get(). Both give NULL if there is no such name. */
extern Value *context_get_builtin(TemplateContext *context, const char *name);
extern Value *context_get_in_package(TemplateContext *context, const char *package,
									 const char *name);

/* A new dict whose keys are the names that are not macros. */
extern Value *context_builtin_names(const TemplateContext *context);

extern Value *context_bind_macro(TemplateContext *context, const Macro *macro);

/* A package; with no package, "context" if it has macros and "builtins" if not. */
extern Value *namespace_value(TemplateContext *context, const char *package, bool has_macros);

extern Value *adapter_value(TemplateContext *context);
extern Value *exceptions_value(TemplateContext *context);
extern Value *runtime_config_value(TemplateContext *context);
extern Value *validation_value(TemplateContext *context);
extern Value *var_value(TemplateContext *context);

/* api.Relation and api.Column. */
extern Value *relation_class_value(TemplateContext *context);
extern Value *column_class_value(TemplateContext *context);

/* The result of a query as an agate table. result may be NULL, for an empty one. */
extern Value *table_value(const QueryResult *result);
extern Value *table_tuples(const Value *table); /* NULL if the value is no table */
extern List *table_columns(const Value *table);

/* print_table(), print_csv() and print_json(), each as one NOTICE. */
extern Value *table_print_grid(const Value *names, const Value *tuples, const CallArgs *args);
extern Value *table_print_delimited(const Value *names, const Value *tuples, const CallArgs *args);
extern Value *table_print_objects(const Value *names, const Value *tuples);

/* adapter.execute(): the response and the table. */
extern Value *statement_execute(TemplateContext *context, const char *sql, int64 row_limit);

/*
 * Calls a function that holds no resource but memory. Returns NULL if it raises
 * an error about its input; a cancel or an exceeded limit is thrown again.
 */
extern Value *context_attempt(Value *(*function)(Value *input), Value *input);

/* The text of an argument, or NULL if it is missing. */
extern const char *context_optional_text(const Value *argument);

/* The text of an argument that has to be a string. */
extern const char *context_text_argument(const Value *argument, const char *parameter);

#endif
