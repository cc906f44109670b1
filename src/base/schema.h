/* Creating a schema that another session may be creating too. */
#ifndef TRANSFORMER_BASE_SCHEMA_H
#define TRANSFORMER_BASE_SCHEMA_H

/* Creates a schema if it is absent, and returns its OID. Only creating needs the privilege. */
extern Oid schema_require(const char *name);

#endif
