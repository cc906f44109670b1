/* The rules on the tables behind a project's sources. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "backend/relation.h"
#include "compile/compile.h"
#include "context/relation.h"
#include "project/tools.h"
#include "standard/raw_table.h"
#include "standard/rules.h"

#define CREATE_REMEDY "Create it with transformer_create_raw_table()."
#define STRING_TYPES "text, character varying, character, varchar"

static const struct
{
	const char *name;
	const char *type;
	const char *categories; /* as the engines call that type */
	bool is_optional;
} technical_columns[] = {
	{"etl_date", "date", "date"},
	{"etl_time", "timestamp",
	 "timestamp, timestamp without time zone, timestamp with time zone, timestamp_ntz, "
	 "timestamp_ltz, timestamp_tz"},
	{"row_hash", "bigint", "bigint"},
	{"_batch_id", "text", STRING_TYPES, .is_optional = true},
	{"_op", "text", STRING_TYPES, .is_optional = true},
};

static const RelationName *
locate(const Subject *subject)
{
	return relation_name(resolver_relation(subject->project, subject->node));
}

/*
 * InvalidOid if it is absent, or if its rows are in another database,
 * whose layout we cannot see.
 */
static Oid
local_relation(const Subject *subject)
{
	Oid relid;

	if (!subject->project->invocation->engine->traits->is_local)
		return InvalidOid;
	relid = backend_relation_oid(locate(subject));
	return get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE ? relid : InvalidOid;
}

static const ColumnInfo *
find_column(const List *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns)
		if (pg_strcasecmp(((const ColumnInfo *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

/* Snowflake's bigint is a number without a fraction. */
static const char *
type_category(const ColumnInfo *column, bool is_local)
{
	const char *category = asc_tolower(column->category, strlen(column->category));

	if (!is_local && words_contain("numeric, number", category) && column->scale == 0)
		return "bigint";
	return category;
}

void
rule_raw_columns(Subject *subject)
{
	Engine *engine = subject->project->invocation->engine;
	const RelationName *table = locate(subject);
	List *columns = engine->methods->describe(engine, table);
	bool is_local = OidIsValid(local_relation(subject));

	if (engine->methods->relation_kind(engine, table) == RELATION_ABSENT)
	{
		report_breach(subject, CREATE_REMEDY, "has no table in schema \"%s\"", table->schema);
		return;
	}
	for (size_t i = 0; i < lengthof(technical_columns); i++)
	{
		const ColumnInfo *column = find_column(columns, technical_columns[i].name);
		const char *type = technical_columns[i].type;

		if (column == NULL && !technical_columns[i].is_optional)
			report_breach(subject, psprintf("Add it, of type %s.", type), "lacks the column %s",
						  technical_columns[i].name);
		else if (column != NULL &&
				 !words_contain(technical_columns[i].categories, type_category(column, is_local)))
			report_breach(subject, psprintf("Change its type to %s.", type), "has %s of type %s",
						  column->name, column->type);
	}
}

void
rule_raw_partitioning(Subject *subject)
{
	Oid relid = local_relation(subject);
	const char *fault = OidIsValid(relid) ? raw_table_partitioning_fault(relid) : NULL;

	if (fault != NULL)
		report_breach(subject, CREATE_REMEDY, "%s", fault);
}

void
rule_append_only(Subject *subject)
{
	Oid relid = local_relation(subject);

	if (OidIsValid(relid) && !raw_table_is_guarded(relid))
		report_breach(subject, CREATE_REMEDY,
					  "has no triggers to refuse UPDATE, DELETE and TRUNCATE");
}
