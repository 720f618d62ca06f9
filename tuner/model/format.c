#include "model/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* At least three digits, and never an exponent. */
static figure with_unit(double number, const char *unit)
{
    figure out;
    const int decimals = number >= 99.95 ? 0 : number >= 9.995 ? 1 : number >= 0.1 ? 2 : 4;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, number, unit);
    return out;
}

figure format_time(double time_us)
{
    return time_us < 1      ? with_unit(1e3 * time_us, "ns")
           : time_us < 1000 ? with_unit(time_us, "us")
           : time_us < 1e6  ? with_unit(time_us / 1e3, "ms")
                            : with_unit(time_us / 1e6, "s");
}

figure format_duration(double seconds)
{
    figure out;
    const long whole = seconds < 1e9 ? (long)seconds : 1000000000;
    if (seconds < 60)
        snprintf(out.text, sizeof out.text, "%.*f s", seconds < 10, seconds);
    else if (seconds < 3600)
        snprintf(out.text, sizeof out.text, "%ld min %ld s", whole / 60, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%ld h %ld min", whole / 3600, whole / 60 % 60);
    return out;
}

figure format_rate(double flops, double bytes, double time_us)
{
    return flops > 0   ? with_unit(flops / time_us / 1e6, "TFLOP/s")
           : bytes > 0 ? with_unit(bytes / time_us / 1e3, "GB/s")
                       : (figure){""};
}

figure format_spread(double spread, int samples)
{
    figure out = {""};
    if (samples > 1)
        snprintf(out.text, sizeof out.text, "%.1f%%", 100 * spread);
    return out;
}

figure format_flags(int disturbances)
{
    figure out = {""};
    if (disturbances)
        snprintf(out.text, sizeof out.text, " (%s)", disturbance_names[disturbances]);
    return out;
}

void write_failure_counts(const int verdicts[VERDICT_COUNT], buffer *out)
{
    const char *separator = "";
    for (int v = VERDICT_OK + 1; v < VERDICT_COUNT; v++)
        if (verdicts[v]) {
            buffer_printf(out, "%s%d %s", separator, verdicts[v], verdict_names[v]);
            separator = ", ";
        }
}

int first_line(const char *text)
{
    return (int)strcspn(text, "\n");
}

json_t *json_config(const layout *layout, point point)
{
    SCOPED(buffer) text = {0};
    point_write_json(layout, point, &text);
    return text.failed ? NULL : json_loads(text.data, 0, NULL);
}

json_t *json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_numbers(const int64_t *numbers, int count)
{
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        array = json_append(array, json_integer(numbers[i]));
    return array;
}

json_t *json_figure(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.7g", number);
    return number == 0 ? json_null() : json_real(strtod(text, NULL));
}
