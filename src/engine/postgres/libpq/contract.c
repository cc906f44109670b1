/* A contract's columns and constraints, and giving them to a table that exists. */
#include "postgres.h"

#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"
#include "engine/postgres/publishing/contract_plan.h"

typedef struct Rehearsal
{
	Engine *engine;
	const RelationName *scratch;
	const char *definitions;
	FarContract *contract;
} Rehearsal;

static List *
constraints_of(Engine *engine, const RelationName *table)
{
	return constraints_from_rows(
		libpq_read_catalog(engine, contract_constraints_query, libpq_look_up(engine, table)->oid));
}

/* Named constraints get scratch names, since the target's indexes have the real ones. */
static void
rehearse_contract(void *arg)
{
	const Rehearsal *rehearsal = arg;
	const char *sql = rehearsal->definitions;
	Value *names = value_dict();
	StringInfoData hidden;
	int copied = 0;
	int count;
	const SqlToken *tokens = sql_tokenize(sql, &count);
	ListCell *cell;

	initStringInfo(&hidden);
	for (int i = 1; i < count; i++)
	{
		const char *name;

		if (!sql_token_is(&tokens[i - 1], "constraint"))
			continue;
		name = psprintf("%.40s %d", rehearsal->scratch->identifier, i);
		dict_set_str(names, name, tokens[i].value);
		appendStringInfo(&hidden, "%.*s%s", tokens[i].start - copied, sql + copied,
						 quote_identifier(name));
		copied = tokens[i].end;
	}
	libpq_run(rehearsal->engine, "CREATE TABLE %s (%s%s)", libpq_name(rehearsal->scratch),
			  hidden.data, sql + copied);
	rehearsal->contract->columns = libpq_describe(rehearsal->engine, rehearsal->scratch);
	rehearsal->contract->declared.constraints =
		constraints_of(rehearsal->engine, rehearsal->scratch);
	foreach (cell, rehearsal->contract->declared.constraints)
	{
		TableConstraint *constraint = lfirst(cell);

		if (!constraint_is_on_column(constraint))
			constraint->name = dict_get_str(names, constraint->name);
	}
}

/* Only the server can interpret a contract, so it is made into a table and rolled back. */
FarContract *
libpq_read_contract(Engine *engine, const RelationName *scratch, const TableSpec *spec)
{
	Rehearsal rehearsal = {engine, scratch, spec->definitions, palloc0(sizeof(FarContract))};

	rehearsal.contract->declared.is_enforced = spec->has_contract;
	transaction_rehearse(rehearse_contract, &rehearsal);
	return rehearsal.contract;
}

void
libpq_mark_contract(Engine *engine, const RelationName *table, const FarContract *contract)
{
	List *existing = libpq_look_up(engine, table)->is_bare ? NIL : constraints_of(engine, table);

	libpq_run_all(engine, contract_marks(contract != NULL ? &contract->declared
														  : &(Contract){.constraints = existing},
										 existing));
}

static TableChanges
plan(Engine *engine, const RelationName *table, const FarContract *contract)
{
	TableChanges changes = {0};

	(void) contract_plan(&changes, table, contract != NULL ? &contract->declared : NULL,
						 constraints_of(engine, table));
	return changes;
}

void
libpq_loosen(Engine *engine, const RelationName *table, const FarContract *contract)
{
	libpq_run_all(engine, plan(engine, table, contract).removals);
}

void
libpq_tighten(Engine *engine, const RelationName *table, const FarContract *contract)
{
	TableChanges changes;

	if (contract == NULL || contract->declared.constraints == NIL)
		return;
	changes = plan(engine, table, contract);
	libpq_run_all(engine, list_concat(changes.additions, changes.references));
	libpq_mark_contract(engine, table, contract);
}
