#include "exchange/import_kernel.h"

#include "base/builtin.h"
#include "base/printable.h"
#include "base/text.h"
#include "db/recording.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 100 };

typedef struct {
    const import_options *options;
    result_file *file;
    db *db;
    import_target *out;
    spec *stored;  /* the stored kernel of the name that is being considered, or NULL */
    layout layout; /* the file's own */
    int rank;      /* likewise; 0 if any will do */
} kernel_choice;

/* Storing `adopter` would drop the values that --set added to the stored copy, so it gets them
 * now. It may be NULL. */
static tune_status find_stored(db *d, const char *label, spec *adopter, kernel_ref *out,
                               tune_error *err)
{
    *out = (kernel_ref){0};
    int64_t id;
    bundle *files;
    tune_status status = d ? db_find_kernel(d, label, &id, err) : TUNE_NOT_FOUND;
    if (status == TUNE_OK)
        status = db_get_kernel(d, id, &files, NULL, err);
    if (status != TUNE_OK)
        return status == TUNE_NOT_FOUND ? TUNE_OK : status;
    *out = (kernel_ref){id, bundle_hash(files)};
    status = adopter ? spec_adopt_values(adopter, files, err) : TUNE_OK;
    bundle_destroy(files);
    return status;
}

static tune_status fetch_stored(kernel_choice *c, const char *label, tune_error *err)
{
    spec_close(c->stored);
    c->stored = NULL;
    TRY(find_stored(c->db, label, NULL, &c->out->stored, err));
    return c->out->stored.id ? spec_fetch(c->db, c->out->stored.id, &c->stored, err) : TUNE_OK;
}

static tune_status in_file(const kernel_choice *c, tune_status status, tune_error *err)
{
    if (status != TUNE_OK)
        error_prefix(err, "%s", c->file->table.name);
    return status;
}

static tune_status add_values_of_file(kernel_choice *c, tune_error *err)
{
    SCOPED(buffer) lines = {0};
    TRY(recording_added_values(&c->file->table, &lines, err));
    return lines.length ? in_file(c, spec_add_values(c->out->spec, lines.data, err), err) : TUNE_OK;
}

/* A lone number stands for every dimension, so only a longer size settles the rank. */
static tune_status find_rank(kernel_choice *c, tune_error *err)
{
    SCOPED(recording) rows = {0};
    TRY(recording_of_table(&c->file->table, &c->layout, 0, &rows, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &rows.problems); i++) {
        const int rank = ITEMS(recorded_problem, &rows.problems)[i].problem.size.rank;
        c->rank = rank > c->rank ? rank : c->rank;
    }
    size given = {0};
    if (c->rank == 0 && c->options->size)
        TRY(size_parse(c->options->size, 0, &given, err));
    c->rank = given.rank > 1 ? given.rank : c->rank;
    return TUNE_OK;
}

static tune_status read_layout(kernel_choice *c, tune_error *err)
{
    SCOPED(buffer) left_out = {0};
    const tune_status status = recording_layout(&c->file->table, &c->layout, &left_out, err);
    if (left_out.length) {
        text_make_utf8(left_out.data);
        notify_note(&c->options->notes, "%s: left out what cannot be a tunable's name: %s",
                    c->file->table.name, left_out.data);
    }
    return status == TUNE_OK ? find_rank(c, err) : status;
}

static tune_status make_bare(kernel_choice *c, const char *name, tune_error *err)
{
    const spec_info *known = c->stored ? spec_about(c->stored) : NULL;
    const int rank = known ? known->rank : c->rank ? c->rank : 1;
    const layout *earlier = known ? &known->layout : NULL;
    return in_file(c, spec_make_bare(name, rank, &c->layout, earlier, &c->out->spec, err), err);
}

/* Writes the name that the file gives, or else its own, in the letters that a spec allows. */
static void write_name(const result_file *file, buffer *out)
{
    const char *slash = strrchr(file->table.name, '/');
    char given[LONGEST_NAME];
    text_copy(given, sizeof given,
              *file->kernel ? file->kernel
              : slash       ? slash + 1
                            : file->table.name);
    if (!*file->kernel && text_ends_with(given, ".gz"))
        *strrchr(given, '.') = '\0';
    if ((!*file->kernel || text_ends_with(given, ".lua")) && strrchr(given, '.'))
        *strrchr(given, '.') = '\0';
    for (const unsigned char *at = (const unsigned char *)given; *at; at++)
        if (*at >= 0x80)
            buffer_printf(out, "%02x", *at);
        else if (isalnum(*at) || *at == '_' || (out->length && strchr("-.", *at)))
            buffer_add(out, at, 1);
        else if (out->length && at[1])
            buffer_add_text(out, "_");
    buffer_add_text(out, out->length ? "" : "imported");
}

static bool file_fits_stored(const kernel_choice *c)
{
    const spec_info *known = spec_about(c->stored);
    return spec_is_bare(c->stored) && layouts_agree(&known->layout, &c->layout, false) &&
           (c->rank == 0 || c->rank == known->rank);
}

/* Tries NAME, NAME-imported, NAME-imported-2 and so on, so the same file finds the same kernel. */
static tune_status choose_unnamed(kernel_choice *c, tune_error *err)
{
    TRY(read_layout(c, err));
    SCOPED(buffer) name = {0};
    write_name(c->file, &name);
    const int length = (int)name.length;
    for (int tries = 1;; tries++) {
        TRY(buffer_status(&name, err));
        TRY(fetch_stored(c, name.data, err));
        const bool means_a_spec = builtin_spec(name.data) || script_is_path(name.data);
        if (!means_a_spec && (!c->stored || file_fits_stored(c)))
            break;
        buffer_truncate(&name, (size_t)length);
        buffer_printf(&name, tries == 1 ? "-imported" : "-imported-%d", tries);
    }
    if (name.length > (size_t)length)
        notify_note(&c->options->notes,
                    "%.*s is taken by another kernel; if the rows are that one's, "
                    "import them with --kernel",
                    length, name.data);
    return make_bare(c, name.data, err);
}

static tune_status extend_bare(kernel_choice *c, tune_error *err)
{
    const spec_info *known = spec_about(c->stored);
    TRY(read_layout(c, err));
    if (!layouts_agree(&known->layout, &c->layout, true))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has other tunables than %s; leave out --kernel to keep them apart",
                    c->file->table.name, known->label);
    return make_bare(c, known->name, err);
}

/* A dot, a slash or a colon would make it a path, or a kernel with options. */
static bool can_be_new_name(const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (!isalnum(*at) && *at != '_' && *at != '-')
            return false;
    return *name != '-' && strlen(name) < LONGEST_NAME && !builtin_spec(name);
}

static tune_status fail_near_miss(const char *name, const char *meant, tune_error *err)
{
    return fail(err, TUNE_BAD_INPUT,
                "unknown kernel '%s'; did you mean '%s'? A new kernel needs a name less like it",
                name, meant);
}

static tune_status add_label(const kernel_summary *kernel, void *labels, tune_error *err)
{
    buffer_add_item(labels, kernel->label);
    return buffer_status(labels, err);
}

/* A misspelt name of a known kernel must not start a new one. */
static tune_status check_is_no_typo(const kernel_choice *c, const char *name, tune_error *err)
{
    char script[LONGEST_NAME + sizeof ".lua"];
    snprintf(script, sizeof script, "%s.lua", name);
    if (access(script, F_OK) == 0)
        return fail_near_miss(name, script, err);
    SCOPED(buffer) labels = {0};
    builtin_names(SCRIPT_KERNEL, &labels);
    if (c->db)
        TRY(db_each_kernel(c->db, add_label, &labels, err));
    FOR_EACH_ITEM (label, &labels) {
        char known[LONGEST_NAME];
        text_copy(known, sizeof known, label);
        known[strcspn(known, ":")] = '\0';
        if (text_nearest(name, (const char *[]){known}, 1))
            return fail_near_miss(name, label, err);
    }
    return buffer_status(&labels, err);
}

static tune_status start_bare(kernel_choice *c, const char *name, tune_error *err)
{
    TRY(check_is_no_typo(c, name, err));
    TRY(read_layout(c, err));
    notify_note(&c->options->notes, "no kernel was named %s, so it is a new one with no spec",
                name);
    return make_bare(c, name, err);
}

static tune_status choose_named(kernel_choice *c, const char *kernel, tune_error *err)
{
    tune_error why;
    const tune_status opened = spec_open(kernel, &c->out->spec, &why);
    if (opened == TUNE_OK) {
        TRY(find_stored(c->db, spec_about(c->out->spec)->label, c->out->spec, &c->out->stored,
                        err));
        return add_values_of_file(c, err);
    }
    TRY(fetch_stored(c, kernel, err));
    if (!c->stored)
        return can_be_new_name(kernel) ? start_bare(c, kernel, err)
                                       : fail(err, opened, "%s", why.message);
    if (spec_is_bare(c->stored))
        return extend_bare(c, err);
    c->out->spec = c->stored;
    c->stored = NULL;
    return add_values_of_file(c, err);
}

/* Compares the kernel that the file names with the chosen one. Other tuners name a kernel by its
 * entry point and have no options, so only one of our own exports can be refused. */
static tune_status check_own_name(const kernel_choice *c, tune_error *err)
{
    const result_file *file = c->file;
    const spec_info *info = spec_about(c->out->spec);
    char own[sizeof file->kernel], label[sizeof file->kernel]; /* both cut to one length */
    text_copy(own, sizeof own, file->kernel);
    text_copy(label, sizeof label, info->label);
    if (!*own || strcmp(own, label) == 0)
        return TUNE_OK;
    make_printable(own, strlen(own));
    const size_t length = strcspn(own, ":");
    if (file->is_own_export && !spec_is_bare(c->out->spec) && length == strlen(info->name) &&
        strncmp(own, info->name, length) == 0)
        return fail(err, TUNE_BAD_INPUT,
                    "%s was exported from %s, and its times do not hold for %s; give --kernel the "
                    "same options",
                    file->table.name, own, label);
    notify_note(&c->options->notes, "%s names the kernel %s, but its rows went to %s",
                file->table.name, own, label);
    return TUNE_OK;
}

tune_status import_target_find(const import_options *options, result_file *file, db *d,
                               import_target *out, tune_error *err)
{
    *out = (import_target){0};
    kernel_choice c = {.options = options, .file = file, .db = d, .out = out};
    const char *kernel = options->kernel;
    const tune_status status = kernel ? choose_named(&c, kernel, err) : choose_unnamed(&c, err);
    spec_close(c.stored);
    return status == TUNE_OK && kernel ? check_own_name(&c, err) : status;
}

tune_status import_target_is_current(const import_target *t, db *d, bool *is_current,
                                     tune_error *err)
{
    kernel_ref now;
    TRY(find_stored(d, spec_about(t->spec)->label, NULL, &now, err));
    *is_current = now.files_hash == t->stored.files_hash;
    return TUNE_OK;
}
