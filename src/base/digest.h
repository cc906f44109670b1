/* Digests of text, as text. */
#ifndef TRANSFORMER_BASE_DIGEST_H
#define TRANSFORMER_BASE_DIGEST_H

#define MD5_HEX_LENGTH 32

/* 128 bits that tell contents apart quickly, but not against someone who looks for collisions. */
extern char *quick_digest(const void *bytes, size_t length);
extern char *quick_digest_text(const char *content);

/* Bytes as hexadecimal text, and back. */
extern char *hex_from_bytes(const void *bytes, size_t length);
extern void *hex_to_bytes(const char *hex, size_t *length);

extern char *md5_hex(const char *content);
extern text *quick_md5(const text *input); /* for scans that compute millions of keys */
extern char *sha256_encoded(const char *content, const char *encoding); /* as in encode() */

#endif
