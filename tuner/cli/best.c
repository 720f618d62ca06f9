/* best.c - `tune best`: libtune from the shell. */
#include "base/json_text.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/nvcc_options.h"
#include "db/ranking.h"
#include "lookup/private.h"
#include "model/metric_format.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static json_t *json_shape(const unsigned shape[3])
{
    return json_numbers((int64_t[]){shape[0], shape[1], shape[2]}, 3);
}

static json_t *json_nvcc_options(const served_config *s, const char *macros)
{
    SCOPED(buffer) options = {0};
    nvcc_list_flags(s, &options);
    nvcc_list_defines(s, macros, &options);
    if (options.failed)
        return NULL;
    json_t *list = json_array();
    FOR_EACH_ITEM (option, &options) {
        text_make_utf8((char *)option);
        list = json_append(list, json_string(option));
    }
    return list;
}

static json_t *json_steps(const tune_answer *a)
{
    json_t *steps = json_array();
    for (const tune_step *s = a->steps; steps && s < a->steps + a->step_count; s++)
        steps = json_append(
            steps,
            json_pack("{ss so so sI so sb so* so*}", "entry", s->entry, "grid", json_shape(s->grid),
                      "block", json_shape(s->block), "shared", (json_int_t)s->shared_bytes,
                      "cluster", json_shape(s->cluster), "overlap", (int)s->overlap, "cooperative",
                      s->cooperative ? json_true() : NULL, "nvcc",
                      s->macros == a->served->macros ? NULL
                                                     : json_nvcc_options(a->served, s->macros)));
    return steps;
}

static const objective *objective_of(const tune_answer *a)
{
    static const objective time;
    return a->metrics ? &a->metrics->objective : &time;
}

static tune_status print_json(const tune_answer *a, tune_error *err)
{
    const size *tuned = &a->tuned_size;
    const tune_step *first = tune_answer_step(a, 0);
    const outcome measured = answer_outcome(a);
    return json_write_line(
        json_pack("{ss ss so ss so so so so so so ss? ss? ss? so ss sb so so so so}", "kernel",
                  a->served->label, "device", a->served->device.name, "size",
                  json_numbers(a->size.extent, a->size.rank), "match", tune_match_name(a->match),
                  "config", json_loads(a->served->json, 0, NULL), "grid",
                  first ? json_shape(first->grid) : json_null(), "block",
                  first ? json_shape(first->block) : json_null(), "shared",
                  first ? json_integer(first->shared_bytes) : json_null(), "time_us",
                  json_figure(a->time_us), "tuned_size",
                  tuned->rank ? json_numbers(tuned->extent, tuned->rank) : json_null(),
                  "tuned_device", a->served->tuned_device, "cache",
                  tuned->rank ? cache_mode_names[a->cache] : NULL, "origin", a->origin, "steps",
                  json_steps(a), "checked", tune_checked_name(a->checked), "settled", a->is_settled,
                  "expected_loss", json_figure(a->expected_loss), "nvcc",
                  json_nvcc_options(a->served, a->served->macros), "objective",
                  json_objective(objective_of(a)), "metrics", json_metrics(&measured)),
        stdout, err);
}

static tune_status print_options(const served_config *s, bool with_flags, tune_error *err)
{
    SCOPED(buffer) options = {0}, line = {0};
    if (with_flags)
        nvcc_list_flags(s, &options);
    nvcc_list_defines(s, s->macros, &options);
    write_shell_words(&options, &line);
    TRY(buffer_status(&line, err));
    puts(buffer_text(&line));
    if (with_flags && !s->device.arch)
        fputs("note: the architecture is unknown, so these name no target; give --arch\n", stderr);
    for (int i = 0; i < MAX_STEPS; i++)
        if (s->step_macros[i] != s->macros)
            fprintf(stderr, "note: the step %s has its own defines; --json has its options\n",
                    buffer_item(&s->entries, i));
    return TUNE_OK;
}

/* A plain target is no news, since any build names one. */
static tune_status note_flags_left_out(const served_config *s, tune_error *err)
{
    if (!s->flags.length && !text_ends_with(arch_target(s->device.arch).text, "a"))
        return TUNE_OK;
    SCOPED(buffer) flags = {0}, line = {0};
    nvcc_list_flags(s, &flags);
    write_shell_words(&flags, &line);
    if (line.length)
        fprintf(stderr, "note: --defines leaves out %s; --nvcc prints those too\n", line.data);
    return buffer_status(&line, err);
}

static void print_step(const tune_step *s)
{
    printf("%s: grid %ux%ux%u, block %ux%ux%u", s->entry, s->grid[0], s->grid[1], s->grid[2],
           s->block[0], s->block[1], s->block[2]);
    if (s->cluster[0] * s->cluster[1] * s->cluster[2] > 1)
        printf(", cluster %ux%ux%u", s->cluster[0], s->cluster[1], s->cluster[2]);
    if (s->shared_bytes)
        printf(", %u bytes of dynamic shared memory", s->shared_bytes);
    if (s->cooperative)
        fputs(", cooperative", stdout);
    if (s->overlap)
        fputs(", overlapping the step before", stdout);
    putchar('\n');
}

static void print_metrics(const tune_answer *a)
{
    const outcome measured = answer_outcome(a);
    metric_columns shown = {0};
    metric_columns_add_all(&shown, &measured);
    const figure speed = format_speed(0, 0, &measured);
    if (!objective_is_time(objective_of(a)))
        printf("by the %s: ", objective_format(objective_of(a)).text);
    fputs(speed.text, stdout);
    for (int i = 0; i < shown.count; i++)
        printf("%s%s %s", i || *speed.text ? ", " : "", shown.names[i],
               format_metric(&measured, shown.names[i]).text);
    putchar('\n');
}

static void print_text(const tune_answer *a)
{
    fputs(a->served->variant         ? a->served->variant
          : a->served->tunable_count ? ""
                                     : "(no tunables)",
          stdout);
    for (int i = 0; i < a->served->tunable_count; i++)
        printf("%s%s=%s", i || a->served->variant ? " " : "", a->served->tunables[i].name,
               a->served->tunables[i].text);
    printf("\n%s match: ", tune_match_name(a->match));
    if (a->tuned_size.rank)
        printf("%s at %s on %s (%s, %s cache)\n", format_time(a->time_us).text,
               size_format(&a->tuned_size).text, a->served->tuned_device, a->origin,
               cache_mode_names[a->cache]);
    else
        puts("the spec's default, with no measurement behind it");
    if (a->metrics)
        print_metrics(a);
    if (a->is_selected && a->expected_loss > 0)
        printf("chosen by the selector: expected loss %.3fx, on average over its range\n",
               a->expected_loss);
    else if (a->is_selected)
        puts("chosen by the selector: expected loss unknown");
    for (int s = 0; s < a->step_count; s++)
        print_step(&a->steps[s]);
}

/* With neither --device nor --arch: this machine's GPU, or if it has none, the only one stored. */
static tune_status query(const arguments *args, tune_db *db, const char *label,
                         const tune_answer **out, tune_error *err)
{
    const char *name = args->values[FLAG_DEVICE];
    int arch = 0, rank;
    size size;
    if (name && !text_is_one_line(name))
        return fail(err, TUNE_BAD_INPUT, "--device: expected a name, in UTF-8");
    TRY(flag_arch(args, &arch, err));
    uint64_t hash;
    TRY(tune_private_about(db, label, &rank, &hash, err));
    TRY(size_parse(args->values[FLAG_SIZE], rank, &size, err));
    gpu_list gpus;
    if (!name && !arch && list_gpus(&gpus, err) == TUNE_OK)
        return tune_private_lookup(db, label, &gpus.devices[0], size.extent, rank, out, err);
    const tune_status status = tune_lookup(db, label, name, arch, size.extent, rank, out, err);
    if (status == TUNE_BAD_INPUT && text_ends_with(err->message, "name the device"))
        return fail(err, status, "%s with --device", err->message);
    return status;
}

static tune_status open_for_lookup(const arguments *args, tune_db **out, tune_error *err)
{
    cache_mode cache = CACHE_COLD;
    SCOPED(buffer) path = {0};
    double within = 0;
    TRY(flag_cache(args, &cache, err));
    TRY(flag_within(args, &within, err));
    TRY(database_path(args, &path, err));
    TRY(tune_open(path.data, cache == CACHE_WARM ? TUNE_PREFER_WARM : 0, out, err));
    const char *name = args->values[FLAG_OBJECTIVE];
    return name || within > 0 ? tune_set_objective(*out, name, within, err) : TUNE_OK;
}

/* Only measured answers need a note: the output already names any other origin. */
static void note_if_unproven(const tune_answer *a)
{
    if (a->origin != origin_names[ORIGIN_MEASURED])
        return;
    if (!a->is_settled && !objective_is_time(objective_of(a)))
        fprintf(stderr, "note: unsettled: no final has chosen it by the %s%s; tune it so\n",
                objective_format(objective_of(a)).text,
                a->checked == TUNE_CHECKED_NO
                    ? ", and it has not been checked in depth for this size"
                    : "");
    else if (!a->is_settled && !a->lacks_objective)
        fprintf(stderr, "note: unsettled: the search at %s did not finish; tune it again\n",
                a->is_selected ? "the nearest tuned size" : size_format(&a->tuned_size).text);
    else if (a->checked == TUNE_CHECKED_NO)
        fputs("note: its output has not been checked in depth on this device near this size\n",
              stderr);
}

/* The most letters and digits in a row that two names share, in any case. */
static int longest_match(const char *a, const char *b)
{
    int longest = 0;
    for (; *a; a++)
        for (const char *start = b; *start; start++) {
            int length = 0;
            for (const char *x = a, *y = start;; x++, y++, length++) {
                x += strspn(x, " -_");
                y += strspn(y, " -_");
                if (!*x || tolower((unsigned char)*x) != tolower((unsigned char)*y))
                    break;
            }
            longest = length > longest ? length : longest;
        }
    return longest;
}

/* Of the tuned devices, the name that is most like `asked`, and of several the shortest; or NULL.
 */
static const char *nearest_name(const char *asked, const buffer *devices)
{
    const char *nearest = NULL;
    int best = 0;
    for (size_t i = 0; i < ITEM_COUNT(stored_device, devices); i++) {
        const stored_device *d = &ITEMS(stored_device, devices)[i];
        const int match = d->has_sizes ? longest_match(asked, d->device.name) : 0;
        if (match > best ||
            (nearest && match == best && strlen(d->device.name) < strlen(nearest))) {
            nearest = d->device.name;
            best = match;
        }
    }
    return nearest;
}

static tune_status list_devices(const arguments *args, const tune_answer *a, buffer *out,
                                tune_error *err)
{
    db *d;
    TRY(open_database(args, DB_READ, &d, err));
    const tune_status status = db_list_devices(d, a->served->kernel.id, a->size.rank, out, err);
    db_close(d);
    return status;
}

/* A name that matches no stored one is often just a short form of it. */
static tune_status note_if_borrowed(const arguments *args, const tune_answer *a, tune_error *err)
{
    if (a->match != TUNE_MATCH_BORROWED && a->match != TUNE_MATCH_DEFAULT)
        return TUNE_OK;
    const char *asked = a->served->device.name;
    SCOPED(buffer) devices = {0};
    TRY(list_devices(args, a, &devices, err));
    const char *nearest = nearest_name(asked, &devices);
    const bool is_unknown = nearest && strcmp(nearest, asked) != 0;
    if (a->match == TUNE_MATCH_BORROWED)
        fprintf(stderr, "note: this answer is borrowed from '%s'\n", a->served->tuned_device);
    if (is_unknown)
        fprintf(stderr, "note: %s is not tuned for '%s'; the nearest stored name is '%s'\n",
                a->served->label, asked, nearest);
    return TUNE_OK;
}

static tune_status print_answer(const arguments *args, const tune_answer *a, tune_error *err)
{
    TRY(note_if_borrowed(args, a, err));
    if (a->lacks_objective && a->tuned_size.rank)
        fputs(
            "note: the objective was not measured for what suits this size, so this goes by time\n",
            stderr);
    if (args->values[FLAG_JSON])
        return print_json(a, err);
    note_if_unproven(a);
    if (args->values[FLAG_DEFINES])
        TRY(note_flags_left_out(a->served, err));
    if (args->values[FLAG_DEFINES] || args->values[FLAG_NVCC])
        return print_options(a->served, args->values[FLAG_NVCC], err);
    print_text(a);
    return TUNE_OK;
}

static tune_status look_up(const arguments *args, const char *subject, tune_error *err)
{
    SCOPED(buffer) label = {0};
    uint64_t files_hash = 0;
    tune_db *db = NULL;
    const tune_answer *answer = NULL;
    TRY(stored_label(subject, &label, &files_hash, err));
    tune_status status = open_for_lookup(args, &db, err);
    if (status == TUNE_OK)
        status = query(args, db, label.data, &answer, err);
    if (status == TUNE_OK) {
        note_if_changed(subject, files_hash, answer->served->own_hash);
        status = print_answer(args, answer, err);
    }
    tune_answer_release(answer);
    tune_close(db);
    return status;
}

tune_status command_best(const arguments *args, const char *subject, tune_error *err)
{
    if (!!args->values[FLAG_JSON] + !!args->values[FLAG_DEFINES] + !!args->values[FLAG_NVCC] > 1)
        return fail(err, TUNE_BAD_INPUT, "choose one of --json, --defines and --nvcc");
    const tune_status status = look_up(args, subject, err);
    /* A writer may crash after database_path has checked for a journal, so try once more. */
    return db_needs_recovery(status, err) ? look_up(args, subject, err) : status;
}
