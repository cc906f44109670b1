/* The engine for another PostgreSQL. Each file calls only those before it here. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_LIBPQ_LIBPQ_H
#define TRANSFORMER_ENGINE_POSTGRES_LIBPQ_LIBPQ_H

#include "engine/postgres/batches/writer.h"
#include "engine/postgres/libpq/connection.h"
#include "engine/postgres/publishing/queries.h"
#include "engine/records.h"
#include "engine/shortcuts.h"

typedef struct LibpqEngine
{
	Engine engine;
	PostgresTarget target;
	MemoryContext memory;
	Pipeline *pipeline;	 /* NULL until it is needed */
	const char *records; /* the table of build records, as SQL, once it is known to exist */
} LibpqEngine;

typedef struct LibpqSession
{
	Session session;
	const char *node_record; /* the query for the record of the node's relation, or NULL */
	bool has_run_scripts;
	bool may_cascade; /* a foreign key has an action on the node's table */
} LibpqSession;

static inline LibpqEngine *
libpq_engine(Engine *engine)
{
	return (LibpqEngine *) engine;
}

static inline LibpqSession *
libpq_session(const Engine *engine)
{
	return (LibpqSession *) engine->session;
}

/* The GRANT statements since the last libpq_watch(true): witness.c */
extern void libpq_watch(bool is_on);
extern void libpq_witness(const char *statement);
extern bool libpq_saw_grant(const RelationName *name, char **row); /* of attachments_grants_query */
extern bool libpq_saw_grant_on(const RelationName *name);
extern bool libpq_saw_grant_beyond(const RelationName *name);

/* Our own statements: session.c. libpq_run() only queues its statement. */
extern void libpq_run(Engine *engine, const char *format, ...) pg_attribute_printf(2, 3);
extern void libpq_run_all(Engine *engine, const List *statements);
extern List *libpq_ask(Engine *engine, const char *sql);
extern const char *libpq_ask_one(Engine *engine, const char *sql); /* NULL if there is no row */
extern void libpq_analyze(Engine *engine, const RelationName *name);

typedef struct OwnStatement
{
	Engine *engine;
	const char *sql;
} OwnStatement;

extern void libpq_run_statement(void *statement); /* libpq_run() as a TransactionBody */

/* As backend_read_catalog(). The second asks about many objects at once, and keeps the answers. */
extern List *libpq_read_catalog(Engine *engine, const char *sql, Oid object);
extern void libpq_foresee_catalog(Engine *engine, const char *sql, const List *objects);

/* The engine's pipeline. The first also gives a new transaction the session's settings. */
extern Pipeline *libpq_pipeline(Engine *engine);
extern Pipeline *libpq_bare_pipeline(Engine *engine);

/* The profile's settings and the session's, each as the part of SET after LOCAL. */
extern List *libpq_settings(Engine *engine);

/* Changes a setting until the transaction ends or the second is called. They do not nest. */
extern void libpq_set(Engine *engine, const char *setting, const char *value);
extern void libpq_unset(Engine *engine, const char *setting);

/* The same for names and values in turn, which end in NULL. */
extern void libpq_set_all(Engine *engine, const char *const *settings);
extern void libpq_unset_all(Engine *engine, const char *const *settings);
extern void libpq_reset_time_limits(Engine *engine);

/* Runs a PL/pgSQL statement that creates something, unless another session has just done so. */
extern void libpq_create_once(Engine *engine, const char *statement);

/* The relation's schema and name, quoted. */
extern char *libpq_name(const RelationName *name);

/* As backend_with_brief_waits(): locks.c */
extern void libpq_with_brief_waits(Engine *engine, const RelationName *name, TransactionBody body,
								   void *arg);

/* Results: results.c. type is the server's OID, and name its spelling, or NULL for a built-in. */
extern ColumnInfo *libpq_column_info(const char *column, Oid type, int32 typmod, const char *name);
extern Oid libpq_builtin_type(const ColumnInfo *column); /* or InvalidOid */
extern Oid libpq_look_up_builtin(const char *type);		 /* or InvalidOid */

/*
 * These add the query comment. The first two only queue the request. The result of the second is
 * filled in when the queue is sent, which its caller must see to.
 */
extern void libpq_send(Engine *engine, Request request);
extern QueryResult *libpq_order(Engine *engine, Request request, int64 row_limit);
extern QueryResult *libpq_fetch(Engine *engine, Request request, int64 row_limit, bool is_alone);

/* What the catalogs say: describe.c */
typedef struct FarColumn
{
	ColumnInfo info;
	int number;
	const char *collation; /* its COLLATE clause, or "" */
	bool is_generated;
	bool is_strict_identity;
} FarColumn;

typedef struct FarRelation
{
	RelationName name;
	Oid oid; /* InvalidOid if it is absent */
	char relkind;
	RelationKind kind;
	const char *keyword; /* as DROP takes it */
	const char *options; /* its WITH clause, or "" */
	const char *owner;	 /* quoted */
	bool is_owned;		 /* the role has its owner's rights */
	bool is_unlogged;
	bool has_row_security;
	bool has_heirs; /* as in TableFacts, or it once had some */
	bool may_be_published;
	bool may_be_hypertable;
	bool is_referenced;
	bool has_cascades;	  /* a foreign key to it has an action, or RESTRICT */
	bool is_bare;		  /* it has no index, constraint, trigger, rule, child or row security */
	int numbered_columns; /* with those that were dropped */
	double rows;		  /* as last estimated */
	List *columns;		  /* FarColumn */
} FarRelation;

extern FarRelation *libpq_look_up(Engine *engine, const RelationName *name);
extern List *libpq_hypertable_dimensions(Engine *engine, const FarRelation *table);
extern void libpq_start_over(void) __attribute__((noreturn));
extern RelationName libpq_name_of(Engine *engine, Oid relid);
extern void libpq_foresee(Engine *engine, const RelationName *name);
extern const FarColumn *libpq_column(const FarRelation *relation, const char *name); /* or NULL */
extern bool libpq_columns_match(const FarColumn *one, const FarColumn *other);
extern RelationKind libpq_relation_kind(Engine *engine, const RelationName *name);
extern int64 libpq_count_rows(Engine *engine, const RelationName *name);
extern int64 libpq_identify(Engine *engine, const RelationName *name);
extern List *libpq_describe(Engine *engine, const RelationName *name);
extern List *libpq_list_relations(Engine *engine, const RelationName *schema);
extern List *libpq_list_schemas(Engine *engine, const char *database);
extern void libpq_create_schema(Engine *engine, const RelationName *schema);

/* Other engines' spellings: spellings.c. The second leaves all but a single statement as it is. */
extern const char *libpq_translate_statement(Engine *engine, const char *script,
											 const StatementText *text);
extern const char *libpq_translate(Engine *engine, const char *query);
extern const char *libpq_translate_type(const Engine *engine, const char *type);

/* Users' queries: query.c */
extern List *libpq_describe_query(Engine *engine, const char *query);
extern const char *libpq_with_candidate(const Engine *engine, const char *sql);

/* The request for a statement of ours with a user's query in it. */
extern Request libpq_around(Engine *engine, const char *before, const char *query,
							const char *after);

/* For the code of batches/: server.c */
extern const ServerMethods libpq_server_methods;

/* Build records and the lock on a node: records.c */
extern const RecordMethods libpq_record_methods;

/* As postgres_borrow() and postgres_check_borrowed(): borrowed.c */
extern void libpq_borrow(Engine *engine, const RelationName *name);
extern void libpq_check_borrowed(Engine *engine);

/* Drops a view if it is another target's clone or deferred view. True if it is gone afterwards. */
extern bool libpq_drop_borrower(Engine *engine, Oid view);

/* Attachments, grants, comments and the indexes config: attachments.c */
extern const AttachmentMethods libpq_attachment_methods;
extern List *libpq_remove_attachments(Engine *engine, const RelationName *name,
									  const List *attachments);
extern void libpq_limit_grants(Engine *engine, const RelationName *name, const Value *config);
extern void libpq_grant(Engine *engine, const RelationName *name, const Value *config);
extern void libpq_comment(Engine *engine, const RelationName *name, const char *column,
						  const char *text);
extern TableChanges libpq_plan_indexes(Engine *engine, const FarRelation *table,
									   const Value *config);
extern bool libpq_has_indexes(Engine *engine, const RelationName *name, const Value *indexes);
extern void libpq_create_indexes(Engine *engine, const RelationName *name, const Value *indexes,
								 bool drop_earlier);

/* What depends on a relation: dependents.c. The first is as dependents_set_aside(). */
extern List *libpq_set_aside(Engine *engine, const FarRelation *relation, const Bitmapset *columns,
							 int kinds);
extern List *libpq_set_unique_keys_aside(Engine *engine, const FarRelation *table,
										 const Bitmapset *columns);
extern List *libpq_set_self_references_aside(Engine *engine, const FarRelation *table);
extern List *libpq_set_references_aside(Engine *engine, const RelationName *name,
										bool outside_ones_too);
extern void libpq_restore(Engine *engine, const Dependent *dependent, const char *query);
extern void libpq_restore_placeholder(Engine *engine, const Dependent *view);
extern List *libpq_drop(Engine *engine, const RelationName *name);

/* The statements that gave a relation its columns' properties, and perhaps its other parts. */
extern List *libpq_statements_of(Engine *engine, const FarRelation *relation, bool with_parts);

/* As postgres_replace(). */
extern List *libpq_replace(Engine *engine, const RelationName *relation, RelationKind kind,
						   TransactionBody create, void *arg);

/* Runs a body that drops the columns, and adds those again that are not gone. Returns readers. */
extern List *libpq_remake_columns(Engine *engine, const FarRelation *table,
								  const Bitmapset *columns, const Bitmapset *gone,
								  TransactionBody remake, void *arg);

/* Foreign keys' actions: references.c */
extern void libpq_watch_references(Engine *engine, const RelationName *name);
extern List *libpq_set_own_actions_aside(Engine *engine, const RelationName *name);

/* The key by which the source's rows update the table's, or NULL. */
extern const KeptKey *libpq_kept_key(Engine *engine, const FarRelation *table,
									 const RelationName *source);

/* Fails if a key that source lacks is referred to, as far as the role can read that. */
extern void libpq_check_references(Engine *engine, const FarRelation *table, const char *source);

/* Runs the body, and fails if a foreign key has acted, except perhaps on the project's tables. */
extern void libpq_without_cascades(Engine *engine, bool allows_projects, TransactionBody body,
								   void *arg);

/* The same for a body that writes rows by the table's kept key, which may be NULL. */
extern void libpq_write_by_key(Engine *engine, const FarRelation *table, const KeptKey *key,
							   TransactionBody body, void *arg);

/* A post-hook's statement as repeat_prepare() leaves it, or NULL if it need not run: guards.c */
extern const char *libpq_guard(Engine *engine, const char *sql, Node *tree);

/* Users' scripts: script.c */
extern QueryResult *libpq_execute(Engine *engine, const char *script, int64 row_limit);
extern void libpq_execute_outside_transaction(Engine *engine, const char *script);
extern void libpq_end_session(Engine *engine);

/* Contracts: contract.c */
typedef struct FarContract
{
	List *columns;	   /* FarColumn */
	Contract declared; /* without columns */
} FarContract;

extern FarContract *libpq_read_contract(Engine *engine, const RelationName *scratch,
										const TableSpec *spec);

/* As contract_mark(). If contract is NULL, all of the table's constraints are its contract's. */
extern void libpq_mark_contract(Engine *engine, const RelationName *table,
								const FarContract *contract);

/* These bring a table in line with a contract, which may be NULL, before and after its refill. */
extern void libpq_loosen(Engine *engine, const RelationName *table, const FarContract *contract);
extern void libpq_tighten(Engine *engine, const RelationName *table, const FarContract *contract);

/* Giving a table another's columns and rows: refill.c. The first returns the columns' readers. */
extern List *libpq_refill(Engine *engine, const FarRelation *table, const FarRelation *candidate);
extern bool libpq_would_run_out_of_columns(const FarRelation *table, const FarRelation *candidate);
extern char *libpq_column_definition(const FarColumn *column);

/* The start of an INSERT of the table's columns, to be followed by an item of FROM. */
extern char *libpq_insertion_into(const FarRelation *table);

/* Tables: table.c */
extern Candidate *libpq_create_table(Engine *engine, const TableSpec *spec);
extern void libpq_claim_constraints(Engine *engine, const TableSpec *spec);
extern List *libpq_publish(Engine *engine, Candidate *candidate);
extern int64 libpq_insert_rows(Engine *engine, const RelationName *table, const RowReader *reader);

/* Views: view.c */
extern List *libpq_create_view(Engine *engine, const TableSpec *spec);
extern List *libpq_create_materialized_view(Engine *engine, const TableSpec *spec, int64 *rows);
extern bool libpq_has_query(Engine *engine, const TableSpec *spec);
extern void libpq_refresh_materialized_view(Engine *engine, const TableSpec *spec);
extern const char *libpq_read_prototype(Engine *engine, TableSpec *spec);

/* Types: types.c */
extern TypeFacts libpq_describe_type(Engine *engine, const char *type);
extern const char *libpq_common_type(Engine *engine, const char *type, const char *other);
extern bool libpq_values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column,
							 const char *type);
extern List *libpq_change_columns(Engine *engine, const RelationName *name,
								  const ColumnChanges *changes);

/* SQL for a value of one type as a column of another would store it. */
extern const char *libpq_stored_value(Engine *engine, const char *value, const char *type,
									  const char *wanted);

/* Batches: batch.c */
extern const BatchMethods libpq_batch_methods;

/* Proving that tests pass: test_proof.c */
extern const ShortcutMethods libpq_shortcut_methods;

#endif
