#include "gpu/worker.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "gpu/activity.h"
#include "gpu/lock.h"
#include "gpu/measure.h"
#include "gpu/protocol.h"
#include "gpu/sanitizer.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RETRY_PAUSE_US = 500000 };

/* It is never freed: after a CUDA fault, only the end of the process cleans up. */
typedef struct {
    gpu_hello hello;
    buffer message, opening; /* the latest; and GPU_OPEN, which the sanitizer's worker needs too */
    int lock;                /* see lock.h */
    double waited_s;         /* for the lock, since the last result */
    double memory_bytes;     /* of the open GPU */
    double retry_until;      /* till then, a lack of memory is put down to another tune */
    harness harness;
    race_input input;
    race_output output;
} gpu_worker;

static activity_board *board;

static void announce(gpu_activity activity)
{
    activity_board_announce(board, activity);
}

static void announce_self(void)
{
    announce((gpu_activity){BUSY_WITH_ITSELF, false});
}

static bool unpack_kernel(wire_reader *r, planned_kernel *out)
{
    wire_get(r, &out->plan, sizeof out->plan);
    return program_unpack(r, &out->code);
}

static tune_status unpack_race(wire_reader *r, race_input *out, tune_error *err)
{
    wire_get(r, &out->request, sizeof out->request);
    bool whole = out->request.count <= MAX_ENTRANTS && unpack_kernel(r, &out->reference) &&
                 unpack_kernel(r, &out->checker) && unpack_kernel(r, &out->baseline);
    for (int i = 0; whole && i < out->request.count; i++)
        whole = unpack_kernel(r, &out->entrants[i]);
    return whole ? TUNE_OK : fail_no_memory(err);
}

static tune_status run_race(gpu_worker *w, tune_error *err)
{
    const race_request *request = &w->input.request;
    if (request->kind == RACE_SANITIZE && request->count > 0)
        sanitizer_check(&w->harness, &w->opening, &w->input, &w->output);
    else
        TRY(measure_race(&w->harness, &w->input, &w->output, err));
    return request->is_one_off ? harness_release_problem(&w->harness, request->problem_key, err)
                               : TUNE_OK;
}

/* Only a worker that holds no problem waits, so two never wait for each other. The driver may
 * free a process's memory some time after its mark has gone. */
static bool should_await_memory(gpu_worker *w)
{
    enum { FREEING_S = 3 };
    if (w->output.result.error.status != TUNE_TOO_LARGE || w->harness.problem_count > 0 ||
        problem_least_bytes(&w->input.request.problem) > w->memory_bytes)
        return false;
    if (gpu_lock_others_hold_memory(w->lock))
        w->retry_until = clock_now() + FREEING_S;
    return clock_now() < w->retry_until;
}

/* Replaces the request in `message` with the result, and sends it. */
static tune_status answer_race(gpu_worker *w, buffer *message, tune_error *err)
{
    wire_reader r = wire_reader_of(message);
    TRY(unpack_race(&r, &w->input, err));
    w->waited_s += gpu_lock_acquire(w->lock, announce_self);
    const double start = clock_now();
    gpu_lock_mark_memory(w->lock, true);
    TRY(run_race(w, err));
    gpu_lock_mark_memory(w->lock, w->harness.problem_count > 0);
    w->output.result.awaits_memory = should_await_memory(w);
    gpu_lock_release(w->lock);
    w->output.result.busy_s = clock_now() - start;
    if (w->output.result.awaits_memory)
        usleep(RETRY_PAUSE_US);
    w->output.result.waited_s = w->waited_s;
    w->waited_s = 0;
    buffer_truncate(message, 0);
    buffer_add(message, &w->output.result, sizeof w->output.result);
    buffer_add(message, w->output.entrants, (size_t)w->input.request.count * sizeof(outcome));
    TRY(buffer_status(message, err));
    wire_send(WORKER_FD, GPU_RESULT, message->data, message->length);
    return TUNE_OK;
}

/* Reads the address that begins GPU_CREATE_CONTEXT and GPU_OPEN, and finds the GPU's index now. */
static tune_status read_address(const gpu_worker *w, wire_reader *r, int *index, tune_error *err)
{
    gpu_address wanted;
    wire_get(r, &wanted, sizeof wanted);
    for (int i = 0; i < w->hello.gpus.count; i++) {
        *index = (wanted.index + i) % w->hello.gpus.count;
        if (strcmp(w->hello.gpus.uuids[*index], wanted.uuid) == 0)
            return TUNE_OK;
    }
    return fail(err, TUNE_NO_GPU, "the driver no longer lists it");
}

static tune_status open_with_support(gpu_worker *w, int index, wire_reader *r, tune_error *err)
{
    SCOPED(program) support = {0};
    if (!program_unpack(r, &support))
        return fail_no_memory(err);
    return gpu_open(index, &support, &w->harness.gpu, err);
}

/* Answers GPU_CREATE_CONTEXT and GPU_OPEN. */
static tune_status open_gpu(gpu_worker *w, int kind, const buffer *message, tune_error *err)
{
    int index = 0;
    wire_reader r = wire_reader_of(message);
    TRY(read_address(w, &r, &index, err));
    w->memory_bytes = (double)w->hello.gpus.devices[index].memory_bytes;
    if (w->lock < 0)
        w->lock = gpu_lock_open(w->hello.gpus.uuids[index]);
    w->waited_s += gpu_lock_acquire(w->lock, announce_self); /* a new context disturbs it too */
    const tune_status status = kind == GPU_CREATE_CONTEXT ? gpu_create_context(index, err)
                                                          : open_with_support(w, index, &r, err);
    gpu_lock_release(w->lock);
    if (status != TUNE_OK || kind == GPU_CREATE_CONTEXT)
        return status;
    buffer_add(&w->opening, message->data, message->length);
    TRY(buffer_status(&w->opening, err));
    wire_send(WORKER_FD, GPU_READY, "", 0);
    return TUNE_OK;
}

int gpu_worker_main(void)
{
    worker_begin("tune-gpu");
    static gpu_worker w = {.lock = -1};
    w.harness.announce = announce;
    w.hello.error.status = activity_board_open(&board, &w.hello.error);
    if (w.hello.error.status == TUNE_OK)
        w.hello.error.status = gpu_list_all(&w.hello.gpus, &w.hello.error);
    wire_send(WORKER_FD, GPU_HELLO, &w.hello, sizeof w.hello);
    tune_error err;
    tune_status status = TUNE_OK;
    for (int kind; status == TUNE_OK && wire_receive(WORKER_FD, &kind, &w.message);)
        status = kind == GPU_RACE ? answer_race(&w, &w.message, &err)
                                  : open_gpu(&w, kind, &w.message, &err);
    const bool met_watchdog =
        status == TUNE_CUDA && w.opening.length && gpu_met_watchdog(w.harness.gpu);
    if (status != TUNE_OK)
        wire_send(WORKER_FD, met_watchdog ? GPU_WATCHDOG : GPU_FAULT, err.message,
                  strlen(err.message));
    _exit(status != TUNE_OK);
}

static void announce_nothing(gpu_activity activity)
{
    (void)activity;
}

/* The worker that started this one holds the GPU's lock. */
static tune_status launch_from_file(gpu_worker *w, const char *path, tune_error *err)
{
    TRY(file_read(path, &w->message, err));
    wire_reader rest = wire_reader_of(&w->message);
    wire_get_part(&rest, &w->opening);
    TRY(unpack_race(&rest, &w->input, err));
    TRY(gpu_list_all(&w->hello.gpus, err));
    int index = 0;
    wire_reader opening = wire_reader_of(&w->opening);
    TRY(read_address(w, &opening, &index, err));
    TRY(open_with_support(w, index, &opening, err));
    return measure_launch_unpadded(&w->harness, &w->input, &w->output, err);
}

int sanitized_worker_main(const char *request_path)
{
    worker_begin("tune-sanitized");
    static gpu_worker w;
    w.harness.announce = announce_nothing;
    tune_error err;
    const tune_status status = launch_from_file(&w, request_path, &err);
    puts(status == TUNE_OK ? SANITIZED_ALL : err.message);
    return status != TUNE_OK;
}
