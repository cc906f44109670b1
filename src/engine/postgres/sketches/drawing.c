/* The methods that would build a relation or write to it, and sketch it instead. */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "analyze/query.h"
#include "engine/postgres/sketches/sketchbook.h"

typedef struct Comparison
{
	Engine *engine;
	const TableSpec *spec;
	bool is_same;
} Comparison;

/* Whether the columns begin with the earlier ones. */
static bool
extends(TupleDesc columns, TupleDesc earlier)
{
	if (earlier == NULL || earlier->natts > columns->natts)
		return false;
	for (int i = 0; i < earlier->natts; i++)
		if (!column_is_same(TupleDescAttr(earlier, i), TupleDescAttr(columns, i)))
			return false;
	return true;
}

static bool
have_same_names(TupleDesc columns, TupleDesc other)
{
	if (other == NULL || other->natts != columns->natts)
		return false;
	for (int i = 0; i < columns->natts; i++)
		if (strcmp(NameStr(TupleDescAttr(columns, i)->attname),
				   NameStr(TupleDescAttr(other, i)->attname)) != 0)
			return false;
	return true;
}

/* CREATE finds a repeated name before CheckAttributeNamesTypes() does, and words it otherwise. */
static void
check_columns(TupleDesc columns, RelationKind kind)
{
	for (int i = 0; i < columns->natts; i++)
		for (int k = 0; k < i; k++)
			if (strcmp(NameStr(TupleDescAttr(columns, i)->attname),
					   NameStr(TupleDescAttr(columns, k)->attname)) == 0)
				ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("column \"%s\" specified more than once",
							   NameStr(TupleDescAttr(columns, i)->attname)));
	CheckAttributeNamesTypes(columns, kind == RELATION_VIEW ? RELKIND_VIEW : RELKIND_RELATION, 0);
}

/* is_replaced says that the relation would be dropped and made again. */
static Sketch *
draw(Engine *engine, const RelationName *name, RelationKind kind, TupleDesc columns,
	 bool is_replaced)
{
	Sketchbook *book = sketchbook_of(engine);
	SketchSession *session = sketch_session(engine);
	TupleDesc real = sketch_real_columns(name);
	Sketch *sketch;
	MemoryContext caller;

	check_columns(columns, kind);
	sketch = sketch_enter(engine, name);
	caller = MemoryContextSwitchTo(book->memory);
	sketch->columns = CreateTupleDescCopy(columns);
	MemoryContextSwitchTo(engine->session->memory);
	session->drawn = lappend(session->drawn, sketch);
	MemoryContextSwitchTo(caller);

	sketch->kind = kind;
	sketch->doubt = sketch->placeholder = NULL;
	sketch->keeps_most_rows = false;
	sketch->has_new_columns = !have_same_names(columns, real) || !extends(columns, real);
	sketch->is_renewed |= is_replaced || !have_same_names(columns, real);
	sketch_set_change(
		engine, sketch,
		psprintf(kind == RELATION_VIEW ? "%s is built first" : "%s is built first, and may change",
				 quote_qualified_identifier(name->schema, name->identifier)));
	return sketch;
}

/* draw() for a node's own relation. Unless it is_alterable, it would be dropped and made again. */
static void
draw_own(Engine *engine, const RelationName *name, RelationKind kind, TupleDesc columns,
		 bool is_alterable)
{
	bool displaces = !is_alterable || engine->methods->relation_kind(engine, name) != kind;

	if (sketchbook_of(engine)->foresees_build)
		(void) postgres_claim(name);
	sketchbook_of(engine)->has_new_columns |=
		draw(engine, name, kind, columns, displaces)->has_new_columns;
	sketch_session(engine)->displaces = displaces;
}

static TupleDesc
columns_of_query(Engine *engine, const char *text, bool is_run)
{
	const Query *query = statement_analyze(postgres_parse_query(engine, text));

	sketch_session(engine)->last_query = query;
	if (is_run && sketchbook_of(engine)->foresees_build)
		analysis_check_privileges(analyze_query(query));
	return backend_query_columns(query);
}

static List *
parse_definitions(Engine *engine, const char *definitions)
{
	const char *text = psprintf("CREATE TABLE sketch (%s\n)", definitions);

	return castNode(CreateStmt,
					postgres_parse_statement(engine, text, &(StatementText){text, 1})->tree)
		->tableElts;
}

static TupleDesc
columns_of_definitions(const List *elements)
{
	List *names = NIL;
	List *types = NIL;
	List *typmods = NIL;
	List *collations = NIL;
	ListCell *cell;

	foreach (cell, elements)
	{
		ColumnDef *column = lfirst(cell);
		Oid type;
		int32 typmod;

		if (!IsA(column, ColumnDef))
			continue;
		typenameTypeIdAndMod(NULL, column->typeName, &type, &typmod);
		names = lappend(names, makeString(column->colname));
		types = lappend_oid(types, type);
		typmods = lappend_int(typmods, typmod);
		collations = lappend_oid(collations, GetColumnDefCollation(NULL, column, type));
	}
	return BuildDescFromLists(names, types, typmods, collations);
}

static void
require_columns(Engine *engine, const RelationName *table, const List *names)
{
	ListCell *cell;

	foreach (cell, names)
		(void) postgres_describe_query(engine, psprintf("select %s from %s",
														quote_identifier(strVal(lfirst(cell))),
														engine_quote_relation(engine, table)));
}

static void
check_constraint(Engine *engine, const RelationName *table, const Constraint *constraint)
{
	const RangeVar *other = constraint->pktable;

	require_columns(engine, table, list_concat_copy(constraint->keys, constraint->fk_attrs));
	if (other != NULL)
		require_columns(engine, &(RelationName){NULL, other->schemaname, other->relname},
						constraint->pk_attrs);
	if (constraint->contype == CONSTR_CHECK)
	{
		Statement *statement = statement_parse("SELECT");
		SelectStmt *select = castNode(SelectStmt, statement->tree);

		statement->script = statement->sql = "";
		select->fromClause = list_make1(backend_range_var(table));
		select->whereClause = constraint->raw_expr;
		redirect_statement(engine, statement);
		(void) statement_analyze(statement);
	}
}

static void
check_constraints(Engine *engine, const RelationName *table, const List *elements)
{
	ListCell *cell;

	foreach (cell, elements)
	{
		if (IsA(lfirst(cell), Constraint))
			check_constraint(engine, table, lfirst(cell));
		else if (IsA(lfirst(cell), ColumnDef))
			check_constraints(engine, table, lfirst_node(ColumnDef, cell)->constraints);
	}
}

/* Fails at the first of a seed's cells that is not of its column's type. */
static void
check_rows(TupleDesc columns, const RowReader *reader)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "sketched row", ALLOCSET_DEFAULT_SIZES);
	AttInMetadata *input = TupleDescGetAttInMetadata(CreateTupleDescCopy(columns));
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	const char **row;

	while ((row = reader->next(reader->state)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		(void) BuildTupleFromCStrings(input, (char **) row);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

static Candidate *
create_table(Engine *engine, const TableSpec *spec)
{
	Candidate *candidate = palloc(sizeof(Candidate));
	List *elements = spec->definitions != NULL ? parse_definitions(engine, spec->definitions) : NIL;
	TupleDesc columns = spec->rows == NULL ? columns_of_query(engine, spec->query, true) : NULL;

	if (elements != NIL)
		columns = columns_of_definitions(elements);
	draw_own(engine, &spec->name, RELATION_TABLE, columns, true);
	if (sketchbook_of(engine)->foresees_build)
		check_constraints(engine, &spec->name, elements);
	if (sketchbook_of(engine)->foresees_build && spec->rows != NULL)
		check_rows(columns, spec->rows);
	*candidate = (Candidate){.target = spec->name, .name = spec->name};
	return candidate;
}

static void
compare_with_real_view(void *arg)
{
	Comparison *comparison = arg;

	comparison->is_same = postgres_has_query(comparison->engine, comparison->spec);
}

/* A star in a subquery may stand for more columns of a sketch than of the real relation. */
static bool
is_real_view(Engine *engine, const TableSpec *spec, RelationKind kind, TupleDesc columns)
{
	Comparison comparison = {engine, spec};
	TupleDesc real;

	if (sketch_find(engine, &spec->name) != NULL ||
		postgres_relation_kind(engine, &spec->name) != kind)
		return false;
	real = sketch_real_columns(&spec->name);
	return extends(columns, real) && extends(real, columns) &&
		   sketch_reads_alike(engine, spec->query, false) &&
		   sketchbook_try_closed(engine, compare_with_real_view, &comparison) == NULL &&
		   comparison.is_same;
}

/* A view that has its query already is left alone, and so what reads it may be reused. */
static List *
create_view(Engine *engine, const TableSpec *spec)
{
	TupleDesc columns = columns_of_query(engine, spec->query, false);

	if (!is_real_view(engine, spec, RELATION_VIEW, columns))
		draw_own(engine, &spec->name, RELATION_VIEW, columns,
				 extends(columns, sketch_columns(engine, &spec->name)));
	return NIL;
}

static bool
has_query(Engine *engine, const TableSpec *spec)
{
	return is_real_view(engine, spec, RELATION_MATERIALIZED_VIEW,
						columns_of_query(engine, spec->query, false));
}

static List *
create_materialized_view(Engine *engine, const TableSpec *spec, int64 *rows)
{
	*rows = 0;
	draw_own(engine, &spec->name, RELATION_MATERIALIZED_VIEW,
			 columns_of_query(engine, spec->query, true), false);
	return NIL;
}

static void
refresh_materialized_view(Engine *engine, const TableSpec *spec)
{
	draw_own(engine, &spec->name, RELATION_MATERIALIZED_VIEW,
			 columns_of_query(engine, spec->query, true), true);
}

static void
create_no_indexes(Engine *engine, const RelationName *name, const Value *indexes, bool drop_earlier)
{
}

static Sketch *
redraw_view(Engine *engine, const RelationName *name, TupleDesc columns)
{
	return draw(engine, name, postgres_relation_kind(engine, name), columns, true);
}

/* The placeholder that the last statement reads, or NULL. */
static const char *
placeholder_read(Engine *engine)
{
	ListCell *cell;

	foreach (cell, sketch_session(engine)->named)
		if (((const Sketch *) lfirst(cell))->placeholder != NULL)
			return ((const Sketch *) lfirst(cell))->placeholder;
	return NULL;
}

static void
restore(Engine *engine, const Dependent *view, const char *query)
{
	Oid relid = backend_relation_oid(&view->relation);
	Statement *statement;
	TupleDesc columns;
	const char *placeholder;

	backend_check_owner(relid);
	statement = query != NULL ? postgres_parse_query(engine, query) : view_stored_query(relid);
	if (query == NULL)
		redirect_statement(engine, statement);
	columns = backend_query_columns(statement_analyze(statement));
	placeholder = placeholder_read(engine);
	if (placeholder != NULL && dependent_has_rows(view))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s cannot be read until it is built again", placeholder));
	redraw_view(engine, &view->relation, columns)->placeholder = placeholder;
}

/* A materialized view has no rows in the meantime, and so cannot be read either. */
static void
restore_placeholder(Engine *engine, const Dependent *view)
{
	redraw_view(engine, &view->relation, sketch_real_columns(&view->relation))->placeholder =
		MemoryContextStrdup(sketchbook_of(engine)->memory, view->description);
}

/* A batch is sketched like a table, and so is the table that it is for, as it is so far. */
static Batch *
stage(Engine *engine, const TableSpec *source, const Batch *spare)
{
	Batch *batch = palloc(sizeof(Batch));
	TupleDesc columns = columns_of_query(engine, source->query, true);

	*batch = (Batch){
		.name = {NULL, "pg_temp",
				 psprintf("batch %d", list_length(sketchbook_of(engine)->sketches))},
		.columns = postgres_describe_columns(columns),
	};
	(void) draw(engine, &batch->name, RELATION_TABLE, columns, true);
	draw_own(engine, &source->name, RELATION_TABLE, sketch_columns(engine, &source->name), true);
	return batch;
}

static void
discard(Engine *engine, const Batch *batch)
{
}

static const ColumnInfo *
namesake(const List *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns)
		if (strcmp(((const ColumnInfo *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

static const char *
as_stored(Engine *engine, const Batch *batch, const RelationName *table)
{
	List *columns = engine->methods->describe(engine, table);
	List *values = NIL;
	ListCell *cell;

	foreach (cell, batch->columns)
	{
		const ColumnInfo *stored = namesake(columns, ((const ColumnInfo *) lfirst(cell))->name);

		values = lappend(values, stored != NULL ? unconstify(ColumnInfo *, stored) : lfirst(cell));
	}
	return psprintf("(%s) as batch", engine_empty_query(engine, values));
}

/* Only the SQL that the node's config adds to a write can be wrong by now. */
static int64
write_nothing(Engine *engine, const Batch *batch, const WriteSpec *spec)
{
	const char *rows = engine_quote_relation(engine, &batch->name);
	ListCell *cell;

	foreach (cell, spec->key)
		if (((const KeyPart *) lfirst(cell))->column == NULL)
			(void) postgres_describe_query(
				engine,
				psprintf("select (%s\n) from %s", ((const KeyPart *) lfirst(cell))->sql, rows));
	if (spec->delete_when != NULL)
		(void) postgres_describe_query(
			engine,
			psprintf("select from %s as dbt_internal_source where %s", rows, spec->delete_when));
	return 0;
}

static bool
values_fit(Engine *engine, const Batch *batch, const ColumnInfo *column, const char *type)
{
	sketches_give_up(
		engine, psprintf("its new rows decide whether column \"%s\" stays %s", column->name, type));
}

static List *
change_columns(Engine *engine, const RelationName *table, const ColumnChanges *changes)
{
	TupleDesc old = sketch_columns(engine, table);
	StringInfoData definitions;
	ListCell *cell;

	initStringInfo(&definitions);
	for (int i = 0; i < old->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(old, i);
		const ColumnInfo *retyped = namesake(changes->retyped, NameStr(column->attname));

		if (namesake(changes->dropped, NameStr(column->attname)) == NULL)
			appendStringInfo(&definitions, ",%s %s", quote_identifier(NameStr(column->attname)),
							 retyped != NULL ? retyped->type : column_type_sql(column));
	}
	foreach (cell, changes->added)
		appendStringInfo(&definitions, ",%s %s",
						 quote_identifier(((const ColumnInfo *) lfirst(cell))->name),
						 ((const ColumnInfo *) lfirst(cell))->type);
	draw_own(
		engine, table, RELATION_TABLE,
		columns_of_definitions(parse_definitions(engine, definitions.data + (definitions.len > 0))),
		true);
	return NIL;
}

static bool
add_no_indexes(Engine *engine, const RelationName *table, const AccessPaths *paths)
{
	return false;
}

static void
retire_no_indexes(Engine *engine, const RelationName *table, const AccessPaths *paths,
				  const Batch *batch)
{
}

void
drawing_replace_methods(EngineMethods *methods, BatchMethods *batch)
{
	methods->create_table = create_table;
	methods->create_view = create_view;
	methods->create_materialized_view = create_materialized_view;
	methods->has_query = has_query;
	methods->refresh_materialized_view = refresh_materialized_view;
	methods->create_indexes = create_no_indexes;
	methods->restore = restore;
	methods->restore_placeholder = restore_placeholder;

	batch->stage = stage;
	batch->discard = discard;
	batch->as_stored = as_stored;
	batch->write = write_nothing;
	batch->values_fit = values_fit;
	batch->change_columns = change_columns;
	batch->add_indexes = add_no_indexes;
	batch->retire_indexes = retire_no_indexes;

	/* Looking for strays would read the table. */
	batch->hide_strays = NULL;
}
