#include "compile/rtc.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/toolkit.h"
#include "compile/flags.h"
#include "compile/linker.h"
#include "compile/log.h"
#include "compile/ptx_uses.h"
#include "compile/target.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NVRTC_CALLS(X)                                                                             \
    X(nvrtcVersion)                                                                                \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcGetNumSupportedArchs)                                                                   \
    X(nvrtcGetSupportedArchs)                                                                      \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcAddNameExpression)                                                                      \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetLoweredName)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcSetPCHHeapSize)                                                                         \
    X(nvrtcGetPCHCreateStatus)                                                                     \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetPTX)                                                                                 \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)
#define AS_MEMBER(call) __typeof__(call) *(call);
#define AS_SYMBOL(call) {#call, offsetof(struct compiler, call)},

/* CUB in CUDA 13.5 needs more than NVRTC's default of 256. Only what is used takes memory. */
enum { PCH_HEAP_MIB = 1024 };

struct compiler {
    NVRTC_CALLS(AS_MEMBER)
    int version;
    uint64_t identity;
    const char *library;    /* its file; the loader owns the text */
    buffer include_folders; /* the toolkit's, one a line */
    buffer archs;           /* of int: those that it compiles for */
};

static tune_status check_nvrtc(const compiler *c, nvrtcResult result, tune_error *err)
{
    if (result == NVRTC_SUCCESS)
        return TUNE_OK;
    return fail(err, TUNE_SYSTEM, "NVRTC failed: %s", c->nvrtcGetErrorString(result));
}

/* NVIDIA's wheels give NVRTC no way to find this part of itself, unless it is already loaded. */
static void load_builtins(const char *library, int major, int minor)
{
    SCOPED(buffer) path = {0};
    path_beside(library, "libnvrtc-builtins.so", &path);
    buffer_printf(&path, ".%d.%d", major, minor);
    if (!path.failed)
        dlopen(path.data, RTLD_LAZY); /* if it is missing, the first compile says so */
}

static tune_status list_archs(compiler *c, tune_error *err)
{
    int count = 0;
    TRY(check_nvrtc(c, c->nvrtcGetNumSupportedArchs(&count), err));
    int *archs = buffer_extend(&c->archs, (size_t)count * sizeof *archs);
    return archs ? check_nvrtc(c, c->nvrtcGetSupportedArchs(archs), err) : fail_no_memory(err);
}

static tune_status load(compiler *c, tune_error *err)
{
    static const toolkit_symbol symbols[] = {NVRTC_CALLS(AS_SYMBOL)};
    if (toolkit_load("nvrtc", toolkit_major("nvrtc"), symbols, COUNT(symbols), c, err) != TUNE_OK)
        return fail(err, TUNE_SYSTEM, "%s", err ? err->message : "");
    int major = 0, minor = 0;
    TRY(check_nvrtc(c, c->nvrtcVersion(&major, &minor), err));
    c->version = 1000 * major + 10 * minor;
    TRY(list_archs(c, err));
    Dl_info library;
    struct stat file;
    if (!dladdr((void *)c->nvrtcVersion, &library) || stat(library.dli_fname, &file) != 0)
        return fail(err, TUNE_SYSTEM, "cannot tell where NVRTC was loaded from");
    c->library = library.dli_fname;
    load_builtins(library.dli_fname, major, minor);
    TRY(toolkit_find_headers(library.dli_fname, major, &c->include_folders, err));
    /* NVRTC does not report its patch level, so the size of the library stands for it. */
    c->identity = hash_text(hash_int((uint64_t)c->version, (uint64_t)file.st_size),
                            buffer_text(&c->include_folders));
    return TUNE_OK;
}

tune_status compiler_open(compiler **out, tune_error *err)
{
    *out = calloc(1, sizeof **out);
    const tune_status status = *out ? load(*out, err) : fail_no_memory(err);
    if (status != TUNE_OK) {
        compiler_close(*out);
        *out = NULL;
    }
    return status;
}

void compiler_close(compiler *c)
{
    if (!c)
        return;
    buffer_free(&c->include_folders);
    buffer_free(&c->archs);
    free(c);
}

int compiler_version(const compiler *c)
{
    return c->version;
}

uint64_t compiler_identity(const compiler *c)
{
    return c->identity;
}

static target target_of(const compiler *c, int arch)
{
    return target_for(arch, ITEMS(int, &c->archs), (int)ITEM_COUNT(int, &c->archs));
}

tune_status compiler_check_arch(const compiler *c, int arch, tune_error *err)
{
    if (target_of(c, arch).arch)
        return TUNE_OK;
    return fail(err, TUNE_NO_GPU, "NVRTC %d.%d cannot compile for sm_%d: %s", c->version / 1000,
                c->version % 1000 / 10, arch,
                TUNE_FOR_WHEEL ? "use an environment with 'tune-cuda[cu12]' and no CUDA 13 wheels"
                               : "build with an older CUDA toolkit");
}

const char *rtc_toolkit(const compiler *c)
{
    return buffer_text(&c->include_folders);
}

static bool is_relocatable(const unit *u)
{
    static const char spellings[] = "-rdc=true --relocatable-device-code=true -dc --device-c";
    FOR_EACH_ITEM (flag, &u->flags)
        if (token_among(&(token){.text = flag, .length = strlen(flag)}, spellings))
            return true;
    return false;
}

static void write_options(const compiler *c, const rtc_job *job, buffer *options)
{
    if (job->count_resources)
        buffer_add_item(options, "--ptxas-options=-v");
    buffer_printf(options, "--gpu-architecture=%s%c", target_of(c, job->arch).name, 0);
    buffer_add_item(options, "--device-as-default-execution-space");
    /* Without this, NVRTC could find a header in the current folder, which no hash covers. It is
     * left off where the toolkit's headers are used, since they include files beside themselves. */
    if (!job->input->uses_library)
        buffer_add_item(options, "--no-source-include");
    if (job->for_types)
        buffer_add_item(options, "--device-debug");
    if (job->minimal)
        buffer_add_item(options, "--minimal");
    /* NVRTC's own cache would start the driver, and a hit in it loses the resource counts. */
    if (c->version >= 12090)
        buffer_add_item(options, "--no-cache");
    for (const char *at = rtc_toolkit(c); *at; at += *at == '\n') {
        const int length = (int)strcspn(at, "\n");
        buffer_printf(options, "-I%.*s%c-I%.*s/cccl%c", length, at, 0, length, at, 0);
        at += length;
    }
    flags_for_nvrtc(&job->unit->flags, options);
}

static void add_pointer(buffer *list, const char *item)
{
    buffer_add(list, (const void *)&item, sizeof item);
}

static nvrtcResult create(const compiler *c, const rtc_input *a, nvrtcProgram *out)
{
    SCOPED(buffer) names = {0}, texts = {0};
    int count = 0;
    FOR_EACH_ITEM (item, &a->headers)
        add_pointer(count++ % 2 ? &texts : &names, item);
    if (names.failed || texts.failed)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    return c->nvrtcCreateProgram(out, buffer_text(&a->text), MACROS_FILE, count / 2,
                                 ITEMS(const char *, &texts), ITEMS(const char *, &names));
}

static nvrtcResult compile(const compiler *c, const rtc_job *job, const buffer *names,
                           nvrtcProgram handle)
{
    const rtc_input *a = job->input;
    SCOPED(buffer) options = {0}, list = {0};
    write_options(c, job, &options);
    if (job->headers && a->precompiled_length) {
        /* Resizing the heap spoils the files made so far. A failure leaves the default size. */
        if (job->headers->count == 0)
            c->nvrtcSetPCHHeapSize((size_t)PCH_HEAP_MIB << 20);
        const uint64_t key = hash_bytes(0, a->text.data, a->precompiled_length);
        precompiled_begin(job->headers, hash_bytes(key, options.data, options.length), &options);
    }
    FOR_EACH_ITEM (option, &options)
        add_pointer(&list, option);
    if (options.failed || list.failed || names->failed)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    FOR_EACH_ITEM (name, names) {
        const nvrtcResult result = c->nvrtcAddNameExpression(handle, name);
        if (result != NVRTC_SUCCESS)
            return result;
    }
    return c->nvrtcCompileProgram(handle, (int)ITEM_COUNT(const char *, &list),
                                  ITEMS(const char *, &list));
}

static tune_status fetch(const compiler *c, nvrtcProgram handle,
                         nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                         nvrtcResult (*get)(nvrtcProgram, char *), buffer *out, tune_error *err)
{
    size_t length = 0;
    TRY(check_nvrtc(c, get_size(handle, &length), err));
    char *bytes = buffer_extend(out, length);
    if (!bytes)
        return fail_no_memory(err);
    return length ? check_nvrtc(c, get(handle, bytes), err) : TUNE_OK;
}

static tune_status collect(const compiler *c, const unit *u, const buffer *names,
                           nvrtcProgram handle, const char *log, program *out, tune_error *err)
{
    int step = 0;
    FOR_EACH_ITEM (name, names) {
        const char *lowered = NULL;
        const bool is_entry = name < names->data + u->entries.length;
        TRY(check_nvrtc(c, c->nvrtcGetLoweredName(handle, name, &lowered), err));
        buffer_add_item(is_entry ? &out->names : &out->symbols, lowered);
        if (is_entry && step < MAX_STEPS)
            out->needs[step++] = log_resources(log, lowered);
    }
    TRY(buffer_status(&out->symbols, err));
    TRY(buffer_status(&out->names, err));
    SCOPED(buffer) ptx = {0};
    TRY(fetch(c, handle, c->nvrtcGetPTXSize, c->nvrtcGetPTX, &ptx, err));
    for (int i = 0; i < step; i++)
        TRY(ptx_uses(buffer_text(&ptx), buffer_item(&out->names, i), &out->uses[i], err));
    TRY(fetch(c, handle, c->nvrtcGetCUBINSize, c->nvrtcGetCUBIN, &out->image, err));
    if (out->image.length == 0)
        out->verdict = log_failure("error: these flags yield no CUBIN", "", &out->log);
    return buffer_status(&out->names, err);
}

/* For a GPU that NVRTC does not know. With PTX, the resource counts stay those of the target's
 * CUBIN, since no others are known until the driver has compiled it. */
static tune_status fall_back(const compiler *c, const rtc_job *job, nvrtcProgram handle,
                             program *out, tune_error *err)
{
    const target t = target_of(c, job->arch);
    buffer_printf(&out->warnings,
                  "NVRTC %d.%d does not know sm_%d, so kernels are compiled to %s for %s; a newer "
                  "toolkit may give faster ones\n",
                  c->version / 1000, c->version % 1000 / 10, job->arch,
                  t.is_ptx ? "PTX" : "a CUBIN", t.name);
    if (!t.is_ptx || out->verdict != VERDICT_OK)
        return TUNE_OK;
    buffer_truncate(&out->image, 0);
    if (!is_relocatable(job->unit))
        return fetch(c, handle, c->nvrtcGetPTXSize, c->nvrtcGetPTX, &out->image, err);
    out->verdict =
        log_failure("error: -rdc=true needs a toolkit that knows this GPU", "", &out->log);
    return buffer_status(&out->log, err);
}

static tune_status compile_and_link(const compiler *c, const rtc_job *job, nvrtcProgram handle,
                                    buffer *log, program *out, tune_error *err)
{
    /* NVRTC is asked for the lowered name of each entry, and then of each symbol's address. */
    SCOPED(buffer) names = {0};
    buffer_add(&names, job->unit->entries.data, job->unit->entries.length);
    FOR_EACH_ITEM (symbol, &job->unit->symbols)
        buffer_printf(&names, "&%s%c", symbol, 0);
    const nvrtcResult result = compile(c, job, &names, handle);
    TRY(fetch(c, handle, c->nvrtcGetProgramLogSize, c->nvrtcGetProgramLog, log, err));
    if (result == NVRTC_ERROR_OUT_OF_MEMORY || result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE)
        return fail(err, TUNE_SYSTEM, "NVRTC failed: %s: %.300s", c->nvrtcGetErrorString(result),
                    buffer_text(log));
    if (result != NVRTC_SUCCESS) {
        const char *reason = *buffer_text(log) ? log->data : c->nvrtcGetErrorString(result);
        out->verdict = log_failure(reason, "", &out->log);
        out->transient = result == NVRTC_ERROR_INTERNAL_ERROR || log_blames_machine(reason) ||
                         !log_first_error(reason);
        return buffer_status(&out->log, err);
    }
    TRY(collect(c, job->unit, &names, handle, buffer_text(log), out, err));
    if (job->headers && c->nvrtcGetPCHCreateStatus(handle) == NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED)
        buffer_add_text(&out->warnings,
                        "the headers are too large to precompile, so compiles are slower\n");
    const target t = target_of(c, job->arch);
    if (t.arch != job->arch && !job->for_types)
        TRY(fall_back(c, job, handle, out, err));
    if (out->verdict != VERDICT_OK || job->for_types || !is_relocatable(job->unit))
        return TUNE_OK;
    return link_program(c->library, c->version, t.name, out, err);
}

tune_status rtc_compile(const compiler *c, const rtc_job *job, buffer *log, program *out,
                        tune_error *err)
{
    *out = (program){0};
    buffer_truncate(log, 0);
    nvrtcProgram handle = NULL;
    TRY(check_nvrtc(c, create(c, job->input, &handle), err));
    const tune_status status = compile_and_link(c, job, handle, log, out, err);
    if (job->headers)
        precompiled_end(job->headers);
    const nvrtcResult destroyed = c->nvrtcDestroyProgram(&handle);
    return status == TUNE_OK ? check_nvrtc(c, destroyed, err) : status;
}
