#include "compile/libraries.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "cxx/span.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_ENTRIES = 200000 };

typedef enum { PATH_FOLDER, PATH_HEADER, PATH_MACRO_VALUE } path_kind;

/* What a unit's flags and macros name that can lead NVRTC to a file. */
typedef struct {
    buffer *named;      /* if not NULL, gains them as items: one buffer for each kind */
    uint64_t hash;      /* of them all, in order */
    bool lead_to_files; /* there is a folder or a header among them */
} unit_paths;

static void add_path(unit_paths *p, path_kind kind, const char *text, size_t length)
{
    if (p->named)
        buffer_printf(&p->named[kind], "%.*s%c", (int)length, text, 0);
    p->hash = hash_bytes(hash_int(p->hash, kind), text, length);
    p->lead_to_files |= kind != PATH_MACRO_VALUE;
}

/* What follows the option `name` and any "=" in `flag`; NULL if `flag` is another option. */
static const char *value_of(const char *flag, const char *name)
{
    flag += strspn(flag, " ");
    if (strncmp(flag, name, strlen(name)) != 0)
        return NULL;
    flag += strlen(name);
    flag += *flag == '=';
    return flag + strspn(flag, " ");
}

/* A value such as "a.h" or <a/b> may be meant for a library's `#include MACRO`. */
static void read_macro(const char *definition, unit_paths *out)
{
    const char *value = definition + strcspn(definition, "= \n");
    value += strspn(value, "= ");
    if (*value != '"' && *value != '<')
        return;
    const size_t length = strcspn(++value, "\">\n");
    if (strcspn(value, "./") < length)
        add_path(out, PATH_MACRO_VALUE, value, length);
}

static void read_flag(const char *flag, const char *next, unit_paths *out)
{
    static const struct {
        const char *name;
        path_kind kind;
    } options[] = {{"-I", PATH_FOLDER},       {"--include-path", PATH_FOLDER},
                   {"-include", PATH_HEADER}, {"--pre-include", PATH_HEADER},
                   {"-D", PATH_MACRO_VALUE},  {"--define-macro", PATH_MACRO_VALUE}};
    for (size_t i = 0; i < COUNT(options); i++) {
        const char *value = value_of(flag, options[i].name);
        if (!value)
            continue;
        value = *value ? value : next + strspn(next, " ");
        size_t length = strlen(value);
        while (length > 0 && value[length - 1] == ' ')
            length--;
        if (options[i].kind == PATH_MACRO_VALUE)
            read_macro(value, out);
        else
            add_path(out, options[i].kind, value, length);
    }
}

static void find_paths(const unit *u, unit_paths *out)
{
    /* A buffer ends in a NUL of its own, so the last flag is followed by an empty one. */
    FOR_EACH_ITEM (flag, &u->flags)
        read_flag(flag, flag + strlen(flag) + 1, out);
    static const char define[] = "#define ";
    for (const char *at = buffer_text(&u->macros); (at = strstr(at, define));) {
        at += strlen(define);
        read_macro(at, out);
    }
}

uint64_t libraries_key(const unit *u)
{
    unit_paths paths = {.hash = u->sources->hash};
    if (u->flags.length)
        find_paths(u, &paths);
    return paths.lead_to_files ? paths.hash : 0;
}

typedef struct {
    buffer named[PATH_MACRO_VALUE + 1]; /* items, by kind; headers add their own macros' values */
    buffer includers;                   /* items: the files that have an `#include MACRO` */
    buffer queue;                       /* items: the paths of the files found, each once */
    size_t read;                        /* how much of `queue` has been dealt with */
    map seen;                           /* from a file to its place in the order found */
    map listed;                         /* the folders that were queued whole */
    size_t entries;                     /* how many names those had */
    uint64_t hash;
} header_walk;

static uint64_t identity_of(uint64_t seed, const struct stat *about)
{
    return hash_int(hash_int(seed, about->st_dev), about->st_ino);
}

/* The folder is part of a file's identity: a file that is linked into two folders can include
 * different neighbours in each. */
static uint64_t identity_of_folder(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash)
        return 0;
    struct stat about;
    *slash = '\0';
    const bool found = stat(path, &about) == 0;
    *slash = '/';
    return found ? identity_of(0, &about) : 0;
}

/* Queues the file at `path` if there is one. Pipes and devices are skipped, since reading them
 * would leave nothing for the compiler. */
static tune_status queue_file(header_walk *w, buffer *path, tune_error *err)
{
    struct stat about;
    TRY(buffer_status(path, err));
    if (!path->length || stat(path->data, &about) != 0 || !S_ISREG(about.st_mode))
        return TUNE_OK;
    const uint64_t identity = identity_of(identity_of_folder(path->data), &about);
    size_t place = w->seen.count;
    if (!map_find(&w->seen, identity, &place)) {
        TRY(map_put(&w->seen, identity, place, err));
        buffer_add_item(&w->queue, path->data);
    }
    w->hash = hash_int(hash_text(w->hash, path->data), place);
    return buffer_status(&w->queue, err);
}

/* The path is not tidied, because ".." after a link leads elsewhere than the text says. */
static tune_status queue_beside(header_walk *w, const char *includer, const char *name,
                                tune_error *err)
{
    const int folder_length = *name == '/' ? 0 : (int)(basename(includer) - includer);
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%.*s%s", folder_length, includer, name);
    return queue_file(w, &path, err);
}

/* Queues the header from every place where NVRTC might look. A NULL `includer` has no folder. */
static tune_status queue_header(header_walk *w, const char *includer, const char *name,
                                tune_error *err)
{
    if (includer || *name == '/')
        TRY(queue_beside(w, includer ? includer : "", name, err));
    FOR_EACH_ITEM (folder, &w->named[PATH_FOLDER]) {
        SCOPED(buffer) path = {0};
        buffer_printf(&path, "%s/%s", folder, name);
        TRY(queue_file(w, &path, err));
    }
    return TUNE_OK;
}

/* If the rest of a directive, from `value` on, is "a.h" or <a.h>, notes that name. */
static void note_value(header_walk *w, const token *value, const token *end)
{
    if (value >= end || (*value->text != '"' && *value->text != '<'))
        return;
    const token text = span_text((span){value, end});
    token_write_inside(&text, &w->named[PATH_MACRO_VALUE]);
    buffer_add_item(&w->named[PATH_MACRO_VALUE], "");
}

/* Notes what follow_macros needs to know of a directive. */
static void note_directive(header_walk *w, const char *path, const token *hash)
{
    const token *end = token_after_directive(hash);
    if (token_opens(hash, "define")) {
        note_value(w, hash + 3 < end ? hash + 3 : end, end);
    } else if (token_opens(hash, "include include_next") && hash[2].kind != TOKEN_HEADER) {
        note_value(w, hash + 2, end);
        buffer_add_item(&w->includers, path ? path : "");
    }
}

/* `path` is NULL for the user's own files, which NVRTC does not read from the disk. */
static tune_status follow_text(header_walk *w, const char *path, const char *text, tune_error *err)
{
    SCOPED(buffer) tokens = {0};
    TRY(tokens_split_directives(text, &tokens, err));
    for (const token *t = ITEMS(token, &tokens); t->kind != TOKEN_END; t++) {
        if (t->kind == TOKEN_HASH)
            note_directive(w, path, t);
        if (!token_names_header(t))
            continue;
        SCOPED(buffer) name = {0};
        token_write_inside(t, &name);
        TRY(buffer_status(&name, err));
        TRY(queue_header(w, *t->text == '"' ? path : NULL, buffer_text(&name), err));
    }
    return TUNE_OK;
}

/* A file that cannot be read is left for the compiler to complain of, if it needs it. */
static tune_status follow_file(header_walk *w, const char *path, tune_error *err)
{
    SCOPED(buffer) text = {0};
    tune_status status = file_read(path, &text, err);
    w->hash = hash_bytes(w->hash, text.data, text.length);
    if (status == TUNE_OK && ((unsigned char)*text.data >= 0x80 || strchr(text.data, '\r')))
        status = text_normalise(&text, path, err);
    return status == TUNE_NO_MEMORY ? status : follow_text(w, path, buffer_text(&text), err);
}

static tune_status follow_queue(header_walk *w, tune_error *err)
{
    while (w->read < w->queue.length) {
        SCOPED(buffer) path = {0}; /* a copy, since the queue moves as it grows */
        buffer_add_item(&path, w->queue.data + w->read);
        TRY(buffer_status(&path, err));
        w->read += path.length;
        TRY(follow_file(w, path.data, err));
    }
    return TUNE_OK;
}

/* Results, logs and build products may lie in the same folders, and must not count. */
static bool is_named_like_header(const char *name)
{
    static const char endings[] = ".h .hh .hpp .hxx .h++ .cuh .cu .inc .inl .ipp .tcc .tpp .def";
    const char *dot = strrchr(name, '.');
    return dot && token_among(&(token){.text = dot, .length = strlen(dot)}, endings);
}

static tune_status queue_folder(header_walk *w, const char *folder, tune_error *err);

static tune_status queue_entry(header_walk *w, const char *folder, const struct dirent *entry,
                               tune_error *err)
{
    if (++w->entries > MAX_ENTRIES)
        return fail(err, TUNE_BAD_INPUT,
                    "a header includes a macro, so all of the -I folders must be tracked, but they "
                    "hold over %d files; name narrower ones",
                    MAX_ENTRIES);
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s", folder, entry->d_name);
    TRY(buffer_status(&path, err));
    if (is_named_like_header(entry->d_name))
        return queue_file(w, &path, err);
    return entry->d_type == DT_REG ? TUNE_OK : queue_folder(w, path.data, err);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static tune_status queue_folder(header_walk *w, const char *folder, tune_error *err)
{
    struct stat about;
    if (stat(folder, &about) != 0 || !S_ISDIR(about.st_mode) ||
        map_find(&w->listed, identity_of(0, &about), NULL))
        return TUNE_OK;
    TRY(map_put(&w->listed, identity_of(0, &about), 0, err));
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_visible, by_name);
    tune_status status = count < 0 && errno == ENOMEM ? fail_no_memory(err) : TUNE_OK;
    for (int i = 0; i < count; i++) {
        if (status == TUNE_OK)
            status = queue_entry(w, folder, entries[i], err);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

/* Queues whatever file a macro's value names, as seen from the folders and from each includer. */
static tune_status queue_macro_values(header_walk *w, tune_error *err)
{
    FOR_EACH_ITEM (value, &w->named[PATH_MACRO_VALUE]) {
        TRY(queue_header(w, NULL, value, err));
        FOR_EACH_ITEM (includer, &w->includers)
            if (*includer)
                TRY(queue_beside(w, includer, value, err));
    }
    return TUNE_OK;
}

/* Only the compiler can work out what `#include MACRO` names. So every header in the folders is
 * queued, and every file that a macro names outright. */
static tune_status follow_macros(header_walk *w, tune_error *err)
{
    FOR_EACH_ITEM (folder, &w->named[PATH_FOLDER])
        TRY(queue_folder(w, folder, err));
    do {
        TRY(follow_queue(w, err));
        TRY(queue_macro_values(w, err));
    } while (w->read < w->queue.length);
    return TUNE_OK;
}

static tune_status follow_unit(header_walk *w, const unit *u, tune_error *err)
{
    find_paths(u, &(unit_paths){.named = w->named});
    FOR_EACH_ITEM (header, &w->named[PATH_HEADER])
        TRY(queue_header(w, "", header, err)); /* NVRTC looks in the current folder too */
    bool is_text = false;
    FOR_EACH_ITEM (item, &u->sources->items) {
        if (is_text)
            TRY(follow_text(w, NULL, item, err));
        is_text = !is_text;
    }
    TRY(follow_queue(w, err));
    if (w->includers.length)
        TRY(follow_macros(w, err));
    for (size_t i = 0; i < COUNT(w->named); i++)
        TRY(buffer_status(&w->named[i], err));
    return buffer_status(&w->includers, err);
}

tune_status libraries_hash(const unit *u, uint64_t *out, tune_error *err)
{
    header_walk w = {0};
    const tune_status status = libraries_key(u) ? follow_unit(&w, u, err) : TUNE_OK;
    *out = w.hash;
    buffer_free(&w.includers);
    buffer_free(&w.queue);
    for (size_t i = 0; i < COUNT(w.named); i++)
        buffer_free(&w.named[i]);
    map_free(&w.seen);
    map_free(&w.listed);
    return status;
}
