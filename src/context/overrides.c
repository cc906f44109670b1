/*
 * The one table of dbt's macros whose work is done in C unless a project replaces them.
 *
 * If a project replaces any macro of a row, the row's first macro runs instead of the C, with dbt's
 * arguments. A macro that no row has needs none: either C always calls it, as it does
 * snapshot_get_time, or only templates do. docs/overrides.md describes each row for users.
 */
#include "postgres.h"

#include "context/overrides.h"

#define MOST_MACROS 8

static const char *const overridable_macros[OVERRIDE_COUNT][MOST_MACROS + 1] = {
	[OVERRIDE_CREATE_TABLE] = {"get_create_table_as_sql", "create_table_as"},
	[OVERRIDE_CREATE_VIEW] = {"get_create_view_as_sql", "create_view_as"},
	[OVERRIDE_CREATE_MATERIALIZED_VIEW] = {"get_create_materialized_view_as_sql"},
	[OVERRIDE_REFRESH] = {"refresh_materialized_view"},
	[OVERRIDE_INDEXES] = {"create_indexes", "get_create_index_sql"},
	[OVERRIDE_GRANTS] = {"apply_grants", "get_grant_sql", "get_revoke_sql", "get_show_grant_sql",
						 "get_dcl_statement_list", "call_dcl_statements"},
	[OVERRIDE_DOCS] = {"persist_docs", "alter_relation_comment", "alter_column_comment"},

	/* Under a contract, these are reached through the macros that create a table or a view. */
	[OVERRIDE_CONTRACT] = {"get_assert_columns_equivalent", "assert_columns_equivalent",
						   "get_table_columns_and_constraints", "table_columns_and_constraints",
						   "get_select_subquery"},

	[OVERRIDE_APPEND] = {"get_incremental_append_sql", "get_insert_into_sql"},
	[OVERRIDE_DELETE_INSERT] = {"get_incremental_delete_insert_sql", "get_delete_insert_merge_sql"},
	[OVERRIDE_MERGE] = {"get_incremental_merge_sql", "get_merge_sql", "get_merge_update_columns",
						"equals"},
	[OVERRIDE_KEY_EQUALITY] = {"equals"},
	[OVERRIDE_SCHEMA_CHANGE] = {"_process_schema_changes", "process_schema_changes",
								"incremental_validate_on_schema_change", "check_for_schema_changes",
								"sync_column_schemas", "diff_columns", "diff_column_data_types",
								"get_columns_in_relation"},
	[OVERRIDE_ALTER_COLUMNS] = {"_alter_columns", "alter_relation_add_remove_columns",
								"alter_column_type", "create_columns"},

	[OVERRIDE_LOAD_SEED] = {"_load_seed", "create_csv_table", "reset_csv_table", "load_csv_rows",
							"get_binding_char", "get_seed_column_quoted_csv"},
	[OVERRIDE_RESET_SEED] = {"reset_csv_table"},
	[OVERRIDE_CREATE_SNAPSHOT] = {"build_snapshot_table"},
	[OVERRIDE_UPDATE_SNAPSHOT] = {"build_snapshot_staging_table", "snapshot_staging_table",
								  "snapshot_merge_sql", "post_snapshot"},

	/* Behind the adapter's methods: adapter.c */
	[OVERRIDE_GET_COLUMNS] = {"get_columns_in_relation"},
	[OVERRIDE_LIST_RELATIONS] = {"list_relations_without_caching"},
	[OVERRIDE_LIST_SCHEMAS] = {"list_schemas"},
	[OVERRIDE_CHECK_SCHEMA] = {"check_schema_exists"},
	[OVERRIDE_CREATE_SCHEMA] = {"_create_absent_schema", "create_schema"},
	[OVERRIDE_DROP_RELATION] = {"drop_relation"},
	[OVERRIDE_RENAME_RELATION] = {"rename_relation"},

	/* For catalog.json: artifact/catalog_macro.c */
	[OVERRIDE_CATALOG] = {"_catalog_entries", "get_catalog", "get_catalog_relations"},

	[OVERRIDE_FIXTURE] = {"get_fixture_sql", "format_row", "get_columns_for_unit_tests",
						  "validate_fixture_rows"},
	[OVERRIDE_EXPECTED] = {"_expected_sql", "get_expected_sql", "format_row"},
	[OVERRIDE_UNIT_TEST] = {"get_unit_test_sql"},
};

const Macro *
override_find(MacroSet *macros, const char *node_package, Override override)
{
	for (const char *const *name = overridable_macros[override]; *name != NULL; name++)
	{
		const Macro *macro = macro_find_replacement(macros, node_package, *name);

		if (macro != NULL)
			return macro;
	}
	return NULL;
}

const char *
override_entry(Override override)
{
	return overridable_macros[override][0];
}
