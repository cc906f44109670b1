/* The functions in transformer_catalog, which only the library's own queries call. */
#include "postgres.h"

#include "fmgr.h"

#include "engine/postgres/postgres_shortcuts.h"

PG_FUNCTION_INFO_V1(transformer_quick_md5);

Datum
transformer_quick_md5(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(quick_md5(PG_GETARG_TEXT_PP(0)));
}
