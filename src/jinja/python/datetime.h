/* What the files of the datetime and pytz modules share. A method's state is its Value. */
#ifndef TRANSFORMER_JINJA_PYTHON_DATETIME_H
#define TRANSFORMER_JINJA_PYTHON_DATETIME_H

#include "base/temporal.h"
#include "jinja/python.h"

/* The Timestamp of the day before Python's ordinal 1, and of 1970-01-01. */
#define ORDINAL_EPOCH (-730120 * USECS_PER_DAY)
#define UNIX_EPOCH ((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

extern const ValueMethod temporal_methods[]; /* of dates, times and datetimes */
extern const ValueMethod calendar_methods[]; /* of dates and datetimes */
extern const ValueMethod clock_methods[];	 /* of times and datetimes */
extern const ValueMethod datetime_methods[];
extern const ValueMethod timedelta_methods[];

extern Value *temporal_attribute(Value *value, const char *name);

/* NULL unless Python defines the operator for these operands. */
extern Value *temporal_arithmetic(PythonOperator op, Value *left, Value *right);

/* The nearest whole number of microseconds; raises an error if it is out of range. */
extern int64 whole_micros(Value *number);

/* Binds the arguments of a constructor, or of replace() if there is an original. */
extern Value *temporal_construct(ValueKind kind, const Value *original, const CallArgs *args);

/* strftime(), strptime() and fromisoformat(). */
extern const char *temporal_format(const Value *value, const char *format);
extern Value *temporal_parse(const char *text, const char *format);
extern Value *temporal_parse_iso(ValueKind kind, const char *text);

/* Moves to that week and day of the ISO year in fields; false if there is none. */
extern bool temporal_set_iso_week(TemporalFields *fields, int week, int day);

/* The tzinfo object of a zone, or None; and the reverse. */
extern Value *zone_value(const Zone *zone);
extern Zone zone_argument(const Value *tzinfo);

/* A datetime at an instant. A naive zone gives the wall clock of the session's. */
extern Value *datetime_at(TimestampTz instant, const Zone *zone);

/* The instant of a datetime. A naive one is in the session's zone. */
extern TimestampTz datetime_instant(const Value *datetime);

extern Zone zone_of_session(TimestampTz instant);
extern TimestampTz clock_now(void);

#endif
