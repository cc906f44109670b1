/* What the files of this folder share while they give a parse tree its engine's meaning. */
#ifndef TRANSFORMER_DIALECT_MEANING_MEANING_H
#define TRANSFORMER_DIALECT_MEANING_MEANING_H

#include "lib/stringinfo.h"

#include "dialect/meaning/types.h"

typedef struct Translator
{
	Dialect dialect;
	DialectRequest *request;
	int volatile_calls;
	int unnamed_sources;

	/* Set in an audit, which writes nothing and ends where PostgreSQL would disagree. */
	const char **disagreement;

	/* Set for a second translation of a query whose result has a zone that varies. */
	bool checks_zones;
} Translator;

/*
 * An expression in PostgreSQL's SQL. Its value has the type's scale, but
 * perhaps not its modifier.
 */
typedef struct Typed
{
	const char *sql; /* needs no parentheses around it */
	const SqlType *type;
	const char *constant; /* a literal's text */

	/* SQL for what the value has lost: the wall clock of ZONE_VARIES, or a variant's type. */
	const char *original;
	const List *fields; /* Typed, of a row that is put together here */
	bool has_modifier;
	bool is_volatile;
	bool reads_many_rows; /* it has an aggregate or a window function */
} Typed;

typedef struct Column
{
	const char *name;
	Typed value;
	Typed bare;		 /* of an output: before the cast that gives it its modifier */
	bool is_derived; /* PostgreSQL would not understand its bare name, nor give it for a star */
	bool is_hidden;
} Column;

/* An item of FROM, or a CTE. */
typedef struct NamedRows
{
	const char *name;
	List *columns;

	/*
	 * The rest are of a CTE. It has no columns until they are known, and a
	 * query if it may recur.
	 */
	const QueryTerm *query;
	const List *aliases;
	bool is_read;
} NamedRows;

/* Takes values out of an expression that is to be evaluated elsewhere, and leaves placeholders. */
typedef struct Capture
{
	struct Capture *outer;
	const char *prefix; /* of a placeholder's number */
	List *values;		/* Typed */
	List *variables;	/* Column: a lambda's, which stay */
	bool is_grouped;	/* a column may be valid only as part of a larger expression */
} Capture;

typedef enum AliasRule
{
	ALIASES_UNSEEN,
	ALIASES_AFTER_COLUMNS,
	ALIASES_BEFORE_COLUMNS,
	ALIASES_AFTER_GROUPED_COLUMNS, /* an aggregate's alias hides a column that is not grouped by */
	ALIASES_OF_AGGREGATES_FIRST	   /* then columns, then the other aliases */
} AliasRule;

/* What names mean in one place. It is copied to be changed. */
typedef struct Scope
{
	Translator *tr;
	const struct Scope *outer;
	List *ctes;
	List *relations;
	List *columns; /* as a star lists them */

	const QueryTerm *select;
	AliasRule alias_rule;
	int alias_count;	 /* of the select list's first items, whose aliases may be used */
	bool reuses_outputs; /* an alias stands for the output column itself */
	int *many_row_calls;
	const Term *unordered; /* an array whose order is of no account to the call that takes it */

	Capture *capture;
	const struct Call *definition; /* the call that $1, $2 and so on are the arguments of */
} Scope;

/* A translated query, whose columns can still be given other types. */
typedef struct Rows
{
	QueryKind kind;
	List *columns;
	const char *head;
	const char *text; /* a set operator, a native query, or a select list with its stars, or NULL */
	const char *tail;
	List *values; /* lists of Typed */
	struct Rows *left;
	struct Rows *right;
} Rows;

typedef struct SortKey
{
	Typed key;
	bool is_descending;
	bool has_nulls_first;
} SortKey;

/* text.c */
extern void refuse(const Translator *tr, const char *format, ...) pg_attribute_printf(2, 3)
	__attribute__((noreturn));
extern void note_disagreement(Translator *tr, const char *construct);
extern const char *text_literal(const char *text);
extern const char *text_identifier(const char *name);
extern const char *text_on_line(int line, const char *sql);
extern char *text_flatten(const char *sql);
extern char *text_lay_out(const char *sql);
extern bool text_equals(const char *sql, const char *other);
extern char *text_join(const List *texts, const char *separator);
extern bool text_matches(const char *text, const char *pattern);
extern const char *text_sorted(const Typed *value);
extern const char *text_cased(const Typed *value);

/* literal.c */
extern Typed *typed_copy(Typed value);
extern Typed literal_null(void);
extern Typed literal_string(const char *text);
extern Typed literal_number(const Translator *tr, const char *text);
extern Typed literal_interval(Translator *tr, const Term *term);
extern Typed literal_typed(Translator *tr, const Term *term);
extern bool literal_is_number(const Typed *value);
extern bool literal_convert(const Typed *value, const SqlType *type, Typed *result);

/* coerce.c */
#define CANNOT_COERCE (-1)
extern int coercion_cost(const Translator *tr, const Typed *value, TypeKind kind);
extern const SqlType *coercion_target(const Translator *tr, const Typed *value, TypeKind kind);
extern const SqlType *common_type(const Translator *tr, const List *values); /* or NULL */
extern const SqlType *require_common_type(const Translator *tr, const List *values,
										  const char *place);
extern Typed coerce(Translator *tr, Typed value, const SqlType *type);
extern Typed coerce_to_compare(Translator *tr, Typed value, const SqlType *type);
extern Typed coerce_to_kind(Translator *tr, Typed value, TypeKind kind, const char *place);
extern Typed cast_value(Translator *tr, Typed value, const SqlType *type);
extern Typed cast_natively(Typed value, const SqlType *type);
extern Typed with_known_type(Typed value);
extern Typed with_modifier(Typed value);

/* nested.c */
extern const char *nested_member_sql(const Typed *value); /* to put into JSON */
extern Typed nested_unpack(Translator *tr, Typed value);
extern Typed nested_row(const List *values);
extern Typed nested_field(Translator *tr, Typed row, const char *name);
extern Typed nested_field_at(Translator *tr, Typed row, int index);
extern Typed nested_record(Translator *tr, Typed row);
extern Typed nested_sort_key(Translator *tr, Typed value);
extern void nested_require_order(const Translator *tr, const Typed *map, const char *construct);
extern bool nested_cast(Translator *tr, Typed value, const SqlType *type, Typed *result);
extern Typed nested_store(Translator *tr, Typed value);

/* expression.c */
extern Typed translate_term(const Scope *scope, const Term *term);
extern List *translate_terms(const Scope *scope, const List *terms);
extern const char *translate_condition(const Scope *scope, const Term *term, const char *place);

/* names.c */
extern Column *column_create(const char *name, Typed value);
extern int column_find(const List *columns, const SqlToken *name); /* or -1 */
extern int column_require(const List *columns, const SqlToken *name);
extern NamedRows *relation_find(const List *relations, const SqlToken *name);
extern const NamedRows *relation_require(const Scope *scope, const SqlToken *name);
extern bool names_field(const Scope *scope, const List *names);
extern Typed resolve_column(const Scope *scope, const Term *term);
extern List *resolve_star(const Scope *scope, const Term *star); /* terms for its columns */
extern Typed resolve_position(const Scope *scope, const Term *term);

/* capture.c */
extern bool capture_takes(const Scope *scope, const Term *term);
extern Typed capture_value(Capture *capture, Typed value);
extern Typed capture_as_function(Translator *tr, const char *name, const Capture *capture,
								 Typed body);
extern Typed capture_as_attempt(Translator *tr, const Capture *capture, Typed body);

/* native.c */
extern List *native_columns(const Translator *tr, const char *query);
extern Typed native_value(const Translator *tr, const char *sql, const SqlType *type);
extern const char *native_name(const List *names, const char **relation);
extern bool native_function_exists(const Translator *tr, const Term *call);
extern const char *native_arguments(const Term *call, const List *values, bool are_stand_ins);

/* zones.c */
extern Typed zone_checked(Translator *tr, Typed value, const SqlType *type);

/* sort.c */
extern SortKey *sort_key_create(Translator *tr, const SortTerm *term, Typed key);
extern List *sort_translate(const Scope *scope, const List *terms);
extern const char *sort_direction_sql(const SortKey *key);
extern const char *sort_value_sql(const Typed *value);
extern const char *sort_sql(const List *keys, bool are_arguments);

/* from.c */
extern const char *translate_source(Scope *scope, const SourceTerm *term);

/* rows.c */
extern const char *rows_sql(const Rows *rows);
extern const char *rows_select_list(const List *columns);
extern void rows_coerce(Translator *tr, Rows *rows, const List *types, bool always_casts);
extern void rows_store(Translator *tr, Rows *rows);
extern List *rows_wrap(Rows *rows, const char *alias);

/* select.c and query.c */
extern Rows *translate_select(const Scope *outer, const QueryTerm *query);
extern Rows *translate_query(const Scope *outer, const QueryTerm *query);
extern int output_position(const List *columns, const Term *key);
extern void rows_sort(Rows *rows, List *keys, const List *positions, bool takes_expressions);

#endif
