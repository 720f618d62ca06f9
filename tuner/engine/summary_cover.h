/* summary_cover.h - the part of a summary that says what the sizes in between get. */
#ifndef ENGINE_SUMMARY_COVER_H
#define ENGINE_SUMMARY_COVER_H

#include "engine/summary.h"
#include "lookup/coverage.h"
#include "model/format.h"

/* Reads, for each backend, the narrowest selector whose range holds the run's. The winners matter
 * more, so a selector that cannot be read costs only a warning. End it with summary_free_covers. */
void summary_read_covers(run_summary *s);
void summary_free_covers(run_summary *s);

/* Both are for the summary's own backend. */
void summary_write_cover(const run_summary *s, bool names_gpu, buffer *out);
json_t *summary_json_cover(const run_summary *s); /* a new reference; null without a selector */

/* `tune show` words these as a run does. */
figure format_loss(double expected_loss); /* "about 4% slower than tuning each size" */
#define COVERAGE_HEADING "   share  configuration\n"
void write_coverage_item(const coverage *c, const coverage_item *item, buffer *out); /* a line */

#endif
