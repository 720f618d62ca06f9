/* peers.h - one result of a Kernel Tuner cache or of a T4 file, as a row of a recording. */
#ifndef EXCHANGE_PEERS_H
#define EXCHANGE_PEERS_H

#include "exchange/sheet.h"

/* What the two formats call each verdict. Kernel Tuner has no word for success. */
extern const char *const kernel_tuner_failures[VERDICT_COUNT];
extern const char *const t4_invalidities[VERDICT_COUNT];

/* `heading` is an object of the file's other members. */
tune_status kernel_tuner_row(sheet *s, const json_t *heading, const json_t *row, int line,
                             tune_error *err);
tune_status t4_row(sheet *s, const json_t *heading, const json_t *row, int line, tune_error *err);

/* Makes a cache's heading ready for its rows, and *ready false if it names no tunables. The rows
 * get the cache's own device and size only where asked. */
tune_status kernel_tuner_prepare(json_t *heading, bool with_device, bool with_size, bool *ready,
                                 tune_error *err);

/* Whether a T4 heading leaves the times in milliseconds. */
bool t4_is_in_ms(const json_t *heading);

#endif
