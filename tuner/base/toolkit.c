#include "base/toolkit.h"

#include "base/file.h"
#include "base/toolkit_choice.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE = 64 };

static void *open_as_built(const char *file)
{
    const char *home = getenv("CUDA_HOME"), *other_home = getenv("CUDA_PATH");
    /* In order: the build's toolkit, the user's, the loader's own search, the default place. */
    const char *const folders[][2] = {
        {TUNE_CUDA_LIBRARY_DIR, "/"}, {home, "/lib64/"}, {home, "/lib/"},
        {other_home, "/lib64/"},      {"", ""},          {"/usr/local/cuda", "/lib64/"},
    };
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT(folders); i++) {
        if (!folders[i][0])
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", folders[i][0], folders[i][1], file);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

/* The loader is asked last, because it would answer with a copy that PyTorch has loaded, which the
 * worker processes would not get. */
static void *open_for_wheel(const char *name, int major, const char *file)
{
    SCOPED(toolkit) chosen = toolkit_choose(name, major);
    char path[PATH_MAX];
    return dlopen(toolkit_has(&chosen, file, path) ? path : file, RTLD_LAZY | RTLD_LOCAL);
}

static void *open_library(const char *name, int major, char file[MAX_FILE])
{
    snprintf(file, MAX_FILE, "lib%s.so.%d", name, major);
    return TUNE_FOR_WHEEL ? open_for_wheel(name, major, file) : open_as_built(file);
}

int toolkit_major(const char *name)
{
    if (!TUNE_FOR_WHEEL)
        return TUNE_CUDA_MAJOR;
    SCOPED(toolkit) chosen = toolkit_choose(name, 0);
    if (chosen.major)
        return chosen.major;
    const int newest = toolkit_newest_usable();
    char file[MAX_FILE];
    for (int major = newest; major >= OLDEST_CUDA; major--)
        if (open_library(name, major, file))
            return major;
    return newest;
}

/* `problem` is the message so far. cuBLAS is too large to be in the wheel's extras. */
static tune_status advise(const char *problem, const char *name, int major, tune_error *err)
{
    if (!TUNE_FOR_WHEEL)
        return fail(err, TUNE_NOT_FOUND, "%s; set CUDA_HOME to a CUDA %d toolkit", problem, major);
    const char *const extras[] = {"'tune-cuda[cu12]'", "'tune-cuda[cu13]'"};
    const char *const cublas[] = {"nvidia-cublas-cu12", "nvidia-cublas"};
    return fail(err, TUNE_NOT_FOUND,
                "%s; run pip install %s, or set CUDA_HOME to a CUDA %s toolkit%s", problem,
                (strstr(name, "cublas") ? cublas : extras)[major > 12], major > 12 ? "13" : "12.8+",
                toolkit_newest_usable() < NEWEST_CUDA ? " (CUDA 13 needs driver 580)" : "");
}

tune_status toolkit_bind(void *library, const char *name, const toolkit_symbol *symbols,
                         size_t count, void *table, tune_error *err)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return fail(err, TUNE_NOT_FOUND, "%s has no %s", name, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, (const void *)&function, sizeof function);
    }
    return TUNE_OK;
}

tune_status toolkit_load(const char *name, int major, const toolkit_symbol *symbols, size_t count,
                         void *table, tune_error *err)
{
    char file[MAX_FILE];
    void *library = open_library(name, major, file);
    tune_error why;
    const tune_status status = library ? toolkit_bind(library, file, symbols, count, table, &why)
                                       : fail(&why, TUNE_NOT_FOUND, "cannot load %s", file);
    if (status == TUNE_OK)
        return TUNE_OK;
    return library && !TUNE_FOR_WHEEL ? fail(err, status, "%s", why.message)
                                      : advise(why.message, name, major, err);
}

/* Sets `path` to the first of the `places` that holds `file`. They are relative to `library`. */
static bool find_place(const char *library, const char *const *places, size_t count,
                       const char *file, buffer *path)
{
    for (size_t i = 0; i < count; i++) {
        path_beside(library, places[i], path);
        const size_t length = path->length;
        buffer_printf(path, "/%s", file);
        const bool found = !path->failed && access(path->data, R_OK) == 0;
        buffer_truncate(path, found ? length : 0);
        if (found)
            return true;
    }
    return false;
}

/* The toolkit that NVRTC was loaded from, if the wheel chose one. Otherwise it has no roots. */
static toolkit toolkit_of_nvrtc(int major)
{
    return TUNE_FOR_WHEEL ? toolkit_choose("nvrtc", major) : (toolkit){0};
}

/* The wheel has only the first of the usual places, since the others may be of another version. */
#define PLACES(list) list, TUNE_FOR_WHEEL ? 1 : COUNT(list)

tune_status toolkit_find_headers(const char *nvrtc, int major, buffer *folders, tune_error *err)
{
    static const char *const places[] = {"../include", TUNE_CUDA_INCLUDE_DIR,
                                         "/usr/local/cuda/include"};
    SCOPED(toolkit) chosen = toolkit_of_nvrtc(major);
    TRY(buffer_status(&chosen.roots, err));
    FOR_EACH_ITEM (root, &chosen.roots)
        buffer_printf(folders, "%s%s/include", folders->length ? "\n" : "", root);
    if (!chosen.major)
        find_place(nvrtc, PLACES(places), "cuda_fp16.h", folders);
    return buffer_status(folders, err);
}

tune_status toolkit_find_archive(const char *nvrtc, int major, const char *file, buffer *path,
                                 tune_error *err)
{
    static const char *const places[] = {".", TUNE_CUDA_LIBRARY_DIR, "/usr/local/cuda/lib64"};
    SCOPED(toolkit) chosen = toolkit_of_nvrtc(major);
    TRY(buffer_status(&chosen.roots, err));
    char found[PATH_MAX];
    if (toolkit_has(&chosen, file, found))
        buffer_add_text(path, found);
    else if (find_place(nvrtc, PLACES(places), file, path))
        buffer_printf(path, "/%s", file);
    TRY(buffer_status(path, err));
    return path->length ? TUNE_OK
                        : fail(err, TUNE_NOT_FOUND, "there is no %s beside %s", file, nvrtc);
}

static bool has_program(const char *folder, size_t length, const char *under, const char *name,
                        buffer *path)
{
    buffer_truncate(path, 0);
    buffer_printf(path, "%.*s%s/%s", (int)length, folder, under, name);
    return length > 0 && !path->failed && access(path->data, X_OK) == 0;
}

tune_status toolkit_find_program(const char *name, buffer *path, tune_error *err)
{
    for (const char *at = getenv("PATH"); at && *at;) {
        const size_t length = strcspn(at, ":");
        if (has_program(at, length, "", name, path))
            return TUNE_OK;
        at += length + (at[length] == ':');
    }
    const char *const homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT(homes); i++)
        if (homes[i] && has_program(homes[i], strlen(homes[i]), "/bin", name, path))
            return TUNE_OK;
    TRY(buffer_status(path, err));
    return fail(err, TUNE_NOT_FOUND, "%s is not on PATH or in the CUDA toolkit", name);
}
