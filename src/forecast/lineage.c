/* Which columns of its parents each column of a node comes from. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "analyze/flow.h"
#include "compile/ctes.h"
#include "context/relation.h"
#include "forecast/lineage.h"
#include "forecast/rehearsal.h"
#include "graph/graph.h"
#include "materialize/incremental.h"
#include "materialize/unique_key.h"

typedef struct Tracer
{
	const Build *build;
	Engine *real;
	Lineage *lineage;
	MemoryContext memory; /* the lineage's */
	Value *sources;		  /* their indexes, by engine_relation_key() */

	const ProjectNode *node;
	NodeLineage *traced;
} Tracer;

const char *
lineage_kind_name(LineageKind kind)
{
	return kind == LINEAGE_COPY ? "copy" : kind == LINEAGE_DERIVE ? "derive" : "filter";
}

bool
lineage_covers(const ProjectNode *node)
{
	return node_is_relational(node) || node_is_ephemeral(node) || node->type == RESOURCE_SOURCE ||
		   node->type == RESOURCE_EXPOSURE || node->type == RESOURCE_SEMANTIC_MODEL ||
		   node->type == RESOURCE_METRIC || node->type == RESOURCE_SAVED_QUERY;
}

ColumnLineage *
lineage_column(const NodeLineage *node, const char *name)
{
	ListCell *cell;

	foreach (cell, node->columns)
		if (strcmp(((const ColumnLineage *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

static ColumnLineage *
add_column(const Tracer *tracer, const char *name)
{
	ColumnLineage *column = lineage_column(tracer->traced, name);
	MemoryContext caller;

	if (column != NULL)
		return column;
	caller = MemoryContextSwitchTo(tracer->memory);
	column = palloc(sizeof(ColumnLineage));
	*column = (ColumnLineage){pstrdup(name)};
	tracer->traced->columns = lappend(tracer->traced->columns, column);
	MemoryContextSwitchTo(caller);
	return column;
}

static void
add_columns(const Tracer *tracer, const List *columns)
{
	ListCell *cell;

	foreach (cell, columns)
		(void) add_column(tracer, ((const ColumnInfo *) lfirst(cell))->name);
}

static void
append_edge(const Tracer *tracer, List **edges, LineageEdge edge)
{
	MemoryContext caller = MemoryContextSwitchTo(tracer->memory);
	LineageEdge *kept = palloc(sizeof(LineageEdge));

	*kept =
		(LineageEdge){edge.parent, edge.column != NULL ? pstrdup(edge.column) : NULL, edge.kind};
	*edges = lappend(*edges, kept);
	MemoryContextSwitchTo(caller);
}

static void
add_edge(const Tracer *tracer, List **edges, LineageEdge edge)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	if (edge.column == NULL && edge.parent == tracer->node)
		return;
	foreach (cell, *edges)
	{
		LineageEdge *known = lfirst(cell);

		if (known->parent == edge.parent && (known->column == NULL || edge.column == NULL
												 ? known->column == edge.column
												 : strcmp(known->column, edge.column) == 0))
		{
			known->kind = Max(known->kind, edge.kind);
			return;
		}
	}
	append_edge(tracer, edges, edge);
}

static void
add_origins(const Tracer *tracer, List **edges, const List *origins, LineageKind kind)
{
	ListCell *cell;

	foreach (cell, origins)
	{
		const Origin *origin = lfirst(cell);

		add_edge(tracer, edges, (LineageEdge){origin->relation, origin->column, kind});
	}
}

static const char *
key_of_node(const Project *project, const ProjectNode *node)
{
	return engine_relation_key(relation_name(resolver_relation(project, node)));
}

/* A source may name a seed's relation. Then the one that the node declares as its parent counts. */
static const ProjectNode *
node_at(const Tracer *tracer, const RelationName *name)
{
	const Project *project = tracer->build->project;
	const char *key = engine_relation_key(name);
	const Value *index = dict_get(tracer->sources, key);
	const ProjectNode *built = resolver_node_at(project, name);
	ListCell *cell;

	foreach (cell, list_member_ptr(tracer->node->parents, built) ? NIL : tracer->node->parents)
	{
		const ProjectNode *parent = lfirst(cell);

		if ((parent->type == RESOURCE_SOURCE || resolver_is_deferred(project, parent)) &&
			strcmp(key_of_node(project, parent), key) == 0)
			return parent;
	}
	return built != NULL || index == NULL ? built : list_nth(project->nodes, (int) index->integer);
}

static const void *
find_node(void *arg, const RangeTblEntry *entry, List **names)
{
	const Tracer *tracer = arg;
	Engine *engine = rehearsal_engine(tracer->build);
	RelationName name;
	ListCell *cell;

	if (entry->rtekind == RTE_CTE)
	{
		foreach (cell, tracer->node->parents)
			if (node_is_ephemeral(lfirst(cell)) &&
				pg_strcasecmp(ctes_usual_name(lfirst(cell)), entry->ctename) == 0)
				return lfirst(cell);
		return NULL;
	}
	name = sketches_relation_of(engine, entry);
	if (entry->rtekind == RTE_NAMEDTUPLESTORE)
		*names = column_names(engine->methods->describe(engine, &name));
	return node_at(tracer, &name);
}

/* Adds the edges of the query that the engine analyzed last. */
static void
add_last_query(Tracer *tracer)
{
	const QueryFlow *flow =
		analyze_flow(sketches_last_query(rehearsal_engine(tracer->build)), find_node, tracer);
	ListCell *cell;

	foreach (cell, flow->columns)
	{
		const ColumnFlow *given = lfirst(cell);
		ColumnLineage *column = add_column(tracer, given->name);

		add_origins(tracer, &column->edges, given->copied, LINEAGE_COPY);
		add_origins(tracer, &column->edges, given->derived, LINEAGE_DERIVE);
	}
	add_origins(tracer, &tracer->traced->shared, flow->filters, LINEAGE_FILTER);
}

/* What a template has read may be anywhere in its SQL. */
static void
add_template_queries(Tracer *tracer)
{
	List **shared = &tracer->traced->shared;
	ListCell *query;
	ListCell *cell;

	foreach (query, sketches_template_queries(rehearsal_engine(tracer->build)))
	{
		const QueryFlow *flow = analyze_flow(lfirst(query), find_node, tracer);

		add_origins(tracer, shared, flow->filters, LINEAGE_FILTER);
		foreach (cell, flow->columns)
			add_origins(tracer, shared,
						list_concat(((ColumnFlow *) lfirst(cell))->copied,
									((ColumnFlow *) lfirst(cell))->derived),
						LINEAGE_FILTER);
	}
}

static void
filter_by_column(const Tracer *tracer, const ColumnLineage *column)
{
	ListCell *cell;

	foreach (cell, column != NULL ? column->edges : NIL)
	{
		const LineageEdge *edge = lfirst(cell);

		add_edge(tracer, &tracer->traced->shared,
				 (LineageEdge){edge->parent, edge->column, LINEAGE_FILTER});
	}
}

/* The columns that these configs name decide which rows a table keeps. */
static void
add_config_filters(const Tracer *tracer)
{
	static const char *const keys[] = {"check_cols", "delete_when", "incremental_predicates",
									   "predicates", "unique_key",	"updated_at"};
	Engine *engine = rehearsal_engine(tracer->build);
	const char *checked = dict_get_str(tracer->node->config_dict, "check_cols");
	ListCell *cell;

	foreach (cell, checked != NULL && strcmp(checked, "all") == 0 ? tracer->traced->columns : NIL)
		filter_by_column(tracer, lfirst(cell));
	for (size_t i = 0; i < lengthof(keys); i++)
		foreach (cell, value_strings(dict_get(tracer->node->config_dict, keys[i])))
		{
			int count;
			const SqlToken *tokens = engine->methods->tokenize(engine, lfirst(cell), &count);

			filter_by_column(tracer, lineage_column(tracer->traced, lfirst(cell)));
			for (int k = 0; k < count; k++)
				filter_by_column(tracer, lineage_column(tracer->traced, tokens[k].value));
		}
}

/* An earlier run or a post-hook may have given the table columns that its query lacks. */
static void
add_kept_columns(const Tracer *tracer, const RelationName *table)
{
	Engine *engine = rehearsal_engine(tracer->build);
	ColumnChanges changes = {0};
	ListCell *cell;

	foreach (cell, tracer->real->methods->describe(tracer->real, table))
		if (lineage_column(tracer->traced, ((const ColumnInfo *) lfirst(cell))->name) == NULL)
			changes.added = lappend(changes.added, lfirst(cell));
	if (changes.added != NIL)
		(void) engine->methods->batch->change_columns(engine, table, &changes);
	add_columns(tracer, changes.added);
}

static const char *
compile_form(Job *job, bool is_incremental)
{
	job->compiler = incremental_form(job->build->project, job->node, is_incremental);
	return incremental_is_microbatch(job->node) ? microbatch_compile_latest(job)
												: compile_node(job->compiler);
}

/*
 * A node is traced as its first build would run it, and an incremental one
 * as later ones would too.
 */
static void
trace_relation(void *arg)
{
	Tracer *tracer = arg;
	const ProjectNode *node = tracer->node;
	Engine *engine = rehearsal_engine(tracer->build);
	Job job = {tracer->build,
			   node,
			   engine,
			   node->relation,
			   .result = result_start(node),
			   .provenance = &(Provenance){0},
			   .is_rebuild = true};
	bool is_incremental = node_is_materialized_as(node, "incremental");

	job.compiler = compiler_create(job.build->project, node);
	if (node->type == RESOURCE_SEED)
	{
		materialize_seed(&job);
		add_columns(tracer, engine->methods->describe(engine, &job.target));
		return;
	}
	job.sql = compile_form(&job, false);
	rehearsal_note_hooks(job.compiler, node->config.pre_hooks);
	job_run_header(&job);
	if (node->type == RESOURCE_SNAPSHOT)
	{
		sketches_assume_no_rows(engine);
		materialize_snapshot(&job);
	}
	else if (node_is_ephemeral(node))
		(void) engine->methods->describe_query(engine, job.sql);
	else
		(void) engine->methods->create_table(
			engine,
			&(TableSpec){job.target, job.sql, .definitions = job_contract_definitions(&job)});
	add_last_query(tracer);

	if (is_incremental || node->type == RESOURCE_SNAPSHOT || node->config.post_hooks != NIL)
		add_kept_columns(tracer, &job.target);
	if (is_incremental)
	{
		(void) engine->methods->describe_query(engine, compile_form(&job, true));
		add_last_query(tracer);
	}
	if (is_incremental || node->type == RESOURCE_SNAPSHOT)
		add_config_filters(tracer);
	add_template_queries(tracer);
}

static void
describe_real_relation(void *arg)
{
	const Tracer *tracer = arg;
	const Project *project = tracer->lineage->project;
	const RelationName *name = relation_name(resolver_relation(project, tracer->node));

	add_columns(tracer, tracer->real->methods->describe(tracer->real, name));
}

static void
register_source(const Tracer *tracer)
{
	RelationName name;

	if (resolver_find_source(tracer->build->project, tracer->node, &name))
		dict_set(tracer->sources, engine_relation_key(&name), value_int(tracer->node->index));
}

static void
share_all_of_parents(const Tracer *tracer)
{
	List **shared = &tracer->traced->shared;
	ListCell *parent;
	ListCell *cell;

	*shared = NIL;
	foreach (parent, tracer->node->parents)
	{
		const ProjectNode *node = lfirst(parent);
		const List *columns = tracer->lineage->nodes[node->index].columns;

		if (columns == NIL)
			append_edge(tracer, shared, (LineageEdge){node, NULL, LINEAGE_DERIVE});
		foreach (cell, columns)
			append_edge(
				tracer, shared,
				(LineageEdge){node, ((ColumnLineage *) lfirst(cell))->name, LINEAGE_DERIVE});
	}
}

/* An edge to a column of a parent already leads to all that decides which rows the parent has. */
static void
drop_implied_edges(List **edges)
{
	List *all = list_copy(*edges);
	ListCell *cell;
	ListCell *other;

	foreach (cell, *edges)
	{
		const LineageEdge *edge = lfirst(cell);
		bool is_implied = false;

		foreach (other, edge->column == NULL ? all : NIL)
			is_implied |=
				lfirst(other) != edge && ((LineageEdge *) lfirst(other))->parent == edge->parent;
		if (is_implied)
			*edges = foreach_delete_current(*edges, cell);
	}
}

/* Its first line, without values of rows, since the lineage page shows it. */
static const char *
error_summary(const ErrorData *error)
{
	const char *text = error_may_show_rows(error) ? error_text_redacted(error) : error->message;

	return pnstrdup(text, strcspn(text, "\n"));
}

static void
trace_node(Tracer *tracer)
{
	const ProjectNode *node = tracer->node;
	NodeLineage *traced = tracer->traced;
	Mishap mishap;
	ListCell *cell;

	if (node->type == RESOURCE_SOURCE)
	{
		(void) engine_rehearse(tracer->real, describe_real_relation, tracer);
		return;
	}
	if (!node_is_relational(node) && !node_is_ephemeral(node))
	{
		share_all_of_parents(tracer);
		return;
	}
	mishap = rehearsal_try(tracer->build, node, trace_relation, tracer);
	if (mishap.error == NULL)
	{
		drop_implied_edges(&traced->shared);
		foreach (cell, traced->columns)
			drop_implied_edges(&((ColumnLineage *) lfirst(cell))->edges);
		return;
	}

	/* Its children are traced against the relation that it has, if it has one. */
	traced->doubt = MemoryContextStrdup(
		tracer->memory, mishap.doubt != NULL ? mishap.doubt : error_summary(mishap.error));
	traced->columns = NIL;
	if (node_is_relational(node))
		(void) engine_rehearse(tracer->real, describe_real_relation, tracer);
	if (traced->columns != NIL)
		sketches_erase(rehearsal_engine(tracer->build), &node->relation);
	share_all_of_parents(tracer);
}

Lineage *
lineage_trace(const Build *real, const Bitmapset *nodes)
{
	const Project *project = real->project;
	const Bitmapset *wanted = graph_with_ancestors(project, nodes, GRAPH_ANY_DEPTH);
	Lineage *lineage = palloc(sizeof(Lineage));
	Tracer tracer = {rehearsal_begin(real, false), rehearsal_engine(real), lineage,
					 CurrentMemoryContext, value_dict()};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "lineage", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	*lineage = (Lineage){project, NIL, palloc0(list_length(project->nodes) * sizeof(NodeLineage))};
	foreach (cell, graph_order(project))
	{
		tracer.node = lfirst(cell);
		if (tracer.node->type == RESOURCE_SOURCE)
			register_source(&tracer);
		if (lineage_covers(tracer.node) && bms_is_member(tracer.node->index, wanted))
			lineage->order = lappend(lineage->order, lfirst(cell));
	}

	MemoryContextSwitchTo(scratch);
	foreach (cell, lineage->order)
	{
		tracer.node = lfirst(cell);
		tracer.traced = &lineage->nodes[tracer.node->index];
		trace_node(&tracer);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(tracer.memory);
	MemoryContextDelete(scratch);
	return lineage;
}
