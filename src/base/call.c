/* Binding the arguments of a call to the parameters of a C function. */
#include "postgres.h"

#include "base/errors.h"
#include "base/value.h"

#define MAX_PARAMETERS 32

typedef struct Parameter
{
	const char *name; /* not terminated */
	int length;
	bool is_optional;
	Value **target;
} Parameter;

typedef struct Signature
{
	const char *name; /* not terminated */
	int length;
	Parameter parameters[MAX_PARAMETERS];
	int count;
	int positional_count; /* those before "*rest" */
	Value **rest;
	Value **options;
} Signature;

static void
read_signature(Signature *signature, const char *text, va_list targets)
{
	const char *c = strchr(text, '(');

	signature->name = text;
	signature->length = (int) (c++ - text);
	signature->count = signature->positional_count = 0;
	signature->rest = signature->options = NULL;
	while (*c != ')')
	{
		Parameter parameter = {.name = c, .target = va_arg(targets, Value **)};

		while (*c != ',' && *c != ')' && *c != '?')
			c++;
		parameter.length = (int) (c - parameter.name);
		parameter.is_optional = *c == '?';
		while (*c == '?' || *c == ',' || *c == ' ')
			c++;

		*parameter.target = NULL;
		if (parameter.name[0] != '*')
		{
			if (signature->count == MAX_PARAMETERS)
				elog(ERROR, "too many parameters in \"%s\"", text);
			signature->parameters[signature->count++] = parameter;
			signature->positional_count += signature->rest == NULL;
		}
		else if (parameter.name[1] == '*')
			signature->options = parameter.target;
		else
			signature->rest = parameter.target;
	}
}

static void
bind_positional(const Signature *signature, const CallArgs *args)
{
	if (signature->rest != NULL)
		*signature->rest = value_tuple();
	for (int i = 0; i < args->count; i++)
	{
		if (i < signature->positional_count)
			*signature->parameters[i].target = args->positional[i];
		else if (signature->rest != NULL)
			value_append(*signature->rest, args->positional[i]);
		else
			raise_type_error("%.*s() takes at most %d positional argument%s (%d given)",
							 signature->length, signature->name, signature->positional_count,
							 signature->positional_count == 1 ? "" : "s", args->count);
	}
}

static void
bind_keyword(const Signature *signature, Value *key, Value *argument)
{
	const char *name = value_str(key);

	for (int i = 0; i < signature->count; i++)
	{
		const Parameter *parameter = &signature->parameters[i];

		if (strncmp(name, parameter->name, parameter->length) != 0 ||
			name[parameter->length] != '\0')
			continue;
		if (*parameter->target != NULL)
			raise_type_error("%.*s() got multiple values for argument '%s'", signature->length,
							 signature->name, name);
		*parameter->target = argument;
		return;
	}
	if (signature->options == NULL)
		raise_type_error("%.*s() got an unexpected keyword argument '%s'", signature->length,
						 signature->name, name);
	dict_store(*signature->options, key, argument);
}

void
call_bind(const CallArgs *args, const char *signature, ...)
{
	Signature parsed;
	va_list targets;

	va_start(targets, signature);
	read_signature(&parsed, signature, targets);
	va_end(targets);

	bind_positional(&parsed, args);
	if (parsed.options != NULL)
		*parsed.options = value_dict();
	for (int i = 0; i < dict_count(args->keywords); i++)
		bind_keyword(&parsed, dict_key_at(args->keywords, i), dict_value_at(args->keywords, i));

	for (int i = 0; i < parsed.count; i++)
	{
		const Parameter *parameter = &parsed.parameters[i];

		if (*parameter->target == NULL && !parameter->is_optional)
			raise_type_error("%.*s() missing required argument '%.*s'", parsed.length, parsed.name,
							 parameter->length, parameter->name);
	}
}

CallArgs *
call_args(int count, ...)
{
	CallArgs *args = palloc(sizeof(CallArgs) + count * sizeof(Value *));
	va_list values;

	*args = (CallArgs){.count = count, .positional = (Value **) (args + 1)};
	va_start(values, count);
	for (int i = 0; i < count; i++)
		args->positional[i] = va_arg(values, Value *);
	va_end(values);
	return args;
}
