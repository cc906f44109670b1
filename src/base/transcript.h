/* The statements that a command runs: shown under transformer.debug, and kept for target/run/. */
#ifndef TRANSFORMER_BASE_TRANSCRIPT_H
#define TRANSFORMER_BASE_TRANSCRIPT_H

extern void transcript_define_settings(void);

/* Whether transformer.debug is on. */
extern bool transcript_is_shown(void);

/* Call before a statement runs. If sql is only a part of it, or empty, remark says what it does. */
extern void transcript_note(const char *sql, const char *remark);

/* In between, statements are kept under the subject that a warning would have: messages.h. */
extern void transcript_start(void);
extern void transcript_stop(void);

/* A subject's statements so far, as a script without secrets; or NULL. */
extern const char *transcript_take(const void *subject);

/*
 * A part of a node's work that has files of its own, at path under both compiled/ and run/. The
 * client gets them at once, if statements are kept.
 */
extern void transcript_begin_part(const char *path, const char *query);
extern void transcript_end_part(const char *path);

#endif
