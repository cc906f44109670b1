/*
 * A contract's columns and constraints, and those that a table already has.
 *
 * A contract is SQL, which only the server can interpret. It is made into a table
 * that is read back and rolled back, so that its constraints are spelled exactly
 * as those of the target are.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "engine/postgres/publishing/contract_plan.h"

typedef struct Rehearsal
{
	const RelationName *scratch;
	const char *definitions;
	List *names; /* of the constraints that have one */
	Contract *contract;
} Rehearsal;

static List *
constraints_of(Oid relid)
{
	if (!OidIsValid(relid))
		return NIL;

	/* Most tables have no constraint, which the relation cache shows without a query. */
	if (backend_relation_columns(relid)->constr == NULL && backend_relation_indexes(relid) == NIL &&
		swap_is_possible(relid))
		return NIL;

	return constraints_from_rows(backend_read_catalog(contract_constraints_query, relid));
}

static char *
scratch_constraint_name(int index)
{
	return psprintf("transformer %d %d", MyProcPid, index);
}

/* Gives named constraints scratch names, since the target's indexes have the real ones. */
static void
hide_names(Rehearsal *rehearsal, const List *elements)
{
	ListCell *cell;

	foreach (cell, elements)
	{
		Constraint *constraint = lfirst(cell);

		if (IsA(lfirst(cell), ColumnDef))
			hide_names(rehearsal, lfirst_node(ColumnDef, cell)->constraints);
		else if (IsA(constraint, Constraint) && constraint->conname != NULL)
		{
			rehearsal->names = lappend(rehearsal->names, constraint->conname);
			constraint->conname = scratch_constraint_name(list_length(rehearsal->names) - 1);
		}
	}
}

static const char *
declared_name(const Rehearsal *rehearsal, const char *hidden)
{
	for (int i = 0; i < list_length(rehearsal->names); i++)
	{
		if (strcmp(hidden, scratch_constraint_name(i)) == 0)
			return list_nth(rehearsal->names, i);
	}
	return NULL;
}

static void
rehearse_contract(void *arg)
{
	Rehearsal *rehearsal = arg;
	Statement *create = statement_parse(psprintf(
		"CREATE TABLE %s (%s)",
		quote_qualified_identifier(rehearsal->scratch->schema, rehearsal->scratch->identifier),
		rehearsal->definitions));
	Oid relid;
	ListCell *cell;

	hide_names(rehearsal, castNode(CreateStmt, create->tree)->tableElts);
	statement_run(create);
	relid = backend_relation_oid(rehearsal->scratch);
	rehearsal->contract->columns = backend_relation_columns(relid);
	rehearsal->contract->constraints = constraints_of(relid);
	rehearsal->contract->generated = generated_columns(relid);

	foreach (cell, rehearsal->contract->constraints)
	{
		TableConstraint *constraint = lfirst(cell);

		if (!constraint_is_on_column(constraint))
			constraint->name = declared_name(rehearsal, constraint->name);
	}
}

Contract *
contract_read(const RelationName *scratch, const TableSpec *spec)
{
	Rehearsal rehearsal = {scratch, spec->definitions, NIL, palloc0(sizeof(Contract))};

	rehearsal.contract->is_enforced = spec->has_contract;
	transaction_rehearse(rehearse_contract, &rehearsal);
	return rehearsal.contract;
}

static Node *
select_columns(TupleDesc columns, Node *query)
{
	SelectStmt *select = makeNode(SelectStmt);
	RangeSubselect *model = makeNode(RangeSubselect);

	model->subquery = query;
	model->alias = makeAlias("model", NIL);
	select->fromClause = list_make1(model);
	for (int i = 0; i < columns->natts; i++)
	{
		ResTarget *target = makeNode(ResTarget);
		ColumnRef *column = makeNode(ColumnRef);

		column->fields = list_make1(makeString(NameStr(TupleDescAttr(columns, i)->attname)));
		column->location = target->location = -1;
		target->val = (Node *) column;
		select->targetList = lappend(select->targetList, target);
	}
	return (Node *) select;
}

Query *
contract_query(const Contract *contract, Statement *statement)
{
	Query *query;
	ListCell *cell;

	statement->tree = select_columns(contract->columns, statement->tree);
	query = statement_analyze(statement);

	/* Coerce as INSERT does, since an explicit cast would truncate a string that is too long. */
	foreach (cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);
		Form_pg_attribute column = TupleDescAttr(contract->columns, foreach_current_index(cell));
		Oid type = exprType((Node *) entry->expr);

		entry->expr = (Expr *) coerce_to_target_type(NULL, (Node *) entry->expr, type,
													 column->atttypid, column->atttypmod,
													 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
		if (entry->expr == NULL)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column \"%s\" is of type %s in the contract, but %s in the model",
						   NameStr(column->attname), format_type_be(column->atttypid),
						   format_type_be(type)));
		assign_expr_collations(NULL, (Node *) entry->expr);
	}
	return query;
}

void
contract_enforce(const Contract *contract, Oid relid, bool is_candidate)
{
	List *clauses = NIL;
	ListCell *cell;

	/* Dropping a candidate with a foreign key would lock the other table's readers out. */
	foreach (cell, contract->constraints)
	{
		const TableConstraint *constraint = lfirst(cell);

		if (!is_candidate ||
			(constraint->kind != CONSTRAINT_FOREIGN && constraint->kind != KIND_IDENTITY))
			clauses = lappend(
				clauses, constraint_addition(constraint, !is_candidate ||
															 constraint->kind == CONSTRAINT_CHECK));
	}
	backend_run_all(constraints_append_alteration(NIL, backend_relation_sql(relid), clauses));
}

static void
run_statement(void *sql)
{
	backend_run("%s", (const char *) sql);
}

static void
explain_check(void *arg)
{
	errcontext("checking the new rows against the constraints that the table already has");
}

/* Checks the new rows against the constraints, as a swap would not. Index twins check the keys. */
static void
check_candidate(Oid candidate, const List *constraints)
{
	const char *table = backend_relation_sql(candidate);
	ErrorContextCallback callback = {error_context_stack, explain_check};
	List *clauses = NIL;
	ListCell *cell;

	error_context_stack = &callback;

	foreach (cell, constraints)
	{
		const TableConstraint *constraint = lfirst(cell);
		ErrorData *error;

		if (constraint->kind == KIND_NOT_NULL &&
			get_attnum(candidate, constraint->name) != InvalidAttrNumber)
			clauses = lappend(clauses, constraint_addition(constraint, true));
		if (constraint->kind != CONSTRAINT_CHECK)
			continue;

		/* Every row is new, so a constraint that is marked NOT VALID is checked too. */
		error = transaction_try(run_statement, psprintf("ALTER TABLE %s %s", table,
														constraint_addition(constraint, true)));
		if (error == NULL)
			backend_run("ALTER TABLE %s VALIDATE CONSTRAINT %s", table,
						quote_identifier(constraint->name));
		else if (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN)
			ereport(
				WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("dropping constraint \"%s\", because %s", constraint->name, error->message));
		else
			ReThrowError(error);
	}
	backend_run_all(constraints_append_alteration(NIL, table, clauses));
	error_context_stack = callback.previous;
}

static bool
is_among(const List *attachments, const TableConstraint *constraint)
{
	const char *sort = constraint->kind == KIND_DEFAULT	   ? ATTACHMENT_DEFAULT
					   : constraint->kind == KIND_IDENTITY ? ATTACHMENT_IDENTITY
														   : ATTACHMENT_NOT_NULL;
	ListCell *cell;

	foreach (cell, attachments)
	{
		const Attachment *attachment = lfirst(cell);

		if (constraint_is_on_column(constraint)
				? attachment_is(attachment, sort) &&
					  strcmp(attachment->column, constraint->name) == 0
				: attachment->object == constraint->id)
			return true;
	}
	return false;
}

static List *
constraints_that_stay(Oid relid, const List *obsolete)
{
	List *constraints = constraints_of(relid);
	ListCell *cell;

	foreach (cell, constraints)
		if (is_among(obsolete, lfirst(cell)))
			constraints = foreach_delete_current(constraints, cell);
	return constraints;
}

List *
constraints_plan(TableChanges *changes, const RelationName *name, Oid relid,
				 const Contract *contract, Oid candidate)
{
	List *existing = constraints_that_stay(relid, changes->obsolete);
	List *dropped = contract_plan(changes, name, contract, existing);
	List *undeclared = NIL;
	List *removed_indexes = NIL;
	ListCell *cell;

	foreach (cell, existing)
	{
		TableConstraint *constraint = lfirst(cell);

		if (!list_member_ptr(dropped, constraint) && !contract_declares(contract, constraint))
			undeclared = lappend(undeclared, constraint);
		else if (list_member_ptr(dropped, constraint) && !constraint_is_on_column(constraint))
			removed_indexes = lappend_oid(removed_indexes, get_constraint_index(constraint->id));
	}
	if (OidIsValid(candidate))
		check_candidate(candidate, undeclared);
	return removed_indexes;
}

void
contract_mark(const Contract *contract, Oid relid)
{
	backend_run_all(contract_marks(contract, constraints_of(relid)));
}
