/* What a database must do to run a project. */
#ifndef TRANSFORMER_ENGINE_ENGINE_H
#define TRANSFORMER_ENGINE_ENGINE_H

#include "backend/rows.h"
#include "backend/transaction.h"
#include "dialect/dialect.h"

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

typedef struct RowReader
{
	/* One text for each column, NULL for null, valid until the next call; NULL at the end. */
	const char **(*next)(void *state);
	void *state;
} RowReader;

/* A table to build from a query. */
typedef struct TableSpec
{
	RelationName name;
	const char *query;
	const char *definitions; /* a contract's columns and constraints, or NULL */
	bool has_contract; /* the definitions also say which columns have no default, and may be null */
	bool is_unlogged;
	const Value *indexes;
	const Value *config;				  /* the node's, for the options that only one engine has */
	const struct SharedCtes *shared_ctes; /* or NULL: engine/shortcuts.h */

	/* Under comments_view_columns_at_creation: NULL, or a dict from each column to its comment. */
	const Value *column_comments;

	/* If not NULL, a table that a project's macro has made. It becomes the candidate as it is. */
	const RelationName *prototype;

	/* If not NULL, rows for the columns of the definitions. The query is not run then. */
	const RowReader *rows;
} TableSpec;

/* The next version of a table, which nobody else sees yet. */
typedef struct Candidate
{
	RelationName target;
	RelationName name; /* where its rows are now */
	int64 rows;
	List *obsolete; /* the target's Attachments that publishing is to remove */

	/* Under test, a query that could see the target instead fails, and sets was_bypassed. */
	bool is_under_test;
	bool was_bypassed;
	void *state;
} Candidate;

/*
 * A view, policy, trigger or foreign key that was dropped, because it stood in the way of a
 * change. A method that returns a List of them leaves it to its caller to restore them, last
 * first and in the same transaction: materialize/dependents.h.
 */
typedef struct Dependent
{
	const char *description;
	RelationName relation; /* the view itself, or the table that the object is on */
	RelationName changed;  /* the relation that it was dropped for */
	bool is_view;
	bool is_foreign_key;
	bool is_of_contract; /* a foreign key that its table's contract made */
	const char
		*key; /* its Attachment.key, if it is a foreign key or a permissive policy; or NULL */
	struct DependentDefinition *definition; /* the engine's own */
} Dependent;

/* A table of this database that stands for a relation on a foreign server. */
typedef struct ImportedTable
{
	RelationName name;
	const char *server;
	RelationName remote;
} ImportedTable;

/* How a session treats users' statements for the moment. A rollback puts it back as it was. */
typedef struct SessionMode
{
	/* Queries read this candidate in place of its target, on a transactional engine. */
	Candidate *candidate;

	/*
	 * The node's relation while its post-hooks run. They are written for a new relation, so what
	 * they create replaces any namesake that it has.
	 */
	const RelationName *hook_target;

	/*
	 * See engine/changes.h. A hook's statements read the present, whatever
	 * the pin and moment are.
	 */
	const char *moment;
	bool is_in_hook;
	bool refuses_scripts; /* while a template is rendered only to see what it gives */

	/* Where dbt has no transaction open, a macro may ask for a VACUUM. These are its statements. */
	bool postpones_vacuum;
	List *postponed;

	/* Over libpq: users' SET statements, which each transaction repeats as local ones. */
	List *settings;

	/* The run holds no snapshot, for which CREATE INDEX CONCURRENTLY would wait without end. */
	bool may_await_snapshots;
} SessionMode;

/*
 * What one try at a node, or one list of on-run hooks, has done on the engine; as dbt's
 * connection for it would know. Each engine embeds it in a struct of its own.
 */
typedef struct Session
{
	struct Session *outer;
	MemoryContext memory;
	SessionMode mode;
	const RelationName *relation;	   /* that of the node being built, or NULL */
	struct SourcePin *pin;			   /* or NULL */
	List *expected_tables;			   /* ImportedTable: made when a statement first needs them */
	List *borrowed;					   /* the engine's own notes of engine_borrow() */
	struct SavepointStack *savepoints; /* or NULL */

	/* The unique id of the ephemeral model that is being rendered. An error leaves it set. */
	const char *rendered_ephemeral;

	uint64 script_count; /* of users' statements, if the engine has shortcuts */
	uint64 write_count;	 /* of those that wrote rows, even from a function; under a pin or moment */
	bool hook_may_have_written; /* rows, to its hook_target */
	bool has_lasting_effects; /* work was done that no rollback undoes, and a retry would repeat */
	bool is_out_of_reach; /* its server has failed a caller that can do without it, and asks no more
						   */
} Session;

/* An engine's capabilities and spellings. A method that is NULL is a capability that it lacks. */
typedef struct EngineTraits
{
	bool is_local;		   /* its relations are in this database */
	bool is_transactional; /* what a failed node did is rolled back */

	/* Publishing lets readers go on, so a gate tests the table itself before the commit. */
	bool is_tested_once_published;

	bool has_one_database; /* so a node or a source that names another is taken to be in it */
	bool quotes_names;	   /* dbt's default for relations and for seeds' columns */
	bool folds_to_upper;
	bool folds_quoted_names;
	int name_bytes;

	bool has_backslash_escapes;
	bool has_slash_comments;

	const char *string_type; /* as dbt's adapter spells these two */
	const char *bounded_string_type;
	int unbounded_string_size; /* what dbt takes a string without a bound to hold */
	int decimal_digits;		   /* the most, or 0 if a decimal needs no precision */

	bool comments_view_columns_at_creation; /* and comment() cannot */

	const char *default_strategy;
	const char *macro_strategies;	 /* further ones, which its built-in macros write; or NULL */
	const char *missing_constraints; /* dbt's names for them, with spaces between */
} EngineTraits;

typedef struct Engine Engine;

typedef struct EngineMethods
{
	const char *type; /* dbt's target.type */
	size_t session_size;

	/* For engine_try(): as transaction_try_as(), for the engine's work and this database's. */
	ErrorData *(*transact)(Engine *engine, TransactionMode mode, TransactionBody body, void *arg);

	/* Cleans up after a session that succeeded or failed. It is not called after a cancel. */
	void (*end_session)(Engine *engine);

	/* Where the words, brackets and semicolons are, by the engine's rules for quoting. */
	SqlToken *(*tokenize)(const Engine *engine, const char *sql, int *count);

	/* The name of a type as a project writes it, for DDL. */
	const char *(*translate_type)(const Engine *engine, const char *type);

	/* Optional. The query as the engine would run it. */
	const char *(*translate)(Engine *engine, const char *query);

	/*
	 * Runs users' statements and describes the last, keeping at most row_limit
	 * of its rows. An error shows the failing line.
	 */
	QueryResult *(*execute)(Engine *engine, const char *script, int64 row_limit);

	/* Runs users' statements outside any transaction if it can, so that VACUUM works. */
	void (*execute_outside_transaction)(Engine *engine, const char *script);

	/*
	 * Optional. Undoes, for the rest of a node's transaction, the time
	 * limits that its hooks set.
	 */
	void (*reset_time_limits)(Engine *engine);

	/* For engine_borrow(). Optional. */
	void (*borrow)(Engine *engine, const RelationName *name);

	/* Optional. Keeps what has a node's name from being dropped. Fails if reading it is unsafe. */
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

	/* Only of a PostgreSQL. As backend_read_catalog(), with the relation for $1. */
	List *(*read_catalog)(Engine *engine, const char *query, const RelationName *name);

	void (*create_schema)(Engine *engine, const RelationName *schema); /* if absent */
	void (*rename)(Engine *engine, const RelationName *name, const char *identifier);

	/* drop(), create_view() and publish() return Dependents. */
	List *(*drop)(Engine *engine, const RelationName *name); /* if present */
	List *(*create_view)(Engine *engine, const TableSpec *view);
	List *(*publish)(Engine *engine, Candidate *candidate);

	Candidate *(*create_table)(Engine *engine, const TableSpec *table);

	/*
	 * Optional. If the relation can be built to be like its prototype, and so keep its identity,
	 * sets the spec's query and options to that end and clears its prototype. Returns a script to
	 * run after publishing, which gives the relation what else the prototype has.
	 */
	const char *(*read_prototype)(Engine *engine, TableSpec *spec);

	/*
	 * Needed only if a method returns Dependents. restore() makes one again as it was, or a view
	 * with that query. restore_placeholder() gives a view its columns and grants, but a query that
	 * fails.
	 */
	void (*restore)(Engine *engine, const Dependent *dependent, const char *query);
	void (*restore_placeholder)(Engine *engine, const Dependent *view);

	/* Local only. Makes the table, or gives it the remote columns. Returns Dependents. */
	List *(*import_table)(Engine *engine, const ImportedTable *table);

	/*
	 * Has the session's statements watched if a foreign key could cascade from that table. NULL
	 * where the engine sees every write anyway.
	 */
	void (*watch_references)(Engine *engine, const RelationName *name);

	/* Replaces what has the name, if anything. Returns Dependents. Optional. */
	List *(*create_materialized_view)(Engine *engine, const TableSpec *view, int64 *rows);

	/* Whether a materialized view has the spec's query, as it must to be refreshed. */
	bool (*has_query)(Engine *engine, const TableSpec *view);
	void (*refresh_materialized_view)(Engine *engine, const TableSpec *view);

	/* Optional. Takes a table's constraints for its contract's, where the spec defines the same. */
	void (*claim_constraints)(Engine *engine, const TableSpec *spec);

	/* Whether a relation has the indexes of a config's list, and none of an earlier one. */
	bool (*has_indexes)(Engine *engine, const RelationName *name, const Value *indexes);

	/* Those of an earlier list go if drop_earlier, or if one is made that may replace them. */
	void (*create_indexes)(Engine *engine, const RelationName *name, const Value *indexes,
						   bool drop_earlier);

	/* grants is a dict from privileges to grantees. limit_grants() revokes all others. */
	void (*limit_grants)(Engine *engine, const RelationName *name, const Value *grants);
	void (*grant)(Engine *engine, const RelationName *name, const Value *grants);

	/* Sets the comment of a column, or of the relation if column is NULL. */
	void (*comment)(Engine *engine, const RelationName *name, const char *column, const char *text);

	/* Optional. Makes a relation that has been built readable in this database. */
	void (*expose)(Engine *engine, const RelationName *name);

	const struct AttachmentMethods
		*attachments;						 /* grants, indexes and so on: engine/attachments.h */
	const struct BatchMethods *batch;		 /* changing a table's rows: engine/batch.h */
	const struct ShortcutMethods *shortcuts; /* or NULL: engine/shortcuts.h */
	const struct ChangeMethods *changes;	 /* or NULL: engine/changes.h */
	const struct UpkeepMethods *upkeep;		 /* or NULL; it needs changes: engine/upkeep.h */
	const struct RecordMethods
		*records; /* or NULL, if they are in this database: engine/records.h */
} EngineMethods;

struct Engine
{
	const EngineMethods *methods;
	const EngineTraits *traits;
	const char *server; /* NULL for this database */
	const char *database;
	const char *schema; /* the target's */
	Dialect dialect;	/* that users' SQL is translated from; a warehouse reads its own */
	bool is_undeclared; /* these two as in DialectRequest */
	int suspects;
	Session *session; /* the innermost; the outermost lasts as long as the engine */

	/* In a run, by engine_relation_key(): the project's relations, true for those selected. */
	const Value *project_relations;
};

/* Opens the engine for this database. */
extern Engine *engine_open_postgres(const char *schema);

/* Opens the engine for a foreign server. Nothing is sent to it until a method needs to. */
extern Engine *engine_open_remote(const char *server, const char *database, const char *schema,
								  const Value *session_properties, const char *timezone);

/* What the engine for another PostgreSQL needs to know of its target. */
typedef struct PostgresTarget
{
	const char *project;
	const char *name;

	/* Each may be NULL. The first two are the profile's, and SQL, as in dbt. */
	const char *role;
	const char *search_path;
	const char *password; /* in place of the user mapping's */
} PostgresTarget;

/* The same for a server of postgres_fdw. */
extern Engine *engine_open_libpq(const char *server, const char *database, const char *schema,
								 const PostgresTarget *target);
extern bool engine_server_is_postgres(const char *server);
extern const char *engine_server_database(const char *server); /* its dbname, or NULL */
extern void engine_check_postgres_server(const char *server);  /* that the caller may use it */

/* The type of a server's engine. Fails if there is no such server, or it has another wrapper. */
extern const char *engine_server_type(const char *server);

/* Between these two calls, all work on the engine belongs to a new session. */
extern void engine_begin_session(Engine *engine);
extern void engine_end_session(Engine *engine);

/* A node's transactions, which are the engine's. backend/transaction.h has the modes. */
extern ErrorData *engine_try_as(Engine *engine, TransactionMode mode, TransactionBody body,
								void *arg);

#define engine_try(engine, body, ...) engine_try_as(engine, TRANSACTION_KEEP, body, __VA_ARGS__)
#define engine_try_outside(engine, body, ...)                                                      \
	engine_try_as(engine, TRANSACTION_OUTSIDE, body, __VA_ARGS__)
#define engine_rehearse(engine, body, ...)                                                         \
	engine_try_as(engine, TRANSACTION_REHEARSE, body, __VA_ARGS__)
#define engine_run(engine, body, ...) transaction_rethrow(engine_try(engine, body, __VA_ARGS__))

/* Calls restore(), and returns its error. A failure to get a lock is thrown instead. */
extern ErrorData *engine_try_restoring(Engine *engine, const Dependent *dependent,
									   const char *query);
extern void dependent_refuse(const Dependent *dependent, const ErrorData *error, bool is_model)
	__attribute__((noreturn));

/* Whether a node of the project has that relation, selected or not. */
extern bool engine_is_projects(const Engine *engine, const RelationName *name);

/* Whether the object is on a selected node's table, other than the one that it was dropped for. */
extern bool dependent_awaits_rebuild(const Engine *engine, const Dependent *dependent);

/* Restores each Dependent as it was, or fails. */
extern void engine_restore_all(Engine *engine, const List *dependents);

/*
 * Says that the session reads a relation of another target. If the engine can tell, a statement
 * that changes that relation fails from then on, and is rolled back.
 */
extern void engine_borrow(Engine *engine, const RelationName *name);

extern bool engine_has_rows(Engine *engine, const RelationName *table);

/* Users' text, made safe for the engine's SQL. Identifiers are always quoted. */
extern char *engine_quote_identifier(const Engine *engine, const char *identifier);
extern char *engine_quote_literal(const Engine *engine, const char *text);
extern char *engine_quote_relation(const Engine *engine, const RelationName *name);

/* dbt's target.type: the engine whose SQL the project is in. */
extern const char *engine_sql_type(const Engine *engine);

/* What some SQL adds to the engine's suspects, in case the project declares no dialect. */
extern int engine_find_spellings(const Engine *engine, const char *sql);

/* A text that identifies a relation within its database. */
extern char *engine_relation_key(const RelationName *name);

/* Spells the type of an existing column so that it means the same in the project's SQL. */
extern const char *engine_shield_type(const Engine *engine, const char *type_name);

/* A query that has those ColumnInfos and no rows, and reads nothing. */
extern char *engine_empty_query(const Engine *engine, const List *columns);

/* A name as the engine stores it. */
extern char *engine_stored_name(const Engine *engine, const char *name, bool is_quoted);

/* The stored names in SQL such as 'a, "B"'; NIL if it is not a list of that form. */
extern List *engine_split_names(const Engine *engine, const char *sql);

#endif
