/* `tune export --format db`: whatever is asked, the cut-down file answers as the full one does. */
#include "unit/test_lookup.h"

#include "base/random.h"
#include "db/sql.h"
#include "lookup/private.h"
#include "lua/spec/bare_spec.h"

#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>

#define CUT "cut.db"

/* WIDTH suits some sizes, KIB some cards, and TILE some grids. FREE makes no difference to that. */
static const char script[] =
    "return tune.kernel { name = 'wide', size = { 'm', 'n' }, source = 'k.cu', entry = 'k',"
    " params = { TILE = { 16, 64 }, WIDTH = { 1, 4 }, KIB = { 40, 96 }, FREE = tune.range(1, 50) },"
    " constraints = { function(n, WIDTH) return n % WIDTH == 0 end },"
    " block = function(TILE) return 16 * TILE end,"
    " grid = function(m, n, TILE) return tune.cdiv(m, TILE), tune.cdiv(n, TILE) end,"
    " shared = function(KIB) return 1024 * KIB end,"
    " flops = function(m, n) return m * n end,"
    " default = { TILE = 16, WIDTH = 1, KIB = 40, FREE = 1 } }";

/* What suits most places is slowest, so the answers lie far down the ranking. Times often tie. */
static void write_problem(rng *r, const char *card, buffer *csv)
{
    static const char *const failures[] = {"crash", "wrong_output", "timeout"};
    const int m = 64 << rng_below(r, 8), n = 64 << rng_below(r, 8);
    const char *cache = rng_below(r, 3) ? "cold" : "warm";
    const uint64_t one_fails_in = rng_below(r, 8) ? 25 : 1;
    for (int i = 0; i < 400; i++) {
        const int wide = i & 1, large = i >> 1 & 1, tall = i >> 2 & 1;
        const bool failed = rng_below(r, one_fails_in) == 0;
        buffer_printf(csv, "%s,%dx%d,%s,%d,%d,%d,%d,%d,%s\n", card, m, n, cache, tall ? 64 : 16,
                      wide ? 4 : 1, large ? 96 : 40, 1 + i / 8,
                      100 - 30 * wide - 30 * large + 10 * tall + (int)rng_below(r, 20),
                      failed ? failures[one_fails_in == 1 ? 0 : rng_below(r, 3)] : "ok");
    }
}

static void make_database(rng *r)
{
    static const char *const cards[] = {"A,sm_90,132", "B,sm_80,108", "C,,0"};
    for (origin from = ORIGIN_MEASURED; from <= ORIGIN_IMPORTED; from++) {
        buffer csv = {0};
        buffer_add_text(&csv, "device,arch,sms,size,cache,TILE,WIDTH,KIB,FREE,time_ms,status\n");
        for (int i = 0; i < 5; i++)
            write_problem(r, cards[rng_below(r, COUNT(cards))], &csv);
        store_as(DB, from, spec_of(script), csv.data);
        buffer_free(&csv);
    }
    /* A run checks only some configurations for serving. */
    run_sql(DB, "DELETE FROM served_sizes WHERE json_extract(config, '$.FREE') % 8 <> 1");
}

static void vary_needs(void)
{
    db *d;
    assert_ok(db_open(DB, DB_WRITE, &d, &err));
    assert_ok(sql_script(d,
                         "UPDATE measurements SET registers = 60 + id * id % 13 * 4,"
                         " shared_bytes = id * id % 11 * 3000 WHERE status = 'ok'",
                         &err));
    db_close(d);
}

static void export_database(void)
{
    char self[PATH_MAX] = "", program[PATH_MAX + 16];
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    snprintf(program, sizeof program, "%s/tune_fake", dirname(self));
    char *words[] = {program, "export", "wide", "--format", "db", "-o", CUT, "--db", DB, NULL};
    db_remove(CUT); /* an export replaces no database */
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, program, NULL, NULL, words, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int64_t correct_rows_in(const char *path)
{
    db *d;
    int64_t count;
    assert_ok(db_open(path, DB_READ, &d, &err));
    assert_ok(sql_integer(d,
                          (sql_query){.text = "SELECT count(*) FROM all_results WHERE time_us > 0"},
                          &count, &err));
    db_close(d);
    return count;
}

static void describe(tune_db *file, const char *card, int arch, const int64_t *size, buffer *out)
{
    const tune_answer *a;
    buffer_printf(out, "%s %d %lldx%lld: ", card, arch, (long long)size[0], (long long)size[1]);
    if (tune_lookup(file, "wide", card, arch, size, 2, &a, &err) != TUNE_OK) {
        buffer_add_text(out, err.message);
        return;
    }
    buffer_printf(out, "%s %s %g", tune_match_name(tune_answer_match(a)), tune_answer_json(a),
                  tune_answer_time_us(a));
    if (tune_answer_tuned_size(a))
        buffer_printf(out, " %s %s %lldx%lld", tune_answer_tuned_device(a), tune_answer_origin(a),
                      (long long)tune_answer_tuned_size(a)[0],
                      (long long)tune_answer_tuned_size(a)[1]);
    tune_answer_release(a);
}

static void compare_answers(rng *r, unsigned flags)
{
    static const char *const cards[] = {"A", "B", "C", "New", "New", "New"};
    static const int archs[] = {0, 0, 0, 60, 75, 90};
    tune_db *full, *cut;
    assert_ok(tune_open(DB, flags, &full, &err));
    assert_ok(tune_open(CUT, flags, &cut, &err));
    for (int i = 0; i < 600; i++) {
        const size_t c = rng_below(r, COUNT(cards));
        const int64_t size[] = {64 << rng_below(r, 8),
                                (64 << rng_below(r, i % 4 ? 8 : 18)) - (rng_below(r, 3) == 0)};
        buffer expected = {0}, found = {0};
        describe(full, cards[c], archs[c], size, &expected);
        describe(cut, cards[c], archs[c], size, &found);
        assert_string_equal(found.data, expected.data);
        buffer_free(&expected);
        buffer_free(&found);
    }
    tune_close(full);
    tune_close(cut);
}

TEST(fewer_rows_give_the_same_answers)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        rng r = {seed};
        unlink(DB);
        make_database(&r);
        if (seed % 2)
            vary_needs();
        export_database();
        assert_true(correct_rows_in(CUT) < correct_rows_in(DB) * 3 / 4);
        compare_answers(&r, 0);
        compare_answers(&r, TUNE_PREFER_WARM);
    }
}

TEST(a_kernel_with_no_spec_answers_but_has_nothing_to_launch)
{
    static const value values[] = {{VALUE_INT, .integer = 32}};
    static const tunable tunables[] = {{"BLOCK", values, 1}, {"WIDTH", values, 1}};
    spec *s;
    assert_ok(
        spec_make_bare("scale", 2, &(layout){&(variant){NULL, tunables, 2}, 1}, NULL, &s, &err));
    store_as(DB, ORIGIN_IMPORTED, s, HEADER "A,,8,32,32,1,ok\n");
    const tune_answer *a;
    answer_code code = {0};
    assert_ok(ask("A", 0, 9, 9, &a));
    assert_int_equal(tune_answer_step_count(a), 0);
    assert_fails(tune_private_code(handle, a, &code, &err), TUNE_BAD_INPUT, "no source to launch");
    tune_answer_release(a);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOKUP_TEST(fewer_rows_give_the_same_answers),
        LOOKUP_TEST(a_kernel_with_no_spec_answers_but_has_nothing_to_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
