/* The grants config. */
#include "postgres.h"

#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "engine/postgres/publishing/publishing.h"

static const char *const privileges[] = {
	"select",	  "insert",	 "update",	 "delete", "truncate",
	"references", "trigger", "maintain", "all",	   "all privileges",
};

/* What the owner has granted, but for its default privileges, which a new table would have too. */
static const char *const granted_query =
	"SELECT privilege_type, CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END"
	" FROM pg_class AS c, aclexplode(relacl) AS a"
	" WHERE c.oid = $1 AND grantor = relowner AND grantee <> relowner AND NOT " IS_DEFAULT_PRIVILEGE;

static const char *
privilege_at(const Value *grants, int index)
{
	const char *name = value_str(dict_key_at(grants, index));

	for (size_t i = 0; i < lengthof(privileges); i++)
	{
		if (pg_strcasecmp(name + (name[0] == '+'), privileges[i]) == 0)
			return privileges[i];
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_GRANT_OPERATION),
			errmsg("unknown privilege \"%s\" in the grants config", name),
			errhint("Grant privileges on columns in a post-hook."));
}

/* dbt writes a grantee into SQL as it is, so it may be in quotes or in another case. */
static const char *
role_name(const char *grantee)
{
	List *names;

	if (!OidIsValid(get_role_oid(grantee, true)) &&
		SplitIdentifierString(pstrdup(grantee), ',', &names) && list_length(names) == 1)
		return linitial(names);
	return grantee;
}

static bool
is_configured(const Value *grants, const char *privilege, const char *role)
{
	for (int i = 0; i < dict_count(grants); i++)
	{
		const char *configured = privilege_at(grants, i);
		ListCell *cell;

		if (pg_strcasecmp(configured, privilege) != 0 && strncmp(configured, "all", 3) != 0)
			continue;
		foreach (cell, value_strings(dict_value_at(grants, i)))
			if (strcmp(role_name(lfirst(cell)), role) == 0)
				return true;
	}
	return false;
}

void
postgres_limit_grants(Engine *engine, const RelationName *name, const Value *grants)
{
	Oid relid = backend_relation_oid(name);
	ListCell *cell;

	foreach (cell, backend_read_catalog(granted_query, relid))
	{
		char **row = lfirst(cell);

		if (!is_configured(grants, row[0], row[1]))
			backend_run("REVOKE %s ON %s FROM %s", row[0], backend_relation_sql(relid),
						quote_identifier(row[1]));
	}
}

void
postgres_grant(Engine *engine, const RelationName *name, const Value *grants)
{
	for (int i = 0; i < dict_count(grants); i++)
	{
		const char *privilege = privilege_at(grants, i);
		ListCell *cell;

		foreach (cell, value_strings(dict_value_at(grants, i)))
			backend_run("GRANT %s ON %s TO %s", privilege, engine_quote_relation(engine, name),
						quote_identifier(role_name(lfirst(cell))));
	}
}
