/* Running a project's own versions of dbt's macros inside the built-in materializations. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "context/relation.h"
#include "materialize/check.h"
#include "materialize/dependents.h"
#include "materialize/discovery.h"
#include "materialize/makers.h"
#include "materialize/overrides.h"
#include "materialize/ownership.h"

bool
job_overrides(const Job *job, Override override)
{
	MacroSet *macros = job->build->project->macros;

	if ((override == OVERRIDE_CREATE_TABLE || override == OVERRIDE_CREATE_VIEW) &&
		job->node->config.has_contract &&
		override_find(macros, job->node->package, OVERRIDE_CONTRACT))
		return true;
	return override_find(macros, job->node->package, override) != NULL;
}

Value *
job_call_macro(Job *job, const char *name, Value *natives, const CallArgs *args)
{
	TemplateContext *context = job->compiler->context;
	Value *outer = context_get(context, "_native");
	Value *result;

	context_set(context, "_native", natives != NULL ? natives : value_none());
	result = check_call_macro(job->compiler, name, args);
	context_set(context, "_native", outer != NULL ? outer : value_none());
	return result;
}

int64
job_run_macro_sql(Job *job, const char *sql)
{
	Engine *engine = job->engine;
	const char *header = job->node->config.sql_header;
	const char *found = header != NULL ? strstr(sql, header) : NULL;
	int64 rows;

	if (found != NULL)
		sql = psprintf("%.*s%s", (int) (found - sql), sql, found + strlen(header));
	rows = engine->methods->execute(engine, sql, FETCH_NO_ROWS)->rows_affected;
	return Max(rows, 0);
}

Value *
job_relation(const Job *job, const RelationName *name, RelationKind kind)
{
	return relation_value(job->engine, name, kind, job->node->quoting);
}

Value *
job_columns(const Job *job, const List *columns)
{
	Value *values = value_list();
	ListCell *cell;

	foreach (cell, columns)
		value_append(values, column_value(job->engine, lfirst(cell)));
	return values;
}

/* dbt's name for the intermediate relation, with a number if another relation has that. */
static const RelationName *
scratch_name(Job *job)
{
	Engine *engine = job->engine;
	const char *identifier = job->target.identifier;
	RelationName *name = palloc(sizeof(RelationName));

	*name = job->target;
	for (int number = 1;; number++)
	{
		const char *suffix = engine_stored_name(
			engine, number == 1 ? "__dbt_tmp" : psprintf("__dbt_tmp%d", number), false);
		int room = engine->traits->name_bytes - (int) strlen(suffix);

		CHECK_FOR_INTERRUPTS();
		name->identifier = psprintf(
			"%.*s%s", pg_mbcliplen(identifier, (int) strlen(identifier), room), identifier, suffix);

		/* Without transactions, a build that failed may have left it. */
		if (!engine->traits->is_transactional)
			engine->methods->drop(engine, name);
		if (engine->methods->relation_kind(engine, name) == RELATION_ABSENT)
			return name;
	}
}

/* As in dbt, an incremental model, a snapshot and a seed are first made under their own names. */
const RelationName *
prototype_name(Job *job)
{
	if (job->existing == RELATION_ABSENT &&
		(job->builtin->build != materialize_table || job->engine->methods->read_prototype == NULL))
		return &job->target;
	return scratch_name(job);
}

static void
read_prototype(Job *job, TableSpec *spec, const RelationName *prototype, Override override,
			   bool is_table)
{
	Engine *engine = job->engine;
	RelationKind kind = engine->methods->relation_kind(engine, prototype);

	if (kind == RELATION_ABSENT || kind == RELATION_OTHER || (kind == RELATION_TABLE) != is_table)
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("the project's macros did not create %s %s", is_table ? "table" : "view",
					   engine_quote_relation(engine, prototype)),
				errdetail("The project replaces dbt's macro %s, or one that it calls.",
						  override == OVERRIDE_LOAD_SEED ? "create_csv_table"
														 : override_entry(override)),
				errhint("Create the relation that the macro is given, whatever the node's name."));
	spec->prototype = prototype;
	spec->query = psprintf("select * from %s", engine_quote_relation(engine, prototype));
	spec->definitions = NULL;
	spec->has_contract = false;
	if (engine->methods->read_prototype != NULL)
		job->prototype_script = engine->methods->read_prototype(engine, spec);
}

void
prototype_build_table(Job *job, TableSpec *spec, const RelationName *prototype, Override override)
{
	Engine *engine = job->engine;

	discovery_note_prototype(job, prototype);
	read_prototype(job, spec, prototype, override, true);
	ownership_check_replacement(job, spec);
	job->candidate = engine->methods->create_table(engine, spec);
	if (spec->prototype == NULL)
		engine->methods->drop(engine, prototype);
}

static void
create_view_by_macro(Job *job, const RelationName *name, const char *query, Override override)
{
	RelationKind kind =
		override == OVERRIDE_CREATE_VIEW ? RELATION_VIEW : RELATION_MATERIALIZED_VIEW;
	CallArgs *args = call_args(2, job_relation(job, name, kind), value_string(query));

	job_run_macro_sql(job, value_str(job_call_macro(job, override_entry(override), NULL, args)));
}

void
prototype_read_view(Job *job, TableSpec *spec, Override override)
{
	const RelationName *prototype = scratch_name(job);

	create_view_by_macro(job, prototype, spec->query, override);
	read_prototype(job, spec, prototype, override, false);
	job->engine->methods->drop(job->engine, prototype);
}

void
job_create_view_by_macro(Job *job, TableSpec *spec)
{
	Engine *engine = job->engine;

	if (engine->methods->read_prototype != NULL)
	{
		prototype_read_view(job, spec, OVERRIDE_CREATE_VIEW);
		dependents_restore(job->build, engine->methods->create_view(engine, spec));
		return;
	}

	/* dbt's adapters for such engines hand the macro the view itself, to create or replace. */
	if (job->existing != RELATION_VIEW)
		engine->methods->drop(engine, &job->target);
	create_view_by_macro(job, &job->target, spec->query, OVERRIDE_CREATE_VIEW);
}

static void
finish_overrides(void *arg)
{
	Job *job = arg;
	Engine *engine = job->engine;
	RelationKind kind = engine->methods->relation_kind(engine, &job->target);

	engine->session->mode.hook_target = &job->target;
	if (job->prototype_script != NULL)
		engine->methods->execute(engine, job->prototype_script, FETCH_NO_ROWS);
	if (job->awaits_index_macro)
		job_call_macro(job, override_entry(OVERRIDE_INDEXES), NULL,
					   call_args(1, job_relation(job, &job->target, kind)));
	engine->session->mode.hook_target = NULL;
}

void
job_finish_overrides(Job *job)
{
	Maker maker = maker_of_overrides();

	job->awaits_index_macro |= job->candidate != NULL && job_overrides(job, OVERRIDE_INDEXES);
	if (job->prototype_script != NULL || job->awaits_index_macro)
		provenance_run(job->provenance, job->engine->traits->is_transactional ? &maker : NULL,
					   finish_overrides, job);
	job->prototype_script = NULL;
	job->awaits_index_macro = false;
}

Batch *
job_stage_copy(Job *job, const char *rows)
{
	return job->engine->methods->batch->stage(
		job->engine, &(TableSpec){job->target, psprintf("select * from %s", rows)}, NULL);
}

void
job_create_table_by_macro(Job *job, Value *relation, const char *query, bool is_temporary)
{
	CallArgs *args = call_args(3, value_bool(is_temporary), relation, value_string(query));

	job_run_macro_sql(
		job, value_str(job_call_macro(job, override_entry(OVERRIDE_CREATE_TABLE), NULL, args)));
}

Batch *
job_stage(Job *job, const TableSpec *source, const Batch *spare)
{
	Engine *engine = job->engine;
	Value *temporary;
	Batch *batch;

	if (!job_overrides(job, OVERRIDE_CREATE_TABLE))
		return engine->methods->batch->stage(engine, source, spare);
	if (spare != NULL)
		engine->methods->batch->discard(engine, spare);
	temporary = job_call_macro(job, "make_temp_relation", NULL,
							   call_args(1, job_relation(job, &job->target, RELATION_TABLE)));
	job_create_table_by_macro(job, temporary, source->query, true);
	batch = job_stage_copy(job, value_str(temporary));
	job_drop_temporary(job, temporary);
	return batch;
}

void
job_drop_temporary(Job *job, const Value *relation)
{
	if (relation_name(relation) != NULL)
		job->engine->methods->drop(job->engine, relation_name(relation));
}

void
materialize_schema(const Build *build, const ProjectNode *node)
{
	const Project *project = build->project;
	Engine *engine = project->invocation->engine;
	RelationName schema = {node->relation.database, node->relation.schema};

	if (override_find(project->macros, project->name, OVERRIDE_CREATE_SCHEMA) == NULL)
		engine->methods->create_schema(engine, &schema);
	else
		context_call_macro(
			compiler_create(project, NULL)->context,
			macro_find(project->macros, project->name, override_entry(OVERRIDE_CREATE_SCHEMA)),
			call_args(1, relation_value(engine, &schema, RELATION_ABSENT, node->quoting)));
}
