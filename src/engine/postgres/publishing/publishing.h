/* Replacing a relation's contents while it keeps its identity. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_PUBLISHING_PUBLISHING_H
#define TRANSFORMER_ENGINE_POSTGRES_PUBLISHING_PUBLISHING_H

#include "nodes/bitmapset.h"

#include "engine/attachments.h"
#include "engine/postgres/changes/changes.h"

/* The statements that bring a table's constraints and indexes in line with its model. */
typedef struct TableChanges
{
	List *obsolete; /* Attachment: removed first, so the new rows need not suit them */
	List *removals;
	List *additions;
	List *references; /* foreign keys, which are added once the rows are there */
} TableChanges;

/* Tables: table.c */
extern Candidate *postgres_create_table(Engine *engine, const TableSpec *spec);
extern void postgres_claim_constraints(Engine *engine, const TableSpec *spec);
extern List *postgres_publish(Engine *engine, Candidate *candidate);

/* A new table beside the name, with the query's rows. model is as for load_create_table(). */
extern Oid postgres_load_aside(Engine *engine, const RelationName *name, Oid model,
							   const Statement *statement, Query *query, int64 *rows);

/* Relations that a project's macro has made: prototype.c */
extern const char *postgres_read_prototype(Engine *engine, TableSpec *spec);

/* The statements that made a prototype, for the relation that is named to. */
extern const char *prototype_script(const List *statements, const char *from, const char *to);

/* Drops the relation with that OID, if valid, and renames the prototype. Returns Dependents. */
extern List *prototype_replace(Engine *engine, Oid existing, Oid prototype, const char *identifier);

/* Making and filling a heap: load.c. model, if valid, lends its storage settings. */
extern Oid load_create_table(const RelationName *name, TupleDesc layout, bool is_unlogged,
							 Oid model);
extern int64 load_frozen_rows(Oid relid, const Statement *statement, Query *query, Digest *content);
extern int64 load_text_rows(Oid relid, TupleDesc columns, const RowReader *reader, Digest *content);

/* Rewrites a locked table, so that snapshots from before this transaction see its rows. */
extern void load_freeze(Oid relid);

/*
 * Columns and their places in a row: layout.c
 *
 * layout_for() gives the columns, with a gap wherever the table has or will get a dropped column.
 */
extern TupleDesc layout_for(Oid relid, TupleDesc columns);
extern bool layout_differs(Oid relid, TupleDesc layout);

/* The numbers of the columns that the layout drops, moves or retypes. */
extern Bitmapset *layout_changed_columns(Oid relid, TupleDesc layout);

/* Whether the layout needs more than adding columns at the end and dropping others. */
extern bool layout_retypes(Oid relid, TupleDesc layout);

/*
 * Alters a locked table to that layout, and calls empty on the way, which may be NULL
 * unless the layout retypes. Returns the readers of the columns that change.
 */
extern List *layout_apply(Engine *engine, Oid relid, TupleDesc layout, void (*empty)(Oid relid));

/*
 * Runs an ALTER TABLE that adds columns, or drops or retypes the named ones. Unless it
 * rewrites the table, readers go on until the commit. Returns the views and policies that read
 * them.
 */
extern List *postgres_alter_columns(Engine *engine, Oid relid, const List *columns,
									const char *statement);

/*
 * Retyping columns in the catalog: attributes.c. The table must be plain by the first function,
 * locked and empty, and nothing may depend on the columns. The caller must go on to run a
 * rewriting ALTER TYPE on an earlier column. That discards the dead rows, sees to TOAST, and
 * renews the versions by which the server tells an old value of the row type from a new one.
 */
extern bool attributes_are_plain(Oid relid);
extern void attributes_set_names(Oid relid, const Bitmapset *numbers, TupleDesc layout);
extern void attributes_set_types(Oid relid, const Bitmapset *numbers, TupleDesc layout);

/* Swapping storage: swap.c. The caller locks the target; the layouts are the same. */
extern bool swap_is_possible(Oid relid);
extern bool swap_would_be_replicated(Oid schema);
extern void swap_storage(Engine *engine, Oid target, Oid candidate);

/* Changing rows by DML: refill.c. This lets readers run. */
extern void refill_in_place(Oid target, Oid candidate);
extern bool refill_can_delete(Oid relid);

/* These empty a table, and then fill it from the candidate. The caller holds an exclusive lock. */
extern void refill_empty(Oid relid);
extern void refill_emptied(Oid target, Oid candidate);

/* load_freeze() for a table and its partitions. */
extern void refill_freeze(Oid relid);

/* Fails unless reading the refilled table gives the candidate's rows and no others. */
extern void refill_check(Engine *engine, Oid target, Oid candidate);

/* Whether the table's children hold its own rows: partitions, or a hypertable's chunks. */
extern bool refill_owns_children(Oid relid);

/*
 * cascades.c. While the body works for a node or a hook, no foreign key to a table of the project
 * changes a row outside the project: a statement that removes a referenced key fails instead.
 */
extern void cascades_confine(const Engine *engine, TransactionBody body, void *arg);

/*
 * Triggers and rules: triggers.c. This has the foreign keys to a table only check. Given an engine,
 * those from its project's tables act, and the same holds wherever they lead. Returns the tables
 * to restore before the commit.
 */
extern List *triggers_confine_actions(Oid relid, const Engine *engine);
extern void triggers_restore_actions(const List *tables);

/* Runs our own DML on a locked table, past its rules, BEFORE ROW triggers and cascades. */
extern void triggers_run_muted(Oid relid, const char *statement);

/* The names of users' triggers on a table or its children, for a message; or NULL. */
extern const char *triggers_of_users(Oid relid);

/* What hangs on a relation: attachments.c. This is the engine's remove(), without brief waits. */
extern List *attachments_remove(Oid relid, const List *attachments);
extern const AttachmentMethods postgres_attachment_methods;

/* What this backend did since it was last told to watch: witness.c */
extern void witness_watch(bool is_on);
extern bool witness_saw_creation(Oid object);
extern bool witness_saw_grant(Oid relid, Oid grantee, const char *privilege, const char *column,
							  bool is_grant_option);
extern bool witness_gives_privilege(const List *privileges, const char *privilege,
									const char *column);
extern bool witness_may_have_granted_beyond(const RelationName *name);
extern bool witness_may_have_given_access(const RelationName *name);

/* Indexes: indexes.c. An index with this prefix only saves time, and is made again when needed. */
#define EXPENDABLE_INDEX_PREFIX "transformer_"

/* An index, or a CREATE INDEX, without its name and table. */
extern IndexStmt *index_definition(Oid index);
extern IndexStmt *index_parse_definition(const char *sql);

/* Takes out of *indexes, and returns, one with that definition; or InvalidOid. */
extern Oid index_take_match(List **indexes, const IndexStmt *definition);

/* Builds on the candidate those of the indexes that it lacks. */
extern void indexes_build_twins(TableChanges *changes, const List *indexes, Oid candidate,
								bool only_unique);

/*
 * The indexes config: index_config.c. Plans the changes that it asks of the named table, which is
 * relid if that is valid. Returns the indexes that are to go, the obsolete ones included.
 */
extern List *indexes_plan(TableChanges *changes, const RelationName *name, Oid relid,
						  const Value *config);
extern bool postgres_has_indexes(Engine *engine, const RelationName *name, const Value *indexes);
extern void postgres_create_indexes(Engine *engine, const RelationName *name, const Value *indexes,
									bool drop_earlier);

/* Generated columns: generated.c. The others take the list that the first gives. */
extern List *generated_columns(Oid relid);
extern void generated_compute(const List *columns, Oid candidate);
extern void generated_detach(const List *columns, Oid relid);
extern void generated_attach(const List *columns, Oid relid);

/* Contracts and constraints: constraints.c */
typedef struct Contract
{
	TupleDesc columns;
	List *constraints;
	List *generated;
	bool is_enforced; /* it also says which columns have no default, and may be null */
} Contract;

extern Contract *contract_read(const RelationName *scratch, const TableSpec *spec);

/* Makes the statement select the contract's columns, and analyzes it with their types. */
extern Query *contract_query(const Contract *contract, Statement *statement);
extern void contract_enforce(const Contract *contract, Oid relid, bool is_candidate);

/* Notes which of a table's constraints come from its contract. */
extern void contract_mark(const Contract *contract, Oid relid);

/*
 * As indexes_plan(); contract may be NULL. If candidate is valid, its rows are
 * checked against the constraints that stay.
 */
extern List *constraints_plan(TableChanges *changes, const RelationName *name, Oid relid,
							  const Contract *contract, Oid candidate);

/* What depends on a relation: dependents.c */
typedef enum DependentKind
{
	DEPENDENT_READER = 1 << 0,	  /* views, rules, policies and triggers */
	DEPENDENT_REFERENCE = 1 << 1, /* foreign keys that point at it */
	DEPENDENT_PART = 1 << 2		  /* its indexes, constraints, defaults and statistics */
} DependentKind;

/*
 * Drops the objects of those kinds that depend on the columns, or on the whole
 * relation if there are none, and returns what it takes to make them again.
 */
extern List *dependents_set_aside(Oid relid, const Bitmapset *columns, int kinds);
extern void postgres_restore(Engine *engine, const Dependent *dependent, const char *query);
extern void postgres_restore_placeholder(Engine *engine, const Dependent *view);

/* The views among those readers, which are left in their places. */
extern List *dependents_views(Oid relid, const Bitmapset *columns);

/* Whether such a view is materialized and filled, so that restoring it runs its query. */
extern bool dependent_has_rows(const Dependent *view);

/* The statements that made a relation's constraints, indexes, policies and the like. */
extern List *dependents_statements(Oid relid);

/* The numbers of the columns that anything depends on; 0 stands for the whole relation. */
extern Bitmapset *dependents_columns(Oid relid);

/* Drops a relation, and has create make another of its name. Returns its readers. */
extern List *postgres_replace(Engine *engine, Oid relid, bool is_same_kind, TransactionBody create,
							  void *arg);
extern List *postgres_drop(Engine *engine, const RelationName *name);

/* Owner, grants, comments and the like: properties.c */
typedef struct Properties Properties;

extern Properties *properties_of_relation(Oid relid);
extern Properties *properties_take_from_columns(Oid relid, const Bitmapset *columns);
extern List *properties_column_statements(Oid relid);
extern void properties_restore(const Properties *properties, Oid relid);

/* Gives a table the statistics settings that its namesake columns have in another. */
extern void properties_lend_statistics(Oid from, Oid to);
extern List *properties_options(Oid relid); /* DefElem */
extern void postgres_comment(Engine *engine, const RelationName *name, const char *column,
							 const char *text);

/* Other roles' code in a superuser's way: trust.c */
extern void trust_check_target(Engine *engine, const RelationName *name);
extern void trust_check_dependent(Oid relid);

/* The named relation, locked against being dropped; or InvalidOid. It must be the caller's. */
extern Oid postgres_claim(const RelationName *name);

/* The grants config: grants.c. The condition is on a row of pg_class and one, "a", of its ACL. */
#define IS_DEFAULT_PRIVILEGE                                                                       \
	"EXISTS (SELECT FROM pg_default_acl, aclexplode(defaclacl) AS d"                               \
	" WHERE defaclrole = relowner AND defaclnamespace IN (0, relnamespace)"                        \
	" AND defaclobjtype = 'r' AND (d.grantee, d.privilege_type) = (a.grantee, a.privilege_type))"

/* The statements for a config. roles is NULL, or has another server's role names as its keys. */
extern List *grants_to_make(const char *relation, const Value *config, const Value *roles);
extern List *grants_to_revoke(const char *relation, const Value *config, const Value *roles,
							  const List *granted);
extern void postgres_limit_grants(Engine *engine, const RelationName *name, const Value *config);
extern void postgres_grant(Engine *engine, const RelationName *name, const Value *config);

/* Views: view_definition.c and view.c. A materialized one is defined without rows. */
typedef struct ViewShape
{
	RelationName name;
	bool is_materialized;
	List *options;
	char *tablespace;
	char *access_method;
} ViewShape;

extern ViewShape view_shape(Oid relid);
extern Statement *view_stored_query(Oid relid);

/* A query with those columns that fails when it is read, saying that the view awaits a build. */
extern Statement *view_placeholder_query(const RelationName *view, TupleDesc columns);
extern char *view_placeholder_sql(const RelationName *view, const char *select_list);
extern void view_define(const ViewShape *shape, const Statement *query, bool replace);
extern List *postgres_create_view(Engine *engine, const TableSpec *spec);
extern List *postgres_create_materialized_view(Engine *engine, const TableSpec *spec, int64 *rows);
extern bool postgres_has_query(Engine *engine, const TableSpec *spec);
extern void postgres_refresh_materialized_view(Engine *engine, const TableSpec *spec);

#endif
