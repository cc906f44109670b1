/* The files under context/macros, compiled into the library. */
#ifndef TRANSFORMER_CONTEXT_EMBEDDED_H
#define TRANSFORMER_CONTEXT_EMBEDDED_H

typedef struct EmbeddedFile
{
	const char *path; /* starts with the package: "dbt/relations.sql" */
	const char *text;
} EmbeddedFile;

/* Ends with a NULL path. */
extern const EmbeddedFile embedded_files[];

#endif
