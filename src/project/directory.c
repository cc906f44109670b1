/* Reading a project from the server's disk. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/pg_authid.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/acl.h"

#include "base/bounds.h"
#include "base/words.h"
#include "project/files.h"

typedef struct Walk
{
	const char *root; /* with its links resolved */
	FileSet *set;
	List *open_folders; /* resolved paths being read, to detect a loop of links */
} Walk;

/* errcode_for_file_access() takes a path that is too long, or that loops, for an internal error. */
static int
errcode_for_path(int error)
{
	if (error == ENAMETOOLONG || error == ELOOP)
		return errcode(error == ELOOP ? ERRCODE_INVALID_RECURSION : ERRCODE_NAME_TOO_LONG);
	return errcode_for_file_access();
}

static char *
resolve_links(const char *path)
{
	char resolved[PATH_MAX];
	int error = realpath(path, resolved) == NULL ? errno : 0;

	if (error != 0)
		ereport(ERROR, errcode_for_path(error), errmsg("could not open \"%s\": %m", path),
				errhint("The path is read by the database server, as its operating system user."
						" transformer_load_files() takes the files from a client."));
	return pstrdup(resolved);
}

static char *
resolve_inside(const Walk *walk, const char *path)
{
	char *resolved = resolve_links(psprintf("%s/%s", walk->root, path));

	if (!path_is_prefix_of_path(walk->root, resolved))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("\"%s\" is a link to outside the project's folder", path),
				errhint("Replace the link with a copy."));
	return resolved;
}

static void
read_file(Walk *walk, const char *path)
{
	int file = OpenTransientFile(resolve_inside(walk, path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;
	char *bytes;
	ssize_t length;

	if (file < 0 || fstat(file, &status) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\": %m", path));
	if (!S_ISREG(status.st_mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a regular file", path));

	/* Of an oversized file, read just enough for file_set_add() to refuse it. */
	length = Min(status.st_size, LIMIT_FILE_BYTES + 1);
	bytes = palloc(length);
	errno = EIO;
	if (read(file, bytes, length) != length)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read file \"%s\": %m", path));
	CloseTransientFile(file);
	file_set_add(walk->set, path, bytes, (int) length);
	pfree(bytes);
}

/* The paths in a folder, with dbt_project.yml first since it says which others matter. */
static List *
list_folder(const char *resolved, const char *path)
{
	DIR *folder = AllocateDir(resolved);
	struct dirent *entry;
	List *paths = NIL;

	while ((entry = ReadDir(folder, resolved)) != NULL)
	{
		char *child = psprintf("%s%s%s", path, path[0] != '\0' ? "/" : "", entry->d_name);

		CHECK_FOR_INTERRUPTS();
		if (strcmp(entry->d_name, PROJECT_FILE) == 0)
			paths = lcons(child, paths);
		else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			paths = lappend(paths, child);
	}
	FreeDir(folder);
	return paths;
}

static void
read_folder(Walk *walk, const char *path)
{
	char *resolved = resolve_inside(walk, path);
	ListCell *cell;

	check_stack_depth();
	if (names_contain(walk->open_folders, resolved))
		ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
				errmsg("\"%s\" is a link to a folder that contains it", path));
	walk->open_folders = lappend(walk->open_folders, resolved);

	foreach (cell, list_folder(resolved, path))
	{
		const char *child = lfirst(cell);
		struct stat status;
		bool is_folder =
			stat(psprintf("%s/%s", walk->root, child), &status) == 0 && S_ISDIR(status.st_mode);

		CHECK_FOR_INTERRUPTS();
		if (!file_set_wants(walk->set, child, is_folder))
		{
			if (!is_folder)
				file_set_pass_over(child);
			continue;
		}
		if (!pg_verifymbstr(child, (int) strlen(child), true))
			ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
					errmsg("a name in folder \"%s\" is not UTF-8 text", path));
		if (is_folder)
			read_folder(walk, child);
		else
			read_file(walk, child);
	}
	walk->open_folders = list_delete_last(walk->open_folders);
}

FileSet *
file_set_from_directory(const char *path)
{
	Walk walk = {.set = file_set_create()};

	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read a project from the server's disk"),
				errdetail("Only roles with privileges of pg_read_server_files may."),
				errhint("Use transformer_load_files()."));
	walk.root = resolve_links(path);
	read_folder(&walk, "");
	if (dict_get(walk.set->files, PROJECT_FILE) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("folder \"%s\" has no file \"%s\"", path, PROJECT_FILE));
	return walk.set;
}
