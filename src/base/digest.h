/* Digests of text, as text. */
#ifndef TRANSFORMER_BASE_DIGEST_H
#define TRANSFORMER_BASE_DIGEST_H

#define MD5_HEX_LENGTH 32

extern char *md5_hex(const char *content);
extern char *sha256_encoded(const char *content, const char *encoding); /* as in encode() */

#endif
