/* formats.h - each format's writer and, where it can be imported, its reader. */
#ifndef EXCHANGE_FORMATS_H
#define EXCHANGE_FORMATS_H

#include "exchange/json_results.h"

format_writer export_csv, export_json, export_t4, export_kernel_tuner, export_header, export_db;

/* Reads the rest of `in`. A last line that may be cut short is left out, and *dropped_line is then
 * its number; else 0. The caller ends *out with result_table_free, even on failure. */
tune_status csv_read_whole_rows(input *in, result_table *out, int *dropped_line, tune_error *err);

/* The stream must be at the value of "results". */
void t4_read_results(json_reader *r);
bool t4_is_in_ms(const json_t *heading); /* whether it leaves the times in milliseconds */

/* The stream must be at the value of "cache". The rows get the cache's own device and size only
 * where asked. If the heading names no tunables yet, it skips them and gives false. */
bool kernel_tuner_read_cache(json_reader *r, bool with_device, bool with_size);

#endif
