/* Named metrics: on an outcome, in a database, and through merges. */
#include "unit/test_lookup.h"

#include "db/merge.h"
#include "db/sql.h"

#include <math.h>

TEST(a_metric_is_set_replaced_and_found)
{
    outcome o = {0};
    double value;
    assert_false(outcome_get_metric(&o, "energy", &value));
    assert_true(outcome_set_metric(&o, "energy", 1.5));
    assert_true(outcome_set_metric(&o, "GB/s", 0));
    assert_true(outcome_set_metric(&o, "energy", -2));
    assert_int_equal(outcome_metric_count(&o), 2);
    assert_true(outcome_get_metric(&o, "energy", &value) && value == -2);
    assert_true(outcome_get_metric(&o, "GB/s", &value) && value == 0);
    assert_false(outcome_get_metric(&o, "", &value));
    outcome_fail(&o, VERDICT_CRASH, "it crashed");
    assert_int_equal(outcome_metric_count(&o), 0);
}

TEST(a_metric_that_does_not_fit_is_refused)
{
    outcome o = {0};
    const char *const names[] = {"", "two\nlines", "\xff", "a name of 24 characters."};
    for (size_t i = 0; i < COUNT(names); i++)
        assert_false(outcome_set_metric(&o, names[i], 1));
    assert_false(outcome_set_metric(&o, "x", NAN));
    assert_false(outcome_set_metric(&o, "x", INFINITY));
    assert_int_equal(outcome_metric_count(&o), 0);

    assert_true(outcome_set_metric(&o, "a name of 23 characters", 1));
    for (int i = 1; i < MAX_METRICS; i++)
        assert_true(outcome_set_metric(&o, (char[]){(char)('a' + i), 0}, i));
    double value;
    assert_false(outcome_set_metric(&o, "one more", 1));
    assert_false(outcome_get_metric(&o, "one more", &value));
    assert_true(outcome_set_metric(&o, "b", 7));
    assert_true(outcome_validate(&o));
}

TEST(a_corrupt_outcome_is_not_valid)
{
    outcome bad[] = {
        {.metrics = {{"x", NAN}}},
        {.metrics = {{"x", 1}, {"x", 2}}},
        {.metrics = {{"", 0}, {"after the end", 1}}},
        {.metrics = {{"\n", 1}}},
        {.verdict = VERDICT_COUNT},
        {.sample_count = MAX_SAMPLES + 1, .time_us = 1},
        {.sample_count = 1, .time_us = 0},
        {.disturbances = -1},
        {.max_error = NAN},
    };
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(outcome_validate(&bad[i]));
    outcome o = {0};
    memset(o.message, 'x', sizeof o.message);
    assert_true(outcome_validate(&o));
    assert_int_equal(strlen(o.message), sizeof o.message - 1);
    memset(o.metrics, 'x', sizeof o.metrics);
    assert_false(outcome_validate(&o));
}

#define CONFIG "{\"BLOCK\":32,\"WIDTH\":1}"

static stored_problem the_problem(void)
{
    return (stored_problem){.device.name = "Card", .size = {.rank = 2, .extent = {4, 4}}};
}

static void put_outcome(const char *path, outcome result)
{
    spec *s = spec_of(SCALE(""));
    stored_problem p = the_problem();
    db *d;
    kernel_ref kernel;
    int64_t newly_stale;
    assert_ok(db_open(path, DB_WRITE, &d, &err));
    assert_ok(db_begin(d, &err));
    assert_ok(spec_store(d, s, &kernel, &newly_stale, &err));
    assert_ok(db_put_problem(d, kernel.id, &p, &err));
    assert_ok(db_put_row(
        d, kernel, p.id,
        &(stored_row){.config = CONFIG, .result = result, .keeps_stored_fault = true}, &err));
    assert_ok(db_end(d, TUNE_OK, &err));
    db_close(d);
    spec_close(s);
}

/* An energy of 0 stands for no metrics. */
static void put(const char *path, double time_us, double energy, const char *stored_at)
{
    outcome o = outcome_of_record(VERDICT_OK, time_us);
    assert_true(energy == 0 || outcome_set_metric(&o, "energy", energy));
    put_outcome(path, o);
    char update[80];
    snprintf(update, sizeof update, "UPDATE measurements SET stored_at = '%s'", stored_at);
    run_sql(path, update);
}

static tune_status take_outcome(const stored_row *row, void *out, tune_error *error)
{
    (void)error;
    *(outcome *)out = row->result;
    return TUNE_OK;
}

static tune_status read_outcome(const char *path, row_choice which, outcome *out)
{
    db *d;
    assert_ok(db_open(path, DB_READ, &d, &err));
    const tune_status status = db_each_row(d, 1, which, take_outcome, out, &err);
    db_close(d);
    return status;
}

/* The first column of each row, joined. It lasts until the next call. */
static const char *selected(const char *path, const char *query)
{
    static char text[256];
    db *d;
    buffer all = {0};
    assert_ok(db_open(path, DB_READ, &d, &err));
    assert_ok(sql_each(d, (sql_query){.text = query}, sql_append_text, &all, &err));
    snprintf(text, sizeof text, "%s", buffer_text(&all));
    buffer_free(&all);
    db_close(d);
    return text;
}

#define SHOWN "SELECT name || '=' || value || ' at ' || time_us || ';' FROM metrics"

TEST(metrics_are_read_back_exactly)
{
    const metric all[] = {
        {"energy", 0.1 + 0.2}, {"\"\xc2\xb5J\\", -1e-300}, {"count", 1e19}, {"none", 0}};
    outcome stored = outcome_of_record(VERDICT_OK, 5), read;
    for (size_t i = 0; i < COUNT(all); i++)
        assert_true(outcome_set_metric(&stored, all[i].name, all[i].value));
    put_outcome(DB, stored);
    for (row_choice which = ROWS_AS_STORED; which <= ROWS_RANKED; which++) {
        assert_ok(read_outcome(DB, which, &read));
        assert_memory_equal(read.metrics, stored.metrics, sizeof stored.metrics);
    }
    assert_string_equal(selected(DB, "SELECT name || ' ' FROM metrics ORDER BY value"),
                        "\"\xc2\xb5J\\ none energy count ");
}

TEST(metrics_go_with_their_row)
{
    put(DB, 5, 2, "2001");
    assert_string_equal(selected(DB, SHOWN), "energy=2 at 5.0;");
    put(DB, 6, 0, "2002");
    assert_string_equal(selected(DB, SHOWN), "");
    put(DB, 7, 3, "2003");
    assert_string_equal(selected(DB, SHOWN), "energy=3 at 7.0;");

    db *d;
    buffer configs = {0};
    buffer_add_item(&configs, CONFIG);
    assert_ok(db_open(DB, DB_WRITE, &d, &err));
    assert_ok(db_remove_rows(d, 1, &configs, &err));
    db_close(d);
    buffer_free(&configs);
    assert_string_equal(selected(DB, SHOWN), "");

    put_outcome(DB, outcome_of_record(VERDICT_CRASH, 0));
    put(DB, 7, 3, "2004"); /* the fault stays */
    assert_string_equal(selected(DB, SHOWN), "");
}

TEST(the_view_leaves_out_stale_rows)
{
    put(DB, 5, 2, "2001");
    run_sql(DB, "UPDATE measurements SET stale = 1");
    assert_string_equal(selected(DB, SHOWN), "");
}

static tune_status do_nothing(void *context, db *d, int64_t kernel, tune_error *error)
{
    (void)context, (void)d, (void)kernel, (void)error;
    return TUNE_OK;
}

static tune_status merge_into(const char *target, const char *const *sources, size_t count)
{
    const merge_hooks same_spec = {
        .added_file = "", .load = do_nothing, .revive = do_nothing, .refit = do_nothing};
    merge_report report;
    const tune_status status = db_merge(target, sources, count, &same_spec, &report, &err);
    buffer_free(&report.conflicts);
    return status;
}

#define COUNTING "SELECT time_us || ' ' || ifnull(metrics, '-') || ';' FROM measurements"
#define SET_ASIDE "SELECT time_us || ' ' || ifnull(metrics, '-') || ';' FROM merged_rows ORDER BY 1"

/* Merges a.db, b.db and c.db in every order, at once and in stages. Where `counting` is NULL, any
 * row may count, but it must always be the same one. */
static void assert_merges_to(const char *counting, const char *set_aside)
{
    static const char *const orders[][3] = {{"a.db", "b.db", "c.db"}, {"a.db", "c.db", "b.db"},
                                            {"b.db", "a.db", "c.db"}, {"b.db", "c.db", "a.db"},
                                            {"c.db", "a.db", "b.db"}, {"c.db", "b.db", "a.db"}};
    char first[256];
    for (size_t i = 0; i < COUNT(orders); i++) {
        db_remove(DB);
        db_remove("two.db");
        db_remove("staged.db");
        assert_ok(merge_into(DB, orders[i], 3));
        assert_ok(merge_into("two.db", orders[i], 2));
        assert_ok(merge_into("staged.db", (const char *[]){orders[i][2], "two.db", DB}, 2 + i % 2));
        if (i == 0)
            snprintf(first, sizeof first, "%s", counting ? counting : selected(DB, COUNTING));
        for (int staged = 0; staged < 2; staged++) {
            const char *path = staged ? "staged.db" : DB;
            assert_string_equal(selected(path, COUNTING), first);
            assert_string_equal(
                selected(path, counting ? SET_ASIDE : "SELECT count(*) FROM merged_rows"),
                set_aside);
        }
    }
}

TEST(a_merge_keeps_each_rows_own_metrics)
{
    put("a.db", 5, 1, "2001");
    put("b.db", 6, 2, "2003");
    put("c.db", 7, 0, "2002");
    assert_merges_to("6.0 {\"energy\":2};", "5.0 {\"energy\":1};7.0 -;");
    put("c.db", 7, 0, "2004");
    assert_merges_to("7.0 -;", "5.0 {\"energy\":1};6.0 {\"energy\":2};");
}

TEST(a_merge_tells_apart_rows_that_differ_only_in_metrics)
{
    put("a.db", 5, 1, "2001");
    put("b.db", 5, 1, "2001");
    put("c.db", 5, 0, "2001");
    assert_merges_to("5.0 {\"energy\":1};", "5.0 -;");
    put("b.db", 5, 2, "2001");
    assert_merges_to(NULL, "2");
}

TEST(damaged_metrics_are_reported)
{
    static const char *const updates[] = {
        "UPDATE measurements SET metrics = 'energy'",
        "UPDATE measurements SET metrics = '[1]'",
        "UPDATE measurements SET metrics = '{\"energy\":\"1\"}'",
        "UPDATE measurements SET metrics = '{\"\":1}'",
    };
    put("a.db", 5, 1, "2001");
    for (size_t i = 0; i < COUNT(updates); i++) {
        run_sql("a.db", updates[i]);
        assert_fails(read_outcome("a.db", ROWS_RANKED, &(outcome){0}), TUNE_DATABASE,
                     "a.db is damaged");
        assert_fails(merge_into(DB, (const char *[]){"a.db"}, 1), TUNE_DATABASE, "a.db is damaged");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_metric_is_set_replaced_and_found),
        cmocka_unit_test(a_metric_that_does_not_fit_is_refused),
        cmocka_unit_test(a_corrupt_outcome_is_not_valid),
        LOOKUP_TEST(metrics_are_read_back_exactly),
        LOOKUP_TEST(metrics_go_with_their_row),
        LOOKUP_TEST(the_view_leaves_out_stale_rows),
        LOOKUP_TEST(a_merge_keeps_each_rows_own_metrics),
        LOOKUP_TEST(a_merge_tells_apart_rows_that_differ_only_in_metrics),
        LOOKUP_TEST(damaged_metrics_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
