/* PL/pgSQL functions that are created beside users' objects, so that those outlive the extension.
 */
#ifndef TRANSFORMER_DIALECT_HELPER_H
#define TRANSFORMER_DIALECT_HELPER_H

typedef struct Helper
{
	const char *purpose; /* part of its name */
	const char *parameters;
	const char *result;
	const char *attributes;
	const char *body; /* in PL/pgSQL */
} Helper;

extern const char *helper_require(const Helper *helper, const char *schema);

#endif
