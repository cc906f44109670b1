/* A project's macros and dbt's built-in ones, and how names find them. */
#ifndef TRANSFORMER_CONTEXT_MACROS_H
#define TRANSFORMER_CONTEXT_MACROS_H

#include "jinja/jinja.h"

typedef struct Macro
{
	const char *name; /* "test_x" for a test, "materialization_x_default" and so on */
	const char *package;
	const char *file;
	int line;
	const char *text;
	bool is_builtin;
	const JinjaMacro *parsed; /* read it through macro_parsed() */
} Macro;

typedef struct MacroSet MacroSet;

/*
 * Starts with the built-in macros. dispatch is the root project's list of
 * search orders, or NULL.
 */
extern MacroSet *macro_set_create(const char *root_package, const char *adapter_type,
								  const char *sql_type, const Value *dispatch);

/* Makes a package known, even if it has no macros. */
extern void macro_set_add_package(MacroSet *macros, const char *package);

/* The version in a package's dbt_project.yml, which some packages read back. */
extern void macro_set_note_version(MacroSet *macros, const char *package, const char *version);

/* Adds the macro, test and materialization blocks of a file. */
extern void macro_set_add_file(MacroSet *macros, const char *package, const char *file,
							   const char *source);

/* Adds our implementation of part of a package; false if we have none. */
extern bool macro_set_add_stand_in(MacroSet *macros, const char *package);

/* Once all files are in: fails on a literal adapter.dispatch that finds nothing. */
extern void macro_set_check(MacroSet *macros);

/* A bare name, as a node of that package sees it; or NULL. */
extern const Macro *macro_find(MacroSet *macros, const char *node_package, const char *name);

/* package.name, or NULL. */
extern const Macro *macro_find_in(MacroSet *macros, const char *package, const char *name);

/* Why package.name is not there, as a message; for a stand-in it says what to install. */
extern const char *macro_missing_reason(MacroSet *macros, const char *package, const char *name);

/* The node's package, unless only another's nodes would find a variant of the name. */
extern const char *macro_dispatching_package(MacroSet *macros, const char *node_package,
											 const char *name);

/* What adapter.dispatch(name, package) gives a node, or an error. package may be NULL. */
extern const Macro *macro_dispatch(MacroSet *macros, const char *node_package, const char *name,
								   const char *package);

/* The project's macro that a node's call of dbt's macro would reach instead, or NULL. */
extern const Macro *macro_find_replacement(MacroSet *macros, const char *node_package,
										   const char *name);

/*
 * dbt has both default__x and ADAPTER__x of many macros that we write once. Given the name of the
 * variant that we lack, returns the other; else NULL.
 */
extern const Macro *macro_find_other_variant(MacroSet *macros, const char *name);

/* The macro that a call means, as far as its text says; or NULL. */
extern const Macro *macro_find_callee(MacroSet *macros, const char *node_package,
									  const JinjaCallSite *call);

/* Lets installed packages replace the built-in materializations, as before dbt 1.8. */
extern void macro_set_trust_packages(MacroSet *macros);

/* A materialization that the project or a package defines, or NULL. */
extern const Macro *macro_find_materialization(MacroSet *macros, const char *name);
extern bool macro_is_builtin_materialization(const char *name);

extern const char *macro_set_root(const MacroSet *macros);
extern bool macro_set_has_package(const MacroSet *macros, const char *package);

/* A new dict of each package's project_name and version, by name. */
extern Value *macro_set_packages(const MacroSet *macros);

/* The built-in macros, then each package's. */
extern List *macro_set_list(MacroSet *macros);
extern const JinjaMacro *macro_parsed(const Macro *macro);

/* Whether a materialization's tag allows models in SQL. */
extern bool macro_supports_sql(const Macro *materialization);

#endif
