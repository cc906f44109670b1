/* Comparing a table's constraints with its contract's, here or over libpq. */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "utils/builtins.h"

#include "engine/postgres/publishing/contract_plan.h"

const char *const contract_constraints_query =
	"SELECT 'D', attname, format('ALTER %I SET DEFAULT %s', attname, pg_get_expr(adbin, adrelid)),"
	"  0::oid, NULL, false, false, NULL"
	" FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)"
	" WHERE adrelid = $1 AND attgenerated = ''"
	"  AND pg_get_serial_sequence(adrelid::regclass::text, attname) IS NULL"
	" UNION ALL SELECT 'N', attname, format('ALTER %I SET NOT NULL', attname), 0, NULL,"
	"  EXISTS (SELECT FROM pg_constraint"
	"   WHERE conrelid = $1 AND contype = 'p' AND attnum = ANY (conkey)), attidentity <> '', NULL"
	" FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND attnotnull"
	" UNION ALL SELECT 'I', attname, format('ALTER %I ADD GENERATED %s AS IDENTITY (START %s"
	" INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %sCYCLE)', attname,"
	"   CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, seqstart, seqincrement,"
	"   seqmin, seqmax, seqcache, CASE WHEN NOT seqcycle THEN 'NO ' END),"
	"  seqrelid, obj_description(seqrelid, 'pg_class'), false, false, 'SEQUENCE ' || seqrelid::regclass"
	" FROM pg_attribute JOIN pg_depend ON (refobjid, refobjsubid) = (attrelid, attnum)"
	"  JOIN pg_sequence ON seqrelid = objid"
	" WHERE attrelid = $1 AND deptype = 'i' AND classid = 'pg_class'::regclass"
	"  AND refclassid = classid"
	" UNION ALL (SELECT contype::text, conname, pg_get_constraintdef(oid), oid,"
	"  obj_description(oid, 'pg_constraint'), false, false,"
	"  format('CONSTRAINT %I ON %s', conname, conrelid::regclass)"
	" FROM pg_constraint WHERE conrelid = $1 AND contype IN ('c', 'f', 'p', 'u', 'x')"
	"  AND conparentid = 0 ORDER BY oid)";

List *
constraints_from_rows(const List *rows)
{
	List *constraints = NIL;
	ListCell *cell;

	foreach (cell, rows)
	{
		char **row = lfirst(cell);
		TableConstraint *constraint = palloc(sizeof(TableConstraint));

		*constraint = (TableConstraint){
			.kind = row[0][0],
			.name = row[1],
			.definition = row[2],
			.id = atooid(row[3]),
			.comment = row[4],
			.is_in_primary_key = row[5][0] == 't',
			.is_identity = row[6][0] == 't',
			.comment_target = row[7],
		};
		constraints = lappend(constraints, constraint);
	}
	return constraints;
}

char *
constraint_addition(const TableConstraint *constraint, bool with_name)
{
	if (constraint_is_on_column(constraint))
		return pstrdup(constraint->definition);
	if (constraint->name == NULL || !with_name)
		return psprintf("ADD %s", constraint->definition);
	return psprintf("ADD CONSTRAINT %s %s", quote_identifier(constraint->name),
					constraint->definition);
}

static char *
drop_clause(const TableConstraint *constraint)
{
	const char *name = quote_identifier(constraint->name);

	if (!constraint_is_on_column(constraint))
		return psprintf("DROP CONSTRAINT %s", name);
	return psprintf("ALTER %s DROP %s", name,
					constraint->kind == KIND_DEFAULT	? "DEFAULT"
					: constraint->kind == KIND_IDENTITY ? "IDENTITY"
														: "NOT NULL");
}

List *
constraints_append_alteration(List *statements, const char *table, const List *clauses)
{
	StringInfoData sql;
	ListCell *cell;

	if (clauses == NIL)
		return statements;
	initStringInfo(&sql);
	appendStringInfo(&sql, "ALTER TABLE %s", table);
	foreach (cell, clauses)
		appendStringInfo(&sql, "%s %s", foreach_current_index(cell) > 0 ? "," : "",
						 (char *) lfirst(cell));
	return lappend(statements, sql.data);
}

static bool
fulfils(const TableConstraint *existing, const TableConstraint *declared)
{
	return strcmp(existing->definition, declared->definition) == 0 &&
		   (declared->name == NULL || strcmp(existing->name, declared->name) == 0);
}

bool
contract_declares(const Contract *contract, const TableConstraint *existing)
{
	ListCell *cell;

	foreach (cell, contract != NULL ? contract->constraints : NIL)
		if (fulfils(existing, lfirst(cell)))
			return true;
	return false;
}

List *
contract_marks(const Contract *contract, const List *existing)
{
	List *statements = NIL;
	ListCell *cell;

	foreach (cell, existing)
	{
		const TableConstraint *constraint = lfirst(cell);

		if (constraint->comment_target != NULL && constraint->comment == NULL &&
			contract_declares(contract, constraint))
			statements =
				lappend(statements, psprintf("COMMENT ON %s IS %s", constraint->comment_target,
											 quote_literal_cstr(CONTRACT_MARK)));
	}
	return statements;
}

/* Whether a constraint that the contract does not declare has to be dropped. */
static bool
is_obsolete(const Contract *contract, const TableConstraint *existing)
{
	ListCell *cell;

	if (existing->kind == KIND_NOT_NULL || existing->kind == KIND_DEFAULT)
		return contract != NULL && contract->is_enforced && !existing->is_identity;
	if (existing->comment != NULL && strcmp(existing->comment, CONTRACT_MARK) == 0)
		return true;
	if (contract != NULL && contract->is_enforced && !constraint_is_on_column(existing) &&
		strstr(existing->name, DBT_NEW_TABLE_SUFFIX) != NULL)
		return true;

	foreach (cell, contract != NULL ? contract->constraints : NIL)
	{
		const TableConstraint *declared = lfirst(cell);

		if (declared->kind == KIND_IDENTITY && existing->kind == KIND_IDENTITY &&
			strcmp(declared->name, existing->name) == 0)
			return true;
		if (constraint_is_on_column(declared) || constraint_is_on_column(existing))
			continue;
		if ((declared->kind == CONSTRAINT_PRIMARY && existing->kind == CONSTRAINT_PRIMARY) ||
			(declared->name != NULL && strcmp(declared->name, existing->name) == 0) ||
			strcmp(existing->definition, psprintf("%s NOT VALID", declared->definition)) == 0)
			return true;
	}
	return false;
}

static bool
loses_primary_key(const Contract *contract, const List *existing)
{
	ListCell *cell;

	foreach (cell, existing)
	{
		const TableConstraint *constraint = lfirst(cell);

		if (constraint->kind == CONSTRAINT_PRIMARY)
			return !contract_declares(contract, constraint) && is_obsolete(contract, constraint);
	}
	return false;
}

static void
plan_additions(TableChanges *changes, const char *table, const Contract *contract,
			   const List *existing)
{
	List *additions = NIL;
	List *references = NIL;
	ListCell *cell;

	foreach (cell, contract->constraints)
	{
		const TableConstraint *declared = lfirst(cell);
		List **clauses = declared->kind == CONSTRAINT_FOREIGN ? &references : &additions;
		bool is_there = false;
		ListCell *other;

		foreach (other, existing)
			is_there |= fulfils(lfirst(other), declared);
		if (!is_there)
			*clauses = lappend(*clauses, constraint_addition(declared, true));
	}
	changes->additions = constraints_append_alteration(changes->additions, table, additions);
	changes->references = constraints_append_alteration(changes->references, table, references);
}

List *
contract_plan(TableChanges *changes, const RelationName *name, const Contract *contract,
			  const List *existing)
{
	const char *table = quote_qualified_identifier(name->schema, name->identifier);
	bool loses_key = loses_primary_key(contract, existing);
	List *dropped = NIL;
	List *removals = NIL;
	ListCell *cell;

	foreach (cell, existing)
	{
		TableConstraint *constraint = lfirst(cell);

		if (contract_declares(contract, constraint) ||
			!(constraint->is_in_primary_key ? loses_key : is_obsolete(contract, constraint)))
			continue;
		dropped = lappend(dropped, constraint);

		/* A primary key must be dropped before its columns' NOT NULL. */
		removals = constraint_is_on_column(constraint) ? lappend(removals, drop_clause(constraint))
													   : lcons(drop_clause(constraint), removals);
	}
	changes->removals = constraints_append_alteration(changes->removals, table, removals);
	if (contract != NULL)
		plan_additions(changes, table, contract, existing);
	return dropped;
}
