/* format.h - figures and configurations, as the commands print them. */
#ifndef MODEL_FORMAT_H
#define MODEL_FORMAT_H

#include "model/config.h"
#include "model/outcome.h"
#include "model/size.h"

#include <jansson.h>

typedef struct {
    char text[48];
} figure;

figure format_time(double time_us);     /* "812 ns", "61.3 us", "2.73 ms" */
figure format_duration(double seconds); /* "8.3 s", "2 min 5 s" */
figure format_rate(double flops, double bytes,
                   double time_us);               /* "50.3 TFLOP/s", "3971 GB/s", "" */
figure format_spread(double spread, int samples); /* "0.3%"; "" for a lone sample */
figure format_flags(int disturbances);            /* " (shared)", "" */

/* Appends "3 wrong_output, 1 crash" for the counts that are not of VERDICT_OK. */
void write_failure_counts(const int verdicts[VERDICT_COUNT], buffer *out);

/* The length of the first line of `text`, for "%.*s". */
int first_line(const char *text);

/* Each returns a new reference, or NULL when memory is out, which json_pack's "o" passes on. */
json_t *json_config(const layout *layout, point point);
json_t *json_numbers(const int64_t *numbers, int count);
json_t *json_figure(double number); /* to the timer's precision; null for 0 */

/* Takes both references, and returns the array with the item added. */
json_t *json_append(json_t *array, json_t *item);

#endif
