/* Builds a seed: one pass over its file to choose the types, and one to load the rows. */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/memutils.h"
#include "utils/pg_locale.h"

#include "context/relation.h"
#include "materialize/fixture.h"
#include "materialize/overrides.h"
#include "materialize/ownership.h"
#include "materialize/seed_csv.h"
#include "materialize/seed_types.h"
#include "materialize/unique_key.h"

typedef struct SeedColumn
{
	const char *heading;
	const char *name;
	const char *type;
	Inference *inference; /* NULL if column_types gives the type */
} SeedColumn;

typedef struct Seed
{
	ErrorPlace place;
	CsvFile *file;
	SeedColumn *columns;
	int column_count;
	bool gives_no_rows; /* the run is empty, so the rows only decide the types */
} Seed;

static const char *
stored_name(const Engine *engine, const char *heading, bool is_quoted)
{
	List *names = engine_split_names(engine, heading);
	char *name;

	if (is_quoted)
	{
		if (strcmp(heading, csv_trim(heading)) != 0)
			ereport(WARNING, errcode(ERRCODE_WARNING),
					errmsg("the name of column \"%s\" begins or ends with a space", heading),
					errhint("Remove it from the header, or set quote_columns to false."));
		return engine_stored_name(engine, heading, true);
	}
	if (list_length(names) == 1)
		return linitial(names);
	name = engine_stored_name(engine, csv_trim(heading), false);
	truncate_identifier(name, (int) strlen(name), true);
	return name;
}

static void
read_columns(Seed *seed, const Engine *engine, const NodeConfig *config)
{
	bool is_quoted = config->quote_columns != NULL ? value_is_true(config->quote_columns)
												   : engine->traits->quotes_names;
	List *headings = csv_column_names(seed->file);
	Value *unused_types = value_dict();
	ListCell *cell;

	dict_update(unused_types, config->column_types);
	seed->columns = palloc0(sizeof(SeedColumn) * list_length(headings));
	foreach (cell, headings)
	{
		const char *heading = lfirst(cell);
		const char *type = dict_get_str(unused_types, heading);
		SeedColumn *column = &seed->columns[seed->column_count++];

		column->heading = heading;
		column->name = stored_name(engine, heading, is_quoted);
		if (type != NULL)
			column->type = engine->methods->translate_type(engine, type);
		else
			column->inference = inference_create(heading);
		dict_remove(unused_types, heading);
	}
	for (int i = 0; i < dict_count(unused_types); i++)
	{
		const char *name = value_str(dict_key_at(unused_types, i));

		ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column_types names \"%s\", which is not in the header", name),
				errhint_nearest(name, list_copy(headings)));
	}
}

static void
infer_types(Seed *seed, const Engine *engine, const List *previous_columns)
{
	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "seed row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(row_context);
	const char **row;

	while ((row = csv_next_row(seed->file)) != NULL)
	{
		for (int i = 0; i < seed->column_count; i++)
		{
			const SeedColumn *column = &seed->columns[i];

			if (row[i] == NULL)
				continue;
			if (column->inference != NULL)
				inference_observe(column->inference, row[i], seed->place.line,
								  csv_row_is_short(seed->file));
			else if (pg_strcasecmp(column->type, "money") == 0 &&
					 PGLC_localeconv()->mon_decimal_point[0] != ',')
				seed_check_commas(column->name, row[i]); /* its input skips every comma */
		}
		MemoryContextReset(row_context);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(row_context);

	for (int i = 0; i < seed->column_count; i++)
	{
		SeedColumn *column = &seed->columns[i];
		const ColumnInfo *previous = column_named(previous_columns, column->name);

		if (column->inference != NULL)
			column->type = inference_decide(column->inference, engine->traits,
											previous != NULL ? previous->type : NULL, &seed->place);
	}
}

/* The seed's columns as in CREATE TABLE, and a query that has their names. */
static void
describe_columns(const Seed *seed, const Engine *engine, TableSpec *table)
{
	StringInfoData definitions;
	StringInfoData query;

	initStringInfo(&definitions);
	initStringInfo(&query);
	for (int i = 0; i < seed->column_count; i++)
	{
		const char *name = engine_quote_identifier(engine, seed->columns[i].name);

		appendStringInfo(&definitions, "%s%s %s", i > 0 ? ", " : "", name, seed->columns[i].type);
		appendStringInfo(&query, "%s '' as %s", i > 0 ? "," : "select", name);
	}
	table->definitions = definitions.data;
	table->query = query.data;
}

static const char **
next_converted_row(void *state)
{
	Seed *seed = state;
	const char **row = seed->gives_no_rows ? NULL : csv_next_row(seed->file);

	for (int i = 0; row != NULL && i < seed->column_count; i++)
	{
		if (row[i] != NULL && seed->columns[i].inference != NULL)
			row[i] = inference_convert(seed->columns[i].inference, row[i]);
	}
	if (row == NULL)
		seed->place.line = 0;
	return row;
}

/*
 * What macros/dbt/seeds.sql needs. As in dbt, agate_table has text where
 * column_types has a type.
 */
static Value *
seed_natives(Job *job, const Seed *seed, const Batch *batch)
{
	Engine *engine = job->engine;
	Value *natives = value_dict();
	Value *types = value_dict();
	StringInfoData query;

	initStringInfo(&query);
	for (const SeedColumn *column = seed->columns; column < seed->columns + seed->column_count;
		 column++)
	{
		const char *name = engine_quote_identifier(engine, column->name);

		appendStringInfo(&query, "%s %s as %s", query.len > 0 ? "," : "select",
						 column->inference != NULL ? name : psprintf("cast(%s as varchar)", name),
						 engine_quote_identifier(engine, column->heading));
		dict_set_str(types, column->heading, column->type);
	}
	appendStringInfo(&query, " from %s", engine_quote_relation(engine, &batch->name));
	dict_set(natives, "types", types);
	dict_set(natives, "batch", relation_stored_value(engine, &batch->name, RELATION_TABLE));
	dict_set(natives, "agate_table",
			 job_call_macro(job, "run_query", NULL, call_args(1, value_string(query.data))));
	return natives;
}

/* Reads the file once for its columns and their types, and goes back to its start. */
static void
open_seed(Seed *seed, const Engine *engine, const ProjectNode *node, const List *previous_columns)
{
	error_place_push(&seed->place, NULL, NULL, node->file, 0);
	seed->file = csv_open(node->raw_code, node->config.delimiter, &seed->place);
	read_columns(seed, engine, &node->config);
	infer_types(seed, engine, previous_columns);
	csv_rewind(seed->file);
	error_place_pop(&seed->place);
}

Value *
seed_load_agate_table(void *state, const CallArgs *args)
{
	Job *job = state;
	Engine *engine = job->engine;
	Seed seed = {.gives_no_rows = job->is_partial};
	TableSpec table = {.name = job->target,
					   .rows = &(RowReader){.next = next_converted_row, .state = &seed}};
	const Batch *batch;
	Value *natives;

	call_bind(args, "load_agate_table()");
	open_seed(&seed, engine, job->node, NIL);
	describe_columns(&seed, engine, &table);
	error_place_push(&seed.place, NULL, NULL, job->node->file, 0);
	batch = engine->methods->batch->stage_rows(engine, &table);
	error_place_pop(&seed.place);
	natives = seed_natives(job, &seed, batch);
	engine->methods->batch->discard(engine, batch);
	return dict_get(natives, "agate_table");
}

/* dbt's seed macros write to "this", so that is the prototype while they run. */
static void
load_by_macros(Job *job, const Seed *seed, TableSpec *spec, const Batch *batch)
{
	TemplateContext *context = job->compiler->context;
	const RelationName *prototype = prototype_name(job);
	Value *relation = job_relation(job, prototype, RELATION_TABLE);
	Value *natives = seed_natives(job, seed, batch);
	Value *this = context_get(context, "this");
	Value *model = node_to_value(job->build->project, job->node);
	bool is_reset = job->existing == RELATION_TABLE && job_overrides(job, OVERRIDE_RESET_SEED);

	dict_set_str(model, "alias", prototype->identifier);
	dict_set_str(model, "relation_name", value_str(relation));
	context_set(context, "this", relation);
	job_call_macro(
		job, override_entry(OVERRIDE_LOAD_SEED), natives,
		call_args(3, model, dict_get(natives, "agate_table"), is_reset ? this : value_none()));
	context_set(context, "this", this);
	spec->rows = NULL;
	prototype_build_table(job, spec, prototype, OVERRIDE_LOAD_SEED);
	if (batch->rows > 0 && job->candidate->rows == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("the project's macros loaded none of the seed's rows"),
				errhint("Insert them into {{ this }}."));
	job->engine->methods->batch->discard(job->engine, batch);
}

void
materialize_seed(Job *job)
{
	Engine *engine = job->engine;
	bool is_reload = job->existing == RELATION_TABLE && !job->full_refresh;
	Seed seed = {.gives_no_rows = job->is_partial};
	RowReader reader = {.next = next_converted_row, .state = &seed};
	TableSpec *table = job_unchecked_spec(job, NULL);
	const Batch *batch = NULL;

	open_seed(&seed, engine, job->node,
			  is_reload ? engine->methods->describe(engine, &job->target) : NIL);
	describe_columns(&seed, engine, table);
	table->rows = &reader;
	if (!job_overrides(job, OVERRIDE_LOAD_SEED))
		ownership_check_replacement(job, table);

	error_place_push(&seed.place, NULL, NULL, job->node->file, 0);
	if (job_overrides(job, OVERRIDE_LOAD_SEED))
		batch = engine->methods->batch->stage_rows(engine, table);
	else
		job->candidate = engine->methods->create_table(engine, table);
	error_place_pop(&seed.place);
	if (batch != NULL)
		load_by_macros(job, &seed, table, batch);

	job->result->rows_affected = job->candidate->rows;
	job->result->message =
		psprintf("%s " INT64_FORMAT, job->full_refresh ? "CREATE" : "INSERT", job->candidate->rows);
}

char *
materialize_seed_query(const Project *project, const ProjectNode *node, int64 limit)
{
	const Engine *engine = project->invocation->engine;
	Value *rows = value_list();
	List *columns = NIL;
	Seed seed = {0};
	const char **cells;

	open_seed(&seed, engine, node, NIL);
	error_place_push(&seed.place, NULL, NULL, node->file, 0);
	while (rows->list.count != limit && (cells = next_converted_row(&seed)) != NULL)
	{
		Value *row = value_dict();

		for (int i = 0; i < seed.column_count; i++)
			dict_set_str(row, seed.columns[i].name, cells[i]);
		value_append(rows, row);
	}
	error_place_pop(&seed.place);

	for (int i = 0; i < seed.column_count; i++)
	{
		ColumnInfo *column = palloc(sizeof(ColumnInfo));

		*column = (ColumnInfo){
			.name = seed.columns[i].name, .type = seed.columns[i].type, .category = ""};
		columns = lappend(columns, column);
	}
	return fixture_query(engine, rows, columns, node->name);
}
