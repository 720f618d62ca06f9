#include "engine/backend.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A file in memory needs no disk and no cleaning up, and any later worker can open it by path. */
static bool write_memory_file(workload *work, const buffer *data)
{
    work->data_fd = memfd_create("tune-data", MFD_CLOEXEC);
    if (work->data_fd < 0)
        return false;
    snprintf(work->problem.plan.data_path, sizeof work->problem.plan.data_path, "/proc/%ld/fd/%d",
             (long)getpid(), work->data_fd);
    for (size_t done = 0; done < data->length;) {
        const ssize_t written = write(work->data_fd, data->data + done, data->length - done);
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

tune_status workload_share_data(workload *work, const buffer *data, tune_error *err)
{
    if (data->length > 0 && !write_memory_file(work, data))
        return fail(err, TUNE_SYSTEM, "cannot hold the problem's data: %s", strerror(errno));
    return TUNE_OK;
}

void workload_end(workload *work)
{
    if (*work->problem.plan.data_path)
        close(work->data_fd);
    if (work->next_part)
        workload_end(work->next_part);
    free(work->next_part);
}

tune_status job_create(race_kind kind, workload *work, const point *points, int count, job **out,
                       tune_error *err)
{
    job *j = calloc(1, sizeof *j + (size_t)count * sizeof j->entrants[0]);
    if (!j || !(j->work = work ? work : calloc(1, sizeof *work))) {
        free(j);
        return fail_no_memory(err);
    }
    j->kind = kind;
    j->owns_work = !work;
    j->count = count;
    for (int i = 0; i < count; i++)
        j->entrants[i].point = points[i];
    *out = j;
    return TUNE_OK;
}

static void entrant_free(entrant *e)
{
    build_release(e->build);
    buffer_free(&e->entries);
}

void job_destroy(job *j)
{
    if (!j)
        return;
    if (j->owns_work && !j->work->whole) {
        workload_end(j->work);
        free(j->work);
    }
    entrant_free(&j->reference);
    entrant_free(&j->checker);
    entrant_free(&j->baseline_kernel);
    for (int i = 0; i < j->count; i++)
        entrant_free(&j->entrants[i]);
    if (j->whole && --j->whole->parts_left == 0)
        job_destroy(j->whole);
    free(j);
}

void backend_init(backend *backend)
{
    TAILQ_INIT(&backend->waiting);
    TAILQ_INIT(&backend->finished);
}

void backend_drop_jobs(backend *backend)
{
    TAILQ_CONCAT(&backend->finished, &backend->waiting, link);
    for (job *j; (j = backend_collect(backend));)
        job_destroy(j);
}

void backend_destroy(backend *first)
{
    if (!first)
        return;
    backend_destroy(first->next); /* they borrow from the first */
    backend_drop_jobs(first);
    first->destroy(first);
}

int backend_count(const backend *first)
{
    int count = 0;
    for (; first; first = first->next)
        count++;
    return count;
}

tune_status backend_submit(backend *backend, job *j, tune_error *err)
{
    TAILQ_INSERT_TAIL(&backend->waiting, j, link);
    return backend->begin(backend, j, err);
}

void backend_finish(backend *backend, job *j)
{
    TAILQ_REMOVE(&backend->waiting, j, link);
    TAILQ_INSERT_TAIL(&backend->finished, j, link);
}

void backend_cancel(backend *backend, const workload *work, bool urgent_too)
{
    for (job *j = TAILQ_FIRST(&backend->waiting), *next; j; j = next) {
        next = TAILQ_NEXT(j, link);
        if ((j->work == work || j->work->whole == work) && (urgent_too || !j->urgent)) {
            j->cancelled = true;
            backend_finish(backend, j);
        }
    }
}

void backend_cancel_kind(backend *backend, race_kind kind)
{
    for (job *j = TAILQ_FIRST(&backend->waiting), *next; j; j = next) {
        next = TAILQ_NEXT(j, link);
        j->cancelled = j->kind == kind;
        if (j->cancelled)
            backend_finish(backend, j);
    }
}

job *backend_collect(backend *backend)
{
    job *j = TAILQ_FIRST(&backend->finished);
    if (j)
        TAILQ_REMOVE(&backend->finished, j, link);
    return j;
}
