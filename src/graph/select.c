/* Evaluating a selector: graph operators, set operators, and the tests that come along. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/report.h"
#include "graph/selector.h"
#include "project/files.h"

typedef struct Selected
{
	Bitmapset *nodes;

	/* Those, and the tests that a union may yet select by bringing their other parents. */
	Bitmapset *candidates;
} Selected;

bool
graph_is_test(const ProjectNode *node)
{
	return node->type == RESOURCE_TEST || node->type == RESOURCE_UNIT_TEST;
}

static Bitmapset *
match_with_graph_operators(const Project *project, const PreviousState *previous,
						   const Criterion *criterion)
{
	const Bitmapset *matched = selector_match(project, previous, criterion);

	if (criterion->childrens_parents)
		return graph_with_ancestors(
			project, selector_children(project, previous, criterion, matched, GRAPH_ANY_DEPTH),
			GRAPH_ANY_DEPTH);
	return bms_join(
		graph_with_ancestors(project, matched, criterion->parents_depth),
		selector_children(project, previous, criterion, matched, criterion->children_depth));
}

static Bitmapset *
with_their_tests(const Project *project, const Bitmapset *nodes)
{
	Bitmapset *result = graph_with_descendants(project, nodes, 1);

	for (int index = -1; (index = bms_next_member(result, index)) >= 0;)
	{
		if (!bms_is_member(index, nodes) && !graph_is_test(list_nth(project->nodes, index)))
			result = bms_del_member(result, index);
	}
	return result;
}

static bool
has_all_parents(const ProjectNode *test, const Bitmapset *available, bool sources_count)
{
	ListCell *cell;

	foreach (cell, test->parents)
	{
		const ProjectNode *parent = lfirst(cell);

		if (!bms_is_member(parent->index, available) &&
			!(sources_count && parent->type == RESOURCE_SOURCE))
			return false;
	}
	return true;
}

/* Selects the candidates that a cautious or buildable selector lets in. */
static void
admit_tests(const Project *project, const Selector *selector, Selected *selected)
{
	bool is_buildable = selector->indirect == INDIRECT_BUILDABLE;
	bool sources_count = is_buildable && selector->kind == SELECTOR_CRITERION;
	Bitmapset *waiting = bms_difference(selected->candidates, selected->nodes);
	Bitmapset *available =
		graph_with_ancestors(project, selected->nodes, is_buildable ? GRAPH_ANY_DEPTH : 0);

	for (int index = -1; (index = bms_next_member(waiting, index)) >= 0;)
	{
		CHECK_FOR_INTERRUPTS();
		if (has_all_parents(list_nth(project->nodes, index), available, sources_count))
			selected->nodes = bms_add_member(selected->nodes, index);
	}
}

static void
evaluate_criterion(const Project *project, const PreviousState *previous, const Selector *selector,
				   Selected *selected)
{
	Bitmapset *nodes = match_with_graph_operators(project, previous, &selector->criterion);

	selected->candidates =
		selector->indirect == INDIRECT_EMPTY ? bms_copy(nodes) : with_their_tests(project, nodes);
	selected->nodes = selector->indirect == INDIRECT_EAGER ? bms_copy(selected->candidates) : nodes;
}

static Bitmapset *
combine(SelectorKind kind, Bitmapset *so_far, const Bitmapset *part)
{
	if (kind == SELECTOR_UNION)
		return bms_add_members(so_far, part);
	if (kind == SELECTOR_INTERSECTION)
		return bms_int_members(so_far, part);
	return bms_del_members(so_far, part);
}

static const Selected *
evaluate(const Project *project, const PreviousState *previous, Selector *selector)
{
	Selected *selected;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (selector->selected != NULL)
		return selector->selected;

	selected = selector->selected = palloc0(sizeof(Selected));
	if (selector->kind == SELECTOR_CRITERION)
		evaluate_criterion(project, previous, selector, selected);
	foreach (cell, selector->parts)
	{
		const Selected *part = evaluate(project, previous, lfirst(cell));
		SelectorKind kind = foreach_current_index(cell) == 0 ? SELECTOR_UNION : selector->kind;

		selected->nodes = combine(kind, selected->nodes, part->nodes);
		selected->candidates = combine(kind, selected->candidates, part->candidates);
	}
	selected->candidates = bms_add_members(selected->candidates, selected->nodes);
	if (selector->indirect == INDIRECT_CAUTIOUS || selector->indirect == INDIRECT_BUILDABLE)
		admit_tests(project, selector, selected);

	if (selector->label != NULL && bms_is_empty(selected->nodes))
		ereport(WARNING, errmsg("selection criterion \"%s\" does not match any enabled node",
								selector->label));
	return selected;
}

static IndirectSelection
indirect_selection(const Project *project, const char *name)
{
	const char *flag = dict_get_str(dict_get(project->settings, "flags"), "indirect_selection");
	IndirectSelection mode;
	ErrorPlace place;

	if (name != NULL)
		return selector_parse_indirect(name);
	error_place_push(&place, "flag", "indirect_selection", PROJECT_FILE, 0);
	mode = flag != NULL ? selector_parse_indirect(flag) : INDIRECT_EAGER;
	error_place_pop(&place);
	return mode;
}

static Selector *
everything(void)
{
	return selector_of_method("package", value_string("*"), INDIRECT_EMPTY);
}

static Selector *
choose_selector(const Project *project, const Selection *selection)
{
	IndirectSelection indirect = indirect_selection(project, selection->indirect_selection);
	Selector *included = selector_parse(selection->select, indirect);
	Selector *excluded = selector_parse(selection->exclude, indirect);

	if (included == NULL && excluded == NULL)
		included = selector_from_yaml(project->selectors, selection->selector, indirect);
	else if (selection->selector != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot combine a named selector with a selection or an exclusion"));

	if (included == NULL)
		included = everything();
	if (excluded == NULL)
		return included;
	return selector_combine(SELECTOR_DIFFERENCE, list_make2(included, excluded));
}

static bool
is_blank(const ProjectNode *node)
{
	const char *code = node->raw_code;

	return (node->type == RESOURCE_MODEL || node->type == RESOURCE_TEST) && code != NULL &&
		   code[strspn(code, " \t\r\n\f\v")] == '\0';
}

Bitmapset *
graph_select(const Project *project, const Selection *selection, const PreviousState *previous)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "selection", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	const Bitmapset *nodes =
		evaluate(project, previous, choose_selector(project, selection))->nodes;
	Bitmapset *result = NULL;

	MemoryContextSwitchTo(caller);
	for (int index = -1; (index = bms_next_member(nodes, index)) >= 0;)
	{
		const ProjectNode *node = list_nth(project->nodes, index);

		if (node->type != RESOURCE_OPERATION && (selection->keep_empty || !is_blank(node)))
			result = bms_add_member(result, index);
	}
	MemoryContextDelete(scratch);
	return result;
}

void
graph_check_selectors(const Project *project)
{
	selector_from_yaml(project->selectors, NULL, indirect_selection(project, NULL));
}
