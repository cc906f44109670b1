/* The ServerMethods, through which the code of batches/ works on the server's tables. */
#include "postgres.h"

#include "parser/parse_type.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "base/json.h"
#include "base/words.h"
#include "engine/postgres/libpq/libpq.h"

enum
{
	INDEX_NAME,
	INDEX_IS_UNIQUE,
	INDEX_IS_REFERENCED,
	INDEX_HAS_FIXED_SIZE,
	INDEX_WIDTH,
	INDEX_COLUMNS /* a JSON array, with null for a column that cannot look a value up */
};

#define INDEXES_QUERY                                                                              \
	"SELECT relname, indisunique,"                                                                 \
	" EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype = 'f'),"           \
	" NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indexrelid AND attlen < 0), indnatts," \
	" to_json(ARRAY(SELECT attname FROM generate_series(0, indnkeyatts - 1) AS place"              \
	"  LEFT JOIN pg_attribute ON (attrelid, attnum, attcollation) ="                               \
	"   (indrelid, indkey[place], indcollation[place])"                                            \
	"  WHERE amname = 'btree' AND indisvalid AND indpred IS NULL ORDER BY place))"                 \
	" FROM pg_index JOIN pg_class AS c ON c.oid = indexrelid JOIN pg_am AS a ON a.oid = relam"     \
	" WHERE indrelid = $1"

/* Built-in functions that give one value throughout a statement. */
#define STEADY_FUNCTIONS                                                                           \
	"max, min, now, date, date_trunc, make_interval, timezone, to_date, to_timestamp"

static TableIndex *
read_index(char **row)
{
	TableIndex *index = palloc(sizeof(TableIndex));
	const Value *columns = json_read(row[INDEX_COLUMNS]);

	*index = (TableIndex){
		.name = pstrdup(row[INDEX_NAME]),
		.is_unique = row[INDEX_IS_UNIQUE][0] == 't',
		.is_referenced = row[INDEX_IS_REFERENCED][0] == 't',
		.has_fixed_size = row[INDEX_HAS_FIXED_SIZE][0] == 't',
		.width = pg_strtoint32(row[INDEX_WIDTH]),
	};
	for (int i = 0; i < columns->list.count && !value_is_missing(columns->list.items[i]); i++)
		index->columns = lappend(index->columns, pstrdup(value_str(columns->list.items[i])));
	return index;
}

static TableFacts *
examine(Engine *engine, const RelationName *name)
{
	const FarRelation *table = libpq_look_up(engine, name);
	TableFacts *facts = palloc(sizeof(TableFacts));
	ListCell *cell;

	*facts = (TableFacts){.name = *name,
						  .dimensions = libpq_hypertable_dimensions(engine, table),
						  .rows = table->rows};
	facts->has_heirs = table->has_heirs || facts->dimensions != NIL;
	foreach (cell, table->is_bare ? NIL : libpq_read_catalog(engine, INDEXES_QUERY, table->oid))
		facts->indexes = lappend(facts->indexes, read_index(lfirst(cell)));
	return facts;
}

static QueryResult *
run(Engine *engine, const char *sql)
{
	return libpq_fetch(engine, (Request){sql}, FETCH_ALL_ROWS, false);
}

static void
lock_readers_out(Engine *engine, const RelationName *table)
{
	libpq_with_brief_waits(engine, table, libpq_run_statement,
						   &(OwnStatement){engine, psprintf("LOCK TABLE %s", libpq_name(table))});
}

static void
with_settings(Engine *engine, const char *const *settings, TransactionBody body, void *arg)
{
	libpq_set_all(engine, settings);
	body(arg);
	libpq_unset_all(engine, settings);
}

/* Only the server knows whether another function is volatile. It refuses an outer reference. */
static Oid
constant_type(Engine *engine, const char *subquery)
{
	Node *tree = statement_parse(subquery)->tree;
	const SelectStmt *select = castNode(SelectStmt, tree);
	ListCell *cell;

	if (list_length(select->targetList) != 1 || select->groupClause != NIL ||
		select->withClause != NULL || syntax_find(tree, T_SubLink) != NIL ||
		syntax_find((Node *) select->targetList, T_FuncCall) == NIL)
		return InvalidOid;
	foreach (cell, syntax_find(tree, T_FuncCall))
	{
		const FuncCall *call = lfirst(cell);

		if (call->over != NULL ||
			!words_contain(STEADY_FUNCTIONS, syntax_last_name(call->funcname)) ||
			(list_length(call->funcname) > 1 &&
			 strcmp(strVal(linitial(call->funcname)), "pg_catalog") != 0))
			return InvalidOid;
	}
	return libpq_builtin_type(
		linitial(libpq_describe_query(engine, psprintf(DIALECT_NATIVE "%s", subquery))));
}

const ServerMethods libpq_server_methods = {
	.examine = examine,
	.run = run,
	.lock_readers_out = lock_readers_out,
	.with_settings = with_settings,
	.constant_type = constant_type,
};
