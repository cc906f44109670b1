/* Users' queries on this database, and what it says of its relations. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_STATEMENTS_STATEMENTS_H
#define TRANSFORMER_ENGINE_POSTGRES_STATEMENTS_STATEMENTS_H

#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "backend/locks.h"
#include "backend/statement.h"
#include "dialect/dialect.h"
#include "engine/changes.h"
#include "engine/engine.h"

/* The EngineTraits of any PostgreSQL. */
#define POSTGRES_TRAITS                                                                            \
	.is_transactional = true, .has_one_database = true, .quotes_names = true,                      \
	.name_bytes = NAMEDATALEN - 1, .string_type = "TEXT",                                          \
	.bounded_string_type = "character varying", .unbounded_string_size = 256,                      \
	.default_strategy = "delete+insert", .missing_constraints = ""

typedef struct PostgresSession
{
	Session session;
	int depth;			  /* of the engine's transactions */
	Oid altered;		  /* a table that readers must be off when the transaction commits */
	Oid to_analyze;		  /* a table whose extended statistics are of its last version */
	bool has_run_command; /* such as TRUNCATE, for a user */
	bool has_read_unseen; /* a plan had another extension's node, which may read anything */
	List *read_at_pin;	  /* the OIDs of the tables that a scan has read so */
} PostgresSession;

typedef struct PostgresEngine
{
	Engine engine;
	struct HTAB *censuses; /* of the tables that this process has looked at, by their storage */
	List *unstored;		   /* those of them that the catalog lacks */

	/* Optional. Redirects a raw query in place of redirect.c, and returns its environment. */
	QueryEnvironment *(*redirect)(Engine *engine, Node *query);
} PostgresEngine;

static inline PostgresSession *
postgres_session(Engine *engine)
{
	return (PostgresSession *) engine->session;
}

/* far_tables is NULL, or stands in for those of another server, for which the statement is. */
extern const char *postgres_translate_statement(Engine *engine, const char *script,
												const StatementText *text,
												const TreeRedirect *far_tables);

/* Translating and parsing: query.c. Those that take a query fail unless it is one statement. */
extern Statement *postgres_parse_statement(Engine *engine, const char *script,
										   const StatementText *text);
extern const StatementText *postgres_only_statement(Dialect dialect, const char *query);
extern Statement *postgres_parse_query(Engine *engine, const char *query);
extern const char *postgres_sample_rows(Engine *engine, const char *query, int limit);
extern const char *postgres_translate_expression(Engine *engine, const char *expression,
												 const char *from);

/* Makes the session's expected table of that name, or all of them if it is NULL. */
extern void postgres_import_expected(Engine *engine, const RelationName *name);

/* Reading the session's candidate in place of its target: redirect.c */
extern Candidate *redirect_candidate(const Engine *engine); /* or NULL */
extern void redirect_statement(Engine *engine, Statement *statement);
extern QueryEnvironment *redirect_tree(void *engine, Node *tree);
extern const RelationName *redirect_name(const Engine *engine, const RelationName *name);

/* Makes a raw query read other relations. replace() gives NULL for one that stays. */
typedef const RelationName *(*Replacement)(void *arg, const RangeVar *table);
extern void redirect_relations(Node *query, Replacement replace, void *arg);

/* Which snapshot each table is read under: scans.c */
typedef enum ReadTime
{
	READ_AT_PIN,
	READ_AT_MOMENT,
	READ_OWN_WRITES, /* this and the next are under the statement's own snapshot */
	READ_PRESENT
} ReadTime;

typedef struct Snapshots
{
	Engine *engine;
	Snapshot pin; /* either may be NULL */
	Snapshot moment;
} Snapshots;

extern Snapshots scans_open_snapshots(Engine *engine);
extern void scans_close_snapshots(const Snapshots *snapshots);
extern ReadTime scans_read_time(const Snapshots *snapshots, Relation table);

/* Makes the statement's scans, and those of the functions that it calls, keep to that. */
extern void scans_apply(Engine *engine, Statement *statement);

/* Runs the body, and adds the tables that its transactions write to the session's pin. */
extern void scans_track_writes(Engine *engine, TransactionBody body, void *arg);
extern void postgres_require_pin_after(Engine *engine, int64 transaction);

/* The engine's methods that only read the catalogs: describe.c */
extern RelationKind postgres_kind_of(char relkind);
extern RelationKind postgres_relation_kind(Engine *engine, const RelationName *name);
extern bool postgres_has_rows(Engine *engine, const RelationName *name);
extern int64 postgres_identify(Engine *engine, const RelationName *name);
extern bool postgres_is_projects(const Engine *engine, Oid relid); /* engine_is_projects() */
extern List *postgres_describe(Engine *engine, const RelationName *name);
extern List *postgres_describe_columns(TupleDesc columns);
extern List *postgres_describe_query(Engine *engine, const char *query);
extern List *postgres_list_relations(Engine *engine, const RelationName *schema);
extern List *postgres_list_schemas(Engine *engine, const char *database);

/* The names of the columns that choose a row's chunk in TimescaleDB; NIL for other tables. */
extern List *postgres_hypertable_dimensions(Oid relid);
extern const char *const hypertable_dimensions_query; /* which fails without that extension */

/* borrowed.c: the engine's method, and a check that no such relation has been changed. */
extern void postgres_borrow(Engine *engine, const RelationName *name);
extern void postgres_refuse_change(const char *borrowed) __attribute__((noreturn));
extern void postgres_check_borrowed(const Engine *engine);

#endif
