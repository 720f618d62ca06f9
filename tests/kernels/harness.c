#include "harness.h"

#include "base/file.h"
#include "shim/job.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = WORK_FOLDER "/run-XXXXXX";
static spec *built_spec;
static config built_config;

void fail_test(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    fail();
    abort();
}

int harness_setup(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int harness_teardown(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

static int pretended_sms;

void pretend_sms(int count)
{
    pretended_sms = count;
}

const device *hopper(void)
{
    static device card;
    card = device_named("a Hopper card", 90);
    if (pretended_sms)
        card.sms = pretended_sms;
    return &card;
}

spec *open_spec(const char *kernel)
{
    spec *opened;
    MUST(spec_open(kernel, &opened, &err));
    return opened;
}

size size_of(const spec *spec, const char *text)
{
    size parsed;
    MUST(size_parse(text, spec_about(spec)->rank, &parsed, &err));
    return parsed;
}

config default_of(spec *spec)
{
    const size any = size_of(spec, "64");
    config fallback;
    bool found;
    MUST(spec_default(spec, (setting){&any, hopper(), NULL}, &fallback, &found, &err));
    assert_true(found);
    return fallback;
}

config config_of(const spec *spec, const char *json)
{
    const layout *layout = &spec_about(spec)->layout;
    const point named = point_of_json(layout, json);
    if (named == NO_POINT)
        fail_test("%s has no configuration %s", spec_about(spec)->name, json);
    config found;
    point_to_config(layout, named, &found);
    return found;
}

/* Whether the program succeeds. If not, what it printed is appended to `log`. */
static bool run_program(char *const argv[], buffer *log)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    pid_t child;
    const int failure = posix_spawn(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        fail_test("%s: %s", argv[0], strerror(failure));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0)
        MUST(file_read("log", log, &err));
    return status == 0;
}

static void write_file(const char *name, const buffer *contents)
{
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(contents->data, contents->length, 1, file) != 1 || fclose(file) != 0)
        fail_test("cannot write %s/%s", folder, name);
}

/* Puts the shim's spelling in place of each launch, which must start its line. */
static void write_launches(const char *text, buffer *out)
{
    for (const char *open, *close; (open = strstr(text, "<<<")) && (close = strstr(open, ">>>"));
         text = close + 3) {
        const char *kernel = open;
        while (kernel > text && kernel[-1] != '\n')
            kernel--;
        buffer_printf(out, "%.*sshim::child<%.*s>{%.*s}", (int)(kernel - text), text,
                      (int)(open - kernel), kernel, (int)(close - open - 3), open + 3);
    }
    buffer_add_text(out, text);
}

/* The shim makes `__shared__` mean `static`, which C++ does not allow after `extern`. */
static void write_source(const char *name, const char *text)
{
    static const char dynamic[] = "extern __shared__";
    buffer source = {0};
    for (const char *at; (at = strstr(text, dynamic)); text = at + strlen(dynamic))
        buffer_printf(&source, "%.*sextern", (int)(at - text), text);
    buffer_add_text(&source, text);
    buffer plain = {0};
    write_launches(buffer_text(&source), &plain);
    write_file(name, &plain);
    buffer_free(&plain);
    buffer_free(&source);
}

/* Every part numbers its files from zero, so each has a folder. */
static void write_part(const unit *part, int number, buffer *includes)
{
    char path[64];
    snprintf(path, sizeof path, "%d", number);
    assert_true(mkdir(path, 0700) == 0 || errno == EEXIST);
    const char *name = NULL;
    FOR_EACH_ITEM (item, &part->sources->items) {
        if (name) {
            snprintf(path, sizeof path, "%d/%s", number, name);
            write_source(path, item);
        }
        name = name ? NULL : item;
    }
    buffer_printf(includes, "%s#include \"%d/%s\"\n", buffer_text(&part->macros), number,
                  part->sources->items.data);
}

/* The parts go into one file, so the headers that they share need include guards. */
static void write_unit(const unit *unit)
{
    buffer text = {0};
    buffer_printf(&text, "#include \"%s/cuda.hpp\"\n", SHIM_FOLDER);
    int number = 0;
    FOR_EACH_PART (part, unit)
        write_part(part, number++, &text);
    buffer_add_text(&text, "shim::step *shim_steps[] = {");
    FOR_EACH_ITEM (entry, &unit->entries)
        buffer_printf(&text, "shim::step_of<%s>, ", entry);
    buffer_add_text(&text, "};\n");
    write_file("kernel.cpp", &text);
    buffer_free(&text);
}

void build_kernel(spec *spec, const config *config)
{
    built_spec = spec;
    built_config = *config;
    const size any = size_of(spec, "64");
    unit unit;
    MUST(spec_unit(spec, (setting){&any, hopper(), config}, &unit, &err));
    write_unit(&unit);
    unit_free(&unit);

    static char flags[] = "@" WORK_FOLDER "/flags";
    static char headers[] = "-I" SHIM_FOLDER;
    static char *const command[] = {HOST_CXX, flags,         headers,      "-shared",
                                    "-fPIC",  "-okernel.so", "kernel.cpp", NULL};
    buffer log = {0};
    if (!run_program(command, &log))
        fail_test("%s does not compile:\n%s", spec_about(spec)->label, buffer_text(&log));
}

/* The element's bytes in a buffer of `type`, in the low end. */
static uint64_t bits_of(word w, data_type type)
{
    uint64_t bits = w.bits;
    if (type_size(type) < sizeof w)
        assert_true(type_encode_real(type, w.real, &bits));
    return bits;
}

static word word_of(uint64_t bits, data_type type)
{
    return type_size(type) < sizeof(word) ? (word){.real = (float)type_decode_real(type, bits)}
                                          : (word){.bits = (uint32_t)bits};
}

static word draw(const plan_buffer *from, rng *random)
{
    if (type_is_real(from->type)) {
        const word w = {.real = (float)(from->min + (from->max - from->min) * rng_unit(random))};
        return word_of(bits_of(w, from->type), from->type);
    }
    const uint64_t choices = (uint64_t)(from->max - from->min) + 1;
    return (word){.bits = (uint32_t)((int64_t)from->min + (int64_t)rng_below(random, choices))};
}

static word *poisoned_words(size_t count)
{
    word *words = malloc(count * sizeof *words);
    if (!words)
        fail_test("out of memory");
    return memset(words, 0xff, count * sizeof *words);
}

trial trial_create(const char *size)
{
    trial t = {.size = size_of(built_spec, size)};
    MUST(spec_problem(built_spec, (setting){&t.size, hopper(), NULL}, &t.problem, &err));
    assert_in_range(t.problem.plan.buffer_count, 1, MAX_BUFFERS);
    rng random = {size_hash(0, &t.size)};
    for (int arg = 0; arg < t.problem.plan.buffer_count; arg++) {
        const plan_buffer *b = &t.problem.plan.buffers[arg];
        if (b->length == 0)
            continue;
        assert_true(type_is_real(b->type) ? b->type != TYPE_F64 : b->type == TYPE_I32);
        t.data[arg] = poisoned_words(b->length);
        t.want[arg] = poisoned_words(b->length);
        for (size_t i = 0; role_is_input(b->role) && i < b->length; i++)
            trial_set(&t, arg, i, draw(b, &random));
    }
    return t;
}

void trial_free(trial *t)
{
    for (int arg = 0; arg < MAX_BUFFERS; arg++) {
        free(t->data[arg]);
        free(t->want[arg]);
    }
    buffer_free(&t->complaint);
}

void trial_set(trial *t, int arg, size_t index, word value)
{
    t->data[arg][index] = t->want[arg][index] = value;
}

static job_arg job_arg_of(const plan_arg *arg, const plan_buffer *buffer)
{
    if (arg->role == ROLE_SCALAR)
        return (job_arg){JOB_SCALAR, type_size(arg->type), arg->value};
    if (arg->role == ROLE_SCRATCH && arg->value == 0)
        return (job_arg){JOB_SCALAR, sizeof(void *), 0};
    if (arg->role == ROLE_SCRATCH)
        return (job_arg){JOB_SCRATCH, arg->value * type_size(arg->type), 0};
    return (job_arg){JOB_BUFFER, buffer_bytes(buffer), 0};
}

static job_step job_step_of(const plan_step *step)
{
    assert_in_range(step->arg_count, 0, JOB_ARGS);
    job_step out = {
        .shared = (unsigned)step->shared, .entry = step->entry, .arg_count = step->arg_count};
    for (int axis = 0; axis < 3; axis++) {
        out.grid[axis] = (unsigned)step->grid[axis];
        out.block[axis] = (unsigned)step->block[axis];
    }
    for (int i = 0; i < step->arg_count; i++)
        out.args[i] = step->args[i];
    return out;
}

static void write_job(const trial *t)
{
    launch_plan plan;
    MUST(spec_launch(built_spec, (setting){&t->size, hopper(), &built_config}, &plan, &err));
    MUST(launch_plan_fits(&plan, NULL, hopper(), &err));
    assert_in_range(plan.arg_count, 0, JOB_ARGS);
    assert_in_range(plan.step_count, 1, JOB_STEPS);

    job todo = {.arg_count = plan.arg_count, .step_count = plan.step_count};
    for (int i = 0; i < plan.arg_count; i++)
        todo.args[i] = job_arg_of(&plan.args[i], &t->problem.plan.buffers[i]);
    for (int i = 0; i < plan.step_count; i++)
        todo.steps[i] = job_step_of(&plan.steps[i]);

    buffer file = {0};
    buffer_add(&file, &todo, sizeof todo);
    for (int arg = 0; arg < MAX_BUFFERS; arg++) {
        const plan_buffer *b = &t->problem.plan.buffers[arg];
        for (size_t i = 0; t->data[arg] && i < b->length; i++)
            buffer_add(&file, &(uint64_t){bits_of(t->data[arg][i], b->type)}, type_size(b->type));
    }
    write_file("job", &file);
    buffer_free(&file);
}

static void read_results(trial *t)
{
    buffer file = {0};
    MUST(file_read("job", &file, &err));
    const char *next = file.data + sizeof(job);
    for (int arg = 0; arg < MAX_BUFFERS; arg++) {
        const plan_buffer *b = &t->problem.plan.buffers[arg];
        for (size_t i = 0; t->data[arg] && i < b->length; i++, next += type_size(b->type)) {
            uint64_t bits = 0;
            memcpy(&bits, next, type_size(b->type));
            t->data[arg][i] = word_of(bits, b->type);
        }
    }
    buffer_free(&file);
}

static double number_in(word w, data_type type)
{
    return type_is_real(type) ? (double)w.real : (double)(int32_t)w.bits;
}

/* Whether the buffer holds what it should. If not, the complaint names the first wrong element. */
static bool buffer_is_right(trial *t, int arg)
{
    const plan_buffer *b = &t->problem.plan.buffers[arg];
    const tolerance slack = role_is_output(b->role) ? b->tolerance : (tolerance){0};
    for (size_t i = 0; i < b->length; i++) {
        const double got = number_in(t->data[arg][i], b->type);
        const double want = number_in(t->want[arg][i], b->type);
        if (fabs(got - want) <= slack.abs + slack.rel * fabs(want))
            continue;
        buffer_printf(&t->complaint, "%s[%zu] is %.10g, not %.10g", b->name, i, got, want);
        return false;
    }
    return true;
}

static void name_trial(trial *t)
{
    const spec_info *about = spec_about(built_spec);
    buffer_printf(&t->complaint, "%s at %s, ", about->label, size_format(&t->size).text);
    if (built_config.variant == REFERENCE_VARIANT)
        buffer_add_text(&t->complaint, "the reference");
    else
        config_write(&about->layout, &built_config, &t->complaint);
    buffer_add_text(&t->complaint, ": ");
}

const char *trial_run(trial *t)
{
    static char *const command[] = {WORK_FOLDER "/runner", "./kernel.so", "job", NULL};
    name_trial(t);
    write_job(t);
    if (!run_program(command, &t->complaint))
        return buffer_text(&t->complaint);
    read_results(t);
    for (int arg = 0; arg < MAX_BUFFERS; arg++)
        if (t->data[arg] && !buffer_is_right(t, arg))
            return buffer_text(&t->complaint);
    return NULL;
}
