/* dbt's warnings in the client, under warn_error and warn_error_options. */
#ifndef TRANSFORMER_CLI_WARNINGS_H
#define TRANSFORMER_CLI_WARNINGS_H

#include "cli/project.h"

/* Takes the policy from the options, or else from the project's flags, which may be NULL. */
extern void warnings_configure(const Options *options, const Node *flags);

/* Warns, fails or keeps silent. event is dbt's name for the warning. */
extern void warning_report(const char *event, const char *text);

/* The same, for the message "dbt deprecates SUBJECT". */
extern void warning_deprecate(const char *event, const char *subject, const char *hint);

/* For one to which the policy has been applied. As in dbt, only the first of each kind is shown. */
extern void warning_show_deprecation(const char *event, const char *text);

/* Says how many were not shown. */
extern void warnings_summarize(void);

#endif
