/*
 * Writes a pattern's tree in PostgreSQL's notation.
 *
 * Where a pattern leaves a choice, Java takes the first way after which the rest matches, and
 * PostgreSQL the way that makes the whole match longest. So each later way is guarded by a
 * lookahead, which bars it if an earlier one would succeed: (a|ab)c* becomes (a|(?!ac*)ab)c*.
 * Lookaheads are slow, and are left out where the next character settles the choice.
 */
#include "postgres.h"

#include "common/string.h"
#include "miscadmin.h"

#include "dialect/meaning/pattern_tree.h"

/* What must match after a part, up to the end of the pattern. */
typedef struct Rest
{
	const char *text;
	List *starts; /* the characters and classes that it may start with */
	bool may_be_empty;
	bool has_choice;
} Rest;

static const Rest nothing = {"", NIL, true, false};

void
pattern_refuse(const Pattern *pattern, const char *what)
{
	refuse(pattern->tr, "%s in the pattern '%s'", what, pattern->text);
}

Part *
part_create(PartKind kind, const char *text, List *parts)
{
	Part *part = palloc(sizeof(Part));

	*part = (Part){kind, text, parts};
	return part;
}

static Part *
repeat_of(const Part *body, int least, int most, bool is_lazy)
{
	Part *part = palloc(sizeof(Part));

	*part = (Part){PART_REPEAT, NULL, list_make1((void *) body), least, most, is_lazy};
	return part;
}

/* With must_be_optional, only a capture counts that a match of the part may pass by. */
static bool
has_capture(const Part *part, bool must_be_optional)
{
	bool is_optional = part->kind == PART_CHOICE || (part->kind == PART_REPEAT && part->least == 0);
	ListCell *cell;

	check_stack_depth();
	foreach (cell, part->parts)
	{
		if (has_capture(lfirst(cell), must_be_optional && !is_optional))
			return true;
	}
	return part->kind == PART_CAPTURE && !must_be_optional;
}

bool
part_has_capture(const Part *part)
{
	return has_capture(part, false);
}

static const char *
quantified(const Part *repeat, const char *body)
{
	if (((Part *) linitial(repeat->parts))->kind != PART_CHARACTER)
		body = psprintf("(?:%s)", body);
	if (repeat->most != UNBOUNDED)
		return repeat->least == 0 && repeat->most == 1
				   ? psprintf("%s?", body)
				   : psprintf("%s{%d,%d}", body, repeat->least, repeat->most);
	return repeat->least > 1 ? psprintf("%s{%d,}", body, repeat->least)
							 : psprintf("%s%c", body, repeat->least == 0 ? '*' : '+');
}

/* Puts together a part from the texts of its own parts. */
static const char *
assembled(const Part *part, const List *texts, bool keeps_captures)
{
	const char *inside = text_join(texts, part->kind == PART_CHOICE ? "|" : "");

	switch (part->kind)
	{
		case PART_SEQUENCE:
			return inside;
		case PART_CHOICE:
			return psprintf("(?:%s)", inside);
		case PART_CAPTURE:
			return keeps_captures ? psprintf("(%s)", inside) : inside;
		case PART_REPEAT:
			return quantified(part, inside);
		default:
			return part->text;
	}
}

const char *
part_write(const Part *part, bool keeps_captures)
{
	List *texts = NIL;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	foreach (cell, part->parts)
		texts = lappend(texts, (char *) part_write(lfirst(cell), keeps_captures));
	return assembled(part, texts, keeps_captures);
}

/* All that is known of a part by itself, but its text. */
static Rest
survey(const Part *part)
{
	Rest whole = {.may_be_empty = part->kind != PART_CHOICE,
				  .has_choice = part->kind == PART_CHOICE || part->least != part->most};
	ListCell *cell;

	check_stack_depth();
	if (part->kind == PART_CHARACTER)
		return (Rest){.starts = list_make1((char *) part->text)};
	foreach (cell, part->parts)
	{
		Rest inner = survey(lfirst(cell));

		if (whole.may_be_empty || part->kind == PART_CHOICE)
			whole.starts = list_concat(whole.starts, inner.starts);
		whole.may_be_empty = part->kind == PART_CHOICE ? whole.may_be_empty || inner.may_be_empty
													   : whole.may_be_empty && inner.may_be_empty;
		whole.has_choice |= inner.has_choice;
	}
	whole.may_be_empty |= part->kind == PART_REPEAT && part->least == 0;
	return whole;
}

static Rest
followed_by(const Part *part, Rest rest)
{
	Rest whole = survey(part);

	whole.text = psprintf("%s%s", part_write(part, false), rest.text);
	if (whole.may_be_empty)
		whole.starts = list_concat(whole.starts, rest.starts);
	whole.may_be_empty &= rest.may_be_empty;
	whole.has_choice |= rest.has_choice;
	return whole;
}

/* Only ASCII is tried. Classes that might share some other character are taken to. */
static bool
may_start_alike(const Pattern *pattern, Rest one, Rest other)
{
	const char *both;

	if (one.starts == NIL || other.starts == NIL)
		return false;
	both = psprintf("%s^(?=%s)(?:%s)", pattern->ignores_case ? "(?i)" : "",
					text_join(one.starts, "|"), text_join(other.starts, "|"));
	for (int c = 1; c < 128; c++)
	{
		if (text_matches((char[]){(char) c, '\0'}, both))
			return true;
	}
	return !pg_is_ascii(both) || text_matches(both, "\\\\[uU]|\\[[:^].*\\[[:^]");
}

static const char *write_guarded(const Pattern *pattern, const Part *part, Rest rest,
								 bool keeps_captures);

static const char *
guard_of_branch(const Pattern *pattern, const Part *choice, int index, Rest rest)
{
	Rest branch = followed_by(list_nth(choice->parts, index), rest);
	List *rivals = NIL;

	for (int i = 0; i < index; i++)
	{
		const Part *earlier = list_nth(choice->parts, i);
		Rest rival = followed_by(earlier, rest);

		if (rival.may_be_empty || may_start_alike(pattern, rival, branch))
			rivals = lappend(rivals, (char *) part_write(earlier, false));
	}
	return rivals != NIL ? psprintf("(?!(?:%s)%s)", text_join(rivals, "|"), rest.text) : "";
}

/*
 * If what follows a run of one character has a fixed length, the longest
 * run is the longest match.
 */
static bool
needs_guard(const Pattern *pattern, const Part *repeat, Rest rest)
{
	const Part *body = linitial(repeat->parts);

	if (repeat->least == repeat->most)
		return false;
	if (repeat->is_lazy || survey(body).may_be_empty)
		return true;
	return (body->kind != PART_CHARACTER || rest.has_choice) &&
		   may_start_alike(pattern, survey(body), rest);
}

/* A guard cannot count, so the first round of x{2,5} is written apart from the others. */
static const char *
write_counted(const Pattern *pattern, const Part *repeat, Rest rest, bool keeps_captures)
{
	const Part *body = linitial(repeat->parts);
	const Part *others = repeat_of(body, Max(repeat->least - 1, 0),
								   repeat->most - (repeat->most != UNBOUNDED), repeat->is_lazy);

	if (repeat->least < 2 && part_has_capture(body))
		pattern_refuse(pattern, "a group that is repeated up to a count");
	if (repeat->least == 0)
		return write_guarded(
			pattern,
			repeat_of(repeat_of(body, 1, repeat->most, repeat->is_lazy), 0, 1, repeat->is_lazy),
			rest, keeps_captures);
	return psprintf("%s%s", write_guarded(pattern, body, followed_by(others, rest), false),
					write_guarded(pattern, others, rest, keeps_captures));
}

static const char *
write_repeat(const Pattern *pattern, const Part *repeat, Rest rest, bool keeps_captures)
{
	const Part *body = linitial(repeat->parts);
	bool is_guarded = needs_guard(pattern, repeat, rest);
	Rest after = repeat->most == 1 ? rest : followed_by(repeat_of(body, 0, UNBOUNDED, false), rest);
	const char *round;

	/* Java keeps a capture from an earlier round, and ends a loop after an empty one. */
	if (repeat->most != 1 && has_capture(body, true))
		pattern_refuse(pattern, "an optional group in a repeated one");
	if (repeat->most != 1 && survey(body).may_be_empty)
		pattern_refuse(pattern, "a repeated part that may be empty");
	if (!is_guarded && !survey(body).has_choice)
		return part_write(repeat, keeps_captures);
	if (repeat->least > 1 || (repeat->most != 1 && repeat->most != UNBOUNDED))
		return write_counted(pattern, repeat, rest, keeps_captures);

	round = write_guarded(pattern, body, after, keeps_captures);
	if (!is_guarded)
		return quantified(repeat, round);
	if (repeat->is_lazy && repeat->least == 1)
		return psprintf("(?:%s(?!%s))*%s", write_guarded(pattern, body, after, false), rest.text,
						round);
	if (repeat->is_lazy)
		return psprintf("(?:(?!%s)%s)%c", rest.text, round, repeat->most == 1 ? '?' : '*');
	if (repeat->most == 1)
		return psprintf("(?:%s|(?!%s))", round, followed_by(body, rest).text);

	/* The first lookahead fails at once in most places, and saves the second its scan. */
	return psprintf("%s(?=%s)(?!%s)", quantified(repeat, round), rest.text,
					followed_by(body, after).text);
}

static const char *
write_guarded(const Pattern *pattern, const Part *part, Rest rest, bool keeps_captures)
{
	List *texts = NIL;

	check_stack_depth();
	if (part->kind == PART_REPEAT)
		return part->most == 0 ? part_write(part, keeps_captures)
							   : write_repeat(pattern, part, rest, keeps_captures);
	for (int i = list_length(part->parts) - 1; i >= 0; i--)
	{
		const Part *inner = list_nth(part->parts, i);
		const char *text = write_guarded(pattern, inner, rest, keeps_captures);

		if (part->kind == PART_CHOICE)
			text = psprintf("%s%s", guard_of_branch(pattern, part, i, rest), text);
		else
			rest = followed_by(inner, rest);
		texts = lcons((char *) text, texts);
	}
	return assembled(part, texts, keeps_captures);
}

const char *
part_write_as_java(const Pattern *pattern, const Part *part)
{
	return write_guarded(pattern, part, nothing, true);
}
