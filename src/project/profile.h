/* The part of profiles.yml that holds no credentials. */
#ifndef TRANSFORMER_PROJECT_PROFILE_H
#define TRANSFORMER_PROJECT_PROFILE_H

#include "base/client.h"
#include "context/context.h"
#include "project/files.h"

/* The project's profile, with its templates unrendered. */
extern Value *profile_extract(const FileSet *set);

extern const char *profile_default_target(const Value *profile, const Invocation *invocation);

/* The value of DIALECT_VAR in dbt_project.yml, or NULL. */
extern Value *profile_dialect(const Value *profile, const Invocation *invocation);

extern List *profile_target_names(const Value *profile);
extern bool profile_has_target(const Value *profile, const char *target);

/* One setting of a target, rendered; or NULL. */
extern Value *profile_setting(const Value *profile, const char *target, const char *key,
							  const Invocation *invocation);

#endif
