/* The settings of a node's config that C acts on. config.c has checked their shapes. */
#ifndef TRANSFORMER_PROJECT_NODE_CONFIG_H
#define TRANSFORMER_PROJECT_NODE_CONFIG_H

#include "base/value.h"

typedef struct NodeHook
{
	const char *sql;
	bool is_post_hook;
	bool in_transaction;
	const Value *dict; /* as templates see it */
} NodeHook;

/* A pointer is NULL, and a List NIL, where the setting is missing, null or empty. */
typedef struct NodeConfig
{
	const char *materialized;
	const char *schema;
	const char *group;
	const char *event_time;
	const Value *meta;
	int64 retries;

	const char *sql_header;
	List *pre_hooks; /* NodeHook */
	List *post_hooks;
	const Value *grants;
	const Value *indexes;
	const Value *full_refresh; /* a boolean, which overrides the run's option */
	const char *on_configuration_change;
	bool persists_relation_docs;
	bool persists_column_docs;
	bool has_contract;
	bool is_unlogged;
	bool is_published_untested;
	bool continues_on_error; /* its children run even if it fails */

	/* Incremental models, and the first also snapshots. */
	const Value *unique_key;
	const char *incremental_strategy;
	bool is_microbatch; /* set by the first pass, since it depends on macros and flags too */
	const Value *predicates;
	List *merge_update_columns;
	List *merge_exclude_columns;
	const char *delete_when;
	const char *on_schema_change;
	const char *batch_size;
	const char *begin;
	const Value *lookback;

	/* Seeds. */
	const char *delimiter;
	const Value *quote_columns; /* a boolean, which overrides the engine's default */
	const Value *column_types;

	/* Snapshots. */
	const char *strategy;
	const char *updated_at;
	const char *hard_deletes;
	const char *invalidate_hard_deletes;
	const char *valid_to_current;
	const Value *meta_column_names;

	/* Data tests. */
	bool only_warns;
	bool stores_failures;
	const char *store_failures_as;
	const char *limit;
	const char *fail_calc;
	const char *warn_if;
	const char *error_if;
} NodeConfig;

/* From a merged config, whose values it shares. */
extern NodeConfig node_config_read(const Value *config);

/* "pre-hook" or "post-hook". */
extern const char *node_hook_key(const NodeHook *hook);

/* Of a list, those inside the node's transaction, or the others. */
extern List *node_hooks_where(const List *hooks, bool in_transaction);

/* A new list of dicts, for a template. */
extern Value *node_hooks_to_value(const List *hooks);

#endif
