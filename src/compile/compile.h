/* The second pass: a node into the SQL that runs. */
#ifndef TRANSFORMER_COMPILE_COMPILE_H
#define TRANSFORMER_COMPILE_COMPILE_H

#include "compile/resolver.h"

typedef struct Compiler
{
	const Project *project;
	const ProjectNode *node; /* NULL for a free-standing template, which may ref anything */
	TemplateContext *context;

	/* On what ref and source give. At first those of the run's options, but none with Mocks. */
	RowLimits limits;

	struct CompileState *state;
} Compiler;

/* With the whole context: ref, source and config too. It needs an open transaction. */
extern Compiler *compiler_create(const Project *project, const ProjectNode *node);

/* Makes it read whole relations, whatever the run's empty and sample say. */
extern void compiler_lift_limits(Compiler *compiler);

/* Gives a free-standing template the config and the compiled SQL of a node that it is to build. */
extern void compiler_set_subject(Compiler *compiler, const Value *config, const char *sql);

/* What a unit test puts in place of a model's surroundings. All are dicts, or NULL. */
typedef struct Mocks
{
	const Value *inputs; /* a query for each node that is read, by unique id */
	const Value *macros; /* what each returns, by "name" or "package.name" */
	const Value *vars;
	const Value *env;
} Mocks;

/* Reading a node that is neither among the inputs nor ephemeral is an error. */
extern Compiler *compiler_create_mocked(const Project *project, const ProjectNode *model,
										const Mocks *mocks);

/*
 * The node's SQL, with its ephemeral parents as CTEs and no closing semicolon.
 * It may end in a line comment, so whoever wraps it must put a newline after
 * it. From then on the context has it as sql and compiled_code.
 */
extern char *compile_node(Compiler *compiler);

/* A template that is not the node's, such as a hook. It gets only the CTEs that it names. */
extern char *compile_text(Compiler *compiler, const char *source, const char *file);

/*
 * After compile_node(): the node's other fields in a manifest that only compiling can give. They
 * are its CTEs, the bodies of a function's overloads, and foreign keys to deferred relations.
 */
extern Value *compile_fields(Compiler *compiler);

#endif
