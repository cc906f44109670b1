/*
 * Keeping foreign keys from changing rows outside the project.
 *
 * Any statement may delete a referenced row: ours, a hook's, or one deep in a function. And ALTER
 * TABLE may make a key's triggers anew in the middle of a node. So the triggers are set as each
 * statement reaches the executor.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "engine/postgres/publishing/publishing.h"

/* One call of cascades_confine(). */
typedef struct Confinement
{
	struct Confinement *outer;
	const Engine *engine;
	MemoryContext memory;
	List *tables; /* whose triggers have to be put back */
} Confinement;

static Confinement *confinement = NULL;
static ExecutorStart_hook_type next_executor_start = NULL;

static bool
may_remove_keys(const PlannedStmt *statement)
{
	const Plan *plan = statement->planTree;

	if (statement->hasModifyingCTE)
		return true;
	if (statement->commandType == CMD_INSERT && IsA(plan, ModifyTable))
		return ((const ModifyTable *) plan)->onConflictAction == ONCONFLICT_UPDATE;
	return statement->commandType != CMD_SELECT;
}

/* The project's table that the relation is, or is a partition of; or InvalidOid. */
static Oid
project_table(const Engine *engine, Oid relid)
{
	List *lineage = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;
	ListCell *cell;

	foreach (cell, lcons_oid(relid, lineage))
		if (postgres_is_projects(engine, lfirst_oid(cell)))
			return lfirst_oid(cell);
	return InvalidOid;
}

static List *
written_tables(const Engine *engine, const PlannedStmt *statement)
{
	List *tables = NIL;
	ListCell *cell;

	foreach (cell, statement->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);
		Oid relid = entry->rtekind == RTE_RELATION && entry->rellockmode == RowExclusiveLock
						? project_table(engine, entry->relid)
						: InvalidOid;

		if (OidIsValid(relid))
			tables = list_append_unique_oid(tables, relid);
	}
	return tables;
}

/* A node that deletes its rows to write them again must not empty its children either. */
static void
confine_statement(const PlannedStmt *statement)
{
	const Engine *engine = confinement->engine;
	const Session *session = engine->session;
	ListCell *cell;

	if (session->relation == NULL && !session->mode.is_in_hook)
		return;
	foreach (cell, written_tables(engine, statement))
	{
		bool is_own_write = !session->mode.is_in_hook &&
							lfirst_oid(cell) == backend_relation_oid(session->relation);
		List *changed = triggers_confine_actions(lfirst_oid(cell), is_own_write ? NULL : engine);
		MemoryContext caller = MemoryContextSwitchTo(confinement->memory);

		confinement->tables = list_concat_unique_oid(confinement->tables, changed);
		MemoryContextSwitchTo(caller);
	}
}

/* A key's own action skips triggers. The statement that it follows from has been seen to. */
static void
start_executor(QueryDesc *query, int flags)
{
	if (confinement != NULL && (flags & (EXEC_FLAG_EXPLAIN_ONLY | EXEC_FLAG_SKIP_TRIGGERS)) == 0 &&
		may_remove_keys(query->plannedstmt))
		confine_statement(query->plannedstmt);
	(next_executor_start != NULL ? next_executor_start : standard_ExecutorStart)(query, flags);
}

static void
release(Confinement *released)
{
	if (released->tables == NIL)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	triggers_restore_actions(released->tables);
	PopActiveSnapshot();
	released->tables = NIL;
}

/* A procedure may commit in the middle of the body. A rollback puts the triggers back itself. */
static void
release_before_commit(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT)
		for (Confinement *open = confinement; open != NULL; open = open->outer)
			release(open);
}

static void
install_hooks(void)
{
	static bool are_installed = false;

	if (are_installed)
		return;
	RegisterXactCallback(release_before_commit, NULL);
	next_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
	are_installed = true;
}

void
cascades_confine(const Engine *engine, TransactionBody body, void *arg)
{
	Confinement own = {confinement, engine, CurrentMemoryContext};

	install_hooks();
	confinement = &own;
	PG_TRY();
	{
		body(arg);
		if (IsTransactionState())
			release(confinement);
	}
	PG_FINALLY();
	{
		confinement = own.outer;
	}
	PG_END_TRY();
}
