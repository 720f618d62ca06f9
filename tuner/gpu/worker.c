#include "gpu/worker.h"

#include "base/clock.h"
#include "base/process.h"
#include "gpu/baselines.h"
#include "gpu/race.h"
#include "gpu/turn.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_RESIDENT = 32 };

/* A problem that is kept on the GPU between races. */
typedef struct {
    gpu_problem *problem;
    uint64_t key;
    enum { DIRTY, PRISTINE, USED } state; /* USED: kernels have run on it, and seemed to behave */
} resident;

typedef struct {
    launch_plan plan;
    program code;
} entry;

typedef struct {
    gpu_hello hello;
    track track;
    int lock;                         /* see turn.h */
    double waited_s;                  /* for it, since the last result */
    resident residents[MAX_RESIDENT]; /* the one in use first, then by how lately used */
    int resident_count;

    race_request request;
    entry reference, entries[MAX_ENTRANTS];
    runner runners[MAX_ENTRANTS + MAX_BASELINE_WAYS];
    int runner_count;
    race_result result;
    bool met_damage; /* that the kernel being checked may not have done */
} worker;

static void announce(gpu_activity activity)
{
    if (!wire_send(WORKER_FD, GPU_BUSY, &activity, sizeof activity))
        _exit(0);
}

static void announce_self(void)
{
    announce((gpu_activity){BUSY_WITH_ITSELF, false});
}

static tune_status evict_oldest(worker *w, tune_error *err)
{
    w->result.crowded |= w->resident_count < MAX_RESIDENT;
    return gpu_problem_destroy(w->residents[--w->resident_count].problem, err);
}

static tune_status admit(worker *w, tune_error *err)
{
    if (w->resident_count == MAX_RESIDENT)
        TRY(evict_oldest(w, err));
    gpu_problem *p;
    tune_status status;
    while ((status = gpu_problem_create(w->track.gpu, &w->request.problem, w->request.cache, &p,
                                        err)) == TUNE_TOO_LARGE &&
           w->resident_count > 0)
        TRY(evict_oldest(w, err));
    if (status == TUNE_OK)
        w->residents[w->resident_count++] = (resident){p, w->request.problem_key, DIRTY};
    return status;
}

/* Makes the request's problem the first resident. */
static tune_status bring_forward(worker *w, tune_error *err)
{
    int at = 0;
    while (at < w->resident_count && w->residents[at].key != w->request.problem_key)
        at++;
    if (at == w->resident_count) {
        TRY(admit(w, err));
        at = w->resident_count - 1;
    }
    const resident wanted = w->residents[at];
    memmove(&w->residents[1], &w->residents[0], (size_t)at * sizeof wanted);
    w->residents[0] = wanted;
    return TUNE_OK;
}

/* A refusal is the kernel's verdict, not an error. */
static tune_status note_refusal(tune_status status, outcome *result, const tune_error *err)
{
    if (status != TUNE_LIMIT && status != TUNE_TOO_LARGE)
        return status;
    outcome_fail(result, VERDICT_OVER_LIMIT, "%s", err->message);
    return TUNE_OK;
}

static tune_status load(worker *w, const entry *e, runner *r, tune_error *err)
{
    announce((gpu_activity){r->who, false});
    tune_status status;
    while ((status = gpu_kernel_load(w->residents[0].problem, &e->code, &e->plan, &r->kernel,
                                     err)) == TUNE_TOO_LARGE &&
           w->resident_count > 1)
        TRY(evict_oldest(w, err));
    return note_refusal(status, &r->result, err);
}

/* TUNE_FAILED if the reference is of no use; the result says why. */
static tune_status clean(worker *w, tune_error *err)
{
    if (w->residents[0].state != DIRTY)
        return TUNE_OK;
    runner reference = {.who = BUSY_WITH_REFERENCE};
    TRY(load(w, &w->reference, &reference, err));
    if (reference.kernel) {
        announce((gpu_activity){BUSY_WITH_REFERENCE, true});
        TRY(note_refusal(
            gpu_problem_reset(w->residents[0].problem, reference.kernel, &reference.result, err),
            &reference.result, err));
        TRY(gpu_kernel_unload(reference.kernel, err));
    }
    w->result.reference = reference.result;
    if (reference.result.verdict != VERDICT_OK)
        return fail(err, TUNE_FAILED, "the reference failed");
    w->residents[0].state = PRISTINE;
    return TUNE_OK;
}

/* A kernel that wrote outside its buffers may have hit any problem's. */
static void note_damage(worker *w, const runner *r, bool damaged)
{
    w->residents[0].state = damaged ? DIRTY : USED;
    for (int i = 1; i < w->resident_count && r->result.verdict == VERDICT_OUT_OF_BOUNDS; i++)
        w->residents[i].state = DIRTY;
}

static tune_status check_once(worker *w, runner *r, poison_kind poison, bool *doubtful,
                              tune_error *err)
{
    TRY(clean(w, err));
    announce((gpu_activity){r->who, true});
    check_report report = {0};
    TRY(note_refusal(gpu_check(r->kernel, poison, &r->result, &report, err), &r->result, err));
    r->launch_us = report.launch_us;
    r->stalled = report.stalled;
    *doubtful = report.damaged && w->residents[0].state != PRISTINE;
    note_damage(w, r, report.damaged);
    return TUNE_OK;
}

static tune_status check(worker *w, runner *r, poison_kind poison, tune_error *err)
{
    if (!r->kernel || r->result.verdict != VERDICT_OK)
        return TUNE_OK;
    const outcome before = r->result;
    bool doubtful;
    TRY(check_once(w, r, poison, &doubtful, err));
    if (doubtful) { /* an earlier kernel may have done the damage: judge this one on clean data */
        w->met_damage = true;
        r->result = before;
        TRY(check_once(w, r, poison, &doubtful, err));
    }
    if (r->launch_us > 1e6 * w->request.limit_s && r->who >= 0) {
        outcome_fail(&r->result, VERDICT_TIMEOUT, "a launch took %.3g s; the limit is %g s",
                     1e-6 * r->launch_us, w->request.limit_s);
        r->result.limit_s = w->request.limit_s;
    }
    return TUNE_OK;
}

/* A lone runner was checked on sound data, so whatever is damaged after its samples is its doing.
 */
static tune_status check_after_samples(worker *w, runner *r, tune_error *err)
{
    if (!r->kernel || r->result.verdict != VERDICT_OK)
        return TUNE_OK;
    bool damaged;
    TRY(gpu_check_damage(r->kernel, &r->result, &damaged, err));
    note_damage(w, r, damaged);
    return TUNE_OK;
}

/* Samples taken in turns leave no trace of who did the damage, so it takes some more alone. */
static tune_status try_alone(worker *w, runner *r, tune_error *err)
{
    w->residents[0].state = DIRTY;
    TRY(check(w, r, POISON_USUAL, err));
    runner alone = {r->kernel, r->who, {.verdict = r->result.verdict}, r->launch_us, r->stalled};
    TRY(race_run(&w->track, RACE_FINAL, 0, &alone, 1, err));
    return check_after_samples(w, r, err);
}

/* A race condition, or state kept between launches, may show only now. One that left the race early
 * cannot win, and is spared the last poison. */
static tune_status check_finalists(worker *w, tune_error *err)
{
    runner *const end = w->runners + w->request.count;
    int most_samples = 0;
    w->met_damage = false;
    for (runner *r = w->runners; r < end; r++) {
        TRY(check(w, r, POISON_LOW, err));
        most_samples = MAX(most_samples, r->result.sample_count);
    }
    for (runner *r = w->runners; r < end; r++)
        if (r->result.sample_count == most_samples)
            TRY(check(w, r, POISON_ZERO, err));
    for (runner *r = w->runners; w->met_damage && r < end; r++)
        if (r->result.verdict == VERDICT_OK)
            TRY(try_alone(w, r, err));
    return TUNE_OK;
}

static tune_status check_baseline(void *context, runner *r, tune_error *err)
{
    return check(context, r, POISON_USUAL, err);
}

static proving_ground ground_of(worker *w)
{
    return (proving_ground){&w->track, w->residents[0].problem, check_baseline, w};
}

static tune_status screen_proposals(worker *w, tune_error *err)
{
    const proving_ground ground = ground_of(w);
    return w->result.proposal.screened ? TUNE_OK
                                       : baselines_screen(&ground, &w->result.proposal, err);
}

static tune_status enter_baselines(worker *w, tune_error *err)
{
    TRY(screen_proposals(w, err));
    const proving_ground ground = ground_of(w);
    runner *added = &w->runners[w->runner_count];
    memset(added, 0, MAX_BASELINE_WAYS * sizeof *added);
    w->runner_count += MAX_BASELINE_WAYS;
    return baselines_enter(&ground, w->result.proposal, added, err);
}

static tune_status hold_race(worker *w, tune_error *err)
{
    const race_request *request = &w->request;
    announce_self();
    TRY(bring_forward(w, err));
    if (request->count == 0)
        return clean(w, err);
    for (int i = 0; i < request->count; i++)
        TRY(load(w, &w->entries[i], &w->runners[i], err));
    for (int i = 0; i < request->count; i++)
        TRY(check(w, &w->runners[i], request->kind == RACE_FINAL ? POISON_HIGH : POISON_USUAL,
                  err));
    if (request->with_baseline)
        TRY(enter_baselines(w, err));
    if (w->runner_count > 1) /* the last one checked may have spoilt the others' data */
        TRY(clean(w, err));
    TRY(race_run(&w->track, request->kind, request->to_beat_us, w->runners, w->runner_count, err));
    if (w->runner_count == 1)
        TRY(check_after_samples(w, &w->runners[0], err));
    else
        w->residents[0].state = USED;
    if (request->kind == RACE_FINAL)
        TRY(check_finalists(w, err));
    if (request->with_baseline)
        baselines_report(&w->runners[request->count], &w->result);
    /* In a size's first race, since then the run waits for compiles, and in finals for the GPU.
     * And last in it, or an entrant that ends the worker would waste it. */
    return screen_proposals(w, err);
}

static bool unpack_entry(wire_reader *r, entry *e)
{
    wire_get(r, &e->plan, sizeof e->plan);
    return program_unpack(r, &e->code);
}

static tune_status unpack_race(worker *w, const buffer *message, tune_error *err)
{
    wire_reader r = wire_reader_of(message);
    wire_get(&r, &w->request, sizeof w->request);
    bool whole = w->request.count <= MAX_ENTRANTS && unpack_entry(&r, &w->reference);
    for (w->runner_count = 0; whole && w->runner_count < w->request.count; w->runner_count++) {
        entry *e = &w->entries[w->runner_count];
        whole = unpack_entry(&r, e);
        w->runners[w->runner_count] = (runner){
            .who = w->runner_count, .result.needs = launch_plan_needs(&e->plan, e->code.needs)};
    }
    return whole ? TUNE_OK : fail_no_memory(err);
}

/* Replaces the request in `message` with the result, and sends it. */
static tune_status answer_race(worker *w, buffer *message, tune_error *err)
{
    TRY(unpack_race(w, message, err));
    w->result = (race_result){.proposal = w->request.proposal,
                              .waited_s = w->waited_s + turn_take(w->lock, announce_self)};
    w->waited_s = 0;
    const double start = clock_now();
    const tune_status status = hold_race(w, err);
    if (status == TUNE_CUDA)
        return status;
    if (status != TUNE_OK && status != TUNE_FAILED)
        w->result.error = *err;
    announce_self();
    for (int i = 0; i < w->runner_count; i++)
        TRY(gpu_kernel_unload(w->runners[i].kernel, err));
    turn_end(w->lock);
    w->result.busy_s = clock_now() - start;
    buffer_truncate(message, 0);
    buffer_add(message, &w->result, sizeof w->result);
    for (int i = 0; i < w->request.count; i++)
        buffer_add(message, &w->runners[i].result, sizeof(outcome));
    TRY(buffer_status(message, err));
    wire_send(WORKER_FD, GPU_RESULT, message->data, message->length);
    return TUNE_OK;
}

static tune_status find_gpu(const gpu_list *gpus, const gpu_address *wanted, int *index,
                            tune_error *err)
{
    for (int i = 0; i < gpus->count; i++) {
        *index = (wanted->index + i) % gpus->count;
        if (strcmp(gpus->uuids[*index], wanted->uuid) == 0)
            return TUNE_OK;
    }
    return fail(err, TUNE_NO_GPU, "the driver no longer lists it");
}

/* Answers GPU_WAKE and GPU_OPEN. */
static tune_status open_gpu(worker *w, int kind, const buffer *message, tune_error *err)
{
    gpu_address address;
    int index = 0;
    program support = {0};
    wire_reader r = wire_reader_of(message);
    wire_get(&r, &address, sizeof address);
    TRY(find_gpu(&w->hello.gpus, &address, &index, err));
    tune_status status =
        kind == GPU_WAKE || program_unpack(&r, &support) ? TUNE_OK : fail_no_memory(err);
    if (status == TUNE_OK) {
        if (w->lock < 0)
            w->lock = turn_open(w->hello.gpus.uuids[index]);
        w->waited_s +=
            turn_take(w->lock, announce_self); /* making a context disturbs the GPU too */
        status =
            kind == GPU_WAKE ? gpu_wake(index, err) : gpu_open(index, &support, &w->track.gpu, err);
        turn_end(w->lock);
    }
    program_free(&support);
    if (status == TUNE_OK && kind == GPU_OPEN)
        wire_send(WORKER_FD, GPU_READY, "", 0);
    return status;
}

int gpu_worker_main(void)
{
    worker_begin("tune-gpu");
    /* Never freed: the end of the process is the one clean-up that works after any fault. */
    static worker w;
    static buffer message;
    w.lock = -1;
    w.track.announce = announce;
    w.hello.error.status = gpu_list_all(&w.hello.gpus, &w.hello.error);
    wire_send(WORKER_FD, GPU_HELLO, &w.hello, sizeof w.hello);
    tune_error err;
    tune_status status = TUNE_OK;
    for (int kind; status == TUNE_OK && wire_receive(WORKER_FD, &kind, &message);)
        status =
            kind == GPU_RACE ? answer_race(&w, &message, &err) : open_gpu(&w, kind, &message, &err);
    if (status != TUNE_OK)
        wire_send(WORKER_FD, GPU_FAULT, err.message, strlen(err.message));
    _exit(status != TUNE_OK);
}
