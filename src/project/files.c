/* Which of a folder's files make up a project. */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/bounds.h"
#include "base/report.h"
#include "base/utf8.h"
#include "base/yaml_value.h"
#include "project/files.h"

FileSet *
file_set_create(void)
{
	FileSet *set = palloc0(sizeof(FileSet));

	set->files = value_dict();
	set->layouts = value_dict();
	return set;
}

bool
path_leads_outside(const char *path)
{
	return is_absolute_path(path) || path_contains_parent_reference(path);
}

void
refuse_outside_path(const char *path)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("path \"%s\" is not inside the project's folder", path),
			errhint("The root project may name a folder beside it by a relative path without a "
					"template, if the client or transformer_load_files() brings the files."));
}

char *
project_clean_path(const char *path)
{
	char *clean = pstrdup(path);

	canonicalize_path(clean);
	return strcmp(clean, ".") == 0 ? "" : clean;
}

static char *
inside_path(const char *path)
{
	char *clean = project_clean_path(path);

	if (path_leads_outside(clean))
		refuse_outside_path(path);
	return clean;
}

/* What follows folder in path, or NULL if path is not in it. */
static const char *
path_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	if (strncmp(path, folder, length) != 0 ||
		(length > 0 && path[length] != '/' && path[length] != '\0'))
		return NULL;
	path += length + (length > 0 && path[length] == '/');
	return path_leads_outside(path) ? NULL : path;
}

/* A pair of the folder and its own extension. */
static Value *
fixed_folder(const char *written, const char *extension, bool may_be_outside)
{
	char *folder = cut_at_template(pstrdup(written));

	may_be_outside &= strcmp(folder, written) == 0;
	return value_pair(
		value_string(may_be_outside ? project_clean_path(folder) : inside_path(folder)),
		value_string_or_none(extension));
}

static Value *
read_layout(const char *path, const char *text, bool may_reach_outside)
{
	Value *settings = yaml_read(text, path, NULL);
	const char *packages = dict_get_str(settings, "packages-install-path");
	Value *layout = value_dict();
	Value *folders = value_list();
	ErrorPlace place;
	ListCell *cell;

	error_place_push(&place, NULL, NULL, path, 0);
	for (const FolderSetting *setting = folder_settings; setting->key != NULL; setting++)
		foreach (cell, project_folders(settings, setting->key))
			value_append(folders,
						 fixed_folder(lfirst(cell), setting->extension, may_reach_outside));
	if (packages != NULL && strchr(packages, '{') != NULL)
	{
		value_append(folders, fixed_folder(packages, NULL, false));
		packages = NULL;
	}
	dict_set(layout, "folders", folders);
	dict_set_str(layout, "packages",
				 inside_path(packages != NULL ? packages : USUAL_PACKAGES_FOLDER));
	error_place_pop(&place);
	return layout;
}

static bool
package_wants(const Value *layout, const char *path, bool is_folder)
{
	const Value *folders = dict_get(layout, "folders");
	const char *slash = last_dir_separator(path);
	const char *name = slash != NULL ? slash + 1 : path;

	if (!is_folder && is_top_file(path))
		return true;
	for (int i = 0; folders != NULL && i < folders->list.count; i++)
	{
		Value **pair = folders->list.items[i]->list.items;
		const char *folder = value_str(pair[0]);

		if (is_folder && path_within(folder, path) != NULL)
			return true;
		if (path_within(path, folder) != NULL &&
			(is_folder
				 ? !is_hidden_name(name)
				 : is_source_file(name, value_is_missing(pair[1]) ? NULL : value_str(pair[1]))))
			return true;
	}
	return false;
}

bool
file_set_wants(const FileSet *set, const char *path, bool is_folder)
{
	const Value *root = dict_get(set->layouts, "");
	const char *packages = dict_get_str(root, "packages");
	const char *installed = packages != NULL ? path_within(path, packages) : NULL;
	const char *slash = installed != NULL ? strchr(installed, '/') : NULL;

	if (slash != NULL)
		return package_wants(dict_get(set->layouts, pnstrdup(path, slash - path)), slash + 1,
							 is_folder);
	if (is_folder && packages != NULL && (installed != NULL || path_within(packages, path) != NULL))
		return true;
	return package_wants(root, path, is_folder) || (!is_folder && strcmp(path, PROFILES_FILE) == 0);
}

static void
check_text(const char *path, const char *bytes, int length)
{
	int valid = pg_encoding_verifymbstr(PG_UTF8, bytes, length);
	int line = 1;

	if (valid == length)
		return;
	for (int i = 0; i < valid; i++)
		line += bytes[i] == '\n';
	ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
			errmsg("file \"%s\" is not UTF-8 text", path),
			errdetail("Line %d has the byte 0x%02x.", line, (unsigned char) bytes[valid]),
			errhint("Save the file with the encoding UTF-8."));
}

static void
check_size(const FileSet *set, const char *path, int length)
{
	if (length > LIMIT_FILE_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("file \"%s\" is larger than %d MB", path, LIMIT_FILE_BYTES / MEGABYTE));
	if (set->bytes + length > LIMIT_PROJECT_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the project is larger than %d MB", LIMIT_PROJECT_BYTES / MEGABYTE));
	if (dict_count(set->files) >= LIMIT_PROJECT_FILES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the project has more than %d files", LIMIT_PROJECT_FILES));
}

static bool
is_project_file(const char *path)
{
	return strcmp(path, PROJECT_FILE) == 0 || pg_str_endswith(path, "/" PROJECT_FILE);
}

void
file_set_add(FileSet *set, const char *path, const char *bytes, int length)
{
	int mark = utf8_byte_order_mark(bytes, length);
	Value *text;

	check_size(set, path, length);
	check_text(path, bytes, length);
	text = value_string_n(bytes + mark, length - mark);
	set->bytes += length;

	if (strcmp(path, PROFILES_FILE) == 0)
	{
		set->profiles = value_str(text);
		return;
	}
	dict_set(set->files, path, text);
	if (is_project_file(path))
	{
		char *folder = pstrdup(path);

		get_parent_directory(folder);
		dict_set(set->layouts, folder,
				 read_layout(path, value_str(text), set->may_reach_outside && folder[0] == '\0'));
	}
}

/* The file holds secrets, so it is never stored. */
void
file_set_pass_over(const char *path)
{
	if (strcmp(path, ENVIRONMENT_FILE) == 0)
		ereport(WARNING, errmsg("file \"%s\" is read only by the command-line client", path),
				errhint("Give its variables in the argument \"env\"."));
}

static void
add_if_wanted(FileSet *set, const char *path, const Value *text)
{
	CHECK_FOR_INTERRUPTS();
	if (!file_set_wants(set, path, false))
	{
		file_set_pass_over(inside_path(path));
		return;
	}
	if (!value_is(text, VALUE_STRING))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the content of file \"%s\" must be a JSON string", path));
	file_set_add(set, path, value_str(text), text->string.length);
}

FileSet *
file_set_from_dict(const Value *files)
{
	FileSet *set = file_set_create();
	Value *by_path = value_dict();

	set->may_reach_outside = true;
	for (int i = 0; i < dict_count(files); i++)
		dict_set(by_path, project_clean_path(value_str(dict_key_at(files, i))),
				 dict_value_at(files, i));
	if (dict_get(by_path, PROJECT_FILE) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("the files do not include \"%s\"", PROJECT_FILE),
				errhint("Give paths from the project's folder, such as \"models/orders.sql\"."));

	/* Each dbt_project.yml says which files count, so the root's is added first, then packages'. */
	add_if_wanted(set, PROJECT_FILE, dict_get(by_path, PROJECT_FILE));
	for (int pass = 0; pass < 2; pass++)
		for (int i = 0; i < dict_count(by_path); i++)
		{
			const char *path = value_str(dict_key_at(by_path, i));

			if (is_project_file(path) == (pass == 0) && strcmp(path, PROJECT_FILE) != 0)
				add_if_wanted(set, path, dict_value_at(by_path, i));
		}
	return set;
}
