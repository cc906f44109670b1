/* The second pass: a node into the SQL that runs. */
#ifndef TRANSFORMER_COMPILE_COMPILE_H
#define TRANSFORMER_COMPILE_COMPILE_H

#include "project/project.h"

typedef struct Compiler
{
	const Project *project;
	const ProjectNode *node; /* NULL for a free-standing template, which may ref anything */
	TemplateContext *context;

	/* If not 0, ref and source keep the rows whose event_time is in this half-open window. */
	TimestampTz window_start;
	TimestampTz window_end;

	struct CompileState *state;
} Compiler;

/* With the whole context: ref, source and config too. It needs an open transaction. */
extern Compiler *compiler_create(const Project *project, const ProjectNode *node);

/* The node's SQL, with its ephemeral parents as CTEs and no closing semicolon. */
extern char *compile_node(Compiler *compiler);

/* The same for a template that is not a node's. */
extern char *compile_text(Compiler *compiler, const char *source, const char *file);

/* Where a node's rows are; for a source, after looking it up in the database. */
extern Value *compile_relation(const Project *project, const ProjectNode *node);

#endif
