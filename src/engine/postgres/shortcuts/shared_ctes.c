/* Deciding whether a table's query reads a CTE's stored rows, and making it do so. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "analyze/query.h"
#include "analyze/syntax.h"
#include "engine/postgres/shortcuts/shortcuts.h"

/* In the planner's units: about a tenth of a second. */
#define COST_WORTH_SHARING 10000
#define HELD_KILOBYTES 4096

/* One CTE of a consumer's query, and the relation that may take its place. */
typedef struct Sharing
{
	Statement *consumer;
	Query *consumer_query;
	int position; /* among the consumer's CTEs */

	Statement producer;
	Query *producer_query;
	EphemeralNamedRelation stored;
	Query *reader; /* NULL unless it is safe and pays */
} Sharing;

static Statement *
select_all_from(const char *name)
{
	return statement_parse(psprintf("SELECT * FROM %s", quote_identifier(name)));
}

/* The CTE with only the earlier ones that it needs, so that it is the same for every consumer. */
static Node *
producer_tree(const List *ctes, int position)
{
	const char *name = list_nth_node(CommonTableExpr, ctes, position)->ctename;
	SelectStmt *select = castNode(SelectStmt, select_all_from(name)->tree);
	Value *needed = value_dict();
	ListCell *cell;

	dict_set(needed, name, value_none());
	select->withClause = makeNode(WithClause);
	for (int i = position; i >= 0; i--)
	{
		CommonTableExpr *cte = list_nth(ctes, i);

		if (dict_get(needed, cte->ctename) == NULL)
			continue;
		foreach (cell, syntax_find(cte->ctequery, T_RangeVar))
			dict_set(needed, lfirst_node(RangeVar, cell)->relname, value_none());
		select->withClause->ctes = lcons(cte, select->withClause->ctes);
	}
	return (Node *) select;
}

static const PlannedStmt *
plan_of(const Query *query)
{
	return pg_plan_query(analyze_query(query)->expanded, "", CURSOR_OPT_PARALLEL_OK, NULL);
}

/* An anonymous record's type is known to one process only. */
static bool
has_portable_types(TupleDesc columns)
{
	for (int i = 0; i < columns->natts; i++)
		if (get_typtype(TupleDescAttr(columns, i)->atttypid) == TYPTYPE_PSEUDO)
			return false;
	return true;
}

static Cost
cost_of_storing(const Plan *plan)
{
	double pages = plan->plan_rows * (double) (plan->plan_width + SizeofHeapTupleHeader) / BLCKSZ;

	return plan->plan_rows * cpu_tuple_cost + 2 * pages * seq_page_cost;
}

static void
substitute(Query *consumer, int position, Query *reader)
{
	list_nth_node(CommonTableExpr, consumer->cteList, position)->ctequery = (Node *) reader;
}

static Query *
reader_of(const Sharing *sharing)
{
	Statement *select = select_all_from(sharing->stored->md.name);

	select->environment = sharing->consumer->environment;
	return statement_analyze(select);
}

/*
 * Decides whether sharing pays: the consumer must be spared half of the CTE's cost, beyond that of
 * storing it, so that two consumers cover it. A filter that makes the CTE cheap lowers the saving.
 */
static void
weigh(void *arg)
{
	Sharing *sharing = arg;
	const Analysis *analysis;
	const PlannedStmt *produce;
	Query *changed = copyObject(sharing->consumer_query);
	Query *reader;
	Cost saving;

	sharing->producer_query = statement_analyze(&sharing->producer);
	analysis = analyze_query(sharing->producer_query);
	sharing->stored->md.tupdesc = analysis->columns;
	if (analysis->volatility != PROVOLATILE_IMMUTABLE || !has_portable_types(analysis->columns))
		return;
	produce = plan_of(sharing->producer_query);
	if (produce->planTree->total_cost < COST_WORTH_SHARING || produce->hasModifyingCTE ||
		produce->rowMarks != NIL)
		return;

	sharing->stored->md.enrtuples = produce->planTree->plan_rows;
	register_ENR(sharing->consumer->environment, sharing->stored);
	reader = reader_of(sharing);
	substitute(changed, sharing->position, reader);
	saving = plan_of(sharing->consumer_query)->planTree->total_cost -
			 plan_of(changed)->planTree->total_cost;
	if (saving >= produce->planTree->total_cost / 2 + cost_of_storing(produce->planTree))
		sharing->reader = reader;
}

/* If computing the whole CTE fails, the consumer keeps its own, which may not read the bad row. */
static Tuplestorestate *
attach_cte(Engine *engine, uint32 store, Statement *consumer, Query *query, int position)
{
	const List *ctes = castNode(SelectStmt, consumer->tree)->withClause->ctes;
	Sharing sharing = {consumer, query, position, *consumer};
	Tuplestorestate *rows;

	sharing.producer.tree = producer_tree(ctes, position);
	sharing.stored = palloc0(sizeof(EphemeralNamedRelationData));
	sharing.stored->md.name = psprintf("transformer shared %d", position);
	sharing.stored->md.enrtype = ENR_NAMED_TUPLESTORE;
	if (transaction_try(weigh, &sharing) != NULL || sharing.reader == NULL)
		return NULL;

	rows = tuplestore_begin_heap(false, false, Min(work_mem, HELD_KILOBYTES));
	if (!row_store_fetch(engine, store, &sharing.producer, sharing.producer_query, rows))
	{
		tuplestore_end(rows);
		return NULL;
	}
	sharing.stored->reldata = rows;
	sharing.stored->md.enrtuples = (double) tuplestore_tuple_count(rows);
	substitute(query, position, reader_of(&sharing));
	elog(DEBUG1, "reading the shared rows of %s",
		 list_nth_node(CommonTableExpr, ctes, position)->ctename);
	return rows;
}

static bool
is_shared(const SharedCtes *shared, const CommonTableExpr *cte)
{
	ListCell *cell;

	foreach (cell, shared->names)
		if (pg_strcasecmp(lfirst(cell), cte->ctename) == 0)
			return true;
	return false;
}

/* CTEs are tried last first: once one is stored, those that only it reads are not worth storing. */
List *
shared_ctes_attach(Engine *engine, const SharedCtes *shared, Statement *statement, Query *query)
{
	const WithClause *with = castNode(SelectStmt, statement->tree)->withClause;
	List *attached = NIL;

	if (shared == NULL || with == NULL || with->recursive ||
		list_length(with->ctes) != list_length(query->cteList))
		return NIL;
	statement->environment = create_queryEnv();
	for (int i = list_length(with->ctes) - 1; i >= 0; i--)
	{
		Tuplestorestate *rows;

		if (is_shared(shared, list_nth(with->ctes, i)) &&
			(rows = attach_cte(engine, shared->store, statement, query, i)) != NULL)
			attached = lappend(attached, rows);
	}
	return attached;
}

void
shared_ctes_release(const List *attached)
{
	ListCell *cell;

	foreach (cell, attached)
		tuplestore_end(lfirst(cell));
}
