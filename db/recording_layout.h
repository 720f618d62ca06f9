/* recording_layout.h - the variants, tunables and values of a recording that comes with no spec. */
#ifndef DB_RECORDING_LAYOUT_H
#define DB_RECORDING_LAYOUT_H

#include "base/arena.h"
#include "db/csv.h"
#include "model/config.h"

/* Every named column that recordings do not reserve is a tunable of each variant that has a value
 * in it. Values are in ascending order. *out lives in `memory`.
 * With `left_out`, columns that a spec could not have as tunables are named there instead. */
tune_status recording_layout(csv_source source, arena *memory, layout *out, buffer *left_out,
                             tune_error *err);

/* Appends a line "variant:NAME=value" for each value that the column added_by_set vouches for. */
tune_status recording_added_values(csv_source source, buffer *lines, tune_error *err);

#endif
