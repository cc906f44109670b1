/* Which relation a node is, and which node a relation is. */
#include "postgres.h"

#include "utils/memutils.h"

#include "compile/internal.h"
#include "context/relation.h"

struct Resolver
{
	Value *nodes_by_relation; /* their indexes; made when first needed */
};

Resolver *
resolver_create(void)
{
	return palloc0(sizeof(Resolver));
}

Value *
resolver_relation(const Project *project, const ProjectNode *node)
{
	RelationName name =
		node->type == RESOURCE_SOURCE ? source_locate(project, node) : *node_written_name(node);

	return relation_value(project->invocation->engine, &name, RELATION_ABSENT, node->quoting);
}

static void
index_relations(Resolver *resolver, const Project *project)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(resolver));
	Value *nodes = value_dict();
	ListCell *cell;

	foreach (cell, project->nodes)
	{
		const ProjectNode *node = lfirst(cell);

		if (node_is_relational(node))
			dict_set(nodes, engine_relation_key(&node->relation), value_int(node->index));
	}
	resolver->nodes_by_relation = nodes;
	MemoryContextSwitchTo(caller);
}

const ProjectNode *
resolver_node_at(const Project *project, const RelationName *name)
{
	Resolver *resolver = project->invocation->resolver;
	const Value *index;

	if (resolver->nodes_by_relation == NULL)
		index_relations(resolver, project);
	index = dict_get(resolver->nodes_by_relation, engine_relation_key(name));
	return index != NULL ? list_nth(project->nodes, (int) index->integer) : NULL;
}
