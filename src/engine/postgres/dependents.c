/*
 * Setting aside what depends on a relation, and making it again.
 *
 * Nothing is dropped with CASCADE. Each object is dropped by its own statement,
 * with the caller's rights, and only when we hold what it takes to restore it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/publish.h"

/* What the queries of dependent_classes give; they give no row for an object of another kind. */
enum
{
	DEFINITION_TABLE,
	DEFINITION_DROP,
	DEFINITION_CREATE,
	DEFINITION_FINISH /* a further statement, or NULL */
};

typedef struct DependentClass
{
	Oid catalog;
	DependentKind kind;
	const char *keyword; /* in COMMENT ON */
	const char *query;
} DependentClass;

typedef struct Dependent
{
	ObjectAddress address;
	const char *description;
	RelationName relation; /* the view itself, or the table that the object is on */
	RelationName changed;  /* the relation that it was set aside for */
	const char *drop;

	/* Of a view. */
	Statement *query;
	TupleDesc columns;
	ViewShape shape;
	Properties *properties;
	bool is_populated;

	/* Of anything else. */
	DependentKind kind;
	const char *create;
	List *finish;
} Dependent;

#define FIRING_MODE(column)                                                                        \
	"CASE " column                                                                                 \
	" WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END"

#define INDEX_ROLES                                                                                \
	"'ALTER TABLE ' || indrelid::regclass || ' ' || nullif(concat_ws(', ',"                        \
	" CASE WHEN indisclustered THEN format('CLUSTER ON %I', relname) END,"                         \
	" CASE WHEN indisreplident THEN format('REPLICA IDENTITY USING INDEX %I', relname) END), '')"

#define CONSTRAINT_QUERY                                                                           \
	"SELECT conrelid, format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),"   \
	" format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,"                  \
	" pg_get_constraintdef(oid)),"                                                                 \
	" (SELECT " INDEX_ROLES " FROM pg_index JOIN pg_class ON oid = indexrelid"                     \
	"  WHERE indexrelid = conindid AND contype <> 'f')"                                            \
	" FROM pg_constraint WHERE oid = $1 AND conparentid = 0 AND contype NOT IN ('n', 't')"

static const DependentClass dependent_classes[] = {
	{RewriteRelationId, DEPENDENT_READER, "RULE",
	 "SELECT ev_class, format('DROP RULE %I ON %s', rulename, ev_class::regclass),"
	 " pg_get_ruledef(oid),"
	 " CASE WHEN ev_enabled <> 'O' THEN"
	 "  format('ALTER TABLE %s %s RULE %I', ev_class::regclass, " FIRING_MODE(
		 "ev_enabled") ", rulename) END"
					   " FROM pg_rewrite WHERE oid = $1"},
	{TriggerRelationId, DEPENDENT_READER, "TRIGGER",
	 "SELECT tgrelid, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass),"
	 " pg_get_triggerdef(oid),"
	 " CASE WHEN tgenabled <> 'O' THEN"
	 "  format('ALTER TABLE %s %s TRIGGER %I', tgrelid::regclass, " FIRING_MODE(
		 "tgenabled") ", tgname) END"
					  " FROM pg_trigger WHERE oid = $1 AND NOT tgisinternal AND tgparentid = 0"},
	{PolicyRelationId, DEPENDENT_READER, "POLICY",
	 "SELECT polrelid, format('DROP POLICY %I ON %s', polname, polrelid::regclass),"
	 " format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s%s', polname, polrelid::regclass,"
	 "  CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,"
	 "  CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'"
	 "   WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,"
	 "  (SELECT string_agg(CASE r WHEN 0 THEN 'PUBLIC' ELSE r::regrole::text END, ', ')"
	 " FROM unnest(polroles) AS r),"
	 "  ' USING (' || pg_get_expr(polqual, polrelid) || ')',"
	 "  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'), NULL"
	 " FROM pg_policy WHERE oid = $1"},
	{ConstraintRelationId, DEPENDENT_REFERENCE, "CONSTRAINT",
	 CONSTRAINT_QUERY " AND contype = 'f'"},
	{ConstraintRelationId, DEPENDENT_PART, "CONSTRAINT", CONSTRAINT_QUERY},
	{RelationRelationId, DEPENDENT_PART, "INDEX",
	 "SELECT indrelid, format('DROP INDEX %s', oid::regclass), pg_get_indexdef(oid), " INDEX_ROLES
	 " FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indexrelid = $1"},
	{AttrDefaultRelationId, DEPENDENT_PART, NULL,
	 "SELECT adrelid, format('ALTER TABLE %s ALTER %I DROP DEFAULT', adrelid::regclass, attname),"
	 " format('ALTER TABLE %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname,"
	 " pg_get_expr(adbin, adrelid)), NULL"
	 " FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE oid = $1"},
	{StatisticExtRelationId, DEPENDENT_PART, "STATISTICS",
	 "SELECT stxrelid, format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname),"
	 " pg_get_statisticsobjdef(oid), NULL FROM pg_statistic_ext WHERE oid = $1"},
};

/* One search. It lists each object after all that depend on it. */
typedef struct Search
{
	ObjectAddresses *seen;
	List *found;
} Search;

/* One try at making an object again. */
typedef struct Restoration
{
	Engine *engine;
	const Dependent *dependent;
	bool is_own; /* the project has this view */
} Restoration;

typedef struct Removal
{
	Engine *engine;
	Oid relid;
} Removal;

static void search_relation(Search *search, Oid relid, const Bitmapset *columns, int kinds);

/* The rows of pg_depend that refer to the relation. */
static List *
dependencies_on(Oid relid)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	List *dependencies = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
		dependencies = lappend(dependencies, GETSTRUCT(heap_copytuple(row)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return dependencies;
}

/* The view that an object is the query of, or InvalidOid. */
static Oid
view_defined_by(const ObjectAddress *object)
{
	List *rows;

	if (object->classId != RewriteRelationId)
		return InvalidOid;
	rows = postgres_read_catalog("SELECT ev_class FROM pg_rewrite WHERE oid = $1 AND ev_type = '1'",
								 object->objectId);
	return rows != NIL ? atooid(((char **) linitial(rows))[0]) : InvalidOid;
}

static Dependent *
add_dependent(Search *search, const ObjectAddress *object, Oid relid)
{
	Dependent *dependent = palloc0(sizeof(Dependent));

	trust_check_dependent(relid);
	dependent->address = *object;
	dependent->description = getObjectDescription(object, false);
	dependent->relation = postgres_relation_name(relid);
	search->found = lappend(search->found, dependent);
	return dependent;
}

static void
save_view(Search *search, Oid relid)
{
	Relation view = try_relation_open(relid, AccessExclusiveLock);
	ObjectAddress address;
	Dependent *dependent;

	if (view == NULL)
		return;
	search_relation(search, relid, NULL, DEPENDENT_READER | DEPENDENT_PART);

	ObjectAddressSet(address, RelationRelationId, relid);
	dependent = add_dependent(search, &address, relid);
	dependent->drop =
		psprintf("DROP %s %s", postgres_relation_keyword(relid), postgres_relation_sql(relid));
	dependent->query = view_stored_query(relid);
	dependent->columns = layout_of(relid);
	dependent->shape = view_shape(relid);
	dependent->properties = properties_of_relation(relid);
	dependent->is_populated = dependent->shape.is_materialized && RelationIsPopulated(view);
	relation_close(view, NoLock);
}

/* Returns false if the object is of none of those kinds. */
static bool
save_object(Search *search, const ObjectAddress *object, int kinds)
{
	for (size_t i = 0; i < lengthof(dependent_classes); i++)
	{
		const DependentClass *class = &dependent_classes[i];
		Dependent *dependent;
		List *rows;
		char **row;
		char *comment;

		if (class->catalog != object->classId || (class->kind & kinds) == 0 ||
			(rows = postgres_read_catalog(class->query, object->objectId)) == NIL)
			continue;
		row = linitial(rows);
		dependent = add_dependent(search, object, atooid(row[DEFINITION_TABLE]));
		dependent->kind = class->kind;
		dependent->drop = row[DEFINITION_DROP];
		dependent->create = row[DEFINITION_CREATE];
		if (row[DEFINITION_FINISH] != NULL)
			dependent->finish = list_make1(row[DEFINITION_FINISH]);
		comment = GetComment(object->objectId, object->classId, 0);
		if (comment != NULL)
			dependent->finish =
				lappend(dependent->finish,
						psprintf("COMMENT ON %s %s IS %s", class->keyword,
								 getObjectIdentity(object, false), quote_literal_cstr(comment)));
		return true;
	}
	return false;
}

/*
 * The server refuses to drop or retype a column that is in use, but would let us
 * rename it. The only constraint to get here is NOT NULL, which is a property.
 */
static void
refuse_to_move(Oid relid, AttrNumber column, const ObjectAddress *user)
{
	if (user->classId != ConstraintRelationId)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot move column \"%s\" of table %s, because %s depends on it",
					   get_attname(relid, column, false), postgres_relation_sql(relid),
					   getObjectDescription(user, false)),
				errhint("Put new columns last in the model."));
}

static void
search_relation(Search *search, Oid relid, const Bitmapset *columns, int kinds)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, dependencies_on(relid))
	{
		Form_pg_depend dependency = lfirst(cell);
		ObjectAddress object;
		Oid view;

		ObjectAddressSet(object, dependency->classid, dependency->objid);
		if ((columns != NULL && !bms_is_member(Max(dependency->refobjsubid, 0), columns)) ||
			(kinds == DEPENDENT_REFERENCE && dependency->deptype != DEPENDENCY_NORMAL) ||
			object_address_present(&object, search->seen))
			continue;
		add_exact_object_address(&object, search->seen);

		view = (kinds & DEPENDENT_READER) != 0 ? view_defined_by(&object) : InvalidOid;
		if (OidIsValid(view) && view != relid)
			save_view(search, view);
		else if (!OidIsValid(view) && !save_object(search, &object, kinds) &&
				 kinds == DEPENDENT_PART)
			refuse_to_move(relid, dependency->refobjsubid, &object);
	}
}

static void
name_the_dependent(void *arg)
{
	errcontext("while setting aside %s", ((const Dependent *) arg)->description);
}

List *
dependents_set_aside(Oid relid, const Bitmapset *columns, int kinds)
{
	Search search = {new_object_addresses(), NIL};
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = name_the_dependent};
	ListCell *cell;

	search_relation(&search, relid, columns, kinds);
	foreach (cell, search.found)
	{
		((Dependent *) lfirst(cell))->changed = postgres_relation_name(relid);
		callback.arg = lfirst(cell);
		error_context_stack = &callback;
		postgres_run("%s", ((Dependent *) lfirst(cell))->drop);
		error_context_stack = callback.previous;
	}
	return search.found;
}

static bool
is_pending(const Restoration *restoration)
{
	const ViewOwner *owner = &restoration->engine->view_owner;

	return owner->is_pending != NULL &&
		   owner->is_pending(owner->state, &restoration->dependent->relation);
}

/* The owner is restored before the rows, which a refresh computes with the owner's rights. */
static void
create_view(const Dependent *view, const Statement *query)
{
	Oid relid;

	view_define(&view->shape, query, false);
	relid = postgres_relation_oid(&view->relation);
	properties_restore(view->properties, relid);
	if (view->is_populated)
		postgres_run("REFRESH MATERIALIZED VIEW %s", postgres_relation_sql(relid));
}

static void
restore_from_project(void *arg)
{
	Restoration *restoration = arg;
	const ViewOwner *owner = &restoration->engine->view_owner;
	const char *query;

	if (owner->current_query == NULL || restoration->dependent->query == NULL)
		return;

	/* It is the project's also if its template fails. */
	restoration->is_own = true;
	query = owner->current_query(owner->state, &restoration->dependent->relation);
	restoration->is_own = query != NULL;
	if (query == NULL)
		return;
	create_view(restoration->dependent, postgres_parse_query(restoration->engine, query));
	owner->was_redefined(owner->state, &restoration->dependent->relation);
}

/* It keeps the view's grants, comments, options and dependents until its model is built. */
static void
create_placeholder(const Dependent *view)
{
	Dependent unpopulated = *view;

	unpopulated.is_populated = false;
	create_view(&unpopulated, view_placeholder_query(&view->relation, view->columns));
}

static void
restore_as_it_was(void *arg)
{
	const Dependent *dependent = ((Restoration *) arg)->dependent;

	if (dependent->query != NULL)
		create_view(dependent, dependent->query);
	else
	{
		postgres_run("%s", dependent->create);
		postgres_run_all(dependent->finish);
	}
}

/* A lock that was not to be had says nothing about the object: the whole attempt is repeated. */
static ErrorData *
try_restoring(TransactionBody body, Restoration *restoration)
{
	ErrorData *error = transaction_try(body, restoration);

	if (error != NULL && postgres_is_lock_failure(error))
		ReThrowError(error);
	return error;
}

/* Returns whether there is a way to go on without the object as it was. */
static bool
do_without(const Restoration *restoration, const ErrorData *error)
{
	const Dependent *dependent = restoration->dependent;
	const ViewOwner *owner = &restoration->engine->view_owner;

	if (dependent->query != NULL)
	{
		ViewFate fate = owner->fate != NULL
							? owner->fate(owner->state, &dependent->relation, &dependent->changed)
							: VIEW_IS_NEEDED;

		if (fate == VIEW_IS_PENDING)
			create_placeholder(dependent);
		else if (fate == VIEW_IS_ORPHAN)
			ereport(WARNING, errcode(error->sqlerrcode),
					errmsg("dropping %s, which the project no longer builds, because %s",
						   dependent->description, error->message));
		return fate != VIEW_IS_NEEDED;
	}

	if (error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION && is_pending(restoration))
	{
		postgres_run("%s NOT VALID", dependent->create);
		postgres_run_all(dependent->finish);
		return true;
	}
	if (dependent->kind == DEPENDENT_PART &&
		(error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN ||
		 !OidIsValid(postgres_relation_oid(&dependent->relation))))
	{
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("dropping %s, because %s", dependent->description, error->message));
		return true;
	}
	return false;
}

static List *
restore(Engine *engine, const List *dependents, bool may_wait_for_column)
{
	for (int i = list_length(dependents) - 1; i >= 0; i--)
	{
		Restoration restoration = {engine, list_nth(dependents, i)};
		ErrorData *error;

		if (try_restoring(restore_from_project, &restoration) == NULL && restoration.is_own)
			continue;
		error = try_restoring(restore_as_it_was, &restoration);
		if (error != NULL && may_wait_for_column && error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN)
			return list_truncate(list_copy(dependents), i + 1);
		if (error != NULL && !do_without(&restoration, error))
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot keep %s, which depends on this relation",
						   restoration.dependent->description),
					errdetail("Making it again failed: %s.", error->message),
					restoration.is_own ? errhint("Change that model too, or build both in one run.")
									   : errhint("Change it or drop it, then build again."));
	}
	return NIL;
}

void
dependents_restore(Engine *engine, const List *dependents)
{
	restore(engine, dependents, false);
}

List *
dependents_restore_until_column(Engine *engine, const List *dependents)
{
	return restore(engine, dependents, true);
}

static void
drop_alone(Oid relid)
{
	postgres_run("DROP %s %s", postgres_relation_keyword(relid), postgres_relation_sql(relid));
}

static bool
has_row_security(Oid relid)
{
	Relation relation = relation_open(relid, NoLock);
	bool has_it = relation->rd_rel->relrowsecurity;

	relation_close(relation, NoLock);
	return has_it;
}

void
postgres_replace(Engine *engine, Oid relid, bool is_same_kind, TransactionBody create, void *arg)
{
	RelationName name = postgres_relation_name(relid);
	Properties *properties;
	List *dependents;

	postgres_lock(relid, AccessExclusiveLock);
	if (has_row_security(relid))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replace table %s, which has row security, with a view",
					   postgres_relation_sql(relid)),
				errdetail("Those who may read it would see all of its rows."),
				errhint("Drop the table yourself first."));
	dependents =
		dependents_set_aside(relid, NULL, DEPENDENT_READER | (is_same_kind ? DEPENDENT_PART : 0));
	properties = properties_of_relation(relid);
	drop_alone(relid);
	create(arg);
	properties_restore(properties, postgres_relation_oid(&name));
	dependents_restore(engine, dependents);
}

static bool
is_on(const Dependent *dependent, const RelationName *name)
{
	return strcmp(dependent->relation.schema, name->schema) == 0 &&
		   strcmp(dependent->relation.identifier, name->identifier) == 0;
}

/*
 * A materialization in dbt's style renames the old table and then drops it. The
 * project's views have followed the old one, and are made again on the new. One that
 * cannot be, because the new one is still to come, keeps its place until it is built.
 */
static void
attempt_to_drop(void *arg)
{
	const Removal *removal = arg;
	RelationName name = postgres_relation_name(removal->relid);
	List *dependents;

	postgres_lock(removal->relid, AccessExclusiveLock);
	dependents = dependents_set_aside(removal->relid, NULL, DEPENDENT_READER);
	drop_alone(removal->relid);

	for (int i = list_length(dependents) - 1; i >= 0; i--)
	{
		Dependent *dependent = list_nth(dependents, i);
		Restoration restoration = {removal->engine, dependent};
		ErrorData *error = try_restoring(restore_from_project, &restoration);

		if (restoration.is_own && error != NULL)
		{
			create_placeholder(dependent);
			if (!is_pending(&restoration))
				ereport(
					WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("%s cannot be read until it is built again", dependent->description));
		}
		else if (!restoration.is_own && !is_on(dependent, &name) &&
				 try_restoring(restore_as_it_was, &restoration) != NULL)
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot drop %s, because %s depends on it",
						   quote_qualified_identifier(name.schema, name.identifier),
						   dependent->description),
					errhint("It is not part of the project. Drop it yourself if it may go."));
	}
}

void
postgres_drop(Engine *engine, const RelationName *name)
{
	Removal removal = {engine, postgres_claim(name)};

	if (OidIsValid(removal.relid))
		postgres_with_brief_waits(removal.relid, attempt_to_drop, &removal);
}
