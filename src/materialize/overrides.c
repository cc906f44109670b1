/* The project's own versions of the macros that dbt's materializations call. */
#include "postgres.h"

#include "materialize/job.h"

const Macro *
job_find_override(const Job *job, const char *const *names)
{
	MacroSet *macros = job->build->project->macros;
	ListCell *cell;

	for (; *names != NULL; names++)
	{
		List *spellings = macro_override_names(macros, *names);

		foreach (cell, spellings)
		{
			const Macro *macro = macro_find(macros, job->node->package, lfirst(cell));

			if (macro != NULL && !macro->is_builtin)
				return macro;
		}
	}
	return NULL;
}

void
job_warn_of_override(const Job *job, const char *const *names)
{
	const Macro *macro = job_find_override(job, names);

	if (macro != NULL)
		ereport(WARNING, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("macro \"%s\" (%s) is not used by the built-in materializations",
					   macro->name, macro->file),
				errhint("Use a hook, or define a materialization that calls the macro."));
}
