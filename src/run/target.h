/* Choosing a target, and working out its settings from the call, the catalog and the profile. */
#ifndef TRANSFORMER_RUN_TARGET_H
#define TRANSFORMER_RUN_TARGET_H

#include "base/run_options.h"
#include "catalog/projects.h"

typedef struct TargetSettings
{
	Value *description;	 /* what templates see as "target" */
	const char *server;	 /* the foreign server that builds; NULL for this database */
	const char *dialect; /* that its SQL is translated from; NULL if none is declared */
	Value *session_properties;
	const char *timezone; /* these three are for that server, or NULL */
	const char *role;
	const char *search_path;
	Value *vars; /* the version's, the target's and the call's; the later win */
	Value *env;	 /* the target's and the call's */
	Value *sources;
	Value *flags; /* those in profiles.yml, or NULL */
} TargetSettings;

extern void target_define_settings(void);

extern const char *target_default_name(const StoredProject *stored, const RunOptions *options);

/* The target that the options name, which must exist, or else the default one. */
extern TargetKey target_find(const StoredProject *stored, const RunOptions *options);

extern TargetSettings target_settings(const StoredProject *stored, const TargetKey *key,
									  const RunOptions *options);

/*
 * Fails if the call and the target lack a variable that came with the
 * version but was not stored.
 */
extern void target_require_variables(const StoredProject *stored, const TargetKey *key,
									 const RunOptions *options);

#endif
