/* Errors, files and programs. */
#ifndef TRANSFORMER_CLI_UTIL_H
#define TRANSFORMER_CLI_UTIL_H

#include "fe_utils/simple_list.h"
#include "lib/stringinfo.h"

/* dbt's exit codes, besides 0. */
#define EXIT_NODE_FAILED 1
#define EXIT_NOT_RUN 2

#define SECRET_PREFIX "DBT_ENV_SECRET"

extern int failure_exit_code;

/* Further lines of the message may begin with "DETAIL: " or "HINT: ". */
extern void fail(const char *format, ...) pg_attribute_printf(1, 2) __attribute__((noreturn));

extern bool starts_with(const char *text, const char *prefix);
extern bool is_one_of(const char *word, const char *const *words); /* these end in NULL */
extern bool matches(const char *text, const char *extended_regex);
extern char *replace_all(const char *text, const char *old, const char *new);

/* Masks the secret environment variables, and what was added. The server masks its own output. */
extern char *without_secrets(const char *text);
extern void secret_add(const char *text);

extern char *path_join(const char *folder, const char *path);
extern char *path_resolve(const char *path);
extern const char *path_name(const char *path);
extern bool path_exists(const char *path);

/* In its shortest spelling, which is "." for the folder itself; NULL if it leaves the folder. */
extern char *path_below(const char *path);

extern SimpleStringList folder_entries(const char *folder); /* sorted */
extern void folder_create(const char *folder);
extern char *file_read(const char *path); /* UTF-8 text */
extern void file_write(const char *path, const char *bytes, size_t length);
extern void file_write_text(const char *path, const char *text);

/* Without a shell. Returns what it printed, and fails with that if it does. */
extern char *program_run(const char *const *arguments);

#endif
