/* Digests of all that a query's result depends on, and of the relation that it went into. */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/date.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "analyze/definitions.h"
#include "backend/snapshot.h"
#include "base/compat.h"
#include "base/digest.h"
#include "engine/batch.h"
#include "engine/postgres/changes/changes.h"

/* A few milliseconds' worth, so that whether a small node is reused never hangs on the clock. */
#define PAGES_ALWAYS_COUNTED 512

/* Those that change what a built-in function or a cast gives. */
static const char *const result_settings[] = {
	"array_nulls",
	"bytea_output",
	"DateStyle",
	"extra_float_digits",
	"gin_fuzzy_search_limit",
	"IntervalStyle",
	"lc_monetary",
	"lc_numeric",
	"lc_time",
	"quote_all_identifiers",
	"TimeZone",
	"timezone_abbreviations",
	"xmlbinary",
	"xmloption",
};

static const char *const constraints_query =
	"SELECT conname FROM pg_constraint WHERE conrelid = $1"
	" UNION ALL SELECT concat(attnum, attnotnull, atthasdef) FROM pg_attribute WHERE attrelid = $1"
	" ORDER BY 1";

typedef struct Survey
{
	Engine *engine;
	const FingerprintRequest *request;
	Fingerprint result;
	bool is_over; /* there is an obstacle, or a part that differs */
	bool reads_output;
	StringInfoData part; /* the text of the one being made */
	Snapshots snapshots;
	Allowance allowance;
	Oid replaced; /* a table whose candidate's rows count instead, or InvalidOid */
	Oid candidate;
	List *planned; /* NIL, or the tables that are left after partitions are pruned */
} Survey;

void
postgres_hold_moment(Engine *engine)
{
	MemoryContext caller = MemoryContextSwitchTo(engine->session->memory);

	Assert(postgres_session(engine)->depth > 0);
	engine->session->mode.moment = snapshot_to_text(GetTransactionSnapshot());
	MemoryContextSwitchTo(caller);
}

static void
give_up(Survey *survey, const char *obstacle)
{
	if (!survey->is_over)
		survey->result.obstacle = obstacle;
	survey->is_over |= obstacle != NULL;
}

static void
end_part(Survey *survey, const char *name)
{
	const Value *previous = survey->request->previous;
	Value *digest = value_string(quick_digest(survey->part.data, survey->part.len));

	if (!survey->is_over && survey->part.len > 0)
	{
		dict_set(survey->result.parts, name, digest);
		survey->is_over = previous != NULL && !value_equals(dict_get(previous, name), digest);
	}
	resetStringInfo(&survey->part);
}

/* A transaction's number comes round again, so no fingerprint outlasts 2^31 of them. */
static void
add_surroundings(Survey *survey)
{
	appendStringInfo(&survey->part, TRANSFORMER_VERSION " %s %s " UINT64_FORMAT, census_server(),
					 GetConfigOption("server_version_num", false, false),
					 U64FromFullTransactionId(ReadNextFullTransactionId()) >> 31);
	end_part(survey, "the server");
	appendStringInfo(&survey->part, "%u %s", GetUserId(), GetUserNameFromId(GetUserId(), false));
	end_part(survey, "the role");
	for (size_t i = 0; i < lengthof(result_settings); i++)
		appendStringInfo(&survey->part, "%s\n", GetConfigOption(result_settings[i], false, false));
	end_part(survey, "a setting");
}

/* An input that was rebuilt to the same values is the same. The node's own output is not. */
static void
add_rows(Survey *survey, Relation table, const char *name, bool is_input)
{
	Reading reading = census_reading(&survey->snapshots, table);
	const Digest *content;
	Digest census;

	if (reading.time == READ_PRESENT)
		give_up(survey, psprintf("%s was replaced meanwhile", name));
	else if (!census_take(survey->engine, table, reading, &survey->allowance, &census))
		give_up(survey, psprintf("checking %s costs more than the node does", name));
	else if (is_input && (content = census_content(survey->engine, table, census)) != NULL)
		appendBinaryStringInfo(&survey->part, (const char *) content, sizeof(Digest));
	else
	{
		if (is_input && census_has_new_storage(table))
			census = census_of_commands(table, reading.snapshot);
		appendStringInfo(&survey->part, "%u", table->rd_rel->relfilenode);
		appendBinaryStringInfo(&survey->part, (const char *) &census, sizeof(Digest));
	}
}

/* Of a table, or one of its children, whose columns are its own. */
static void
add_member(Survey *survey, Oid relid, const char *name, bool is_input)
{
	Relation table =
		relation_open(relid == survey->replaced ? survey->candidate : relid, AccessShareLock);
	char kind = table->rd_rel->relkind;

	if (kind == RELKIND_PARTITIONED_TABLE)
		give_up(survey, scans_read_time(&survey->snapshots, table) == READ_PRESENT
							? psprintf("the partitions of %s changed meanwhile", name)
							: NULL);
	else if (kind == RELKIND_FOREIGN_TABLE)
		give_up(survey, psprintf("reads the foreign table %s", backend_relation_sql(relid)));
	else if ((kind != RELKIND_RELATION && kind != RELKIND_MATVIEW) ||
			 table->rd_tableam != GetHeapamTableAmRoutine())
		give_up(survey, psprintf("%s is not a heap table", backend_relation_sql(relid)));
	else if (kind == RELKIND_MATVIEW && !RelationIsPopulated(table))
		give_up(survey, psprintf("%s is not populated", name));
	else if (!survey->request->ignores_rows)
		add_rows(survey, table, name, is_input);
	relation_close(table, NoLock);
}

static void
add_definition(Survey *survey, Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);

	definition_of_relation(&survey->part, relation);
	relation_close(relation, NoLock);
}

static void
add_table(Survey *survey, Oid relid, bool is_input)
{
	const char *name = backend_relation_sql(relid);
	bool is_pruned =
		is_input && survey->planned != NIL && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;
	ListCell *cell;

	add_definition(survey, relid);
	foreach (cell, find_all_inheritors(relid, AccessShareLock, NULL))
		if (!survey->is_over && (!is_pruned || list_member_oid(survey->planned, lfirst_oid(cell))))
			add_member(survey, lfirst_oid(cell), name, is_input);
	end_part(survey, name);
	survey->result.differs_in_table = survey->is_over && survey->result.obstacle == NULL;
}

static bool
has_partitioned_input(const Analysis *analysis, Oid output)
{
	ListCell *cell;

	foreach (cell, analysis->relations)
		if (lfirst_oid(cell) != output &&
			get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			return true;
	return false;
}

/* The planner adds to the range table only the partitions that it cannot rule out. */
static List *
planned_tables(const Survey *survey, const Analysis *analysis)
{
	Engine *engine = survey->engine;
	const FingerprintRequest *request = survey->request;
	List *tables = NIL;
	ListCell *cell;

	if (survey->reads_output)
		analysis = analyze_query(statement_analyze(postgres_parse_query(
			engine,
			engine->methods->batch->evaluate_bounds(engine, request->query, request->output))));
	foreach (cell, pg_plan_query(copyObject(analysis->expanded), request->query, 0, NULL)->rtable)
		tables = lappend_oid(tables, lfirst_node(RangeTblEntry, cell)->relid);
	return tables;
}

static void
add_definitions(Survey *survey, const Analysis *analysis)
{
	Snapshot moment = survey->snapshots.moment;
	ListCell *cell;

	foreach (cell, analysis->relations)
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_VIEW)
			add_definition(survey, lfirst_oid(cell));
	end_part(survey, PART_VIEWS);
	if (!definitions_of_functions(&survey->part, analysis, moment))
		give_up(survey, "a function that it calls was changed meanwhile");
	end_part(survey, "a function that it calls");
	if (!definitions_of_types(&survey->part, analysis, moment))
		give_up(survey, "a type that it uses was changed meanwhile");
	end_part(survey, "a type that it uses");
	if (analysis->reads_date)
		appendStringInfo(&survey->part, "%d", GetSQLCurrentDate());
	end_part(survey, "the date");
}

static void
add_inputs(Survey *survey, const Analysis *analysis, Oid output)
{
	ListCell *cell;

	foreach (cell, analysis->relations)
		if (!survey->is_over && lfirst_oid(cell) != output &&
			get_rel_relkind(lfirst_oid(cell)) != RELKIND_VIEW)
			add_table(survey, lfirst_oid(cell), true);
}

/* The analyzed tree has what each name means, and the value of a literal such as 'today'. */
static void
add_query(Survey *survey, Oid output)
{
	const FingerprintRequest *request = survey->request;
	Query *query = statement_analyze(postgres_parse_query(survey->engine, request->query));
	const Analysis *analysis = request->is_view ? NULL : analyze_query(query);

	if (analysis != NULL)
	{
		analysis_check_privileges(analysis);
		give_up(survey, analysis->opacity);
		give_up(survey, analysis->instability);
		survey->reads_output = OidIsValid(output) && analysis_may_see(analysis, output);
		add_definitions(survey, analysis);
	}
	appendStringInfoString(&survey->part, nodeToString(query));
	end_part(survey, "what its names refer to");
	if (analysis == NULL || survey->is_over ||
		(survey->reads_output && request->has_changed_output))
		return;
	if (OidIsValid(output) && !request->ignores_rows && has_partitioned_input(analysis, output))
		survey->planned = planned_tables(survey, analysis);
	add_inputs(survey, analysis, output);
}

static void
add_output(Survey *survey, Oid relid)
{
	ListCell *cell;

	if (survey->request->is_view)
	{
		add_definition(survey, relid);
		end_part(survey, backend_relation_sql(relid));
		return;
	}
	foreach (cell,
			 survey->request->has_contract ? backend_read_catalog(constraints_query, relid) : NIL)
		appendStringInfo(&survey->part, "%s;", ((char **) lfirst(cell))[0]);
	add_table(survey, relid, false);
}

static char *
columns_of(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	StringInfoData text;

	initStringInfo(&text);
	definition_of_columns(&text, RelationGetDescr(relation));
	relation_close(relation, NoLock);
	return text.data;
}

/* A candidate's test gets the fingerprint that it will have once the candidate is published. */
static void
anticipate(Survey *survey, const Candidate *candidate)
{
	survey->replaced = backend_relation_oid(&candidate->target);
	survey->candidate = backend_relation_oid(&candidate->name);
	if (strcmp(columns_of(survey->replaced), columns_of(survey->candidate)) != 0)
		give_up(survey,
				psprintf("the columns of %s changed", backend_relation_sql(survey->replaced)));
}

static Survey
begin_survey(Engine *engine, const FingerprintRequest *request)
{
	Survey survey = {engine, request, {value_dict()}};

	Assert(engine->session->mode.moment != NULL);
	CommandCounterIncrement();
	initStringInfo(&survey.part);
	survey.snapshots = scans_open_snapshots(engine);
	survey.allowance = (Allowance){
		PAGES_ALWAYS_COUNTED, GetCurrentTimestamp() + (int64) (request->seconds * USECS_PER_SEC)};
	return survey;
}

Fingerprint
postgres_fingerprint(Engine *engine, const FingerprintRequest *request)
{
	Survey survey = begin_survey(engine, request);
	Oid output = request->output != NULL ? backend_relation_oid(request->output) : InvalidOid;
	Candidate *candidate = engine->session->mode.candidate;

	if (candidate != NULL)
		anticipate(&survey, candidate);
	engine->session->mode.candidate = NULL;

	/* Skipping a query would skip its predicate locks. */
	if (IsolationIsSerializable())
		give_up(&survey, "the transaction is serializable");
	if (postgres_session(engine)->has_read_unseen)
		give_up(&survey, "another extension runs a part of its plan");
	add_surroundings(&survey);
	if (request->query != NULL && !survey.is_over)
		add_query(&survey, output);
	if (request->has_changed_output && survey.reads_output)
		give_up(&survey, "it reads its own table, which its last run changed");
	if (OidIsValid(output) && !survey.is_over)
		add_output(&survey, output);
	scans_close_snapshots(&survey.snapshots);
	engine->session->mode.candidate = candidate;
	return survey.result;
}

const char *
fingerprint_of_rows(Engine *engine, const Query *query)
{
	const FingerprintRequest request = {0};
	Survey survey;

	if (engine->session->mode.moment == NULL)
		return NULL;
	survey = begin_survey(engine, &request);
	survey.allowance.pages = PG_INT64_MAX;
	add_inputs(&survey, analyze_query(query), InvalidOid);
	scans_close_snapshots(&survey.snapshots);
	return survey.is_over ? NULL : value_repr(survey.result.parts);
}
