/* Bounds on users' input, far above what real projects need. */
#ifndef TRANSFORMER_BASE_BOUNDS_H
#define TRANSFORMER_BASE_BOUNDS_H

#define MEGABYTE (1024 * 1024)

#define LIMIT_FILE_BYTES (64 * MEGABYTE)
#define LIMIT_PROJECT_BYTES (256 * MEGABYTE)
#define LIMIT_PROJECT_FILES 100000

/* How deep YAML, JSON and values may be nested. */
#define LIMIT_NESTING_DEPTH 200
#define LIMIT_YAML_ALIAS_NODES 1000000

#define LIMIT_TEMPLATE_DEPTH 150
#define LIMIT_CALL_DEPTH 200
#define LIMIT_RANGE_LENGTH 100000
#define LIMIT_COLLECTION_LENGTH 10000000
#define LIMIT_STRING_BYTES (64 * MEGABYTE)
#define LIMIT_RENDER_BYTES (512 * MEGABYTE)

/* The most that one memory context may hold, such as that of a parsed project. */
#define LIMIT_COMMAND_BYTES (2048 * (Size) MEGABYTE)

#endif
