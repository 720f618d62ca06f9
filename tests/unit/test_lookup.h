/* test_lookup.h - for the lookup's tests: a database of made-up times, and questions to it. */
#ifndef UNIT_TEST_LOOKUP_H
#define UNIT_TEST_LOOKUP_H

#include "unit/check.h"

#include "base/file.h"
#include "db/checks.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"
#include "tune.h"
#include "unit/recorded.h"

#include <dirent.h>
#include <sqlite3.h>

#define LOOKUP_TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)
#define DB "tune.db"
#define HEADER "device,arch,size,BLOCK,WIDTH,time_ms,status\n"

/* As cases/lookup.lua, with no default. Later fields replace earlier ones. */
#define SCALE(fields)                                                                              \
    "return tune.kernel { name = 'scale', size = { 'rows', 'cols' }, source = 'k.cu',"             \
    " entry = 'scale', args = { { 'x', 'f32', len = 1, role = 'inout' }, { 'cols', 'i32' } },"     \
    " params = { BLOCK = tune.pow2(32, 1024), WIDTH = { 1, 4 } },"                                 \
    " constraints = { function(cols, WIDTH) return cols % WIDTH == 0 end },"                       \
    " block = function(BLOCK) return BLOCK end,"                                                   \
    " grid = function(rows, cols, BLOCK, WIDTH) return tune.cdiv(cols, BLOCK * WIDTH), rows "      \
    "end, " fields " }"
#define DEFAULT "default = { BLOCK = 128, WIDTH = 1 },"

static char folder[32];
static tune_db *handle; /* of DB, opened by the first question */

static inline int enter_folder(__attribute__((unused)) void **state)
{
    strcpy(folder, "/tmp/tune-test-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) != 0 || unsetenv("TUNE_MISS_LOG") != 0;
}

static inline void close_handle(void)
{
    tune_close(handle);
    handle = NULL;
}

static inline int leave_folder(__attribute__((unused)) void **state)
{
    close_handle();
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    return !listing || closedir(listing) != 0 || chdir("/") != 0 || rmdir(folder) != 0;
}

static inline void run_sql(const char *path, const char *statements)
{
    sqlite3 *sql;
    assert_int_equal(sqlite3_open(path, &sql), SQLITE_OK);
    assert_int_equal(sqlite3_exec(sql, statements, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_close(sql), SQLITE_OK);
}

/* As if a run had checked it in depth, and at awkward sizes. */
static inline void store_vetting(db *d, spec *s, kernel_ref kernel, const stored_problem *p,
                                 const stored_row *row)
{
    const served_key key = {kernel.id, spec_own_hash(spec_files(s)), row->config};
    const served_sizes everywhere = {.domain = domain_of_all(p->size.rank),
                                     .all_sizes_checked = true};
    assert_ok(db_put_check(d, kernel.id, p->id, row, &err));
    assert_ok(db_put_served(d, key, p->id, &everywhere, NULL, &err));
}

static inline void store_problem(db *d, spec *s, kernel_ref kernel, recorded_problem *recorded)
{
    const layout *layout = &spec_about(s)->layout;
    stored_problem *p = &recorded->problem;
    problem work;
    assert_ok(spec_problem(s, (setting){&p->size, &p->device, NULL}, &work, &err));
    assert_ok(db_put_problem(d, kernel.id, p, &err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_time, &recorded->times); i++) {
        const recorded_time *t = &ITEMS(recorded_time, &recorded->times)[i];
        config c;
        buffer json = {0};
        point_to_config(layout, t->point, &c);
        config_write_json(layout, &c, &json);
        stored_row row = {.config = json.data, .result = outcome_of_record(t->verdict, t->time_us)};
        assert_ok(spec_code_hash(s, (setting){&p->size, &p->device, &c}, &work, &row.code, &err));
        assert_ok(db_put_row(d, kernel, p->id, &row, &err));
        if (p->origin == ORIGIN_MEASURED && t->verdict == VERDICT_OK)
            store_vetting(d, s, kernel, p, &row);
        buffer_free(&json);
    }
    assert_ok(db_update_winner(d, p->id, &err));
}

/* Closes the spec. */
static inline void store_as(const char *path, origin origin, spec *s, const char *csv)
{
    recording r;
    db *d;
    kernel_ref kernel;
    int64_t newly_stale;
    assert_ok(recording_parse((csv_source){.text = csv, .name = "csv"}, &spec_about(s)->layout,
                              spec_about(s)->rank, &r, &err));
    assert_int_equal(r.skipped, 0);
    assert_ok(db_open(path, DB_WRITE, &d, &err));
    assert_ok(db_begin(d, &err));
    assert_ok(spec_store(d, s, &kernel, &newly_stale, &err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &r.problems); i++) {
        ITEMS(recorded_problem, &r.problems)[i].problem.origin = origin;
        store_problem(d, s, kernel, &ITEMS(recorded_problem, &r.problems)[i]);
    }
    assert_ok(db_end(d, TUNE_OK, &err));
    db_close(d);
    recording_free(&r);
    spec_close(s);
}

/* Neither it nor its source is ever on disk. */
static inline spec *spec_of(const char *script)
{
    spec *s;
    assert_ok(spec_load(BUNDLE("k.lua", script, "k.cu", "// no code\n"), "", &s, &err));
    return s;
}

static inline void store(const char *script, const char *csv)
{
    store_as(DB, ORIGIN_IMPORTED, spec_of(script), csv);
}

static inline void store_files(const char *kernel, const char *csv_path)
{
    spec *s;
    buffer csv = {0};
    assert_ok(spec_open(kernel, &s, &err));
    assert_ok(file_read_text(csv_path, &csv, &err));
    store_as(DB, ORIGIN_IMPORTED, s, csv.data);
    buffer_free(&csv);
}

static inline void store_case(void)
{
    store_files(TESTS_DIR "/cases/lookup.lua", TESTS_DIR "/cases/lookup.csv");
}

static inline tune_status ask(const char *device, int arch, int64_t rows, int64_t cols,
                              const tune_answer **out)
{
    if (!handle)
        assert_ok(tune_open(DB, 0, &handle, &err));
    return tune_lookup(handle, "scale", device, arch, (int64_t[]){rows, cols}, 2, out, &err);
}

static inline int64_t int_of(const tune_answer *answer, const char *name)
{
    int64_t number = 0;
    assert_ok(tune_answer_int(answer, name, &number, &err));
    return number;
}

/* "MATCH BLOCK WIDTH", or the message. Valid until the next call. */
static inline const char *said(const char *device, int arch, int64_t rows, int64_t cols)
{
    static char text[64];
    const tune_answer *a;
    if (ask(device, arch, rows, cols, &a) != TUNE_OK)
        return err.status == TUNE_NO_ANSWER ? "no answer" : err.message;
    snprintf(text, sizeof text, "%s %d %d", tune_match_name(tune_answer_match(a)),
             (int)int_of(a, "BLOCK"), (int)int_of(a, "WIDTH"));
    tune_answer_release(a);
    return text;
}

#define assert_says(device, arch, rows, cols, expected)                                            \
    assert_string_equal(said(device, arch, rows, cols), expected)

#endif
