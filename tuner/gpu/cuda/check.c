/* check.c - whether a kernel wrote the right output, all of it, and nothing else. */
#include "gpu/cuda/parts.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

/* Among floats a NaN of every width, so that a stray read spoils the output. Each element of it
 * differs between buffers, so that copying from one's guard zone into another's still shows. */
static unsigned guard_pattern(int index, data_type type)
{
    const unsigned nan = 0x7ff0U | (unsigned)(index % 15) | (unsigned)(index / 15 % 2) << 15;
    return type_is_real(type) ? nan * 0x10001U : (0x81U + (unsigned)index) * 0x1010101U;
}

static int arg_count(const gpu_kernel *k)
{
    return MAX(k->plan.arg_count, k->problem->plan.buffer_count);
}

/* What the problem says of an argument. One that a variant added can only be scratch. */
static const plan_buffer *described(const gpu_problem *p, int index)
{
    static const plan_buffer added = {.name = "scratch", .role = ROLE_SCRATCH};
    return index < p->plan.buffer_count ? &p->plan.buffers[index] : &added;
}

static tune_status guard(gpu_kernel *k, int index, support_kernel action, tune_error *err)
{
    gpu *g = k->problem->gpu;
    uint64_t bytes = 0, zone = GUARD_BYTES;
    void *data = kernel_buffer(k, index, 0, &bytes), *found = &g->findings[index].guard;
    const bool is_added = index >= k->problem->plan.buffer_count;
    unsigned pattern = guard_pattern(index, is_added ? k->plan.args[index].type
                                                     : described(k->problem, index)->type);
    void *args[] = {(void *)&data, &bytes, &zone, &pattern, (void *)&found};
    return data ? support_launch(g, action, 2 * zone, args, err) : TUNE_OK;
}

static tune_status sum(gpu *g, const void *data, uint64_t bytes, uint64_t *total, tune_error *err)
{
    void *args[] = {(void *)&data, &bytes, (void *)&total};
    return support_launch(g, SUPPORT_checksum, bytes / 16, args, err);
}

static tune_status clear_findings(gpu *g, tune_error *err)
{
    TRY_CUDA(cudaMemsetAsync(g->findings, 0, MAX_ARGS * sizeof *g->findings, g->stream));
    return TUNE_OK;
}

static tune_status fetch_findings(gpu *g, findings found[MAX_ARGS], tune_error *err)
{
    TRY_CUDA(cudaMemcpyAsync(found, g->findings, MAX_ARGS * sizeof *found, cudaMemcpyDeviceToHost,
                             g->stream));
    TRY_CUDA(cudaStreamSynchronize(g->stream));
    return TUNE_OK;
}

static tune_status spoil(gpu_kernel *k, int index, poison_kind poison, bool output_is_known,
                         tune_error *err)
{
    gpu_problem *p = k->problem;
    plan_buffer b = *described(p, index);
    uint64_t bytes = 0;
    void *data = kernel_buffer(k, index, 0, &bytes);
    if (!data || role_is_input(b.role))
        return TUNE_OK;
    /* The high and the low one are large and finite in every type, signed and float alike. */
    static const int fills[] = {
        [POISON_USUAL] = 0xff, [POISON_HIGH] = 0x7b, [POISON_LOW] = 0xfb, [POISON_ZERO] = 0};
    const bool is_integer =
        poison == POISON_USUAL && b.role == ROLE_OUT && output_is_known && !type_is_real(b.type);
    if (is_integer && !b.by_sum) {
        int type = b.type;
        void *args[] = {(void *)&data, (void *)&p->buffers[index].expected, &b.shortest, &type};
        return support_launch(p->gpu, SUPPORT_poison, b.shortest, args, err);
    }
    /* All ones is NaN in every float type. Integers that are summed get a large positive one. */
    TRY_CUDA(cudaMemsetAsync(data, is_integer ? 0x5a : fills[poison], bytes, p->gpu->stream));
    return TUNE_OK;
}

/* Scratch buffers, and outputs whose length is the kernel's own, end in a place of their own. */
static tune_status set_stage(gpu_kernel *k, poison_kind poison, bool output_is_known,
                             tune_error *err)
{
    TRY(problem_refill(k->problem, ROLE_INOUT, 1, err));
    for (int i = 0; i < arg_count(k); i++) {
        const plan_buffer *b = described(k->problem, i);
        TRY(spoil(k, i, poison, output_is_known, err));
        if (b->role == ROLE_SCRATCH || (role_is_output(b->role) && b->shortest != b->length))
            TRY(guard(k, i, SUPPORT_write_guard, err));
    }
    return kernel_fill_symbols(k, err);
}

static tune_status survey(gpu_kernel *k, int index, tune_error *err)
{
    const plan_buffer *b = &k->problem->plan.buffers[index];
    findings *found = &k->problem->gpu->findings[index];
    uint64_t bytes = 0;
    void *data = kernel_buffer(k, index, 0, &bytes);
    uint64_t count = b->by_sum ? bytes / type_size(b->type) : b->shortest;
    int type = b->type;
    void *results[] = {&found->wrong, &found->magnitude, &found->sum, &found->wrapping_sum};
    void *args[] = {(void *)&data,
                    &count,
                    &type,
                    (void *)&results[0],
                    (void *)&results[1],
                    (void *)&results[2],
                    (void *)&results[3]};
    return support_launch(k->problem->gpu, SUPPORT_survey, count, args, err);
}

static tune_status sum_constants(gpu_problem *p, int index, tune_error *err)
{
    const plan_buffer *b = described(p, index);
    findings *found = &p->gpu->findings[index];
    if (b->role == ROLE_IN)
        TRY(sum(p->gpu, copy_at(&p->buffers[index].data, 0), buffer_bytes(b), &found->checksum,
                err));
    if (role_is_output(b->role))
        TRY(sum(p->gpu, p->buffers[index].expected, buffer_bytes(b), &found->expected_checksum,
                err));
    return TUNE_OK;
}

static tune_status compare(gpu_problem *p, int index, tune_error *err)
{
    plan_buffer b = p->plan.buffers[index];
    problem_buffer *own = &p->buffers[index];
    void *got = copy_at(&own->data, 0), *found = &p->gpu->findings[index].wrong;
    int type = b.type;
    double absolute = b.tolerance.abs + b.tolerance.typical * own->mean_magnitude;
    void *args[] = {(void *)&got, (void *)&own->expected, &b.shortest,   &type,
                    &absolute,    &b.tolerance.rel,       (void *)&found};
    return support_launch(p->gpu, SUPPORT_compare, b.shortest, args, err);
}

static tune_status inspect(gpu_kernel *k, bool outputs_too, findings found[MAX_ARGS],
                           tune_error *err)
{
    gpu_problem *p = k->problem;
    TRY(clear_findings(p->gpu, err));
    for (int i = 0; i < arg_count(k); i++) {
        const plan_buffer *b = described(p, i);
        /* For each sample an inout buffer is restored to its full length, over such a guard zone.
         */
        if (outputs_too || b->role != ROLE_INOUT || b->shortest == b->length)
            TRY(guard(k, i, SUPPORT_check_guard, err));
        TRY(sum_constants(p, i, err));
        if (outputs_too && role_is_output(b->role))
            TRY(b->by_sum ? survey(k, i, err) : compare(p, i, err));
    }
    return fetch_findings(p->gpu, found, err);
}

/* Whether anything changed that the kernel had no business changing. */
static bool report_damage(const gpu_kernel *k, const findings found[MAX_ARGS], outcome *result)
{
    const gpu_problem *p = k->problem;
    for (int i = 0; i < arg_count(k); i++) {
        const uint64_t first = ~found[i].guard.last;
        if (found[i].guard.count)
            outcome_fail(result, VERDICT_OUT_OF_BOUNDS,
                         "wrote outside '%s', from %" PRIu64 " bytes %s", described(p, i)->name,
                         first < GUARD_BYTES ? first + 1 : first - GUARD_BYTES,
                         first < GUARD_BYTES ? "before its start" : "past its end");
        else if (found[i].expected_checksum != p->buffers[i].expected_checksum)
            outcome_fail(result, VERDICT_OUT_OF_BOUNDS, "wrote far outside its buffers");
        else
            continue;
        return true;
    }
    for (int i = 0; i < p->plan.buffer_count; i++)
        if (found[i].checksum != p->buffers[i].checksum) {
            outcome_fail(result, VERDICT_WRONG_OUTPUT,
                         "changed its input '%s'; if it should, give that the role inout",
                         p->plan.buffers[i].name);
            return true;
        }
    return false;
}

static tune_status peek(gpu *g, const void *data, uint64_t i, int type, double *number,
                        tune_error *err)
{
    void *args[] = {(void *)&data, &i, &type, (void *)&number};
    return support_launch(g, SUPPORT_peek, 1, args, err);
}

static tune_status report_mismatch(gpu_problem *p, int index, finding wrong, outcome *result,
                                   tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    gpu *g = p->gpu;
    const uint64_t first = ~wrong.last;
    findings found[MAX_ARGS];
    TRY(peek(g, copy_at(&p->buffers[index].data, 0), first, b->type, &g->findings->got, err));
    TRY(peek(g, p->buffers[index].expected, first, b->type, &g->findings->want, err));
    TRY(fetch_findings(g, found, err));
    const int digits = type_is_real(b->type) && b->type != TYPE_F64 ? 9 : 17;
    if (found->got != found->got)
        outcome_fail(result, VERDICT_WRONG_OUTPUT,
                     "%s[%" PRIu64 "] is NaN or was not written, expected %.*g; %" PRIu64
                     " of %" PRIu64 " are wrong",
                     b->name, first, digits, found->want, wrong.count, b->shortest);
    else
        outcome_fail(result, VERDICT_WRONG_OUTPUT,
                     "%s[%" PRIu64 "] is %.*g, expected %.*g; %" PRIu64 " of %" PRIu64 " are wrong",
                     b->name, first, digits, found->got, digits, found->want, wrong.count,
                     b->shortest);
    return TUNE_OK;
}

static void judge_sum(const plan_buffer *b, const problem_buffer *own, const findings *found,
                      outcome *result)
{
    const tolerance *t = &b->tolerance;
    const double want = own->expected_sum;
    /* Integer partial sums may wrap at other points, and must agree only as the type adds them. */
    const int unused_bits = 64 - 8 * (int)type_size(b->type);
    const uint64_t ahead = (found->wrapping_sum - own->expected_wrapping_sum) << unused_bits;
    const double error = type_is_real(b->type) ? fabs(found->sum - want)
                                               : (double)(MIN(ahead, -ahead) >> unused_bits);
    if (!(error <= t->abs + t->rel * fabs(want) + t->typical * own->typical_sum))
        outcome_fail(result, VERDICT_WRONG_OUTPUT, "the sum of '%s' is %.12g, expected %.12g",
                     b->name, found->sum, want);
}

static tune_status judge(gpu_kernel *k, outcome *result, bool *damaged, tune_error *err)
{
    gpu_problem *p = k->problem;
    findings found[MAX_ARGS];
    TRY(inspect(k, true, found, err));
    *damaged = report_damage(k, found, result);
    for (int i = 0; result->verdict == VERDICT_OK && i < p->plan.buffer_count; i++)
        if (p->plan.buffers[i].by_sum)
            judge_sum(&p->plan.buffers[i], &p->buffers[i], &found[i], result);
        else if (found[i].wrong.count)
            TRY(report_mismatch(p, i, found[i].wrong, result, err));
    return TUNE_OK;
}

tune_status gpu_check(gpu_kernel *k, poison_kind poison, outcome *result, check_report *report,
                      tune_error *err)
{
    *report = (check_report){0};
    if (!k->unchecked)
        TRY(set_stage(k, poison, true, err));
    TRY(timer_launch_for_check(k, report, err));
    return k->unchecked ? TUNE_OK : judge(k, result, &report->damaged, err);
}

tune_status gpu_check_damage(gpu_kernel *k, outcome *result, bool *damaged, tune_error *err)
{
    findings found[MAX_ARGS];
    TRY(inspect(k, false, found, err));
    *damaged = report_damage(k, found, result);
    return TUNE_OK;
}

static tune_status renew_inputs(gpu_problem *p, gpu_kernel *reference, tune_error *err)
{
    findings found[MAX_ARGS];
    TRY(clear_findings(p->gpu, err));
    for (int i = 0; i < p->plan.buffer_count; i++) {
        const plan_buffer *b = &p->plan.buffers[i];
        if (b->is_given)
            TRY(problem_upload(p, b->given_at, buffer_bytes(b), p->buffers[i].original, err));
    }
    TRY(problem_refill(p, ROLE_IN, p->copy_count, err));
    for (int i = 0; i < p->plan.buffer_count; i++) {
        TRY(guard(reference, i, SUPPORT_write_guard, err));
        if (p->plan.buffers[i].role == ROLE_IN)
            TRY(sum_constants(p, i, err));
    }
    TRY(fetch_findings(p->gpu, found, err));
    for (int i = 0; i < p->plan.buffer_count; i++)
        p->buffers[i].checksum = found[i].checksum;
    return TUNE_OK;
}

static tune_status keep_output(gpu_kernel *reference, int index, tune_error *err)
{
    gpu_problem *p = reference->problem;
    const plan_buffer *b = &p->plan.buffers[index];
    void *data = copy_at(&p->buffers[index].data, 0);
    if (p->plan.outputs_given)
        TRY(problem_upload(p, b->expected_at, b->shortest * type_size(b->type), data, err));
    TRY_CUDA(cudaMemcpyAsync(p->buffers[index].expected, data, buffer_bytes(b),
                             cudaMemcpyDeviceToDevice, p->gpu->stream));
    TRY(sum_constants(p, index, err));
    return survey(reference, index, err);
}

static void report_holes(const gpu_problem *p, int index, finding holes, outcome *result)
{
    const plan_buffer *b = &p->plan.buffers[index];
    if (p->plan.outputs_given)
        outcome_fail(result, VERDICT_WRONG_OUTPUT,
                     "%s[%" PRIu64 "] is NaN, which nothing can match", b->name, ~holes.last);
    else
        outcome_fail(result, VERDICT_WRONG_OUTPUT,
                     "%s[%" PRIu64 "] is NaN or was not written (%" PRIu64 " elements in all); use "
                     "the role inout for a buffer that is read or only partly written, and `fill` "
                     "to keep inputs in range",
                     b->name, ~holes.last, holes.count);
}

/* If holes in the reference were excused, a kernel that writes half its output could be one. */
static tune_status keep_outputs(gpu_kernel *reference, outcome *result, tune_error *err)
{
    gpu_problem *p = reference->problem;
    findings found[MAX_ARGS];
    TRY(clear_findings(p->gpu, err));
    for (int i = 0; i < p->plan.buffer_count; i++)
        if (role_is_output(p->plan.buffers[i].role))
            TRY(keep_output(reference, i, err));
    TRY(fetch_findings(p->gpu, found, err));
    for (int i = 0; i < p->plan.buffer_count; i++) {
        problem_buffer *own = &p->buffers[i];
        uint64_t bytes = 0;
        kernel_buffer(reference, i, 0, &bytes);
        const double own_count = (double)MAX(bytes, 1) / (double)type_size(p->plan.buffers[i].type);
        own->expected_checksum = found[i].expected_checksum;
        own->mean_magnitude = found[i].magnitude / (double)MAX(p->plan.buffers[i].shortest, 1);
        own->expected_sum = found[i].sum;
        own->expected_wrapping_sum = found[i].wrapping_sum;
        own->typical_sum = found[i].magnitude / sqrt(own_count); /* were the signs random */
        if (found[i].wrong.count)
            report_holes(p, i, found[i].wrong, result);
    }
    return TUNE_OK;
}

tune_status gpu_problem_reset(gpu_problem *p, gpu_kernel *reference, outcome *result,
                              tune_error *err)
{
    check_report report;
    TRY(renew_inputs(p, reference, err));
    TRY(set_stage(reference, POISON_USUAL, false, err));
    TRY(timer_launch_for_check(reference, &report, err));
    TRY(keep_outputs(reference, result, err));
    if (p->plan.outputs_given)
        return TUNE_OK;
    if (result->verdict == VERDICT_OK)
        TRY(judge(reference, result, &report.damaged, err));
    /* An unwritten integer looks like any other. It shows on a second run, on other poison. */
    for (int i = 0; result->verdict == VERDICT_OK && i < p->plan.buffer_count; i++)
        if (p->plan.buffers[i].role == ROLE_OUT && !type_is_real(p->plan.buffers[i].type)) {
            TRY(gpu_check(reference, POISON_USUAL, result, &report, err));
            if (result->verdict == VERDICT_WRONG_OUTPUT)
                outcome_fail(result, VERDICT_WRONG_OUTPUT,
                             "two runs differ (%s); use the role inout for a buffer that is read "
                             "or only partly written",
                             result->message);
            break;
        }
    return TUNE_OK;
}
