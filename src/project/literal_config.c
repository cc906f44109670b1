/*
 * dbt does not render a model whose Jinja is only ref(), source() and config() with literals. Its
 * unrendered_config then has the arguments of config() as values, where other nodes' has text.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "regex/regex.h"
#include "utils/builtins.h"

#include "project/parser.h"

/*
 * What dbt's static parser takes. It goes by spelling: True is a literal,
 * but true and 1 are not.
 */
#define ARGUMENT "\\w+\\s*=|'[^']*'|\"[^\"]*\"|[,\\s]"
#define CONFIG_CALL "config\\s*\\((?:" ARGUMENT "|True|False|[][{}:])*\\)"
#define REFERENCE_CALL "(?:ref|source)\\s*\\((?:" ARGUMENT "|[0-9.])*\\)"
#define PRINTED_CALL "\\{\\{\\s*(?:" CONFIG_CALL "|" REFERENCE_CALL ")\\s*\\}\\}"
#define JINJA_COMMENT "\\{#(?:[^#]|#+[^#}])*#+\\}"
#define STATIC_CODE "^(?:[^{]|\\{[^{%#]|" JINJA_COMMENT "|" PRINTED_CALL ")*$"

static bool
is_static(const Project *project, const char *package, const char *code)
{
	static const char *const functions[] = {"config", "ref", "source"};

	if (strstr(code, "config") == NULL)
		return false;
	for (size_t i = 0; i < lengthof(functions); i++)
		if (macro_find_in(project->macros, package, functions[i]) != NULL ||
			macro_find_in(project->macros, project->name, functions[i]) != NULL)
			return false;
	return RE_compile_and_execute(cstring_to_text(STATIC_CODE), unconstify(char *, code),
								  (int) strlen(code), REG_ADVANCED, C_COLLATION_OID, 0, NULL);
}

Value *
model_literal_config(const Project *project, const char *package, const char *code)
{
	Value *config = value_dict();
	ListCell *cell;

	if (!is_static(project, package, code))
		return NULL;
	foreach (cell, jinja_printed_calls(jinja_parse(code, "model", 1)))
	{
		const JinjaCallSite *call = lfirst(cell);
		const Value *keywords = call->args.keywords;

		if (strcmp(call->callee, "config") != 0)
			continue;
		if (call->args.count > 0 || dict_get(keywords, "pre_hook") != NULL ||
			dict_get(keywords, "post_hook") != NULL)
			return NULL;
		dict_update(config, keywords);
	}
	return config;
}
