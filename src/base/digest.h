/* Digests of text, as text. */
#ifndef TRANSFORMER_BASE_DIGEST_H
#define TRANSFORMER_BASE_DIGEST_H

#define MD5_HEX_LENGTH 32

extern char *md5_hex(const char *content);
extern text *quick_md5(const text *input); /* for scans that compute millions of keys */
extern char *sha256_encoded(const char *content, const char *encoding); /* as in encode() */

#endif
