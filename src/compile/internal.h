/* What the files of the second pass share. */
#ifndef TRANSFORMER_COMPILE_INTERNAL_H
#define TRANSFORMER_COMPILE_INTERNAL_H

#include "compile/compile.h"

/* config_object.c. node may be NULL. */
extern Value *config_object(TemplateContext *context, const Value *config);

/* mocks.c */
extern const Project *mocks_project(const Project *project, const Mocks *mocks);
extern void mocks_override_macros(const Compiler *compiler, const Mocks *mocks);

/* source.c */
extern RelationName source_locate(const Project *project, const ProjectNode *source);

#endif
