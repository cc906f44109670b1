/* Edits to users' SQL that work in any dialect, since they need only its tokens. */
#ifndef TRANSFORMER_COMPILE_SQL_TEXT_H
#define TRANSFORMER_COMPILE_SQL_TEXT_H

#include "engine/engine.h"

/* Comments after the closing semicolons stay, and so does all the rest. */
extern char *sql_without_terminator(const Engine *engine, const char *sql);

/* Puts "a as (...), b as (...)" first among the statement's CTEs. */
extern char *sql_with_ctes(const Engine *engine, const char *sql, const char *definitions);

/* Takes our alias off an emptied or filtered relation where the query gives it one of its own. */
extern char *sql_without_doubled_aliases(const Engine *engine, char *sql);

#endif
