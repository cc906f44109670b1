/* A twin on the candidate for each index of its target. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "engine/postgres/publishing/publishing.h"

IndexStmt *
index_parse_definition(const char *sql)
{
	IndexStmt *definition = castNode(IndexStmt, statement_parse(sql)->tree);

	definition->idxname = NULL;
	definition->relation = NULL;
	definition->tableSpace = NULL;
	return definition;
}

IndexStmt *
index_definition(Oid index)
{
	return index_parse_definition(pg_get_indexdef_string(index));
}

Oid
index_take_match(List **indexes, const IndexStmt *definition)
{
	ListCell *cell;

	foreach (cell, *indexes)
	{
		Oid index = lfirst_oid(cell);

		if (equal(index_definition(index), definition))
		{
			*indexes = foreach_delete_current(*indexes, cell);
			return index;
		}
	}
	return InvalidOid;
}

/* Builds the index's twin on the candidate. Returns false if the index is to be dropped instead. */
static bool
build_twin(Oid index, Oid candidate)
{
	const char *name = get_rel_name(index);
	RelationName table = backend_relation_name(candidate);
	IndexStmt *twin = castNode(IndexStmt, statement_parse(pg_get_indexdef_string(index))->tree);
	ErrorData *error;

	twin->idxname = NULL;
	twin->relation = backend_range_var(&table);
	error = transaction_try(backend_run_tree, twin);
	if (error == NULL)
		return true;

	/* Even an index of ours has to stay once a foreign key relies on it. */
	if (strncmp(name, EXPENDABLE_INDEX_PREFIX, strlen(EXPENDABLE_INDEX_PREFIX)) == 0 &&
		dependents_columns(index) == NULL)
		return false;
	if (error->sqlerrcode != ERRCODE_UNDEFINED_COLUMN)
		ereport(
			ERROR, errcode(error->sqlerrcode),
			errmsg("could not build index \"%s\" on the new rows", name),
			errdetail_internal("%s", error->detail != NULL ? error->detail : error->message),
			errhint("A rebuilt table keeps its indexes. Drop this one if it no longer applies."));

	/* The index will go when its column is dropped. */
	ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("dropping index \"%s\", because %s", name, error->message));
	return true;
}

void
indexes_build_twins(TableChanges *changes, const List *indexes, Oid candidate, bool only_unique)
{
	List *built = backend_relation_indexes(candidate);
	bool has_expressions = false;
	ListCell *cell;

	foreach (cell, indexes)
	{
		Oid index = lfirst_oid(cell);
		IndexStmt *definition = index_definition(index);
		ListCell *part;

		if ((only_unique && !definition->unique) ||
			OidIsValid(index_take_match(&built, definition)))
			continue;
		if (!build_twin(index, candidate))
			changes->removals =
				lappend(changes->removals, psprintf("DROP INDEX %s", backend_relation_sql(index)));
		foreach (part, definition->indexParams)
			has_expressions |= lfirst_node(IndexElem, part)->expr != NULL;
	}
	if (has_expressions)
		backend_run("ANALYZE %s", backend_relation_sql(candidate));
}
