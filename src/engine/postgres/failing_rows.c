/* Sampling a test's failing rows, and holding them across a rollback. */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "base/bounds.h"
#include "engine/postgres/failing_rows.h"

#define SAMPLE_BYTES (8 * MEGABYTE)
#define HELD_ROWS_NAME "transformer_held_rows"

struct HeldRows
{
	Tuplestorestate *rows;
	TransactionId filled_in;
};

const char *
failing_rows_sample(Engine *engine, const char *query, int limit)
{
	/*
	 * Materializing hides the limit from the planner, which would otherwise bet
	 * on finding failures at once. Execution still stops at the limit.
	 */
	const char *sql = psprintf(
		"with failing_rows as materialized (%s\n),\n"
		"sample as materialized (select to_jsonb(r.*) as fields from failing_rows r limit %d)\n"
		"select coalesce(jsonb_agg(fields), '[]')::text from (\n"
		"  select fields, sum(pg_column_size(fields)) over (rows unbounded preceding) as bytes\n"
		"  from sample\n"
		") s where bytes <= %d",
		query, limit, SAMPLE_BYTES);

	return value_str(result_cell(engine->methods->execute(engine, sql, 1)->rows, 0, 0));
}

HeldRows *
held_rows_create(void)
{
	HeldRows *held = palloc0(sizeof(HeldRows));

	held->rows = tuplestore_begin_heap(false, false, work_mem);
	return held;
}

static void
check_spi(int status)
{
	if (status < 0)
		elog(ERROR, "could not copy failing rows: %s", SPI_result_code_string(status));
}

void
held_rows_fill(HeldRows *held, Engine *engine, const RelationName *table)
{
	const char *sql = psprintf("select * from %s", engine_quote_relation(engine, table));
	SPIExecuteOptions options = {.dest = CreateDestReceiver(DestTuplestore)};

	/* Detoasted, since the table will be gone. */
	SetTuplestoreDestReceiverParams(options.dest, held->rows, CurrentMemoryContext, true, NULL,
									NULL);
	check_spi(SPI_connect());
	check_spi(SPI_execute_extended(sql, &options));
	check_spi(SPI_finish());
	held->filled_in = GetCurrentTransactionId();
}

bool
held_rows_were_rolled_back(const HeldRows *held)
{
	return !TransactionIdIsCurrentTransactionId(held->filled_in);
}

void
held_rows_insert(HeldRows *held, Engine *engine, const RelationName *table)
{
	const char *name = engine_quote_relation(engine, table);
	EphemeralNamedRelationData relation = {
		.md = {.name = HELD_ROWS_NAME, .enrtype = ENR_NAMED_TUPLESTORE},
		.reldata = held->rows,
	};

	check_spi(SPI_connect());
	check_spi(SPI_execute(psprintf("select * from %s limit 0", name), false, 0));
	relation.md.tupdesc = SPI_tuptable->tupdesc;
	check_spi(SPI_register_relation(&relation));
	check_spi(SPI_execute(psprintf("insert into %s table " HELD_ROWS_NAME, name), false, 0));
	check_spi(SPI_finish());
}

void
held_rows_release(HeldRows *held)
{
	tuplestore_end(held->rows);
}
