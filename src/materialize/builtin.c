/* The materializations that are written in C. */
#include "postgres.h"

#include "materialize/job.h"

static const Materialization materializations[] = {
	{"view", materialize_view, RELATION_VIEW},
	{"table", materialize_table, RELATION_TABLE},
	{"materialized_view", materialize_materialized_view, RELATION_MATERIALIZED_VIEW},
	{"incremental", materialize_incremental, RELATION_TABLE, .accumulates = true},
	{"snapshot", materialize_snapshot, RELATION_TABLE, .accumulates = true},
	{"seed", materialize_seed, RELATION_TABLE},
};

const Materialization *
builtin_find(const char *name)
{
	for (size_t i = 0; name != NULL && i < lengthof(materializations); i++)
	{
		if (strcmp(materializations[i].name, name) == 0)
			return &materializations[i];
	}
	return NULL;
}

const Materialization *
builtin_require(const ProjectNode *node, const char *name)
{
	const Materialization *builtin = builtin_find(name);
	List *names = list_make1("ephemeral");

	if (builtin != NULL &&
		((builtin->build == materialize_seed) != (node->type == RESOURCE_SEED) ||
		 (builtin->build == materialize_snapshot && node->type != RESOURCE_SNAPSHOT)))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("a %s cannot be materialized as \"%s\"", resource_type_name(node->type), name));
	if (builtin != NULL)
		return builtin;

	for (size_t i = 0; i < lengthof(materializations); i++)
		names = lappend(names, unconstify(char *, materializations[i].name));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("materialization \"%s\" does not exist", name), errhint_nearest(name, names));
}
