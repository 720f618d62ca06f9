/* parts.h - what the files of a report share. The rows are read once and summarised, so the
 * page's scripts only draw, and its length does not grow with the database. */
#ifndef REPORT_PARTS_H
#define REPORT_PARTS_H

#include "lua/spec/spec.h"
#include "model/metric_format.h"
#include "report/causes.h"

#include <sys/param.h>

enum { MAX_SHOWN_TEXT = 600 }; /* bytes of a name, a configuration or a message */

/* One size on one GPU model. */
typedef struct {
    const stored_problem *problem;
    bool listed;  /* in the winners' table and the charts against size */
    bool studied; /* it also has a study: see study.c */
    point winner; /* set if it is listed and `winner_us` is not 0 */
    double winner_us, default_us, baseline_us, tuned_baseline_us; /* 0 where there is none */
    int disturbances;                                             /* the winner's */
    json_t *study;                                                /* owned; NULL unless studied */
    double default_gain; /* the winner's over the default, by the objective; or 0 */
    outcome *metrics;    /* owned: the winner's result, if it is listed and has metrics; or NULL */
    json_t *energies;    /* owned, or NULL: the points of its plot of energy against time */
    json_t *values;      /* likewise for the objective, if that is another metric */
} size_result;

typedef struct {
    size_result *sizes; /* least work first */
    size_t count;
    int64_t verdicts[VERDICT_COUNT];
    cause_list failures;
    json_t *ranges;     /* owned: see ranges.c */
    size_t range_count; /* those that the page has no room for included */
} gpu_section;

typedef struct {
    const spec_info *kernel;
    objective objective;
    buffer sizes;    /* of size_result, by GPU */
    buffer sections; /* of gpu_section, by name */
} report_data;

/* read.c. End *out with report_data_free, even on failure. It borrows the spec and the problems. */
tune_status report_data_read(db *d, spec *spec, const buffer *problems, report_data *out,
                             tune_error *err);
void report_data_free(report_data *s);
double problem_work(const stored_problem *p);    /* flops, else bytes, else the extents' product */
const char *baseline_name(const gpu_section *c); /* its name, or "" */

typedef struct {
    point point;
    double time_us; /* 0 for a failure */
} timed_point;

/* Whatever returns JSON gives a new reference, or NULL when memory is out. */

/* study.c: the study of one size, which is the page's histogram, progress chart and heat maps
 * for it. Trials are in the order of measuring. `room` is about how many numbers the heat maps may
 * hold. */
json_t *study_json(const layout *layout, const timed_point *trials, size_t count, int64_t room);

/* influence.c: which tunables matter, and heat maps, from the trials of one variant. It takes what
 * it uses from *room. */
json_t *influence_json(const layout *layout, const timed_point *trials, size_t count,
                       int64_t *room);

/* ranges.c: sets the section's ranges, from the widest `limit` of its GPU's among `selectors`,
 * which are as coverage_list gives them. */
tune_status ranges_read(db *d, const buffer *selectors, size_t limit, gpu_section *section,
                        tune_error *err);

/* json.c */
json_t *report_data_json(const report_data *s);
json_t *json_plotted(const layout *layout, point point, const stored_row *row, const char *metric);
json_t *json_printable(buffer *text); /* frees `text`; cuts what is very long */
json_t *json_text(const char *text);  /* likewise printable */

/* html.c */
void html_text(const char *text, buffer *out);
void html_gpu_headings(const report_data *s, buffer *out); /* name, architecture, origin of times */
void html_objective(const report_data *s, buffer *out);    /* what makes a winner */
void html_winners(const report_data *s, buffer *out);

#endif
