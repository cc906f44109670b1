/*
 * Setting aside what depends on a relation, and making it again.
 *
 * As in publishing/dependents.c, whose queries these are, nothing is dropped with CASCADE.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "engine/postgres/libpq/libpq.h"

enum
{
	USER_CATALOG,
	USER_OBJECT,
	USER_COLUMN,
	USER_IS_OUTSIDE, /* the server would not drop it with the relation */
	USER_VIEW,		 /* whose query it is, or NULL */
	USER_DESCRIPTION,
	USER_IDENTITY,
	USER_COMMENT
};

#define USERS_QUERY                                                                                \
	"SELECT classid, objid, greatest(refobjsubid, 0), deptype = 'n', ev_class,"                    \
	" pg_describe_object(classid, objid, 0), (pg_identify_object(classid, objid, 0)).identity,"    \
	" (SELECT description FROM pg_description"                                                     \
	"  WHERE (classoid, objoid, objsubid) = (classid, objid, 0))"                                  \
	" FROM pg_depend LEFT JOIN pg_rewrite AS r"                                                    \
	"  ON (classid, objid) = ('pg_rewrite'::regclass, r.oid) AND ev_type = '1'"                    \
	" WHERE (refclassid, refobjid) = ('pg_class'::regclass, $1) ORDER BY objid"

/* The first columns of USERS_QUERY, for columns' own defaults, expressions and sequences. */
#define OWN_PARTS_QUERY                                                                            \
	"SELECT classid, objid, refobjsubid FROM pg_depend"                                            \
	" WHERE (refclassid, refobjid) = ('pg_class'::regclass, $1) AND deptype IN ('a', 'i')"         \
	" AND (classid = 'pg_attrdef'::regclass"                                                       \
	"  OR (classid = 'pg_class'::regclass AND objid IN (SELECT seqrelid FROM pg_sequence)))"

#define REFERENCED_PARTITIONS_QUERY                                                                \
	"SELECT relid::oid FROM pg_partition_tree($1)"                                                 \
	" WHERE level > 0 AND relid IN (SELECT confrelid FROM pg_constraint)"

/* The columns of tables that store values of the relation's row type, however deeply nested. */
#define STORED_ROWS_QUERY                                                                           \
	"WITH RECURSIVE types (oid) AS (SELECT reltype FROM pg_class WHERE oid = $1 UNION"              \
	" SELECT coalesce(reltype, objid) FROM types JOIN pg_depend"                                    \
	"  ON (refclassid, refobjid) = ('pg_type'::regclass, types.oid)"                                \
	" LEFT JOIN pg_class AS c ON (classid, objid) = ('pg_class'::regclass, c.oid)"                  \
	" WHERE classid IN ('pg_type'::regclass, 'pg_class'::regclass))"                                \
	" SELECT pg_describe_object(classid, objid, objsubid) FROM types JOIN pg_depend"                \
	"  ON (refclassid, refobjid, classid) = ('pg_type'::regclass, types.oid, 'pg_class'::regclass)" \
	" JOIN pg_class AS c ON c.oid = objid WHERE relkind IN ('r', 'p', 'm') LIMIT 1"

#define VIEW_QUERY                                                                                 \
	"SELECT pg_get_viewdef(oid), relkind = 'm' AND relispopulated FROM pg_class WHERE oid = $1"

/* A relation's owner, grants, comments and statistics settings, as rows of the shared queries. */
typedef struct FarProperties
{
	List *rows;
	List *statistics;
	bool is_whole;
	const char *comment;
} FarProperties;

typedef struct Saved
{
	const char *drop;

	/* Only for a view. */
	const FarRelation *view;
	const char *query;
	bool is_populated;
	FarProperties properties;

	/* For any other object. */
	DependentKind kind;
	const char *create;
	List *finish;
} Saved;

/* A search for dependents. It lists each object after all that depend on it. */
typedef struct Search
{
	Engine *engine;
	Value *seen;
	List *found;
} Search;

typedef struct Work
{
	Engine *engine;
	const RelationName *name;
	const Saved *saved;
	List *dependents;
} Work;

static void search_relation(Search *search, const FarRelation *relation, const Bitmapset *columns,
							int kinds);

static Saved *
saved_of(const Dependent *dependent)
{
	return (Saved *) dependent->definition;
}

/*
 * Locks the relation, and gives it as it is then. LOCK would refuse a materialized view, and for a
 * view would also lock what that reads.
 */
static const FarRelation *
lock_readers_out(Engine *engine, const RelationName *name)
{
	const FarRelation *relation = libpq_look_up(engine, name);
	const FarRelation *locked;

	if (relation->kind == RELATION_ABSENT)
		libpq_start_over();
	libpq_run(engine, "ALTER TABLE IF EXISTS %s OWNER TO %s", libpq_name(name), relation->owner);
	locked = libpq_look_up(engine, name);
	if (locked->oid != relation->oid)
		libpq_start_over();
	return locked;
}

static FarProperties
properties_of(Engine *engine, Oid relid)
{
	List *comment = libpq_read_catalog(engine, "SELECT obj_description($1, 'pg_class')", relid);

	return (FarProperties){
		.rows = list_concat(libpq_read_catalog(engine, properties_relation_query, relid),
							libpq_read_catalog(engine, properties_column_query, relid)),
		.statistics = libpq_read_catalog(engine, properties_statistics_query, relid),
		.is_whole = true,
		.comment = ((char **) linitial(comment))[0],
	};
}

static void
restore_properties(Engine *engine, const FarProperties *properties, const RelationName *name)
{
	const FarRelation *relation = libpq_look_up(engine, name);
	ListCell *cell;

	/* Default privileges may have granted what someone had revoked from its predecessor. */
	foreach (cell, properties->is_whole
					   ? libpq_read_catalog(engine, properties_relation_query, relation->oid)
					   : NIL)
		if (((char **) lfirst(cell))[PROPERTY_UNSET] != NULL)
			libpq_run(engine, "%s", ((char **) lfirst(cell))[PROPERTY_UNSET]);
	if (properties->comment != NULL)
		libpq_run(engine, "COMMENT ON %s %s IS %s", relation->keyword, libpq_name(name),
				  quote_literal_cstr(properties->comment));
	foreach (cell, relation->kind != RELATION_VIEW ? properties->statistics : NIL)
		if (libpq_column(relation, ((char **) lfirst(cell))[PROPERTY_COLUMN]) != NULL)
			libpq_run(engine, "ALTER TABLE %s %s", libpq_name(name),
					  ((char **) lfirst(cell))[PROPERTY_SET]);
	foreach (cell, properties->rows)
	{
		char **row = lfirst(cell);

		if (row[PROPERTY_COLUMN] == NULL || libpq_column(relation, row[PROPERTY_COLUMN]) != NULL)
			libpq_run(engine, "%s", row[PROPERTY_SET]);
	}
}

static Saved *
add_dependent(Search *search, const char *description, RelationName relation, bool is_view)
{
	Dependent *dependent = palloc(sizeof(Dependent));

	*dependent = (Dependent){.description = description,
							 .relation = relation,
							 .is_view = is_view,
							 .definition = palloc0(sizeof(Saved))};
	search->found = lappend(search->found, dependent);
	return saved_of(dependent);
}

static void
check_is_owned(Engine *engine, const RelationName *name)
{
	const FarRelation *view = libpq_look_up(engine, name);

	if (view->kind != RELATION_ABSENT && !view->is_owned)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("must be owner of view %s, which has to be made again", libpq_name(name)),
			errdetail("It belongs to role %s, and reads what this node changes.", view->owner),
			errhint(
				"Have that role drop the view, or become a member of it. New columns need neither if they come last."));
}

static void
save_view(Search *search, Oid relid)
{
	Engine *engine = search->engine;
	RelationName name = libpq_name_of(engine, relid);
	const FarRelation *view;
	Saved *saved;
	char **row;

	check_is_owned(engine, &name);
	view = lock_readers_out(engine, &name);
	if (view->oid != relid)
		libpq_start_over();
	row = linitial(libpq_read_catalog(engine, VIEW_QUERY, relid));
	search_relation(search, view, NULL, DEPENDENT_READER | DEPENDENT_PART);
	saved = add_dependent(search,
						  psprintf("%sview %s", view->kind == RELATION_VIEW ? "" : "materialized ",
								   libpq_name(&name)),
						  name, true);
	saved->drop = psprintf("DROP %s %s", view->keyword, libpq_name(&name));
	saved->view = view;
	saved->query = psprintf(DIALECT_NATIVE "%s", row[0]);
	saved->is_populated = row[1][0] == 't';
	saved->properties = properties_of(engine, relid);
}

/* Saves what it takes to make the object again. Returns false if it is of none of those kinds. */
static bool
save_object(Search *search, char **user, int kinds)
{
	for (const DependentClass *class = dependent_classes; class->query != NULL; class ++)
	{
		Saved *saved;
		List *rows;
		char **row;

		if (class->catalog != atooid(user[USER_CATALOG]) || (class->kind & kinds) == 0 ||
			(rows = libpq_read_catalog(search->engine, class->query, atooid(user[USER_OBJECT]))) ==
				NIL)
			continue;
		row = linitial(rows);
		saved = add_dependent(search, user[USER_DESCRIPTION],
							  libpq_name_of(search->engine, atooid(row[DEFINITION_TABLE])), false);
		dependent_read_origin(llast(search->found), class, row);
		saved->kind = class->kind;
		saved->drop = row[DEFINITION_DROP];
		saved->create = row[DEFINITION_CREATE];
		if (row[DEFINITION_FINISH] != NULL)
			saved->finish = list_make1(row[DEFINITION_FINISH]);
		if (user[USER_COMMENT] != NULL)
			saved->finish =
				lappend(saved->finish,
						psprintf("COMMENT ON %s %s IS %s", class->keyword, user[USER_IDENTITY],
								 quote_literal_cstr(user[USER_COMMENT])));
		return true;
	}
	return false;
}

static const char *
key_of_user(char **user)
{
	return psprintf("%s %s", user[USER_CATALOG], user[USER_OBJECT]);
}

static void
search_relation(Search *search, const FarRelation *relation, const Bitmapset *columns, int kinds)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, libpq_read_catalog(search->engine, USERS_QUERY, relation->oid))
	{
		char **user = lfirst(cell);
		const char *key = key_of_user(user);
		Oid view = user[USER_VIEW] != NULL ? atooid(user[USER_VIEW]) : InvalidOid;

		if ((columns != NULL && !bms_is_member(pg_strtoint32(user[USER_COLUMN]), columns)) ||
			(kinds == DEPENDENT_REFERENCE && user[USER_IS_OUTSIDE][0] == 'f') ||
			dict_get(search->seen, key) != NULL)
			continue;
		dict_set(search->seen, key, value_none());
		if (OidIsValid(view) && view != relation->oid && (kinds & DEPENDENT_READER) != 0)
		{
			if (!libpq_drop_borrower(search->engine, view))
				save_view(search, view);
		}

		/* The only constraint that is not saved is NOT NULL, which moves with its column. */
		else if (!OidIsValid(view) && !save_object(search, user, kinds) &&
				 kinds == DEPENDENT_PART && atooid(user[USER_CATALOG]) != ConstraintRelationId)
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot move a column of table %s, because %s depends on it",
						   libpq_name(&relation->name), user[USER_DESCRIPTION]),
					errhint("Put new columns last in the model."));
	}
}

static List *
find_dependents(Engine *engine, const FarRelation *relation, const Bitmapset *columns, int kinds)
{
	Search search = {engine, value_dict()};

	search_relation(&search, relation, columns, kinds);
	return search.found;
}

static List *
drop_dependents(Engine *engine, const FarRelation *relation, List *dependents)
{
	ListCell *cell;

	foreach (cell, dependents)
	{
		((Dependent *) lfirst(cell))->changed = relation->name;
		libpq_run(engine, "%s", saved_of(lfirst(cell))->drop);
	}
	return dependents;
}

List *
libpq_set_aside(Engine *engine, const FarRelation *relation, const Bitmapset *columns, int kinds)
{
	return drop_dependents(engine, relation, find_dependents(engine, relation, columns, kinds));
}

static bool
forbids_repeats(const Saved *saved)
{
	int count;
	const SqlToken *tokens = sql_tokenize(saved->create, &count);

	for (int i = 0; i < count; i = sql_token_skip(tokens, i))
		if (sql_token_in(&tokens[i], "unique primary exclude"))
			return true;
	return false;
}

List *
libpq_set_unique_keys_aside(Engine *engine, const FarRelation *table, const Bitmapset *columns)
{
	List *keys = find_dependents(engine, table, columns, DEPENDENT_PART | DEPENDENT_REFERENCE);
	ListCell *cell;

	foreach (cell, keys)
		if (!forbids_repeats(saved_of(lfirst(cell))))
			keys = foreach_delete_current(keys, cell);
	return drop_dependents(engine, table, keys);
}

List *
libpq_set_self_references_aside(Engine *engine, const FarRelation *table)
{
	List *keys = find_dependents(engine, table, NULL, DEPENDENT_REFERENCE);
	ListCell *cell;

	foreach (cell, keys)
		if (strcmp(libpq_name(&((const Dependent *) lfirst(cell))->relation),
				   libpq_name(&table->name)) != 0)
			keys = foreach_delete_current(keys, cell);
	return drop_dependents(engine, table, keys);
}

List *
libpq_statements_of(Engine *engine, const FarRelation *relation, bool with_parts)
{
	List *statements = NIL;
	List *foreign_keys = NIL;
	ListCell *cell;

	foreach (cell,
			 list_concat(libpq_read_catalog(engine, properties_column_query, relation->oid),
						 libpq_read_catalog(engine, properties_not_null_query, relation->oid)))
		statements = lappend(statements, ((char **) lfirst(cell))[PROPERTY_SET]);
	if (!with_parts)
		return statements;
	foreach (cell, find_dependents(engine, relation, NULL,
								   DEPENDENT_READER | DEPENDENT_REFERENCE | DEPENDENT_PART))
	{
		const Saved *saved = saved_of(lfirst(cell));
		List **list = saved->kind == DEPENDENT_REFERENCE ? &foreign_keys : &statements;

		if (saved->create != NULL)
			*list = list_concat(lappend(*list, pstrdup(saved->create)), saved->finish);
	}
	return list_concat(statements, foreign_keys);
}

/* Those to a partition always go, since the table as a whole has no such key to keep rows by. */
List *
libpq_set_references_aside(Engine *engine, const RelationName *name, bool outside_ones_too)
{
	const FarRelation *table = libpq_look_up(engine, name);
	List *references = find_dependents(engine, table, NULL, DEPENDENT_REFERENCE);
	ListCell *cell;

	foreach (cell, references)
	{
		const RelationName *holder = &((const Dependent *) lfirst(cell))->relation;

		if (!outside_ones_too && !engine_is_projects(engine, holder))
			references = foreach_delete_current(references, cell);
	}
	(void) drop_dependents(engine, table, references);
	foreach (cell, table->relkind == RELKIND_PARTITIONED_TABLE
					   ? libpq_read_catalog(engine, REFERENCED_PARTITIONS_QUERY, table->oid)
					   : NIL)
	{
		RelationName partition = libpq_name_of(engine, atooid(((char **) lfirst(cell))[0]));

		references =
			list_concat(references, libpq_set_aside(engine, libpq_look_up(engine, &partition), NULL,
													DEPENDENT_REFERENCE));
	}
	return references;
}

/* The owner is restored before the rows, which a refresh computes with the owner's rights. */
static void
create_view(Engine *engine, const Saved *saved, const char *query, bool is_populated)
{
	const FarRelation *view = saved->view;
	Request request = libpq_around(
		engine,
		psprintf("CREATE %s %s%s AS ", view->keyword, libpq_name(&view->name), view->options),
		query, view->kind == RELATION_VIEW ? "" : " WITH NO DATA");

	libpq_send(engine, request);
	restore_properties(engine, &saved->properties, &view->name);
	if (is_populated)
		libpq_run(engine, "REFRESH MATERIALIZED VIEW %s", libpq_name(&view->name));
}

static void
create_object(void *arg)
{
	const Work *work = arg;

	libpq_run(work->engine, "%s", work->saved->create);
	libpq_run_all(work->engine, work->saved->finish);
}

void
libpq_restore(Engine *engine, const Dependent *dependent, const char *query)
{
	const Saved *saved = saved_of(dependent);
	ErrorData *error = NULL;

	if (dependent->is_view)
		create_view(engine, saved, query != NULL ? query : saved->query, saved->is_populated);
	else
		error = transaction_try(create_object, &(Work){engine, .saved = saved});

	/* An index of our own only saves time, and may refuse the new rows or types. */
	if (error == NULL || (strstr(saved->create, " INDEX " EXPENDABLE_INDEX_PREFIX) != NULL &&
						  !backend_is_lock_failure(error)))
		return;

	/* A table that this run has yet to rebuild may refer to keys that are gone. */
	if (error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION &&
		dependent_awaits_rebuild(engine, dependent))
	{
		libpq_run(engine, "%s NOT VALID", saved->create);
		libpq_run_all(engine, saved->finish);
	}
	else if (saved->kind == DEPENDENT_PART &&
			 (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN ||
			  libpq_relation_kind(engine, &dependent->relation) == RELATION_ABSENT))
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("dropping %s, because %s", dependent->description, error->message));
	else if (error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION && error->detail != NULL)
		ereport(ERROR, errcode(error->sqlerrcode),
				errmsg_internal("%.*s", (int) strlen(error->detail) - 1, error->detail));
	else
		ReThrowError(error);
}

void
libpq_restore_placeholder(Engine *engine, const Dependent *view)
{
	const Saved *saved = saved_of(view);
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, saved->view->columns)
	{
		const FarColumn *column = lfirst(cell);

		appendStringInfo(&list, "%sNULL::%s%s AS %s", list.len > 0 ? ", " : "", column->info.type,
						 column->collation, quote_identifier(column->info.name));
	}
	create_view(engine, saved, view_placeholder_sql(&view->relation, list.data), false);
}

static bool
have_same_columns(const FarRelation *one, const FarRelation *other)
{
	ListCell *left;
	ListCell *right;

	forboth (left, one->columns, right, other->columns)
		if (!libpq_columns_match(lfirst(left), lfirst(right)))
			return false;
	return list_length(one->columns) == list_length(other->columns);
}

List *
libpq_replace(Engine *engine, const RelationName *relation, RelationKind kind,
			  TransactionBody create, void *arg)
{
	const FarRelation *old = lock_readers_out(engine, relation);
	const char *name = libpq_name(relation);
	FarProperties properties;
	bool has_same_columns;
	List *dependents = NIL;
	List *parts = NIL;
	ListCell *cell;

	if (kind != old->kind && old->has_row_security)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replace table %s, which has row security, with a view", name),
				errdetail("Those who may read it would see all of its rows."),
				errhint("Drop the table yourself first."));
	if (kind == old->kind && old->is_referenced)
		dependents = libpq_set_references_aside(engine, relation, true);
	dependents = list_concat(
		dependents, libpq_set_aside(engine, old, NULL,
									DEPENDENT_READER | (kind == old->kind ? DEPENDENT_PART : 0)));
	properties = properties_of(engine, old->oid);
	libpq_run(engine, "DROP %s %s", old->keyword, name);
	create(arg);
	restore_properties(engine, &properties, &old->name);

	/* With the same columns no view needs its model's new query, so all are restored here. */
	has_same_columns = have_same_columns(old, libpq_look_up(engine, &old->name));
	foreach (cell, dependents)
	{
		Dependent *dependent = lfirst(cell);

		if (saved_of(dependent)->kind == DEPENDENT_REFERENCE ||
			(!has_same_columns && (saved_of(dependent)->kind != DEPENDENT_PART ||
								   strcmp(libpq_name(&dependent->relation), name) != 0)))
			continue;
		parts = lappend(parts, dependent);
		dependents = foreach_delete_current(dependents, cell);
	}
	engine_restore_all(engine, parts);
	return dependents;
}

/* A column that is gone for good takes its own parts along. */
static List *
set_parts_aside(Engine *engine, const FarRelation *table, const Bitmapset *columns,
				const Bitmapset *gone)
{
	Search search = {engine, value_dict()};
	ListCell *cell;

	foreach (cell, gone != NULL ? libpq_read_catalog(engine, OWN_PARTS_QUERY, table->oid) : NIL)
		if (bms_is_member(pg_strtoint32(((char **) lfirst(cell))[USER_COLUMN]), gone))
			dict_set(search.seen, key_of_user(lfirst(cell)), value_none());
	search_relation(&search, table, columns, DEPENDENT_PART);
	return drop_dependents(engine, table, search.found);
}

List *
libpq_remake_columns(Engine *engine, const FarRelation *table, const Bitmapset *columns,
					 const Bitmapset *gone, TransactionBody remake, void *arg)
{
	FarProperties properties = {
		.statistics = libpq_read_catalog(engine, properties_statistics_query, table->oid)};
	List *readers;
	List *parts;
	ListCell *cell;

	/* The server would drop the columns from those values without a word. */
	foreach (cell, libpq_read_catalog(engine, STORED_ROWS_QUERY, table->oid))
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot change the columns of table %s, because %s uses its row type",
					   libpq_name(&table->name), ((char **) lfirst(cell))[0]));
	foreach (cell, list_concat(libpq_read_catalog(engine, properties_column_query, table->oid),
							   libpq_read_catalog(engine, properties_not_null_query, table->oid)))
		if (bms_is_member(pg_strtoint32(((char **) lfirst(cell))[PROPERTY_ATTNUM]), columns))
			properties.rows = lappend(properties.rows, lfirst(cell));
	readers =
		libpq_set_aside(engine, table, bms_add_member(bms_copy(columns), 0), DEPENDENT_READER);
	parts = set_parts_aside(engine, table, columns, gone);
	remake(arg);
	restore_properties(engine, &properties, &table->name);
	engine_restore_all(engine, parts);
	return readers;
}

static void
attempt_to_drop(void *arg)
{
	Work *work = arg;
	const FarRelation *relation = lock_readers_out(work->engine, work->name);

	work->dependents = libpq_set_aside(work->engine, relation, NULL, DEPENDENT_READER);
	libpq_run(work->engine, "DROP %s %s", relation->keyword, libpq_name(work->name));
}

List *
libpq_drop(Engine *engine, const RelationName *name)
{
	Work work = {engine, name};

	if (libpq_relation_kind(engine, name) != RELATION_ABSENT)
		libpq_with_brief_waits(engine, name, attempt_to_drop, &work);
	return work.dependents;
}
