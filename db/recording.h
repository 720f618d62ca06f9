/* recording.h - measurements as CSV: a column for each tunable, `time_ms`, and optional others. */
#ifndef DB_RECORDING_H
#define DB_RECORDING_H

#include "base/map.h"
#include "db/csv.h"
#include "db/problems.h"
#include "model/config.h"

typedef struct {
    point point;
    verdict verdict;
    double time_us;
    int line;
} recorded_time;

/* The rows of one device, size and cache mode. */
typedef struct {
    stored_problem problem; /* a size of rank 0, or a device named "", where the file has none */
    buffer times;           /* of recorded_time */
    map by_point;           /* positions in `times` */
} recorded_problem;

/* All zero is empty. */
typedef struct {
    buffer problems; /* of recorded_problem, in the order that they appear */
    size_t skipped;  /* rows with a value that the layout does not have */
    int first_skipped_line;
    char first_skipped_cell[128]; /* "BX=48" */
    size_t repeats;               /* rows whose configuration an earlier row has */
    int first_repeat_line;
    uint64_t hash;
} recording;

/* Reads `source` as configurations of `layout` at sizes of `rank`. Where a configuration appears
 * twice, the last row counts, unless an earlier one found the code wrong. The caller ends *out with
 * recording_free, even on failure. */
tune_status recording_parse(csv_source source, const layout *layout, int rank, recording *out,
                            tune_error *err);
void recording_free(recording *r);

/* A line for the user about the rows that were skipped or repeated, or "". `judge` is what the
 * layout came from. */
typedef struct {
    char text[512];
} recording_note;
recording_note recording_caveat(const recording *r, const char *name, const char *judge);

/* Why no spec can have a tunable of this name, as in "is reserved"; NULL if one can. */
const char *recording_name_fault(const char *name);

/* In a translated source, the headings that are not tunables' begin with this. */
#define OWN_COLUMN_MARK "@"

/* Whether a heading is `own`, one of the names that recordings reserve, in any case. */
bool recording_column_is(const csv_reader *header, size_t position, const char *own);

/* Whether a column says something other than a tunable's value. */
bool recording_reserves_column(const csv_reader *header, size_t position);

#endif
