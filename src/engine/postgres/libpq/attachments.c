/* What hangs on a relation, and the configs that make it: grants, persist_docs and indexes. */
#include "postgres.h"

#include "utils/builtins.h"

#include "backend/locks.h"
#include "engine/postgres/libpq/libpq.h"

typedef struct Removal
{
	Engine *engine;
	const RelationName *name;
	const List *attachments;
	const Attachment *current;
	List *removed;
	bool tries_each; /* by itself, so that those which something needs can stay */
} Removal;

typedef struct IndexChanges
{
	Engine *engine;
	TableChanges changes;
} IndexChanges;

static Attachment *
start_attachment(char **row)
{
	Attachment *attachment = palloc(sizeof(Attachment));

	*attachment = (Attachment){
		.kind = (AttachmentKind) row[ATTACHED_KIND][0],
		.key = pstrdup(row[ATTACHED_KEY]),
		.removal = pstrdup(row[ATTACHED_REMOVAL]),
		.authorship = AUTHOR_IS_WATCHED_IF_NEW,
	};
	return attachment;
}

static Attachment *
read_attachment(Engine *engine, const FarRelation *relation, char **row)
{
	Attachment *attachment = start_attachment(row);
	const char *definition = row[ATTACHED_DEFINITION];
	Oid related = row[ATTACHED_RELATED] != NULL ? atooid(row[ATTACHED_RELATED]) : InvalidOid;
	ListCell *cell;

	if (definition != NULL && definition[0] != '\0')
		attachment->definition = pstrdup(definition);
	foreach (cell, row[ATTACHED_OBJECT] == NULL ? relation->columns : NIL)
		if (((const FarColumn *) lfirst(cell))->number == (int) related)
			attachment->column = ((const FarColumn *) lfirst(cell))->info.name;
	if (attachment_is(attachment, ATTACHMENT_REFERENCE))
		attachment->holder = libpq_name_of(engine, related);
	return attachment;
}

static List *
list_attachments(Engine *engine, const RelationName *name)
{
	const FarRelation *relation = libpq_look_up(engine, name);
	List *attachments = NIL;
	ListCell *cell;

	foreach (cell, libpq_read_catalog(engine, attachments_grants_query, relation->oid))
	{
		Attachment *grant = start_attachment(lfirst(cell));

		if (libpq_saw_grant(name, lfirst(cell)))
			grant->authorship = AUTHOR_IS_WATCHED;
		attachments = lappend(attachments, grant);
	}
	foreach (cell, libpq_read_catalog(engine, attachments_query, relation->oid))
	{
		Attachment *attachment = read_attachment(engine, relation, lfirst(cell));

		if (!attachment_may_make_hypertable(attachment) ||
			libpq_hypertable_dimensions(engine, relation) == NIL)
			attachments = lappend(attachments, attachment);
	}
	return attachments;
}

static void
foresee_attachments(Engine *engine, const List *names)
{
	List *relids = NIL;
	ListCell *cell;

	foreach (cell, names)
		libpq_foresee(engine, lfirst(cell));
	foreach (cell, names)
	{
		Oid relid = libpq_look_up(engine, lfirst(cell))->oid;

		if (OidIsValid(relid))
			relids = lappend_oid(relids, relid);
	}
	libpq_foresee_catalog(engine, attachments_grants_query, relids);
	libpq_foresee_catalog(engine, attachments_query, relids);
}

static void
run_removal(void *arg)
{
	const Removal *removal = arg;
	const Attachment *attachment = removal->current;

	libpq_run(removal->engine, "%s%s", attachment->removal,
			  attachment->must_go && attachment_is(attachment, "grant ") ? " CASCADE" : "");
}

/* Row security stays while the table has policies, which would otherwise keep nobody out. */
static bool
is_needed_by_policies(const Removal *removal)
{
	return strcmp(removal->current->key, ROW_SECURITY) == 0 &&
		   libpq_read_catalog(removal->engine, "SELECT 1 FROM pg_policy WHERE polrelid = $1",
							  libpq_look_up(removal->engine, removal->name)->oid) != NIL;
}

static void
attempt_to_remove(void *arg)
{
	Removal *removal = arg;
	ListCell *cell;

	removal->removed = NIL;
	foreach (cell, removal->attachments)
	{
		ErrorData *error = NULL;

		removal->current = lfirst(cell);
		if (is_needed_by_policies(removal))
			continue;
		if (removal->tries_each)
			error = transaction_try(run_removal, removal);
		else
			run_removal(removal);
		if (error == NULL)
			removal->removed = lappend(removal->removed, lfirst(cell));
		else if (removal->current->must_go || backend_is_lock_failure(error))
			ReThrowError(error);
	}
}

static void
remove_with_brief_waits(void *arg)
{
	Removal *removal = arg;

	libpq_with_brief_waits(removal->engine, removal->name, attempt_to_remove, removal);
}

/* Usually all can go, which takes one round trip. */
List *
libpq_remove_attachments(Engine *engine, const RelationName *name, const List *attachments)
{
	Removal removal = {engine, name, attachments};
	ErrorData *error =
		attachments != NIL ? transaction_try(remove_with_brief_waits, &removal) : NULL;

	if (error != NULL && backend_is_lock_failure(error))
		ReThrowError(error);
	removal.tries_each = true;
	if (error != NULL)
		remove_with_brief_waits(&removal);
	return removal.removed;
}

const AttachmentMethods libpq_attachment_methods = {
	.list = list_attachments,
	.foresee = foresee_attachments,
	.remove = libpq_remove_attachments,
	.watch = libpq_watch,
	.may_have_given_access = libpq_saw_grant_on,
	.may_have_granted_beyond = libpq_saw_grant_beyond,
	.is_told_by_comparison = true,
};

/* The server's roles, as grants_to_make() takes them. */
static const Value *
roles_of(Engine *engine)
{
	Value *roles = value_dict();
	ListCell *cell;

	foreach (cell, libpq_ask(engine, "SELECT rolname FROM pg_roles"))
		dict_set(roles, ((char **) lfirst(cell))[0], value_none());
	return roles;
}

void
libpq_limit_grants(Engine *engine, const RelationName *name, const Value *config)
{
	const List *granted =
		libpq_read_catalog(engine, grants_granted_query, libpq_look_up(engine, name)->oid);

	if (granted != NIL)
		libpq_run_all(engine,
					  grants_to_revoke(libpq_name(name), config, roles_of(engine), granted));
}

void
libpq_grant(Engine *engine, const RelationName *name, const Value *config)
{
	if (dict_count(config) > 0)
		libpq_run_all(engine, grants_to_make(libpq_name(name), config, roles_of(engine)));
}

void
libpq_comment(Engine *engine, const RelationName *name, const char *column, const char *text)
{
	if (column != NULL)
		libpq_run(engine, "COMMENT ON COLUMN %s.%s IS %s", libpq_name(name),
				  quote_identifier(column), quote_literal_cstr(text));
	else
		libpq_run(engine, "COMMENT ON %s %s IS %s", libpq_look_up(engine, name)->keyword,
				  libpq_name(name), quote_literal_cstr(text));
}

static bool
is_taken(Engine *engine, const RelationName *name)
{
	return libpq_ask_one(engine, psprintf("SELECT pg_catalog.to_regclass(%s)",
										  quote_literal_cstr(libpq_name(name)))) != NULL;
}

TableChanges
libpq_plan_indexes(Engine *engine, const FarRelation *table, const Value *config)
{
	List *indexes =
		table->is_bare ? NIL : libpq_read_catalog(engine, index_config_query, table->oid);
	TableChanges changes = {0};

	(void) index_config_plan(&changes, &(IndexedTable){engine, &table->name, indexes, is_taken},
							 config);
	return changes;
}

bool
libpq_has_indexes(Engine *engine, const RelationName *name, const Value *indexes)
{
	TableChanges changes = libpq_plan_indexes(engine, libpq_look_up(engine, name), indexes);

	return changes.additions == NIL && changes.removals == NIL;
}

/* In this order, since only dropping locks readers out. */
static void
apply_changes(void *arg)
{
	const IndexChanges *planned = arg;

	libpq_run_all(planned->engine, planned->changes.additions);
	libpq_run_all(planned->engine, planned->changes.removals);
}

void
libpq_create_indexes(Engine *engine, const RelationName *name, const Value *indexes,
					 bool drop_earlier)
{
	IndexChanges planned = {engine,
							libpq_plan_indexes(engine, libpq_look_up(engine, name), indexes)};

	if (planned.changes.additions != NIL || (drop_earlier && planned.changes.removals != NIL))
		libpq_with_brief_waits(engine, name, apply_changes, &planned);
}
