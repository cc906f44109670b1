/* The stored versions of a project, and which of them is current. */
#ifndef TRANSFORMER_CATALOG_VERSIONS_H
#define TRANSFORMER_CATALOG_VERSIONS_H

#include "base/value.h"

/* Of a stored version only the last two members ever change, when it is deployed. */
typedef struct ProjectVersion
{
	int32 number; /* from 1; 0 stands for none */
	Value *profile;
	Value *files; /* path to text; see versions_read_files() */

	const char *target; /* the only one that the next three apply to, or NULL */
	Value *vars;
	Value *required_vars; /* names whose values were given but not stored: a run must have them */
	Value *required_env;

	bool was_deployed;
	int32 replaced; /* the version that was current before it */
} ProjectVersion;

extern void versions_define_settings(void);

/* NULL if the project does not have that version, or no longer has it. */
extern ProjectVersion *versions_read(int32 project_id, int32 number);

/* Reads the files, and keeps the version from being deleted until the transaction ends. */
extern void versions_read_files(int32 project_id, ProjectVersion *version);

/* For a list of SHA-256 digests, a dict of the contents that any version has, by digest. */
extern Value *versions_find_contents(int32 project_id, const Value *digests);

/* Sets the version's number: that of an equal one if it is stored, else a new one. */
extern void versions_store(int32 project_id, ProjectVersion *version, const char *git_commit);

/* Keeps others from storing or switching versions until the commit. Returns the current one. */
extern int32 versions_lock(int32 project_id);

/* Under that lock, these make a version current. A rollback does not count as a deployment. */
extern void versions_deploy(int32 project_id, int32 number, int node_count);
extern void versions_roll_back(int32 project_id, int32 number);

#endif
