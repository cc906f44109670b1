/* Making queries read a candidate where they name its target. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "engine/postgres/postgres_engine.h"

/* Where one query names the target. */
typedef struct Mentions
{
	const RelationName *target;
	List *tables;	  /* RangeVar */
	bool is_shadowed; /* a CTE has the target's name */
} Mentions;

void
postgres_preview(Engine *engine, Candidate *candidate)
{
	/* A first build is made in place. */
	if (candidate != NULL && strcmp(candidate->name.identifier, candidate->target.identifier) == 0)
		candidate = NULL;
	((PostgresEngine *) engine)->preview = candidate;
}

static bool
names_target(const RelationName *target, const char *schema, const char *identifier)
{
	if (identifier == NULL || strcmp(identifier, target->identifier) != 0)
		return false;
	if (schema != NULL)
		return strcmp(schema, target->schema) == 0;
	return RelnameGetRelid(identifier) == postgres_relation_oid(target);
}

const RelationName *
preview_redirect_name(const Engine *engine, const RelationName *name)
{
	const Candidate *candidate = ((const PostgresEngine *) engine)->preview;

	if (candidate != NULL && names_target(&candidate->target, name->schema, name->identifier))
		return &candidate->name;
	return name;
}

/* schema.table.column cannot refer to an alias, but table.column can. */
static void
shorten_column(ColumnRef *column, const RelationName *target)
{
	int table = list_length(column->fields) - 2;

	if (table > 0 && names_target(target, strVal(list_nth(column->fields, table - 1)),
								  strVal(list_nth(column->fields, table))))
		column->fields = list_copy_tail(column->fields, table);
}

static bool
find_mentions(Node *node, void *context)
{
	Mentions *mentions = context;

	if (node == NULL)
		return false;
	if (IsA(node, RangeVar))
	{
		RangeVar *table = (RangeVar *) node;

		if (names_target(mentions->target, table->schemaname, table->relname))
			mentions->tables = lappend(mentions->tables, table);
	}
	else if (IsA(node, ColumnRef))
		shorten_column((ColumnRef *) node, mentions->target);
	else if (IsA(node, CommonTableExpr))
		mentions->is_shadowed |=
			strcmp(((CommonTableExpr *) node)->ctename, mentions->target->identifier) == 0;
	return raw_expression_tree_walker(node, find_mentions, context);
}

/* The part of a statement that only reads, or NULL. A view must not come to depend on a candidate.
 */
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
preview_redirect_reads(const Engine *engine, Statement *statement)
{
	Candidate *candidate = ((const PostgresEngine *) engine)->preview;
	Mentions mentions = {0};
	ListCell *cell;

	if (candidate == NULL)
		return;
	mentions.target = &candidate->target;
	find_mentions(reading_part(statement->tree), &mentions);
	if (candidate->is_under_test)
		statement->tested = candidate;

	foreach (cell, mentions.tables)
	{
		RangeVar *table = lfirst(cell);

		if (table->schemaname == NULL && mentions.is_shadowed)
			continue;
		if (table->alias == NULL)
			table->alias = makeAlias(table->relname, NIL);
		table->schemaname = pstrdup(candidate->name.schema);
		table->relname = pstrdup(candidate->name.identifier);
	}
}
