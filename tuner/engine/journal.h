/* journal.h - one backend's results on their way into the database. Rows wait a moment, so that
 * many share one commit. The run's observer hears of a failure once its row is committed. */
#ifndef ENGINE_JOURNAL_H
#define ENGINE_JOURNAL_H

#include "engine/run.h"

typedef struct {
    size_report *report; /* whose `stored` problem gets its id when its first row is saved */
    point point;
    uint64_t code; /* from spec_code_hash */
    outcome result;
    bool is_finalist, replaces_fault;
    enum {
        ROW_WHOLE,
        ROW_CHECK,  /* it says only that the stored row passed the deep check, with max_error */
        ROW_METRICS /* it replaces only the stored row's metrics */
    } kind;
} journal_row;

/* The caller sets the first two, and leaves the rest zero. */
typedef struct {
    const run_options *options; /* borrowed */
    kernel_ref kernel;
    buffer rows;      /* of journal_row: those that are not saved yet */
    buffer programs;  /* likewise: units, each followed by its packed program */
    map known_units;  /* those that have been added */
    buffer json;      /* of the configuration being written */
    double last_save; /* by clock_now, or 0 */
} journal;

void journal_free(journal *j); /* saves nothing */

tune_status journal_add(journal *j, const journal_row *row, tune_error *err);

/* Stores the CUBIN of a correct entrant with the next rows, so that no launch has to compile it. */
tune_status journal_add_program(journal *j, const entrant *e, tune_error *err);

tune_status journal_save(journal *j, tune_error *err);

/* journal_save in two halves, as db_begin and db_end, for more writes in the same transaction. */
tune_status journal_begin_save(journal *j, tune_error *err);
tune_status journal_end_save(journal *j, tune_status status, tune_error *err);

/* Between those halves, makes a row that was added earlier its problem's winner. */
tune_status journal_set_winner(journal *j, const journal_row *row, tune_error *err);

#endif
