/* The deprecations of dbt that the server or the client reports, by the names of dbt's events. */
#ifndef TRANSFORMER_BASE_DEPRECATIONS_H
#define TRANSFORMER_BASE_DEPRECATIONS_H

/* In warn_error_options, this name stands for all of them. */
#define ALL_DEPRECATIONS "Deprecations"

static const struct
{
	const char *event;
	const char *code;
} deprecations[] = {
	{"ArgumentsPropertyInGenericTestDeprecation", "D038"},
	{"CollectFreshnessReturnSignature", "D012"},
	{"ConfigDataPathDeprecation", "D004"},
	{"ConfigLogPathDeprecation", "D010"},
	{"ConfigSourcePathDeprecation", "D003"},
	{"ConfigTargetPathDeprecation", "D011"},
	{"CustomKeyInConfigDeprecation", "D026"},
	{"CustomOutputPathInSourceFreshnessDeprecation", "D029"},
	{"DuplicateNameDistinctNodeTypesDeprecation", "D040"},
	{"DuplicateYAMLKeysDeprecation", "D024"},
	{"EnvironmentVariableRenamed", "D009"},
	{"ExposureNameDeprecation", "D007"},
	{"GenerateSchemaNameNullValueDeprecation", "D044"},
	{"MFCumulativeTypeParamsDeprecation", "D019"},
	{"MissingArgumentsPropertyInGenericTestDeprecation", "D039"},
	{"ModelParamUsageDeprecation", "D032"},
	{"ModulesItertoolsUsageDeprecation", "D034"},
	{"PackageInstallPathDeprecation", "D002"},
	{"PackageMaterializationOverrideDeprecation", "D016"},
	{"PackageRedirectDeprecation", "D001"},
	{"ProjectFlagsMovedDeprecation", "D013"},
	{"PropertyMovedToConfigDeprecation", "D030"},
	{"ResourceNamesWithSpacesDeprecation", "D015"},
	{"SourceFreshnessProjectHooksNotRun", "D017"},
	{"WEOIncludeExcludeDeprecation", "D031"},
};

/* The event's code in dbt's log, or NULL if it is no deprecation. */
static inline const char *
deprecation_code(const char *event)
{
	for (size_t i = 0; i < lengthof(deprecations); i++)
		if (strcmp(deprecations[i].event, event) == 0)
			return deprecations[i].code;
	return NULL;
}

#endif
