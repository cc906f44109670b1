/* Running a project's code as the caller, with the caller's settings and nothing more. */
#ifndef TRANSFORMER_RUN_CALLER_H
#define TRANSFORMER_RUN_CALLER_H

#include "base/value.h"

/* Defines transformer.workers_in_block; for _PG_init(). */
extern void caller_define_settings(void);

/* Why workers could not do the caller's work, as the end of a sentence; or NULL. */
extern const char *caller_obstacle_to_workers(void);

/* Ends the session soon after its client is gone, for the rest of the transaction. */
extern void caller_watch_connection(void);

typedef struct CallerScope
{
	Oid role;
	int security;
	int nest_level;
} CallerScope;

/*
 * Call these around a project's code in the caller's session. The code cannot go back to a role
 * that the caller left, and its settings are undone afterwards, also by an abort.
 */
extern void caller_enter(CallerScope *scope);
extern void caller_leave(const CallerScope *scope);

/* The settings that the caller has changed, for caller_become(). */
extern Value *caller_settings(void);

/* Gives a worker the caller's role and settings, for the rest of its life. */
extern void caller_become(Oid role, const Value *settings);

#endif
