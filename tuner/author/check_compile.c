#include "author/check_compile.h"

#include "base/table.h"
#include "compile/log.h"
#include "compile/pool.h"
#include "model/format.h"
#include "model/match.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define COMPILE_LIMIT_S 60.0

typedef struct {
    picked_config picked;
    launch_plan plan;
    buffer name;
    unit unit;
    build *build;
    outcome result;
} compiled_config;

typedef struct {
    spec *spec;
    const check_options *options;
    pool *pool;
    compiled_config *configs;
    size_t count;
} compile_batch;

static tune_status request(const compile_batch *b, compiled_config *s, tune_error *err)
{
    const picked_config *p = &s->picked;
    if (p->config.variant < 0) {
        buffer_printf(&s->name, "the %s", p->role);
    } else {
        config_write(&spec_about(b->spec)->layout, &p->config, &s->name);
        buffer_add_text(&s->name, p->role ? " (default)" : "");
    }
    TRY(buffer_status(&s->name, err));
    const setting at = {p->size, b->options->device, &p->config};
    TRY(spec_launch(b->spec, at, &s->plan, err));
    TRY(spec_unit(b->spec, at, &s->unit, err));
    return pool_request(b->pool, at.device->arch, &s->unit, false, &s->build, err);
}

static tune_status await(const compile_batch *b, const compiled_config *s, tune_error *err)
{
    TRY(pool_service(b->pool, err));
    while (!build_program(s->build)) {
        watch w = {0};
        pool_watch(b->pool, &w);
        TRY(watch_wait(&w, 1, err));
        TRY(pool_service(b->pool, err));
    }
    return TUNE_OK;
}

static void set_verdict(const compile_batch *b, compiled_config *s)
{
    const program *p = build_program(s->build);
    tune_error why;
    s->result.needs = launch_plan_needs(&s->plan, p->needs);
    if (p->verdict != VERDICT_OK)
        outcome_fail(&s->result, p->verdict, "%s", buffer_text(&p->log));
    else if (launch_plan_fits(&s->plan, p->needs, b->options->device, &why) != TUNE_OK)
        outcome_fail(&s->result, VERDICT_OVER_LIMIT, "%s", why.message);
}

static void add_row(const compiled_config *s, table *t)
{
    long long threads = 0, dynamic = 0;
    for (const plan_step *step = s->plan.steps; step < s->plan.steps + s->plan.step_count; step++) {
        threads = MAX(threads, step->block[0] * step->block[1] * step->block[2]);
        dynamic = MAX(dynamic, step->shared);
    }
    const resources *needs = &s->result.needs;
    const long long figures[] = {threads, needs->registers, needs->spill_bytes,
                                 needs->static_shared + dynamic};
    table_cell(t, "%s", verdict_names[s->result.verdict]);
    for (size_t i = 0; i < COUNT(figures); i++)
        if (needs->registers)
            table_cell(t, "%lld", figures[i]);
        else
            table_cell(t, "-");
    table_cell(t, "%s", s->name.data);
    table_end_row(t);
}

static bool fails_alike(const compiled_config *a, const compiled_config *b)
{
    const int length = first_line(a->result.message);
    return a->result.verdict == b->result.verdict && length == first_line(b->result.message) &&
           strncmp(a->result.message, b->result.message, (size_t)length) == 0;
}

static void report_failures(const compile_batch *b)
{
    SCOPED(map) told = {0};
    for (const compiled_config *s = b->configs; s < b->configs + b->count; s++) {
        const program *p = build_program(s->build);
        notify_new_warnings(&b->options->notifier, &told, buffer_text(&p->warnings));
        program_warn(p, &s->unit.entries, &s->plan, &b->options->notifier, &told);
        const compiled_config *first = b->configs;
        while (!fails_alike(first, s))
            first++;
        if (s->result.verdict == VERDICT_OK || first != s)
            continue;
        SCOPED(buffer) cause = {0};
        log_write_cause(p->verdict == VERDICT_OK ? s->result.message : buffer_text(&p->log),
                        &cause);
        fprintf(b->options->failures, "%s: %s:%s\n", verdict_names[s->result.verdict], s->name.data,
                buffer_text(&cause));
    }
}

static tune_status conclude(const compile_batch *b, tune_error *err)
{
    size_t tuned = 0, usable = 0;
    for (const compiled_config *s = b->configs; s < b->configs + b->count; s++) {
        const bool is_ok = s->result.verdict == VERDICT_OK;
        if (is_ok)
            TRY(program_match(build_program(s->build), &s->unit.entries, &s->plan, err));
        if (!is_ok && s->picked.role)
            return fail(err, TUNE_FAILED, "the %s fails with %s", s->picked.role,
                        verdict_names[s->result.verdict]);
        tuned += s->picked.config.variant >= 0;
        usable += s->picked.config.variant >= 0 && is_ok;
    }
    if (usable == 0)
        return fail(err, TUNE_FAILED, "nothing in the sample can run");
    fprintf(b->options->report,
            "\n%zu of a sample of %zu can run. Only tuning checks their results.\n", usable, tuned);
    return TUNE_OK;
}

static tune_status compile_all(compile_batch *b, tune_error *err)
{
    TRY(pool_create(b->options->worker_program, pool_default_jobs(), b->options->device->arch,
                    COMPILE_LIMIT_S, &b->pool, err));
    for (size_t i = 0; i < b->count; i++)
        TRY(request(b, &b->configs[i], err));
    for (size_t i = 0; i < b->count; i++) {
        TRY(await(b, &b->configs[i], err));
        set_verdict(b, &b->configs[i]);
    }
    table t = {0};
    table_heading(&t, "status|threads|registers|spilled bytes|shared bytes|configuration");
    for (size_t i = 0; i < b->count; i++)
        add_row(&b->configs[i], &t);
    fputc('\n', b->options->report);
    TRY(table_write(&t, "lrrrrl", b->options->report, err));
    fflush(b->options->report);
    report_failures(b);
    return conclude(b, err);
}

tune_status check_compile(spec *s, const check_options *options, const buffer *picked,
                          tune_error *err)
{
    const size_t count = ITEM_COUNT(picked_config, picked);
    compile_batch b = {s, options, NULL, calloc(count, sizeof(compiled_config)), count};
    if (!b.configs)
        return fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        b.configs[i].picked = ITEMS(picked_config, picked)[i];
    const tune_status status = compile_all(&b, err);
    for (size_t i = 0; i < count; i++) {
        buffer_free(&b.configs[i].name);
        unit_free(&b.configs[i].unit);
    }
    pool_destroy(b.pool);
    free(b.configs);
    return status;
}
