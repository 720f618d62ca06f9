/* report.h - a kernel's results as one web page. docs/reports.md describes it. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "db/problems.h"
#include "lua/spec/spec.h"

/* Appends the page for those of `problems` (from db_list_problems) that are marked as shown. */
tune_status report_write(db *d, spec *spec, const buffer *problems, buffer *out, tune_error *err);

#endif
