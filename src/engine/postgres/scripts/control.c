/* Going through a script's statements, and obeying those that control its transaction. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/transcript.h"
#include "base/words.h"
#include "engine/postgres/scripts/scripts.h"
#include "engine/savepoints.h"

#define CONTROL_WORDS "abort, begin, commit, end, prepare, release, rollback, savepoint, start"

/* Consecutive statements of a script. */
typedef struct Block
{
	Script *script;
	List *texts;
	bool needs_transaction; /* since a part of it may be undone */
} Block;

const TransactionStmt *
script_control_statement(const char *sql)
{
	char word[sizeof("savepoint")] = "";
	const Node *tree;

	for (size_t i = 0; i < sizeof(word) - 1 && isalpha((unsigned char) sql[i]); i++)
		word[i] = (char) pg_ascii_tolower(sql[i]);
	tree = words_contain(CONTROL_WORDS, word) ? dialect_parse(sql) : NULL;
	return tree != NULL && IsA(tree, TransactionStmt) ? (const TransactionStmt *) tree : NULL;
}

static void
obey_block(void *arg)
{
	const Block *block = arg;
	ListCell *cell;

	foreach (cell, block->texts)
	{
		const StatementText *text = lfirst(cell);
		const TransactionStmt *control = script_control_statement(text->sql);

		CHECK_FOR_INTERRUPTS();
		block->script->run(block->script, text, lnext(block->texts, cell) == NULL);
		if (control == NULL)
			continue;
		transcript_note(text->sql, NULL);
		savepoints_obey(block->script->engine, control);
	}
}

static void
run_block(void *block)
{
	savepoints_allow(((Block *) block)->script->engine, obey_block, block);
}

QueryResult *
script_run(Script *script, Dialect dialect)
{
	script->result = result_create("");
	run_block(&(Block){script, dialect_split(dialect, script->text)});
	return script->result;
}

typedef struct Division
{
	Script *script;
	const List *texts;
	List *blocks;
} Division;

/* A block reaches to a COMMIT or a ROLLBACK. */
static void
divide(void *arg)
{
	Division *division = arg;
	Block *block = NULL;
	ListCell *cell;

	foreach (cell, division->texts)
	{
		const TransactionStmt *control =
			script_control_statement(((const StatementText *) lfirst(cell))->sql);

		if (block == NULL)
		{
			block = palloc(sizeof(Block));
			*block = (Block){division->script};
			division->blocks = lappend(division->blocks, block);
		}
		block->texts = lappend(block->texts, lfirst(cell));
		if (control == NULL || control->kind == TRANS_STMT_BEGIN ||
			control->kind == TRANS_STMT_START)
			continue;
		block->needs_transaction |= control->kind != TRANS_STMT_COMMIT;
		if (!control->chain &&
			(control->kind == TRANS_STMT_COMMIT || control->kind == TRANS_STMT_ROLLBACK))
			block = NULL;
	}
}

void
script_run_outside(Script *script, Dialect dialect)
{
	Division division = {script, dialect_split(dialect, script->text)};
	ListCell *cell;
	ListCell *text;

	/* The parser needs a transaction. */
	transaction_run(divide, &division);
	foreach (cell, division.blocks)
	{
		Block *block = lfirst(cell);

		if (block->needs_transaction)
			engine_run(script->engine, run_block, block);
		else
			foreach (text, block->texts)
				script->run(script, lfirst(text), false);
	}
}
