/* What a leader and its workers share. */
#ifndef TRANSFORMER_RUN_CHANNEL_H
#define TRANSFORMER_RUN_CHANNEL_H

#include "port/atomics.h"
#include "storage/shm_mq.h"

#define CHANNEL_QUEUE_BYTES 65536

/*
 * The leader sends JSON: what it has added to the setup, and then steps. A worker
 * sends the protocol's notices and errors, and this message with each outcome,
 * and once when it is ready.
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

	/* The number of the step, from 1, that the leader cancelled for waiting on it. */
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
