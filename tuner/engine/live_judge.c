/* live_judge.c - shows a configuration's first look to the caller's judge, which may refuse it. */
#include "engine/live_parts.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_judged(const live_backend *l, const card_state *c, const job *j)
{
    return l->options.judge.call && j->kind == RACE_SCREEN && c->sent_count == 1;
}

/* Each card has one file, since its next race starts only after the judge has returned. */
tune_status judge_ask_for_outputs(const live_backend *l, card_state *c, read_back *out,
                                  tune_error *err)
{
    if (!is_judged(l, c, c->racing) || !l->options.judge.outputs)
        return TUNE_OK;
    out->args = l->options.judge.outputs;
    if (!c->has_outputs_fd)
        c->has_outputs_fd = (c->outputs_fd = memfd_create("tune-outputs", MFD_CLOEXEC)) >= 0;
    const uint64_t bytes = read_back_offset(out->args, &c->racing->work->problem.plan, MAX_ARGS);
    if (!c->has_outputs_fd || ftruncate(c->outputs_fd, (off_t)bytes) != 0)
        return fail(err, TUNE_SYSTEM, "cannot hold the outputs: %s", strerror(errno));
    snprintf(out->path, sizeof out->path, "/proc/%ld/fd/%d", (long)getpid(), c->outputs_fd);
    return TUNE_OK;
}

tune_status judge_first_look(const live_backend *l, const card_state *c, const job *j, entrant *e,
                             tune_error *err)
{
    if (!is_judged(l, c, j) || e->result.verdict != VERDICT_OK || is_untried(e))
        return TUNE_OK;
    const caller_judge *judge = &l->options.judge;
    const problem_plan *plan = &j->work->problem.plan;
    SCOPED(buffer) json = {0};
    point_write_json(&spec_about(l->spec)->layout, e->point, &json);
    TRY(buffer_status(&json, err));
    const uint64_t bytes = read_back_offset(judge->outputs, plan, MAX_ARGS);
    char *all = bytes ? mmap(NULL, bytes, PROT_READ, MAP_SHARED, c->outputs_fd, 0) : NULL;
    if (all == MAP_FAILED)
        return fail(err, TUNE_SYSTEM, "cannot read the outputs: %s", strerror(errno));
    tune_output outputs[MAX_ARGS];
    tune_trial trial = {json.data, e->result.needs.static_shared, outputs, 0};
    for (int i = 0; i < plan->buffer_count; i++)
        if (judge->outputs >> i & 1)
            outputs[trial.output_count++] = (tune_output){
                plan->buffers[i].name, all + read_back_offset(judge->outputs, plan, i),
                buffer_bytes(&plan->buffers[i])};
    const char *refusal = judge->call(judge->context, &trial);
    if (refusal)
        outcome_fail(&e->result, VERDICT_WRONG_OUTPUT, "%s", refusal);
    if (all)
        munmap(all, bytes);
    return TUNE_OK;
}
