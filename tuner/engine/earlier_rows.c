#include "engine/earlier_rows.h"

#include "base/hash.h"

#include <stdlib.h>

struct earlier_rows {
    stored_problem problem;
    map codes, faults; /* from a configuration's hash to its row's code */
    buffer winner;     /* its JSON, or empty */
    uint64_t winner_code;
};

static tune_status note_row(const stored_row *row, void *context, tune_error *err)
{
    earlier_rows *rows = context;
    const uint64_t key = hash_text(0, row->config);
    if (row->winner) {
        buffer_add_text(&rows->winner, row->config);
        rows->winner_code = row->code;
    }
    TRY(buffer_status(&rows->winner, err));
    TRY(map_put(&rows->codes, key, row->code, err));
    return verdict_is_fault(row->result.verdict) ? map_put(&rows->faults, key, row->code, err)
                                                 : TUNE_OK;
}

tune_status earlier_rows_read(db *d, const stored_problem *stored, earlier_rows **out,
                              tune_error *err)
{
    earlier_rows *rows = *out = calloc(1, sizeof *rows);
    if (!rows)
        return fail_no_memory(err);
    rows->problem = *stored;
    return db_each_row(d, stored->id, ROWS_AS_STORED, note_row, rows, err);
}

void earlier_rows_destroy(earlier_rows *rows)
{
    if (!rows)
        return;
    map_free(&rows->codes);
    map_free(&rows->faults);
    buffer_free(&rows->winner);
    free(rows);
}

const map *earlier_rows_faults(const earlier_rows *rows)
{
    return rows && rows->winner.length > 0 ? &rows->faults : NULL;
}

static tune_status was_current(void *context, const device *device, const size *size,
                               const char *json, uint64_t code, bool *current, tune_error *err)
{
    (void)device, (void)size, (void)err;
    size_t earlier;
    *current = map_find(context, hash_text(0, json), &earlier) && earlier == code;
    return TUNE_OK;
}

static tune_status put_back(const earlier_rows *rows, db *d, const stored_problem *now,
                            tune_error *err)
{
    map codes = rows->codes;
    TRY(db_update_staleness(d, &(kernel_code){.is_current = was_current, .context = &codes}, now,
                            err));
    const stored_row winner = {.config = buffer_text(&rows->winner), .code = rows->winner_code};
    return rows->problem.settled ? db_set_winner(d, &rows->problem, &winner, err) : TUNE_OK;
}

tune_status earlier_rows_restore(const earlier_rows *rows, db *d, const stored_problem *now,
                                 bool has_correct_row, tune_error *err)
{
    if (!now->id || (has_correct_row && rows->winner.length == 0))
        return TUNE_OK;
    TRY(db_begin(d, err));
    return db_end(d, put_back(rows, d, now, err), err);
}
