/* The functions and filters that every template has. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/client.h"
#include "base/digest.h"
#include "base/errors.h"
#include "base/json.h"
#include "base/transcript.h"
#include "base/yaml_value.h"
#include "context/internal.h"
#include "jinja/python.h"

const char *
context_optional_text(const Value *argument)
{
	return value_is_missing(argument) ? NULL : value_str(argument);
}

const char *
context_text_argument(const Value *argument, const char *parameter)
{
	if (!value_is(argument, VALUE_STRING))
		raise_type_error("argument \"%s\" must be a string, not %s", parameter,
						 value_type_name(argument));
	return value_str(argument);
}

/* Whether the error being handled is the input's fault. */
static bool
is_input_error(void)
{
	int category = ERRCODE_TO_CATEGORY(geterrcode());

	return category != ERRCODE_OPERATOR_INTERVENTION &&
		   category != ERRCODE_INSUFFICIENT_RESOURCES &&
		   category != ERRCODE_PROGRAM_LIMIT_EXCEEDED && category != ERRCODE_TRANSACTION_ROLLBACK;
}

Value *
context_attempt(Value *(*function)(Value *input), Value *input)
{
	MemoryContext caller = CurrentMemoryContext;
	Value *volatile result = NULL;

	PG_TRY();
	{
		result = function(input);
	}
	PG_CATCH();
	{
		if (!is_input_error())
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();
	return result;
}

static Value *
attempt_or(Value *(*function)(Value *input), Value *input, Value *fallback)
{
	Value *result = context_attempt(function, input);

	if (result != NULL)
		return result;
	return fallback != NULL ? fallback : value_none();
}

static Value *
call_return(void *state, const CallArgs *args)
{
	Value *data;

	call_bind(args, "return(data)", &data);
	jinja_leave_macro(data);
	return data;
}

static Value *
call_env_var(void *state, const CallArgs *args)
{
	const TemplateContext *context = state;
	Value *variable;
	Value *fallback;
	Value *withheld;
	const char *name;
	const char *value;

	call_bind(args, "env_var(var, default?)", &variable, &fallback);
	name = context_text_argument(variable, "var");
	if (!context->invocation->reads_secrets &&
		strncmp(name, SECRET_PREFIX, strlen(SECRET_PREFIX)) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot read secret environment variable \"%s\" here", name),
				errdetail("Secrets are for credentials in profiles.yml and packages.yml."));

	value = dict_get_str(context->invocation->env, name);
	if (value != NULL)
		return value_string(value);
	withheld = dict_get(context->invocation->env, WITHHELD_KEY);
	if (value_is(withheld, VALUE_LIST) && python_contains(withheld, variable))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
			errmsg("environment variable \"%s\" is set, but the client did not send it", name),
			errdetail("It sends only the variables whose names are written out in the project."),
			errhint("Add --env %s to the command, or unset the variable.", name));
	if (value_is_missing(fallback))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
				errmsg("required environment variable \"%s\" is not set", name),
				errhint("Pass it in the env argument, or give env_var() a default."));
	return fallback;
}

/* The first pass runs again for each command and in each worker, so it says nothing. */
static Value *
say(const TemplateContext *context, const Value *message, bool is_info, int code)
{
	ereport(is_info && context->phase == CONTEXT_EXECUTE ? NOTICE : DEBUG1, errcode(code),
			errmsg_internal("%s", value_str(message)), errhidecontext(true), errhidestmt(true));
	return value_string("");
}

static Value *
call_log(void *state, const CallArgs *args)
{
	Value *message;
	Value *info;

	call_bind(args, "log(msg, info?)", &message, &info);
	return say(state, message, value_is_true(info) || transcript_is_shown(),
			   ERRCODE_SUCCESSFUL_COMPLETION);
}

static Value *
call_print(void *state, const CallArgs *args)
{
	Value *message;

	call_bind(args, "print(msg)", &message);
	return say(state, message, true, ERRCODE_PRINTED);
}

static Value *
read_json(Value *text)
{
	return json_read_with_nan(value_str(text));
}

static Value *
call_fromjson(void *state, const CallArgs *args)
{
	Value *text;
	Value *fallback;

	call_bind(args, "fromjson(string, default?)", &text, &fallback);
	context_text_argument(text, "string");
	return attempt_or(read_json, text, fallback);
}

static Value *
call_tojson(void *state, const CallArgs *args)
{
	JsonStyle style = {.ascii_only = true, .allows_nan = true};
	Value *value;
	Value *fallback;
	Value *sort_keys;

	call_bind(args, "tojson(value, default?, sort_keys?)", &value, &fallback, &sort_keys);
	style.sort_keys = value_is_true(sort_keys);
	return value_string(json_write(value, &style));
}

static Value *
read_yaml(Value *text)
{
	return yaml_read_shared(context_text_argument(text, "value"), "fromyaml", python_bytes);
}

static Value *
call_fromyaml(void *state, const CallArgs *args)
{
	Value *text;
	Value *fallback;

	call_bind(args, "fromyaml(value, default?)", &text, &fallback);
	return attempt_or(read_yaml, text, fallback);
}

static Value *
write_yaml(Value *value)
{
	return value_string(yaml_write(value, false));
}

static Value *
write_sorted_yaml(Value *value)
{
	return value_string(yaml_write(value, true));
}

static Value *
call_toyaml(void *state, const CallArgs *args)
{
	Value *value;
	Value *fallback;
	Value *sort_keys;

	call_bind(args, "toyaml(value, default?, sort_keys?)", &value, &fallback, &sort_keys);
	return attempt_or(value_is_true(sort_keys) ? write_sorted_yaml : write_yaml, value, fallback);
}

static Value *
set_of(Value *iterable)
{
	Value *elements = value_elements(iterable);
	Value *set = value_set();

	for (int i = 0; i < elements->list.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		dict_store(set, elements->list.items[i], value_none());
	}
	return set;
}

static Value *
call_set(void *state, const CallArgs *args)
{
	Value *iterable;
	Value *fallback;

	call_bind(args, "set(value, default?)", &iterable, &fallback);
	return attempt_or(set_of, iterable, fallback);
}

static Value *
call_set_strict(void *state, const CallArgs *args)
{
	Value *iterable;

	call_bind(args, "set_strict(value)", &iterable);
	return set_of(iterable);
}

static Value *
call_zip(void *state, const CallArgs *args)
{
	Value *iterables;
	Value *options;

	call_bind(args, "zip(*args, **options)", &iterables, &options);
	return attempt_or(python_zip, iterables, dict_get(options, "default"));
}

static Value *
call_zip_strict(void *state, const CallArgs *args)
{
	Value *iterables;

	call_bind(args, "zip_strict(*args)", &iterables);
	return python_zip(iterables);
}

static Value *
call_local_md5(void *state, const CallArgs *args)
{
	Value *value;

	call_bind(args, "local_md5(value)", &value);
	return value_string(md5_hex(context_text_argument(value, "value")));
}

static Value *
folded(Value *text)
{
	return jinja_call(jinja_attribute(text, "lower"), call_args(0));
}

/* The elements that are not in a set of folded strings. */
static Value *
elements_not_in(Value *iterable, const Value *set)
{
	Value *elements = value_elements(iterable);
	Value *rest = value_list();

	for (int i = 0; i < elements->list.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (dict_lookup(set, folded(elements->list.items[i])) == NULL)
			value_append(rest, elements->list.items[i]);
	}
	return rest;
}

/* Of two dicts of lists, what only the first has, whatever the letter case. */
static Value *
call_diff_of_two_dicts(void *state, const CallArgs *args)
{
	Value *left;
	Value *right;
	Value *known = value_dict();
	Value *difference = value_dict();

	call_bind(args, "diff_of_two_dicts(dict_a, dict_b)", &left, &right);
	for (int i = 0; i < dict_count(right); i++)
	{
		Value *elements = value_elements(dict_value_at(right, i));
		Value *set = value_set();

		for (int j = 0; j < elements->list.count; j++)
		{
			CHECK_FOR_INTERRUPTS();
			dict_store(set, folded(elements->list.items[j]), value_none());
		}
		dict_store(known, folded(dict_key_at(right, i)), set);
	}
	for (int i = 0; i < dict_count(left); i++)
	{
		const Value *set = dict_lookup(known, folded(dict_key_at(left, i)));
		Value *rest = elements_not_in(dict_value_at(left, i), set);

		if (set == NULL || rest->list.count > 0)
			dict_store(difference, dict_key_at(left, i), rest);
	}
	return difference;
}

static Value *
call_render(void *state, const CallArgs *args)
{
	Value *source;

	call_bind(args, "render(string)", &source);
	return value_string(context_render_text(state, value_str(source), "render()", 1));
}

/* The function may touch the database, so its error is replaced and never swallowed. */
static Value *
call_try_or_compiler_error(void *state, const CallArgs *args)
{
	MemoryContext caller = CurrentMemoryContext;
	CallArgs inner;
	Value *message;
	Value *function;
	Value *rest;
	Value *volatile result = NULL;

	call_bind(args, "try_or_compiler_error(message_if_exception, func, *args, **kwargs)", &message,
			  &function, &rest, &inner.keywords);
	inner.count = rest->list.count;
	inner.positional = rest->list.items;

	PG_TRY();
	{
		result = jinja_call(function, &inner);
	}
	PG_CATCH();
	{
		if (!is_input_error())
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
		ereport(ERROR, errcode(ERRCODE_RAISE_EXCEPTION), errmsg_internal("%s", value_str(message)));
	}
	PG_END_TRY();
	return result;
}

const ValueMethod general_functions[] = {
	{"return", call_return},
	{"env_var", call_env_var},
	{"log", call_log},
	{"print", call_print},
	{"fromjson", call_fromjson},
	{"tojson", call_tojson},
	{"fromyaml", call_fromyaml},
	{"toyaml", call_toyaml},
	{"set", call_set},
	{"set_strict", call_set_strict},
	{"zip", call_zip},
	{"zip_strict", call_zip_strict},
	{"local_md5", call_local_md5},
	{"diff_of_two_dicts", call_diff_of_two_dicts},
	{"render", call_render},
	{"try_or_compiler_error", call_try_or_compiler_error},
	{NULL},
};
