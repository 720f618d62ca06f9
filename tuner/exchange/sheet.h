/* sheet.h - a recording in the making, for files of another form. Its columns are added as they
 * turn up. All zero is empty. */
#ifndef EXCHANGE_SHEET_H
#define EXCHANGE_SHEET_H

#include "base/buffer.h"
#include "base/map.h"
#include "model/outcome.h"

#include <jansson.h>

typedef struct {
    buffer header, rows;
    buffer lines; /* of int, as in csv_source */
    buffer cells; /* of buffer: the row in hand */
    map columns;
} sheet;

/* Each fills a cell of the row in hand. `column` is one of a recording's own, and is left empty
 * for NULL or null. A tunable's null is the text "None". */
tune_status sheet_set(sheet *s, const char *column, const json_t *value, tune_error *err);
tune_status sheet_set_tunable(sheet *s, const char *name, const json_t *value, tune_error *err);

/* `line` is where the row stands in its own file. */
tune_status sheet_end_row(sheet *s, verdict verdict, double time_ms, int line, tune_error *err);

/* Moves the recording and its lines into two empty buffers. */
tune_status sheet_finish(sheet *s, buffer *text, buffer *lines, tune_error *err);
void sheet_free(sheet *s); /* leaves it empty */

#endif
