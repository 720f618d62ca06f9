#include "base/builtin.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_SCRIPT_FILE_MIB = 64 };

static void path_of(script_kind kind, const char *name, buffer *path)
{
    if (kind == SCRIPT_KERNEL)
        buffer_printf(path, "kernels_src/%s/%s.lua", name, name);
    else
        buffer_printf(path, "search/strategies/%s.lua", name);
}

void builtin_names(script_kind kind, buffer *names)
{
    buffer path = {0};
    for (const embedded_file *file = embedded_files; file->path; file++) {
        char name[64];
        text_copy(name, sizeof name, strrchr(file->path, '/') + 1);
        name[strcspn(name, ".")] = '\0';
        buffer_truncate(&path, 0);
        path_of(kind, name, &path);
        if (strcmp(buffer_text(&path), file->path) == 0)
            buffer_add_item(names, name);
    }
    names->failed |= path.failed;
    buffer_free(&path);
}

const char *builtin_spec(const char *name)
{
    buffer path = {0};
    path_of(SCRIPT_KERNEL, name, &path);
    const char *text = embedded_text(buffer_text(&path));
    buffer_free(&path);
    return text;
}

static tune_status read_embedded(const char *path, buffer *text, tune_error *err)
{
    buffer plain = {0};
    path_beside("", path, &plain);
    const char *found = embedded_text(buffer_text(&plain));
    text->failed |= plain.failed;
    buffer_free(&plain);
    buffer_add_text(text, found ? found : "");
    TRY(buffer_status(text, err));
    return found ? TUNE_OK : fail(err, TUNE_NOT_FOUND, "%s is not built in", path);
}

bool builtin_is_path(const char *path)
{
    return strncmp(path, BUILTIN_FOLDER, strlen(BUILTIN_FOLDER)) == 0;
}

tune_status builtin_read(const char *path, buffer *text, tune_error *err)
{
    buffer embedded = {0};
    buffer_printf(&embedded, "kernels_src/%s", path + strlen(BUILTIN_FOLDER));
    tune_status status = buffer_status(&embedded, err);
    if (status == TUNE_OK)
        status = read_embedded(embedded.data, text, err);
    buffer_free(&embedded);
    return status;
}

static tune_status read_from_disk(const char *path, buffer *text, tune_error *err)
{
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    if (exists && (S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode)))
        return fail(err, TUNE_BAD_INPUT, "%s is a device, not a file", path);
    if (exists && about.st_size > (off_t)MAX_SCRIPT_FILE_MIB << 20)
        return fail(err, TUNE_BAD_INPUT, "%s: over the limit of %d MiB for a script or a source",
                    path, MAX_SCRIPT_FILE_MIB);
    return file_read_text(path, text, err);
}

void builtin_fail_unknown(const char *name, tune_error *err)
{
    buffer names = {0}, listed = {0};
    builtin_names(SCRIPT_KERNEL, &names);
    FOR_EACH_ITEM (known, &names)
        buffer_printf(&listed, "%s%s", listed.length ? ", " : "", known);
    error_set(err, TUNE_BAD_INPUT, "unknown kernel '%.80s': choose %s", name, buffer_text(&listed));
    buffer_free(&names);
    buffer_free(&listed);
}

static tune_status fail_unknown(script_kind kind, const char *name, tune_error *err)
{
    buffer names = {0}, listed = {0};
    builtin_names(kind, &names);
    FOR_EACH_ITEM (known, &names)
        buffer_printf(&listed, "%s, ", known);
    error_set(err, TUNE_BAD_INPUT, "unknown %s '%.80s': choose %sor the path of a .lua file",
              kind == SCRIPT_KERNEL ? "kernel" : "strategy", name, buffer_text(&listed));
    buffer_free(&names);
    buffer_free(&listed);
    return TUNE_BAD_INPUT;
}

bool script_is_path(const char *name)
{
    return strchr(name, '/') || text_ends_with(name, ".lua");
}

tune_status script_open(script_kind kind, const char *name, bundle **out, tune_error *err)
{
    *out = NULL;
    if (script_is_path(name))
        return bundle_create(name, read_from_disk, out, err);
    buffer path = {0};
    path_of(kind, name, &path);
    tune_status status = buffer_status(&path, err);
    if (status == TUNE_OK)
        status = embedded_text(path.data) ? bundle_create(path.data, read_embedded, out, err)
                                          : fail_unknown(kind, name, err);
    buffer_free(&path);
    return status;
}
