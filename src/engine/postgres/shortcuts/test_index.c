/* Partial indexes of the rows that fail a test. While it passes they are empty. */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "analyze/expression.h"
#include "base/compat.h"
#include "engine/postgres/shortcuts/shortcuts.h"

#define TEST_INDEX_PREFIX "transformer_test_"
#define LABEL_LENGTH (sizeof(TEST_INDEX_PREFIX) - 1 + 8)

/* A smaller table is scanned in a few milliseconds. */
#define PAGES_WORTH_INDEXING 1000

/* The start of an index's name, which says what test it is for. */
static char *
label_of(const char *test_id)
{
	return psprintf(TEST_INDEX_PREFIX "%08x",
					hash_bytes((const unsigned char *) test_id, (int) strlen(test_id)));
}

static bool
is_null_test_of(const Node *condition, AttrNumber column)
{
	const NullTest *test = (const NullTest *) condition;

	return IsA(test, NullTest) && test->nulltesttype == IS_NULL && !test->argisrow &&
		   IsA(test->arg, Var) && ((Var *) test->arg)->varattno == column;
}

static bool
index_finds(Relation index, List *conditions)
{
	List *predicate = RelationGetIndexPredicate(index);

	if (!index->rd_index->indisvalid || index->rd_rel->relam != BTREE_AM_OID)
		return false;
	if (predicate != NIL)
		return predicate_implied_by(predicate, conditions, false) &&
			   predicate_implied_by(conditions, predicate, false);
	return is_null_test_of(llast(conditions), index->rd_index->indkey.values[0]);
}

static bool
has_index(Oid relid, List *conditions)
{
	bool is_found = false;
	ListCell *cell;

	foreach (cell, backend_relation_indexes(relid))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		is_found = is_found || index_finds(index, conditions);
		index_close(index, NoLock);
	}
	return is_found;
}

static bool
is_large_table(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	bool is_large = table->rd_rel->relkind == RELKIND_RELATION && !table->rd_rel->relhassubclass &&
					RelationGetNumberOfBlocks(table) >= PAGES_WORTH_INDEXING;

	table_close(table, NoLock);
	return is_large;
}

/* The index's key is a constant, so that no row is too wide for it. */
static IndexStmt *
index_statement(Oid relid, const char *test_id, List *conditions)
{
	RelationName table = backend_relation_name(relid);
	IndexStmt *index = makeNode(IndexStmt);
	IndexElem *key = makeNode(IndexElem);

	key->expr = makeBoolConst(true, false);
	key->indexcolname = "fails";
	index->idxname = ChooseRelationName(label_of(test_id), table.identifier, "idx",
										get_rel_namespace(relid), false);
	index->relation = backend_range_var(&table);
	index->accessMethod = "btree";
	index->indexParams = list_make1(key);
	index->whereClause = (Node *) make_ands_explicit(conditions);
	index->transformed = true;
	return index;
}

/* Waiting for a writer could take longer than the scan that the index is to save. */
static void
create_index(void *arg)
{
	IndexStmt *index = arg;

	if (ConditionalLockRelationOid(RangeVarGetRelid(index->relation, NoLock, false), ShareLock))
		backend_run_tree(index);
}

/* A condition that can fail is not indexed, since its error would make the index refuse a row. */
bool
test_index_provide(const TestShape *shape, const TestQuery *test_query)
{
	Oid relid = linitial_oid(shape->relations);
	List *conditions = shape->conditions;
	const ErrorData *error;

	if (shape->key != NIL || conditions == NIL || !expression_cannot_fail((Node *) conditions) ||
		!is_large_table(relid))
		return false;
	if (has_index(relid, conditions))
		return true;
	if (test_query->growing_table == NULL ||
		backend_relation_oid(test_query->growing_table) != relid ||
		!pg_class_ownercheck(relid, GetUserId()) || contain_mutable_functions((Node *) conditions))
		return false;

	error = transaction_try(create_index, index_statement(relid, test_query->test_id, conditions));
	if (error != NULL)
		elog(DEBUG1, "could not create an index for %s: %s", test_query->test_id, error->message);
	return has_index(relid, conditions);
}

/* A test whose condition has changed has two indexes, of which the newer stays. */
static List *
unwanted_indexes(Oid relid, const List *test_ids)
{
	List *indexes = backend_relation_indexes(relid);
	Value *wanted = value_dict();
	List *unwanted = NIL;
	ListCell *cell;

	foreach (cell, test_ids)
		dict_set(wanted, label_of(lfirst(cell)), value_none());
	for (int i = list_length(indexes) - 1; i >= 0; i--)
	{
		const char *label = pnstrdup(get_rel_name(list_nth_oid(indexes, i)), LABEL_LENGTH);

		if (dict_get(wanted, label) != NULL)
			dict_remove(wanted, label);
		else if (strncmp(label, TEST_INDEX_PREFIX, strlen(TEST_INDEX_PREFIX)) == 0)
			unwanted = lappend_oid(unwanted, list_nth_oid(indexes, i));
	}
	return unwanted;
}

static void
drop_indexes(const List *indexes)
{
	ListCell *cell;

	foreach (cell, indexes)
		backend_run("DROP INDEX %s", backend_relation_sql(lfirst_oid(cell)));
}

/* Unwanted indexes do no harm, so if the table is in use they stay until the next build. */
void
test_indexes_retire(Engine *engine, const RelationName *table, const List *test_ids)
{
	Oid relid = backend_relation_oid(table);
	List *unwanted = unwanted_indexes(relid, test_ids);

	if (unwanted != NIL && pg_class_ownercheck(relid, GetUserId()) &&
		ConditionalLockRelationOid(relid, AccessExclusiveLock))
		drop_indexes(unwanted);
}

void
test_indexes_drop(Oid relid)
{
	drop_indexes(unwanted_indexes(relid, NIL));
}

/* ALTER TYPE drops test indexes, whose conditions may not suit the new type. Tests remake them. */
void
test_indexes_give_way(const Node *statement)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) statement;
	ListCell *cell;

	if (!IsA(statement, AlterTableStmt))
		return;
	foreach (cell, alter->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_AlterColumnType)
			test_indexes_drop(RangeVarGetRelid(alter->relation, NoLock, true));
}
