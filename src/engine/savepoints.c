/*
 * Users' savepoints.
 *
 * Each is a subtransaction that stays open from one statement to another, and BEGIN is one without
 * a name. They end with the hook, operation or script that made them: a rollback across our own
 * work would leave what we remember of it wrong.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "engine/savepoints.h"

/* No savepoint can be given this name. */
#define BEGIN_NAME ""

typedef struct Savepoint
{
	char name[NAMEDATALEN];
	ResourceOwner owner;
	SessionMode mode;
} Savepoint;

typedef struct SavepointStack
{
	Session *session;
	MemoryContext memory;
	int base_level; /* the nesting of the transaction below the first savepoint */
	List *open;
} SavepointStack;

/* False inside a subtransaction of our own, which must end before any savepoint does. */
static bool
is_innermost(const SavepointStack *stack)
{
	return stack != NULL &&
		   GetCurrentTransactionNestLevel() == stack->base_level + list_length(stack->open);
}

static void
push(SavepointStack *stack, const char *name)
{
	MemoryContext caller = MemoryContextSwitchTo(stack->memory);
	Savepoint *savepoint = palloc(sizeof(Savepoint));

	*savepoint = (Savepoint){.owner = CurrentResourceOwner, .mode = stack->session->mode};
	strlcpy(savepoint->name, name, sizeof(savepoint->name));
	stack->open = lappend(stack->open, savepoint);
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
}

/* Ends the savepoint at an index, and all later ones. */
static void
pop_from(SavepointStack *stack, int index, bool keeps_work)
{
	MemoryContext caller = CurrentMemoryContext;

	while (list_length(stack->open) > index)
	{
		Savepoint *savepoint = llast(stack->open);

		if (keeps_work)
			ReleaseCurrentSubTransaction();
		else
		{
			RollbackAndReleaseCurrentSubTransaction();
			stack->session->mode = savepoint->mode;
		}
		MemoryContextSwitchTo(caller);
		CurrentResourceOwner = savepoint->owner;
		stack->open = list_delete_last(stack->open);
		pfree(savepoint);
	}
}

/* The index of the latest savepoint with a name, or -1. */
static int
find(const SavepointStack *stack, const char *name)
{
	int index = list_length(stack->open) - 1;

	while (index >= 0 && strcmp(((Savepoint *) list_nth(stack->open, index))->name, name) != 0)
		index--;
	return index;
}

void
savepoints_allow(Engine *engine, TransactionBody body, void *arg)
{
	Session *session = engine->session;
	SavepointStack *outer = session->savepoints;
	SavepointStack *stack;

	if (is_innermost(outer))
	{
		body(arg);
		return;
	}
	stack = session->savepoints = palloc(sizeof(SavepointStack));
	*stack = (SavepointStack){session, CurrentMemoryContext, GetCurrentTransactionNestLevel()};
	PG_TRY();
	{
		body(arg);
		pop_from(stack, 0, true);
	}
	PG_CATCH();
	{
		ErrorData *error;

		session->savepoints = outer;
		if (stack->open == NIL || !is_innermost(stack))
			PG_RE_THROW();

		/* Whoever catches the error rolls back one level, which must be its own. */
		MemoryContextSwitchTo(stack->memory);
		error = CopyErrorData();
		FlushErrorState();
		pop_from(stack, 0, false);
		ReThrowError(error);
	}
	PG_END_TRY();
	session->savepoints = outer;
	pfree(stack);
}

static void
roll_back_to(SavepointStack *stack, const char *name)
{
	int index = find(stack, name);

	if (index < 0)
		ereport(ERROR, errcode(ERRCODE_S_E_INVALID_SPECIFICATION),
				strcmp(name, BEGIN_NAME) == 0 ? errmsg("cannot roll back without an earlier BEGIN")
											  : errmsg("savepoint \"%s\" does not exist", name),
				errdetail("A rollback can only undo statements of its own hook or operation."));
	pop_from(stack, index, false);
}

void
savepoints_obey(Engine *engine, const TransactionStmt *statement)
{
	SavepointStack *stack = engine->session->savepoints;
	const char *name = statement->savepoint_name;

	Assert(is_innermost(stack));
	switch (statement->kind)
	{
		case TRANS_STMT_BEGIN:
		case TRANS_STMT_START:
			if (find(stack, BEGIN_NAME) < 0)
				push(stack, BEGIN_NAME);
			break;
		case TRANS_STMT_COMMIT:
			pop_from(stack, 0, true);
			break;
		case TRANS_STMT_ROLLBACK:
			roll_back_to(stack, BEGIN_NAME);
			break;
		case TRANS_STMT_SAVEPOINT:
			push(stack, name);
			break;
		case TRANS_STMT_RELEASE:
			/* One that an earlier hook made is released already. */
			if (find(stack, name) >= 0)
				pop_from(stack, find(stack, name), true);
			break;
		case TRANS_STMT_ROLLBACK_TO:
			roll_back_to(stack, name);
			push(stack, name);
			break;
		default:
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot use prepared transactions in a project's SQL"));
	}
	if (statement->chain)
		push(stack, BEGIN_NAME);
}

void
savepoints_release_all(Engine *engine)
{
	if (is_innermost(engine->session->savepoints))
		pop_from(engine->session->savepoints, 0, true);
}
