/* Creates the few functions that core SQL cannot stand in for, outside the extension. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "base/schema.h"
#include "dialect/translation.h"

typedef enum NameUse
{
	NAME_FREE,
	NAME_OURS,
	NAME_TAKEN
} NameUse;

/* Another role's function is never called, whatever it says today. */
static NameUse
name_use(const char *source, Oid namespace, const char *name)
{
	CatCList *functions = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	NameUse use = NAME_FREE;

	for (int i = 0; i < functions->n_members && use != NAME_TAKEN; i++)
	{
		HeapTuple tuple = &functions->members[i]->tuple;
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(tuple);
		bool isnull;
		Datum body;

		if (function->pronamespace != namespace)
			continue;
		body = SysCacheGetAttr(PROCNAMEARGSNSP, tuple, Anum_pg_proc_prosrc, &isnull);
		if (function->proowner == GetUserId() && strcmp(TextDatumGetCString(body), source) == 0)
			use = NAME_OURS;
		else
			use = NAME_TAKEN;
	}
	ReleaseSysCacheList(functions);
	return use;
}

/* Holds the name until the transaction ends, unless another transaction does. */
static bool
reserve_name(Oid namespace, const char *name)
{
	Datum key = DirectFunctionCall1(hashname, DirectFunctionCall1(namein, CStringGetDatum(name)));
	Datum reserved =
		DirectFunctionCall2(pg_try_advisory_xact_lock_int4, Int32GetDatum(namespace), key);

	AcceptInvalidationMessages();
	return DatumGetBool(reserved);
}

static void
execute(const char *sql)
{
	MemoryContext context = CurrentMemoryContext;

	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not execute \"%s\"", sql);
	SPI_finish();
	MemoryContextSwitchTo(context);
}

/*
 * What pg_proc has for the body. An expression is stored as a tree, which
 * binds its names for good.
 */
static const char *
source_of(const Helper *helper, const char *name)
{
	if (helper->is_expression)
		return "";
	return TextDatumGetCString(
		DirectFunctionCall3Coll(replace_text, C_COLLATION_OID, CStringGetTextDatum(helper->body),
								CStringGetTextDatum("@self"), CStringGetTextDatum(name)));
}

static void
create(const Helper *helper, const char *name, const char *aggregate)
{
	const char *head = psprintf("CREATE FUNCTION %s(%s) RETURNS %s %s", name, helper->parameters,
								helper->result, helper->attributes);

	if (helper->is_expression)
		execute(psprintf("%s RETURN %s", head, helper->body));
	else
		execute(psprintf("%s LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS %s", head,
						 quote_literal_cstr(source_of(helper, name))));
	if (helper->is_transition)
		execute(psprintf(
			"CREATE AGGREGATE %s(anyelement) (SFUNC = %s, COMBINEFUNC = %s, STYPE = anyelement, PARALLEL = SAFE)",
			aggregate, name, name));
}

/*
 * Returns the qualified name of a function with this definition. Names are
 * numbered: one that another transaction is creating is passed over, since
 * waiting for it would mean waiting for that transaction's whole model.
 */
const char *
helper_require(const Helper *helper, const char *schema)
{
	Oid namespace;

	if (schema == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot translate this spelling for another PostgreSQL"),
				errdetail("It needs the helper function \"%s\".", helper->purpose));
	namespace = schema_require(schema);
	for (int number = 1;; number++)
	{
		const char *name = psprintf("transformer_%s_%d", helper->purpose, number);
		const char *qualified = quote_qualified_identifier(schema, name);
		const char *aggregate = quote_qualified_identifier(schema, psprintf("%s_of", name));
		const char *source = source_of(helper, qualified);

		CHECK_FOR_INTERRUPTS();
		if (name_use(source, namespace, name) == NAME_FREE && reserve_name(namespace, name) &&
			name_use(source, namespace, name) == NAME_FREE)
			create(helper, qualified, aggregate);
		if (name_use(source, namespace, name) == NAME_OURS)
			return helper->is_transition ? aggregate : qualified;
	}
}
