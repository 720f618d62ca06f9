/* recorded.h - a recording from its text. */
#ifndef TESTS_UNIT_RECORDED_H
#define TESTS_UNIT_RECORDED_H

#include "db/recording.h"

static inline tune_status recording_parse(csv_source source, const layout *layout, int rank,
                                          recording *out, tune_error *err)
{
    *out = (recording){0};
    SCOPED(result_table) table = {0};
    TRY(csv_read(source, &table, err));
    return recording_of_table(&table, layout, rank, out, err);
}

#endif
