/* Showing a run as its events arrive from the server. */
#ifndef TRANSFORMER_CLI_REPORT_H
#define TRANSFORMER_CLI_REPORT_H

#include "cli/server.h"

/* Asks the server for the events of the next run, and shows each as it comes. */
extern void report_start(Server *server);

/* Once the run has ended: explains the nodes that failed or warned. */
extern void report_finish(Server *server);

#endif
