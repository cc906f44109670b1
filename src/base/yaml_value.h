/* YAML 1.1 into values and back, as PyYAML's safe loader and dumper do it. */
#ifndef TRANSFORMER_BASE_YAML_VALUE_H
#define TRANSFORMER_BASE_YAML_VALUE_H

#include "base/value.h"

/* The lines that the parts of one document start on. */
typedef struct YamlLines YamlLines;

/* An empty document is None, and an alias a copy. file names it in messages; lines may be NULL. */
extern Value *yaml_read(const char *text, const char *file, YamlLines **lines);

/*
 * For a template, which gets what PyYAML gives: an alias is the anchored value itself, so it may be
 * recursive, and make_bytes gives the value of !!binary.
 */
typedef Value *(*BytesMaker)(const char *bytes, int length);
extern Value *yaml_read_shared(const char *text, const char *file, BytesMaker make_bytes);

/* The line of a string, list or dict that yaml_read() made, or 0. */
extern int yaml_line(const YamlLines *lines, const Value *value);

/* The keys that a mapping gave again, as string Values with lines. The last value won. */
extern List *yaml_repeated_keys(const YamlLines *lines);

extern char *yaml_write(const Value *value, bool sort_keys);

/* For ereport(): names a tab on that line of the text, or a misplaced no-break space on any. */
extern int errhint_yaml_space(const char *text, int line);

#endif
