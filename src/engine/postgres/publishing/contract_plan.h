/* Comparing a table's constraints with its contract's, here or over libpq. */
#ifndef TRANSFORMER_ENGINE_POSTGRES_PUBLISHING_CONTRACT_PLAN_H
#define TRANSFORMER_ENGINE_POSTGRES_PUBLISHING_CONTRACT_PLAN_H

#include "engine/postgres/publishing/publishing.h"

/* The comment that tells a contract's constraints from those made by hand. */
#define CONTRACT_MARK "Declared in the model's contract."

/* dbt makes a contract's constraints before it renames the table, so their names have this. */
#define DBT_NEW_TABLE_SUFFIX "__dbt_tmp"

/* Kinds of constraint in addition to the values of pg_constraint.contype. */
#define KIND_NOT_NULL 'N'
#define KIND_DEFAULT 'D'
#define KIND_IDENTITY 'I'

typedef struct TableConstraint
{
	char kind;
	const char *name;		/* for those three kinds, the column's; may be NULL */
	const char *definition; /* for those three kinds, a clause of ALTER TABLE */
	Oid id;					/* for an identity, its sequence */
	const char *comment;
	const char *comment_target; /* as COMMENT ON names it; NULL if it can have none */
	bool is_in_primary_key;		/* this and the next describe a not-null column */
	bool is_identity;
} TableConstraint;

static inline bool
constraint_is_on_column(const TableConstraint *constraint)
{
	return constraint->kind == KIND_NOT_NULL || constraint->kind == KIND_DEFAULT ||
		   constraint->kind == KIND_IDENTITY;
}

/* A catalog query in which $1 is a table, and the TableConstraints of its rows. */
extern const char *const contract_constraints_query;
extern List *constraints_from_rows(const List *rows);

/* The clause of ALTER TABLE that makes it. */
extern char *constraint_addition(const TableConstraint *constraint, bool with_name);

/* Appends one ALTER TABLE with all the clauses, so that the table is scanned once. */
extern List *constraints_append_alteration(List *statements, const char *table,
										   const List *clauses);

/* In these, contract may be NULL, and only its constraints and is_enforced are read. */
extern bool contract_declares(const Contract *contract, const TableConstraint *existing);

/* Plans what brings the table in line with the contract. Returns the constraints that are to go. */
extern List *contract_plan(TableChanges *changes, const RelationName *name,
						   const Contract *contract, const List *existing);

/* The statements that mark which constraints are the contract's, so that they go with it. */
extern List *contract_marks(const Contract *contract, const List *existing);

#endif
