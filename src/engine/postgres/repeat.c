/*
 * Post-hooks on a relation that has kept what they made last time.
 *
 * Under dbt a post-hook meets a new table, so it says "add primary key" or
 * "create index on" without a guard. Here the first would fail at the second
 * build, and the other would add an index at every build.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_publication.h"
#include "commands/policy.h"
#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "engine/postgres/publish.h"

/* The newest constraint of each set with one definition, if it has more than one. */
static const char *const repeated_constraints_query =
	"SELECT (array_agg(conname ORDER BY oid DESC))[1] FROM pg_constraint"
	" WHERE conrelid = $1 AND contype IN ('c', 'f', 'u', 'x') AND conparentid = 0"
	" GROUP BY pg_get_constraintdef(oid) HAVING count(*) > 1";

static const char *const keys_query =
	"SELECT conname, contype, pg_get_constraintdef(oid) FROM pg_constraint"
	" WHERE conrelid = $1 AND contype IN ('p', 'u')";

static const char *const dependent_views_query =
	"SELECT ev_class FROM pg_depend JOIN pg_rewrite"
	" ON (classid, objid) = ('pg_rewrite'::regclass, oid)"
	" WHERE (refclassid, refobjid) = ('pg_class'::regclass, $1)";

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

/* The rebuilt relation, if the statement makes something on it; or InvalidOid. */
static Oid
rebuilt_relation(const Engine *engine, const Node *statement)
{
	const RangeVar *named = engine->rebuilt != NULL ? table_named_by(statement) : NULL;
	Oid relid = named != NULL ? RangeVarGetRelid(named, NoLock, true) : InvalidOid;

	return OidIsValid(relid) && relid == postgres_relation_oid(engine->rebuilt) ? relid
																				: InvalidOid;
}

static bool
prepare_index(Oid relid, IndexStmt *index)
{
	List *candidates = indexes_of(relid);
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
		postgres_run("DROP INDEX %s", postgres_relation_sql(namesake));
	return true;
}

/* An expression may be spelled otherwise than the server prints it, so compare again. */
static void
finish_index(Oid relid)
{
	List *indexes = indexes_of(relid);
	Oid newest;

	if (indexes == NIL)
		return;
	newest = llast_oid(indexes);
	indexes = list_delete_last(indexes);
	if (OidIsValid(index_take_match(&indexes, index_definition(newest))))
		postgres_run("DROP INDEX %s", postgres_relation_sql(newest));
}

static void
drop_constraint(Oid relid, const char *name)
{
	postgres_run("ALTER TABLE %s DROP CONSTRAINT %s", postgres_relation_sql(relid),
				 quote_identifier(name));
}

static Constraint *
parse_constraint(const char *definition)
{
	Node *tree = statement_parse(psprintf("ALTER TABLE t ADD %s", definition))->tree;

	return (Constraint *) linitial_node(AlterTableCmd, castNode(AlterTableStmt, tree)->cmds)->def;
}

/* A key that is there stays as it is, since other tables may refer to it. */
static bool
prepare_constraint(Oid relid, Constraint *constraint)
{
	Constraint *unnamed = copyObject(constraint);
	ListCell *cell;

	unnamed->conname = NULL;
	foreach (cell, postgres_read_catalog(keys_query, relid))
	{
		char **row = lfirst(cell);

		if (equal(parse_constraint(row[2]), unnamed) &&
			(constraint->conname == NULL || strcmp(constraint->conname, row[0]) == 0))
			return false;
		if (constraint->contype == CONSTR_PRIMARY && row[1][0] == CONSTRAINT_PRIMARY)
			drop_constraint(relid, row[0]);
	}
	if (constraint->conname != NULL &&
		OidIsValid(get_relation_constraint_oid(relid, constraint->conname, true)))
		drop_constraint(relid, constraint->conname);
	return true;
}

static bool
prepare_alteration(Oid relid, AlterTableStmt *alter)
{
	ListCell *cell;

	foreach (cell, alter->cmds)
	{
		AlterTableCmd *command = lfirst(cell);

		/* What drops a constraint itself expects to find it. */
		if (command->subtype == AT_DropConstraint)
			break;
		if (command->subtype == AT_AddConstraint &&
			!prepare_constraint(relid, castNode(Constraint, command->def)))
			alter->cmds = foreach_delete_current(alter->cmds, cell);
	}
	return alter->cmds != NIL;
}

/* dbt would have dropped such a view along with the old table. */
static void
prepare_view(Oid relid, ViewStmt *view)
{
	Oid existing = RangeVarGetRelid(view->view, NoLock, true);
	ListCell *cell;

	foreach (cell, postgres_read_catalog(dependent_views_query, relid))
		view->replace |= atooid(((char **) lfirst(cell))[0]) == existing;
}

static bool
prepare_publication(Oid relid, AlterPublicationStmt *alter)
{
	ListCell *cell;

	if (alter->action != AP_AddObjects || alter->pubobjects == NIL ||
		!list_member_oid(GetRelationPublications(relid), get_publication_oid(alter->pubname, true)))
		return true;
	foreach (cell, alter->pubobjects)
	{
		const PublicationTable *table = lfirst_node(PublicationObjSpec, cell)->pubtable;

		if (table != NULL && RangeVarGetRelid(table->relation, NoLock, true) == relid)
			alter->pubobjects = foreach_delete_current(alter->pubobjects, cell);
	}
	return alter->pubobjects != NIL;
}

bool
repeat_prepare(const Engine *engine, Node *statement)
{
	Oid relid = rebuilt_relation(engine, statement);

	if (engine->rebuilt != NULL && IsA(statement, ViewStmt))
		prepare_view(postgres_relation_oid(engine->rebuilt), (ViewStmt *) statement);
	if (engine->rebuilt != NULL && IsA(statement, AlterPublicationStmt))
		return prepare_publication(postgres_relation_oid(engine->rebuilt),
								   (AlterPublicationStmt *) statement);

	if (!OidIsValid(relid))
		return true;
	if (IsA(statement, IndexStmt))
		return prepare_index(relid, (IndexStmt *) statement);
	if (IsA(statement, AlterTableStmt))
		return prepare_alteration(relid, (AlterTableStmt *) statement);

	if (IsA(statement, RuleStmt))
		((RuleStmt *) statement)->replace = true;
	else if (IsA(statement, CreateStatsStmt))
		((CreateStatsStmt *) statement)->if_not_exists = true;
	else if (IsA(statement, CreateTrigStmt))
	{
		const char *name = ((CreateTrigStmt *) statement)->trigname;

		if (OidIsValid(get_trigger_oid(relid, name, true)))
			postgres_run("DROP TRIGGER %s ON %s", quote_identifier(name),
						 postgres_relation_sql(relid));
	}
	else
	{
		const char *name = castNode(CreatePolicyStmt, statement)->policy_name;

		if (OidIsValid(get_relation_policy_oid(relid, name, true)))
			postgres_run("DROP POLICY %s ON %s", quote_identifier(name),
						 postgres_relation_sql(relid));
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
repeat_finish(const Engine *engine, const Node *statement)
{
	Oid relid = rebuilt_relation(engine, statement);
	ListCell *cell;

	if (!OidIsValid(relid))
		return;
	if (IsA(statement, IndexStmt) && ((const IndexStmt *) statement)->idxname == NULL)
		finish_index(relid);
	if (IsA(statement, AlterTableStmt) &&
		adds_unnamed_constraint((const AlterTableStmt *) statement))
	{
		foreach (cell, postgres_read_catalog(repeated_constraints_query, relid))
			drop_constraint(relid, ((char **) lfirst(cell))[0]);
	}
}
