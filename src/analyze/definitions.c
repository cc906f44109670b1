/* The definitions that a query's result depends on, as text. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "rewrite/rewriteSupport.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "analyze/definitions.h"
#include "backend/snapshot.h"
#include "base/compat.h"

static void
append_attribute(StringInfo out, int cache, HeapTuple row, AttrNumber column)
{
	bool is_null;
	Datum datum = SysCacheGetAttr(cache, row, column, &is_null);

	/* It is only to be hashed, so it may stay compressed. */
	if (!is_null)
	{
		struct varlena *value = (struct varlena *) DatumGetPointer(datum);

		value = VARATT_IS_EXTERNAL(value) ? detoast_external_attr(value) : value;
		appendBinaryStringInfo(out, (char *) value, (int) VARSIZE_ANY(value));
	}
	appendStringInfoChar(out, ';');
}

void
definition_of_columns(StringInfo out, TupleDesc columns)
{
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		appendStringInfo(out, "%s %u %d %u;", NameStr(column->attname), column->atttypid,
						 column->atttypmod, column->attcollation);
	}

	/* A virtual generated column is computed as it is read. */
	for (int i = 0; columns->constr != NULL && i < columns->constr->num_defval; i++)
		if (TupleDescAttr(columns, columns->constr->defval[i].adnum - 1)->attgenerated)
			appendStringInfoString(out, columns->constr->defval[i].adbin);
}

void
definition_of_relation(StringInfo out, Relation relation)
{
	HeapTuple rule;

	if (relation->rd_rel->relkind != RELKIND_VIEW)
	{
		appendStringInfo(out, "%u %c;", RelationGetRelid(relation),
						 relation->rd_rel->relpersistence);
		definition_of_columns(out, RelationGetDescr(relation));
		return;
	}
	rule = SearchSysCache2(RULERELNAME, ObjectIdGetDatum(RelationGetRelid(relation)),
						   CStringGetDatum(ViewSelectRuleName));
	if (!HeapTupleIsValid(rule))
		elog(ERROR, "cache lookup failed for the rule of view %u", RelationGetRelid(relation));
	append_attribute(out, RULERELNAME, rule, Anum_pg_rewrite_ev_action);
	ReleaseSysCache(rule);
}

static bool
is_settled(HeapTuple row, Snapshot snapshot)
{
	return snapshot_sees_transaction(snapshot, HeapTupleHeaderGetXmin(row->t_data));
}

/* By content, since on-run-start hooks often replace a function with itself. */
bool
definitions_of_functions(StringInfo out, const Analysis *analysis, Snapshot snapshot)
{
	bool are_settled = true;
	ListCell *cell;

	foreach (cell, analysis->functions)
	{
		HeapTuple row;

		if (lfirst_oid(cell) < FirstNormalObjectId)
			continue;
		row = SearchSysCache1(PROCOID, ObjectIdGetDatum(lfirst_oid(cell)));
		if (!HeapTupleIsValid(row))
			return false;
		are_settled &= is_settled(row, snapshot);
		appendStringInfo(out, "%u %d;", lfirst_oid(cell),
						 ((Form_pg_proc) GETSTRUCT(row))->proisstrict);
		append_attribute(out, PROCOID, row, Anum_pg_proc_prosrc);
		append_attribute(out, PROCOID, row, Anum_pg_proc_probin);
		append_attribute(out, PROCOID, row, Anum_pg_proc_proconfig);
		ReleaseSysCache(row);
	}
	if (analysis->bodies != NIL)
		appendStringInfoString(out, nodeToString(analysis->bodies));
	return are_settled;
}

static bool
append_labels(StringInfo out, Oid type, Snapshot snapshot)
{
	CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
	bool are_settled = true;

	for (int i = 0; i < labels->n_members; i++)
	{
		Form_pg_enum label = (Form_pg_enum) GETSTRUCT(&labels->members[i]->tuple);

		are_settled &= is_settled(&labels->members[i]->tuple, snapshot);
		appendStringInfo(out, "%u %f %s;", label->oid, label->enumsortorder,
						 NameStr(label->enumlabel));
	}
	ReleaseSysCacheList(labels);
	return are_settled;
}

/* Returns the types that it is made of. */
static List *
append_structure(StringInfo out, Oid type)
{
	List *parts =
		list_make3_oid(get_element_type(type), get_range_subtype(type), get_multirange_range(type));
	TupleDesc columns;

	if (get_typtype(type) == TYPTYPE_DOMAIN)
		return list_make1_oid(getBaseType(type));
	if (get_typtype(type) != TYPTYPE_COMPOSITE)
		return parts;
	columns = lookup_rowtype_tupdesc_copy(type, -1);
	definition_of_columns(out, columns);
	for (int i = 0; i < columns->natts; i++)
		parts = lappend_oid(parts, TupleDescAttr(columns, i)->atttypid);
	return parts;
}

bool
definitions_of_types(StringInfo out, const Analysis *analysis, Snapshot snapshot)
{
	List *types = list_copy(analysis->types);
	bool are_settled = true;

	for (int i = 0; i < list_length(types); i++)
	{
		Oid type = list_nth_oid(types, i);

		CHECK_FOR_INTERRUPTS();
		if (type < FirstNormalObjectId)
			continue;
		are_settled &= append_labels(out, type, snapshot);
		types = list_concat_unique_oid(types, append_structure(out, type));
	}
	return are_settled;
}
