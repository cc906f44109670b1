/* How names find macros: bare names, packages and adapter.dispatch. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/report.h"
#include "base/words.h"
#include "context/package.h"

struct MacroSet
{
	const char *root;
	const char *adapter_type;
	const char *sql_type; /* another, if the project's SQL is translated */
	const Value *dispatch;
	MacroPackage *builtins;
	Value *packages; /* by name */
	bool trusts_packages;
};

static const ValueClass package_class = {.name = "package"};

/* Only the root project can replace these, unless it trusts its packages to. */
static const char *const builtin_materializations[] = {
	"view", "table", "incremental", "materialized_view", "snapshot",
	"seed", "test",	 "unit",		"function",
};

static MacroPackage *
find_package(const MacroSet *macros, const char *name)
{
	MacroPackage *package;

	if (name == NULL)
		return NULL;
	package = value_state(dict_get(macros->packages, name), &package_class);
	if (package != NULL)
		return package;

	/* The adapter's macros are among the built-in ones. */
	if (strcmp(name, BUILTIN_PACKAGE) == 0 ||
		(strncmp(name, "dbt_", 4) == 0 &&
		 (strcmp(name + 4, macros->adapter_type) == 0 || strcmp(name + 4, macros->sql_type) == 0)))
		return macros->builtins;
	return NULL;
}

static MacroPackage *
package_at(const MacroSet *macros, int index)
{
	return value_state(dict_value_at(macros->packages, index), &package_class);
}

/* The package that a project's files go into. It replaces a stand-in. */
static MacroPackage *
own_package(MacroSet *macros, const char *name)
{
	MacroPackage *package = find_package(macros, name);

	if (strcmp(name, BUILTIN_PACKAGE) == 0)
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("a project or package cannot be named \"%s\"", name));
	if (package == NULL || package->is_embedded)
	{
		package = package_create(name);
		dict_set(macros->packages, name, value_object(&package_class, package));
	}
	return package;
}

MacroSet *
macro_set_create(const char *root_package, const char *adapter_type, const char *sql_type,
				 const Value *dispatch)
{
	MacroSet *macros = palloc(sizeof(MacroSet));

	*macros = (MacroSet){
		.root = root_package,
		.adapter_type = adapter_type,
		.sql_type = sql_type,
		.dispatch = dispatch,
		.builtins = package_embedded(BUILTIN_PACKAGE),
		.packages = value_dict(),
	};
	own_package(macros, root_package);
	return macros;
}

void
macro_set_add_package(MacroSet *macros, const char *package)
{
	if (find_package(macros, package) == NULL)
		own_package(macros, package);
}

void
macro_set_note_version(MacroSet *macros, const char *package, const char *version)
{
	own_package(macros, package)->version = version;
}

void
macro_set_add_file(MacroSet *macros, const char *package, const char *file, const char *source)
{
	package_add_file(own_package(macros, package), file, source);
}

bool
macro_set_add_stand_in(MacroSet *macros, const char *package)
{
	MacroPackage *stand_in = package_embedded(package);

	if (stand_in == NULL || stand_in == macros->builtins)
		return false;
	dict_set(macros->packages, package, value_object(&package_class, stand_in));
	return true;
}

const char *
macro_set_root(const MacroSet *macros)
{
	return macros->root;
}

bool
macro_set_has_package(const MacroSet *macros, const char *package)
{
	return find_package(macros, package) != NULL;
}

Value *
macro_set_packages(const MacroSet *macros)
{
	Value *packages = value_dict();

	for (int i = 0; i < dict_count(macros->packages); i++)
	{
		const MacroPackage *package = package_at(macros, i);
		Value *entry = value_dict();

		dict_set_str(entry, "project_name", package->name);
		dict_set_str(entry, "version", package->version);
		dict_set(packages, package->name, entry);
	}
	return packages;
}

List *
macro_set_list(MacroSet *macros)
{
	List *all = package_list(macros->builtins);

	for (int i = 0; i < dict_count(macros->packages); i++)
		all = list_concat(all, package_list(package_at(macros, i)));
	return all;
}

const Macro *
macro_find_in(MacroSet *macros, const char *package, const char *name)
{
	return package_find(find_package(macros, package), name);
}

const Macro *
macro_find(MacroSet *macros, const char *node_package, const char *name)
{
	const Macro *macro = macro_find_in(macros, node_package, name);

	if (macro == NULL)
		macro = macro_find_in(macros, macros->root, name);
	if (macro == NULL)
		macro = package_find(macros->builtins, name);
	return macro;
}

const char *
macro_missing_reason(MacroSet *macros, const char *package, const char *name)
{
	const MacroPackage *found = find_package(macros, package);

	if (found == NULL)
		return psprintf("package \"%s\" is not installed in dbt_packages/", package);
	if (found->is_embedded && found != macros->builtins)
		return psprintf("the stand-in for package \"%s\" has no macro \"%s\": install the package "
						"in dbt_packages/",
						package, name);
	return psprintf("package \"%s\" has no macro \"%s\"", package, name);
}

/* The packages that dispatch tries. A NULL among them stands for lookup by bare name. */
static List *
search_order(const MacroSet *macros, const char *package)
{
	if (package == NULL)
		return list_make1(NULL);

	for (int i = 0; value_is_sequence(macros->dispatch) && i < macros->dispatch->list.count; i++)
	{
		const Value *entry = macros->dispatch->list.items[i];
		const char *name = dict_get_str(entry, "macro_namespace");
		const Value *order = dict_get(entry, "search_order");

		if (name != NULL && strcmp(name, package) == 0 && value_is_true(order))
			return value_strings(order);
	}
	if (find_package(macros, package) == NULL)
		return list_make1(NULL);
	if (strcmp(package, macros->root) == 0)
		return list_make1(unconstify(char *, package));
	return list_make2(unconstify(char *, macros->root), unconstify(char *, package));
}

/* Built-in macros that manage relations suit the engine that has them. All others write SQL. */
static const char *
prefix_of(const MacroSet *macros, const char *name)
{
	const Macro *builtin;

	if (strcmp(macros->sql_type, macros->adapter_type) == 0)
		return macros->adapter_type;
	builtin = package_find(macros->builtins, psprintf("%s__%s", macros->adapter_type, name));
	if (builtin == NULL)
		builtin = package_find(macros->builtins, psprintf("default__%s", name));
	return builtin == NULL ||
				   words_contain("cross_database.sql, dates.sql",
								 strrchr(builtin->file, '/') + 1) ||
				   words_contain("_quote_literal, snapshot_get_time, snapshot_hash_arguments", name)
			   ? macros->sql_type
			   : macros->adapter_type;
}

static void
report_no_variant(const MacroSet *macros, const char *name, const char *package)
{
	List *order = search_order(macros, package);
	StringInfoData searched;
	ListCell *cell;

	initStringInfo(&searched);
	foreach (cell, order)
	{
		if (lfirst(cell) != NULL)
			appendStringInfo(&searched, "%s \"%s\"", searched.len > 0 ? "," : " in",
							 (const char *) lfirst(cell));
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("adapter.dispatch found no macro for \"%s\"", name),
			errdetail("It looked for \"%s__%s\" and \"default__%s\"%s.", prefix_of(macros, name),
					  name, name, searched.data),
			strchr(name, '.') ? errhint("Pass the package as the second argument.") : 0);
}

/* This frees what it allocates, since a render may dispatch millions of times. */
static const Macro *
find_variant(MacroSet *macros, const char *node_package, const char *name, const char *package)
{
	char *variants[] = {psprintf("%s__%s", prefix_of(macros, name), name),
						psprintf("default__%s", name)};
	List *order = search_order(macros, package);
	const Macro *macro = NULL;
	ListCell *cell;

	foreach (cell, order)
		for (size_t i = 0; macro == NULL && i < lengthof(variants); i++)
			macro = lfirst(cell) == NULL ? macro_find(macros, node_package, variants[i])
										 : macro_find_in(macros, lfirst(cell), variants[i]);
	pfree(variants[0]);
	pfree(variants[1]);
	list_free(order);
	return macro;
}

const char *
macro_dispatching_package(MacroSet *macros, const char *node_package, const char *name)
{
	if (find_variant(macros, node_package, name, NULL) != NULL)
		return node_package;
	for (int i = 0; i < dict_count(macros->packages); i++)
	{
		const char *package = value_str(dict_key_at(macros->packages, i));

		if (find_variant(macros, package, name, NULL) != NULL)
			return package;
	}
	return node_package;
}

const Macro *
macro_dispatch(MacroSet *macros, const char *node_package, const char *name, const char *package)
{
	const Macro *macro = find_variant(macros, node_package, name, package);

	if (macro == NULL)
		report_no_variant(macros, name, package);
	return macro;
}

const Macro *
macro_find_replacement(MacroSet *macros, const char *node_package, const char *name)
{
	const Macro *macro = macro_find(macros, node_package, name);

	if (macro == NULL || macro->is_builtin)
		macro = find_variant(macros, node_package, name, BUILTIN_PACKAGE);
	return macro != NULL && !macro->is_builtin ? macro : NULL;
}

const Macro *
macro_find_other_variant(MacroSet *macros, const char *name)
{
	const char *prefixes[] = {"default", macros->adapter_type};
	const char *rest = strstr(name, "__");

	for (int i = 0; rest != NULL && i < lengthof(prefixes); i++)
	{
		if (strcmp(name, psprintf("%s%s", prefixes[i], rest)) == 0)
			return package_find(macros->builtins, psprintf("%s%s", prefixes[1 - i], rest));
	}
	return NULL;
}

static bool
defined_anywhere(const MacroSet *macros, const char *name)
{
	for (int i = 0; i < dict_count(macros->packages); i++)
	{
		if (package_find(package_at(macros, i), name) != NULL)
			return true;
	}
	return package_find(macros->builtins, name) != NULL;
}

static const char *
literal_argument(const CallArgs *args, int position, const char *keyword)
{
	const Value *argument =
		position < args->count ? args->positional[position] : dict_get(args->keywords, keyword);

	return value_is(argument, VALUE_STRING) ? value_str(argument) : NULL;
}

const Macro *
macro_find_callee(MacroSet *macros, const char *node_package, const JinjaCallSite *call)
{
	const char *dot = strchr(call->callee, '.');
	const char *name = literal_argument(&call->args, 0, "macro_name");

	if (strcmp(call->callee, "adapter.dispatch") == 0 && name != NULL)
		return find_variant(macros, node_package, name,
							literal_argument(&call->args, 1, "macro_namespace"));
	if (dot == NULL)
		return macro_find(macros, node_package, call->callee);
	return macro_find_in(macros, pnstrdup(call->callee, dot - call->callee), dot + 1);
}

/* The caller of the macro is not known yet, so a variant in any package will do. */
static void
check_dispatch(const MacroSet *macros, const Macro *macro, const JinjaCallSite *call)
{
	const char *name = literal_argument(&call->args, 0, "macro_name");
	const char *package = literal_argument(&call->args, 1, "macro_namespace");
	const MacroPackage *target = find_package(macros, package);
	ErrorPlace place;

	/*
	 * What the library lacks, of a package or for Python models, fails only
	 * the nodes that need it.
	 */
	if (name == NULL || (target != NULL && target->is_embedded) ||
		strcmp(name, "resolve_model_name") == 0)
		return;
	if (package_find(macros->builtins, name) != NULL ||
		defined_anywhere(macros, psprintf("%s__%s", prefix_of(macros, name), name)) ||
		defined_anywhere(macros, psprintf("default__%s", name)))
		return;

	error_place_push(&place, "macro", macro->name, macro->file, call->line);
	report_no_variant(macros, name, package);
}

void
macro_set_check(MacroSet *macros)
{
	List *all = macro_set_list(macros);
	ListCell *cell;

	foreach (cell, all)
	{
		const Macro *macro = lfirst(cell);
		List *calls = macro->is_builtin ? NIL : jinja_macro_calls(macro->parsed);
		ListCell *call_cell;

		foreach (call_cell, calls)
		{
			const JinjaCallSite *call = lfirst(call_cell);

			CHECK_FOR_INTERRUPTS();
			if (strcmp(call->callee, "adapter.dispatch") == 0)
				check_dispatch(macros, macro, call);
		}
	}
}

void
macro_set_trust_packages(MacroSet *macros)
{
	macros->trusts_packages = true;
}

bool
macro_is_builtin_materialization(const char *name)
{
	for (size_t i = 0; i < lengthof(builtin_materializations); i++)
	{
		if (strcmp(builtin_materializations[i], name) == 0)
			return true;
	}
	return false;
}

/* One for this adapter beats a default one, and then the root's beats a package's. */
bool
macro_supports_sql(const Macro *materialization)
{
	const char *text = materialization->text;
	const char *languages =
		strstr(pnstrdup(text, strstr(text, "%}") - text), "supported_languages");

	return languages == NULL || strstr(languages, "'sql'") != NULL ||
		   strstr(languages, "\"sql\"") != NULL;
}

const Macro *
macro_find_materialization(MacroSet *macros, const char *name)
{
	const char *adapters[] = {macros->adapter_type, "default"};
	bool is_reserved = macro_is_builtin_materialization(name) && !macros->trusts_packages;
	int packages = is_reserved ? 1 : dict_count(macros->packages);

	for (size_t i = 0; i < lengthof(adapters); i++)
	{
		const char *macro_name = psprintf("materialization_%s_%s", name, adapters[i]);

		/* The root is the first package. */
		for (int j = 0; j < packages; j++)
		{
			const Macro *macro = package_find(package_at(macros, j), macro_name);

			if (macro != NULL)
				return macro;
		}
	}
	return NULL;
}
