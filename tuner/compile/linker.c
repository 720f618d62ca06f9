#include "compile/linker.h"

#include "base/file.h"
#include "base/toolkit.h"
#include "compile/log.h"

#include <string.h>
#include <unistd.h>

/* nvJitLink is optional, so its header may be absent. Every call gives 0 for success. */
enum { INPUT_CUBIN = 1, INPUT_LIBRARY = 6 };
typedef struct link_job *link_handle;
typedef int size_getter(link_handle, size_t *);
typedef int getter(link_handle, void *);

typedef struct {
    int (*Create)(link_handle *, uint32_t count, const char **options);
    int (*Destroy)(link_handle *);
    int (*AddData)(link_handle, int kind, const void *bytes, size_t length, const char *name);
    int (*AddFile)(link_handle, int kind, const char *path);
    int (*Complete)(link_handle);
    size_getter *GetLinkedCubinSize, *GetErrorLogSize, *GetInfoLogSize;
    getter *GetLinkedCubin, *GetErrorLog, *GetInfoLog;
} link_api;

#define CALL(name)                                                                                 \
    {                                                                                              \
        "nvJitLink" #name, offsetof(link_api, name)                                                \
    }

static tune_status load(int major, link_api *out, tune_error *err)
{
    static const toolkit_symbol symbols[] = {
        CALL(Create),          CALL(Destroy),        CALL(AddData),
        CALL(AddFile),         CALL(Complete),       CALL(GetLinkedCubin),
        CALL(GetErrorLog),     CALL(GetInfoLog),     CALL(GetLinkedCubinSize),
        CALL(GetErrorLogSize), CALL(GetInfoLogSize),
    };
    return toolkit_load("nvJitLink", major, symbols, COUNT(symbols), out, err);
}

static tune_status find_runtime(const char *library, buffer *path, tune_error *err)
{
    static const char *const places[] = {"libcudadevrt.a", TUNE_CUDA_LIBRARY_DIR "/libcudadevrt.a",
                                         "/usr/local/cuda/lib64/libcudadevrt.a"};
    for (size_t i = 0; i < COUNT(places); i++) {
        buffer_truncate(path, 0);
        path_beside(library, places[i], path);
        TRY(buffer_status(path, err));
        if (access(path->data, R_OK) == 0)
            return TUNE_OK;
    }
    return fail(err, TUNE_NOT_FOUND, "there is no libcudadevrt.a beside %s", library);
}

static bool fetch(link_handle job, size_getter *get_size, getter *get, buffer *out)
{
    size_t length = 0;
    buffer_truncate(out, 0);
    if (get_size(job, &length) != 0)
        return false;
    void *bytes = buffer_extend(out, length);
    return bytes && (length == 0 || get(job, bytes) == 0);
}

/* The functions that a kernel calls can raise its needs, and only the linker sees them all. */
static void update_needs(const char *log, program *p)
{
    int step = 0;
    FOR_EACH_ITEM (name, &p->names)
        if (step < MAX_STEPS)
            log_linked_resources(log, name, &p->needs[step++]);
}

static tune_status link_with_runtime(const link_api *l, link_handle job, const char *runtime,
                                     program *p, tune_error *err)
{
    buffer log = {0};
    const bool linked =
        l->AddData(job, INPUT_CUBIN, p->image.data, p->image.length, "kernel") == 0 &&
        l->AddFile(job, INPUT_LIBRARY, runtime) == 0 && l->Complete(job) == 0 &&
        fetch(job, l->GetLinkedCubinSize, l->GetLinkedCubin, &p->image);
    if (linked && fetch(job, l->GetInfoLogSize, l->GetInfoLog, &log))
        update_needs(buffer_text(&log), p);
    tune_status status = TUNE_OK;
    if (!linked) {
        const bool told = fetch(job, l->GetErrorLogSize, l->GetErrorLog, &log) && *log.data;
        status = fail(err, TUNE_BAD_INPUT, "%.400s", told ? log.data : "nvJitLink gave no reason");
    }
    if (log.failed || p->image.failed)
        status = fail_no_memory(err);
    buffer_free(&log);
    return status;
}

static tune_status create_link_job(const link_api *l, const char *target, link_handle *job,
                                   tune_error *err)
{
    buffer arch = {0};
    buffer_printf(&arch, "-arch=%s", target);
    /* nvJitLink's cache would initialise the CUDA driver. */
    const char *options[] = {buffer_text(&arch), "-verbose", "-no-cache"};
    const int result = l->Create(job, COUNT(options), options);
    buffer_free(&arch);
    return result == 0
               ? TUNE_OK
               : fail(err, TUNE_BAD_INPUT, "nvJitLink refuses %s (error %d)", target, result);
}

tune_status link_program(const char *library, int major, const char *target, program *p,
                         tune_error *err)
{
    link_api l;
    link_handle job = NULL;
    buffer runtime = {0};
    tune_error why;
    tune_status status = load(major, &l, &why);
    if (status == TUNE_OK)
        status = find_runtime(library, &runtime, &why);
    if (status == TUNE_OK)
        status = create_link_job(&l, target, &job, &why);
    if (status == TUNE_OK)
        status = link_with_runtime(&l, job, runtime.data, p, &why);
    if (job && l.Destroy(&job) != 0 && status == TUNE_OK)
        status = fail(&why, TUNE_SYSTEM, "nvJitLink could not finish");
    buffer_free(&runtime);
    if (status == TUNE_OK || status == TUNE_NO_MEMORY)
        return status == TUNE_OK ? TUNE_OK : fail_no_memory(err);
    program_free(p);
    p->verdict = VERDICT_COMPILE_ERROR;
    /* Only these two errors are surely the fault of the code, so no other is cached. */
    p->transient =
        !strstr(why.message, "Undefined reference") && !strstr(why.message, "Multiple definition");
    buffer_printf(&p->log, "error: cannot link the code of -rdc=true: %s", why.message);
    return buffer_status(&p->log, err);
}
