#include "gpu/machine.h"

#include "model/outcome.h"

#include <math.h>
#include <sys/param.h>

/* The peak, unless over a quarter of the readings are low: then their lower quartile. The history
 * starts as if it held some readings at the peak, since a GPU that was idle is slow at first. */
static int sustained_percent(const clock_history *history)
{
    enum { PRESUMED_READINGS = 64 };
    uint64_t below = 0;
    for (int percent = 0; percent < LOW_CLOCK_PERCENT; percent++) {
        below += history->low[percent];
        if (4 * below > history->count + PRESUMED_READINGS)
            return percent;
    }
    return 100;
}

bool clock_is_throttled(clock_history *history, double share_of_peak)
{
    const double percent = 100 * share_of_peak;
    history->count++;
    if (percent >= 0 && percent < LOW_CLOCK_PERCENT)
        history->low[(int)percent]++;
    return 100 * percent < LOW_CLOCK_PERCENT * sustained_percent(history);
}

/* The lower quartile is the idle GPU's wait even if a desktop was drawing for part of the time. */
double longest_idle_start_s(double *waits_s, size_t count)
{
    return fmin(TIME_SLICE_S, LONGEST_IDLE_START_S + 3 * quantile(waits_s, count, 0.25));
}

double memory_budget(memory_kind kind, double free_bytes, double total_bytes)
{
    const double for_launches = 256 << 20; /* code, graphs, local memory and cuBLAS's workspace */
    const double kept = kind == MEMORY_OWN      ? 0
                        : kind == MEMORY_SPILLS ? for_launches
                                                : fmax(for_launches, total_bytes / 8);
    return fmax(0, free_bytes - kept);
}

/* 0 unless every buffer of `by_rows` divides into them. */
static uint64_t row_count(const launch_plan *plan, const problem_plan *problem)
{
    uint64_t rows = 0;
    for (int i = 0; i < plan->arg_count; i++)
        if (plan->by_rows >> i & 1 && plan->args[i].role == ROLE_SCALAR)
            rows = plan->args[i].value;
    for (int i = 0; rows && i < problem->buffer_count; i++)
        if (plan->by_rows >> i & 1 && problem->buffers[i].length % rows)
            return 0;
    return rows;
}

bool narrow_to_short_launch(const launch_plan *plan, const problem_plan *problem, int nth,
                            uint64_t values[MAX_ARGS])
{
    enum { MOST_LAUNCHES = 256, ROW_MULTIPLE = 16 };
    const uint64_t rows = row_count(plan, problem);
    if (rows == 0)
        return nth == 0;
    const uint64_t each = ROW_MULTIPLE * ((rows - 1) / MOST_LAUNCHES / ROW_MULTIPLE + 1);
    const uint64_t first = (uint64_t)nth * each;
    if (first >= rows)
        return false;
    for (uint64_t left = plan->by_rows; left; left &= left - 1) {
        const int i = __builtin_ctzll(left);
        if (plan->args[i].role == ROLE_SCALAR)
            values[i] = MIN(each, rows - first);
        else
            values[i] += first * (buffer_bytes(&problem->buffers[i]) / rows);
    }
    return true;
}
