/* warn_error and warn_error_options: which of dbt's warnings are errors, and which are silent. */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/varlena.h"

#include "base/client.h"
#include "base/deprecations.h"
#include "base/report.h"
#include "base/words.h"
#include "base/yaml_value.h"
#include "context/warnings.h"

#define SILENT DEBUG5

/* The events that warning_level() or the client is asked about, apart from the deprecations. */
#define WARNING_EVENTS                                                                              \
	"CatalogGenerationError, ConstraintNotSupported, DeprecatedModel, DeprecatedReference, "        \
	"DepsUnpinned, InvalidMacroAnnotation, JinjaLogWarning, LogTestResult, MacroNotFoundForPatch, " \
	"MicrobatchModelNoEventTimeInputs, NoNodeForYamlKey, NoNodesForSelectionCriteria, "             \
	"NoNodesSelected, NodeNotFoundOrDisabled, NothingToDo, SeedExceedsLimitSamePath, "              \
	"SelectExcludeIgnoredWithSelectorWarning, "                                                     \
	"UnsupportedConstraintMaterialization, UnusedResourceConfigPath, UnusedTables, "                \
	"UnversionedBreakingChange, UpcomingReferenceDeprecation, WrongResourceSchemaFile"

/* A name this close to a known one is mistyped: none of dbt's other names comes so close. */
#define MOST_MISTYPED_LETTERS 2

static bool shows_deprecations = false;

void
warnings_define_settings(void)
{
	DefineCustomBoolVariable(
		"transformer.show_deprecations", "Shows each use of what dbt deprecates, as a notice.",
		NULL, &shows_deprecations, shows_deprecations, PGC_USERSET, 0, NULL, NULL, NULL);
}

/* The value of a key, which may also be spelled as dbt once did. */
static const Value *
policy_part(const Value *given, const char *key, const char *old_key)
{
	const Value *part = dict_get(given, key);

	if (value_is_true(part) && value_is_true(dict_get(given, old_key)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("warn_error_options cannot have both \"%s\" and \"%s\"", key, old_key));
	return value_is_true(part) ? part : dict_get(given, old_key);
}

static List *
event_list(const Value *part, const char *key)
{
	if (!value_is_missing(part) && !value_is_sequence(part))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" in warn_error_options must be a list of names", key),
				errdetail("Found %s.", value_repr(part)));
	return value_strings(part);
}

static List *
known_events(void)
{
	List *events = NIL;

	(void) SplitGUCList(pstrdup(WARNING_EVENTS ", " ALL_DEPRECATIONS), ',', &events);
	for (size_t i = 0; i < lengthof(deprecations); i++)
		events = lappend(events, unconstify(char *, deprecations[i].event));
	return events;
}

/* dbt refuses a name that it lacks. It has hundreds, so one that is unknown here may be right. */
static void
check_names(const List *events, int unknown_level, int refusal_level)
{
	List *known = known_events();
	ListCell *cell;

	foreach (cell, events)
	{
		const char *event = lfirst(cell);
		const char *nearest = nearest_name(event, known);

		if (names_contain(known, event))
			continue;
		if (nearest != NULL &&
			varstr_levenshtein(event, (int) strlen(event), nearest, (int) strlen(nearest), 1, 1, 1,
							   true) <= MOST_MISTYPED_LETTERS)
			ereport(refusal_level, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("warn_error_options names \"%s\", which is no event of dbt's", event),
					errhint_nearest(event, list_make1(unconstify(char *, nearest))));
		else
			ereport(unknown_level, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("warn_error_options names \"%s\", which is never reported here", event));
	}
}

static void
read_options(WarningPolicy *policy, const Value *given)
{
	const Value *errors = policy_part(given, "error", "include");

	if (!value_is(given, VALUE_DICT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("warn_error_options must be a mapping"),
				errhint("Write, for example, {error: all, warn: [NothingToDo]}."));
	policy->fails_on_all =
		value_is(errors, VALUE_STRING) && words_contain("all, *", value_str(errors));
	policy->errors = policy->fails_on_all ? NIL : event_list(errors, "error");
	policy->warnings = event_list(policy_part(given, "warn", "exclude"), "warn");
	policy->silenced = event_list(dict_get(given, "silence"), "silence");
	if (policy->warnings != NIL && !policy->fails_on_all &&
		!names_contain(policy->errors, ALL_DEPRECATIONS) &&
		!names_contain(policy->silenced, ALL_DEPRECATIONS))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"warn\" in warn_error_options has nothing to make an exception from"),
				errhint("It goes with \"error: all\", or with \"%s\".", ALL_DEPRECATIONS));
}

void
warning_policy_read(const Invocation *invocation, const Value *flags, int refusal_level)
{
	WarningPolicy *policy = invocation->warning_policy;
	const RunOptions *options = invocation->options;
	bool is_given = options->warn_error || options->warn_error_options != NULL;
	bool fails_on_all = is_given ? options->warn_error : dict_get_bool(flags, "warn_error", false);
	const Value *given = is_given ? NULL : dict_get(flags, "warn_error_options");

	if (options->warn_error_options != NULL)
		given = yaml_read(options->warn_error_options, "warn_error_options", NULL);
	if (fails_on_all && value_is_true(given))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("warn_error and warn_error_options cannot be used together"),
				errhint("Write \"error: all\" in warn_error_options."));
	policy->is_read = true;
	policy->fails_on_all = fails_on_all;
	if (value_is_true(given))
		read_options(policy, given);
	if (refusal_level < WARNING)
		return;
	check_names(policy->errors, WARNING, refusal_level);
	check_names(list_concat_copy(policy->warnings, policy->silenced), SILENT, refusal_level);
	if (dict_get(given, "include") != NULL || dict_get(given, "exclude") != NULL)
		warn_of_deprecation(invocation, "WEOIncludeExcludeDeprecation",
							"\"include\" and \"exclude\" in warn_error_options",
							"Write \"error\" and \"warn\".");
}

/* The level that the policy gives a name, or 0. Silence beats a warning, and that an error. */
static int
level_by_name(const WarningPolicy *policy, const char *name, int usual)
{
	if (names_contain(policy->silenced, name))
		return SILENT;
	if (names_contain(policy->warnings, name))
		return usual;
	return names_contain(policy->errors, name) ? ERROR : 0;
}

int
warning_level(const Invocation *invocation, const char *event, int usual)
{
	const WarningPolicy *policy = invocation->warning_policy;
	int level;

	Assert(words_contain(WARNING_EVENTS, event) || deprecation_code(event) != NULL);
	if (policy == NULL)
		return usual;
	level = level_by_name(policy, event, usual);
	if (level == 0 && deprecation_code(event) != NULL)
		level = level_by_name(policy, ALL_DEPRECATIONS, usual);
	if (level == 0)
		level = policy->fails_on_all ? ERROR : usual;
	return level;
}

int
warning_level_if_asked(const Invocation *invocation, const char *event)
{
	return warning_level(invocation, event, SILENT);
}

void
warn_of_deprecation(const Invocation *invocation, const char *event, const char *subject,
					const char *hint)
{
	const WarningPolicy *policy = invocation->warning_policy;
	int level = warning_level(invocation, event, shows_deprecations ? NOTICE : SILENT);

	if (policy != NULL && policy->is_read)
		ereport(level,
				errcode(level == ERROR ? ERRCODE_WARNING_DEPRECATED_FEATURE : ERRCODE_DEPRECATION),
				errmsg("dbt deprecates %s (%s)", subject, event), errhint("%s", hint),
				err_generic_string(PG_DIAG_CONSTRAINT_NAME, event));
}
