/* How a project, or one of its nodes, adapts the standard. */
#ifndef TRANSFORMER_STANDARD_SETTINGS_H
#define TRANSFORMER_STANDARD_SETTINGS_H

#include "project/project.h"

/* The key under the project's vars, and under a node's meta. */
#define SETTINGS_KEY "transformer_standard"

/* In the order that data flows through them. */
typedef enum LayerRank
{
	LAYER_RAW,
	LAYER_STG,
	LAYER_BASE,
	LAYER_INT,
	LAYER_MART,
	LAYER_COUNT
} LayerRank;

/* Lists of strings, any of which will do. An empty list asks for nothing. */
typedef struct Layer
{
	LayerRank rank;
	const char *key;
	List *folders;
	List *names; /* patterns */
	List *tags;
	List *materializations;
} Layer;

typedef struct Settings
{
	const Layer *layers[LAYER_COUNT]; /* NULL for one that the project does without */
	bool is_enforced;
	bool requires_full_refresh_ok;

	/* A node may have its own of these. */
	const Value *severities; /* by rule */
	int64 window_days;
	const char *filter_column;

	/* And only a node has these. */
	const Layer *layer; /* or NULL */
	List *business_key;
} Settings;

/* Both fail on a setting that is unknown or of the wrong kind. */
extern const Settings *settings_of_project(const Project *project);
extern const Settings *settings_of_node(const Settings *project_settings, const ProjectNode *node);

/* "error", "warn", or NULL if the rule is off. */
extern const char *settings_severity(const Settings *settings, const char *rule,
									 const char *by_default);

/* The position of the first that fits the node, or -1. */
extern int layer_match_folder(const Layer *layer, const ProjectNode *node);
extern int layer_match_name(const Layer *layer, const ProjectNode *node);
extern int layer_match_tag(const Layer *layer, const ProjectNode *node);

/* The position of a string in a list of them, or -1. */
extern int texts_find(const List *texts, const char *text);

/* The strings in quotes, with "or" between them. */
extern const char *texts_alternatives(const List *texts);

#endif
