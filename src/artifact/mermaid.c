/* lineage.mmd: the DAG as a Mermaid flowchart. */
#include "postgres.h"

#include "miscadmin.h"

#include "artifact/internal.h"
#include "graph/graph.h"

typedef struct NodeShape
{
	const char *open;
	const char *close;
} NodeShape;

static NodeShape
shape_of(const ProjectNode *node)
{
	if (node->type == RESOURCE_SOURCE || node->type == RESOURCE_SEED)
		return (NodeShape){"[(", ")]"};
	if (node->type == RESOURCE_MODEL || node->type == RESOURCE_SNAPSHOT)
		return (NodeShape){"[", "]"};
	return (NodeShape){"([", "])"};
}

/* Labels may hold HTML, Markdown and directives, so punctuation goes in as entity codes. */
static void
append_label(StringInfo out, const char *label)
{
	for (const char *at = label; *at != '\0'; at++)
	{
		if (IS_HIGHBIT_SET(*at) || isalnum((unsigned char) *at) || strchr("_. ", *at) != NULL)
			appendStringInfoChar(out, *at);
		else
			appendStringInfo(out, "#%d;", *at);
	}
}

char *
artifact_mermaid(const ArtifactRequest *request)
{
	StringInfoData out;
	ListCell *cell;
	ListCell *parent;

	initStringInfo(&out);
	appendStringInfoString(&out, "flowchart LR\n");
	foreach (cell, graph_order(request->project))
	{
		const ProjectNode *node = lfirst(cell);
		NodeShape shape = shape_of(node);

		CHECK_FOR_INTERRUPTS();
		if (!artifact_is_drawn(node))
			continue;
		appendStringInfo(&out, "    n%d%s\"", node->index, shape.open);
		append_label(&out, node_search_name(node));
		appendStringInfo(&out, "\"%s\n", shape.close);
		foreach (parent, node->parents)
			appendStringInfo(&out, "    n%d --> n%d\n",
							 ((const ProjectNode *) lfirst(parent))->index, node->index);
	}
	return out.data;
}
