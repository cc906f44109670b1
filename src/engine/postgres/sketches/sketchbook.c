/*
 * Keeping sketches, and showing them to queries and templates.
 *
 * A query reads a sketch as an ephemeral named relation, like a trigger's transition table. That
 * needs no row in the catalogs, and no lock. Where the real relation has the same columns, the
 * query reads that.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "analyze/query.h"
#include "engine/postgres/sketches/sketchbook.h"
#include "engine/shortcuts.h"

#define HANDLE_PREFIX "sketch "

typedef struct Redirection
{
	Engine *engine;
	QueryEnvironment *environment;
} Redirection;

typedef struct TypeSurvey
{
	Engine *engine;
	const char *query;
	bool with_joins;
	List *types;
} TypeSurvey;

static Sketch *
look_up(const Sketchbook *book, const RelationName *name)
{
	const Value *place;

	if (book->sketches == NIL || book->is_closed || name->schema == NULL ||
		name->identifier == NULL)
		return NULL;
	place = dict_get(book->places, engine_relation_key(name));
	return place != NULL ? list_nth(book->sketches, (int) place->integer) : NULL;
}

Sketch *
sketch_find(Engine *engine, const RelationName *name)
{
	const Sketchbook *book = sketchbook_of(engine);
	Sketch *sketch = look_up(book, name);

	if (sketch != NULL && sketch->is_stopped && !book->assumes_mended &&
		!list_member_ptr(sketch_session(engine)->drawn, sketch))
		return NULL;
	return sketch;
}

Sketch *
sketch_enter(Engine *engine, const RelationName *name)
{
	Sketchbook *book = sketchbook_of(engine);
	Sketch *sketch = look_up(book, name);
	MemoryContext caller;

	if (sketch != NULL)
		return sketch;
	caller = MemoryContextSwitchTo(book->memory);
	sketch = palloc(sizeof(Sketch));
	*sketch = (Sketch){
		.name = {engine->database, pstrdup(name->schema), pstrdup(name->identifier)},
		.handle.identifier = psprintf(HANDLE_PREFIX "%d", list_length(book->sketches)),
	};
	dict_set(book->places, engine_relation_key(name), value_int(list_length(book->sketches)));
	book->sketches = lappend(book->sketches, sketch);
	MemoryContextSwitchTo(caller);
	return sketch;
}

void
sketch_set_change(Engine *engine, Sketch *sketch, const char *change)
{
	if (sketchbook_of(engine)->foresees_build || sketch->has_new_columns)
		sketch->change = MemoryContextStrdup(sketchbook_of(engine)->memory, change);
}

void
sketches_lose(Engine *engine, const RelationName *name, const char *doubt)
{
	Sketch *sketch = sketch_enter(engine, name);

	sketch->keeps_most_rows = false;
	sketch->doubt = sketch->change = MemoryContextStrdup(sketchbook_of(engine)->memory, doubt);
}

void
sketches_erase(Engine *engine, const RelationName *name)
{
	Sketch *sketch = sketch_enter(engine, name);

	*sketch = (Sketch){sketch->name, sketch->handle};
}

void
sketches_drop(Engine *engine, const RelationName *name)
{
	sketch_enter(engine, name)->is_dropped = true;
}

void
sketches_stop(Engine *engine, const RelationName *name)
{
	sketch_enter(engine, name)->is_stopped = true;
}

void
sketches_assume_mended(Engine *engine, bool is_assumed)
{
	sketchbook_of(engine)->assumes_mended = is_assumed;
}

void
sketches_give_up(Engine *engine, const char *doubt)
{
	sketch_session(engine)->doubt = MemoryContextStrdup(engine->session->memory, doubt);
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot tell without building, because %s", doubt));
}

static Sketch *
find_known(Engine *engine, const RelationName *name)
{
	Sketch *sketch = sketch_find(engine, name);

	if (sketch != NULL && sketch->doubt != NULL)
		sketches_give_up(engine, sketch->doubt);
	return sketch;
}

void
sketches_require(Engine *engine, const RelationName *name)
{
	(void) find_known(engine, name);
}

TupleDesc
sketch_real_columns(const RelationName *name)
{
	Oid relid = backend_relation_oid(name);
	TupleDesc layout;
	TupleDesc columns;
	int count = 0;

	if (!OidIsValid(relid))
		return NULL;
	layout = backend_relation_columns(relid);
	for (int i = 0; i < layout->natts; i++)
		count += !TupleDescAttr(layout, i)->attisdropped;
	columns = CreateTemplateTupleDesc(count);
	for (int from = 0, to = 0; from < layout->natts; from++)
		if (!TupleDescAttr(layout, from)->attisdropped)
			TupleDescCopyEntry(columns, ++to, layout, from + 1);
	return columns;
}

TupleDesc
sketch_columns(Engine *engine, const RelationName *name)
{
	const Sketch *sketch = find_known(engine, name);

	return sketch != NULL && sketch->columns != NULL ? sketch->columns : sketch_real_columns(name);
}

static const RelationName *
replace_with_sketch(void *arg, const RangeVar *table)
{
	Redirection *redirection = arg;
	SketchSession *session = sketch_session(redirection->engine);
	RelationName name = {NULL, table->schemaname, table->relname};
	Sketch *sketch;
	MemoryContext caller;
	EphemeralNamedRelation relation;

	if (name.schema == NULL && OidIsValid(RelnameGetRelid(name.identifier)))
		name = backend_relation_name(RelnameGetRelid(name.identifier));
	if ((sketch = find_known(redirection->engine, &name)) == NULL)
		return NULL;
	if (sketch->is_dropped)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", name.schema, name.identifier));
	caller = MemoryContextSwitchTo(redirection->engine->session->memory);
	session->named = list_append_unique_ptr(session->named, sketch);
	MemoryContextSwitchTo(caller);
	if (!sketch->has_new_columns)
		return NULL;

	if (get_ENR(redirection->environment, sketch->handle.identifier) == NULL)
	{
		relation = palloc0(sizeof(EphemeralNamedRelationData));
		relation->md.name = pstrdup(sketch->handle.identifier);
		relation->md.tupdesc = sketch->columns;
		relation->md.enrtype = ENR_NAMED_TUPLESTORE;
		register_ENR(redirection->environment, relation);
	}
	return &sketch->handle;
}

static QueryEnvironment *
redirect_to_sketches(Engine *engine, Node *query)
{
	Redirection redirection = {engine, create_queryEnv()};

	sketch_session(engine)->named = NIL;
	redirect_relations(query, replace_with_sketch, &redirection);
	return redirection.environment;
}

RelationName
sketches_relation_of(Engine *engine, const RangeTblEntry *entry)
{
	if (entry->rtekind == RTE_RELATION)
		return backend_relation_name(entry->relid);
	return ((const Sketch *) list_nth(sketchbook_of(engine)->sketches,
									  pg_strtoint32(entry->enrname + strlen(HANDLE_PREFIX))))
		->name;
}

ErrorData *
sketchbook_try_closed(Engine *engine, TransactionBody body, void *arg)
{
	ErrorData *error;

	sketchbook_of(engine)->is_closed = true;
	error = transaction_try(body, arg);
	sketchbook_of(engine)->is_closed = false;
	return error;
}

static void
read_column_types(void *arg)
{
	TypeSurvey *survey = arg;

	survey->types = analyze_column_types(
		statement_analyze(postgres_parse_query(survey->engine, survey->query)), survey->with_joins);
}

bool
sketch_reads_alike(Engine *engine, const char *query, bool with_joins)
{
	TypeSurvey sketched = {engine, query, with_joins};
	TypeSurvey real = sketched;

	read_column_types(&sketched);
	return sketchbook_try_closed(engine, read_column_types, &real) == NULL &&
		   equal(sketched.types, real.types);
}

static RelationKind
relation_kind(Engine *engine, const RelationName *name)
{
	const Sketch *sketch = sketch_find(engine, name);

	if (sketch != NULL && sketch->columns != NULL)
		return sketch->kind;
	if (postgres_relation_kind(engine, name) == RELATION_ABSENT)
		(void) find_known(engine, name);
	return postgres_relation_kind(engine, name);
}

static List *
describe(Engine *engine, const RelationName *name)
{
	const Sketch *sketch = find_known(engine, name);

	return sketch != NULL && sketch->has_new_columns ? postgres_describe_columns(sketch->columns)
													 : postgres_describe(engine, name);
}

static List *
describe_query(Engine *engine, const char *text)
{
	const Query *query = statement_analyze(postgres_parse_query(engine, text));

	sketch_session(engine)->last_query = query;
	return postgres_describe_columns(backend_query_columns(query));
}

static int
compare_entries(const ListCell *one, const ListCell *other)
{
	return strcmp(((const RelationEntry *) lfirst(one))->name.identifier,
				  ((const RelationEntry *) lfirst(other))->name.identifier);
}

static List *
list_relations(Engine *engine, const RelationName *schema)
{
	List *entries = postgres_list_relations(engine, schema);
	ListCell *cell;

	foreach (cell, entries)
		((RelationEntry *) lfirst(cell))->kind =
			relation_kind(engine, &((RelationEntry *) lfirst(cell))->name);
	foreach (cell, sketchbook_of(engine)->sketches)
	{
		const Sketch *sketch = lfirst(cell);
		RelationEntry *entry;

		CHECK_FOR_INTERRUPTS();
		if (sketch->columns == NULL || sketch_find(engine, &sketch->name) == NULL ||
			OidIsValid(backend_relation_oid(&sketch->name)) ||
			strcmp(sketch->name.schema, schema->schema != NULL ? schema->schema : engine->schema) !=
				0)
			continue;
		entry = palloc(sizeof(RelationEntry));
		*entry = (RelationEntry){sketch->name, sketch->kind};
		entries = lappend(entries, entry);
	}
	list_sort(entries, compare_entries);
	return entries;
}

static void
refuse_to_create_schema(Engine *engine, const RelationName *schema)
{
	sketches_give_up(engine, "its template creates a schema");
}

static void
refuse_to_rename(Engine *engine, const RelationName *name, const char *identifier)
{
	sketches_give_up(engine, "its template renames a relation");
}

static List *
refuse_to_drop(Engine *engine, const RelationName *name)
{
	sketches_give_up(engine, "its template drops a relation");
}

/* The real engine would store the censuses that were taken. */
static void
end_session(Engine *engine)
{
}

static List *
keep_attachments(Engine *engine, const RelationName *name, const List *attachments)
{
	return NIL;
}

static void
prove_nothing(Engine *engine, const List *test_queries)
{
}

static const EngineMethods *
sketching_methods(const EngineMethods *real)
{
	struct
	{
		EngineMethods engine;
		BatchMethods batch;
		AttachmentMethods attachments;
		ShortcutMethods shortcuts;
		ChangeMethods changes;
	} *own = palloc(sizeof(*own));

	own->engine = *real;
	own->batch = *real->batch;
	own->attachments = *real->attachments;
	own->shortcuts = *real->shortcuts;
	own->changes = *real->changes;
	own->engine.batch = &own->batch;
	own->engine.attachments = &own->attachments;
	own->engine.shortcuts = &own->shortcuts;
	own->engine.changes = &own->changes;

	own->engine.session_size = sizeof(SketchSession);
	own->engine.end_session = end_session;
	own->engine.execute = sketch_execute;
	own->engine.relation_kind = relation_kind;
	own->engine.describe = describe;
	own->engine.describe_query = describe_query;
	own->engine.list_relations = list_relations;
	own->engine.create_schema = refuse_to_create_schema;
	own->engine.rename = refuse_to_rename;
	own->engine.drop = refuse_to_drop;
	own->attachments.remove = keep_attachments;
	own->shortcuts.prove_empty = prove_nothing;
	own->changes.fingerprint = sketch_fingerprint;
	drawing_replace_methods(&own->engine, &own->batch);
	return &own->engine;
}

Engine *
engine_open_sketches(const Engine *real, bool foresees_build)
{
	Sketchbook *book = palloc0(sizeof(Sketchbook));
	Engine *engine = &book->postgres.engine;

	if (!real->traits->is_local)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot analyze a project that runs on server \"%s\"", real->server),
				errdetail("Plans and column lineage need the relations to be in this database."));
	*engine = *real;
	engine->methods = sketching_methods(real->methods);
	engine->session = NULL;
	book->postgres.redirect = redirect_to_sketches;
	book->memory = CurrentMemoryContext;
	book->foresees_build = foresees_build;
	book->places = value_dict();
	book->hook_words = value_dict();
	engine_begin_session(engine);
	return engine;
}

void
sketches_assume_no_rows(Engine *engine)
{
	sketch_session(engine)->assumes_no_rows = true;
}

bool
sketches_have_drawn(Engine *engine, const RelationName *name)
{
	return list_member_ptr(sketch_session(engine)->drawn, sketch_find(engine, name));
}

void
sketches_keep_rows(Engine *engine, const RelationName *table)
{
	Sketch *sketch = sketch_enter(engine, table);

	sketch->keeps_most_rows = !sketch->has_new_columns && sketch->doubt == NULL;
}

const Query *
sketches_last_query(Engine *engine)
{
	return sketch_session(engine)->last_query;
}

List *
sketches_template_queries(Engine *engine)
{
	return sketch_session(engine)->template_queries;
}
