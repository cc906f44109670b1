/* Spark's xxhash64. */
#ifndef TRANSFORMER_STANDARD_HASH_H
#define TRANSFORMER_STANDARD_HASH_H

#define SPARK_HASH_SEED 42

/* The hash of a value that is not null, which is the seed for the next. */
extern uint64 spark_hash(uint64 seed, Datum value, Oid type, int32 typmod);

#endif
