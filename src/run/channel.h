/* What a leader and its workers share. */
#ifndef TRANSFORMER_RUN_CHANNEL_H
#define TRANSFORMER_RUN_CHANNEL_H

#include "port/atomics.h"
#include "storage/shm_mq.h"

#define CHANNEL_QUEUE_BYTES 65536

/*
 * The leader sends JSON: the finished Setup, and then each Step. A worker sends the protocol's
 * notices and errors, and a message of this type when it is ready and with each StepOutcome.
 */
#define CHANNEL_OUTCOME 'o'

typedef union ChannelQueue
{
	char bytes[CHANNEL_QUEUE_BYTES];
	max_align_t alignment;
} ChannelQueue;

typedef struct WorkerChannel
{
	ChannelQueue steps;
	ChannelQueue replies;

	/*
	 * The number, from 1, of the step that was cancelled because it waited
	 * for the leader's lock.
	 */
	pg_atomic_uint32 abandoned_step;
} WorkerChannel;

typedef struct PoolSegment
{
	Oid database;
	Oid authenticated_role;
	Oid role;
	int channel_count;
	WorkerChannel channels[FLEXIBLE_ARRAY_MEMBER];
} PoolSegment;

/* After the channels: JSON of the workspace's "setup" and the caller's "settings". */
#define POOL_SEGMENT_TEXT(segment) ((char *) &(segment)->channels[(segment)->channel_count])

extern PGDLLEXPORT void transformer_worker_main(Datum segment_handle);

#endif
