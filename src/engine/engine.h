/* What a database must do to run a project. */
#ifndef TRANSFORMER_ENGINE_ENGINE_H
#define TRANSFORMER_ENGINE_ENGINE_H

#include "base/value.h"
#include "dialect/tokens.h"

/* Names as the database stores them. A NULL part is left out. */
typedef struct RelationName
{
	const char *database;
	const char *schema;
	const char *identifier;
} RelationName;

typedef enum RelationKind
{
	RELATION_ABSENT,
	RELATION_TABLE,
	RELATION_VIEW,
	RELATION_MATERIALIZED_VIEW,
	RELATION_OTHER
} RelationKind;

typedef struct RelationEntry
{
	RelationName name;
	RelationKind kind;
} RelationEntry;

typedef struct ColumnInfo
{
	const char *name;
	const char *type;	  /* whole, as DDL takes it: "character varying(3)" */
	const char *category; /* as information_schema has it: "character varying" */
	int char_size;		  /* these three are -1 where information_schema has NULL */
	int precision;
	int scale;
} ColumnInfo;

extern List *column_names(const List *columns);

typedef struct QueryResult
{
	const char *command; /* "INSERT" */
	int64 rows_affected; /* or -1 */
	List *columns;		 /* ColumnInfo */
	Value *rows;		 /* a list of tuples */
} QueryResult;

/* Fails if there is none: a server may answer anything, and users' SQL may reshape ours. */
extern Value *result_cell(const Value *rows, int row, int column);

#define FETCH_NO_ROWS 0
#define FETCH_ALL_ROWS PG_INT64_MAX

/* A table to build from a query. */
typedef struct TableSpec
{
	RelationName name;
	const char *query;
	const char *header;					  /* statements to run first, or NULL */
	const char *definitions;			  /* a contract's columns and constraints, or NULL */
	const Value *config;				  /* the node's, for indexes and the engine's own options */
	const struct SharedCtes *shared_ctes; /* or NULL: engine/shortcuts.h */
} TableSpec;

/* The next version of a table, which nobody else sees yet. */
typedef struct Candidate
{
	RelationName target;
	RelationName name; /* where its rows are now */
	int64 rows;
	List *obsolete; /* the target's Attachments that publishing is to remove */

	/* If set, a previewed query that could see past it to the target fails, and sets the other. */
	bool is_under_test;
	bool was_bypassed;
	void *state;
} Candidate;

/* What is to become of a view that neither its model's query nor its old one can make again. */
typedef enum ViewFate
{
	VIEW_IS_NEEDED,	 /* so the change to its parent fails */
	VIEW_IS_PENDING, /* this run is going to build it, and can */
	VIEW_IS_ORPHAN	 /* the target built it, and has no node for it any more */
} ViewFate;

/* Says what the project wants of a relation that stands in the way of another. */
typedef struct ViewOwner
{
	/* The view's query in the project as it is now, or NULL if it is not the project's. */
	const char *(*current_query)(void *state, const RelationName *view);

	/* Called once a view has been given that query ahead of its turn. */
	void (*was_redefined)(void *state, const RelationName *view);

	/* changed is the parent that has its new columns already. */
	ViewFate (*fate)(void *state, const RelationName *view, const RelationName *changed);

	/* Whether the project builds the relation, and whether this run is going to. */
	bool (*is_node)(void *state, const RelationName *relation);
	bool (*is_pending)(void *state, const RelationName *relation);
	void *state;
} ViewOwner;

/* Where engines differ in fact, and not only in how they do a thing. */
typedef struct EngineTraits
{
	bool is_transactional; /* what a failed node did is rolled back */
	bool keeps_session;	   /* a statement sees the settings that the one before made */

	bool quotes_names; /* dbt's default for relations and for seeds' columns */
	bool folds_to_upper;
	bool folds_quoted_names;
	int name_bytes;

	bool has_backslash_escapes;
	bool has_slash_comments;

	const char *string_type; /* as dbt's adapter spells these two */
	const char *bounded_string_type;
	int unbounded_string_size; /* what dbt takes a string without a bound to hold */
	int decimal_digits;		   /* the most, or 0 if a decimal needs no precision */

	const char *default_strategy;
	const char *missing_constraints; /* dbt's names for them, with spaces between */
} EngineTraits;

typedef struct Engine Engine;

typedef struct EngineMethods
{
	const char *type; /* dbt's target.type */

	/* Where the words, brackets and semicolons are, by the engine's rules for quoting. */
	SqlToken *(*tokenize)(const Engine *engine, const char *sql, int *count);

	/* The name of a type as a project writes it, for DDL. */
	const char *(*translate_type)(const char *type);

	/*
	 * Runs users' statements and describes the last, keeping at most row_limit
	 * of its rows. An error shows the failing line.
	 */
	QueryResult *(*execute)(Engine *engine, const char *script, int64 row_limit);

	/* The same between transactions, where there are any, so that VACUUM works. */
	void (*execute_outside_transaction)(Engine *engine, const char *script);

	/* Fails if it is not safe even to read what has a node's name. Optional. */
	void (*check_target)(Engine *engine, const RelationName *name);

	/* The first rows of a query whose columns have distinct names, as a JSON array of objects. */
	const char *(*sample_rows)(Engine *engine, const char *query, int limit);

	RelationKind (*relation_kind)(Engine *engine, const RelationName *name);

	/* For engine_has_rows(), if a plain query might not see them all. Optional. */
	bool (*has_rows)(Engine *engine, const RelationName *name);

	/* A number that tells a table from a later one of its name, or 0. Optional. */
	int64 (*identify)(Engine *engine, const RelationName *name);
	List *(*describe)(Engine *engine, const RelationName *name); /* NIL if absent */
	List *(*describe_query)(Engine *engine, const char *query);
	List *(*list_relations)(Engine *engine, const RelationName *schema);
	List *(*list_schemas)(Engine *engine, const char *database);

	void (*create_schema)(Engine *engine, const RelationName *schema); /* if absent */
	void (*rename)(Engine *engine, const RelationName *name, const char *identifier);
	void (*drop)(Engine *engine, const RelationName *name); /* if present */

	void (*create_view)(Engine *engine, const TableSpec *view);
	Candidate *(*create_table)(Engine *engine, const TableSpec *table);

	/*
	 * Until it is called with NULL, reading the candidate's target reads the
	 * candidate. Only a transactional engine has it.
	 */
	void (*preview)(Engine *engine, Candidate *candidate);
	void (*publish)(Engine *engine, Candidate *candidate);

	/* Optional. After the post-hooks: restores what waited for the keys and columns they add. */
	void (*finish_publishing)(Engine *engine, Candidate *candidate);

	/*
	 * Optional. From one to the other, in one transaction, a foreign key to the table changes
	 * no row of its own: a statement that takes a referenced key away fails instead.
	 */
	List *(*hold_references)(Engine *engine, const RelationName *name);
	void (*release_references)(Engine *engine, const List *held);

	/* Replaces what has the name, if anything. Returns the number of rows. May be NULL. */
	int64 (*create_materialized_view)(Engine *engine, const TableSpec *view);

	/* Returns false, and does nothing, if the view has another query. */
	bool (*refresh_materialized_view)(Engine *engine, const TableSpec *view);

	/* Whether a relation has the indexes of a config's list, and none of an earlier one. */
	bool (*has_indexes)(Engine *engine, const RelationName *name, const Value *indexes);
	void (*create_indexes)(Engine *engine, const RelationName *name, const Value *indexes,
						   bool drop_earlier);

	/* grants is a dict from privileges to grantees. The first revokes what it lacks. */
	void (*limit_grants)(Engine *engine, const RelationName *name, const Value *grants);
	void (*grant)(Engine *engine, const RelationName *name, const Value *grants);

	/* On the relation if column is NULL. */
	void (*comment)(Engine *engine, const RelationName *name, const char *column, const char *text);

	/* Optional. Makes a relation that has been built readable in this database. */
	void (*expose)(Engine *engine, const RelationName *name);

	/* Optional. After each try at a node, and the on-run-start hooks, however they ended. */
	void (*end_step)(Engine *engine);

	const struct AttachmentMethods
		*attachments;						 /* grants, indexes and so on: engine/attachments.h */
	const struct BatchMethods *batch;		 /* changing a table's rows: engine/batch.h */
	const struct ShortcutMethods *shortcuts; /* or NULL: engine/shortcuts.h */
} EngineMethods;

struct Engine
{
	const EngineMethods *methods;
	const EngineTraits *traits;
	const char *server; /* NULL for this database */
	const char *database;
	const char *schema; /* the target's */
	ViewOwner view_owner;
	uint64 script_count; /* grows when a script is executed, if the engine has shortcuts */

	/*
	 * Set while post-hooks run. They are written for a relation that is new, so
	 * what they make on this one takes the place of any namesake that it has.
	 */
	const RelationName *rebuilt;
	bool may_have_changed_rebuilt; /* one of those hooks may have written rows to it */

	/* This step has done what no rollback undoes, and a second try would do again. */
	bool has_lasting_effects;
};

/* This database. */
extern Engine *engine_open_postgres(const char *schema);

/* A foreign server. Nothing is sent to it until a method needs to. */
extern Engine *engine_open_remote(const char *server, const char *database, const char *schema,
								  const Value *session_properties);

/* The type of that engine. Fails if there is no such server, or it is of another kind. */
extern const char *engine_server_type(const char *server);

extern bool engine_has_rows(Engine *engine, const RelationName *table);

/* Defines transformer.lock_timeout; for _PG_init(). */
extern void engine_define_settings(void);

/* Users' text, made safe for the engine's SQL. Identifiers are always quoted. */
extern char *engine_quote_identifier(const Engine *engine, const char *identifier);
extern char *engine_quote_literal(const Engine *engine, const char *text);
extern char *engine_quote_relation(const Engine *engine, const RelationName *name);

/* A name as the engine stores it. */
extern char *engine_stored_name(const Engine *engine, const char *name, bool is_quoted);

/* The stored names in SQL such as 'a, "B"'; NIL if it is not a list of that form. */
extern List *engine_split_names(const Engine *engine, const char *sql);

/* For the context of an error. */
extern char *engine_describe_line(const char *script, int number);

#endif
