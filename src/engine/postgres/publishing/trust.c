/*
 * Keeping a superuser's build from running the code of other roles.
 *
 * Whoever can create in a schema can put a table where a model will go, or a
 * view on a model. Triggers and expressions run as whoever writes the rows, and
 * even reading a definition runs the checks of the domains inside its literals.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "engine/postgres/publishing/publishing.h"

/* clang-format off */
#define IS_ORDINARY(role) role " IN (SELECT oid FROM pg_roles WHERE NOT rolsuper)"

/* The relation and its partitions, if they are an ordinary role's, and what belongs to them. */
#define PARTS                                                                                      \
	"WITH relation AS (SELECT tableoid, oid, relowner FROM pg_class"                               \
	"  WHERE oid IN (SELECT $1 UNION SELECT relid FROM pg_partition_tree($1))"                     \
	"  AND " IS_ORDINARY("relowner") "),"                                                          \
	" part (class, id, owner, kind) AS (SELECT *, 'r' FROM relation UNION ALL"                     \
	"  SELECT classid, objid, relowner, deptype FROM relation AS r"                                \
	"  JOIN pg_depend ON (refclassid, refobjid) = (r.tableoid, r.oid)"                             \
	"  WHERE deptype IN ('a', 'i') AND classid <> 'pg_type'::regclass)"                            \
	" SELECT pg_describe_object(class, id, 0), owner::regrole FROM part WHERE "

#define USES(catalog, condition)                                                                   \
	"EXISTS (SELECT FROM pg_depend JOIN " catalog " AS used"                                       \
	" ON (refclassid, refobjid) = (used.tableoid, used.oid)"                                       \
	" WHERE (classid, objid) = (class, id) AND " condition ")"

static const char *const runs_when_written = PARTS
	"kind = 'a' AND class IN ('pg_trigger'::regclass, 'pg_rewrite'::regclass)"
	" OR class = 'pg_attrdef'::regclass"
	" OR (class, id) IN (SELECT tableoid, oid FROM pg_constraint WHERE contype = 'c')"
	" OR " USES("pg_proc", IS_ORDINARY("proowner"))
	" OR " USES("pg_operator", IS_ORDINARY("oprowner"))
	" OR " USES("pg_type", "typtype <> 'e' AND " IS_ORDINARY("typowner"));

static const char *const runs_when_defined = PARTS
	"kind <> 'r' AND " USES("pg_type", "typtype NOT IN ('d', 'e') AND " IS_ORDINARY("typowner"));
/* clang-format on */

static void
refuse_code(Oid relid, const char *query)
{
	List *rows;
	char **row;

	if (!OidIsValid(relid) || !superuser() || superuser_arg(backend_relation_owner(relid)))
		return;
	rows = backend_read_catalog(query, relid);
	if (rows == NIL)
		return;
	row = linitial(rows);
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("cannot build with a superuser's rights where role %s has put code", row[1]),
			errdetail("Its code could run through %s.", row[0]),
			errhint("Let that role own the project, or look at %s and make it yours.",
					backend_relation_sql(relid)));
}

/* Looks again after locking: another worker may have made it anew, as a dependent view. */
static Oid
lock_by_name(const RelationName *name)
{
	Oid locked = InvalidOid;
	Oid relid;

	while (OidIsValid(relid = backend_relation_oid(name)) && relid != locked)
	{
		backend_lock(relid, AccessShareLock);
		locked = relid;
	}
	return relid;
}

void
trust_check_target(Engine *engine, const RelationName *name)
{
	refuse_code(lock_by_name(name), runs_when_written);
}

void
trust_check_dependent(Oid relid)
{
	refuse_code(relid, runs_when_defined);
}

Oid
postgres_claim(const RelationName *name)
{
	Oid relid = lock_by_name(name);

	if (OidIsValid(relid))
		backend_check_owner(relid);
	refuse_code(relid, runs_when_written);
	return relid;
}
