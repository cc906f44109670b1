/*
 * Post-hooks on a table that already has what they make.
 *
 * A rebuild removes the hooks' work before they run. But an incremental model's
 * table keeps it, and so does any table on which something else needs it. An
 * unguarded "add primary key" would fail there, and "create index on" would add
 * an index at every build.
 *
 * A statement's tree is changed in place. For another server, libpq/guards.c carries that into its
 * text.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "utils/builtins.h"

#include "analyze/syntax.h"
#include "engine/postgres/batches/batches.h"
#include "engine/postgres/publishing/queries.h"
#include "engine/postgres/scripts/scripts.h"

/* The newest constraint of each set with one definition, if it has more than one. */
static const char *const repeated_constraints_query =
	"SELECT (array_agg(conname ORDER BY oid DESC))[1] FROM pg_constraint"
	" WHERE conrelid = $1 AND contype IN ('c', 'f', 'u', 'x') AND conparentid = 0"
	" GROUP BY pg_get_constraintdef(oid) HAVING count(*) > 1";

static const char *const keys_query =
	"SELECT conname, contype, pg_get_constraintdef(oid) FROM pg_constraint"
	" WHERE conrelid = $1 AND contype IN ('p', 'u')";

/* Newest first. It runs under the hook's search path, so that it spells names as the hook may. */
#define INDEXES_QUERY                                                                              \
	"SELECT relname, pg_catalog.pg_get_indexdef(indexrelid) FROM pg_catalog.pg_index"              \
	" JOIN pg_catalog.pg_class ON oid = indexrelid WHERE indrelid = %s::pg_catalog.regclass"       \
	" ORDER BY indexrelid DESC"

#define VISIBLE_RELATION_QUERY                                                                     \
	"SELECT nspname FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n"               \
	" ON n.oid = relnamespace WHERE relname = %s AND pg_catalog.pg_table_is_visible(c.oid)"

/* Gives a row if a function of that name takes the guard, after so many other arguments. */
#define GUARD "if_not_exists"
#define GUARDED_FUNCTION_QUERY                                                                     \
	"SELECT 1 FROM pg_catalog.pg_proc WHERE proname = %s AND '" GUARD                              \
	"' = ANY (proargnames[%d + 1:])"

static const RelationName *
target_of(const Engine *engine)
{
	return engine->session->mode.hook_target;
}

static char *
target_sql(const Engine *engine)
{
	return quote_qualified_identifier(target_of(engine)->schema, target_of(engine)->identifier);
}

static List *
read_catalog(Engine *engine, const char *query)
{
	return engine->methods->read_catalog(engine, query, target_of(engine));
}

/* The statement that removes the target's attachment of that sort and name; NULL if it has none. */
static const char *
removal_of(Engine *engine, const char *sort, const char *name)
{
	const char *key = psprintf("%s %s", sort, name);
	ListCell *cell;

	foreach (cell, read_catalog(engine, attachments_query))
		if (strcmp(((char **) lfirst(cell))[ATTACHED_KEY], key) == 0)
			return ((char **) lfirst(cell))[ATTACHED_REMOVAL];
	return NULL;
}

static void
drop_namesake(Engine *engine, const char *sort, const char *name)
{
	const char *removal = name != NULL ? removal_of(engine, sort, quote_identifier(name)) : NULL;

	if (removal != NULL)
		server_of(engine)->run(engine, removal);
}

static const RangeVar *
table_named_by(const Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_IndexStmt:
			return ((const IndexStmt *) statement)->relation;
		case T_AlterTableStmt:
			return ((const AlterTableStmt *) statement)->relation;
		case T_CreatePolicyStmt:
			return ((const CreatePolicyStmt *) statement)->table;
		case T_CreateTrigStmt:
			return ((const CreateTrigStmt *) statement)->relation;
		case T_CreateStatsStmt:
		{
			const Node *table = linitial(((const CreateStatsStmt *) statement)->relations);

			return IsA(table, RangeVar) ? (const RangeVar *) table : NULL;
		}
		case T_RuleStmt:
			return ((const RuleStmt *) statement)->relation;
		default:
			return NULL;
	}
}

static const Value *
ask(Engine *engine, const char *query)
{
	return server_of(engine)->run(engine, query)->rows;
}

/* The qualified name of the relation that the hook means, or "" if its search path has none. */
static const char *
resolve(Engine *engine, const RangeVar *named)
{
	const Value *schemas;

	if (named->schemaname != NULL)
		return quote_qualified_identifier(named->schemaname, named->relname);
	schemas = ask(engine, psprintf(VISIBLE_RELATION_QUERY, quote_literal_cstr(named->relname)));
	return schemas->list.count > 0
			   ? quote_qualified_identifier(value_str(result_cell(schemas, 0, 0)), named->relname)
			   : "";
}

static bool
is_target(Engine *engine, const RangeVar *named)
{
	return named != NULL && strcmp(resolve(engine, named), target_sql(engine)) == 0;
}

/* The rows of INDEXES_QUERY. */
static const Value *
list_indexes(Engine *engine)
{
	return ask(engine, psprintf(INDEXES_QUERY, quote_literal_cstr(target_sql(engine))));
}

static const char *
index_name(const Value *indexes, int row)
{
	return value_str(result_cell(indexes, row, 0));
}

static IndexStmt *
stored_definition(const Value *indexes, int row)
{
	return index_parse_definition(value_str(result_cell(indexes, row, 1)));
}

static void
drop_index(Engine *engine, const char *name)
{
	server_of(engine)->run(engine, psprintf("DROP INDEX %s", quote_qualified_identifier(
																 target_of(engine)->schema, name)));
}

static bool
prepare_index(Engine *engine, IndexStmt *index)
{
	IndexStmt *definition = copyObject(index);
	const Value *indexes;

	if (index->if_not_exists)
		return true;
	definition->idxname = NULL;
	definition->relation = NULL;
	definition->concurrent = false;
	indexes = list_indexes(engine);
	for (int i = 0; i < indexes->list.count; i++)
	{
		if (index->idxname != NULL && strcmp(index->idxname, index_name(indexes, i)) != 0)
			continue;
		if (equal(stored_definition(indexes, i), definition))
			return false;
		if (index->idxname != NULL)
			drop_index(engine, index->idxname);
	}
	return true;
}

/*
 * Drops the index just made if it repeats another. prepare_index() misses those whose expression is
 * spelled otherwise than the server prints it.
 */
static void
finish_index(Engine *engine)
{
	const Value *indexes = list_indexes(engine);

	for (int i = 1; i < indexes->list.count; i++)
		if (equal(stored_definition(indexes, i), stored_definition(indexes, 0)))
		{
			drop_index(engine, index_name(indexes, 0));
			return;
		}
}

static Constraint *
parse_constraint(const char *definition)
{
	Node *tree = statement_parse(psprintf("ALTER TABLE t ADD %s", definition))->tree;

	return (Constraint *) linitial_node(AlterTableCmd, castNode(AlterTableStmt, tree)->cmds)->def;
}

/* Returns false if the table has the key already. It stays, since other tables may refer to it. */
static bool
prepare_constraint(Engine *engine, Constraint *constraint)
{
	Constraint *unnamed = copyObject(constraint);
	ListCell *cell;

	unnamed->conname = NULL;
	foreach (cell, read_catalog(engine, keys_query))
	{
		char **row = lfirst(cell);
		bool is_alike = equal(parse_constraint(row[2]), unnamed);

		if (is_alike && (constraint->conname == NULL || strcmp(constraint->conname, row[0]) == 0))
			return false;
		if (is_alike && constraint->contype == CONSTR_PRIMARY)
		{
			server_of(engine)->run(engine, psprintf("ALTER TABLE %s RENAME CONSTRAINT %s TO %s",
													target_sql(engine), quote_identifier(row[0]),
													quote_identifier(constraint->conname)));
			return false;
		}
		if (constraint->contype == CONSTR_PRIMARY && row[1][0] == CONSTRAINT_PRIMARY)
			drop_namesake(engine, "constraint", row[0]);
	}
	drop_namesake(engine, "constraint", constraint->conname);
	return true;
}

static bool
prepare_alteration(Engine *engine, AlterTableStmt *alter)
{
	ListCell *cell;

	foreach (cell, alter->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		/* A statement that drops a constraint itself expects to find it. */
		if (command->subtype == AT_DropConstraint)
			break;
		if (command->subtype == AT_AddConstraint &&
			!prepare_constraint(engine, castNode(Constraint, command->def)))
			alter->cmds = foreach_delete_current(alter->cmds, cell);
	}
	return alter->cmds != NIL;
}

static bool
prepare_publication(Engine *engine, AlterPublicationStmt *alter)
{
	ListCell *cell;

	if (alter->action != AP_AddObjects || alter->pubobjects == NIL ||
		removal_of(engine, "publication", quote_identifier(alter->pubname)) == NULL)
		return true;
	foreach (cell, alter->pubobjects)
	{
		const PublicationTable *table = lfirst_node(PublicationObjSpec, cell)->pubtable;

		if (table != NULL && is_target(engine, table->relation))
			alter->pubobjects = foreach_delete_current(alter->pubobjects, cell);
	}
	return alter->pubobjects != NIL;
}

/* Sets if_not_exists in a call that takes it, as create_hypertable() and its policies do. */
static void
guard_call(Engine *engine, FuncCall *call)
{
	NamedArgExpr *guard;
	int positional = 0;
	ListCell *cell;

	foreach (cell, call->args)
	{
		if (!IsA(lfirst(cell), NamedArgExpr))
			positional++;
		else if (strcmp(lfirst_node(NamedArgExpr, cell)->name, GUARD) == 0)
			return;
	}
	if (call->args == NIL ||
		ask(engine, psprintf(GUARDED_FUNCTION_QUERY,
							 quote_literal_cstr(syntax_last_name(call->funcname)), positional))
				->list.count == 0)
		return;
	guard = makeNode(NamedArgExpr);
	guard->name = GUARD;
	guard->arg =
		(Expr *) linitial_node(
			ResTarget, castNode(SelectStmt, statement_parse("SELECT true")->tree)->targetList)
			->val;
	guard->argnumber = guard->location = -1;
	call->args = lappend(call->args, guard);
}

static void
prepare_query(Engine *engine, Node *query)
{
	const List *calls = syntax_find(query, T_FuncCall);
	ListCell *cell;

	if (calls == NIL || server_of(engine)->examine(engine, target_of(engine))->dimensions == NIL)
		return;
	foreach (cell, calls)
		guard_call(engine, lfirst(cell));
}

static void
prepare_view(Engine *engine, ViewStmt *view)
{
	view->replace =
		view->replace || removal_of(engine, "view", resolve(engine, view->view)) != NULL;
}

static bool
prepare_statistics(Engine *engine, CreateStatsStmt *statistics)
{
	statistics->if_not_exists = true;
	return statistics->defnames == NIL ||
		   removal_of(engine, "statistics",
					  quote_identifier(syntax_last_name(statistics->defnames))) == NULL;
}

static bool
has_target(Engine *engine)
{
	return target_of(engine) != NULL &&
		   engine->methods->relation_kind(engine, target_of(engine)) != RELATION_ABSENT;
}

bool
repeat_prepare(Engine *engine, Node *statement)
{
	if (!has_target(engine) ||
		(table_named_by(statement) != NULL && !is_target(engine, table_named_by(statement))))
		return true;
	switch (nodeTag(statement))
	{
		case T_IndexStmt:
			return prepare_index(engine, (IndexStmt *) statement);
		case T_AlterTableStmt:
			return prepare_alteration(engine, (AlterTableStmt *) statement);
		case T_AlterPublicationStmt:
			return prepare_publication(engine, (AlterPublicationStmt *) statement);
		case T_CreatePolicyStmt:
			drop_namesake(engine, "policy", ((CreatePolicyStmt *) statement)->policy_name);
			break;
		case T_CreateTrigStmt:
			drop_namesake(engine, "trigger", ((CreateTrigStmt *) statement)->trigname);
			break;
		case T_RuleStmt:
			drop_namesake(engine, "rule", ((RuleStmt *) statement)->rulename);
			break;
		case T_CreateStatsStmt:
			return prepare_statistics(engine, (CreateStatsStmt *) statement);
		case T_ViewStmt:
			prepare_view(engine, (ViewStmt *) statement);
			break;
		case T_SelectStmt:
			prepare_query(engine, statement);
			break;
		default:
			break;
	}
	return true;
}

static bool
adds_unnamed_constraint(const AlterTableStmt *alter)
{
	ListCell *cell;

	foreach (cell, alter->cmds)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype == AT_AddConstraint &&
			castNode(Constraint, command->def)->conname == NULL)
			return true;
	}
	return false;
}

void
repeat_finish(Engine *engine, const Node *statement)
{
	ListCell *cell;

	if (table_named_by(statement) == NULL || !has_target(engine) ||
		!is_target(engine, table_named_by(statement)))
		return;
	if (IsA(statement, IndexStmt) && ((const IndexStmt *) statement)->idxname == NULL)
		finish_index(engine);
	if (IsA(statement, AlterTableStmt) &&
		adds_unnamed_constraint((const AlterTableStmt *) statement))
	{
		foreach (cell, read_catalog(engine, repeated_constraints_query))
			drop_namesake(engine, "constraint", ((char **) lfirst(cell))[0]);
	}
}
