#include "exchange/import_kernel.h"

#include "base/builtin.h"
#include "base/printable.h"
#include "base/text.h"
#include "db/recording_layout.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 100 };

typedef struct {
    const arguments *args;
    const result_file *file;
    db *db;
    import_target *out;
    spec *stored; /* the kernel of the name in question, or NULL */
    arena memory;
    layout layout; /* the file's own */
    int rank;      /* likewise; 0 if any will do */
} finding;

/* *files is NULL if there is no such kernel. */
static tune_status stored_files(db *d, const char *label, int64_t *id, bundle **files,
                                tune_error *err)
{
    *files = NULL;
    tune_error why;
    tune_status status = d ? db_find_kernel(d, label, id, &why) : TUNE_NOT_FOUND;
    if (status == TUNE_OK)
        status = db_get_kernel(d, *id, files, NULL, &why);
    if (status == TUNE_OK || status == TUNE_NOT_FOUND)
        return TUNE_OK;
    return fail(err, status, "%s", why.message);
}

static tune_status fetch_stored(finding *f, const char *label, tune_error *err)
{
    spec_close(f->stored);
    f->stored = NULL;
    int64_t id;
    bundle *files;
    TRY(stored_files(f->db, label, &id, &files, err));
    const bool found = files != NULL;
    f->out->stored_hash = found ? bundle_hash(files) : 0;
    bundle_destroy(files);
    return found ? spec_fetch(f->db, id, &f->stored, err) : TUNE_OK;
}

/* Storing the spec would drop the values that --set added to its stored copy. */
static tune_status adopt_stored_values(finding *f, tune_error *err)
{
    int64_t id;
    bundle *files;
    TRY(stored_files(f->db, spec_about(f->out->spec)->label, &id, &files, err));
    f->out->stored_hash = files ? bundle_hash(files) : 0;
    const tune_status status = files ? spec_adopt_values(f->out->spec, files, err) : TUNE_OK;
    bundle_destroy(files);
    return status;
}

static tune_status add_values_of_file(finding *f, tune_error *err)
{
    buffer lines = {0};
    tune_status status = recording_added_values(f->file->source, &lines, err);
    if (status == TUNE_OK && lines.length) {
        status = spec_add_values(f->out->spec, lines.data, err);
        if (status != TUNE_OK)
            error_prefix(err, "%s", f->file->source.name);
    }
    buffer_free(&lines);
    return status;
}

/* A lone number stands for every dimension, so only a longer size settles the rank. */
static tune_status find_rank(finding *f, tune_error *err)
{
    recording rows;
    const tune_status status = recording_parse(f->file->source, &f->layout, 0, &rows, err);
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &rows.problems); i++) {
        const int rank = ITEMS(recorded_problem, &rows.problems)[i].problem.size.rank;
        f->rank = rank > f->rank ? rank : f->rank;
    }
    recording_free(&rows);
    size given = {0};
    if (status == TUNE_OK && f->rank == 0 && f->args->values[FLAG_SIZE])
        TRY(size_parse(f->args->values[FLAG_SIZE], 0, &given, err));
    f->rank = given.rank > 1 ? given.rank : f->rank;
    return status;
}

static tune_status survey_file(finding *f, tune_error *err)
{
    buffer left_out = {0};
    const tune_status status =
        recording_layout(f->file->source, &f->memory, &f->layout, &left_out, err);
    if (left_out.length) {
        text_make_utf8(left_out.data);
        buffer_printf(&f->out->notes, "note: %s: left out what cannot be a tunable's name: %s\n",
                      f->file->source.name, left_out.data);
    }
    buffer_free(&left_out);
    return status == TUNE_OK ? find_rank(f, err) : status;
}

static tune_status make_bare(finding *f, const char *name, tune_error *err)
{
    const spec_info *known = f->stored ? spec_about(f->stored) : NULL;
    const int rank = known ? known->rank : f->rank ? f->rank : 1;
    const tune_status status =
        spec_make_bare(name, rank, &f->layout, known ? &known->layout : NULL, &f->out->spec, err);
    if (status != TUNE_OK)
        error_prefix(err, "%s", f->file->source.name);
    return status;
}

/* The kernel's own name or the file's, in the letters that a spec's name may have. */
static void write_name(const result_file *file, buffer *out)
{
    const char *slash = strrchr(file->source.name, '/');
    char given[LONGEST_NAME];
    text_copy(given, sizeof given,
              *file->kernel ? file->kernel
              : slash       ? slash + 1
                            : file->source.name);
    if (!*file->kernel && text_ends_with(given, ".gz"))
        *strrchr(given, '.') = '\0';
    if ((!*file->kernel || text_ends_with(given, ".lua")) && strrchr(given, '.'))
        *strrchr(given, '.') = '\0';
    for (const unsigned char *c = (const unsigned char *)given; *c; c++)
        if (*c >= 0x80)
            buffer_printf(out, "%02x", *c);
        else if (isalnum(*c) || *c == '_' || (out->length && strchr("-.", *c)))
            buffer_add(out, c, 1);
        else if (out->length && c[1])
            buffer_add_text(out, "_");
    buffer_add_text(out, out->length ? "" : "imported");
}

static bool stored_takes_file(const finding *f)
{
    const spec_info *known = spec_about(f->stored);
    return spec_is_bare(f->stored) && layouts_agree(&known->layout, &f->layout, false) &&
           (f->rank == 0 || f->rank == known->rank);
}

static bool is_built_in(const char *name)
{
    bundle *files;
    tune_error why;
    const bool found = script_open(SCRIPT_KERNEL, name, &files, &why) == TUNE_OK;
    bundle_destroy(files);
    return found;
}

/* Tries NAME, NAME-imported, NAME-imported-2 and so on, so the same file finds the same kernel. */
static tune_status find_free_name(finding *f, buffer *name, tune_error *err)
{
    write_name(f->file, name);
    const int length = (int)name->length;
    for (int tries = 1;; tries++) {
        TRY(buffer_status(name, err));
        TRY(fetch_stored(f, name->data, err));
        if (!is_built_in(name->data) && (!f->stored || stored_takes_file(f)))
            break;
        buffer_truncate(name, (size_t)length);
        buffer_printf(name, tries == 1 ? "-imported" : "-imported-%d", tries);
    }
    if (name->length > (size_t)length)
        buffer_printf(&f->out->notes,
                      "note: %.*s is taken by another kernel; if the rows are that one's, "
                      "import them with --kernel\n",
                      length, name->data);
    return TUNE_OK;
}

static tune_status choose_unnamed(finding *f, tune_error *err)
{
    TRY(survey_file(f, err));
    buffer name = {0};
    tune_status status = find_free_name(f, &name, err);
    if (status == TUNE_OK)
        status = make_bare(f, name.data, err);
    buffer_free(&name);
    return status;
}

static tune_status extend_bare(finding *f, tune_error *err)
{
    const spec_info *known = spec_about(f->stored);
    TRY(survey_file(f, err));
    if (!layouts_agree(&known->layout, &f->layout, true))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has other tunables than %s; leave out --kernel to keep them apart",
                    f->file->source.name, known->label);
    return make_bare(f, known->name, err);
}

/* A dot, a slash or a colon would make it a path, or a kernel with options. */
static bool can_be_new_name(const char *name)
{
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (!isalnum(*c) && *c != '_' && *c != '-')
            return false;
    return *name != '-' && strlen(name) < LONGEST_NAME && !is_built_in(name);
}

static tune_status fail_near_miss(const char *name, const char *meant, tune_error *err)
{
    return fail(err, TUNE_BAD_INPUT,
                "unknown kernel '%s'; did you mean '%s'? A new kernel needs a name less like it",
                name, meant);
}

static tune_status check_against(const char *name, const buffer *labels, tune_error *err)
{
    FOR_EACH_ITEM (label, labels) {
        char known[LONGEST_NAME];
        text_copy(known, sizeof known, label);
        known[strcspn(known, ":")] = '\0';
        if (text_nearest(name, (const char *[]){known}, 1))
            return fail_near_miss(name, label, err);
    }
    return buffer_status(labels, err);
}

static tune_status add_label(const kernel_summary *kernel, void *labels, tune_error *err)
{
    buffer_add_item(labels, kernel->label);
    return buffer_status(labels, err);
}

/* A slip of the finger must not start a kernel of its own. */
static tune_status check_is_no_slip(const finding *f, const char *name, tune_error *err)
{
    char script[LONGEST_NAME + sizeof ".lua"];
    snprintf(script, sizeof script, "%s.lua", name);
    if (access(script, F_OK) == 0)
        return fail_near_miss(name, script, err);
    buffer labels = {0};
    builtin_names(SCRIPT_KERNEL, &labels);
    tune_status status = f->db ? db_each_kernel(f->db, add_label, &labels, err) : TUNE_OK;
    if (status == TUNE_OK)
        status = check_against(name, &labels, err);
    buffer_free(&labels);
    return status;
}

static tune_status start_bare(finding *f, const char *name, tune_error *err)
{
    TRY(check_is_no_slip(f, name, err));
    TRY(survey_file(f, err));
    buffer_printf(&f->out->notes, "note: no kernel was named %s, so it is a new one with no spec\n",
                  name);
    return make_bare(f, name, err);
}

static tune_status choose_named(finding *f, const char *kernel, tune_error *err)
{
    tune_error why;
    const tune_status opened = spec_open(kernel, &f->out->spec, &why);
    if (opened == TUNE_OK) {
        TRY(adopt_stored_values(f, err));
        return add_values_of_file(f, err);
    }
    TRY(fetch_stored(f, kernel, err));
    if (!f->stored)
        return can_be_new_name(kernel) ? start_bare(f, kernel, err)
                                       : fail(err, opened, "%s", why.message);
    if (spec_is_bare(f->stored))
        return extend_bare(f, err);
    f->out->spec = f->stored;
    f->stored = NULL;
    return add_values_of_file(f, err);
}

/* Other tuners name a kernel by its entry and know no options, so only an export can be refused. */
static tune_status check_own_name(const result_file *file, import_target *t, tune_error *err)
{
    const spec_info *info = spec_about(t->spec);
    char own[sizeof file->kernel], label[sizeof file->kernel]; /* both cut to one length */
    text_copy(own, sizeof own, file->kernel);
    text_copy(label, sizeof label, info->label);
    if (!*own || strcmp(own, label) == 0)
        return TUNE_OK;
    make_printable(own, strlen(own));
    const size_t length = strcspn(own, ":");
    if (file->by_tune && !spec_is_bare(t->spec) && length == strlen(info->name) &&
        strncmp(own, info->name, length) == 0)
        return fail(err, TUNE_BAD_INPUT,
                    "%s was exported from %s, and its times do not hold for %s; give --kernel the "
                    "same options",
                    file->source.name, own, label);
    buffer_printf(&t->notes, "note: %s names the kernel %s, but its rows went to %s\n",
                  file->source.name, own, label);
    return TUNE_OK;
}

tune_status import_target_find(const arguments *args, const result_file *file, db *d,
                               import_target *out, tune_error *err)
{
    *out = (import_target){0};
    finding f = {.args = args, .file = file, .db = d, .out = out};
    const char *kernel = args->values[FLAG_KERNEL];
    const tune_status status = kernel ? choose_named(&f, kernel, err) : choose_unnamed(&f, err);
    spec_close(f.stored);
    arena_free(&f.memory);
    TRY(status);
    if (kernel)
        TRY(check_own_name(file, out, err));
    TRY(buffer_status(&out->notes, err));
    const spec_info *info = spec_about(out->spec);
    return recording_parse(file->source, &info->layout, info->rank, &out->recording, err);
}

void import_target_free(import_target *t)
{
    spec_close(t->spec);
    recording_free(&t->recording);
    buffer_free(&t->notes);
    *t = (import_target){0};
}

tune_status import_target_holds(const import_target *t, db *d, bool *holds, tune_error *err)
{
    int64_t id;
    bundle *files;
    TRY(stored_files(d, spec_about(t->spec)->label, &id, &files, err));
    *holds = t->stored_hash == (files ? bundle_hash(files) : 0);
    bundle_destroy(files);
    return TUNE_OK;
}
