#include "base/toolkit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *open_library(const char *file)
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
    char file[64];
    snprintf(file, sizeof file, "lib%s.so.%d", name, major);
    void *library = open_library(file);
    if (!library)
        return fail(err, TUNE_NOT_FOUND, "cannot load %s; set CUDA_HOME to a CUDA %d toolkit", file,
                    major);
    return toolkit_bind(library, file, symbols, count, table, err);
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
