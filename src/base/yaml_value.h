/* YAML 1.1 into values and back, as PyYAML's safe loader and dumper do it. */
#ifndef TRANSFORMER_BASE_YAML_VALUE_H
#define TRANSFORMER_BASE_YAML_VALUE_H

#include "base/value.h"

/* The lines that the parts of one document start on. */
typedef struct YamlLines YamlLines;

/*
 * An empty document is None. file names it in messages. lines may be NULL, which
 * also silences the warning about a repeated key.
 */
extern Value *yaml_read(const char *text, const char *file, YamlLines **lines);

/* The line of a string, list or dict that yaml_read() made, or 0. */
extern int yaml_line(const YamlLines *lines, const Value *value);

extern char *yaml_write(const Value *value, bool sort_keys);

#endif
