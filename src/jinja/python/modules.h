/* The classes of Python's modules, whose objects have no state. */
#ifndef TRANSFORMER_JINJA_PYTHON_MODULES_H
#define TRANSFORMER_JINJA_PYTHON_MODULES_H

#include "base/value.h"

extern const ValueClass re_module;
extern const ValueClass datetime_module;
extern const ValueClass pytz_module;
extern const ValueClass itertools_module;

#endif
