#include "compile/linker.h"

#include "base/toolkit.h"
#include "compile/log.h"

#include <string.h>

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

static const toolkit_symbol symbols[] = {
    CALL(Create),          CALL(Destroy),        CALL(AddData),
    CALL(AddFile),         CALL(Complete),       CALL(GetLinkedCubin),
    CALL(GetErrorLog),     CALL(GetInfoLog),     CALL(GetLinkedCubinSize),
    CALL(GetErrorLogSize), CALL(GetInfoLogSize),
};

static bool fetch(link_handle job, size_getter *get_size, getter *get, buffer *out)
{
    size_t length = 0;
    buffer_truncate(out, 0);
    if (get_size(job, &length) != 0)
        return false;
    void *bytes = buffer_extend(out, length);
    return bytes && (length == 0 || get(job, bytes) == 0);
}

static tune_status link_with_runtime(const link_api *l, link_handle job, const char *runtime,
                                     program *p, tune_error *err)
{
    SCOPED(buffer) log = {0};
    const bool linked =
        l->AddData(job, INPUT_CUBIN, p->image.data, p->image.length, "kernel") == 0 &&
        l->AddFile(job, INPUT_LIBRARY, runtime) == 0 && l->Complete(job) == 0 &&
        fetch(job, l->GetLinkedCubinSize, l->GetLinkedCubin, &p->image);
    const bool has_log = linked ? fetch(job, l->GetInfoLogSize, l->GetInfoLog, &log)
                                : fetch(job, l->GetErrorLogSize, l->GetErrorLog, &log);
    if (log.failed || p->image.failed)
        return fail_no_memory(err);
    if (!linked)
        return fail(err, TUNE_BAD_INPUT, "%.400s",
                    has_log && *log.data ? log.data : "nvJitLink gave no reason");
    /* The functions that a kernel calls can raise its needs, and only the linker sees them all. */
    for (int i = 0; has_log && i < MAX_STEPS && buffer_item(&p->names, i); i++)
        log_linked_resources(log.data, buffer_item(&p->names, i), &p->needs[i]);
    return TUNE_OK;
}

static tune_status try_link(const char *library, int version, const char *target, program *p,
                            tune_error *err)
{
    link_api l;
    SCOPED(buffer) runtime = {0}, arch = {0};
    TRY(toolkit_load("nvJitLink", version / 1000, symbols, COUNT(symbols), &l, err));
    TRY(toolkit_find_archive(library, version / 1000, "libcudadevrt.a", &runtime, err));
    buffer_printf(&arch, "-arch=%s", target);
    /* nvJitLink's cache would initialise the CUDA driver. In 12.8, -verbose prints to stderr and
     * not to the log, so there the needs stay as they were before linking. */
    const char *options[] = {buffer_text(&arch), "-no-cache", "-verbose"};
    link_handle job = NULL;
    const int result = l.Create(&job, COUNT(options) - (version < 12090), options);
    const tune_status status =
        result == 0 ? link_with_runtime(&l, job, runtime.data, p, err)
                    : fail(err, TUNE_BAD_INPUT, "nvJitLink refuses %s (error %d)", target, result);
    if (job && l.Destroy(&job) != 0 && status == TUNE_OK)
        return fail(err, TUNE_SYSTEM, "nvJitLink could not finish");
    return status;
}

tune_status link_program(const char *library, int version, const char *target, program *p,
                         tune_error *err)
{
    tune_error why;
    const tune_status status = try_link(library, version, target, p, &why);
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
