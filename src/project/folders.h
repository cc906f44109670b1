/* The keys of dbt_project.yml that say where a project's files are. */
#ifndef TRANSFORMER_PROJECT_FOLDERS_H
#define TRANSFORMER_PROJECT_FOLDERS_H

typedef struct FolderSetting
{
	const char *key;
	const char *old_key;
	const char *folder; /* if neither is given */
} FolderSetting;

static const FolderSetting folder_settings[] = {
	{"model-paths", "source-paths", "models"}, {"seed-paths", "data-paths", "seeds"},
	{"snapshot-paths", NULL, "snapshots"},	   {"analysis-paths", NULL, "analyses"},
	{"macro-paths", NULL, "macros"},		   {"test-paths", NULL, "tests"},
	{"function-paths", NULL, "functions"},
};

#endif
