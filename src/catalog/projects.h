/* Stored projects, who may use them, and the settings of their targets. */
#ifndef TRANSFORMER_CATALOG_PROJECTS_H
#define TRANSFORMER_CATALOG_PROJECTS_H

#include "base/value.h"
#include "catalog/relations.h"
#include "catalog/versions.h"

typedef enum ProjectAccess
{
	PROJECT_WATCH,	 /* its history and state alone: also for the roles that were granted that */
	PROJECT_READ,	 /* for roles with the owner's privileges */
	PROJECT_OWN,	 /* for the owner alone, since its code may run or be replaced */
	PROJECT_IMAGINE, /* as PROJECT_OWN, but a missing project is taken as one with nothing stored */
	PROJECT_CREATE	 /* as PROJECT_OWN, but a missing project is created for the caller */
} ProjectAccess;

typedef struct StoredProject
{
	int32 id;
	const char *name;
	bool is_callers;
	int32 current_version;	 /* 0 if it has none */
	ProjectVersion *version; /* the one that the command is about; all zeros if there is none */
} StoredProject;

/* The version is the current one, without its files. */
extern StoredProject *catalog_open_project(const char *name, ProjectAccess access);

/*
 * Chooses the version with that number, or the current one if number is
 * NULL, and reads its files.
 */
extern void catalog_read_version(StoredProject *project, const int64 *number);

extern const char *catalog_project_name(int32 project_id);
extern void catalog_drop_project(const StoredProject *project);

/* Gives a role PROJECT_WATCH, or takes that away. */
extern void catalog_set_reader(const StoredProject *project, Oid role, bool may_watch);

/*
 * The target's schema, threads, vars, env, sources, server and dialect; NULL if it has no settings.
 * The secrets among them are masked for the rest of the command.
 */
extern Value *catalog_read_settings(const TargetKey *key);

/* Whether a target of anyone's project builds on that foreign server. */
extern bool catalog_server_has_targets(const char *server);

/* Changes the settings that are given. An empty one is removed. */
extern void catalog_write_settings(const TargetKey *key, const Value *settings);

/* Gives a target's settings to another that has none. */
extern void catalog_move_settings(const TargetKey *key, const char *new_target);

#endif
