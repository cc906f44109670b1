/* Data tests as pgTAP assertions. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/secrets.h"
#include "run/caller.h"
#include "run/commands.h"
#include "run/state.h"

static void
check_pgtap(void)
{
	if (FuncnameGetCandidates(list_make1(makeString("diag")), -1, NIL, false, false, false, true) ==
		NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("transformer_tap() needs pgTAP on the search path"),
				errhint("Run CREATE EXTENSION pgtap."));
}

static const char *
diagnosis(const NodeResult *result)
{
	if (result->failing_rows == NULL)
		return result->message;
	return psprintf("%s\nFailing rows: %s", result->message, result->failing_rows);
}

/* Reports a result through pgTAP, which numbers it. A warning passes, with its diagnosis. */
static Value *
assertion(const NodeResult *result)
{
	MemoryContext caller_context = CurrentMemoryContext;
	const char *query = psprintf("SELECT ok(%s, %s::text)",
								 node_status_is_failure(result->status) ? "false" : "true",
								 quote_literal_cstr(result->node->name));
	Value *line;

	if (result->status != NODE_PASS && result->message != NULL)
		query = psprintf("%s || E'\\n' || diag(%s::text)", query,
						 quote_literal_cstr(secrets_mask(diagnosis(result))));
	SPI_connect();
	if (SPI_execute(query, false, 0) != SPI_OK_SELECT || SPI_processed != 1)
		elog(ERROR, "could not execute \"%s\"", query);
	MemoryContextSwitchTo(caller_context);
	line = value_string_or_none(SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1));
	SPI_finish();
	return line;
}

Value *
command_tap(const Value *arguments)
{
	Workspace *workspace = workspace_open("test", arguments, PROJECT_OWN);
	Bitmapset *selected = state_select(workspace, false);
	Value *lines = value_list();
	List *tests = NIL;
	List *results;
	CallerScope scope;
	ListCell *cell;

	check_pgtap();
	foreach (cell, workspace->project->nodes)
	{
		ProjectNode *node = lfirst(cell);

		if (node->type == RESOURCE_TEST && bms_is_member(node->index, selected))
			tests = lappend(tests, node);
	}
	caller_enter(&scope);
	results = materialize_tests(&workspace->build, tests);
	caller_leave(&scope);

	foreach (cell, results)
		value_append(lines, assertion(lfirst(cell)));
	return lines;
}
