/* What a build would do to each of its nodes. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/durations.h"
#include "catalog/state.h"
#include "engine/changes.h"
#include "forecast/outlook.h"
#include "forecast/place.h"
#include "forecast/rehearsal.h"
#include "graph/fingerprint.h"
#include "graph/graph.h"
#include "materialize/check.h"
#include "materialize/data_test.h"
#include "materialize/dependents.h"
#include "materialize/incremental.h"
#include "materialize/maintain.h"
#include "materialize/makers.h"
#include "materialize/overrides.h"
#include "materialize/ownership.h"
#include "materialize/phases.h"
#include "materialize/reuse.h"
#include "materialize/unique_key.h"

typedef struct Outlook
{
	const Build *build;
	Engine *real;
	const ProjectNode *node;
	NodeResult *result; /* has the action and its reason */
	List *old_columns;	/* ColumnInfo; both are NIL unless it has been sketched */
	List *new_columns;
	List *breaks;	   /* descriptions of objects */
	const char *error; /* the first that did not end the rehearsal */
} Outlook;

static const struct
{
	const char *planned;
	const char *done; /* as in the history */
} action_names[] = {
	[ACTION_BUILT] = {"build", "built"},
	[ACTION_MAINTAINED] = {"maintain", "maintained"},
	[ACTION_REUSED] = {"reuse", "reused"},
};

typedef struct Restoration
{
	const Build *build;
	Dependent *view;
} Restoration;

typedef struct IndexColumn
{
	const Job *job;
	const char *sql;
} IndexColumn;

static void
sketch_increment(Job *job)
{
	const char *query = job->sql != NULL ? job->sql : microbatch_compile_latest(job);

	sketches_assume_no_rows(job->engine);
	if (job->is_rebuild)
		incremental_create(job, query);
	else
		(void) incremental_apply(job, incremental_stage(job, query, NULL), &job->target,
								 job->starts_over);
}

/*
 * The node's own materialization runs, and the engine turns its work into a sketch. But an
 * incremental model is not to look for its window, nor a project's macro to make the relation.
 */
static void
sketch_relation(Job *job)
{
	Engine *engine = job->engine;
	void (*build)(Job *) = job->builtin->build;

	if (build == materialize_incremental)
		sketch_increment(job);
	else if (build == materialize_table)
		(void) engine->methods->create_table(engine, job_table_spec(job, job->sql));
	else if (build == materialize_view)
		(void) engine->methods->create_view(engine, job_table_spec(job, job->sql));
	else
	{
		sketches_assume_no_rows(engine);
		build(job);
	}
}

static void
order_by_column(void *arg)
{
	const IndexColumn *column = arg;
	Engine *engine = column->job->engine;

	(void) engine->methods->describe_query(
		engine, psprintf("select from %s order by %s",
						 engine_quote_relation(engine, &column->job->target), column->sql));
}

/* ORDER BY takes most of what an index does, so only a missing column is a sure error. */
static void
check_indexes(const Job *job)
{
	ListCell *index;
	ListCell *cell;

	foreach (index, job->builtin->kind != RELATION_VIEW && !job_overrides(job, OVERRIDE_INDEXES)
						? sequence_items(job->node->config.indexes)
						: NIL)
		foreach (cell, value_strings(dict_get(lfirst(index), "columns")))
		{
			const ErrorData *error =
				engine_try(job->engine, order_by_column, &(IndexColumn){job, lfirst(cell)});

			if (error != NULL && error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN)
				ereport(ERROR, errcode(error->sqlerrcode), errmsg_internal("%s", error->message),
						errdetail("The indexes config names it."));
		}
}

static void
restore_view(void *arg)
{
	const Restoration *restoration = arg;
	Engine *engine = rehearsal_engine(restoration->build);

	dependents_restore(restoration->build, list_make1(restoration->view));

	/* An orphan that cannot be made again is left out, and may take other views with it. */
	if (!sketches_have_drawn(engine, &restoration->view->relation))
		sketches_drop(engine, &restoration->view->relation);
}

/* A build stops at the first view that it cannot keep, but all are worth knowing. */
static void
find_broken_views(Outlook *outlook, const Job *job)
{
	List *views = sketches_dependents(job->engine, &job->target);

	for (int i = list_length(views) - 1; i >= 0; i--)
	{
		Dependent *view = list_nth(views, i);
		const ErrorData *error =
			engine_try(job->engine, restore_view, &(Restoration){job->build, view});

		if (sketches_take_doubt(job->engine, NULL) != NULL || error == NULL)
			continue;
		outlook->breaks = lappend(outlook->breaks, unconstify(char *, view->description));
		if (outlook->error == NULL)
			outlook->error = error_text(error);
	}
}

static void
find_casualties(Outlook *outlook, const Job *job)
{
	ListCell *cell;

	foreach (cell, sketches_casualties(job->engine, &job->target, makers_obsolete_attachments(job)))
	{
		const Casualty *casualty = lfirst(cell);

		outlook->breaks = lappend(outlook->breaks, unconstify(char *, casualty->description));
		if (outlook->error == NULL && !casualty->is_lost)
			outlook->error = psprintf("cannot keep %s, which depends on column \"%s\"",
									  casualty->description, casualty->column);
	}
}

/* Only by running post-hooks could one tell which of a strange table's attachments are theirs. */
static void
check_takeover(Job *job)
{
	const Provenance *provenance = job->provenance;

	if (provenance->existed && !provenance_is_own(provenance) && job->is_rebuild &&
		job->existing == RELATION_TABLE && job->node->config.post_hooks != NIL &&
		!job->build->project->invocation->options->adopt)
		sketches_give_up(job->engine, "its post-hooks decide whether it may take its table over");
	if (!job->is_rebuild)
		ownership_check_columns_stay(job);
}

static void
foresee_relation(void *arg)
{
	Outlook *outlook = arg;
	const Build *build = outlook->build;
	const ProjectNode *node = outlook->node;
	Engine *engine = rehearsal_engine(build);
	Job job = {
		build,			node, engine, node->relation, node_is_fully_refreshed(build->project, node),
		outlook->result};
	ErrorPlace place;

	phase_decide(&job);
	node_place_push(&place, node);
	if (job.custom != NULL)
		sketches_give_up(engine, "it has a custom materialization");
	reuse_decide(&job);
	rehearsal_note_hooks(job.compiler, job.is_spared ? NIL : node->config.pre_hooks);
	(void) sketches_take_doubt(engine, NULL);
	if (outlook->result->action != ACTION_REUSED)
	{
		if (maintain_foresee(&job))
			job.result->action = ACTION_MAINTAINED;
		check_takeover(&job);
		sketch_relation(&job);
		if (job.result->action == ACTION_MAINTAINED ||
			(job.builtin->accumulates && !job.is_rebuild))
			sketches_keep_rows(engine, &job.target);
	}
	rehearsal_note_hooks(job.compiler, job.is_spared ? NIL : node->config.post_hooks);
	if (outlook->result->action != ACTION_REUSED)
	{
		outlook->new_columns = engine->methods->describe(engine, &job.target);
		outlook->old_columns = outlook->real->methods->describe(outlook->real, &job.target);
		find_broken_views(outlook, &job);
		if (job.existing != RELATION_ABSENT)
			find_casualties(outlook, &job);
		check_indexes(&job);
	}
	error_place_pop(&place);
}

static void
foresee_data_test(void *arg)
{
	Outlook *outlook = arg;
	Engine *engine = rehearsal_engine(outlook->build);
	const char *query;
	ErrorPlace place;

	node_place_push(&place, outlook->node);
	engine->methods->changes->hold_moment(engine);
	query = data_test_foresee(outlook->build, outlook->result);
	(void) sketches_take_doubt(engine, NULL);
	if (query != NULL)
	{
		check_run_header(engine, outlook->node);
		(void) engine->methods->describe_query(engine, query);
	}
	error_place_pop(&place);
}

/* A unit test reads only its own rows, so it is run. */
static void
foresee_unit_test(void *arg)
{
	Outlook *outlook = arg;
	Engine *engine = rehearsal_engine(outlook->build);
	const NodeResult *result = materialize_unit_test(outlook->build, outlook->node);
	const char *doubt = sketches_take_doubt(engine, NULL);

	if (doubt != NULL && result->status != NODE_PASS)
		sketches_give_up(engine, doubt);
	outlook->result->reason = "a unit test always runs";
	outlook->error = result->status != NODE_PASS ? result->message : NULL;
}

/* What calls a function is analyzed against the one that is there, so that must stay as it is. */
static void
foresee_function(void *arg)
{
	Outlook *outlook = arg;
	const ProjectNode *node = outlook->node;
	const Project *project = outlook->build->project;
	const Value *now = fingerprints_of(project, bms_make_singleton(node->index));
	ErrorPlace place;

	node_place_push(&place, node);
	outlook->result->reason = "a function is always created";
	(void) compile_node(compiler_create(project, node));
	if (!value_equals(dict_get(now, node->unique_id),
					  dict_get(catalog_read_state(&outlook->build->target), node->unique_id)))
		sketches_give_up(rehearsal_engine(outlook->build),
						 "it has changed, and a plan creates no function");
	error_place_pop(&place);
}

static TransactionBody
foresight_for(const ProjectNode *node)
{
	switch (node->type)
	{
		case RESOURCE_TEST:
			return foresee_data_test;
		case RESOURCE_UNIT_TEST:
			return foresee_unit_test;
		case RESOURCE_FUNCTION:
			return foresee_function;
		default:
			return foresee_relation;
	}
}

static void
add_column_change(Value *row, const char *list, const ColumnInfo *old, const ColumnInfo *new)
{
	const char *name = old != NULL ? old->name : new->name;
	Value *types = value_dict();

	dict_set_str(types, "old", old != NULL ? old->type : NULL);
	dict_set_str(types, "new", new != NULL ? new->type : NULL);
	dict_set(dict_get(row, "column_types"), name, types);
	value_append(dict_get(row, list), value_string(name));
}

static void
add_column_changes(Value *row, const Outlook *outlook)
{
	ListCell *cell;

	dict_set(row, "columns_added", value_list());
	dict_set(row, "columns_removed", value_list());
	dict_set(row, "columns_retyped", value_list());
	dict_set(row, "column_types", value_dict());
	foreach (cell, outlook->new_columns)
	{
		const ColumnInfo *new = lfirst(cell);
		const ColumnInfo *old = column_named(outlook->old_columns, new->name);

		if (old == NULL || strcmp(old->type, new->type) != 0)
			add_column_change(row, old == NULL ? "columns_added" : "columns_retyped", old, new);
	}
	foreach (cell, outlook->old_columns)
		if (column_named(outlook->new_columns, ((const ColumnInfo *) lfirst(cell))->name) == NULL)
			add_column_change(row, "columns_removed", lfirst(cell), NULL);
}

static Value *
foresee_node(Outlook *outlook, const Value *durations)
{
	const ProjectNode *node = outlook->node;
	const NodeResult *result = outlook->result;
	Mishap mishap = rehearsal_try(outlook->build, node, foresight_for(node), outlook);
	const char *error = mishap.error != NULL ? error_text(mishap.error) : outlook->error;
	NodeAction action = mishap.doubt != NULL ? ACTION_BUILT : result->action;
	Place place = {node->file};
	Value *row = value_dict();

	dict_set_str(row, "unique_id", node->unique_id);
	dict_set_str(row, "name", node_search_name(node));
	dict_set_str(row, "resource_type", resource_type_name(node->type));
	dict_set_str(row, "action", mishap.doubt != NULL ? "unknown" : action_names[action].planned);
	dict_set_str(row, "reason", mishap.doubt != NULL ? mishap.doubt : result->reason);
	if (mishap.doubt == NULL)
	{
		add_column_changes(row, outlook);
		dict_set(row, "breaks", value_string_list(outlook->breaks));
		dict_set_str(row, "error", error);
		place = error != NULL && (mishap.error != NULL || outlook->breaks == NIL)
					? place_of_error(outlook->build->project, node, error)
					: place;
	}
	dict_set_str(row, "file", place.file);
	dict_set(row, "line", place.line > 0 ? value_int(place.line) : value_none());
	dict_set(row, "seconds", durations_find(durations, node->unique_id, action_names[action].done));
	return row;
}

/* Adds a node that fails, and those below it, to the ones that the build would leave alone. */
static Bitmapset *
stop_at(const Build *build, const ProjectNode *failed, Bitmapset *stopped)
{
	Bitmapset *below =
		graph_with_descendants(build->project, bms_make_singleton(failed->index), GRAPH_ANY_DEPTH);

	for (int index = -1; (index = bms_next_member(below, index)) >= 0;)
	{
		const ProjectNode *node = list_nth(build->project->nodes, index);

		if (node_is_relational(node))
			sketches_stop(rehearsal_engine(build), &node->relation);
	}
	return bms_join(stopped, below);
}

Value *
outlook_of_build(const Build *real)
{
	const Build *build = rehearsal_begin(real, true);
	const Value *durations = durations_read(&real->target);
	Value *rows = value_list();
	Bitmapset *stopped = NULL;
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(caller, "outlook", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	foreach (cell, graph_order(build->project))
	{
		const ProjectNode *node = lfirst(cell);
		bool is_stopped = bms_is_member(node->index, stopped);
		const Value *row;

		if (!bms_is_member(node->index, build->selected))
			continue;
		sketches_assume_mended(rehearsal_engine(build), is_stopped);
		MemoryContextSwitchTo(scratch);
		row = foresee_node(&(Outlook){build, rehearsal_engine(real), node, result_start(node)},
						   durations);
		MemoryContextSwitchTo(caller);
		value_append(rows, value_copy(row));
		if (!is_stopped && dict_get_str(row, "error") != NULL)
			stopped = stop_at(build, node, stopped);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	return rows;
}
