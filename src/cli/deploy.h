/* Sending the project's files to the server, as a stored version. */
#ifndef TRANSFORMER_CLI_DEPLOY_H
#define TRANSFORMER_CLI_DEPLOY_H

#include "cli/server.h"

/*
 * Connects, and commits the files as a version that later calls name. It
 * does not become current.
 */
extern Server *deploy_store(const Options *options);
extern void deploy_store_on(Server *server); /* if it is connected already */

/* Connects, and makes the files current in a transaction that the command must not commit. */
extern Server *deploy_on_trial(const Options *options);

/* The same for a server that is connected. Returns the number of nodes. */
extern const char *deploy_uncommitted(Server *server);

/* Fails if the stored version could not be deployed. */
extern void deploy_check(Server *server);

extern bool deploy_is_current(Server *server);

/* Says that the server's version has become current, and what a scheduled run of it needs. */
extern void deploy_report(Server *server);

#endif
