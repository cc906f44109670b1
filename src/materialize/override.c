/* Notices when a project replaces a macro of dbt's whose work is done in C here. */
#include "postgres.h"

#include "materialize/override.h"

const Macro *
override_find(const Job *job, const char *const *names)
{
	MacroSet *macros = job->build->project->macros;
	const char *prefixes[] = {"", psprintf("%s__", job->engine->methods->type), "default__"};

	for (; *names != NULL; names++)
	{
		for (int i = 0; i < lengthof(prefixes); i++)
		{
			const Macro *macro =
				macro_find(macros, job->node->package, psprintf("%s%s", prefixes[i], *names));

			if (macro != NULL && !macro->is_builtin)
				return macro;
		}
	}
	return NULL;
}

void
override_warn_if_unused(const Job *job, const char *const *names)
{
	const Macro *macro = override_find(job, names);

	if (macro != NULL)
		ereport(WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("macro %s is not called to build %s \"%s\"", macro->name,
					   resource_type_name(job->node->type), job->node->name),
				errdetail("It is in %s, and replaces a step that is built in.", macro->file));
}
