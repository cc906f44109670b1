/* Jinja 3.1 with the do and loopcontrols extensions, in a sandbox. */
#ifndef TRANSFORMER_JINJA_JINJA_H
#define TRANSFORMER_JINJA_JINJA_H

#include "base/value.h"

/* Templates and macros never change once parsed, and may run in shorter-lived memory contexts. */
typedef struct JinjaTemplate JinjaTemplate;
typedef struct JinjaMacro JinjaMacro;

typedef struct JinjaFilter
{
	const char *name;
	Value *(*apply)(Value *input, const CallArgs *args);
} JinjaFilter;

/* What the host gives a template. It must outlive the values made with it. */
typedef struct JinjaHost
{
	/* A global, or NULL. Asked after the template's names, before Jinja's. */
	Value *(*lookup)(void *state, const char *name);
	void *state;

	const JinjaFilter *filters; /* further filters, ending with a NULL name */
	bool lenient_undefined;		/* attributes and calls of undefined are undefined */
} JinjaHost;

/* file and first_line say where source stands, for messages. */
extern JinjaTemplate *jinja_parse(const char *source, const char *file, int first_line);

/* The same, but each macro that it defines is bound to its name with a prefix before it. */
extern JinjaTemplate *jinja_parse_prefixed(const char *source, const char *file, int first_line,
										   const char *macro_prefix);
extern List *jinja_template_macro_names(const JinjaTemplate *template); /* String nodes */

extern char *jinja_render(const JinjaTemplate *template, const JinjaHost *host);

/* As Jinja's NativeEnvironment: output made of one expression keeps its value. */
extern Value *jinja_render_native(const JinjaTemplate *template, const JinjaHost *host);

/* A top-level {% tag header %} body {% endtag %}. */
typedef struct JinjaBlock
{
	const char *tag;
	const char *header;
	const char *body; /* trimmed where the tags ask for it */
	const char *text; /* all of it, as written */
	int line;
	int body_line;
} JinjaBlock;

/* The blocks of the given tags (ending with NULL). Text between them is skipped. */
extern List *jinja_blocks(const char *source, const char *file, const char *const *tags);

/* A block as a macro. signature is as in a macro tag: "name(a, b=1)" or "name". */
extern JinjaMacro *jinja_parse_macro(const char *signature, const JinjaBlock *block,
									 const char *file);
extern List *jinja_macro_parameters(const JinjaMacro *macro);

/* The macro as a callable whose globals are the host's. */
extern Value *jinja_bind_macro(const JinjaMacro *macro, const JinjaHost *host);

/*
 * For a native function: once it returns, leave the innermost macro that was
 * bound by jinja_bind_macro(), with this result.
 */
extern void jinja_leave_macro(Value *result);

/* A call of a dotted name, as written. Arguments that are not literals are undefined. */
typedef struct JinjaCallSite
{
	const char *callee;
	CallArgs args;
	int line;
	int rank; /* in the order of evaluation, where a call follows those in its arguments */
} JinjaCallSite;

extern List *jinja_template_calls(const JinjaTemplate *template);
extern List *jinja_macro_calls(const JinjaMacro *macro);

/* Only the calls that stand alone between {{ and }}, outside any block. */
extern List *jinja_printed_calls(const JinjaTemplate *template);

/* The keyword arguments of the first call of a function, each as text. A string has no quotes. */
extern Value *jinja_written_keywords(const JinjaTemplate *template, const char *function);

/* value.name, value[key] and value(args), as a template evaluates them. */
extern Value *jinja_attribute(Value *value, const char *name);
extern Value *jinja_item(Value *value, Value *key);
extern Value *jinja_call(Value *callee, const CallArgs *args);

#endif
