/* The artifacts of an earlier command, which --state and --defer-state name. */
#ifndef TRANSFORMER_CLI_STATE_H
#define TRANSFORMER_CLI_STATE_H

#include "cli/project.h"

/* A copy of the options that has what the server needs of those folders. */
extern const Options *state_read_folders(const Options *given, const LocalProject *project);

/*
 * The run_results.json in the state's folder, or else in the target
 * folder; NULL if there is none.
 */
extern const Node *state_run_results(const Options *options, const LocalProject *project);

#endif
