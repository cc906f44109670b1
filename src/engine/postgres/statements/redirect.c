/*
 * Making queries read a candidate where they name its target.
 *
 * The name is replaced in the parse tree, since a test may spell it without ref().
 * A view, a function, a parent table or the catalogs would still show the target.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"

#include "analyze/query.h"
#include "analyze/syntax.h"
#include "engine/postgres/statements/statements.h"

/* A first build counts as none: it has the target's name. */
Candidate *
redirect_candidate(const Engine *engine)
{
	Candidate *candidate = engine->session->mode.candidate;

	if (candidate != NULL && strcmp(candidate->name.identifier, candidate->target.identifier) == 0)
		return NULL;
	return candidate;
}

static bool
names_target(const RelationName *target, const char *schema, const char *identifier)
{
	if (identifier == NULL || strcmp(identifier, target->identifier) != 0)
		return false;
	if (schema != NULL)
		return strcmp(schema, target->schema) == 0;
	return RelnameGetRelid(identifier) == backend_relation_oid(target);
}

const RelationName *
redirect_name(const Engine *engine, const RelationName *name)
{
	const Candidate *candidate = redirect_candidate(engine);

	if (candidate != NULL && names_target(&candidate->target, name->schema, name->identifier))
		return &candidate->name;
	return name;
}

static bool
may_see_target(const Query *query, Oid target)
{
	Node *utility = query->utilityStmt;

	if (query->commandType != CMD_UTILITY)
		return analysis_may_see(analyze_query(query), target);
	if (IsA(utility, CreateTableAsStmt))
		return may_see_target(castNode(Query, ((CreateTableAsStmt *) utility)->query), target);
	return !IsA(utility, VariableSetStmt);
}

static void
refuse_to_see_target(void *arg, Query *query)
{
	Candidate *candidate = arg;
	Oid target = backend_relation_oid(&candidate->target);

	if (!may_see_target(query, target))
		return;
	candidate->was_bypassed = true;
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("cannot run this query until table %s is published", backend_relation_sql(target)));
}

/* The part of a statement that only reads, or NULL. A view must not depend on a candidate. */
static Node *
reading_part(Node *statement)
{
	if (IsA(statement, CreateTableAsStmt) &&
		castNode(CreateTableAsStmt, statement)->objtype == OBJECT_TABLE)
		statement = castNode(CreateTableAsStmt, statement)->query;
	else if (IsA(statement, InsertStmt))
		statement = castNode(InsertStmt, statement)->selectStmt;
	return statement != NULL && IsA(statement, SelectStmt) ? statement : NULL;
}

void
redirect_relations(Node *query, Replacement replace, void *arg)
{
	List *ctes = syntax_find(query, T_CommonTableExpr);
	ListCell *cell;

	/* schema.table.column cannot refer to an alias, but table.column can. */
	foreach (cell, syntax_find(query, T_ColumnRef))
	{
		ColumnRef *column = lfirst(cell);
		const RangeVar *table = syntax_column_table(column);

		if (table != NULL && replace(arg, table) != NULL)
			column->fields = list_copy_tail(column->fields, list_length(column->fields) - 2);
	}

	foreach (cell, syntax_find(query, T_RangeVar))
	{
		RangeVar *table = lfirst(cell);
		const RelationName *name =
			syntax_cte_named(ctes, (Node *) table) == NULL ? replace(arg, table) : NULL;

		if (name == NULL)
			continue;
		if (table->alias == NULL)
			table->alias = makeAlias(table->relname, NIL);
		table->catalogname = name->schema != NULL ? table->catalogname : NULL;
		table->schemaname = name->schema != NULL ? pstrdup(name->schema) : NULL;
		table->relname = pstrdup(name->identifier);
	}
}

static const RelationName *
replace_target(void *arg, const RangeVar *table)
{
	const Candidate *candidate = arg;

	return names_target(&candidate->target, table->schemaname, table->relname) ? &candidate->name
																			   : NULL;
}

QueryEnvironment *
redirect_tree(void *engine, Node *tree)
{
	const PostgresEngine *postgres = engine;
	Candidate *candidate = redirect_candidate(engine);

	if (postgres->redirect != NULL)
		return postgres->redirect(engine, reading_part(tree));
	if (candidate != NULL)
		redirect_relations(reading_part(tree), replace_target, candidate);
	return NULL;
}

void
redirect_statement(Engine *engine, Statement *statement)
{
	Candidate *candidate = redirect_candidate(engine);

	statement->environment = redirect_tree(engine, statement->tree);
	if (candidate != NULL && candidate->is_under_test)
	{
		statement->check = refuse_to_see_target;
		statement->check_arg = candidate;
	}
}
