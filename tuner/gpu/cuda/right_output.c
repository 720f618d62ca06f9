/* right_output.c - running the reference, and learning from its output how to compare others. */
#include "gpu/cuda/parts.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define FEW_CHANGES 0.5 /* of an inout buffer: so few may mean too small a grid */

static const char unwritten_advice[] =
    "is the grid too small, or its `len` too large? Only a buffer that is read, or is meant to be "
    "written in part, takes the role inout";

static tune_status renew_inputs(gpu_problem *p, gpu_kernel *reference, tune_error *err)
{
    inspection found[MAX_ARGS];
    region_batch sums = {p->gpu, .kernel = SUPPORT_checksums};
    TRY(problem_make_inputs(p, err));
    TRY(guards_write(reference, POISON_USUAL, err));
    TRY(inspections_clear(p->gpu, p->plan.buffer_count, err));
    for (int i = 0; i < p->plan.buffer_count; i++)
        if (p->plan.buffers[i].role == ROLE_IN)
            TRY(queue_checksums(p, i, &sums, err));
    TRY(regions_launch(&sums, err));
    TRY(inspections_fetch(p->gpu, p->plan.buffer_count, found, err));
    for (int i = 0; i < p->plan.buffer_count; i++)
        p->buffers[i].checksum = found[i].checksum;
    return TUNE_OK;
}

static tune_status run_reference(gpu_kernel *reference, tune_error *err)
{
    check_report report;
    TRY(renew_inputs(reference->problem, reference, err));
    TRY(poison_buffers(reference, POISON_USUAL, 1, false, err));
    return timer_launch_for_check(reference, (check_conditions){0}, &report, err);
}

static tune_status profile_output(gpu_kernel *k, int index, totals *sums, output_profile *out,
                                  tune_error *err)
{
    gpu *g = k->problem->gpu;
    inspection found[MAX_ARGS];
    *out = (output_profile){0};
    TRY(inspections_clear(g, index + 1, err));
    TRY_CUDA(cudaMemsetAsync(g->binades, 0, sizeof out->binades, g->stream));
    TRY(queue_summary(k, index, true, err));
    TRY_CUDA(cudaMemcpyAsync(out->binades, g->binades, sizeof out->binades, cudaMemcpyDeviceToHost,
                             g->stream));
    TRY(inspections_fetch(g, index + 1, found, err));
    *sums = found[index].totals;
    out->magnitude = sums->magnitude;
    out->typical_change = sums->changed ? exp2(sums->log_change / (double)sums->changed) : 0;
    out->min_scale = k->problem->buffers[index].min_scale;
    return TUNE_OK;
}

static bool is_too_short_for_a_scale(const gpu_problem *p, int index)
{
    const plan_buffer *b = &p->plan.buffers[index];
    return buffer_is_compared(b) && type_is_real(b->type) && !b->tolerance.is_stated &&
           b->shortest < FEW_ELEMENTS && !p->plan.outputs_given;
}

/* A short output may be small because it cancelled by chance, so its scale is also taken from a
 * run on other inputs. */
static tune_status find_scales_of_short_outputs(gpu_kernel *reference, tune_error *err)
{
    gpu_problem *p = reference->problem;
    bool has_run = false;
    for (int i = 0; i < p->plan.buffer_count; i++) {
        if (!is_too_short_for_a_scale(p, i))
            continue;
        p->seed_shift = 1;
        const tune_status status = has_run ? TUNE_OK : run_reference(reference, err);
        p->seed_shift = 0;
        TRY(status);
        has_run = true;
        totals sums;
        output_profile other;
        TRY(profile_output(reference, i, &sums, &other, err));
        p->buffers[i].min_scale = profile_scale(&other);
    }
    return TUNE_OK;
}

static tune_status store_expected(gpu_problem *p, int index, tune_error *err)
{
    plan_buffer *b = &p->plan.buffers[index];
    problem_buffer *own = &p->buffers[index];
    cudaStream_t stream = p->gpu->stream;
    char *scales = own->expected + scales_offset(b);
    TRY_CUDA(cudaMemcpyAsync(own->expected, copy_at(&own->data, 0), buffer_bytes(b),
                             cudaMemcpyDeviceToDevice, stream));
    TRY_CUDA(cudaMemsetAsync(scales, 0, expected_bytes(b) - scales_offset(b), stream));
    int type = b->type;
    void *args[] = {(void *)&own->expected, &b->shortest, &type, &own->rule.mask, (void *)&scales};
    TRY(support_launch(p->gpu, SUPPORT_find_scales, b->shortest / SCALE_WINDOW, args, err));
    inspection found[MAX_ARGS];
    region_batch sums = {p->gpu, .kernel = SUPPORT_checksums};
    TRY(queue_checksums(p, index, &sums, err));
    TRY(regions_launch(&sums, err));
    TRY(inspections_fetch(p->gpu, index + 1, found, err));
    own->expected_checksum = found[index].expected_checksum;
    return TUNE_OK;
}

/* The reference must write every element. Otherwise a kernel that writes half its output could
 * serve as one. */
static void report_unwritten(const gpu_problem *p, int index, const totals *sums, outcome *result)
{
    const plan_buffer *b = &p->plan.buffers[index];
    if (sums->unwritten.count && !p->plan.outputs_given) {
        outcome_fail(result, VERDICT_WRONG_OUTPUT,
                     "%s[%llu] was not written (%llu of %" PRIu64 " elements): %s", b->name,
                     ~sums->unwritten.not_first, sums->unwritten.count, b->shortest,
                     unwritten_advice);
        return;
    }
    const flagged_elements nans = sums->nans.count ? sums->nans : sums->unwritten;
    if (nans.count && !b->equal_nan && b->check != CHECK_KERNEL &&
        p->plan.leniency == LENIENCY_NONE)
        outcome_fail(result, VERDICT_WRONG_OUTPUT,
                     "%s[%llu] is NaN (%llu of %" PRIu64 " elements): if that is meant, give it "
                     "equal_nan = true%s",
                     b->name, ~nans.not_first, nans.count, b->shortest,
                     p->plan.outputs_given
                         ? ""
                         : "; else use `fill` to keep inputs in range, and the role inout for a "
                           "buffer that is read");
}

static tune_status keep_output(gpu_kernel *reference, int index, outcome *result, tune_error *err)
{
    gpu_problem *p = reference->problem;
    const plan_buffer *b = &p->plan.buffers[index];
    problem_buffer *own = &p->buffers[index];
    uint64_t bytes = 0;
    void *data = kernel_buffer(reference, index, 0, &bytes);
    if (p->plan.outputs_given)
        TRY(problem_upload(p, b->expected_at, b->shortest * type_size(b->type), data, err));
    output_profile profile;
    TRY(profile_output(reference, index, &own->expected_totals, &profile, err));
    /* A NaN of 8 bits may look like the poison. Where NaNs are meant, a second run tells. */
    if (type_is_fp8(b->type) && b->equal_nan) {
        own->expected_totals.nans.count += own->expected_totals.unwritten.count;
        own->expected_totals.unwritten.count = 0;
    }
    report_unwritten(p, index, &own->expected_totals, result);
    const double count = (double)MAX(bytes, 1) / (double)type_size(b->type);
    own->typical_sum = fmax(profile.magnitude, count * own->min_scale) / sqrt(count);
    own->rule = comparison_for(&p->plan, index, &profile);
    if (b->check == CHECK_UNORDERED)
        TRY(queue_sort(p, index, err));
    return store_expected(p, index, err);
}

/* In a second run of the reference, its NaNs must be just where they were. */
static tune_status run_again(gpu_kernel *reference, poison_kind poison, outcome *result,
                             tune_error *err)
{
    gpu_problem *p = reference->problem;
    const int count = p->plan.buffer_count;
    comparison usual[MAX_ARGS];
    for (int i = 0; i < count; i++) {
        comparison *rule = &p->buffers[i].rule;
        usual[i] = *rule;
        rule->equal_nan = true;
        rule->excuses_nan = false;
    }
    check_report report;
    const tune_status status =
        gpu_check(reference, (check_conditions){.poison = poison}, result, &report, err);
    for (int i = 0; i < count; i++)
        p->buffers[i].rule = usual[i];
    if (status == TUNE_OK && result->verdict == VERDICT_WRONG_OUTPUT)
        outcome_fail(result, VERDICT_WRONG_OUTPUT, "two runs differ: %s%s%s", result->message,
                     report.has_missing ? "; " : "", report.has_missing ? unwritten_advice : "");
    return status;
}

/* An unwritten integer looks like any other, and a NaN may have come from the poison. Both show in
 * a second run, on other poison. */
static tune_status rerun_to_find_unwritten(gpu_kernel *reference, outcome *result, tune_error *err)
{
    const gpu_problem *p = reference->problem;
    bool has_integers = false, has_nans = false;
    for (int i = 0; i < p->plan.buffer_count; i++) {
        has_integers |=
            p->plan.buffers[i].role == ROLE_OUT && !type_is_real(p->plan.buffers[i].type);
        has_nans |= p->buffers[i].expected_totals.nans.count > 0;
    }
    if (has_integers && result->verdict == VERDICT_OK)
        TRY(run_again(reference, POISON_USUAL, result, err));
    if (has_nans && result->verdict == VERDICT_OK)
        TRY(run_again(reference, POISON_HIGH, result, err));
    return TUNE_OK;
}

static tune_status would_pass(gpu_problem *p, int index, element_source output, bool *passes,
                              tune_error *err)
{
    inspection found[MAX_ARGS];
    double amount;
    TRY(inspections_clear(p->gpu, index + 1, err));
    TRY(queue_compare(p, index, output, 1, err));
    TRY(inspections_fetch(p->gpu, index + 1, found, err));
    *passes = comparison_conclude(&p->buffers[index].rule, &found[index].differences, 1, &amount) ==
              MISMATCH_NONE;
    return TUNE_OK;
}

/* Tries an output of zeros and, unless it has one element, an output of its own mean. */
static tune_status constant_would_pass(gpu_problem *p, int index, bool *passes, tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    TRY(would_pass(p, index, (element_source){.type = b->type}, passes, err));
    const double mean = p->buffers[index].expected_totals.sum / (double)b->shortest;
    if (*passes || b->shortest == 1 || !isfinite(mean))
        return TUNE_OK;
    return would_pass(p, index, (element_source){.min = mean, .max = mean, .type = b->type}, passes,
                      err);
}

static tune_status untouched_would_pass(gpu_problem *p, int index, bool *passes, tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    if (b->check != CHECK_UNORDERED)
        return would_pass(p, index, problem_input_source(p, index), passes, err);
    TRY(problem_refill(p, ROLE_INOUT, 1, err));
    TRY(queue_sort(p, index, err));
    const element_source sorted = {.given = copy_at(&p->buffers[index].data, 0), .type = b->type};
    return would_pass(p, index, sorted, passes, err);
}

static tune_status find_weakness(gpu_problem *p, int index, check_weakness *worst, tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    if (!buffer_is_compared(b) || b->shortest == 0 || b->check == CHECK_SUM ||
        b->check == CHECK_KERNEL)
        return TUNE_OK;
    const double changed = (double)p->buffers[index].expected_totals.changed / (double)b->shortest;
    bool untouched_passes = false, constant_passes;
    if (b->role == ROLE_INOUT)
        TRY(untouched_would_pass(p, index, &untouched_passes, err));
    TRY(constant_would_pass(p, index, &constant_passes, err));
    const bool changes_little = b->role == ROLE_INOUT && changed <= FEW_CHANGES;
    const check_weakness own = {untouched_passes  ? WEAKNESS_UNTOUCHED
                                : constant_passes ? WEAKNESS_CONSTANT
                                : changes_little  ? WEAKNESS_FEW_CHANGES
                                                  : WEAKNESS_NONE,
                                index, changed};
    *worst = own.kind > worst->kind ? own : *worst;
    return TUNE_OK;
}

tune_status gpu_problem_reset(gpu_problem *p, gpu_kernel *reference, outcome *result,
                              check_weakness *weakness, tune_error *err)
{
    TRY(find_scales_of_short_outputs(reference, err));
    TRY(run_reference(reference, err));
    for (int i = 0; i < p->plan.buffer_count; i++)
        if (buffer_is_compared(&p->plan.buffers[i]))
            TRY(keep_output(reference, i, result, err));
    if (!p->plan.outputs_given && result->verdict == VERDICT_OK) {
        TRY(check_outputs(reference, 1, result, &(check_report){0}, err));
        TRY(rerun_to_find_unwritten(reference, result, err));
    }
    for (int i = 0; weakness && result->verdict == VERDICT_OK && i < p->plan.buffer_count; i++)
        TRY(find_weakness(p, i, weakness, err));
    return TUNE_OK;
}
