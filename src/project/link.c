/* Drafts into the project's nodes: each reference becomes an edge, or an error. */
#include "postgres.h"

#include "miscadmin.h"

#include "project/parser.h"

static const ValueClass node_class = {.name = "node"};

void
link_register_id(const Project *project, ProjectNode *node)
{
	dict_store(project->index->by_id, value_long_string(node->unique_id),
			   value_object(&node_class, node));
}

ProjectNode *
project_node(const Project *project, const char *unique_id)
{
	return value_state(dict_get(project->index->by_id, unique_id), &node_class);
}

void
node_report_duplicate(int level, const char *name, const ProjectNode *other)
{
	ereport(level, errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("two nodes are named \"%s\"", name),
			node_defining_line(other) > 0
				? errdetail("The other is the %s in %s, line %d.", resource_type_label(other->type),
							other->file, other->line)
				: errdetail("The other is the %s in %s.", resource_type_label(other->type),
							other->file),
			((const Draft *) other)->subject != NULL
				? errhint("Give one of the tests a \"name\" of its own.")
				: errhint("Rename or disable one of them."));
}

static const char *
access_of(const ProjectNode *node)
{
	return node->type == RESOURCE_MODEL ? dict_get_str(node->fields, "access") : "public";
}

static void
check_access(const Draft *child, const Draft *parent)
{
	const char *access = access_of(&parent->node);
	const Package *owner = parent->file->package;
	const Value *group = dict_get(parent->node.fields, "group");
	const Value *own_group = dict_get(child->node.fields, "group");

	if (strcmp(access, "public") != 0 && child->file->package != owner &&
		dict_get_bool(owner->settings->root, "restrict-access", false))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("model \"%s\" is %s in package \"%s\"", parent->node.name, access, owner->name));

	if (strcmp(access, "private") == 0 && child->node.type != RESOURCE_UNIT_TEST &&
		(value_is_missing(own_group) || !value_equals(own_group, group)))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("model \"%s\" is private to group \"%s\"", parent->node.name, value_str(group)));
}

static void
check_group(const Project *project, const ProjectNode *node)
{
	const char *group = dict_get_str(node->fields, "group");

	if (group != NULL && registry_get(project->index->groups, group) == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("group \"%s\" does not exist", group),
				errhint_nearest(group, registry_names(project->index->groups)));
}

/* A test belongs to its own package's node, even if its ref() finds the root's namesake. */
static void
attach_test(const Project *project, Draft *test)
{
	Reference own = *test->subject;
	const Draft *subject;

	own.package = test->node.package;
	subject = reference_find(project, test->node.package, &own);
	if (subject == NULL || !subject->is_enabled)
		subject = reference_find(project, test->node.package, test->subject);
	if (subject == NULL || subject->node.type == RESOURCE_SOURCE)
		return;
	dict_set_str(test->node.fields, "attached_node", subject->node.unique_id);
	dict_set(test->node.fields, "group", dict_get(subject->node.fields, "group"));
}

/* Returns the nodes referred to, or disables a test that lacks one of them. */
static List *
find_parents(const Parser *parser, Draft *draft, ErrorPlace *place)
{
	const Project *project = parser->project;
	List *parents = NIL;
	List *functions = NIL; /* dbt lists them last */
	ListCell *cell;

	foreach (cell, draft->references)
	{
		const Reference *reference = lfirst(cell);
		Draft *parent = reference_find(project, draft->node.package, reference);

		if (parent != NULL && parent->is_enabled)
		{
			check_access(draft, parent);
			if (parent->node.type == RESOURCE_FUNCTION)
				functions = lappend(functions, parent);
			else
				parents = lappend(parents, parent);
			continue;
		}

		reference_locate(place, draft, reference);
		if (draft->node.type != RESOURCE_TEST)
			reference_fail_node(project, &draft->node, reference, parent);
		if (parent == NULL)
			reference_warn_test_dropped(parser, &draft->node, reference);
		draft->is_enabled = false;
		registry_add(project->index->dropped_tests, draft->node.unique_id, draft);
		return NIL;
	}
	return list_concat(parents, functions);
}

static void
add_node(Project *project, ProjectNode *node, const List *parents)
{
	const ProjectNode *other = project_node(project, node->unique_id);
	ListCell *cell;

	if (other != NULL)
		node_report_duplicate(ERROR, node->name, other);
	check_group(project, node);

	node->index = list_length(project->nodes);
	project->nodes = lappend(project->nodes, node);
	link_register_id(project, node);

	foreach (cell, parents)
	{
		ProjectNode *parent = lfirst(cell);

		/* Skip a repeated reference: this node is then already the parent's last child. */
		if (parent->children != NIL && llast(parent->children) == node)
			continue;
		parent->children = lappend(parent->children, node);
		node->parents = lappend(node->parents, parent);
	}
}

static void
link_draft(const Parser *parser, Draft *draft, ErrorPlace *place)
{
	Project *project = parser->project;
	List *parents = NIL;

	if (draft->subject != NULL)
		attach_test(project, draft);
	if (draft->is_enabled)
		parents = find_parents(parser, draft, place);

	if (draft->is_enabled)
		add_node(project, &draft->node, parents);
	else
	{
		dict_set(draft->node.config_dict, "enabled", value_bool(false));
		project->disabled = lappend(project->disabled, draft);
		if (dict_get_str(draft->node.fields, "attached_node") != NULL)
			registry_add(project->index->disabled_tests,
						 dict_get_str(draft->node.fields, "attached_node"), draft);
	}
	list_free(parents);
}

void
link_nodes(const Parser *parser)
{
	ErrorPlace place;
	ListCell *cell;

	foreach (cell, parser->drafts)
	{
		node_place_push(&place, lfirst(cell));
		reference_register(parser->project, lfirst(cell));
		error_place_pop(&place);
	}

	foreach (cell, parser->drafts)
	{
		Draft *draft = lfirst(cell);
		ListCell *copy;

		CHECK_FOR_INTERRUPTS();
		node_place_push(&place, &draft->node);
		if (draft->node.type == RESOURCE_UNIT_TEST && draft->is_enabled)
			foreach (copy, unit_test_expand(parser->project, draft))
				link_draft(parser, lfirst(copy), &place);
		else
			link_draft(parser, draft, &place);
		error_place_pop(&place);
	}
}
