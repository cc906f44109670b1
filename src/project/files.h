/* Which of a folder's files make up a project. */
#ifndef TRANSFORMER_PROJECT_FILES_H
#define TRANSFORMER_PROJECT_FILES_H

#include "base/project_folders.h"

/* Normalizes a path, or fails if it is absolute. The project's own folder is "". */
extern char *project_clean_path(const char *path);
extern bool path_leads_outside(const char *path); /* of the folder that it starts from */
extern void refuse_outside_path(const char *path);

typedef struct FileSet
{
	Value *files;		  /* path to text */
	const char *profiles; /* the text of profiles.yml, which is kept apart; or NULL */
	int64 bytes;
	Value *layouts; /* by package folder: where its dbt_project.yml says that its files are */
	bool may_reach_outside; /* the root project may name folders that begin with ".." */
} FileSet;

extern FileSet *file_set_create(void);

/* Whether a file belongs to the project. Add the root's and its package's dbt_project.yml first. */
extern bool file_set_wants(const FileSet *set, const char *path, bool is_folder);

/* Warns if dbt would have read a file that is not wanted. */
extern void file_set_pass_over(const char *path);

/* Fails if the file is not UTF-8 text, or passes a limit on the project's size. */
extern void file_set_add(FileSet *set, const char *path, const char *bytes, int length);

/* From a dict of path to text. */
extern FileSet *file_set_from_dict(const Value *files);

/* From the server's disk, if the caller may read it. */
extern FileSet *file_set_from_directory(const char *path);

#endif
