/*
 * Post-hooks on a table that already has what they make.
 *
 * A rebuild removes the hooks' work before they run. But an incremental model's
 * table keeps it, and so does any table on which something else needs it. An
 * unguarded "add primary key" would fail there, and "create index on" would add
 * an index at every build.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "analyze/syntax.h"
#include "engine/postgres/publishing/publishing.h"
#include "engine/postgres/scripts/scripts.h"

/* The newest constraint of each set with one definition, if it has more than one. */
static const char *const repeated_constraints_query =
	"SELECT (array_agg(conname ORDER BY oid DESC))[1] FROM pg_constraint"
	" WHERE conrelid = $1 AND contype IN ('c', 'f', 'u', 'x') AND conparentid = 0"
	" GROUP BY pg_get_constraintdef(oid) HAVING count(*) > 1";

static const char *const keys_query =
	"SELECT conname, contype, pg_get_constraintdef(oid) FROM pg_constraint"
	" WHERE conrelid = $1 AND contype IN ('p', 'u')";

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

static bool
names_table(const Node *statement, Oid relid)
{
	const RangeVar *named = table_named_by(statement);

	return named != NULL && RangeVarGetRelid(named, NoLock, true) == relid;
}

static bool
prepare_index(Oid relid, IndexStmt *index)
{
	List *candidates = backend_relation_indexes(relid);
	IndexStmt *definition = copyObject(index);
	Oid namesake = InvalidOid;

	if (index->idxname != NULL)
	{
		namesake = get_relname_relid(index->idxname, get_rel_namespace(relid));
		if (index->if_not_exists || !list_member_oid(candidates, namesake))
			return true;
		candidates = list_make1_oid(namesake);
	}
	definition->idxname = NULL;
	definition->relation = NULL;
	if (OidIsValid(index_take_match(&candidates, definition)))
		return false;
	if (OidIsValid(namesake))
		backend_run("DROP INDEX %s", backend_relation_sql(namesake));
	return true;
}

/*
 * Drops the index just made if it repeats another. prepare_index() misses those whose expression is
 * spelled otherwise than the server prints it.
 */
static void
finish_index(Oid relid)
{
	List *indexes = backend_relation_indexes(relid);
	Oid newest;

	if (indexes == NIL)
		return;
	newest = llast_oid(indexes);
	indexes = list_delete_last(indexes);
	if (OidIsValid(index_take_match(&indexes, index_definition(newest))))
		backend_run("DROP INDEX %s", backend_relation_sql(newest));
}

static void
drop_namesake(Oid relid, const char *sort, const char *name)
{
	const Attachment *namesake =
		name != NULL ? attachments_find(relid, sort, quote_identifier(name)) : NULL;

	if (namesake != NULL)
		backend_run("%s", namesake->removal);
}

static Constraint *
parse_constraint(const char *definition)
{
	Node *tree = statement_parse(psprintf("ALTER TABLE t ADD %s", definition))->tree;

	return (Constraint *) linitial_node(AlterTableCmd, castNode(AlterTableStmt, tree)->cmds)->def;
}

/* Returns false if the table has the key already. It stays, since other tables may refer to it. */
static bool
prepare_constraint(Oid relid, Constraint *constraint)
{
	Constraint *unnamed = copyObject(constraint);
	ListCell *cell;

	unnamed->conname = NULL;
	foreach (cell, backend_read_catalog(keys_query, relid))
	{
		char **row = lfirst(cell);
		bool is_alike = equal(parse_constraint(row[2]), unnamed);

		if (is_alike && (constraint->conname == NULL || strcmp(constraint->conname, row[0]) == 0))
			return false;
		if (is_alike && constraint->contype == CONSTR_PRIMARY)
		{
			backend_run("ALTER TABLE %s RENAME CONSTRAINT %s TO %s", backend_relation_sql(relid),
						quote_identifier(row[0]), quote_identifier(constraint->conname));
			return false;
		}
		if (constraint->contype == CONSTR_PRIMARY && row[1][0] == CONSTRAINT_PRIMARY)
			drop_namesake(relid, "constraint", row[0]);
	}
	drop_namesake(relid, "constraint", constraint->conname);
	return true;
}

static bool
prepare_alteration(Oid relid, AlterTableStmt *alter)
{
	ListCell *cell;

	foreach (cell, alter->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		/* A statement that drops a constraint itself expects to find it. */
		if (command->subtype == AT_DropConstraint)
			break;
		if (command->subtype == AT_AddConstraint &&
			!prepare_constraint(relid, castNode(Constraint, command->def)))
			alter->cmds = foreach_delete_current(alter->cmds, cell);
	}
	return alter->cmds != NIL;
}

static bool
prepare_publication(Oid relid, AlterPublicationStmt *alter)
{
	ListCell *cell;

	if (alter->action != AP_AddObjects || alter->pubobjects == NIL ||
		attachments_find(relid, "publication", quote_identifier(alter->pubname)) == NULL)
		return true;
	foreach (cell, alter->pubobjects)
	{
		const PublicationTable *table = lfirst_node(PublicationObjSpec, cell)->pubtable;

		if (table != NULL && RangeVarGetRelid(table->relation, NoLock, true) == relid)
			alter->pubobjects = foreach_delete_current(alter->pubobjects, cell);
	}
	return alter->pubobjects != NIL;
}

/* Sets if_not_exists in a call that takes it, as create_hypertable() and its policies do. */
static void
add_if_not_exists(FuncCall *call)
{
	NamedArgExpr *guard = makeNode(NamedArgExpr);
	List *names = NIL;
	ListCell *cell;

	guard->name = "if_not_exists";
	guard->arg =
		(Expr *) linitial_node(
			ResTarget, castNode(SelectStmt, statement_parse("SELECT true")->tree)->targetList)
			->val;
	guard->argnumber = guard->location = -1;
	foreach (cell, call->args)
		if (IsA(lfirst(cell), NamedArgExpr))
			names = lappend(names, lfirst_node(NamedArgExpr, cell)->name);
	if (FuncnameGetCandidates(call->funcname, list_length(call->args) + 1,
							  lappend(names, guard->name), false, true, false, true) != NULL)
		call->args = lappend(call->args, guard);
}

bool
repeat_prepare(const RelationName *table, Node *statement)
{
	Oid relid = table != NULL ? backend_relation_oid(table) : InvalidOid;
	ListCell *cell;

	if (!OidIsValid(relid) || (table_named_by(statement) != NULL && !names_table(statement, relid)))
		return true;
	switch (nodeTag(statement))
	{
		case T_IndexStmt:
			return prepare_index(relid, (IndexStmt *) statement);
		case T_AlterTableStmt:
			return prepare_alteration(relid, (AlterTableStmt *) statement);
		case T_AlterPublicationStmt:
			return prepare_publication(relid, (AlterPublicationStmt *) statement);
		case T_CreatePolicyStmt:
			drop_namesake(relid, "policy", ((CreatePolicyStmt *) statement)->policy_name);
			break;
		case T_CreateTrigStmt:
			drop_namesake(relid, "trigger", ((CreateTrigStmt *) statement)->trigname);
			break;
		case T_RuleStmt:
			((RuleStmt *) statement)->replace = true;
			break;
		case T_CreateStatsStmt:
			((CreateStatsStmt *) statement)->if_not_exists = true;
			break;
		case T_ViewStmt:
		{
			ViewStmt *view = (ViewStmt *) statement;
			Oid namesake = RangeVarGetRelid(view->view, NoLock, true);

			view->replace |= OidIsValid(namesake) &&
							 attachments_find(relid, "view", backend_relation_sql(namesake));
			break;
		}
		case T_SelectStmt:
			if (postgres_hypertable_dimensions(relid) != NIL)
				foreach (cell, syntax_find(statement, T_FuncCall))
					add_if_not_exists(lfirst(cell));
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
repeat_finish(const RelationName *table, const Node *statement)
{
	Oid relid = table != NULL ? backend_relation_oid(table) : InvalidOid;
	ListCell *cell;

	if (!OidIsValid(relid) || !names_table(statement, relid))
		return;
	if (IsA(statement, IndexStmt) && ((const IndexStmt *) statement)->idxname == NULL)
		finish_index(relid);
	if (IsA(statement, AlterTableStmt) &&
		adds_unnamed_constraint((const AlterTableStmt *) statement))
	{
		foreach (cell, backend_read_catalog(repeated_constraints_query, relid))
			drop_namesake(relid, "constraint", ((char **) lfirst(cell))[0]);
	}
}
