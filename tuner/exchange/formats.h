/* formats.h - each format's writer and, where it can be imported, its reader. */
#ifndef EXCHANGE_FORMATS_H
#define EXCHANGE_FORMATS_H

#include "base/input.h"
#include "exchange/json_results.h"

typedef tune_status format_writer(exporter *e, tune_error *err);
format_writer export_csv, export_json, export_t4, export_kernel_tuner, export_header, export_db;

/* Reads the rest of `in`. A last line that may be cut short is left out, and *dropped_line is then
 * its number; else 0. The caller ends *out with result_table_free, even on failure. */
tune_status csv_read_whole_rows(input *in, result_table *out, int *dropped_line, tune_error *err);

/* Each fills the table's last row from one result. */
typedef tune_status result_reader(json_reader *r, const json_t *result, tune_error *err);
result_reader t4_read_result, kernel_tuner_read_result;

/* Whether a T4 heading leaves the times in milliseconds. */
bool t4_is_in_ms(const json_t *heading);

/* Makes a cache's heading ready for its results; *ready is false if it names no tunables. The rows
 * get the cache's own device and size only where asked. */
tune_status kernel_tuner_prepare(json_t *heading, bool with_device, bool with_size, bool *ready,
                                 tune_error *err);

#endif
