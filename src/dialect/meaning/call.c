/* Translates calls: of what the table knows, or else of the user's own functions. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/words.h"
#include "dialect/meaning/call.h"

#define READS_MANY_ROWS (KNOWN_AGGREGATE | KNOWN_WINDOW)

/* The table's own names start with an underscore or an at sign. */
static List *
forms_of(const Translator *tr, const Term *term, bool is_in_definition)
{
	if (list_length(term->names) > 1 || term->text[0] == '@' ||
		(term->text[0] == '_' && !is_in_definition))
		return NIL;
	return known_forms(tr->dialect,
					   term->ignores_nulls ? psprintf("%s ignore nulls", term->text) : term->text);
}

static int
flags_of(const List *forms)
{
	int flags = 0;
	ListCell *cell;

	foreach (cell, forms)
		flags |= ((Known *) lfirst(cell))->flags;
	return flags;
}

bool
call_is_aggregate(const Translator *tr, const Term *term)
{
	return term->kind == TERM_CALL && term->window == NULL &&
		   (flags_of(forms_of(tr, term, true)) & KNOWN_AGGREGATE) != 0;
}

bool
call_stays_outside(const Translator *tr, const Term *term)
{
	List *forms = forms_of(tr, term, true);

	return forms == NIL || (term->names != NIL && term->arguments == NIL) ||
		   (flags_of(forms) & READS_MANY_ROWS) != 0;
}

static Call
create_call(Translator *tr, const char *name, const List *values)
{
	Call call = {tr, name, palloc0(sizeof(Argument) * (list_length(values) + 2)),
				 list_length(values)};

	call.many_row_calls = palloc0(sizeof(int));
	for (int i = 0; i < call.count; i++)
		call.arguments[i].value = *(Typed *) list_nth(values, i);
	return call;
}

/* The "day" of dateadd(day, ...) parses as a column. */
static bool
is_bare_unit(const List *forms, const Term *term, int position)
{
	ListCell *cell;

	if (term->kind != TERM_COLUMN || list_length(term->names) != 1 ||
		unit_find(((SqlToken *) linitial(term->names))->value) == NULL)
		return false;
	foreach (cell, forms)
	{
		const List *parameters = ((Known *) lfirst(cell))->parameters;

		if (position < list_length(parameters) &&
			((Parameter *) list_nth(parameters, position))->class[0] == '[')
			return true;
	}
	return false;
}

static Call
read_call(const Scope *scope, const Term *term, const List *forms)
{
	Scope inner = *scope;
	List *values = NIL;
	Call call;
	ListCell *cell;

	if (words_contain("array_sort, array_min, array_max, cardinality, contains", term->text) &&
		term->arguments != NIL)
		inner.unordered = linitial(term->arguments);

	/* A user's function may be an aggregate too. */
	if (inner.alias_rule == ALIASES_AFTER_GROUPED_COLUMNS &&
		(forms == NIL || call_is_aggregate(scope->tr, term)))
		inner.alias_rule = ALIASES_AFTER_COLUMNS;
	if (call_is_aggregate(scope->tr, term))
	{
		if (inner.alias_rule == ALIASES_BEFORE_COLUMNS)
			inner.alias_rule = ALIASES_UNSEEN;
		else if (inner.alias_rule == ALIASES_OF_AGGREGATES_FIRST)
			inner.alias_rule = ALIASES_AFTER_COLUMNS;
	}
	foreach (cell, term->arguments)
	{
		const Term *argument = lfirst(cell);

		if (is_bare_unit(forms, argument, foreach_current_index(cell)))
			values = lappend(values, typed_copy(literal_string(
										 ((SqlToken *) linitial(argument->names))->value)));
		else
			values = lappend(values, typed_copy(argument->kind == TERM_LAMBDA
													? literal_null()
													: translate_term(&inner, argument)));
	}
	call = create_call(scope->tr,
					   term->ignores_nulls ? psprintf("%s ignore nulls", term->text) : term->text,
					   values);
	for (int i = 0; i < call.count; i++)
		call.arguments[i].term = list_nth(term->arguments, i);
	call.many_row_calls = scope->many_row_calls;

	/* The aggregates in a definition take the clauses of the call that it defines. */
	if (scope->definition != NULL && (flags_of(forms) & READS_MANY_ROWS) && term->window == NULL)
		call.clauses = scope->definition->clauses;
	else
		call.clauses = clauses_translate(&inner, term);
	call.clauses.is_distinct |= term->is_distinct;
	if ((flags_of(forms) & KNOWN_ORDERED) && list_length(call.clauses.order) == 1 &&
		scope->definition == NULL)
		call.arguments[call.count++].value = ((SortKey *) linitial(call.clauses.order))->key;
	return call;
}

static Typed
translate_definition(Call *call)
{
	int line;
	Grammar g = grammar_open(call->tr->dialect, call->known->body, &line);
	Scope scope = {call->tr, .many_row_calls = call->many_row_calls, .definition = call};
	Typed value = translate_term(&scope, grammar_expression(&g));

	grammar_expect_end(&g);
	value.constant = NULL;
	if (call->result == NULL)
		return value;
	return (strncmp(call->name, "try_", 4) == 0 ? call_try_cast : cast_value)(call->tr, value,
																			  call->result);
}

static bool
repeats_argument(const Call *call, int index)
{
	const char *name = psprintf("$%d", index + 1);
	const char *first = strstr(call->known->body, name);

	return first != NULL && strstr(first + 1, name) != NULL;
}

/* As in a template, a large or volatile argument is not written twice. */
static Typed
apply_definition(Call *call)
{
	Capture capture = {.prefix = "$"};
	bool needs_helper = false;

	for (int i = 0; i < call->count; i++)
		needs_helper |= repeats_argument(call, i) && value_is_dear(&call->arguments[i].value);
	if (!needs_helper || (call->known->flags & READS_MANY_ROWS))
		return translate_definition(call);
	for (int i = 0; i < call->count; i++)
		call->arguments[i].value = capture_value(&capture, call->arguments[i].value);
	return capture_as_function(call->tr, call->name, &capture, translate_definition(call));
}

/* PostgreSQL has no DISTINCT over a window. A helper aggregates an array of the window's values. */
static Typed
apply_distinct_window(Call *call)
{
	Capture capture = {.prefix = "$"};
	Typed given = call->arguments[0].given;
	Call collect = {call->tr, call->name,
					.clauses = {.filter = call->clauses.filter, .window = call->clauses.window}};
	Typed array = {psprintf("array_agg%s", clauses_apply(&collect, call->arguments[0].value.sql,
														 NULL, NULL, NULL)),
				   type_array(call->arguments[0].value.type)};
	Typed value;
	ListCell *cell;

	for (int i = 1; i < call->count; i++)
	{
		if (call->arguments[i].value.constant == NULL)
			refuse(call->tr, "DISTINCT over a window with several columns");
	}
	call->arguments[0].value.sql = "u.x";
	call->clauses = (Clauses){true, call->clauses.order};
	foreach (cell, call->clauses.order)
	{
		SortKey *key = lfirst(cell);

		if (!text_equals(key->key.sql, given.sql))
			refuse(call->tr, "DISTINCT with an order by another expression");
		key->key.sql = "u.x";
	}
	value = call->known->is_definition ? apply_definition(call) : template_apply(call);
	value.sql = psprintf("(SELECT %s FROM unnest(%s) AS u (x))", value.sql,
						 capture_value(&capture, array).sql);
	return capture_as_function(call->tr, call->name, &capture, value);
}

/* A result of class clock has the type of the first argument of that class. */
static Typed
restore_clock(const Call *call, const Argument *arguments, Typed value)
{
	for (int i = 0; strcmp(call->known->result, "clock") == 0 && i < call->count; i++)
	{
		if (strcmp(arguments[i].class, "clock") == 0)
			return zone_restore(&arguments[i].given, arguments[i].value.sql, value);
	}
	return value;
}

/* Packs the arrays that the form would put into an array. */
static void
pack_arrays(Call *call)
{
	const Known *known = call->known;

	for (int i = 0; !known->is_definition && i < call->count; i++)
	{
		Argument *argument = &call->arguments[i];
		bool is_common = strcmp(argument->class, "T") == 0;
		const char *name = is_common ? "T" : psprintf("$%d", i + 1);

		if (argument->value.type->kind != KIND_ARRAY ||
			(strstr(known->result, psprintf("array(%s)", name)) == NULL &&
			 strstr(known->body, psprintf("array_agg{%s", is_common ? "$1" : name)) == NULL))
			continue;
		argument->value = cast_value(call->tr, argument->value, type_packed(argument->value.type));
		if (is_common)
			call->common = argument->value.type;
	}
}

/* PostgreSQL's numeric and smallint have room where the engine's type overflows. */
static Typed
check_range(const Call *call, Typed value)
{
	if (strchr("+-*/", call->name[0]) == NULL)
		return value;
	if (value.type->kind == KIND_INTEGER && value.type->bytes == 1)
		return call_by_name(call->tr, "_as_tinyint", list_make1(&value));
	return value.type->precision == MOST_DIGITS ? with_modifier(value) : value;
}

/*
 * With DISTINCT, PostgreSQL sorts only by the argument itself, which for
 * a variant is not enough.
 */
static Typed
sort_distinct_variants(const Call *call, Typed array)
{
	const SortKey *key = call->clauses.order != NIL ? linitial(call->clauses.order) : NULL;

	if (!call->clauses.is_distinct || key == NULL || key->key.type->kind != KIND_JSON ||
		call->tr->dialect != DIALECT_SNOWFLAKE || !words_contain("array_agg, arrayagg", call->name))
		return array;
	array = call_by_name(call->tr, "array_sort", list_make1(&array));
	return key->is_descending ? call_by_name(call->tr, "array_reverse", list_make1(&array)) : array;
}

static Typed
apply_form(Call *call)
{
	const Known *known = call->known;
	const Clauses *clauses = &call->clauses;
	Argument *arguments = memcpy(palloc(sizeof(Argument) * (call->count + 1)), call->arguments,
								 sizeof(Argument) * call->count);
	bool is_volatile = (known->flags & KNOWN_VOLATILE) != 0;
	Typed value;

	check_stack_depth();
	if ((known->flags & READS_MANY_ROWS) == 0 &&
		(clauses->is_distinct || clauses->order || clauses->filter || clauses->window))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is neither an aggregate nor a window function", call->name));
	if ((known->flags & KNOWN_REFUSED) && call->tr->disagreement == NULL)
		form_refuse(call, list_make1((void *) known));
	if (known->flags & KNOWN_DIFFERS)
		note_disagreement(call->tr, call_describe(call));
	*call->many_row_calls += (known->flags & READS_MANY_ROWS) != 0;
	call->tr->volatile_calls += is_volatile;
	pack_arrays(call);
	if (call->result == NULL && known->result[0] != '\0')
		call->result = result_type(call, known->result);

	if (clauses->is_distinct && clauses->window != NULL && call->count > 0)
		value = apply_distinct_window(call);
	else
		value = known->is_definition ? apply_definition(call) : template_apply(call);
	value = sort_distinct_variants(call, value);
	value = check_range(call, nested_unpack(call->tr, restore_clock(call, arguments, value)));
	for (int i = 0; i < call->count; i++)
		is_volatile |= arguments[i].given.is_volatile;
	value.is_volatile = is_volatile;
	return value;
}

static Typed
lambda_variable(const Call *call, int index, const char *notation)
{
	Typed variable = {index == 0 ? "u.x" : "u.y", result_type(call, notation)};

	if (variable.type->kind != KIND_PACKED)
		return variable;
	return nested_unpack(call->tr, cast_natively(variable, variable.type));
}

static Typed
translate_lambda_body(const Scope *scope, Call *call, const Argument *lambda)
{
	const char *open = strchr(lambda->class, '(');
	List *types = known_split(open + 1, (int) strlen(open) - 2);
	const List *names = lambda->term->names;

	if (list_length(names) != list_length(types))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("the lambda of function %s must have %d variables", call->name,
					   list_length(types)));
	scope->capture->variables = NIL;
	for (int i = 0; i < list_length(names); i++)
		scope->capture->variables = lappend(
			scope->capture->variables, column_create(((SqlToken *) list_nth(names, i))->value,
													 lambda_variable(call, i, list_nth(types, i))));
	return translate_term(scope, linitial(lambda->term->arguments));
}

/* A step's state is the argument before it, which is widened to hold what the step gives. */
static void
translate_lambda(const Scope *scope, Call *call, Argument *lambda)
{
	Typed value = translate_lambda_body(scope, call, lambda);

	if (strncmp(lambda->class, "test", 4) == 0)
		value = coerce_to_kind(call->tr, value, KIND_BOOLEAN, call->name);
	else if (strncmp(lambda->class, "step", 4) == 0)
	{
		Typed *state = &lambda[-1].value;

		*state = coerce(call->tr, *state,
						require_common_type(call->tr, list_make2(state, &value), call->name));
		value = coerce(call->tr, translate_lambda_body(scope, call, lambda), state->type);
	}
	lambda->value = with_known_type(value);
	scope->capture->variables = NIL;
}

static bool
has_lambda(const Term *term)
{
	ListCell *cell;

	foreach (cell, term->arguments)
	{
		if (((Term *) lfirst(cell))->kind == TERM_LAMBDA)
			return true;
	}
	return false;
}

static Typed
translate_with_lambdas(const Scope *scope, const Term *term, const List *forms)
{
	Capture capture = {scope->capture, "$"};
	Scope inside = *scope;
	Call call = read_call(scope, term, forms);

	if (!form_choose(&call, forms))
		form_refuse(&call, forms);
	form_convert_arguments(&call);
	inside.capture = &capture;
	for (int i = 0; i < call.count; i++)
	{
		if (class_is_lambda(call.arguments[i].class))
			translate_lambda(&inside, &call, &call.arguments[i]);
		else
			call.arguments[i].value = capture_value(&capture, call.arguments[i].value);
	}
	call.is_captured = true;
	return capture_as_function(scope->tr, call.name, &capture, apply_form(&call));
}

static Typed
translate_try(const Scope *scope, const Term *term)
{
	Capture capture = {scope->capture, "$"};
	Scope inside = *scope;

	inside.capture = &capture;
	return capture_as_attempt(scope->tr, &capture,
							  translate_term(&inside, linitial(term->arguments)));
}

static Typed
translate_decode(const Scope *scope, const Term *term)
{
	Term choice = {TERM_CASE, term->line};

	for (int i = 1; i < list_length(term->arguments); i++)
	{
		if (i + 1 < list_length(term->arguments))
			choice.arguments = lappend(
				choice.arguments,
				term_call(term->line, "equal_null",
						  list_make2(linitial(term->arguments), list_nth(term->arguments, i++))));
		choice.arguments = lappend(choice.arguments, list_nth(term->arguments, i));
	}
	return translate_term(scope, &choice);
}

/* A star stands for each column's name, as Snowflake stores it, and its value. */
static Typed
translate_object_of_star(const Scope *scope, const Term *term)
{
	Term *call = term_call(term->line, term->text, NIL);
	ListCell *cell;

	foreach (cell, resolve_star(scope, linitial(term->arguments)))
	{
		const char *name = ((SqlToken *) llast(((Term *) lfirst(cell))->names))->value;
		Term *key = term_create(
			TERM_STRING, term->line,
			text_matches(name, "^[a-z_][a-z0-9_$]*$") ? grammar_upper(name) : name, NIL);

		call->arguments = lappend(lappend(call->arguments, key), lfirst(cell));
	}
	return translate_term(scope, call);
}

/* The forms without a body. Returns false if the call is not one of them. */
static bool
translate_special(const Scope *scope, const Term *term, Typed *value)
{
	int sequence = words_contain("seq2, seq4, seq8", term->text) && term->arguments == NIL
					   ? column_find(scope->columns, &(SqlToken){.value = "#"})
					   : -1;

	if (sequence >= 0)
		*value = ((Column *) list_nth(scope->columns, sequence))->value;
	else if (words_contain("try, _try", term->text) && list_length(term->arguments) == 1)
		*value = translate_try(scope, term);
	else if (strcmp(term->text, "decode") == 0 && list_length(term->arguments) >= 3)
		*value = translate_decode(scope, term);
	else if (strcmp(term->text, "row") == 0 && term->arguments != NIL)
		*value = nested_row(translate_terms(scope, term->arguments));
	else if (list_length(term->arguments) == 1 &&
			 ((Term *) linitial(term->arguments))->kind == TERM_STAR)
		*value = translate_object_of_star(scope, term);
	else
		return false;
	return true;
}

/* A user's function means what it does in PostgreSQL. */
static Typed
translate_native(const Term *term, Call *call)
{
	const char *name = native_name(term->names, NULL);
	List *values = NIL;
	const Column *stand_in;

	for (int i = 0; i < list_length(term->arguments); i++)
		values = lappend(values, &call->arguments[i].value);
	stand_in = linitial(native_columns(call->tr, psprintf("SELECT %s(%s)%s", name,
														  native_arguments(term, values, true),
														  term->window != NULL ? " OVER ()" : "")));
	*call->many_row_calls += stand_in->value.reads_many_rows || term->window != NULL;
	call->tr->volatile_calls += stand_in->value.is_volatile;
	return native_value(
		call->tr,
		psprintf("%s%s", name,
				 clauses_apply(call, native_arguments(term, values, false), NULL, NULL, NULL)),
		stand_in->value.type);
}

Typed
call_translate(const Scope *scope, const Term *term)
{
	List *forms = forms_of(scope->tr, term, scope->definition != NULL);
	Typed value;
	Call call;

	if (forms != NIL && translate_special(scope, term, &value))
		return value;
	if (has_lambda(term))
		return translate_with_lambdas(scope, term, forms);
	call = read_call(scope, term, forms);

	if (strcmp(call.name, "[]") == 0 && call.arguments[0].value.type->kind == KIND_ROW &&
		literal_is_number(&call.arguments[1].value))
		return nested_field_at(scope->tr, call.arguments[0].value,
							   pg_strtoint32(call.arguments[1].value.constant) - 1);

	if (words_contain("map_keys, map_values, map_entries", call.name) && call.count == 1 &&
		scope->definition == NULL && scope->unordered != term)
		nested_require_order(scope->tr, &call.arguments[0].value, call.name);

	/* A pattern or a path may be put together from literals. */
	if (strcmp(call.name, "||") == 0 && call.arguments[0].value.constant != NULL &&
		call.arguments[1].value.constant != NULL &&
		call.arguments[0].value.type->kind == KIND_TEXT &&
		call.arguments[1].value.type->kind == KIND_TEXT)
		return literal_string(
			psprintf("%s%s", call.arguments[0].value.constant, call.arguments[1].value.constant));
	if (!(flags_of(forms) & KNOWN_TABLE) && form_choose(&call, forms) && call.known->body != NULL)
	{
		form_convert_arguments(&call);
		return apply_form(&call);
	}
	if (term->ignores_nulls || !native_function_exists(scope->tr, term))
		form_refuse(&call, forms);
	return translate_native(term, &call);
}

Typed
call_by_name(Translator *tr, const char *name, const List *values)
{
	Call call = create_call(tr, name, values);
	List *forms = known_forms(tr->dialect, name);

	if (!form_choose(&call, forms))
		form_refuse(&call, forms);
	form_convert_arguments(&call);
	return apply_form(&call);
}

/* A value keeps its zone, unless the type has the session's. */
static const SqlType *
cast_result(const Known *known, const Typed *value, const SqlType *type)
{
	SqlType *result = type_copy(type);

	if (type->zone != NULL && !known->is_definition)
		result->zone = value->type->kind == KIND_ZONED ? value->type->zone : NULL;
	return result;
}

bool
call_cast(Translator *tr, const char *name, Typed value, const SqlType *type, Typed *result)
{
	ListCell *cell;

	foreach (cell, known_forms(tr->dialect, name))
	{
		Call call = create_call(tr, name, list_make1(&value));

		if (!form_casts(lfirst(cell), &value, type, tr))
			continue;
		(void) form_choose(&call, list_make1(lfirst(cell)));
		call.arguments[0].given = value;
		call.arguments[0].value = with_known_type(value);
		call.result = cast_result(call.known, &value, type);
		*result = apply_form(&call);
		return true;
	}
	return false;
}

/*
 * The table has forms for the most common ones, which need no
 * subtransaction and run in parallel.
 */
Typed
call_try_cast(Translator *tr, Typed value, const SqlType *type)
{
	Capture capture = {.prefix = "$"};
	Typed result;

	if (call_cast(tr, "try_cast", value, type, &result))
		return result;
	value = with_known_type(value);
	value.constant = NULL;
	value = capture_value(&capture, value);
	result = cast_value(tr, value, type);
	return result.sql == value.sql ? (Typed){((Typed *) linitial(capture.values))->sql, result.type}
								   : capture_as_attempt(tr, &capture, result);
}

const char *
call_table_function(const Scope *scope, const Term *term, List **columns)
{
	List *forms = forms_of(scope->tr, term, false);
	const char *result;
	Call call;
	ListCell *cell;

	if (!(flags_of(forms) & KNOWN_TABLE) && native_function_exists(scope->tr, term))
		return NULL;
	call = read_call(scope, term, forms);
	if (!(flags_of(forms) & KNOWN_TABLE) || !form_choose(&call, forms))
		form_refuse(&call, forms);
	form_convert_arguments(&call);
	result = call.known->result;
	foreach (cell, known_split(result + 1, (int) strlen(result) - 2))
	{
		const char *space = strchr(lfirst(cell), ' ');
		Column *column = column_create(pnstrdup(lfirst(cell), space - (char *) lfirst(cell)),
									   (Typed){"", result_type(&call, space)});

		column->is_hidden = column->name[0] == '#';

		/* A column that numbers the rows before the call is 1 if there are none. */
		if (column->value.type->kind == KIND_UNAVAILABLE && scope->relations == NIL)
			column->value.type = type_integer(8);
		*columns = lappend(*columns, column);
	}
	return psprintf("LATERAL (%s)", template_expand(&call, call.known->body));
}
