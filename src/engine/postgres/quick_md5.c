/*
 * md5(text), for scans that compute millions of surrogate keys.
 *
 * The server's function has OpenSSL look up the algorithm in each call, which
 * takes several times as long as the digest of a short text.
 */
#include "postgres.h"

#include <openssl/evp.h>

#include "catalog/pg_type.h"
#include "common/md5.h"
#include "nodes/nodeFuncs.h"
#include "nodes/value.h"
#include "parser/parse_func.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "catalog/query.h"
#include "engine/postgres/postgres_shortcuts.h"

text *
quick_md5(const text *input)
{
	static EVP_MD_CTX *digest = NULL;
	static const EVP_MD *algorithm_to_look_up = NULL;
	unsigned char bytes[MD5_DIGEST_LENGTH];
	char hex[2 * MD5_DIGEST_LENGTH];

	if (digest == NULL)
	{
		digest = EVP_MD_CTX_new();
		algorithm_to_look_up = EVP_md5();
	}
	if (digest == NULL || EVP_DigestInit_ex(digest, algorithm_to_look_up, NULL) != 1 ||
		EVP_DigestUpdate(digest, VARDATA_ANY(input), VARSIZE_ANY_EXHDR(input)) != 1 ||
		EVP_DigestFinal_ex(digest, bytes, NULL) != 1)
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not compute MD5 hash"));
	algorithm_to_look_up = NULL;
	hex_encode((const char *) bytes, sizeof(bytes), hex);
	return cstring_to_text_with_len(hex, sizeof(hex));
}

static bool
redirect_calls(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, redirect_calls, context, 0);
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_MD5_TEXT)
		((FuncExpr *) node)->funcid =
			LookupFuncName(list_make2(makeString(CATALOG_SCHEMA), makeString("quick_md5")), 1,
						   (Oid[]){TEXTOID}, false);
	return expression_tree_walker(node, redirect_calls, context);
}

void
quick_md5_substitute(Query *query)
{
	redirect_calls((Node *) query, NULL);
}
