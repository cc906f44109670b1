#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/varlena.h"

#include "base/report.h"

/* Longer names get no suggestion: edit distance is quadratic, and cannot be interrupted. */
#define LONGEST_COMPARED_NAME 255

static void
describe_place(void *arg)
{
	const ErrorPlace *place = arg;

	if (place->name != NULL && place->line > 0)
		errcontext("%s \"%s\" (%s, line %d)", place->kind, place->name, place->file, place->line);
	else if (place->name != NULL)
		errcontext("%s \"%s\" (%s)", place->kind, place->name, place->file);
	else if (place->line > 0)
		errcontext("%s, line %d", place->file, place->line);
	else
		errcontext("%s", place->file);
}

void
error_place_push(ErrorPlace *place, const char *kind, const char *name, const char *file, int line)
{
	*place = (ErrorPlace){
		.callback = {.previous = error_context_stack, .callback = describe_place, .arg = place},
		.kind = kind,
		.name = name,
		.file = file,
		.line = line,
	};
	error_context_stack = &place->callback;
}

void
error_place_pop(ErrorPlace *place)
{
	error_context_stack = place->callback.previous;
}

const void *
error_place_subject(const List *subjects)
{
	for (ErrorContextCallback *entry = error_context_stack; entry != NULL; entry = entry->previous)
		if (entry->callback == describe_place &&
			list_member_ptr(subjects, ((const ErrorPlace *) entry->arg)->subject))
			return ((const ErrorPlace *) entry->arg)->subject;
	return NULL;
}

char *
error_text(const ErrorData *error)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoString(&text, error->message);
	if (error->detail != NULL)
		appendStringInfo(&text, "\nDETAIL: %s", error->detail);
	if (error->hint != NULL)
		appendStringInfo(&text, "\nHINT: %s", error->hint);
	if (error->context != NULL)
		appendStringInfo(&text, "\nCONTEXT: %s", error->context);
	return text.data;
}

bool
error_may_show_rows(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	/* An invalid parameter is a data exception too, but it is how bad configs are reported. */
	return category == ERRCODE_CARDINALITY_VIOLATION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		   category == ERRCODE_WITH_CHECK_OPTION_VIOLATION ||
		   (category == ERRCODE_DATA_EXCEPTION &&
			error->sqlerrcode != ERRCODE_INVALID_PARAMETER_VALUE);
}

/* A violation has the values in its detail. A data exception also has one in its message. */
char *
error_text_redacted(const ErrorData *error)
{
	ErrorData redacted = {.message = error->message, .hint = error->hint};
	const char *message = error->message;
	const char *colon = strstr(message, ": ");
	const char *open = strpbrk(message, "\"'");
	const char *close = open != NULL ? strrchr(message, *open) : NULL;

	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
		return error_text(&redacted);
	if (colon != NULL && (open == NULL || colon < open))
		redacted.message = psprintf("%.*s: ...", (int) (colon - message), message);
	else if (open != NULL)
		redacted.message =
			psprintf("%.*s...%s", (int) (open - message), message, close > open ? close + 1 : "");
	return error_text(&redacted);
}

const char *
nearest_name(const char *name, const List *candidates)
{
	int length = (int) strlen(name);
	int best_distance = Max(length / 2, 1) + 1;
	const char *best = NULL;
	ListCell *cell;

	if (length > LONGEST_COMPARED_NAME)
		return NULL;
	foreach (cell, candidates)
	{
		const char *candidate = lfirst(cell);
		int distance;

		CHECK_FOR_INTERRUPTS();
		distance = varstr_levenshtein_less_equal(name, length, candidate, (int) strlen(candidate),
												 1, 1, 1, best_distance, true);
		if (distance < best_distance)
		{
			best_distance = distance;
			best = candidate;
		}
	}
	return best;
}

int
errhint_nearest(const char *name, List *candidates)
{
	const char *nearest = nearest_name(name, candidates);

	list_free(candidates);
	if (nearest == NULL || strcmp(nearest, name) == 0)
		return 0;
	return errhint("Perhaps you meant \"%s\".", nearest);
}
