/* The rules on vars, configs and tests. */
#include "postgres.h"

#include "pgtime.h"
#include "utils/varlena.h"

#include "jinja/jinja.h"
#include "materialize/materialize.h"
#include "project/tools.h"
#include "standard/rules.h"

#define TECHNICAL_COLUMNS "etl_date, etl_time, row_hash, _batch_id, _op"

/* As a model of the project would see it, as text; or NULL. */
static const char *
read_var(const Project *project, const char *name)
{
	const Value *value = jinja_call(context_get(project_context(project, NULL), "var"),
									call_args(2, value_string(name), value_none()));

	return value_is_missing(value) ? NULL : value_str(value);
}

void
rule_vars(Subject *subject)
{
	const char *days = read_var(subject->project, "raw_incremental_days");
	const char *zone = read_var(subject->project, "default_timezone");
	const char *set_days =
		psprintf("Set it to " INT64_FORMAT " or more.", subject->settings->window_days);
	const char *set_zone = "Set it to UTC.";

	if (days == NULL)
		report_breach(subject, set_days, "lacks the var raw_incremental_days");
	else if (days[strspn(days, "0123456789")] != '\0' ||
			 strtoi64(days, NULL, 10) < subject->settings->window_days)
		report_breach(subject, set_days, "has \"%s\" for raw_incremental_days", days);
	if (zone == NULL)
		report_breach(subject, set_zone, "lacks the var default_timezone");
	else if (zone[0] == '\0' || pg_tzset(zone) == NULL)
		report_breach(subject, set_zone, "has \"%s\" for default_timezone, which is no time zone",
					  zone);
}

/* In base and int a table needs a strong reason, which the tag "heavy" gives. */
void
rule_materialization(Subject *subject)
{
	const char *materialization = node_materialization(subject->node);
	bool is_table_for_view =
		strcmp(materialization, "table") == 0 &&
		(subject_is_in(subject, LAYER_BASE) || subject_is_in(subject, LAYER_INT));
	const List *allowed = subject->layer != NULL ? subject->layer->materializations : NIL;

	if (allowed == NIL || texts_find(allowed, materialization) >= 0 ||
		(is_table_for_view && texts_find(subject->node->tags, "heavy") >= 0))
		return;
	report_breach(subject,
				  psprintf("Materialize it as %s%s.", texts_alternatives(allowed),
						   is_table_for_view ? ", or tag it \"heavy\" if that is too slow" : ""),
				  "is materialized as \"%s\" in layer %s", materialization, subject->layer->key);
}

void
rule_incremental_facts(Subject *subject)
{
	if (subject_is_in(subject, LAYER_MART) && !subject_is_incremental(subject) &&
		strncmp(subject->node->name, "fct_", strlen("fct_")) == 0)
		report_breach(subject, "Make it incremental.", "rebuilds all its facts in every run");
}

/* "ROW_HASH" and "\"row_hash\"" are both row_hash. Other SQL stays as it is. */
static const char *
column_name(const char *sql)
{
	List *names;

	if (SplitIdentifierString(pstrdup(sql), ',', &names) && list_length(names) == 1)
		return linitial(names);
	return sql;
}

void
rule_merge_key(Subject *subject)
{
	const char *strategy = subject->node->config.incremental_strategy != NULL
							   ? subject->node->config.incremental_strategy
							   : "";
	List *key = value_strings(subject->node->config.unique_key);

	if (subject_is_in(subject, LAYER_STG) && subject_is_incremental(subject) &&
		(strcmp(strategy, "merge") != 0 || list_length(key) != 1 ||
		 strcmp(column_name(linitial(key)), "row_hash") != 0))
		report_breach(subject, "Set incremental_strategy to merge, and unique_key to row_hash.",
					  "does not merge on row_hash");
}

/* A test of a source is attached to no node, and has the source as its only parent. */
static bool
is_test_of(const ProjectNode *test, const ProjectNode *node, const char *kind)
{
	const char *attached = dict_get_str(test->fields, "attached_node");

	return strcmp(text_or(dict_get(test->fields, "test_metadata"), "name", ""), kind) == 0 &&
		   (attached == NULL || strcmp(attached, node->unique_id) == 0);
}

/* One name for each of the node's tests of that kind; "" if the test names no column. */
static List *
tested_columns(const ProjectNode *node, const char *kind)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, node->children)
	{
		const ProjectNode *test = lfirst(cell);
		const Value *arguments = dict_get(dict_get(test->fields, "test_metadata"), "kwargs");

		if (is_test_of(test, node, kind))
			columns = lappend(
				columns, unconstify(char *, column_name(text_or(arguments, "column_name", ""))));
	}
	return columns;
}

static void
require_test(Subject *subject, const char *kind, const char *column)
{
	if (texts_find(tested_columns(subject->node, kind), column_name(column)) < 0)
		report_breach(subject, "Add it to the model's properties.", "lacks a %s test on %s", kind,
					  column);
}

/* Where none is declared, the business key may be any column that is not a technical one. */
static void
require_some_key_test(Subject *subject)
{
	ListCell *cell;

	foreach (cell, tested_columns(subject->node, "not_null"))
		if (!words_contain(TECHNICAL_COLUMNS, lfirst(cell)))
			return;
	report_breach(subject, "Add it to the model's properties.",
				  "lacks a not_null test on its business key");
}

void
rule_mandatory_tests(Subject *subject)
{
	ListCell *cell;

	foreach (cell, subject->settings->business_key)
		require_test(subject, "not_null", lfirst(cell));
	if (!subject_is_in(subject, LAYER_STG))
		return;
	if (subject->settings->business_key == NIL)
		require_some_key_test(subject);
	require_test(subject, "unique", "row_hash");
	require_test(subject, "not_null", "etl_date");
}

void
rule_recommended_tests(Subject *subject)
{
	if (!materialize_has_freshness(subject->node))
		report_breach(subject, "Give it freshness and a loaded_at_field.", "has no freshness rule");
	if (tested_columns(subject->node, "volume_anomaly") == NIL)
		report_breach(subject, "Add it to the table's properties.", "lacks a volume_anomaly test");
}
