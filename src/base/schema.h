/* Creating a schema that another session may be creating too. */
#ifndef TRANSFORMER_BASE_SCHEMA_H
#define TRANSFORMER_BASE_SCHEMA_H

/* Returns its OID. Only a schema that is absent takes the right to create schemas. */
extern Oid schema_require(const char *name);

#endif
