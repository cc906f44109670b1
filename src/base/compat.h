/* Every difference between PostgreSQL 15 and 18 that concerns us. */
#ifndef TRANSFORMER_BASE_COMPAT_H
#define TRANSFORMER_BASE_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "transformer supports PostgreSQL 15 to 18"
#endif

#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "tcop/pquery.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"

/* 16 merged the access checks of most kinds of object. */
#if PG_VERSION_NUM >= 160000
#define pg_namespace_aclcheck(schema, role, mode)                                                  \
	object_aclcheck(NamespaceRelationId, schema, role, mode)
#define pg_class_ownercheck(relation, role) object_ownercheck(RelationRelationId, relation, role)
#endif

/* 16 renamed file nodes to locators. */
#if PG_VERSION_NUM >= 160000
#define rd_firstRelfilenodeSubid rd_firstRelfilelocatorSubid
#define rd_newRelfilenodeSubid rd_newRelfilelocatorSubid
#define RelationAssumeNewRelfilenode RelationAssumeNewRelfilelocator
#endif

/* 16 lets the JSON parser's callbacks fail. */
#if PG_VERSION_NUM >= 160000
#define JsonActionResult JsonParseErrorType
#define JSON_ACTION_OK JSON_SUCCESS
#else
#define JsonActionResult void
#define JSON_ACTION_OK
#endif

#if PG_VERSION_NUM >= 170000
#define json_lexer(text, length) makeJsonLexContextCstringLen(NULL, text, length, PG_UTF8, true)
#else
#define json_lexer(text, length) makeJsonLexContextCstringLen(text, length, PG_UTF8, true)
#endif

#if PG_VERSION_NUM >= 170000
#define IsBackgroundWorker AmBackgroundWorkerProcess()
#endif

#if PG_VERSION_NUM >= 180000
#define PortalRun(portal, count, is_top_level, run_once, dest, other_dest, completion)             \
	PortalRun(portal, count, is_top_level, dest, other_dest, completion)
#endif

static inline struct config_generic **
compat_guc_variables(int *count)
{
#if PG_VERSION_NUM >= 160000
	return get_guc_variables(count);
#else
	*count = GetNumConfigOptions();
	return get_guc_variables();
#endif
}

#endif
