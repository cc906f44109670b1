/* The macros of one package. */
#ifndef TRANSFORMER_CONTEXT_PACKAGE_H
#define TRANSFORMER_CONTEXT_PACKAGE_H

#include "context/macros.h"

#define BUILTIN_PACKAGE "dbt"

typedef struct MacroPackage
{
	const char *name;
	const char *version; /* or NULL */
	bool is_embedded;	 /* dbt's own or a stand-in, shared by the whole process */
	Value *macros;		 /* by name */
} MacroPackage;

extern MacroPackage *package_create(const char *name);

/* One that is compiled into the library, or NULL. */
extern MacroPackage *package_embedded(const char *name);

extern void package_add_file(MacroPackage *package, const char *file, const char *text);

/* package may be NULL. */
extern const Macro *package_find(const MacroPackage *package, const char *name);
extern List *package_list(const MacroPackage *package);

#endif
