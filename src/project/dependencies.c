/* What a project says it needs: other packages, and a version of dbt. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/dbt_version.h"
#include "project/parser.h"

#define VERSION_PARTS 3

static const Field file_fields[] = {{"packages", SHAPE_DICT_LIST}, {NULL}};

static bool
version_satisfies(const char *version, const char *requirement)
{
	size_t operator_length = strspn(requirement, "<>=");
	const char *bound = requirement + operator_length;
	long difference = 0;

	for (int i = 0; i < VERSION_PARTS && difference == 0; i++)
	{
		char *version_end;
		char *bound_end;
		long have = strtol(version, &version_end, 10);
		long want = strtol(bound, &bound_end, 10);

		difference = (have > want) - (have < want);
		version = version_end + (*version_end == '.');
		bound = bound_end + (*bound_end == '.');
	}
	if (operator_length == 0)
		return difference == 0;
	return memchr(requirement, "<=>"[difference + 1], operator_length) != NULL;
}

static bool
admits(const Value *required, const char *version)
{
	bool is_satisfied = true;
	ListCell *cell;

	foreach (cell, value_strings(required))
	{
		char *rest;

		for (char *part = strtok_r(pstrdup(lfirst(cell)), ",", &rest); part != NULL;
			 part = strtok_r(NULL, ",", &rest))
			is_satisfied &= version_satisfies(version, text_strip(part));
	}
	return is_satisfied;
}

/* Users cannot choose the version that we match, so a pin to the release before only warns. */
static void
check_dbt_version(const Parser *parser, const Package *package, const char *version)
{
	const Project *project = parser->project;
	Document *document = package->settings;
	const Value *required = dict_get(document->root, "require-dbt-version");
	bool is_near =
		admits(required, PREVIOUS_DBT_SERIES ".0") || admits(required, PREVIOUS_DBT_SERIES ".99");

	if (admits(required, version) || !project->invocation->options->version_check ||
		!dict_get_bool(dict_get(project->settings, "flags"), "version_check", true))
		return;

	document_enter(document);
	document_point(document, required);
	ereport(is_near ? parser->warning_level : parser->refusal_level,
			errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("project \"%s\" requires dbt version %s", package->name, value_str(required)),
			errdetail("Here it would run as under dbt %s.", version),
			errhint("Change require-dbt-version, or turn version_check off (--no-version-check)."));
	document_leave(document);
}

/* Guesses a listed package's name from its address. Only its dbt_project.yml has the real one. */
static char *
likely_name(const Value *entry)
{
	static const char *const keys[] = {"package", "git", "private", "local", "name", "tarball"};

	for (int i = 0; i < lengthof(keys); i++)
	{
		const char *location = dict_get_str(entry, keys[i]);
		List *parts = location != NULL ? path_parts(location) : NIL;
		char *name;

		if (parts == NIL)
			continue;
		name = path_stem(llast(parts));
		for (char *dash = strchr(name, '-'); dash != NULL; dash = strchr(dash, '-'))
			*dash = '_';
		return strspn(name, ".") < strlen(name) ? name : pstrdup(location);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("a package needs one of the keys package, git, local, private or tarball"));
}

static bool
stand_in(const Parser *parser, Value *stand_ins, const char *name)
{
	if (dict_get(stand_ins, name) != NULL)
		return true;
	if (!macro_set_add_stand_in(parser->project->macros, name))
		return false;

	dict_set(stand_ins, name, value_none());
	ereport(parser->notice_level,
			errmsg("package \"%s\" is not installed; using built-in versions of its common macros",
				   name));
	return true;
}

/*
 * A listed package whose name cannot be told from its address is taken to be
 * any installed one that is not accounted for.
 */
static void
check_listed_packages(Parser *parser, const PackageFile *file, Value *stand_ins)
{
	Document *document = document_read(parser, file);
	int unclaimed = list_length(parser->packages) - 1;
	List *missing = NIL;
	ListCell *cell;

	document_enter(document);
	document_check(document, document->root, file_fields);
	foreach (cell, sequence_items(dict_get(document->root, "packages")))
	{
		const char *name;

		CHECK_FOR_INTERRUPTS();
		document_point(document, lfirst(cell));
		name = likely_name(lfirst(cell));
		if (package_named(parser->project, name) != NULL)
			unclaimed--;
		else if (!stand_in(parser, stand_ins, name))
			missing = lappend(missing, lfirst(cell));
	}

	if (file->package == linitial(parser->packages) && list_length(missing) > Max(unclaimed, 0))
	{
		document_point(document, llast(missing));
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("package \"%s\" is not installed", likely_name(llast(missing))),
				errhint("Run \"transformer deps\" or copy it into dbt_packages,"
						" and load the project again."));
	}
	document_leave(document);
}

void
packages_check_dependencies(Parser *parser)
{
	static const char *const lists[] = {"packages.yml", "dependencies.yml"};
	const Project *project = parser->project;
	TemplateContext *context =
		context_create(project->invocation, NULL, project->name, CONTEXT_YAML);
	const char *version = value_str(context_get(context, "dbt_version"));
	Value *stand_ins = value_dict();
	ListCell *cell;

	foreach (cell, parser->packages)
	{
		check_dbt_version(parser, lfirst(cell), version);
		for (int i = 0; i < lengthof(lists); i++)
		{
			const PackageFile *file = package_file(parser, lfirst(cell), lists[i]);

			if (file != NULL)
				check_listed_packages(parser, file, stand_ins);
		}
	}
}
