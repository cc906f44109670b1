/* Stored projects, who may use them, and the settings of their targets. */
#ifndef TRANSFORMER_CATALOG_PROJECTS_H
#define TRANSFORMER_CATALOG_PROJECTS_H

#include "base/value.h"
#include "catalog/relations.h"

typedef enum ProjectAccess
{
	PROJECT_WATCH, /* its history alone: also for the roles that were granted that */
	PROJECT_READ,  /* for roles with the owner's privileges */
	PROJECT_OWN,   /* for the owner alone, since its code may run or be replaced */
	PROJECT_CREATE /* as PROJECT_OWN, but a missing project is created for the caller */
} ProjectAccess;

typedef struct StoredProject
{
	int32 id;
	const char *name;
	Value *profile;
	Value *files; /* after catalog_read_files() */
} StoredProject;

/* PROJECT_CREATE also locks the project against other changes. */
extern StoredProject *catalog_open_project(const char *name, ProjectAccess access);

/* Reads the files, and the profile that was loaded with them. */
extern void catalog_read_files(StoredProject *project);
extern void catalog_write_files(const StoredProject *project, int node_count);
extern void catalog_drop_project(const StoredProject *project);

/* Gives a role PROJECT_WATCH, or takes that away. */
extern void catalog_set_reader(const StoredProject *project, Oid role, bool may_watch);

/*
 * The target's schema, threads, vars, env, sources and server; NULL if it has no settings.
 * The secrets among them are masked for the rest of the command.
 */
extern Value *catalog_read_settings(const TargetKey *key);

/* Changes the settings that are given. An empty one is removed. */
extern void catalog_write_settings(const TargetKey *key, const Value *settings);

/* Gives a target's settings to another that has none. */
extern void catalog_move_settings(const TargetKey *key, const char *new_target);

#endif
