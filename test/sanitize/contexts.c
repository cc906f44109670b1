/*
 * Shows palloc to AddressSanitizer; the linker puts this in place of the server's function.
 *
 * A context gives each chunk that is large for its blocks a malloc() of its own. With blocks
 * this small, that is every chunk over 16 bytes, whether we or the server ask for it. A server
 * with assertions refuses such sizes.
 */
#include "postgres.h"

#include "utils/memutils.h"

#define TINY_BLOCK_BYTES 144

extern typeof(AllocSetContextCreateInternal) __real_AllocSetContextCreateInternal;
extern typeof(AllocSetContextCreateInternal) __wrap_AllocSetContextCreateInternal;

MemoryContext
__wrap_AllocSetContextCreateInternal(MemoryContext parent, const char *name, Size minimum,
									 Size first_block, Size largest_block)
{
	return __real_AllocSetContextCreateInternal(parent, name, 0, TINY_BLOCK_BYTES,
												TINY_BLOCK_BYTES);
}
