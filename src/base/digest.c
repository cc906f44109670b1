/* Digests of text, as text. */
#include "postgres.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <xxhash.h>

#include "common/md5.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/digest.h"

char *
md5_hex(const char *content)
{
	return TextDatumGetCString(DirectFunctionCall1(md5_text, CStringGetTextDatum(content)));
}

char *
sha256_encoded(const char *content, const char *encoding)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];

	SHA256((const unsigned char *) content, strlen(content), bytes);
	return TextDatumGetCString(DirectFunctionCall2(
		binary_encode, PointerGetDatum(cstring_to_text_with_len((char *) bytes, sizeof(bytes))),
		CStringGetTextDatum(encoding)));
}

/* The server's md5() has OpenSSL look up the algorithm in each call, which takes the most time. */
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

char *
hex_from_bytes(const void *bytes, size_t length)
{
	char *hex = palloc(2 * length + 1);

	hex[hex_encode(bytes, length, hex)] = '\0';
	return hex;
}

void *
hex_to_bytes(const char *hex, size_t *length)
{
	char *bytes = palloc(strlen(hex) / 2 + 1);

	*length = hex_decode(hex, strlen(hex), bytes);
	return bytes;
}

char *
quick_digest(const void *bytes, size_t length)
{
	XXH128_hash_t digest = XXH3_128bits(bytes, length);

	return hex_from_bytes(&digest, sizeof(digest));
}

char *
quick_digest_text(const char *content)
{
	return quick_digest(content, strlen(content));
}
