#include "base/toolkit_choice.h"

#include "base/file.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void toolkit_free(toolkit *t)
{
    buffer_free(&t->roots);
}

/* This call does not initialise the driver, so it is quick and a later fork is safe. */
int toolkit_newest_usable(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*get_version)(int *) = driver ? (int (*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;
    const bool is_known = get_version && get_version(&version) == 0 && version > 0;
    return is_known && version < 1000 * NEWEST_CUDA ? OLDEST_CUDA : NEWEST_CUDA;
}

bool toolkit_has(const toolkit *t, const char *file, char path[PATH_MAX])
{
    static const char *const folders[] = {"lib64", "lib", "include", "include/cccl"};
    FOR_EACH_ITEM (root, &t->roots)
        for (size_t i = 0; i < COUNT(folders); i++)
            if (snprintf(path, PATH_MAX, "%s/%s/%s", root, folders[i], file) < PATH_MAX &&
                access(path, R_OK) == 0)
                return true;
    return false;
}

bool toolkit_has_library(const toolkit *t, const char *name, char path[PATH_MAX])
{
    char file[64];
    snprintf(file, sizeof file, "lib%s.so.%d", name, t->major);
    return toolkit_has(t, file, path);
}

/* The folders that may hold NVIDIA's wheels, with colons between them. The Python package names
 * them. Without Python, this code is in tune_cuda/bin or tune_cuda/lib, and looks beside that. */
static void list_sites(buffer *sites)
{
    const char *named = getenv("TUNE_WHEEL_PATH");
    Dl_info own;
    char file[PATH_MAX];
    const bool is_shared = dladdr((void *)list_sites, &own) && strstr(own.dli_fname, "/libtune");
    if (named)
        buffer_add_text(sites, named);
    else if (realpath(is_shared ? own.dli_fname : "/proc/self/exe", file))
        path_beside(file, "../..", sites);
}

static void add_wheel(toolkit *t, const char *site, size_t length, const char *name)
{
    char root[PATH_MAX];
    if (snprintf(root, sizeof root, "%.*s/nvidia/%s", (int)length, site, name) < PATH_MAX &&
        access(root, F_OK) == 0)
        buffer_add_item(&t->roots, root);
}

/* The wheels of all sites make one toolkit, since pip installs only what other sites lack. */
static toolkit wheels_of(int major)
{
    static const char *const cuda12[] = {"cuda_runtime", "cuda_nvcc", "cuda_cccl", "cuda_nvrtc",
                                         "nvjitlink",    "cublas",    "curand",    NULL};
    static const char *const cuda13[] = {"cu13", NULL};
    toolkit t = {.major = major};
    SCOPED(buffer) sites = {0};
    list_sites(&sites);
    for (const char *site = buffer_text(&sites); *site; site += *site == ':') {
        const size_t length = strcspn(site, ":");
        for (const char *const *name = major == 12 ? cuda12 : cuda13; *name; name++)
            add_wheel(&t, site, length, *name);
        site += length;
    }
    t.roots.failed |= sites.failed;
    return t;
}

static toolkit installed_at(const char *root, int major)
{
    toolkit t = {.major = major};
    if (root && *root)
        buffer_add_item(&t.roots, root);
    return t;
}

typedef enum { RANK_NONE, RANK_NO_COMPILER, RANK_INCOMPLETE, RANK_COMPLETE } rank;

/* PyTorch brings NVRTC's wheel without the crt and cccl headers, and its NVRTC may be too old. */
static rank rank_of(const toolkit *t, const char *name)
{
    char path[PATH_MAX];
    if (!toolkit_has_library(t, name, path))
        return RANK_NONE;
    const bool is_recent = t->major > 12 || toolkit_has(t, "libnvrtc-builtins.so.12.8", path) ||
                           toolkit_has(t, "libnvrtc-builtins.so.12.9", path);
    if (!is_recent || !toolkit_has_library(t, "nvrtc", path))
        return RANK_NO_COMPILER;
    const bool is_complete = toolkit_has(t, "cuda_fp16.h", path) &&
                             toolkit_has(t, "crt/host_defines.h", path) &&
                             toolkit_has(t, "cub/cub.cuh", path);
    return is_complete ? RANK_COMPLETE : RANK_INCOMPLETE;
}

/* Takes over `candidate`. Of two of the same rank, the earlier stays. */
static void keep_better(toolkit *best, toolkit candidate, const char *name)
{
    const bool failed = best->roots.failed || candidate.roots.failed;
    if (rank_of(&candidate, name) > rank_of(best, name)) {
        toolkit_free(best);
        *best = candidate;
    } else {
        toolkit_free(&candidate);
    }
    best->roots.failed = failed;
}

toolkit toolkit_choose(const char *name, int major)
{
    const int newest = major ? major : toolkit_newest_usable();
    const int oldest = major ? major : OLDEST_CUDA;
    const char *const homes[] = {getenv("CUDA_HOME"),  getenv("CUDA_PATH"),  "/usr/local/cuda",
                                 "/usr/local/cuda-13", "/usr/local/cuda-12", "/opt/cuda"};
    toolkit best = {0};
    for (int version = newest; version >= oldest; version--)
        keep_better(&best, wheels_of(version), name);
    for (size_t i = 0; i < COUNT(homes); i++)
        for (int version = newest; version >= oldest; version--)
            keep_better(&best, installed_at(homes[i], version), name);
    return best;
}
