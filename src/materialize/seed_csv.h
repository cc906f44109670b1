/* A seed's file as rows of text. */
#ifndef TRANSFORMER_MATERIALIZE_SEED_CSV_H
#define TRANSFORMER_MATERIALIZE_SEED_CSV_H

#include "base/report.h"

typedef struct CsvFile CsvFile;

/*
 * Reads the header, and fails if the file is not a table with that delimiter.
 * From then on the place's line is that of the latest row.
 */
extern CsvFile *csv_open(const char *text, const char *delimiter, ErrorPlace *place);

/* The columns' names from the header, none of them empty or repeated. */
extern List *csv_column_names(const CsvFile *file);

/* A cell for each column, NULL where it is null; valid until the next call. NULL at the end. */
extern const char **csv_next_row(CsvFile *file);

/* Whether the latest row had fewer values than the header. */
extern bool csv_row_is_short(const CsvFile *file);

/* After the last row: warns of rows that look out of place, and goes back to the first. */
extern void csv_rewind(CsvFile *file);

/* The cell without the white space around it; the cell itself if it has none. */
extern const char *csv_trim(const char *cell);

#endif
