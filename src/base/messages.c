/*
 * Listening to a command's messages, to hide secrets in them and to keep its warnings.
 *
 * The server's only hook on messages is called for those that it is about to
 * log. So while we listen it is made to pass every notice and warning on for
 * logging, and the hook then applies the levels that the user has set.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/client.h"
#include "base/compat.h"
#include "base/messages.h"
#include "base/report.h"
#include "base/secrets.h"

/* The warnings kept for a node are bounded, since a function in a query may warn on every row. */
#define MOST_WARNINGS 100
#define LONGEST_WARNING 8192

typedef struct Warnings
{
	const void *subject;
	Value *texts;
	Value *redacted;
	int64 omitted;
} Warnings;

static struct
{
	bool is_listening;
	int log_level;		 /* the value of the setting log_min_messages */
	bool hides_warnings; /* from the client, as client_min_messages did before it was lowered */
	MemoryContext memory;
	MemoryContext scratch;
	List *kept; /* of Warnings */
	List *subjects;
	const void *fallback;
} listener;

static emit_log_hook_type next_hook;
static struct config_enum *log_setting;

static void
mark_silence(void *arg)
{
}

void
silence_push(Silence *silence, bool keeps_warnings)
{
	*silence = (Silence){{error_context_stack, mark_silence, silence}, keeps_warnings};
	error_context_stack = &silence->callback;
}

void
silence_pop(const Silence *silence)
{
	Assert(error_context_stack == &silence->callback);
	error_context_stack = silence->callback.previous;
}

static const Silence *
current_silence(void)
{
	for (ErrorContextCallback *entry = error_context_stack; entry != NULL; entry = entry->previous)
		if (entry->callback == mark_silence)
			return entry->arg;
	return NULL;
}

bool
messages_are_silenced(void)
{
	return current_silence() != NULL;
}

const void *
messages_subject(void)
{
	const void *subject = error_place_subject(listener.subjects);

	return subject != NULL ? subject : listener.fallback;
}

/* For the log, LOG ranks between ERROR and FATAL. */
static int
log_rank(int level)
{
	return level == LOG || level == LOG_SERVER_ONLY ? 2 * ERROR + 1 : 2 * level;
}

void
messages_filter(ErrorData *message)
{
	char **texts[] = {&message->message, &message->detail,	&message->detail_log,
					  &message->hint,	 &message->context, &message->internalquery};

	for (size_t i = 0; i < lengthof(texts); i++)
	{
		/* An event's values are masked already, and masking its JSON could break that. */
		bool is_event = texts[i] == &message->detail && message->sqlerrcode == ERRCODE_RUN_EVENT;
		char *masked = is_event ? *texts[i] : unconstify(char *, secrets_mask(*texts[i]));

		if (masked != *texts[i])
			pfree(*texts[i]);
		*texts[i] = masked;
	}

	/* The calling statement may have secrets among its arguments. */
	message->hide_stmt |= secrets_exist();
	message->output_to_server = log_rank(message->elevel) >= log_rank(listener.log_level);
}

static Warnings *
warnings_of(const void *subject)
{
	ListCell *cell;

	foreach (cell, listener.kept)
		if (((Warnings *) lfirst(cell))->subject == subject)
			return lfirst(cell);
	return NULL;
}

static char *
clip(char *text)
{
	text[pg_mbcliplen(text, (int) strlen(text), LONGEST_WARNING)] = '\0';
	return text;
}

static void
add_warning(const void *subject, const char *text, const char *redacted)
{
	Warnings *warnings = warnings_of(subject);

	if (warnings == NULL)
	{
		warnings = palloc(sizeof(Warnings));
		*warnings = (Warnings){subject, value_list(), value_list()};
		listener.kept = lappend(listener.kept, warnings);
	}
	for (int i = 0; i < warnings->texts->list.count; i++)
		if (strcmp(value_str(warnings->texts->list.items[i]), text) == 0)
			return;
	if (warnings->texts->list.count == MOST_WARNINGS)
	{
		warnings->omitted++;
		return;
	}
	value_append(warnings->texts, value_string(text));
	value_append(warnings->redacted, value_string(redacted));
}

static void
keep_warning(ErrorData warning)
{
	const void *subject = messages_subject();
	MemoryContext previous = MemoryContextSwitchTo(listener.scratch);
	const char *text;
	const char *redacted;

	/* Only a warning without a subject needs to say where it arose. */
	if (subject != NULL)
		warning.context = NULL;
	text = clip(error_text(&warning));
	redacted = error_may_show_rows(&warning) ? clip(error_text_redacted(&warning)) : text;

	MemoryContextSwitchTo(listener.memory);
	add_warning(subject, text, redacted);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(listener.scratch);
}

static void
hear(ErrorData *message)
{
	const Silence *silence = message->elevel < ERROR ? current_silence() : NULL;

	messages_filter(message);
	if (message->elevel == WARNING && (silence == NULL || silence->keeps_warnings))
		keep_warning(*message);
	if (silence != NULL)
		message->output_to_server = false;
	if (silence != NULL || (message->elevel == WARNING && listener.hides_warnings))
		message->output_to_client = false;
}

static void
hook(ErrorData *message)
{
	if (listener.is_listening)
		hear(message);
	if (next_hook != NULL && message->output_to_server)
		next_hook(message);
}

/* The hook is never removed, since another library may chain its own hook to it. */
static void
install_hook(void)
{
	int count;
	struct config_generic **settings = compat_guc_variables(&count);

	listener.memory =
		AllocSetContextCreate(TopMemoryContext, "transformer warnings", ALLOCSET_SMALL_SIZES);
	listener.scratch =
		AllocSetContextCreate(TopMemoryContext, "transformer warning", ALLOCSET_SMALL_SIZES);
	while (strcmp((*settings)->name, "log_min_messages") != 0)
		settings++;
	log_setting = (struct config_enum *) *settings;
	next_hook = emit_log_hook;
	emit_log_hook = hook;
}

void
messages_start_listening(void)
{
	Assert(!listener.is_listening);
	if (log_setting == NULL)
		install_hook();

	/* Workers forward only what client_min_messages lets through, so it must admit warnings. */
	listener.hides_warnings = client_min_messages > WARNING;
	if (listener.hides_warnings)
		set_config_option("client_min_messages", "warning", PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);

	/* SET and SHOW now use our variable, and cannot disturb the one that the server acts on. */
	listener.log_level = log_min_messages;
	log_setting->variable = &listener.log_level;
	log_min_messages = Min(log_min_messages, client_min_messages);
	if (log_min_messages >= LOG)
		log_min_messages = INFO;
	listener.is_listening = true;
}

void
messages_stop_listening(void)
{
	Assert(listener.is_listening);
	listener.is_listening = false;
	log_setting->variable = &log_min_messages;
	log_min_messages = listener.log_level;
	listener.kept = NIL;
	listener.subjects = NIL;
	listener.fallback = NULL;
	MemoryContextReset(listener.memory);
}

bool
messages_are_heard(void)
{
	return listener.is_listening;
}

void
messages_attribute(const List *subjects, const void *fallback)
{
	MemoryContext previous;

	Assert(listener.is_listening);
	if (listener.kept == NIL)
		MemoryContextReset(listener.memory);
	previous = MemoryContextSwitchTo(listener.memory);
	listener.subjects = list_copy(subjects);
	listener.fallback = fallback;
	MemoryContextSwitchTo(previous);
}

static Value *
copy_texts(const Value *texts, int64 omitted)
{
	Value *copy = texts != NULL ? value_copy(texts) : value_list();

	if (omitted > 0)
		value_append(copy, value_string(psprintf("and " INT64_FORMAT " more", omitted)));
	return copy;
}

bool
messages_have_warned(const void *subject)
{
	return warnings_of(subject) != NULL;
}

Value *
messages_take_warnings(const void *subject, Value **redacted)
{
	Warnings *found = warnings_of(subject);
	Warnings warnings = found != NULL ? *found : (Warnings){0};

	listener.kept = list_delete_ptr(listener.kept, found);
	if (redacted != NULL)
		*redacted = copy_texts(warnings.redacted, warnings.omitted);
	return copy_texts(warnings.texts, warnings.omitted);
}
