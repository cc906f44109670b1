/* What hangs on a relation besides its columns and rows: grants, policies, indexes and the like. */
#ifndef TRANSFORMER_ENGINE_ATTACHMENTS_H
#define TRANSFORMER_ENGINE_ATTACHMENTS_H

#include "engine/engine.h"

typedef enum AttachmentKind
{
	ATTACHMENT_ACCESS = 'A',	  /* lets a role in: a grant, a permissive policy, the owner */
	ATTACHMENT_RESTRICTION = 'R', /* keeps roles out: row security, a restrictive policy */
	ATTACHMENT_STRUCTURE = 'S',	  /* a constraint, index, default, trigger, rule or parent */
	ATTACHMENT_CHILD = 'C',		  /* a table that inherits from it, and holds some of its rows */
	ATTACHMENT_COMMENT = 'D',
	ATTACHMENT_OPTION = 'O', /* a storage parameter, or an option of a view */
	ATTACHMENT_READER = 'V'	 /* a view or a publication, whose users outlast a rebuild */
} AttachmentKind;

/* Whether the statements that ran since watch() made an attachment. */
typedef enum Authorship
{
	AUTHOR_IS_OTHER,
	AUTHOR_IS_WATCHED,
	AUTHOR_IS_WATCHED_IF_NEW /* they did, unless it was there before them */
} Authorship;

typedef struct Attachment
{
	AttachmentKind kind;
	const char *key; /* its sort and name, such as "policy tenant"; the same after a restore */
	const char *definition; /* without its name, if the server may have chosen that; or NULL */
	const char *removal;	/* SQL */
	Authorship authorship;
	const char *column;	 /* of a default, identity or not-null constraint; or NULL */
	RelationName holder; /* the table that has a foreign key to it; or all NULL */
	bool must_go;		 /* remove() fails if it cannot, and revokes with CASCADE */

	/* Private to the PostgreSQL engine: the OIDs of the object and of its index. */
	Oid object;
	Oid index;
} Attachment;

/* Prefixes of Attachment.key. */
#define ATTACHMENT_COMMENT_DIGEST "comment " /* the MD5 of its text, and " on " a column */
#define ATTACHMENT_CONSTRAINT "constraint "
#define ATTACHMENT_DEFAULT "default of "
#define ATTACHMENT_IDENTITY "identity of "
#define ATTACHMENT_NOT_NULL "not-null constraint of "
#define ATTACHMENT_OWNER "owner "
#define ATTACHMENT_POLICY "policy "
#define ATTACHMENT_REFERENCE "foreign key "
#define ATTACHMENT_TRIGGER "trigger "

static inline bool
attachment_is(const Attachment *attachment, const char *start_of_key)
{
	return strncmp(attachment->key, start_of_key, strlen(start_of_key)) == 0;
}

typedef struct AttachmentMethods
{
	/* Lists a relation's attachments in an order fit for removal. NIL if the relation is absent. */
	List *(*list)(Engine *engine, const RelationName *name);

	/* Optional. Says that those RelationNames are about to be listed, which is quicker at once. */
	void (*foresee)(Engine *engine, const List *names);

	/* Removes the attachments, except those that something else needs. Returns the removed ones. */
	List *(*remove)(Engine *engine, const RelationName *name, const List *attachments);

	/*
	 * Starts or stops noting what statements make. An engine without this and the next two methods
	 * cannot tell what a hook made, and lists only grants.
	 */
	void (*watch)(bool is_on);

	/* False if the watched statements gave nobody access to the relation. Quicker than list(). */
	bool (*may_have_given_access)(const RelationName *name);

	/* False if the watched statements granted nothing on any other relation. */
	bool (*may_have_granted_beyond)(const RelationName *name);

	/*
	 * Watching misses some grants and policies, so a maker also made any
	 * that are new after it.
	 */
	bool is_told_by_comparison;
} AttachmentMethods;

#endif
