/* json_results.h - what the writers of T4 and Kernel Tuner caches share. What those formats have no
 * place for is written under keys that begin with "tune_", which other programs ignore. */
#ifndef EXCHANGE_JSON_RESULTS_H
#define EXCHANGE_JSON_RESULTS_H

#include "exchange/exporter.h"

void write_tune_problem(const stored_problem *p, buffer *out); /* as a member, with its key */
void write_samples_in_ms(const full_row *row, buffer *out);    /* as a list */
void write_result_end(exporter *e, const export_row *row);     /* up to the closing brace */

#endif
