/* last_line.h - a recording that does not end in a newline: cut short, or just saved that way? */
#ifndef EXCHANGE_LAST_LINE_H
#define EXCHANGE_LAST_LINE_H

#include "base/buffer.h"

/* Drops what follows the last newline if it `is_cut`, or unless it shows itself to be a whole row.
 * *line is the number of the line that was dropped, or 0. */
tune_status drop_cut_line(buffer *text, bool is_cut, int *line, tune_error *err);

#endif
