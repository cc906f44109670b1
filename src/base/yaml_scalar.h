/* What the plain scalars of YAML 1.1 mean. */
#ifndef TRANSFORMER_BASE_YAML_SCALAR_H
#define TRANSFORMER_BASE_YAML_SCALAR_H

#include "base/value.h"

/* None, a bool, a number, a date or a datetime; NULL if it is just text. */
extern Value *yaml_scalar_value(const char *text);

/* Whether text must be quoted to be read back as text. */
extern bool yaml_scalar_needs_quotes(const char *text);

#endif
