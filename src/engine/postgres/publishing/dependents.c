/*
 * Setting aside what depends on a relation, and making it again.
 *
 * Nothing is dropped with CASCADE. Each object is dropped by its own statement,
 * with the caller's rights, and only when we hold what it takes to restore it.
 * The exception is a view that another target made as a clone, or by deferring.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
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
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/relations.h"
#include "engine/postgres/publishing/contract_plan.h"
#include "engine/postgres/publishing/queries.h"

typedef struct DependentDefinition
{
	const char *drop;

	/* Only for a view. */
	Statement *query;
	TupleDesc columns;
	ViewShape shape;
	Properties *properties;
	bool is_populated;

	/* For any other object. */
	DependentKind kind;
	const char *create;
	List *finish;
} DependentDefinition;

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
	"  WHERE indexrelid = conindid AND contype <> 'f'),"                                           \
	" format('" ATTACHMENT_CONSTRAINT "%I', conname),"                                             \
	" obj_description(oid, 'pg_constraint') IS NOT DISTINCT FROM $$" CONTRACT_MARK "$$"            \
	"  OR strpos(conname, '" DBT_NEW_TABLE_SUFFIX "') > 0"                                         \
	" FROM pg_constraint WHERE oid = $1 AND conparentid = 0 AND contype NOT IN ('n', 't')"

const DependentClass dependent_classes[] = {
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
	 "  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'), NULL,"
	 " CASE WHEN polpermissive THEN format('" ATTACHMENT_POLICY "%I', polname) END"
	 " FROM pg_policy WHERE oid = $1"},
	{ConstraintRelationId, DEPENDENT_REFERENCE, "CONSTRAINT",
	 CONSTRAINT_QUERY " AND contype = 'f'"},
	{ConstraintRelationId, DEPENDENT_PART, "CONSTRAINT", CONSTRAINT_QUERY},
	{RelationRelationId, DEPENDENT_PART, "INDEX",
	 "SELECT indrelid, format('DROP INDEX %s', oid::regclass), "
	 " regexp_replace(pg_get_indexdef(oid), ' ON ONLY ', ' ON '), " INDEX_ROLES
	 " FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indexrelid = $1"},
	{AttrDefaultRelationId, DEPENDENT_PART, NULL,
	 "SELECT adrelid, format('ALTER TABLE %s ALTER %I DROP DEFAULT', adrelid::regclass, attname),"
	 " format('ALTER TABLE %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname,"
	 " pg_get_expr(adbin, adrelid)), NULL"
	 " FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE oid = $1"},
	{StatisticExtRelationId, DEPENDENT_PART, "STATISTICS",
	 "SELECT stxrelid, format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname),"
	 " pg_get_statisticsobjdef(oid), NULL FROM pg_statistic_ext WHERE oid = $1"},
	{0},
};

/* A search for dependents. It lists each object after all that depend on it. */
typedef struct Search
{
	ObjectAddresses *seen;
	List *found;
	bool only_looks; /* so it takes a reader's locks, and drops nothing */
} Search;

typedef struct Removal
{
	Oid relid;
	List *dependents;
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
	rows = backend_read_catalog("SELECT ev_class FROM pg_rewrite WHERE oid = $1 AND ev_type = '1'",
								object->objectId);
	return rows != NIL ? atooid(((char **) linitial(rows))[0]) : InvalidOid;
}

static DependentDefinition *
add_dependent(Search *search, const ObjectAddress *object, Oid relid)
{
	Dependent *dependent = palloc(sizeof(Dependent));

	trust_check_dependent(relid);
	*dependent = (Dependent){
		.description = getObjectDescription(object, false),
		.relation = backend_relation_name(relid),
		.is_view = object->classId == RelationRelationId && object->objectId == relid,
		.definition = palloc0(sizeof(DependentDefinition)),
	};
	search->found = lappend(search->found, dependent);
	return dependent->definition;
}

static void
save_view(Search *search, Oid relid)
{
	Relation view = relation_open(relid, NoLock);
	ObjectAddress address;
	DependentDefinition *saved;

	search_relation(search, relid, NULL, DEPENDENT_READER | DEPENDENT_PART);

	ObjectAddressSet(address, RelationRelationId, relid);
	saved = add_dependent(search, &address, relid);
	saved->drop =
		psprintf("DROP %s %s", backend_relation_keyword(relid), backend_relation_sql(relid));
	saved->query = view_stored_query(relid);
	saved->columns = backend_relation_columns(relid);
	saved->shape = view_shape(relid);
	saved->properties = properties_of_relation(relid);
	saved->is_populated = saved->shape.is_materialized && RelationIsPopulated(view);
	relation_close(view, NoLock);
}

/* The build record of a relation, whichever target's it is; or NULL. */
static const Value *
record_of(Oid relid)
{
	RelationName name = backend_relation_name(relid);

	return catalog_relation_find(
		&(TargetKey){0, ""},
		&(RelationKey){"", name.schema, name.identifier, postgres_identify(NULL, &name)});
}

static bool
are_of_one_target(const Value *record, const Value *other)
{
	return record != NULL && other != NULL &&
		   value_equals(dict_get(record, "project"), dict_get(other, "project")) &&
		   value_equals(dict_get(record, "target"), dict_get(other, "target"));
}

/* Returns false if the view is gone by then, as when another worker has replaced it. */
static bool
lock_view(Oid relid, LOCKMODE mode)
{
	LockRelationOid(relid, mode);
	return get_rel_name(relid) != NULL;
}

/* With the views that targets have built on it. The server refuses if anything else needs it. */
static void
drop_built_view(Oid relid)
{
	ObjectAddress object;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, dependencies_on(relid))
	{
		Form_pg_depend dependency = lfirst(cell);
		Oid view;

		ObjectAddressSet(object, dependency->classid, dependency->objid);
		view = view_defined_by(&object);
		if (OidIsValid(view) && view != relid && lock_view(view, AccessExclusiveLock) &&
			record_of(view) != NULL)
			drop_built_view(view);
	}
	ObjectAddressSet(object, RelationRelationId, relid);
	ereport(NOTICE, errmsg("dropping %s, which reads this target from another",
						   getObjectDescription(&object, false)));
	performDeletion(&object, DROP_RESTRICT, 0);
	CommandCounterIncrement();
}

/* A pull request's view must not hold production back, though its role could not restore it. */
static bool
is_borrower(Oid view, Oid relid)
{
	const Value *record = record_of(view);

	return dict_get_bool(dict_get(record, "objects"), "reads_state", false) &&
		   !are_of_one_target(record, record_of(relid));
}

void
dependent_read_origin(Dependent *dependent, const DependentClass *class, char **row)
{
	dependent->is_foreign_key = class->kind == DEPENDENT_REFERENCE;
	dependent->is_of_contract =
		dependent->is_foreign_key && row[DEFINITION_IS_OF_CONTRACT][0] == 't';
	if (dependent->is_foreign_key || class->catalog == PolicyRelationId)
		dependent->key = row[DEFINITION_KEY];
}

/* Saves what it takes to make the object again. Returns false if it is of none of those kinds. */
static bool
save_object(Search *search, const ObjectAddress *object, int kinds)
{
	for (const DependentClass *class = dependent_classes; class->query != NULL; class ++)
	{
		DependentDefinition *saved;
		List *rows;
		char **row;
		char *comment;

		if (class->catalog != object->classId || (class->kind & kinds) == 0 ||
			(rows = backend_read_catalog(class->query, object->objectId)) == NIL)
			continue;
		row = linitial(rows);
		saved = add_dependent(search, object, atooid(row[DEFINITION_TABLE]));
		dependent_read_origin(llast(search->found), class, row);
		saved->kind = class->kind;
		saved->drop = row[DEFINITION_DROP];
		saved->create = row[DEFINITION_CREATE];
		if (row[DEFINITION_FINISH] != NULL)
			saved->finish = list_make1(row[DEFINITION_FINISH]);
		comment = GetComment(object->objectId, object->classId, 0);
		if (comment != NULL)
			saved->finish =
				lappend(saved->finish,
						psprintf("COMMENT ON %s %s IS %s", class->keyword,
								 getObjectIdentity(object, false), quote_literal_cstr(comment)));
		return true;
	}
	return false;
}

/*
 * Fails for an object that cannot be set aside. The server would not stop us from renaming its
 * column to another. The only constraint that gets here is NOT NULL, which properties.c moves.
 */
static void
refuse_to_move(Oid relid, AttrNumber column, const ObjectAddress *user)
{
	if (user->classId != ConstraintRelationId)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot move column \"%s\" of table %s, because %s depends on it",
					   get_attname(relid, column, false), backend_relation_sql(relid),
					   getObjectDescription(user, false)),
				errhint("Put new columns last in the model."));
}

static void
visit_view(Search *search, Oid view, Oid relid)
{
	if (!lock_view(view, search->only_looks ? AccessShareLock : AccessExclusiveLock))
		return;
	if (!is_borrower(view, relid))
		save_view(search, view);
	else if (!search->only_looks)
		drop_built_view(view);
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
			visit_view(search, view, relid);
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
		((Dependent *) lfirst(cell))->changed = backend_relation_name(relid);
		callback.arg = lfirst(cell);
		error_context_stack = &callback;
		backend_run("%s", ((Dependent *) lfirst(cell))->definition->drop);
		error_context_stack = callback.previous;
	}
	return search.found;
}

List *
dependents_views(Oid relid, const Bitmapset *columns)
{
	Search search = {new_object_addresses(), NIL, .only_looks = true};
	ListCell *cell;

	search_relation(&search, relid, columns, DEPENDENT_READER);
	foreach (cell, search.found)
	{
		((Dependent *) lfirst(cell))->changed = backend_relation_name(relid);
		if (!((Dependent *) lfirst(cell))->is_view)
			search.found = foreach_delete_current(search.found, cell);
	}
	return search.found;
}

bool
dependent_has_rows(const Dependent *view)
{
	return view->definition->is_populated;
}

List *
dependents_statements(Oid relid)
{
	Search search = {new_object_addresses(), NIL};
	List *statements = NIL;
	List *foreign_keys = NIL;
	ListCell *cell;

	search_relation(&search, relid, NULL, DEPENDENT_READER | DEPENDENT_REFERENCE | DEPENDENT_PART);
	foreach (cell, search.found)
	{
		const DependentDefinition *saved = ((Dependent *) lfirst(cell))->definition;
		List **list = saved->kind == DEPENDENT_REFERENCE ? &foreign_keys : &statements;

		Assert(saved->create != NULL);
		*list = list_concat(lappend(*list, pstrdup(saved->create)), saved->finish);
	}
	return list_concat(statements, foreign_keys);
}

Bitmapset *
dependents_columns(Oid relid)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach (cell, dependencies_on(relid))
		columns = bms_add_member(columns, Max(((Form_pg_depend) lfirst(cell))->refobjsubid, 0));
	return columns;
}

/* The owner is restored before the rows, which a refresh computes with the owner's rights. */
static void
create_view(const DependentDefinition *view, const Statement *query, bool is_populated)
{
	Oid relid;

	view_define(&view->shape, query, false);
	relid = backend_relation_oid(&view->shape.name);
	properties_restore(view->properties, relid);
	if (is_populated)
		backend_run("REFRESH MATERIALIZED VIEW %s", backend_relation_sql(relid));
}

static void
create_object(void *arg)
{
	const DependentDefinition *object = arg;

	backend_run("%s", object->create);
	backend_run_all(object->finish);
}

void
postgres_restore(Engine *engine, const Dependent *dependent, const char *query)
{
	DependentDefinition *saved = dependent->definition;
	ErrorData *error = NULL;

	if (dependent->is_view)
		create_view(saved, query != NULL ? postgres_parse_query(engine, query) : saved->query,
					saved->is_populated);
	else
		error = transaction_try(create_object, saved);
	if (error == NULL)
		return;

	/* A table that this run has yet to rebuild may refer to keys that are gone. */
	if (error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION &&
		dependent_awaits_rebuild(engine, dependent))
	{
		backend_run("%s NOT VALID", saved->create);
		backend_run_all(saved->finish);
	}
	else if (saved->kind == DEPENDENT_PART &&
			 (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN ||
			  !OidIsValid(backend_relation_oid(&dependent->relation))))
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("dropping %s, because %s", dependent->description, error->message));
	else
		ReThrowError(error);
}

void
postgres_restore_placeholder(Engine *engine, const Dependent *view)
{
	create_view(view->definition,
				view_placeholder_query(&view->relation, view->definition->columns), false);
}

static void
drop_alone(Oid relid)
{
	backend_run("DROP %s %s", backend_relation_keyword(relid), backend_relation_sql(relid));
}

static bool
has_row_security(Oid relid)
{
	Relation relation = relation_open(relid, NoLock);
	bool has_it = relation->rd_rel->relrowsecurity;

	relation_close(relation, NoLock);
	return has_it;
}

static bool
columns_are_same(TupleDesc old, TupleDesc new)
{
	int matched = 0;

	for (int i = 0; i < old->natts; i++)
		if (!TupleDescAttr(old, i)->attisdropped &&
			(matched == new->natts ||
			 !column_is_same(TupleDescAttr(old, i), TupleDescAttr(new, matched++))))
			return false;
	return matched == new->natts;
}

List *
postgres_replace(Engine *engine, Oid relid, bool is_same_kind, TransactionBody create, void *arg)
{
	RelationName name = backend_relation_name(relid);
	TupleDesc columns = backend_relation_columns(relid);
	bool has_same_columns;
	Properties *properties;
	List *dependents;
	List *parts = NIL;
	ListCell *cell;

	backend_lock(relid, AccessExclusiveLock);
	if (!is_same_kind && has_row_security(relid))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replace table %s, which has row security, with a view",
					   backend_relation_sql(relid)),
				errdetail("Those who may read it would see all of its rows."),
				errhint("Drop the table yourself first."));
	dependents =
		dependents_set_aside(relid, NULL, DEPENDENT_READER | (is_same_kind ? DEPENDENT_PART : 0));
	properties = properties_of_relation(relid);
	drop_alone(relid);
	create(arg);
	properties_restore(properties, backend_relation_oid(&name));

	/* With the same columns no view needs its model's new query, so all are restored here. */
	has_same_columns =
		columns_are_same(columns, backend_relation_columns(backend_relation_oid(&name)));
	foreach (cell, dependents)
	{
		Dependent *dependent = lfirst(cell);

		if (!has_same_columns &&
			(dependent->definition->kind != DEPENDENT_PART ||
			 backend_relation_oid(&dependent->relation) != backend_relation_oid(&name)))
			continue;
		parts = lappend(parts, dependent);
		dependents = foreach_delete_current(dependents, cell);
	}
	engine_restore_all(engine, parts);
	return dependents;
}

static void
attempt_to_drop(void *arg)
{
	Removal *removal = arg;

	backend_lock(removal->relid, AccessExclusiveLock);
	removal->dependents = dependents_set_aside(removal->relid, NULL, DEPENDENT_READER);
	drop_alone(removal->relid);
}

List *
postgres_drop(Engine *engine, const RelationName *name)
{
	Removal removal = {postgres_claim(name)};

	if (OidIsValid(removal.relid))
		backend_with_brief_waits(removal.relid, attempt_to_drop, &removal);
	return removal.dependents;
}
