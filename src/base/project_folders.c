/* Where a project's settings say that each kind of file is. */
#include "postgres.h"

#include "base/project_folders.h"

List *
project_folders(const Value *settings, const char *key)
{
	const Value *folders = dict_get(settings, key);

	for (const FolderSetting *setting = folder_settings; setting->key != NULL; setting++)
	{
		if (strcmp(setting->key, key) != 0)
			continue;
		if (value_is_missing(folders) && setting->old_key != NULL)
			folders = dict_get(settings, setting->old_key);
		if (value_is_missing(folders))
			folders = value_string_or_none(setting->folder);
	}
	return value_strings(folders);
}
