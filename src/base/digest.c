/* Digests of text, as text. */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/digest.h"

char *
md5_hex(const char *content)
{
	return TextDatumGetCString(DirectFunctionCall1(md5_text, CStringGetTextDatum(content)));
}

char *
sha256_encoded(const char *content, const char *encoding)
{
	Datum digest = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(content));

	return TextDatumGetCString(
		DirectFunctionCall2(binary_encode, digest, CStringGetTextDatum(encoding)));
}
