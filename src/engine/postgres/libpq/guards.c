/* Carrying the changes that repeat_prepare() makes to a statement's tree into its text. */
#include "postgres.h"

#include "analyze/syntax.h"
#include "engine/postgres/libpq/libpq.h"
#include "engine/postgres/scripts/scripts.h"

typedef struct Edit
{
	const char *sql;
	const SqlToken *tokens;
	int count;
	StringInfoData text;
	int copied; /* the bytes of sql that are dealt with */
} Edit;

static void
replace(Edit *edit, int start, int end, const char *text)
{
	appendStringInfo(&edit->text, "%.*s%s", start - edit->copied, edit->sql + edit->copied, text);
	edit->copied = end;
}

/* The argument that was added to the call whose name starts there, or NULL. It has no location. */
static const NamedArgExpr *
added_argument(const List *calls, int location)
{
	ListCell *cell;

	foreach (cell, calls)
	{
		const FuncCall *call = lfirst(cell);

		if (call->location == location && call->args != NIL &&
			IsA(llast(call->args), NamedArgExpr) &&
			llast_node(NamedArgExpr, call->args)->location < 0)
			return llast(call->args);
	}
	return NULL;
}

static void
add_arguments(Edit *edit, const List *calls)
{
	for (int i = 0; i < edit->count; i++)
	{
		const SqlToken *closing = &edit->tokens[i];
		int name = closing->partner - 1;
		const NamedArgExpr *added;

		if (!sql_token_is_symbol(closing, ')') || name < 0)
			continue;
		while (name >= 2 && sql_token_is_symbol(&edit->tokens[name - 1], '.'))
			name -= 2;
		if ((added = added_argument(calls, edit->tokens[name].start)) != NULL)
			replace(edit, closing->start, closing->start, psprintf(", %s => true", added->name));
	}
}

/* Only ADD CONSTRAINT is ever left out, and never every command. Each takes one comma along. */
static void
drop_commands(Edit *edit, const List *written, const List *kept)
{
	bool follows_kept = false;
	int at = 0;
	ListCell *cell;

	foreach (cell, written)
	{
		const AlterTableCmd *command = lfirst(cell);
		int first;

		if (list_member_ptr(kept, command))
		{
			follows_kept = true;
			continue;
		}
		while (edit->tokens[at + 1].start < castNode(Constraint, command->def)->location)
			at++;
		first = at;
		while (at < edit->count && !sql_token_is_symbol(&edit->tokens[at], ','))
			at = sql_token_skip(edit->tokens, at);
		if (follows_kept)
			replace(edit, edit->tokens[first - 1].start, edit->tokens[at - 1].end, "");
		else
			replace(edit, edit->tokens[first].start, edit->tokens[at].end, "");
	}
}

const char *
libpq_guard(Engine *engine, const char *sql, Node *tree)
{
	const List *commands =
		IsA(tree, AlterTableStmt) ? list_copy(((AlterTableStmt *) tree)->cmds) : NIL;
	bool replaced = IsA(tree, ViewStmt) && ((ViewStmt *) tree)->replace;
	Edit edit = {sql};

	if (!repeat_prepare(engine, tree))
		return NULL;
	edit.tokens = sql_tokenize(sql, &edit.count);
	initStringInfo(&edit.text);
	if (IsA(tree, AlterTableStmt))
		drop_commands(&edit, commands, ((AlterTableStmt *) tree)->cmds);
	else if (IsA(tree, ViewStmt) && ((ViewStmt *) tree)->replace && !replaced)
		replace(&edit, edit.tokens->end, edit.tokens->end, " OR REPLACE");
	else if (IsA(tree, SelectStmt))
		add_arguments(&edit, syntax_find(tree, T_FuncCall));
	return psprintf("%s%s", edit.text.data, sql + edit.copied);
}
