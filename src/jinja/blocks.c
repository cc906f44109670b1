/* Finds a file's top-level blocks without parsing what is in or around them. */
#include "postgres.h"

#include <ctype.h>

#include "base/report.h"
#include "jinja/jinja.h"
#include "jinja/lexer.h"

typedef struct Tag
{
	const char *name; /* empty for {{ }} */
	const char *start;
	const char *header;
	const char *header_end;
	const char *end;
	int line;
} Tag;

typedef struct Scanner
{
	Lexer lexer;
	ErrorPlace place;
	List *controls; /* the open if and for tags, innermost last */
} Scanner;

/* Only a string can hide the delimiter that closes a tag. */
static void
skip_to_closer(Lexer *lexer, const char *closer)
{
	while (strncmp(lexer->next, closer, 2) != 0)
	{
		if (*lexer->next == '\0')
			jinja_syntax_error(errmsg("tag is not closed"), errhint("End it with \"%s\".", closer));
		if (*lexer->next == '\'' || *lexer->next == '"')
			lexer_advance(lexer, lexer_string_end(lexer));
		else
			lexer_advance(lexer, lexer->next + 1);
	}
}

static void
read_statement_tag(Lexer *lexer, Tag *tag)
{
	const char *name = lexer_skip_space(tag->start + 2 + strspn(tag->start + 2, "-+"));
	const char *end = name;

	while (isalnum((unsigned char) *end) || *end == '_')
		end++;
	lexer_advance(lexer, end);
	if (end == name)
		return;

	skip_to_closer(lexer, "%}");
	tag->name = pnstrdup(name, end - name);
	tag->header = lexer_skip_space(end);
	tag->header_end = lexer->next - (lexer->next[-1] == '-' || lexer->next[-1] == '+');
	tag->end = lexer->next + 2;
	lexer_advance(lexer, lexer->next[-1] == '-' ? lexer_skip_space(tag->end) : tag->end);
}

static void
refuse_closing_tag(const Scanner *scanner, const Tag *tag)
{
	const Tag *open = scanner->controls == NIL ? NULL : llast(scanner->controls);

	jinja_syntax_error(errmsg("unexpected tag \"%s\"", tag->name),
					   open == NULL ? 0 : jinja_errdetail_open(open->name, open->line));
}

static void
track_control_flow(Scanner *scanner, const Tag *tag)
{
	const Tag *open = scanner->controls == NIL ? NULL : llast(scanner->controls);

	if (strcmp(tag->name, "if") == 0 || strcmp(tag->name, "for") == 0)
		scanner->controls =
			lappend(scanner->controls, memcpy(palloc(sizeof(Tag)), tag, sizeof(Tag)));
	else if (strcmp(tag->name, "endif") == 0 || strcmp(tag->name, "endfor") == 0)
	{
		if (open == NULL || strcmp(tag->name + strlen("end"), open->name) != 0)
			refuse_closing_tag(scanner, tag);
		scanner->controls = list_delete_last(scanner->controls);
	}
}

static bool
next_tag(Scanner *scanner, Tag *tag)
{
	Lexer *lexer = &scanner->lexer;

	if (!lexer_skip_to_tag(lexer))
		return false;
	*tag = (Tag){.name = "", .start = lexer->next, .line = lexer->line};
	scanner->place.line = tag->line;
	if (tag->start[1] == '{')
		skip_to_closer(lexer, "}}");
	else
		read_statement_tag(lexer, tag);
	track_control_flow(scanner, tag);
	return true;
}

static bool
is_wanted(const Tag *tag, const char *const *tags)
{
	for (; *tags != NULL; tags++)
	{
		if (strcmp(tag->name, *tags) == 0)
			return true;
	}
	return false;
}

static void
refuse_nesting(const Tag *inner, const Tag *outer)
{
	jinja_syntax_error(errmsg("\"%s\" block must be at the top level of its file", inner->name),
					   jinja_errdetail_open(outer->name, outer->line));
}

static JinjaBlock *
read_block(Scanner *scanner, const Tag *open, const char *const *tags)
{
	JinjaBlock *block = palloc(sizeof(JinjaBlock));
	const char *body = scanner->lexer.next;
	const char *end_name = psprintf("end%s", open->name);
	Tag tag;

	if (scanner->controls != NIL)
		refuse_nesting(open, llast(scanner->controls));
	block->tag = open->name;
	block->header =
		pnstrdup(open->header, lexer_trim_end(open->header, open->header_end) - open->header);
	block->line = open->line;
	block->body_line = scanner->lexer.line;

	while (next_tag(scanner, &tag))
	{
		if (is_wanted(&tag, tags))
			refuse_nesting(&tag, open);
		if (strcmp(tag.name, end_name) == 0)
		{
			const char *end = tag.start[2] == '-' ? lexer_trim_end(body, tag.start) : tag.start;

			if (scanner->controls != NIL)
				refuse_closing_tag(scanner, &tag);
			block->body = pnstrdup(body, end - body);
			block->text = pnstrdup(open->start, tag.end - open->start);
			return block;
		}
	}
	scanner->place.line = open->line;
	jinja_syntax_error(errmsg("\"%s\" block is not closed", open->name),
					   errhint("End it with \"%s\".", end_name));
}

List *
jinja_blocks(const char *source, const char *file, const char *const *tags)
{
	char *text = lexer_normalize(source);
	Scanner scanner = {.lexer = {.start = text, .next = text, .line = 1}};
	List *blocks = NIL;
	Tag tag;

	scanner.lexer.error_line = &scanner.place.line;
	error_place_push(&scanner.place, NULL, NULL, file, 1);
	while (next_tag(&scanner, &tag))
	{
		if (is_wanted(&tag, tags))
			blocks = lappend(blocks, read_block(&scanner, &tag, tags));
	}
	error_place_pop(&scanner.place);
	pfree(text);
	return blocks;
}
