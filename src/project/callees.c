/* Which macros a node or a macro calls, read from its code without rendering it. */
#include "postgres.h"

#include "miscadmin.h"

#include "project/parser.h"

const char *
macro_unique_id(const Macro *macro)
{
	return psprintf("macro.%s.%s", macro->package, macro->name);
}

static List *
add_macro(List *macros, const Macro *macro)
{
	return macro != NULL ? lappend(macros, unconstify(Macro *, macro)) : macros;
}

static List *
find_callees(const Project *project, const char *package, const List *calls)
{
	List *macros = NIL;
	ListCell *cell;

	foreach (cell, calls)
	{
		CHECK_FOR_INTERRUPTS();
		macros = add_macro(macros, macro_find_callee(project->macros, package, lfirst(cell)));
	}
	return macros;
}

List *
node_callees(const Project *project, const ProjectNode *node)
{
	const Draft *draft = (const Draft *) node;
	List *macros;

	if (node->template == NULL)
		return NIL;
	macros = find_callees(project, node->package, jinja_template_calls(node->template));
	if (draft->subject != NULL && !draft->skips_render)
		macros =
			add_macro(macros, macro_find(project->macros, node->package, "get_where_subquery"));
	return macros;
}

List *
macro_callees(const Project *project, const Macro *macro)
{
	return find_callees(project, macro->package, jinja_macro_calls(macro_parsed(macro)));
}

List *
text_callees(const Project *project, const ProjectNode *node, const char *text)
{
	if (strchr(text, '{') == NULL)
		return NIL;
	return find_callees(project, node->package,
						jinja_template_calls(jinja_parse(text, node->file, node->line)));
}
