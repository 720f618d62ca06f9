#include "engine/worker_program.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/process.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reading the file, unlike asking it, runs no other program that happens to be called tune. */
static bool is_of_this_build(const char *path)
{
    SCOPED(buffer) bytes = {0};
    return access(path, X_OK) == 0 && file_read(path, &bytes, NULL) == TUNE_OK &&
           memmem(bytes.data, bytes.length, source_stamp, strlen(source_stamp));
}

static void add_place(buffer *places, const char *folder, size_t length, const char *rest)
{
    buffer_printf(places, "%.*s/%stune%c", (int)length, folder, rest, 0);
}

/* With the static library, "beside the library" is beside the program that holds it. */
static void list_places(buffer *places)
{
    Dl_info own;
    char library[PATH_MAX];
    const bool is_shared = dladdr(source_stamp, &own) && strstr(own.dli_fname, "libtune_engine");
    if (realpath(is_shared ? own.dli_fname : OWN_PROGRAM, library)) {
        const size_t length = (size_t)(strrchr(library, '/') - library);
        add_place(places, library, length, "");
        add_place(places, library, length, TUNE_BINDIR_FROM_LIBDIR "/");
    }
    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        const size_t length = strcspn(at, ":");
        if (*at == '/')
            add_place(places, at, length, "");
        at += length;
    }
}

static tune_status search(buffer *path, tune_error *err)
{
    SCOPED(buffer) places = {0};
    list_places(&places);
    TRY(buffer_status(&places, err));
    FOR_EACH_ITEM (place, &places)
        if (is_of_this_build(place)) {
            buffer_add_text(path, place);
            return buffer_status(path, err);
        }
    return fail(err, TUNE_SYSTEM,
                "the engine needs the `tune` binary that was built with it, and found none beside "
                "the library, in its bin folder or along $PATH; the option `program` names one");
}

tune_status worker_program_find(const char *wanted, buffer *path, tune_error *err)
{
    if (!wanted)
        return search(path, err);
    if (strcmp(wanted, OWN_PROGRAM) != 0 && !is_of_this_build(wanted))
        return fail(err, TUNE_SYSTEM,
                    "%s is not the `tune` binary that was built with this library", wanted);
    buffer_add_text(path, wanted);
    return buffer_status(path, err);
}
