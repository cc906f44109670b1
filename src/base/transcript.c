/* The statements that a command runs: shown under transformer.debug, and kept for target/run/. */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/client.h"
#include "base/messages.h"
#include "base/secrets.h"
#include "base/transcript.h"

/* A microbatch model or a macro may run any number of statements. */
#define LONGEST_SCRIPT (4 * MEGABYTE)

typedef struct Script
{
	const void *subject;
	StringInfoData text;
	int64 omitted;
} Script;

static bool shows_statements = false;
static bool keeps_statements = false;
static MemoryContext memory;
static List *scripts;

/* Its address is the subject under which the statements of a part are kept once more. */
static bool is_in_part = false;

void
transcript_define_settings(void)
{
	DefineCustomBoolVariable("transformer.debug",
							 "Shows each statement that a command runs, as a notice.", NULL,
							 &shows_statements, shows_statements, PGC_USERSET, 0, NULL, NULL, NULL);
	memory =
		AllocSetContextCreate(TopMemoryContext, "transformer transcript", ALLOCSET_SMALL_SIZES);
}

bool
transcript_is_shown(void)
{
	return shows_statements;
}

static Script *
script_of(const void *subject)
{
	ListCell *cell;

	foreach (cell, scripts)
		if (((Script *) lfirst(cell))->subject == subject)
			return lfirst(cell);
	return NULL;
}

static void
keep(const void *subject, const char *statement)
{
	Script *script = script_of(subject);
	const char *last_line = strrchr(statement, '\n') != NULL ? strrchr(statement, '\n') : statement;

	if (script == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);

		script = palloc0(sizeof(Script));
		script->subject = subject;
		initStringInfo(&script->text);
		scripts = lappend(scripts, script);
		MemoryContextSwitchTo(caller);
	}
	if (script->text.len > LONGEST_SCRIPT)
		script->omitted++;
	else
		appendStringInfo(&script->text, "%s%s;\n\n", statement,
						 strstr(last_line, "--") != NULL ? "\n" : "");
}

void
transcript_note(const char *sql, const char *remark)
{
	if ((!shows_statements && !keeps_statements) || !messages_are_heard() ||
		messages_are_silenced())
		return;
	sql += strspn(sql, " \t\r\n");
	if (remark != NULL)
		sql = psprintf("/* %s */%s%s", remark, sql[0] != '\0' ? "\n" : "", sql);
	if (shows_statements)
		ereport(NOTICE, errcode(ERRCODE_SHOWN_STATEMENT), errmsg_internal("%s", sql));
	if (keeps_statements && messages_subject() != NULL)
		keep(messages_subject(), sql);
	if (is_in_part)
		keep(&is_in_part, sql);
}

void
transcript_start(void)
{
	transcript_stop();
	keeps_statements = true;
}

void
transcript_stop(void)
{
	keeps_statements = is_in_part = false;
	scripts = NIL;
	MemoryContextReset(memory);
}

static const char *
text_of(Script *script)
{
	if (script->omitted > 0)
		appendStringInfo(&script->text, "-- and " INT64_FORMAT " more\n", script->omitted);
	return script->text.data;
}

const char *
transcript_take(const void *subject)
{
	Script *script = script_of(subject);

	if (script == NULL)
		return NULL;
	scripts = list_delete_ptr(scripts, script);
	return secrets_mask(text_of(script));
}

/* A model may have thousands of parts, so each is freed. */
static void
discard_part(void)
{
	Script *script = script_of(&is_in_part);

	is_in_part = false;
	if (script == NULL)
		return;
	scripts = list_delete_ptr(scripts, script);
	pfree(script->text.data);
	pfree(script);
}

static void
send_file(const char *path, const char *text)
{
	ereport(NOTICE, errcode(ERRCODE_OUTPUT_FILE), errmsg_internal("%s", path),
			errdetail_internal("%s", secrets_mask(text)));
}

void
transcript_begin_part(const char *path, const char *query)
{
	discard_part();
	if (!keeps_statements || messages_are_silenced())
		return;
	is_in_part = true;
	send_file(psprintf("compiled/%s", path), query);
}

void
transcript_end_part(const char *path)
{
	Script *script = script_of(&is_in_part);

	if (script != NULL)
		send_file(psprintf("run/%s", path), text_of(script));
	discard_part();
}
