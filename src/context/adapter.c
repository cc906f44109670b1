/* The adapter object: what templates may ask of the engine. */
#include "postgres.h"

#include "miscadmin.h"

#include "context/internal.h"
#include "context/overrides.h"
#include "context/package.h"
#include "context/relation.h"
#include "engine/savepoints.h"

typedef struct AdapterMethod
{
	const char *name;
	NativeFunction call; /* NULL if the macro _adapter_NAME does the work */

	/* What it gives in the first pass instead; NULL if it does not ask the database. */
	Value *(*first_pass)(void);

	/* If the project has this override, _adapter_NAME runs. adapter._NAME is always the C. */
	Override override;
} AdapterMethod;

static Engine *
engine_of(const TemplateContext *context)
{
	return context->invocation->engine;
}

static const RelationName *
relation_argument(const Value *value)
{
	const RelationName *name = relation_name(value);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("expected a relation, not %s", value_type_name(value)),
				errhint("ref(), source() and api.Relation.create() give relations."));
	return name;
}

static const RelationName *
named_relation_argument(const Value *value)
{
	const RelationName *name = relation_argument(value);

	if (name->identifier == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("relation %s has no identifier", value_str(value)));
	return name;
}

/* Parts of a name as the project's quoting makes the database read them. */
static const RelationName *
configured_name(const TemplateContext *context, const Value *database, const Value *schema,
				const Value *identifier)
{
	RelationName name = {context_optional_text(database), context_optional_text(schema),
						 context_optional_text(identifier)};

	return relation_name(
		relation_value(engine_of(context), &name, RELATION_ABSENT, context->quoting));
}

static Value *
adapter_dispatch(void *state, const CallArgs *args)
{
	TemplateContext *context = state;
	Value *name;
	Value *package;
	const char *caller = context->package;
	const Macro *macro;

	call_bind(args, "dispatch(macro_name, macro_namespace?)", &name, &package);
	if (value_is_missing(package) && context->has_open_packages)
		caller = macro_dispatching_package(context->macros, caller,
										   context_text_argument(name, "macro_name"));
	macro = macro_dispatch(
		context->macros, caller, context_text_argument(name, "macro_name"),
		value_is_missing(package) ? NULL : context_text_argument(package, "macro_namespace"));
	return context_bind_macro(context, macro);
}

static Value *
adapter_type(void *state, const CallArgs *args)
{
	call_bind(args, "type()");
	return value_string(engine_sql_type(engine_of(state)));
}

static Value *
adapter_quote(void *state, const CallArgs *args)
{
	Value *identifier;

	call_bind(args, "quote(identifier)", &identifier);
	return value_string(engine_quote_identifier(engine_of(state), value_str(identifier)));
}

static Value *
adapter_quote_as_configured(void *state, const CallArgs *args)
{
	const TemplateContext *context = state;
	Value *identifier;
	Value *key;

	call_bind(args, "quote_as_configured(identifier, quote_key)", &identifier, &key);
	if (!dict_get_bool(context->quoting, value_str(key), engine_of(context)->traits->quotes_names))
		return identifier;
	return adapter_quote(state, call_args(1, identifier));
}

/* A node is one transaction, and there is no cache of relations to keep true. */
static Value *
adapter_commit(void *state, const CallArgs *args)
{
	savepoints_release_all(engine_of(state));
	return value_string("");
}

static Value *
adapter_do_nothing(void *state, const CallArgs *args)
{
	return value_string("");
}

static Value *
adapter_execute(void *state, const CallArgs *args)
{
	Value *sql;
	Value *auto_begin;
	Value *fetch;
	Value *limit;
	int64 row_limit = FETCH_NO_ROWS;

	call_bind(args, "execute(sql, auto_begin?, fetch?, limit?)", &sql, &auto_begin, &fetch, &limit);
	if (value_is_true(fetch))
		row_limit =
			value_is(limit, VALUE_INT) && limit->integer > 0 ? limit->integer : FETCH_ALL_ROWS;
	return statement_execute(state, context_text_argument(sql, "sql"), row_limit);
}

static bool
is_nearly(const char *name, const char *wanted)
{
	size_t start = strspn(wanted, "\"");
	size_t length = strlen(name);

	return pg_strncasecmp(name, wanted + start, length) == 0 &&
		   wanted[start + length + strspn(wanted + start + length, "\"")] == '\0';
}

/* As in dbt, a name that misses a relation only by its case or by quotes is taken for a mistake. */
static void
refuse_near_match(Engine *engine, const RelationName *absent)
{
	const List *entries =
		engine->methods->list_relations(engine, &(RelationName){absent->database, absent->schema});
	ListCell *cell;

	foreach (cell, entries)
	{
		const char *name = ((const RelationEntry *) lfirst(cell))->name.identifier;

		CHECK_FOR_INTERRUPTS();
		if (strcmp(name, absent->identifier) != 0 && is_nearly(name, absent->identifier))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
					errmsg("relation \"%s\" has only an approximate match in schema \"%s\"",
						   absent->identifier, absent->schema),
					errdetail("Found \"%s\".", name));
	}
}

/* is_incremental() passes _exact, so that a first build does not list its schema for each model. */
static Value *
adapter_get_relation(void *state, const CallArgs *args)
{
	const TemplateContext *context = state;
	Engine *engine = engine_of(context);
	Value *database;
	Value *schema;
	Value *identifier;
	Value *exact;
	RelationName name;
	RelationKind kind;

	call_bind(args, "get_relation(database, schema, identifier, _exact?)", &database, &schema,
			  &identifier, &exact);
	name = *configured_name(context, database, schema, identifier);
	if (name.schema == NULL || name.identifier == NULL)
		return value_none();
	if (name.database == NULL)
		name.database = engine->database;
	kind = engine->methods->relation_kind(engine, &name);
	if (kind == RELATION_ABSENT && !value_is_true(exact))
		refuse_near_match(engine, &name);
	return kind == RELATION_ABSENT ? value_none() : relation_stored_value(engine, &name, kind);
}

static Value *
adapter_get_columns_in_relation(void *state, const CallArgs *args)
{
	Engine *engine = engine_of(state);
	Value *relation;

	call_bind(args, "get_columns_in_relation(relation)", &relation);
	return column_values(engine,
						 engine->methods->describe(engine, named_relation_argument(relation)));
}

static Value *
adapter_get_column_schema_from_query(void *state, const CallArgs *args)
{
	Engine *engine = engine_of(state);
	Value *sql;

	call_bind(args, "get_column_schema_from_query(sql)", &sql);
	return column_values(
		engine, engine->methods->execute(engine, context_text_argument(sql, "sql"), FETCH_NO_ROWS)
					->columns);
}

static Value *
adapter_list_relations(void *state, const CallArgs *args)
{
	Engine *engine = engine_of(state);
	Value *relations = value_list();
	Value *database;
	Value *schema;
	List *entries;
	ListCell *cell;

	call_bind(args, "list_relations(database, schema)", &database, &schema);
	context_text_argument(schema, "schema");
	entries =
		engine->methods->list_relations(engine, configured_name(state, database, schema, NULL));
	foreach (cell, entries)
	{
		const RelationEntry *entry = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		value_append(relations, relation_stored_value(engine, &entry->name, entry->kind));
	}
	return relations;
}

static Value *
adapter_list_schemas(void *state, const CallArgs *args)
{
	Engine *engine = engine_of(state);
	Value *database;

	call_bind(args, "list_schemas(database)", &database);
	return value_string_list(engine->methods->list_schemas(
		engine, value_is_missing(database) ? engine->database : value_str(database)));
}

static Value *
adapter_check_schema_exists(void *state, const CallArgs *args)
{
	const TemplateContext *context = state;

	return context_call_macro(
		state, macro_find_in(context->macros, BUILTIN_PACKAGE, "_schema_is_listed"), args);
}

static Value *
adapter_create_schema(void *state, const CallArgs *args)
{
	Engine *engine = engine_of(state);
	Value *relation;
	RelationName schema;

	call_bind(args, "create_schema(relation)", &relation);
	schema = *relation_argument(relation);
	schema.identifier = NULL;
	if (schema.schema == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_SCHEMA_NAME),
				errmsg("relation %s has no schema", value_str(relation)));
	engine->methods->create_schema(engine, &schema);
	return value_none();
}

static Value *
adapter_drop_relation(void *state, const CallArgs *args)
{
	const Invocation *invocation = ((TemplateContext *) state)->invocation;
	Value *relation;

	call_bind(args, "drop_relation(relation)", &relation);
	invocation->drop_relation(invocation->build, named_relation_argument(relation));
	return value_none();
}

static Value *
adapter_rename_relation(void *state, const CallArgs *args)
{
	Engine *engine = engine_of(state);
	Value *from;
	Value *to;

	call_bind(args, "rename_relation(from_relation, to_relation)", &from, &to);
	engine->methods->rename(engine, named_relation_argument(from),
							named_relation_argument(to)->identifier);
	return value_none();
}

static Value *
false_value(void)
{
	return value_bool(false);
}

static Value *
empty_response(void)
{
	return value_pair(value_string(""), table_value(NULL));
}

static const AdapterMethod adapter_methods[] = {
	{"dispatch", adapter_dispatch},
	{"type", adapter_type},
	{"quote", adapter_quote},
	{"quote_as_configured", adapter_quote_as_configured},
	{"commit", adapter_commit},
	{"cache_added", adapter_do_nothing},
	{"cache_dropped", adapter_do_nothing},
	{"cache_renamed", adapter_do_nothing},
	{"execute", adapter_execute, empty_response},
	{"get_relation", adapter_get_relation, value_none, OVERRIDE_LIST_RELATIONS},
	{"get_columns_in_relation", adapter_get_columns_in_relation, value_list, OVERRIDE_GET_COLUMNS},
	{"get_column_schema_from_query", adapter_get_column_schema_from_query, value_list},
	{"list_relations", adapter_list_relations, value_list, OVERRIDE_LIST_RELATIONS},
	{"list_schemas", adapter_list_schemas, value_list, OVERRIDE_LIST_SCHEMAS},
	{"create_schema", adapter_create_schema, value_none, OVERRIDE_CREATE_SCHEMA},
	{"drop_relation", adapter_drop_relation, value_none, OVERRIDE_DROP_RELATION},
	{"rename_relation", adapter_rename_relation, value_none, OVERRIDE_RENAME_RELATION},
	{"add_query", NULL, empty_response},
	{"already_exists", NULL, false_value},
	{"assert_valid_snapshot_target_given_strategy", NULL, value_none},
	{"check_schema_exists", adapter_check_schema_exists, false_value, OVERRIDE_CHECK_SCHEMA},
	{"convert_type"},
	{"drop_schema", NULL, value_none},
	{"expand_target_column_types", NULL, value_none},
	{"get_columns_in_table", NULL, value_list},
	{"get_hard_deletes_behavior"},
	{"get_incremental_strategy_macro", NULL, value_none},
	{"get_missing_columns", NULL, value_list},
	{"get_pseudocolumns_for_relation"},
	{"list_relations_without_caching", NULL, value_list},
	{"parse_index"},
	{"quote_seed_column"},
	{"render_raw_columns_constraints"},
	{"render_raw_model_constraints"},
	{"standardize_grants_dict"},
	{"truncate_relation", NULL, value_none},
	{"valid_snapshot_target", NULL, value_none},
	{"verify_database"},
	{NULL},
};

static Value *
call_first_pass(void *state, const CallArgs *args)
{
	const AdapterMethod *method = state;

	return method->first_pass();
}

static Value *
refuse_to_ask(void *state, const CallArgs *args)
{
	const AdapterMethod *method = state;

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot call adapter.%s(), because introspection is off", method->name));
}

static Value *
bind_method(TemplateContext *context, const AdapterMethod *method, bool may_be_overridden)
{
	const Macro *macro;

	if (method->first_pass != NULL && context->phase != CONTEXT_EXECUTE)
		return value_function(method->name, call_first_pass, unconstify(AdapterMethod *, method));
	if (method->first_pass != NULL && !context->invocation->options->introspect)
		return value_function(method->name, refuse_to_ask, unconstify(AdapterMethod *, method));
	if (method->call != NULL &&
		(!may_be_overridden ||
		 override_find(context->macros, context->package, method->override) == NULL))
		return value_function(method->name, method->call, context);
	macro = macro_find_in(context->macros, BUILTIN_PACKAGE, psprintf("_adapter_%s", method->name));
	return context_bind_macro(context, macro);
}

/* A behavior flag's state is its setting, a bool. */
static Value *
flag_attribute(void *setting, const char *name)
{
	return strcmp(name, "no_warn") == 0 || strcmp(name, "setting") == 0 ? setting : NULL;
}

static bool
flag_is_true(void *setting)
{
	return value_is_true(setting);
}

static const ValueClass flag_class = {
	.name = "BehaviorFlag",
	.attribute = flag_attribute,
	.is_true = flag_is_true,
};

/* These defaults are those of dbt's adapters, which are not all the same as the project's. */
static Value *
behavior_value(const TemplateContext *context)
{
	static const struct
	{
		const char *name;
		bool is_default;
	} known[] = {
		{"require_batched_execution_for_custom_microbatch_strategy", false},
		{"enable_truthy_nulls_equals_macro", false},
		{"postgres_skip_autocommit_transaction_statements", true},
	};
	const Value *given = dict_get(context->settings, "flags");
	Value *flags = value_dict();

	for (int i = 0; i < lengthof(known); i++)
		dict_set(flags, known[i].name,
				 value_object(&flag_class, value_bool(dict_get_bool(given, known[i].name,
																	known[i].is_default))));
	return flags;
}

static Value *
adapter_attribute(void *state, const char *name)
{
	for (const AdapterMethod *method = adapter_methods; method->name != NULL; method++)
	{
		if (strcmp(method->name, name + (name[0] == '_')) == 0)
			return bind_method(state, method, name[0] != '_');
	}
	if (strcmp(name, "config") == 0)
		return runtime_config_value(state);
	if (strcmp(name, "behavior") == 0)
		return behavior_value(state);
	if (strcmp(name, "Relation") == 0)
		return relation_class_value(state);
	if (strcmp(name, "Column") == 0)
		return column_class_value(state);
	return NULL;
}

static const ValueClass adapter_class = {.name = "adapter", .attribute = adapter_attribute};

Value *
adapter_value(TemplateContext *context)
{
	return value_object(&adapter_class, context);
}
