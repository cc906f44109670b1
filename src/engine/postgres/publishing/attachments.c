/* Listing and removing what hangs on a relation. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "engine/postgres/publishing/queries.h"

/* clang-format off */
#define ALTER(clause) "format('ALTER TABLE %s " clause "', $1::regclass"
#define KEYWORD "CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END"

const char *const attachments_query =
	"SELECT kind, key, removal, object, definition, related FROM ("
	" SELECT 1, 'V', 'view ' || oid::regclass, format('DROP %s %s', " KEYWORD ", oid::regclass),"
	"  oid, '', NULL::oid"
	" FROM pg_class WHERE oid <> $1 AND oid = ANY (ARRAY(SELECT ev_class FROM pg_depend"
	"  JOIN pg_rewrite ON (classid, objid) = ('pg_rewrite'::regclass, oid) AND ev_type = '1'"
	"  WHERE (refclassid, refobjid) = ('pg_class'::regclass, $1)))"

	" UNION ALL SELECT 1, 'V', format('publication %I', pubname),"
	"  format('ALTER PUBLICATION %I DROP TABLE %s', pubname, $1::regclass), r.oid, '', NULL"
	" FROM pg_publication_rel AS r JOIN pg_publication AS p ON p.oid = prpubid WHERE prrelid = $1"

	" UNION ALL SELECT 2, 'C', 'child ' || oid::regclass, 'DROP TABLE ' || oid::regclass,"
	"  oid, '', NULL"
	" FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = $1 AND relkind = 'r'"
	"  AND NOT relispartition"

	" UNION ALL SELECT 2, 'S', 'parent ' || inhparent::regclass,"
	"  format(CASE WHEN relispartition THEN 'ALTER TABLE %2$s DETACH PARTITION %1$s'"
	"   ELSE 'ALTER TABLE %s NO INHERIT %s' END, $1::regclass, inhparent::regclass),"
	"  NULL, NULL, NULL"
	" FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhrelid = $1"

	" UNION ALL SELECT 3, CASE WHEN polpermissive THEN 'A' ELSE 'R' END,"
	"  format('" ATTACHMENT_POLICY "%I', polname),"
	"  format('DROP POLICY %I ON %s', polname, $1::regclass), oid, NULL, NULL"
	" FROM pg_policy WHERE polrelid = $1"

	" UNION ALL SELECT 4, flag.*, NULL, NULL, NULL FROM pg_class, LATERAL ("
	"  SELECT 'R', '" ROW_SECURITY "', " ALTER("DISABLE ROW LEVEL SECURITY") ") WHERE relrowsecurity"
	"  UNION ALL SELECT 'R', 'forced row security', " ALTER("NO FORCE ROW LEVEL SECURITY") ")"
	"  WHERE relforcerowsecurity"
	"  UNION ALL SELECT 'A', '" ATTACHMENT_OWNER "' || relowner::regrole, " ALTER("OWNER TO CURRENT_USER") ")"
	" ) AS flag WHERE oid = $1"

	" UNION ALL SELECT 4, 'O', 'option ' || o, " ALTER("RESET (%I)") ", split_part(o, '=', 1)),"
	"  NULL, NULL, NULL FROM pg_class, unnest(reloptions) AS o WHERE oid = $1"

	" UNION ALL SELECT 5, 'S', format('" ATTACHMENT_TRIGGER "%I', tgname),"
	"  format('DROP TRIGGER %I ON %s', tgname, $1::regclass), oid, NULL, NULL"
	" FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal AND tgparentid = 0"

	" UNION ALL SELECT 5, 'S', format('rule %I', rulename),"
	"  format('DROP RULE %I ON %s', rulename, $1::regclass), oid, NULL, NULL"
	" FROM pg_rewrite WHERE ev_class = $1 AND ev_type <> '1'"

	" UNION ALL SELECT 6, 'S',"
	"  format('" ATTACHMENT_REFERENCE "%I of table %s', conname, conrelid::regclass),"
	"  format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname), oid,"
	"  conrelid::regclass || pg_get_constraintdef(oid), conrelid"
	" FROM pg_constraint WHERE confrelid = $1 AND conrelid <> $1 AND conparentid = 0"
	"  AND oid = ANY (ARRAY(SELECT objid FROM pg_depend"
	"   WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, $1, 'pg_constraint'::regclass)))"

	" UNION ALL SELECT CASE contype WHEN 'f' THEN 6 ELSE 7 END, 'S', format('" ATTACHMENT_CONSTRAINT "%I', conname),"
	"  " ALTER("DROP CONSTRAINT %I") ", conname), oid, pg_get_constraintdef(oid),"
	"  CASE WHEN contype <> 'f' THEN conindid END"
	" FROM pg_constraint WHERE conrelid = $1 AND contype IN ('c', 'f', 'p', 'u', 'x') AND conislocal"

	" UNION ALL SELECT 7, 'S', format('index %I', relname), 'DROP INDEX ' || oid::regclass, oid,"
	"  indisunique || substring(pg_get_indexdef(oid) FROM ' USING .*'), oid"
	" FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1"
	"  AND NOT starts_with(relname, '" EXPENDABLE_INDEX_PREFIX "') AND NOT EXISTS ("
	"   SELECT FROM pg_constraint WHERE conrelid = $1 AND conindid = indexrelid AND contype <> 'f')"

	" UNION ALL SELECT 7, 'S', format('statistics %I', stxname),"
	"  format('DROP STATISTICS %s.%I', stxnamespace::regnamespace, stxname), oid, '', NULL"
	" FROM pg_statistic_ext WHERE stxrelid = $1"

	" UNION ALL SELECT rank, 'S', format('%scolumn %I', sort, attname),"
	"  " ALTER("ALTER %I DROP %s") ", attname, clause), NULL, NULL, attnum::int"
	" FROM pg_attribute, LATERAL (VALUES"
	"  (8, '" ATTACHMENT_IDENTITY "', 'IDENTITY', attidentity <> ''),"
	"  (8, '" ATTACHMENT_DEFAULT "', 'DEFAULT', atthasdef AND attgenerated = ''),"
	"  (9, '" ATTACHMENT_NOT_NULL "', 'NOT NULL', attnotnull)) AS flag (rank, sort, clause, is_set)"
	" WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND is_set"

	/* A comment that someone has rewritten is theirs, so its text is part of its key. */
	" UNION ALL SELECT 9, 'D',"
	"  format('" ATTACHMENT_COMMENT_DIGEST "%s%s', md5(description), ' on ' || quote_ident(attname)),"
	"  format('COMMENT ON %s %s%s IS NULL', CASE objsubid WHEN 0 THEN " KEYWORD " ELSE 'COLUMN' END,"
	"   $1::regclass, '.' || quote_ident(attname)), NULL, NULL, NULL"
	" FROM pg_description JOIN pg_class ON oid = objoid"
	" LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)"
	" WHERE (classoid, objoid) = ('pg_class'::regclass, $1)"
	") AS attachment (rank, kind, key, removal, object, definition, related) ORDER BY rank";

/* What the owner has granted, but for its default privileges, which a new table would have too. */
const char *const attachments_grants_query =
	"SELECT 'A', format('grant %s%s to %s', option, privilege, role),"
	" format('REVOKE %s%s ON %s FROM %s', option, privilege, $1::regclass, role),"
	" grantee, privilege_type, attname, option <> ''"
	" FROM pg_class, LATERAL (SELECT NULL::name, relacl UNION ALL SELECT attname, attacl"
	"  FROM pg_attribute WHERE attrelid = $1 AND NOT attisdropped) AS list (attname, acl),"
	" aclexplode(acl) AS a, concat(privilege_type, ' (' || quote_ident(attname) || ')') AS privilege,"
	" coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') AS role,"
	" (VALUES ('GRANT OPTION FOR '), ('')) AS part (option)"
	" WHERE oid = $1 AND grantor = relowner AND grantee <> relowner AND (is_grantable OR option = '')"
	" AND (attname IS NOT NULL OR NOT " IS_DEFAULT_PRIVILEGE ")";
/* clang-format on */

static Attachment *
start_attachment(char **row)
{
	Attachment *attachment = palloc(sizeof(Attachment));

	*attachment = (Attachment){
		.kind = (AttachmentKind) row[ATTACHED_KIND][0],
		.key = row[ATTACHED_KEY],
		.removal = row[ATTACHED_REMOVAL],
	};
	return attachment;
}

static Attachment *
read_attachment(Oid relid, char **row)
{
	Attachment *attachment = start_attachment(row);
	const char *definition = row[ATTACHED_DEFINITION];
	Oid related = row[ATTACHED_RELATED] != NULL ? atooid(row[ATTACHED_RELATED]) : InvalidOid;

	attachment->object = row[ATTACHED_OBJECT] != NULL ? atooid(row[ATTACHED_OBJECT]) : InvalidOid;
	attachment->definition = definition != NULL && definition[0] != '\0' ? definition : NULL;
	if (!OidIsValid(attachment->object) && OidIsValid(related))
		attachment->column = get_attname(relid, (AttrNumber) related, false);
	else if (attachment_is(attachment, ATTACHMENT_REFERENCE))
		attachment->holder = backend_relation_name(related);
	else
		attachment->index = related;

	/*
	 * A hook that retypes a column also recreates its indexes and constraints. So those count as
	 * its work only if they are new.
	 */
	if (OidIsValid(attachment->object) && !witness_saw_creation(attachment->object))
		attachment->authorship = AUTHOR_IS_OTHER;
	else if (OidIsValid(attachment->object) && definition == NULL)
		attachment->authorship = AUTHOR_IS_WATCHED;
	else
		attachment->authorship = AUTHOR_IS_WATCHED_IF_NEW;
	return attachment;
}

static Attachment *
read_grant(Oid relid, char **row)
{
	Attachment *grant = start_attachment(row);

	if (witness_saw_grant(relid, atooid(row[GRANTED_ROLE]), row[GRANTED_PRIVILEGE],
						  row[GRANTED_COLUMN], row[GRANTED_OPTION][0] == 't'))
		grant->authorship = AUTHOR_IS_WATCHED;
	return grant;
}

bool
attachment_may_make_hypertable(const Attachment *attachment)
{
	return attachment->kind == ATTACHMENT_STRUCTURE || attachment->kind == ATTACHMENT_CHILD;
}

static List *
list_attachments(Engine *engine, const RelationName *name)
{
	Oid relid = backend_relation_oid(name);
	List *attachments = NIL;
	bool is_hypertable = postgres_hypertable_dimensions(relid) != NIL;
	ListCell *cell;

	if (!OidIsValid(relid))
		return NIL;
	foreach (cell, backend_read_catalog(attachments_grants_query, relid))
		attachments = lappend(attachments, read_grant(relid, lfirst(cell)));
	foreach (cell, backend_read_catalog(attachments_query, relid))
	{
		Attachment *attachment = read_attachment(relid, lfirst(cell));

		if (!is_hypertable || !attachment_may_make_hypertable(attachment))
			attachments = lappend(attachments, attachment);
	}
	return attachments;
}

static void
run_removal(void *arg)
{
	const Attachment *attachment = arg;

	backend_run("%s%s", attachment->removal,
				attachment->must_go && attachment_is(attachment, "grant ") ? " CASCADE" : "");
}

/* Row security stays while the table has policies, which would otherwise keep nobody out. */
static bool
is_needed_by_policies(Oid relid, const Attachment *attachment)
{
	return strcmp(attachment->key, ROW_SECURITY) == 0 &&
		   backend_read_catalog("SELECT 1 FROM pg_policy WHERE polrelid = $1", relid) != NIL;
}

List *
attachments_remove(Oid relid, const List *attachments)
{
	List *removed = NIL;
	ListCell *cell;

	foreach (cell, attachments)
	{
		Attachment *attachment = lfirst(cell);
		ErrorData *error;

		if (is_needed_by_policies(relid, attachment))
			continue;
		error = transaction_try(run_removal, attachment);
		if (error == NULL)
			removed = lappend(removed, attachment);
		else if (attachment->must_go || backend_is_lock_failure(error))
			ReThrowError(error);
	}
	return removed;
}

typedef struct Removal
{
	Oid relid;
	const List *attachments;
	List *removed;
} Removal;

static void
attempt_to_remove(void *arg)
{
	Removal *removal = arg;

	removal->removed = attachments_remove(removal->relid, removal->attachments);
}

static List *
remove_attachments(Engine *engine, const RelationName *name, const List *attachments)
{
	Removal removal = {backend_relation_oid(name), attachments};

	if (attachments != NIL)
		backend_with_brief_waits(removal.relid, attempt_to_remove, &removal);
	return removal.removed;
}

const AttachmentMethods postgres_attachment_methods = {
	.list = list_attachments,
	.remove = remove_attachments,
	.watch = witness_watch,
	.may_have_granted_beyond = witness_may_have_granted_beyond,
	.may_have_given_access = witness_may_have_given_access,
};
