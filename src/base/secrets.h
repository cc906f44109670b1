/* The secrets of the current command, and hiding them in what it stores and shows. */
#ifndef TRANSFORMER_BASE_SECRETS_H
#define TRANSFORMER_BASE_SECRETS_H

#include "base/value.h"

/* Notes each string and number under a key that starts with DBT_ENV_SECRET, at any depth. */
extern void secrets_collect(const Value *value);
extern void secrets_forget(void);
extern bool secrets_exist(void);

/* These return their argument itself if it holds no secret. It may be NULL. */
extern const char *secrets_mask(const char *text);
extern const char *secrets_mask_json(const char *text);

/* Masks the strings in a value, and the numbers that are a secret. The result may share parts. */
extern Value *secrets_mask_value(Value *value);

#endif
