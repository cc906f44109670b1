/* The types that dbt infers for a seed's columns, and what each cell means under them. */
#ifndef TRANSFORMER_MATERIALIZE_SEED_TYPES_H
#define TRANSFORMER_MATERIALIZE_SEED_TYPES_H

#include "base/report.h"
#include "engine/engine.h"

/* What has been seen of one column. */
typedef struct Inference Inference;

extern Inference *inference_create(const char *column);

/* Takes note of a cell that is not null. The current memory context may be reset afterwards. */
extern void inference_observe(Inference *inference, const char *cell, int line, bool in_short_row);

/*
 * After the last cell: the column's type. It fails if that would give a cell another
 * meaning, and warns where cells are not read as they look. previous_type is the one
 * in the existing table, or NULL; it is kept if it is only wider.
 */
extern const char *inference_decide(Inference *inference, const EngineTraits *engine,
									const char *previous_type, ErrorPlace *place);

/* Fails if the cell has a comma that cannot be a thousands mark. */
extern void seed_check_commas(const char *column, const char *cell);

/* Converts a cell to input for the type that inference_decide() chose. */
extern const char *inference_convert(const Inference *inference, const char *cell);

#endif
