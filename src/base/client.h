/* Names on which the command-line client and the server agree. */
#ifndef TRANSFORMER_BASE_CLIENT_H
#define TRANSFORMER_BASE_CLIENT_H

/* The target of a project whose profile names none. */
#define DEFAULT_TARGET "default"

/* In a target of the profile that the client sends: further members of "target" in templates. */
#define CONNECTION_KEY "!connection"

/* The var by which a project says whose SQL it is written in. */
#define DIALECT_VAR "transformer_dialect"

/* A var or environment variable with this prefix is a secret. */
#define SECRET_PREFIX "DBT_ENV_SECRET"

/* In a call's env: the password for the target's postgres_fdw server. */
#define PASSWORD_VARIABLE SECRET_PREFIX "_TRANSFORMER_PASSWORD"

/* What is shown in place of a secret. */
#define SECRET_MASK "*****"

/* Templates get the environment variables with this prefix as dbt_metadata_envs. */
#define METADATA_PREFIX "DBT_ENV_CUSTOM_ENV_"

/* In env: a list of those variables in the environment's order, which jsonb would lose. */
#define METADATA_ORDER_KEY "!metadata"

/* In env: a list of the variables that the client has, but whose values it did not send. */
#define WITHHELD_KEY "!withheld"

/* In an object of vars or args: its keys in their own order and types, which jsonb would lose. */
#define KEYS_KEY "!keys"

/* In such an object: true for each key whose value was a date in YAML, or a list of such marks. */
#define DATES_KEY "!dates"

/*
 * The keys of state_results, each with an object by unique id: the statuses in the state's
 * run_results.json, and the max_loaded_at in its sources.json and in the target folder's.
 */
#define STATE_STATUSES_KEY "statuses"
#define STATE_SOURCES_KEY "sources"
#define CURRENT_SOURCES_KEY "current_sources"

/* The SQLSTATE of a notice whose detail is an event of the run, as JSON: see run/events.c. */
#define EVENT_SQLSTATE "00T01"
#define ERRCODE_RUN_EVENT MAKE_SQLSTATE('0', '0', 'T', '0', '1')

/* The SQLSTATE of a notice that shows a statement, under transformer.debug. */
#define STATEMENT_SQLSTATE "00T02"
#define ERRCODE_SHOWN_STATEMENT MAKE_SQLSTATE('0', '0', 'T', '0', '2')

/* The SQLSTATE of a notice with a VACUUM, which the client is to run once it has committed. */
#define POSTPONED_SQLSTATE "00T03"
#define ERRCODE_POSTPONED_STATEMENT MAKE_SQLSTATE('0', '0', 'T', '0', '3')

/* The SQLSTATE of a notice from print(), which unlike log() is the command's output. */
#define PRINT_SQLSTATE "00T04"
#define ERRCODE_PRINTED MAKE_SQLSTATE('0', '0', 'T', '0', '4')

/* The SQLSTATE of a notice of a deprecation. Its constraint name is that of dbt's event. */
#define DEPRECATION_SQLSTATE "00T05"
#define ERRCODE_DEPRECATION MAKE_SQLSTATE('0', '0', 'T', '0', '5')

/* The SQLSTATE of a notice with a path under target/, and that file's text as its detail. */
#define FILE_SQLSTATE "00T06"
#define ERRCODE_OUTPUT_FILE MAKE_SQLSTATE('0', '0', 'T', '0', '6')

/* The SQLSTATE of a warning from exceptions.warn(). */
#define MACRO_WARNING_SQLSTATE "01T01"
#define ERRCODE_MACRO_WARNING MAKE_SQLSTATE('0', '1', 'T', '0', '1')

#endif
