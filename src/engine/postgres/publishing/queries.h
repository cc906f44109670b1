/* Catalog queries in which $1 is an OID, for this database and for one that is reached by libpq. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_PUBLISHING_QUERIES_H
#define TRANSFORMER_ENGINE_POSTGRES_PUBLISHING_QUERIES_H

#include "engine/postgres/publishing/publishing.h"

/* attachments.c. */
extern const char *const attachments_query;
extern const char *const attachments_grants_query;

/* A hypertable cannot be made a plain table again, so such attachments of one have to stay. */
extern bool attachment_may_make_hypertable(const Attachment *attachment);

#define ROW_SECURITY "row security"

/* What attachments_query gives. */
enum
{
	ATTACHED_KIND,
	ATTACHED_KEY,
	ATTACHED_REMOVAL,
	ATTACHED_OBJECT,	 /* NULL if it is a mere flag */
	ATTACHED_DEFINITION, /* NULL if whoever made it had to name it */
	ATTACHED_RELATED,	 /* a key's index, a foreign key's table, or a flag's column */
};

/* What attachments_grants_query gives, after the first three of those. */
enum
{
	GRANTED_ROLE = ATTACHED_REMOVAL + 1,
	GRANTED_PRIVILEGE,
	GRANTED_COLUMN,
	GRANTED_OPTION
};

/* dependents.c */
/* What the queries of dependent_classes give; they give no row for an object of another kind. */
enum
{
	DEFINITION_TABLE,
	DEFINITION_DROP,
	DEFINITION_CREATE,
	DEFINITION_FINISH,		  /* a further statement, or NULL */
	DEFINITION_KEY,			  /* only for a policy or a constraint */
	DEFINITION_IS_OF_CONTRACT /* only for a constraint */
};

typedef struct DependentClass
{
	Oid catalog;
	DependentKind kind;
	const char *keyword; /* in COMMENT ON */
	const char *query;
} DependentClass;

extern const DependentClass dependent_classes[]; /* the last has no query */

/* Sets what tells who made the dependent, from a row of the class's query. */
extern void dependent_read_origin(Dependent *dependent, const DependentClass *class, char **row);

/* grants.c */
extern const char *const grants_granted_query;

/* index_config.c */
typedef struct IndexedTable
{
	Engine *engine;
	const RelationName *name;
	List *indexes; /* rows of index_config_query */

	/* Whether any relation or index has the name. */
	bool (*is_taken)(Engine *engine, const RelationName *name);
} IndexedTable;

extern const char *const index_config_query;

/* As indexes_plan(). */
extern List *index_config_plan(TableChanges *changes, const IndexedTable *table,
							   const Value *config);

/* prototype.c */
extern void prototype_refuse_published(const char *table) __attribute__((noreturn));
extern const char *const prototype_special_query;
extern const char *const prototype_settings_query;

/* properties.c */
/* The columns of the queries below. Their statements also fit a successor of the same name. */
enum
{
	PROPERTY_ATTNUM,
	PROPERTY_COLUMN,
	PROPERTY_SET,
	PROPERTY_UNSET
};

extern const char *const properties_relation_query;
extern const char *const properties_column_query;
extern const char *const properties_statistics_query;
extern const char *const properties_not_null_query;

#endif
