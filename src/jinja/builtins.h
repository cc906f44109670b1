/* Jinja's filters, tests and global functions. */
#ifndef TRANSFORMER_JINJA_BUILTINS_H
#define TRANSFORMER_JINJA_BUILTINS_H

#include "jinja/jinja.h"

/* The host and settings of the template or macro that is running. */
typedef struct Environment
{
	const JinjaHost *host;
	bool is_lenient; /* whether the undefined values that it makes are */
} Environment;

typedef struct BuiltinFilter
{
	const char *name;
	Value *(*apply)(const Environment *env, Value *input, const CallArgs *args);
	bool is_dynamic; /* Jinja never folds it into a constant */
} BuiltinFilter;

/* A built-in test. Exactly one of its three functions is set. */
typedef struct BuiltinTest
{
	const char *name;
	bool (*unary)(const Value *value);
	bool (*binary)(Value *value, Value *other);
	bool (*of_name)(const Environment *env, const char *name);
} BuiltinTest;

/* Each ends with a NULL name. */
extern const BuiltinFilter jinja_text_filters[];
extern const BuiltinFilter jinja_sequence_filters[];
extern const BuiltinFilter jinja_lazy_filters[];
extern const BuiltinFilter jinja_html_filters[];
extern const BuiltinFilter jinja_layout_filters[];

extern const BuiltinTest jinja_not_in;

/* All give NULL for an unknown name. */
extern const BuiltinFilter *jinja_find_filter(const char *name);
extern const JinjaFilter *jinja_find_host_filter(const Environment *env, const char *name);
extern const BuiltinTest *jinja_find_test(const char *name);
extern Value *jinja_find_global(const char *name);

/* These raise an error for an unknown name. */
extern const JinjaFilter *jinja_require_host_filter(const Environment *env, const char *name);
extern const BuiltinTest *jinja_require_test(const char *name);

/* filter and test are the built-in ones of that name, or NULL if there is none. */
extern Value *jinja_apply_filter(const Environment *env, const BuiltinFilter *filter,
								 const char *name, Value *input, const CallArgs *args);
extern bool jinja_apply_test(const Environment *env, const BuiltinTest *test, const char *name,
							 Value *input, const CallArgs *args);

/* What looking for name gives when there is no such thing. */
extern Value *jinja_undefined(const Environment *env, const char *reason, Value *name);

extern Value *jinja_get_attribute(const Environment *env, Value *value, const char *name);
extern Value *jinja_get_item(const Environment *env, Value *value, Value *key);
extern Value *jinja_get_slice(Value *value, Value *start, Value *stop, Value *step);

/* An attribute. Unlike value.name, this does not fall back on an item. */
extern Value *jinja_get_true_attribute(const Environment *env, Value *value, const char *name);

/* The subscripts that an attribute such as "address.lines.0" stands for; none for NULL or None. */
extern Value *jinja_attribute_path(Value *attribute);

/* Applies the subscripts in path. fallback, if given, replaces an undefined step. */
extern Value *jinja_follow_path(const Environment *env, Value *value, const Value *path,
								Value *fallback);

/* Raises an error if there is no such method. */
extern Value *jinja_call_method(Value *value, const char *name, const CallArgs *args);

/* The value itself if it is a string, else its text. */
extern Value *jinja_as_string(Value *value);

/* A string in lower case; any other value as it is. */
extern Value *jinja_fold_case(Value *value);

/* Escapes a value for HTML, unless it is already marked safe. */
extern Value *jinja_escape_html(Value *value);

extern Value *jinja_striptags(const Environment *env, Value *input, const CallArgs *args);
extern Value *jinja_urlize(const Environment *env, Value *input, const CallArgs *args);

/* The dict of a namespace's attributes, or NULL if the value is not one. */
extern Value *jinja_namespace_attributes(const Value *value);

#endif
