/* The ServerMethods for tables of this database. */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "analyze/query.h"
#include "engine/postgres/batches/batches.h"

static bool
has_children(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_RELATION &&
		   find_inheritance_children(relid, NoLock) != NIL;
}

bool
postgres_has_heirs(Oid relid)
{
	return has_children(relid) || postgres_hypertable_dimensions(relid) != NIL;
}

static List *
lookup_columns(Relation table, Relation index)
{
	List *names = NIL;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL)
		return NIL;
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		AttrNumber number = index->rd_index->indkey.values[i];

		if (number <= InvalidAttrNumber ||
			index->rd_indcollation[i] != TupleDescAttr(table->rd_att, number - 1)->attcollation)
			break;
		names = lappend(names, pstrdup(NameStr(TupleDescAttr(table->rd_att, number - 1)->attname)));
	}
	return names;
}

static TableIndex *
examine_index(Relation table, Oid indexid)
{
	Relation index = index_open(indexid, AccessShareLock);
	TableIndex *facts = palloc(sizeof(TableIndex));

	*facts = (TableIndex){
		.name = pstrdup(RelationGetRelationName(index)),
		.is_unique = index->rd_index->indisunique,
		.is_referenced = index->rd_index->indisunique && get_index_ref_constraints(indexid) != NIL,
		.has_fixed_size = true,
		.width = index->rd_att->natts,
		.columns = lookup_columns(table, index),
	};
	for (int i = 0; i < index->rd_att->natts; i++)
		facts->has_fixed_size &= TupleDescAttr(index->rd_att, i)->attlen > 0;
	index_close(index, AccessShareLock);
	return facts;
}

static TableFacts *
examine(Engine *engine, const RelationName *name)
{
	TableFacts *facts = palloc0(sizeof(TableFacts));
	Oid relid = backend_relation_oid(name);
	Relation table = OidIsValid(relid) ? try_relation_open(relid, AccessShareLock) : NULL;
	ListCell *cell;

	facts->name = *name;
	if (table == NULL)
		return facts;
	foreach (cell, RelationGetIndexList(table))
		facts->indexes = lappend(facts->indexes, examine_index(table, lfirst_oid(cell)));
	facts->dimensions = postgres_hypertable_dimensions(relid);
	facts->has_heirs = facts->dimensions != NIL || has_children(relid);
	facts->rows = Max(table->rd_rel->reltuples, 0);
	relation_close(table, AccessShareLock);
	return facts;
}

static QueryResult *
run(Engine *engine, const char *sql)
{
	return backend_fetch("%s", sql);
}

static void
lock_readers_out(Engine *engine, const RelationName *table)
{
	backend_lock(backend_relation_oid(table), AccessExclusiveLock);
}

static void
with_settings(Engine *engine, const char *const *settings, TransactionBody body, void *arg)
{
	int level = NewGUCNestLevel();

	for (; *settings != NULL; settings += 2)
		backend_set_nested(settings[0], settings[1]);
	body(arg);
	AtEOXact_GUC(true, level);
}

/* A subquery that passes analysis by itself refers to nothing around it. */
static Oid
constant_type(Engine *engine, const char *subquery)
{
	const Query *query = statement_analyze(statement_parse(subquery));

	if (list_length(query->targetList) != 1 || !query->hasAggs || query->hasSubLinks ||
		query->hasTargetSRFs || query->groupClause != NIL || query->groupingSets != NIL ||
		query->cteList != NIL || analyze_query(query)->volatility == PROVOLATILE_VOLATILE)
		return InvalidOid;
	return exprType((Node *) linitial_node(TargetEntry, query->targetList)->expr);
}

const ServerMethods postgres_server_methods = {
	.examine = examine,
	.run = run,
	.lock_readers_out = lock_readers_out,
	.with_settings = with_settings,
	.constant_type = constant_type,
};
