/* warn_error and warn_error_options: which of dbt's warnings are errors, and which are silent. */
#ifndef TRANSFORMER_CONTEXT_WARNINGS_H
#define TRANSFORMER_CONTEXT_WARNINGS_H

#include "context/context.h"

/* The lists have the names of dbt's events. */
typedef struct WarningPolicy
{
	bool is_read; /* false during a quiet parse, whose deprecations another has shown */
	bool fails_on_all;
	List *errors;
	List *warnings;
	List *silenced;
} WarningPolicy;

extern void warnings_define_settings(void);

/* From the invocation's options, or else from the project's flags. The level is a Parser's. */
extern void warning_policy_read(const Invocation *invocation, const Value *flags,
								int refusal_level);

/*
 * The level at which to report what dbt calls event. usual applies if the policy does not name it.
 * A warning that dbt lacks is reported without asking, so that what passes there passes here.
 */
extern int warning_level(const Invocation *invocation, const char *event, int usual);

/* The same for what dbt warns of and we do not: ERROR, or silence. */
extern int warning_level_if_asked(const Invocation *invocation, const char *event);

/* Reports that "dbt deprecates SUBJECT", as the policy and transformer.show_deprecations say. */
extern void warn_of_deprecation(const Invocation *invocation, const char *event,
								const char *subject, const char *hint);

#endif
