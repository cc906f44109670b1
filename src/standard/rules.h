/* The standard's rules, and what each is given to judge. */
#ifndef TRANSFORMER_STANDARD_RULES_H
#define TRANSFORMER_STANDARD_RULES_H

#include "nodes/parsenodes.h"

#include "standard/settings.h"

/* One node, or the project as a whole. */
typedef struct Subject
{
	const Project *project;
	const ProjectNode *node; /* NULL for the project */
	const Settings *settings;
	const Layer *layer; /* or NULL */

	const struct Check *check;
	const char *rule; /* the one being applied */
	const char *severity;
	SelectStmt *queries[2]; /* by is_incremental(), once they are parsed */
	const char *obstacle;	/* why its SQL or its table could not be read */
} Subject;

extern List *rule_names(void);

extern void report_breach(Subject *subject, const char *remedy, const char *format, ...)
	pg_attribute_printf(3, 4);

/* The layer of another node, or NULL. */
extern const Layer *subject_layer_of(const Subject *subject, const ProjectNode *node);

extern bool subject_is_in(const Subject *subject, LayerRank rank);
extern bool subject_is_incremental(const Subject *subject);

/* The model's query while is_incremental() has that value. */
extern SelectStmt *subject_query(Subject *subject, bool is_incremental);

/* The project's layout: rules_layout.c */
extern void rule_layer_order(Subject *subject);
extern void rule_source_access(Subject *subject);
extern void rule_exposure(Subject *subject);
extern void rule_folder(Subject *subject);
extern void rule_name(Subject *subject);
extern void rule_layer_tag(Subject *subject);

/* Configs and tests: rules_config.c */
extern void rule_vars(Subject *subject);
extern void rule_materialization(Subject *subject);
extern void rule_incremental_facts(Subject *subject);
extern void rule_merge_key(Subject *subject);
extern void rule_mandatory_tests(Subject *subject);
extern void rule_recommended_tests(Subject *subject);

/* Sources' tables: rules_raw.c */
extern void rule_raw_columns(Subject *subject);
extern void rule_raw_partitioning(Subject *subject);
extern void rule_append_only(Subject *subject);

/* Models' SQL: rules_sql.c */
extern void rule_partition_filter(Subject *subject);
extern void rule_window(Subject *subject);
extern void rule_row_number(Subject *subject);
extern void rule_business_logic(Subject *subject);

#endif
