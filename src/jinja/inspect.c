/* Tells the host what a parsed template or macro says, without running it. */
#include "postgres.h"

#include "miscadmin.h"

#include "jinja/ast.h"

List *
jinja_macro_parameters(const JinjaMacro *macro)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, macro->parameters)
		names = lappend(names, pstrdup(((JinjaClause *) lfirst(cell))->target->name));
	return names;
}

/* "a.b.c", or NULL if the expression is anything else. */
static const char *
dotted_name(const JinjaExpr *expr)
{
	const char *owner;

	check_stack_depth();
	if (expr->kind == EXPR_NAME)
		return expr->name;
	if (expr->kind != EXPR_ATTRIBUTE || (owner = dotted_name(jinja_operand(expr, 0))) == NULL)
		return NULL;
	return psprintf("%s.%s", owner, expr->name);
}

/* A constant, or a list, tuple or dict of literals; otherwise NULL. */
static Value *
literal_value(const JinjaExpr *expr)
{
	Value *items;
	Value *dict;
	ListCell *cell;

	check_stack_depth();
	if (expr->kind == EXPR_CONSTANT)
		return expr->constant;
	if (expr->kind != EXPR_LIST && expr->kind != EXPR_TUPLE && expr->kind != EXPR_DICT)
		return NULL;

	items = expr->kind == EXPR_TUPLE ? value_tuple() : value_list();
	foreach (cell, expr->operands)
	{
		Value *item = literal_value(lfirst(cell));

		if (item == NULL)
			return NULL;
		value_append(items, item);
	}
	if (expr->kind != EXPR_DICT)
		return items;

	dict = value_dict();
	for (int i = 0; i < items->list.count; i += 2)
	{
		if (jinja_operand(expr, i)->kind != EXPR_CONSTANT)
			return NULL;
		dict_store(dict, items->list.items[i], items->list.items[i + 1]);
	}
	return dict;
}

static Value *
argument_value(const JinjaExpr *expr)
{
	Value *value = literal_value(expr);

	return value != NULL ? value : value_undefined("the argument is not a literal", false);
}

static CallArgs
written_arguments(const JinjaExpr *call)
{
	CallArgs args = {.positional = palloc(list_length(call->operands) * sizeof(Value *))};
	ListCell *cell;

	for_each_from (cell, call->operands, 1)
	{
		const JinjaExpr *argument = lfirst(cell);

		if (argument->kind == EXPR_KEYWORD)
		{
			if (args.keywords == NULL)
				args.keywords = value_dict();
			dict_set(args.keywords, argument->name, argument_value(jinja_operand(argument, 0)));
		}
		else if (argument->kind != EXPR_DOUBLE_STAR)
			args.positional[args.count++] = argument_value(argument);
	}
	return args;
}

static List *
call_sites(const List *calls)
{
	List *sites = NIL;
	ListCell *cell;

	foreach (cell, calls)
	{
		const JinjaExpr *call = lfirst(cell);
		const char *callee = dotted_name(jinja_operand(call, 0));
		JinjaCallSite *site;

		CHECK_FOR_INTERRUPTS();
		if (callee == NULL)
			continue;
		site = palloc(sizeof(JinjaCallSite));
		*site = (JinjaCallSite){.callee = callee,
								.args = written_arguments(call),
								.line = call->line,
								.rank = call->rank};
		sites = lappend(sites, site);
	}
	return sites;
}

List *
jinja_template_calls(const JinjaTemplate *template)
{
	return call_sites(template->calls);
}

List *
jinja_template_macro_names(const JinjaTemplate *template)
{
	return template->macro_names;
}

List *
jinja_printed_calls(const JinjaTemplate *template)
{
	List *calls = NIL;
	ListCell *cell;

	foreach (cell, template->body.statements)
	{
		const JinjaStmt *stmt = lfirst(cell);

		if (stmt->kind == STMT_OUTPUT && stmt->expr != NULL && stmt->expr->kind == EXPR_CALL)
			calls = lappend(calls, stmt->expr);
	}
	return call_sites(calls);
}

List *
jinja_macro_calls(const JinjaMacro *macro)
{
	return jinja_template_calls(&macro->code);
}
