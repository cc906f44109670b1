/* The stored versions of a project, and which of them is current. */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "base/digest.h"
#include "base/json.h"
#include "catalog/locks.h"
#include "catalog/query.h"
#include "catalog/versions.h"

#define THAT_PROJECT "project_id = $1::int"
#define THAT_VERSION THAT_PROJECT " AND version = $2::int"
#define FILE_IS_IN(version) "added_in <= " version " AND (removed_in > " version ") IS NOT FALSE"

static int history_versions = 20;

void
versions_define_settings(void)
{
	DefineCustomIntVariable("transformer.history_versions",
							"Sets how many deployed versions of each project are kept.",
							"As many others are kept beside them.", &history_versions,
							history_versions, 1, INT_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
}

ProjectVersion *
versions_read(int32 project_id, int32 number)
{
	static CatalogQuery read = {
		2, "SELECT profile, target, vars, required_vars, required_env,"
		   " deployed_at IS NOT NULL AS was_deployed, coalesce(replaced, 0) AS replaced"
		   " FROM transformer_catalog.version WHERE " THAT_VERSION};
	const Value *row =
		catalog_first_row(catalog_query(&read, value_int(project_id), value_int(number)));
	ProjectVersion *version;

	if (row == NULL)
		return NULL;
	version = palloc(sizeof(ProjectVersion));
	*version = (ProjectVersion){
		.number = number,
		.profile = dict_get(row, "profile"),
		.target = dict_get_str(row, "target"),
		.vars = dict_get(row, "vars"),
		.required_vars = dict_get(row, "required_vars"),
		.required_env = dict_get(row, "required_env"),
		.was_deployed = dict_get(row, "was_deployed")->boolean,
		.replaced = (int32) dict_get(row, "replaced")->integer,
	};
	return version;
}

void
versions_read_files(int32 project_id, ProjectVersion *version)
{
	static CatalogQuery read = {2, "SELECT path, content FROM transformer_catalog.file"
								   " JOIN transformer_catalog.version USING (project_id)"
								   " WHERE " THAT_VERSION " AND " FILE_IS_IN("version")};
	LOCKTAG tag = catalog_lock_tag(LOCK_VERSION, project_id, version->number);

	(void) LockAcquire(&tag, ShareLock, false, false);
	version->files =
		catalog_dict(catalog_query(&read, value_int(project_id), value_int(version->number)));
	if (dict_count(version->files) == 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("version %d of the project has just been deleted", version->number));
}

Value *
versions_find_contents(int32 project_id, const Value *digests)
{
	static CatalogQuery find = {
		2, "SELECT DISTINCT ON (digest COLLATE \"C\") digest, content FROM transformer_catalog.file"
		   " WHERE " THAT_PROJECT " AND digest IN (SELECT json_array_elements_text($2::json))"};

	return catalog_dict(catalog_query(&find, value_int(project_id), digests));
}

int32
versions_lock(int32 project_id)
{
	static CatalogQuery lock = {1, "SELECT coalesce(version, 0) FROM transformer_catalog.project"
								   " WHERE " THAT_PROJECT " FOR NO KEY UPDATE"};
	const Value *current = catalog_first_value(catalog_query(&lock, value_int(project_id)));

	if (current == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the project has just been dropped"));
	return (int32) current->integer;
}

/*
 * Deployed versions and others are counted apart, so that trying out edits takes away nothing to
 * roll back to. The newest stays too: the next is numbered from it, and stored as its changes.
 */
static void
prune(int32 project_id)
{
	static CatalogQuery find = {
		2,
		"SELECT version FROM (SELECT version, max(version) OVER () AS newest, row_number() OVER ("
		"PARTITION BY deployed_at IS NULL ORDER BY deployed_at DESC, version DESC) AS age"
		" FROM transformer_catalog.version WHERE " THAT_PROJECT ") v"
		" WHERE age > $2::int AND version < newest"
		" EXCEPT SELECT version FROM transformer_catalog.project WHERE " THAT_PROJECT};
	static CatalogQuery delete = {
		2, "DELETE FROM transformer_catalog.version WHERE " THAT_VERSION ";"
		   " DELETE FROM transformer_catalog.file WHERE " THAT_PROJECT " AND removed_in IS NOT NULL"
		   " AND NOT EXISTS (SELECT FROM transformer_catalog.version"
		   " WHERE " THAT_PROJECT " AND " FILE_IS_IN("version") ")"};
	const Value *old = catalog_query(&find, value_int(project_id), value_int(history_versions));

	for (int i = 0; i < old->list.count; i++)
	{
		const Value *number = dict_get(old->list.items[i], "version");
		LOCKTAG tag = catalog_lock_tag(LOCK_VERSION, project_id, number->integer);

		if (LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL)
			catalog_query(&delete, value_int(project_id), number);
	}
}

/* Writes only the files in which the new version differs from the one before it. */
static void
store_files(int32 project_id, const ProjectVersion *version, const Value *digests)
{
	static CatalogQuery close = {
		3, "UPDATE transformer_catalog.file SET removed_in = $2::int WHERE " THAT_PROJECT
		   " AND removed_in IS NULL AND (digest = (SELECT $3::jsonb) ->> path) IS NOT TRUE;"
		   " SELECT path, digest FROM transformer_catalog.file"
		   " WHERE " THAT_PROJECT " AND removed_in IS NULL"};
	static CatalogQuery add = {
		5,
		"INSERT INTO transformer_catalog.file (project_id, added_in, path, content, digest)"
		" VALUES ($1::int, $2::int, $3, $4, $5)",
		.is_generic = true};
	Value *number = value_int(version->number);
	const Value *kept = catalog_dict(catalog_query(&close, value_int(project_id), number, digests));

	for (int i = 0; i < dict_count(version->files); i++)
		if (dict_lookup(kept, dict_key_at(version->files, i)) == NULL)
			catalog_query(&add, value_int(project_id), number, dict_key_at(version->files, i),
						  dict_value_at(version->files, i), dict_value_at(digests, i));
}

/* The version's row, with a digest that covers its files too. */
static Value *
version_row(const ProjectVersion *version, Value *digests)
{
	Value *row = value_dict();

	dict_set(row, "profile", version->profile);
	dict_set_str(row, "target", version->target);
	dict_set(row, "vars", version->vars);
	dict_set(row, "required_vars", version->required_vars);
	dict_set(row, "required_env", version->required_env);
	dict_set_str(row, "digest",
				 sha256_encoded(
					 json_write(value_pair(row, digests), &(JsonStyle){.sort_keys = true}), "hex"));
	return row;
}

void
versions_store(int32 project_id, ProjectVersion *version, const char *git_commit)
{
	static CatalogQuery find = {
		2,
		"SELECT version FROM transformer_catalog.version WHERE " THAT_PROJECT " AND digest = $2"};
	static CatalogQuery add = {
		2,
		"INSERT INTO transformer_catalog.version (project_id, version, digest, profile, target,"
		" vars, required_vars, required_env, stored_at, stored_by) SELECT $1::int,"
		" (SELECT coalesce(max(version), 0) + 1 FROM transformer_catalog.version WHERE " THAT_PROJECT
		"),"
		" digest, profile, target, vars, required_vars, required_env, clock_timestamp(), session_user"
		" FROM json_populate_record(NULL::transformer_catalog.version, $2::json) RETURNING version"};

	/* Equal files may come from a later commit. One with local changes names them less exactly. */
	static CatalogQuery note_commit = {
		3, "UPDATE transformer_catalog.version SET git_commit = $3 WHERE (project_id, version) IN ("
		   "SELECT project_id, version FROM transformer_catalog.version WHERE " THAT_VERSION
		   " AND (git_commit IS NULL OR git_commit <> $3 AND $3 NOT LIKE '%-dirty')"
		   " FOR UPDATE SKIP LOCKED)"};
	Value *id = value_int(project_id);
	Value *digests = value_dict();
	const Value *row;
	const Value *number;

	for (int i = 0; i < dict_count(version->files); i++)
	{
		CHECK_FOR_INTERRUPTS();
		dict_store(
			digests, dict_key_at(version->files, i),
			value_string(sha256_encoded(value_str(dict_value_at(version->files, i)), "hex")));
	}
	row = version_row(version, digests);

	/* Most commands find their version stored, and so wait for no lock. */
	number = catalog_first_value(catalog_query(&find, id, dict_get(row, "digest")));
	if (number == NULL)
	{
		(void) versions_lock(project_id);
		number = catalog_first_value(catalog_query(&find, id, dict_get(row, "digest")));
	}
	if (number != NULL)
		version->number = (int32) number->integer;
	else
	{
		version->number = (int32) catalog_first_value(catalog_query(&add, id, row))->integer;
		store_files(project_id, version, digests);
		prune(project_id);
	}
	if (git_commit != NULL)
		catalog_query(&note_commit, id, value_int(version->number), value_string(git_commit));
}

static void
make_current(int32 project_id, int32 number)
{
	static CatalogQuery change = {
		2, "UPDATE transformer_catalog.project SET version = $2::int, loaded_at = clock_timestamp()"
		   " WHERE " THAT_PROJECT " AND EXISTS (SELECT FROM transformer_catalog.version"
		   " WHERE " THAT_VERSION ") RETURNING version"};

	if (catalog_first_row(catalog_query(&change, value_int(project_id), value_int(number))) == NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("version %d of the project has just been deleted", number));
}

void
versions_deploy(int32 project_id, int32 number, int node_count)
{
	static CatalogQuery mark = {
		3,
		"UPDATE transformer_catalog.version SET deployed_at = clock_timestamp(),"
		" node_count = $3::int, replaced = coalesce((SELECT nullif(version, $2::int)"
		" FROM transformer_catalog.project WHERE " THAT_PROJECT "), replaced) WHERE " THAT_VERSION};

	catalog_query(&mark, value_int(project_id), value_int(number), value_int(node_count));
	make_current(project_id, number);
	prune(project_id);
}

void
versions_roll_back(int32 project_id, int32 number)
{
	make_current(project_id, number);
}
