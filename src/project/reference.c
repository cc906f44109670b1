/* What the arguments of ref(), source() and metric() refer to. */
#include "postgres.h"

#include "miscadmin.h"

#include "context/warnings.h"
#include "project/parser.h"

static const struct
{
	const char *function;
	const char *noun;
} reference_kinds[] = {
	[REFERENCE_REF] = {"ref", "model"},
	[REFERENCE_SOURCE] = {"source", "source"},
	[REFERENCE_METRIC] = {"metric", "metric"},
	[REFERENCE_MEASURE] = {NULL, "measure"},
	[REFERENCE_SEMANTIC_MODEL] = {NULL, "semantic model"},
	[REFERENCE_FUNCTION] = {"function", "function"},
};

static const char *
name_argument(ReferenceKind kind, const Value *argument)
{
	if (!value_is(argument, VALUE_STRING))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the names given to %s() must be strings", reference_kinds[kind].function),
				errdetail("Found a value of type %s.", value_type_name(argument)));
	return pstrdup(value_str(argument));
}

/* The reference that a call makes. It shares no memory with args. */
Reference *
reference_from_call(ReferenceKind kind, const CallArgs *args)
{
	Reference *reference = palloc0(sizeof(Reference));
	const Value *version = dict_get(args->keywords, "version");
	const char *qualifier;

	if (args->count > 2 || args->count < (kind == REFERENCE_SOURCE ? 2 : 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				kind == REFERENCE_SOURCE
					? errmsg("source() takes the name of a source and that of a table")
					: errmsg("%s() takes a name, or a package and a name",
							 reference_kinds[kind].function));

	reference->kind = kind;
	reference->name = name_argument(kind, args->positional[args->count - 1]);
	qualifier = args->count == 2 ? name_argument(kind, args->positional[0]) : NULL;
	if (kind == REFERENCE_SOURCE)
		reference->source_name = qualifier;
	else
		reference->package = qualifier;

	if (value_is_missing(version))
		version = dict_get(args->keywords, "v");
	if (kind == REFERENCE_REF && !value_is_missing(version))
		reference->version = value_copy(version);
	return reference;
}

static const char *
full_name(const Reference *reference)
{
	if (reference->kind != REFERENCE_SOURCE)
		return reference->name;
	return psprintf("%s.%s", reference->source_name, reference->name);
}

static const char *
version_of(const Draft *draft)
{
	return dict_get_str(draft->node.fields, "version");
}

static void
register_name(const Project *project, ReferenceKind kind, const char *name, Draft *draft)
{
	Value *registry = project->index->by_name[kind];
	const char *version = version_of(draft);
	ListCell *cell;

	foreach (cell, registry_get(registry, name))
	{
		const Draft *other = lfirst(cell);
		bool are_versions =
			version != NULL && version_of(other) != NULL && strcmp(version, version_of(other)) != 0;

		CHECK_FOR_INTERRUPTS();
		if (!draft->is_enabled || !other->is_enabled || are_versions || kind == REFERENCE_MEASURE ||
			other->file->package != draft->file->package)
			continue;
		if (other->node.type == draft->node.type || project_flag(project, FLAG_UNIQUE_NAMES))
			node_report_duplicate(ERROR, name, &other->node);
		warn_of_deprecation(project->invocation, "DuplicateNameDistinctNodeTypesDeprecation",
							psprintf("a %s and a %s that are both named \"%s\"",
									 resource_type_name(other->node.type),
									 resource_type_name(draft->node.type), name),
							"Rename one. Its relation can keep its name through \"alias\".");
	}
	registry_add(registry, name, draft);
}

/* Lets references find a node. Disabled nodes are registered too, for a better error. */
void
reference_register(const Project *project, Draft *draft)
{
	const ProjectNode *node = &draft->node;
	ListCell *cell;

	if (node_has_type(node, TYPES_BUILT))
		register_name(project, REFERENCE_REF, node->name, draft);
	else if (node->type == RESOURCE_SOURCE)
		register_name(project, REFERENCE_SOURCE,
					  psprintf("%s.%s", dict_get_str(node->fields, "source_name"), node->name),
					  draft);
	else if (node->type == RESOURCE_METRIC)
		register_name(project, REFERENCE_METRIC, node->name, draft);
	else if (node->type == RESOURCE_FUNCTION)
		register_name(project, REFERENCE_FUNCTION, node->name, draft);
	else if (node->type == RESOURCE_SEMANTIC_MODEL)
		register_name(project, REFERENCE_SEMANTIC_MODEL, node->name, draft);
	foreach (cell, sequence_items(dict_get(node->fields, "measures")))
		register_name(project, REFERENCE_MEASURE, dict_get_str(lfirst(cell), "name"), draft);
}

static bool
has_version(const Draft *draft, const Value *wanted)
{
	const char *version = version_of(draft);

	if (version == NULL)
		return wanted == NULL;
	if (wanted == NULL)
		wanted = dict_get(draft->node.fields, "latest_version");
	return strcmp(version, value_str(wanted)) == 0;
}

/* Ranks the nodes that a name could mean in a package. The lowest rank wins. */
static int
rank(const Project *project, const char *package, const Draft *candidate)
{
	enum
	{
		FIRST,
		SECOND,
		OTHER,
		DISABLED
	};
	bool prefers_own = project_flag(project, FLAG_REF_SEARCHES_OWN_PACKAGE);

	if (!candidate->is_enabled)
		return DISABLED;
	if (strcmp(candidate->node.package, project->name) == 0)
		return prefers_own ? SECOND : FIRST;
	if (strcmp(candidate->node.package, package) == 0)
		return prefers_own ? FIRST : SECOND;
	return OTHER;
}

/* The node that a reference means: an enabled one if possible, else a disabled one, else NULL. */
Draft *
reference_find(const Project *project, const char *package, const Reference *reference)
{
	Draft *best = NULL;
	const Draft *rival = NULL;
	ListCell *cell;

	foreach (cell, registry_get(project->index->by_name[reference->kind], full_name(reference)))
	{
		Draft *candidate = lfirst(cell);
		bool hides_best;
		int lead;

		CHECK_FOR_INTERRUPTS();
		if (!has_version(candidate, reference->version) ||
			(reference->package != NULL &&
			 strcmp(reference->package, candidate->node.package) != 0))
			continue;

		lead = best == NULL ? 1 : rank(project, package, best) - rank(project, package, candidate);

		/* As in dbt, a seed hides a snapshot of its name in the same package, and both a model. */
		hides_best = lead == 0 && candidate->file->package == best->file->package &&
					 candidate->node.type != best->node.type;
		if (lead > 0 || hides_best)
			best = candidate;
		if (lead >= 0 && !hides_best)
			rival = lead == 0 ? candidate : NULL;
	}

	if (rival != NULL && rival->is_enabled && reference->kind == REFERENCE_REF)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
			errmsg("reference to \"%s\" is ambiguous", reference->name),
			errdetail("Packages \"%s\" and \"%s\" both have it.", best->node.package,
					  rival->node.package),
			errhint("Name the package too: ref('%s', '%s').", best->node.package, reference->name));
	return best;
}

/* found is what reference_find() gave: NULL, or a disabled node. */
static char *
describe(const Reference *reference, const Draft *found)
{
	char *text = psprintf("%s \"%s\"",
						  found != NULL ? resource_type_label(found->node.type)
										: reference_kinds[reference->kind].noun,
						  full_name(reference));

	if (reference->version != NULL)
		text = psprintf("version %s of %s", value_str(reference->version), text);
	if (reference->package != NULL)
		text = psprintf("%s of package \"%s\"", text, reference->package);
	return text;
}

/* For ereport(): where the disabled node is, or else the nearest name. */
static int
explain_absence(const Project *project, const Reference *reference, const Draft *found)
{
	if (found != NULL)
		return errdetail("It is defined in %s.", found->node.file);
	return errhint_nearest(full_name(reference),
						   registry_names(project->index->by_name[reference->kind]));
}

void
reference_fail_node(const Project *project, const ProjectNode *node, const Reference *reference,
					const Draft *found)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("%s \"%s\" depends on %s, which %s", resource_type_label(node->type), node->name,
				   describe(reference, found), found != NULL ? "is disabled" : "was not found"),
			explain_absence(project, reference, found));
}

void
reference_warn_test_dropped(const Parser *parser, const ProjectNode *test,
							const Reference *reference)
{
	ereport(parser_warning_level(parser, "NodeNotFoundOrDisabled"),
			errmsg("test \"%s\" is left out, since %s does not exist", test->name,
				   describe(reference, NULL)),
			errdetail("It is in %s, line %d.", test->file, test->line),
			explain_absence(parser->project, reference, NULL));
}

ProjectNode *
reference_resolve(const Project *project, const char *package, ReferenceKind kind,
				  const CallArgs *args)
{
	const Reference *reference = reference_from_call(kind, args);
	Draft *found = reference_find(project, package != NULL ? package : project->name, reference);

	if (found == NULL || !found->is_enabled)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("%s %s", describe(reference, found),
					   found != NULL ? "is disabled" : "does not exist"),
				explain_absence(project, reference, found));
	return (ProjectNode *) found;
}

ProjectNode *
project_resolve_function(const Project *project, const char *package, const CallArgs *args)
{
	return reference_resolve(project, package, REFERENCE_FUNCTION, args);
}

/* The enabled versions of a model; or itself, if it has none. */
List *
reference_versions(const Project *project, const Draft *model)
{
	List *versions = NIL;
	ListCell *cell;

	foreach (cell, registry_get(project->index->by_name[REFERENCE_REF], model->node.name))
	{
		Draft *draft = lfirst(cell);

		if (draft->is_enabled && draft->file->package == model->file->package &&
			draft->node.type == model->node.type)
			versions = lappend(versions, draft);
	}
	return versions;
}

/* Points a place at the call that made a reference, if its names are written out. */
void
reference_locate(ErrorPlace *place, const Draft *draft, const Reference *reference)
{
	const char *function = reference_kinds[reference->kind].function;
	const char *quoted = value_repr(value_string(reference->name));
	ListCell *cell;

	foreach (cell, draft->expressions)
	{
		const Expression *expression = lfirst(cell);

		if (strstr(expression->text, quoted) != NULL ||
			strstr(expression->text, psprintf("\"%s\"", reference->name)) != NULL)
		{
			place->file = expression->file;
			place->line = expression->line;
			return;
		}
	}
	if (!draft->node.has_template || function == NULL)
		return;
	foreach (cell, jinja_template_calls(node_template(&draft->node)))
	{
		const JinjaCallSite *call = lfirst(cell);
		const Value *name =
			call->args.count > 0 ? call->args.positional[call->args.count - 1] : NULL;

		if (strcmp(call->callee, function) == 0 && value_is(name, VALUE_STRING) &&
			strcmp(value_str(name), reference->name) == 0)
		{
			place->line = call->line;
			return;
		}
	}
}

ProjectNode *
project_resolve_ref(const Project *project, const char *package, const CallArgs *args)
{
	return reference_resolve(project, package, REFERENCE_REF, args);
}

ProjectNode *
project_resolve_source(const Project *project, const char *package, const CallArgs *args)
{
	return reference_resolve(project, package, REFERENCE_SOURCE, args);
}
