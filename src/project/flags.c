/* The flags in dbt_project.yml by which a project chooses between dbt's old and new behaviour. */
#include "postgres.h"

#include "project/project.h"

static const struct
{
	const char *name;
	bool is_default;
} behavior_flags[] = {
	[FLAG_BATCHED_CUSTOM_MICROBATCH] = {"require_batched_execution_for_custom_microbatch_strategy",
										true},
	[FLAG_JINJA_FILE_EXTENSIONS] = {"allow_jinja_file_extensions", false},
	[FLAG_LATEST_VERSION_POINTER] = {"latest_version_pointer_enabled_by_default", false},
	[FLAG_COMPARE_UNRENDERED] = {"state_modified_compare_more_unrendered_values", true},
	[FLAG_CUSTOM_REF_KEYWORDS] = {"support_custom_ref_kwargs", false},
	[FLAG_CORRECTED_ANALYSIS_FQNS] = {"require_corrected_analysis_fqns", false},
	[FLAG_EXPLICIT_PACKAGE_OVERRIDES] =
		{"require_explicit_package_overrides_for_builtin_materializations", true},
	[FLAG_GROUPED_WARNINGS] = {"enable_grouped_warn_error_parser_logs", false},
	[FLAG_NAMES_WITHOUT_SPACES] = {"require_resource_names_without_spaces", true},
	[FLAG_NESTED_CUMULATIVE_PARAMETERS] = {"require_nested_cumulative_type_params", true},
	[FLAG_SEMANTIC_NAMES_WITHOUT_SPACES] =
		{"require_source_and_semantic_model_names_without_spaces", false},
	[FLAG_REF_SEARCHES_OWN_PACKAGE] = {"require_ref_searches_node_package_before_root", false},
	[FLAG_SKIP_IF_START_FAILS] = {"skip_nodes_if_on_run_start_fails", true},
	[FLAG_SOURCE_FRESHNESS_HOOKS] = {"source_freshness_run_project_hooks", true},
	[FLAG_TEST_ARGUMENTS_PROPERTY] = {"require_generic_test_arguments_property", true},
	[FLAG_TEST_HEADERS] = {"require_sql_header_in_test_configs", false},
	[FLAG_UNIQUE_NAMES] = {"require_unique_project_resource_names", false},
	[FLAG_VALIDATE_MACRO_ARGUMENTS] = {"validate_macro_args", true},
	[FLAG_VALID_SCHEMA] = {"require_valid_schema_from_generate_schema_name", false},
};

bool
project_flag(const Project *project, BehaviorFlag flag)
{
	return dict_get_bool(dict_get(project->settings, "flags"), behavior_flags[flag].name,
						 behavior_flags[flag].is_default);
}
