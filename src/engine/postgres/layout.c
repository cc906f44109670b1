/*
 * Changing a table's columns to a model's, in place.
 *
 * PostgreSQL cannot put a column between others. But the rows are about to be
 * replaced, so a place in the row can be given to another column by renaming and
 * retyping it, once all that refers to it has been set aside.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "engine/postgres/publish.h"

/* The attribute numbers of the columns that change. */
typedef struct LayoutChange
{
	Bitmapset *dropped;
	Bitmapset *moved;	/* their places go to other columns */
	Bitmapset *retyped; /* includes the moved */
} LayoutChange;

typedef struct ColumnAlteration
{
	Engine *engine;
	Oid relid;
	const List *columns;
	const char *statement;
} ColumnAlteration;

TupleDesc
layout_of(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	TupleDesc layout = CreateTupleDescCopyConstr(RelationGetDescr(relation));

	relation_close(relation, NoLock);
	return layout;
}

static bool
has_same_name(Form_pg_attribute column, Form_pg_attribute other)
{
	return strcmp(NameStr(column->attname), NameStr(other->attname)) == 0;
}

bool
layout_column_is_same(Form_pg_attribute column, Form_pg_attribute other)
{
	if (column->attisdropped || other->attisdropped)
		return column->attisdropped == other->attisdropped;
	return has_same_name(column, other) && column->atttypid == other->atttypid &&
		   column->atttypmod == other->atttypmod && column->attcollation == other->attcollation;
}

static bool
stays(Form_pg_attribute column, TupleDesc columns)
{
	if (column->attisdropped || column->attgenerated)
		return false;
	for (int i = 0; i < columns->natts; i++)
	{
		if (has_same_name(column, TupleDescAttr(columns, i)))
			return true;
	}
	return false;
}

TupleDesc
layout_for(Oid relid, TupleDesc columns)
{
	TupleDesc old = layout_of(relid);
	Bitmapset *gaps = NULL;
	TupleDesc layout;
	int size;

	for (int i = 0; i < old->natts; i++)
	{
		if (!stays(TupleDescAttr(old, i), columns))
			gaps = bms_add_member(gaps, i);
	}
	size = columns->natts + bms_num_members(gaps);
	if (size > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("table %s has no room for more columns", postgres_relation_sql(relid)),
				errdetail("Its %d dropped columns count towards PostgreSQL's limit of %d.",
						  bms_num_members(gaps), MaxHeapAttributeNumber),
				errhint("Drop the table and build it again."));

	layout = CreateTemplateTupleDesc(size);
	for (int to = 0, from = 0; to < size; to++)
	{
		if (bms_is_member(to, gaps))
		{
			TupleDescCopyEntry(layout, to + 1, old, to + 1);
			TupleDescAttr(layout, to)->attisdropped = true;
		}
		else
			TupleDescCopyEntry(layout, to + 1, columns, ++from);
	}
	return layout;
}

static LayoutChange
compare_layouts(TupleDesc old, TupleDesc layout)
{
	LayoutChange change = {0};

	for (int i = 0; i < old->natts; i++)
	{
		Form_pg_attribute before = TupleDescAttr(old, i);
		Form_pg_attribute after;

		if (i >= layout->natts || (before->attisdropped && !TupleDescAttr(layout, i)->attisdropped))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("the table's columns changed while it was being rebuilt"));
		after = TupleDescAttr(layout, i);
		if (layout_column_is_same(before, after))
			continue;
		if (after->attisdropped)
			change.dropped = bms_add_member(change.dropped, i + 1);
		else
			change.retyped = bms_add_member(change.retyped, i + 1);
		if (!after->attisdropped && !has_same_name(before, after))
			change.moved = bms_add_member(change.moved, i + 1);
	}
	return change;
}

bool
layout_differs(Oid relid, TupleDesc layout)
{
	TupleDesc old = layout_of(relid);
	LayoutChange change = compare_layouts(old, layout);

	return old->natts != layout->natts || change.dropped != NULL || change.retyped != NULL;
}

bool
layout_retypes(Oid relid, TupleDesc layout)
{
	return compare_layouts(layout_of(relid), layout).retyped != NULL;
}

/* Other tables hold rows of this layout, and they are not being replaced. */
static void
check_nothing_shares_layout(Oid relid, const LayoutChange *change)
{
	Relation table = relation_open(relid, NoLock);

	find_composite_type_dependencies(table->rd_rel->reltype, table, NULL);
	if (refill_owns_children(relid) ? change->moved != NULL
									: find_inheritance_children(relid, NoLock) != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot rearrange the columns of table %s, which other tables inherit",
					   postgres_relation_sql(relid)),
				errhint("Put new columns last in the model, or alter the table yourself."));
	relation_close(table, NoLock);
}

char *
layout_type_sql(Form_pg_attribute column)
{
	char *type = format_type_with_typemod(column->atttypid, column->atttypmod);

	if (column->attcollation == get_typcollation(column->atttypid))
		return type;
	return psprintf("%s COLLATE %s", type, generate_collation_name(column->attcollation));
}

static const char *
column_sql(TupleDesc layout, int attnum)
{
	return quote_identifier(NameStr(TupleDescAttr(layout, attnum - 1)->attname));
}

static void
rename_and_retype(const char *table, TupleDesc old, TupleDesc layout, const LayoutChange *change)
{
	StringInfoData clauses;

	/* In two steps, since a new name may be another column's old one. */
	for (int n = -1; (n = bms_next_member(change->moved, n)) >= 0;)
		postgres_run("ALTER TABLE %s RENAME %s TO \"transformer moved %d\"", table,
					 column_sql(old, n), n);
	for (int n = -1; (n = bms_next_member(change->moved, n)) >= 0;)
		postgres_run("ALTER TABLE %s RENAME \"transformer moved %d\" TO %s", table, n,
					 column_sql(layout, n));

	initStringInfo(&clauses);
	for (int n = -1; (n = bms_next_member(change->retyped, n)) >= 0;)
		appendStringInfo(&clauses, "%s ALTER %s TYPE %s USING NULL", clauses.len > 0 ? "," : "",
						 column_sql(layout, n), layout_type_sql(TupleDescAttr(layout, n - 1)));
	if (clauses.len > 0)
		postgres_run("ALTER TABLE %s%s", table, clauses.data);
}

static void
append_columns(const char *table, TupleDesc layout, int first)
{
	for (int n = first; n <= layout->natts; n++)
	{
		Form_pg_attribute column = TupleDescAttr(layout, n - 1);

		if (column->attisdropped)
		{
			postgres_run("ALTER TABLE %s ADD \"transformer gap\" integer", table);
			postgres_run("ALTER TABLE %s DROP \"transformer gap\"", table);
		}
		else
			postgres_run("ALTER TABLE %s ADD %s %s", table, column_sql(layout, n),
						 layout_type_sql(column));
	}
}

List *
layout_apply(Engine *engine, Oid relid, TupleDesc layout, void (*empty)(Oid relid))
{
	const char *table = postgres_relation_sql(relid);
	TupleDesc old = layout_of(relid);
	LayoutChange change = compare_layouts(old, layout);
	Bitmapset *changed = bms_union(change.dropped, change.retyped);
	List *dependents = empty != NULL ? dependents_set_aside(relid, NULL, DEPENDENT_REFERENCE) : NIL;
	Properties *properties = NULL;
	List *parts = NIL;

	Assert(empty != NULL || change.retyped == NULL);
	if (changed != NULL)
	{
		check_nothing_shares_layout(relid, &change);
		dependents =
			list_concat(dependents, dependents_set_aside(relid, changed, DEPENDENT_READER));
	}
	if (empty != NULL)
		empty(relid);

	for (int n = -1; (n = bms_next_member(change.dropped, n)) >= 0;)
		postgres_run("ALTER TABLE %s DROP %s", table, column_sql(old, n));
	if (change.moved != NULL)
	{
		parts = dependents_set_aside(relid, change.moved, DEPENDENT_PART);
		properties = properties_take_from_columns(relid, change.moved);
	}
	rename_and_retype(table, old, layout, &change);
	append_columns(table, layout, old->natts + 1);
	if (properties != NULL)
		properties_restore(properties, relid);
	dependents_restore(engine, parts);
	return dependents;
}

static Oid
storage_of(Oid relid)
{
	Relation table = relation_open(relid, NoLock);
	Oid storage = table->rd_rel->relfilenode;

	relation_close(table, NoLock);
	return storage;
}

static void
alter_columns(void *arg)
{
	const ColumnAlteration *alteration = arg;
	List *family;
	List *storage = NIL;
	Bitmapset *columns = NULL;
	List *readers = NIL;
	ListCell *cell;

	postgres_lock(alteration->relid, AccessExclusiveLock);
	foreach (cell, alteration->columns)
		columns = bms_add_member(columns, Max(get_attnum(alteration->relid, lfirst(cell)), 0));
	columns = bms_del_member(columns, InvalidAttrNumber);
	if (!bms_is_empty(columns))
		readers = dependents_set_aside(alteration->relid, columns, DEPENDENT_READER);
	family = find_all_inheritors(alteration->relid, AccessExclusiveLock, NULL);
	foreach (cell, family)
		storage = lappend_oid(storage, storage_of(lfirst_oid(cell)));
	postgres_run("%s", alteration->statement);

	/* Older snapshots would find a table that ALTER TABLE has rewritten empty. */
	foreach (cell, family)
		if (storage_of(lfirst_oid(cell)) != list_nth_oid(storage, foreach_current_index(cell)))
			load_freeze(lfirst_oid(cell));
	dependents_restore(alteration->engine, readers);
}

void
postgres_alter_columns(Engine *engine, Oid relid, const List *columns, const char *statement)
{
	postgres_check_owner(relid);
	postgres_with_brief_waits(relid, alter_columns,
							  &(ColumnAlteration){engine, relid, columns, statement});
}
