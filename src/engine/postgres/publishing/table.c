/* Building a table aside, and choosing how it takes the place of the last version. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "engine/postgres/publishing/publishing.h"
#include "engine/postgres/shortcuts/shortcuts.h"

/* A candidate's state. Publishing may be tried several times, and changes none of it. */
typedef struct Rebuild
{
	Engine *engine;
	RelationName name;
	Oid existing; /* what has that name, of whatever kind */
	Oid candidate;
	Digest content;			  /* of its rows as they were loaded */
	bool was_changed;		  /* since then, as by a microbatch model's later periods */
	const Contract *contract; /* or NULL */
	const Value *indexes;
	bool is_unlogged;
	bool is_swappable; /* the candidate has been made fit to be the target's storage */
	bool is_prototype; /* the candidate is a macro's own table, and is renamed into place */
	TableChanges changes;
	const List *obsolete; /* to remove; changes.obsolete has those that can be */

	/* The foreign keys to the target wait until its post-hooks have made their keys again. */
	bool defers_references;

	/* What the last attempt has left for the caller to restore. */
	List *references;
	List *readers;
} Rebuild;

static const List *
generated_of(const Rebuild *rebuild)
{
	return rebuild->contract != NULL ? rebuild->contract->generated : NIL;
}

static bool
is_table(Oid relid)
{
	char relkind = get_rel_relkind(relid);

	return relkind == RELKIND_RELATION || relkind == RELKIND_PARTITIONED_TABLE;
}

static RelationName
name_beside(const RelationName *name, const char *label)
{
	return (RelationName){name->database, name->schema,
						  ChooseRelationName(name->identifier, NULL, label,
											 get_namespace_oid(name->schema, false), false)};
}

/*
 * Creates the empty candidate for an existing relation. One whose rows will be copied is unlogged,
 * which saves WAL and keeps a publication of the whole schema from sending them.
 */
static Oid
create_candidate(Rebuild *rebuild, const RelationName *name, TupleDesc columns)
{
	Oid existing = rebuild->existing;
	Oid candidate;

	if (!is_table(existing))
	{
		rebuild->is_swappable = !swap_would_be_replicated(get_rel_namespace(existing));
		return load_create_table(name, columns, rebuild->is_unlogged || !rebuild->is_swappable,
								 InvalidOid);
	}

	rebuild->is_swappable = swap_is_possible(existing);
	candidate = load_create_table(name, layout_for(existing, columns),
								  rebuild->is_unlogged || !rebuild->is_swappable, existing);

	/* Its TOAST table will be the target's, and the target's index expressions run as its owner. */
	ATExecChangeOwner(candidate, backend_relation_owner(existing), true, AccessExclusiveLock);
	CommandCounterIncrement();
	return candidate;
}

static void
take_prototype(Candidate *candidate, const RelationName *prototype)
{
	Rebuild *rebuild = candidate->state;
	const char *count;

	candidate->name = *prototype;
	rebuild->candidate = backend_relation_oid(prototype);
	rebuild->is_prototype = rebuild->defers_references = true;
	if (rebuild->existing == rebuild->candidate)
		rebuild->existing = InvalidOid;
	refill_freeze(rebuild->candidate);
	backend_run("ANALYZE %s", backend_relation_sql(rebuild->candidate));
	count =
		psprintf("SELECT pg_catalog.count(*) FROM %s", backend_relation_sql(rebuild->candidate));
	candidate->rows = result_cell(backend_run_unrestricted(count)->rows, 0, 0)->integer;
}

Candidate *
postgres_create_table(Engine *engine, const TableSpec *spec)
{
	Candidate *candidate = palloc(sizeof(Candidate));
	Rebuild *rebuild = palloc(sizeof(Rebuild));
	TableChanges indexes = {0};
	bool is_aside;
	Statement *statement;
	Query *query;
	TupleDesc columns;
	List *shared_rows;

	*rebuild = (Rebuild){
		.engine = engine,
		.name = spec->name,
		.existing = postgres_claim(&spec->name),
		.indexes = spec->indexes,
		.is_unlogged = spec->is_unlogged,
	};
	is_aside = OidIsValid(rebuild->existing);
	*candidate = (Candidate){
		.target = spec->name,
		.name = is_aside ? name_beside(&spec->name, "_candidate") : spec->name,
		.state = rebuild,
	};
	if (spec->prototype != NULL)
	{
		take_prototype(candidate, spec->prototype);
		return candidate;
	}

	statement = postgres_parse_query(engine, spec->query);
	if (spec->definitions != NULL)
	{
		RelationName scratch = name_beside(&spec->name, "_contract");

		rebuild->contract = contract_read(&scratch, spec);
	}
	query = rebuild->contract && spec->rows == NULL ? contract_query(rebuild->contract, statement)
													: statement_analyze(statement);
	columns = rebuild->contract ? rebuild->contract->columns : backend_query_columns(query);

	rebuild->candidate =
		is_aside ? create_candidate(rebuild, &candidate->name, columns)
				 : load_create_table(&spec->name, columns, rebuild->is_unlogged, InvalidOid);
	shared_rows = shared_ctes_attach(engine, spec->shared_ctes, statement, query);
	candidate->rows =
		spec->rows != NULL
			? load_text_rows(rebuild->candidate, columns, spec->rows, &rebuild->content)
			: load_frozen_rows(rebuild->candidate, statement, query, &rebuild->content);
	generated_compute(generated_of(rebuild), rebuild->candidate);
	if ((!is_aside || rebuild->is_swappable) && generated_of(rebuild) == NIL)
		census_note_content(engine, rebuild->candidate, rebuild->content);
	shared_ctes_release(shared_rows);
	if (rebuild->contract != NULL)
		contract_enforce(rebuild->contract, rebuild->candidate, is_aside);
	if (!is_aside)
		generated_attach(generated_of(rebuild), rebuild->candidate);
	indexes_plan(&indexes, &candidate->name, rebuild->candidate, rebuild->indexes);
	backend_run_all(indexes.additions);
	backend_run("ANALYZE %s", backend_relation_sql(rebuild->candidate));
	return candidate;
}

void
postgres_claim_constraints(Engine *engine, const TableSpec *spec)
{
	RelationName scratch = name_beside(&spec->name, "_contract");

	contract_mark(contract_read(&scratch, spec), backend_relation_oid(&spec->name));
}

/* Returns the attachments that went. */
static List *
remove_obsolete(Rebuild *rebuild, const List *obsolete)
{
	rebuild->readers = NIL;
	rebuild->references = rebuild->defers_references
							  ? dependents_set_aside(rebuild->existing, NULL, DEPENDENT_REFERENCE)
							  : NIL;
	return attachments_remove(rebuild->existing, obsolete);
}

static void
note_removable(void *arg)
{
	Rebuild *rebuild = arg;

	rebuild->changes.obsolete = remove_obsolete(rebuild, rebuild->obsolete);
}

/* Rehearses the removals, since only the server knows which attachments something else needs. */
static void
find_removable(void *rebuild)
{
	transaction_rehearse(note_removable, rebuild);
}

/* Does what needs no exclusive lock on the target: checks, and twins of its indexes. */
static void
prepare_candidate(Rebuild *rebuild)
{
	Oid target = is_table(rebuild->existing) ? rebuild->existing : InvalidOid;
	List *removed;

	rebuild->changes = (TableChanges){0};
	if (rebuild->obsolete != NIL)
		backend_with_brief_waits(rebuild->existing, find_removable, rebuild);
	if (rebuild->is_prototype)
		return;
	removed = constraints_plan(&rebuild->changes, &rebuild->name, target, rebuild->contract,
							   rebuild->is_swappable ? rebuild->candidate : InvalidOid);
	removed = list_concat(
		removed, indexes_plan(&rebuild->changes, &rebuild->name, target, rebuild->indexes));
	indexes_build_twins(&rebuild->changes,
						list_difference_oid(backend_relation_indexes(target), removed),
						rebuild->candidate, !rebuild->is_swappable);
}

static void
truncate_table(Oid relid)
{
	backend_run("TRUNCATE %s", backend_relation_sql(relid));
}

static void
publish_by_swap(Rebuild *rebuild, Oid target)
{
	TupleDesc layout = backend_relation_columns(rebuild->candidate);

	backend_run_all(rebuild->changes.removals);

	/* On an empty table each of these changes is instant. */
	if (layout_differs(target, layout) || rebuild->changes.additions != NIL)
		rebuild->readers = layout_apply(rebuild->engine, target, layout, truncate_table);
	backend_run_all(rebuild->changes.additions);

	/* Removing obsolete attachments may have changed the target's owner. */
	ATExecChangeOwner(rebuild->candidate, backend_relation_owner(target), true,
					  AccessExclusiveLock);
	CommandCounterIncrement();
	swap_storage(rebuild->engine, target, rebuild->candidate);
}

static void
reload(void *arg)
{
	Rebuild *rebuild = arg;
	Oid target = backend_relation_oid(&rebuild->name);
	List *references;
	ListCell *cell;

	backend_lock(target, AccessExclusiveLock);
	references = dependents_set_aside(target, NULL, DEPENDENT_REFERENCE);
	rebuild->readers = layout_apply(rebuild->engine, target,
									backend_relation_columns(rebuild->candidate), refill_empty);
	refill_emptied(target, rebuild->candidate);

	/* A foreign key may need a column or a key that a post-hook is going to add. */
	foreach (cell, references)
	{
		const ErrorData *error = engine_try_restoring(rebuild->engine, lfirst(cell), NULL);

		if (error != NULL && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION)
			dependent_refuse(lfirst(cell), error, false);
		if (error != NULL)
			rebuild->references = lappend(rebuild->references, lfirst(cell));
	}
}

static void
refill(void *arg)
{
	Rebuild *rebuild = arg;
	Oid target = backend_relation_oid(&rebuild->name);
	TupleDesc layout = backend_relation_columns(rebuild->candidate);

	if (layout_differs(target, layout))
	{
		backend_lock(target, AccessExclusiveLock);
		rebuild->readers = layout_apply(rebuild->engine, target, layout, NULL);
	}
	refill_in_place(target, rebuild->candidate);
}

/*
 * Refills by DML. If a foreign key refuses that, reloads with the foreign keys set aside: the
 * referring table may be about to be rebuilt too.
 */
static void
refill_or_reload(Rebuild *rebuild)
{
	ErrorData *error = transaction_try(refill, rebuild);

	if (error != NULL && error->sqlerrcode == ERRCODE_FOREIGN_KEY_VIOLATION)
	{
		ErrorData *second = transaction_try(reload, rebuild);

		if (second == NULL || backend_is_lock_failure(second))
			error = second;
	}
	transaction_rethrow(error);
}

static void
publish_by_dml(Rebuild *rebuild, Oid target)
{
	const char *table = backend_relation_sql(target);
	bool changes_persistence =
		get_rel_relkind(target) == RELKIND_RELATION &&
		rebuild->is_unlogged != (get_rel_persistence(target) == RELPERSISTENCE_UNLOGGED);

	backend_run_all(rebuild->changes.removals);
	if (changes_persistence)
		backend_run("ALTER TABLE %s SET %s", table, rebuild->is_unlogged ? "UNLOGGED" : "LOGGED");

	if (changes_persistence || target != rebuild->existing || !refill_can_delete(target) ||
		layout_retypes(target, backend_relation_columns(rebuild->candidate)))
		reload(rebuild);
	else
		refill_or_reload(rebuild);
	refill_check(rebuild->engine, target, rebuild->candidate);
	if (!rebuild->was_changed)
		census_note_content(rebuild->engine, target, rebuild->content);

	backend_run("DROP TABLE %s", backend_relation_sql(rebuild->candidate));
	backend_run("ANALYZE %s", table);
	backend_run_all(rebuild->changes.additions);
}

static void
publish_into(Rebuild *rebuild, Oid target)
{
	/* A trigger or a publication may have come since the candidate was made. */
	if (rebuild->is_swappable)
		backend_lock(target, AccessExclusiveLock);
	generated_detach(generated_of(rebuild), target);
	if (rebuild->is_swappable && swap_is_possible(target))
		publish_by_swap(rebuild, target);
	else
		publish_by_dml(rebuild, target);
	generated_attach(generated_of(rebuild), target);
	backend_run_all(rebuild->changes.references);
}

static void
publish_as_new(void *arg)
{
	Rebuild *rebuild = arg;

	publish_into(rebuild,
				 load_create_table(&rebuild->name, backend_relation_columns(rebuild->candidate),
								   rebuild->is_unlogged, InvalidOid));
}

static void
attempt_to_publish(void *arg)
{
	Rebuild *rebuild = arg;
	const List *obsolete = rebuild->changes.obsolete;

	if (list_length(remove_obsolete(rebuild, obsolete)) != list_length(obsolete))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("the table's dependents changed while it was being rebuilt"));
	if (rebuild->is_prototype)
		rebuild->readers = prototype_replace(rebuild->engine, rebuild->existing, rebuild->candidate,
											 rebuild->name.identifier);
	else if (is_table(rebuild->existing))
		publish_into(rebuild, rebuild->existing);
	else
		rebuild->readers =
			postgres_replace(rebuild->engine, rebuild->existing, false, publish_as_new, rebuild);
}

static void
prepare_and_publish(void *arg)
{
	Rebuild *rebuild = arg;

	prepare_candidate(rebuild);
	backend_with_brief_waits(rebuild->existing, attempt_to_publish, rebuild);
}

/*
 * Publishes under the foreign keys, which spares their tables a lock. Tries again with them set
 * aside if the contract replaces their key, or if the new rows break a hook's key that was kept for
 * them, since the hook may tidy the rows before it makes the key.
 */
static void
publish_around_keys(Rebuild *rebuild)
{
	ErrorData *error = transaction_try(prepare_and_publish, rebuild);
	int code = error != NULL ? error->sqlerrcode : ERRCODE_SUCCESSFUL_COMPLETION;

	if (code == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST
			? rebuild->changes.removals != NIL
			: (code == ERRCODE_UNIQUE_VIOLATION || code == ERRCODE_NOT_NULL_VIOLATION) &&
				  list_length(rebuild->changes.obsolete) < list_length(rebuild->obsolete))
	{
		rebuild->defers_references = true;
		error = transaction_try(prepare_and_publish, rebuild);
	}
	transaction_rethrow(error);
}

List *
postgres_publish(Engine *engine, Candidate *candidate)
{
	Rebuild *rebuild = candidate->state;

	rebuild->obsolete = candidate->obsolete;
	rebuild->was_changed =
		backend_holds_lock(rebuild->candidate, RowExclusiveLock) || generated_of(rebuild) != NIL;
	if (OidIsValid(rebuild->existing) && (rebuild->obsolete != NIL || !rebuild->is_swappable))
		publish_around_keys(rebuild);
	else if (OidIsValid(rebuild->existing))
		prepare_and_publish(rebuild);
	else if (strcmp(candidate->name.identifier, rebuild->name.identifier) != 0)
		prototype_replace(engine, InvalidOid, rebuild->candidate, rebuild->name.identifier);
	if (rebuild->is_prototype)
		postgres_create_indexes(engine, &rebuild->name, rebuild->indexes, true);
	if (rebuild->contract != NULL)
		contract_mark(rebuild->contract, backend_relation_oid(&rebuild->name));
	return list_concat(rebuild->references, rebuild->readers);
}

Oid
postgres_load_aside(Engine *engine, const RelationName *name, Oid model, const Statement *statement,
					Query *query, int64 *rows)
{
	RelationName aside = name_beside(name, "_candidate");
	Oid candidate = load_create_table(&aside, backend_query_columns(query), false, model);
	Digest content;

	*rows = load_frozen_rows(candidate, statement, query, &content);
	census_note_content(engine, candidate, content);
	backend_run("ANALYZE %s", backend_relation_sql(candidate));
	return candidate;
}
