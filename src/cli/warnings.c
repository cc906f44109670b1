/* dbt's warnings in the client, under warn_error and warn_error_options. */
#include "postgres_fe.h"

#include "base/deprecations.h"
#include "cli/log.h"
#include "cli/util.h"
#include "cli/warnings.h"

static const Node *policy;
static bool fails_on_all;
static bool shows_all;
static SimpleStringList shown_events;
static int hidden_count;

void
warnings_configure(const Options *options, const Node *flags)
{
	static const char *const policy_flags[] = {"warn_error", "warn_error_options", NULL};
	Options given = *options;

	if (given.warn_error == NULL && given.warn_error_options == NULL)
		options_inherit(&given, flags, policy_flags);
	policy = option_mapping(given.warn_error_options, "warn_error_options");
	fails_on_all = option_is_on(given.warn_error, false);
	shows_all = option_is_on(options->all_deprecations, false);
}

static bool
names(const char *key, const char *event)
{
	const Node *events = node_as_list(node_get(policy, key));

	for (int i = 0; i < events->count; i++)
		if (node_text(events->items[i]) != NULL && strcmp(node_text(events->items[i]), event) == 0)
			return true;
	return false;
}

/* The rules are those of the server's warning_level(): the most specific name decides. */
static LogLevel
level_of(const char *event)
{
	const char *group = deprecation_code(event) != NULL ? ALL_DEPRECATIONS : event;
	const char *const candidates[] = {event, group, "all", "*"};

	for (size_t i = 0; i < lengthof(candidates); i++)
	{
		const char *name = candidates[i];

		if (names("silence", name))
			return LOG_NONE;
		if (names("warn", name) || names("exclude", name))
			return LOG_WARN;
		if (names("error", name) || names("include", name))
			return LOG_ERROR;
	}
	return fails_on_all ? LOG_ERROR : LOG_WARN;
}

void
warning_report(const char *event, const char *text)
{
	LogLevel level = level_of(event);

	if (level == LOG_ERROR)
		fail("%s", text);
	if (level == LOG_WARN && deprecation_code(event) != NULL)
		warning_show_deprecation(event, text);
	else if (level == LOG_WARN)
		log_problem(LOG_WARN, text);
}

void
warning_deprecate(const char *event, const char *subject, const char *hint)
{
	warning_report(event, psprintf("dbt deprecates %s (%s)\nHINT: %s", subject, event, hint));
}

void
warning_show_deprecation(const char *event, const char *text)
{
	if (!shows_all && simple_string_list_member(&shown_events, event))
	{
		hidden_count++;
		return;
	}
	simple_string_list_append(&shown_events, event);
	log_warning_as(event, deprecation_code(event), text);
}

void
warnings_summarize(void)
{
	if (hidden_count > 0)
		log_warning_as("DeprecationsSummary", "D028",
					   psprintf("further uses of what dbt deprecates: %d\n"
								"HINT: --show-all-deprecations shows each.",
								hidden_count));
}
