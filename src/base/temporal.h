/* Python's date, time, datetime and timedelta. */
#ifndef TRANSFORMER_BASE_TEMPORAL_H
#define TRANSFORMER_BASE_TEMPORAL_H

#include "pgtime.h"

#include "base/value.h"

typedef enum ZoneKind
{
	ZONE_NAIVE,
	ZONE_FIXED,	  /* datetime.timezone */
	ZONE_UTC,	  /* pytz.utc */
	ZONE_MINUTES, /* pytz.FixedOffset() */
	ZONE_NAMED	  /* pytz.timezone() */
} ZoneKind;

/* As in pytz, a named zone keeps one of its offsets until it is localized or normalized. */
typedef struct Zone
{
	ZoneKind kind;
	int offset; /* seconds east of UTC */
	int saving; /* the part of that which is daylight saving */
	char abbreviation[16];
	pg_tz *rules; /* if named; the server keeps these for good */
} Zone;

typedef struct Temporal
{
	/* The wall clock as a Timestamp; for a time, since midnight; for a timedelta, its length. */
	int64 micros;
	Zone zone;
	bool fold; /* it is the second time that the wall clock shows this */
} Temporal;

typedef struct TemporalFields
{
	int year;
	int month;
	int day;
	int hour;
	int minute;
	int second;
	int microsecond;
	int fold;
} TemporalFields;

extern const Zone zone_utc;

extern Zone zone_fixed(int offset);
extern void zone_print(StringInfo out, const Zone *zone, bool as_repr);

/* "+01:00", with that separator. */
extern void zone_print_offset(StringInfo out, int offset, const char *separator);

/* Both raise an error for what is out of range. zone may be NULL. */
extern Value *value_temporal(ValueKind kind, int64 micros, const Zone *zone);
extern Value *temporal_from_fields(ValueKind kind, const TemporalFields *fields, const Zone *zone);

extern bool value_is_temporal(const Value *value);
extern bool temporal_is_aware(const Value *value);
extern TemporalFields temporal_fields(const Value *value);

/* A timedelta's whole days, rounded down, and the microseconds that remain. */
extern int64 temporal_split_days(int64 micros, int64 *remainder);

/* isoformat(). clock_length is that of "12:34:56.789", or 0 for whatever the value needs. */
extern void temporal_print_iso(StringInfo out, const Value *value, const char *separator,
							   int clock_length);
extern void temporal_print(StringInfo out, const Value *value, bool as_repr);

/* Readers that move *cursor past what they accept. */
extern bool temporal_read_number(const char **cursor, int min_digits, int max_digits, int *number);
extern bool temporal_read_fraction(const char **cursor, int *microsecond);
extern bool temporal_read_offset(const char **cursor, Zone *zone);

#endif
