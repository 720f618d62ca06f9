/* CSV, and recordings read from it. */
#include "unit/check.h"

#include "base/random.h"
#include "db/csv.h"
#include "unit/recorded.h"

/* `expected` has each cell in brackets, and each row's line before it. */
static tune_status read_as(const char *text, const char *expected)
{
    result_table table;
    const tune_status status = csv_read((csv_source){text, "f.csv"}, &table, &err);
    buffer rows = {0};
    if (table.header_line)
        buffer_printf(&rows, "%d", table.header_line);
    for (int i = 0; i < result_table_width(&table); i++)
        buffer_printf(&rows, "[%s]", result_table_column(&table, i)->name);
    for (size_t r = 0; r < ITEM_COUNT(result_row, &table.rows); r++) {
        const result_row *row = &ITEMS(result_row, &table.rows)[r];
        buffer_printf(&rows, "%d", row->line);
        for (int i = 0; i < row->width; i++)
            buffer_printf(&rows, "[%s]", result_table_cell(&table, row, i).text);
    }
    assert_string_equal(buffer_text(&rows), expected);
    buffer_free(&rows);
    result_table_free(&table);
    return status;
}

TEST(csv_as_people_write_it)
{
    assert_ok(read_as("a, b \n\n,\n1,", "1[a][b]4[1][]"));
    assert_ok(read_as("a;b\n1,5;2\n", "1[a][b]2[1,5][2]"));
    assert_ok(read_as("a\tb\n\t2\n", "1[a][b]2[][2]"));
    assert_ok(read_as("sep=|\na|b,c\n", "2[a][b,c]"));
    assert_ok(read_as("a,\"x,\"\"y\"\"\nz\"\nb\n", "1[a][x,\"y\"\nz]3[b]"));
    assert_fails(read_as("a\n\"b", "1[a]"), TUNE_BAD_INPUT, "f.csv:2: a quote is never closed");
    assert_fails(read_as("\"a\"b", ""), TUNE_BAD_INPUT, "f.csv:1: text follows a closing quote");
}

TEST(written_cells_read_back_and_are_never_formulas)
{
    static const char letters[] = "a1 ,;\t\n\"'=+-@";
    rng r = {1};
    for (int round = 0; round < 5000; round++) {
        char cell[6] = "", expected[32];
        for (uint64_t n = rng_below(&r, sizeof cell); n > 0; n--)
            cell[n - 1] = letters[rng_below(&r, sizeof letters - 1)];
        buffer row = {0};
        buffer_add_text(&row, "x,");
        csv_write_text(cell, &row);
        assert_int_equal(strspn(row.data + 2 + (row.data[2] == '"'), "=+-@"), 0);
        snprintf(expected, sizeof expected, "1[x][%s]", cell);
        assert_ok(read_as(row.data, expected));
        buffer_free(&row);
    }
}

TEST(cells_are_typed_and_keep_their_spelling)
{
    static const struct {
        const char *text;
        value value;
    } expected[] = {
        {"16.0", {VALUE_INT, .integer = 16}}, {"0,5", {VALUE_REAL, .real = 0.5}},
        {"TRUE", {VALUE_BOOL, .integer = 1}}, {"-1", {VALUE_TEXT, .text = "-1"}},
        {"-1", {VALUE_INT, .integer = -1}},   {"", {VALUE_TEXT, .text = ""}},
    };
    result_table table;
    assert_ok(csv_read((csv_source){"a;b;c;d;e;f\n16.0;0,5;TRUE;'-1;-1\n", "f.csv"}, &table, &err));
    for (size_t i = 0; i < COUNT(expected); i++) {
        const result_cell cell = result_table_cell(&table, ITEMS(result_row, &table.rows), (int)i);
        assert_string_equal(cell.text, expected[i].text);
        assert_true(value_equal(cell.value, expected[i].value));
        assert_int_equal(cell.is_empty, !*cell.text);
    }
    result_table_free(&table);
}

static const value blocks[] = {{VALUE_INT, .integer = 32}, {VALUE_INT, .integer = 64}};
static const value rates[] = {{VALUE_REAL, .real = 0.5}, {VALUE_BOOL, .integer = 1}};
static const tunable tunables[] = {{"BX", blocks, 2}, {"RATE", rates, 2}};
static const variant variants[] = {{NULL, tunables, 1}, {"a", tunables, 1}, {"b", tunables, 2}};
static const layout plain = {variants, 1}, rivals = {variants + 1, 2};

static tune_status parse(const char *text, const layout *layout, int rank, recording *out,
                         tune_error *error)
{
    return recording_parse((csv_source){.text = text, .name = "f.csv"}, layout, rank, out, error);
}

static const recorded_problem *problem_at(const recording *r, size_t position)
{
    if (position >= ITEM_COUNT(recorded_problem, &r->problems))
        stop("there is no problem %zu", position);
    return &ITEMS(recorded_problem, &r->problems)[position];
}

static void assert_time(const recorded_problem *p, point at, verdict expected, double time_us)
{
    size_t position = 0;
    assert_true(map_find(&p->by_point, at, &position));
    assert_int_equal(ITEMS(recorded_time, &p->times)[position].verdict, expected);
    assert_true(ITEMS(recorded_time, &p->times)[position].time_us == time_us);
}

TEST(rows_are_grouped_by_device_and_size)
{
    recording r;
    assert_ok(parse("Device,arch,size,BX,status,time_ms\n"
                    "A,sm_90,8,32,,0.5\n"
                    "A,sm_90,8x8,64.0,timeout,\n"
                    "B,sm_80,8,32,,\n"
                    "A,sm_90,8,48,ok,1\n"
                    "A,sm_90,4x2,64,ok,2\n"
                    "A,sm_90,8,32,ok,0.25\n",
                    &plain, 2, &r, &err));
    assert_int_equal(ITEM_COUNT(recorded_problem, &r.problems), 3);
    assert_time(problem_at(&r, 0), 0, VERDICT_OK, 250);
    assert_time(problem_at(&r, 0), 1, VERDICT_TIMEOUT, 0);
    assert_time(problem_at(&r, 1), 0, VERDICT_CRASH, 0);
    assert_string_equal(problem_at(&r, 1)->problem.device.name, "B");
    assert_int_equal(problem_at(&r, 1)->problem.device.arch, 80);
    assert_true(size_equal(&problem_at(&r, 2)->problem.size, &(size){2, {4, 2}}));
    assert_true(r.skipped == 1 && r.first_skipped_line == 5);
    recording_free(&r);
}

TEST(variants_and_decimal_commas)
{
    recording r;
    assert_ok(parse("variant;RATE;BX;time_ms\na;;64;1,5\nb;0,5;32;2\nb;TRUE;64;3\n", &rivals, 1, &r,
                    &err));
    assert_time(problem_at(&r, 0), 1, VERDICT_OK, 1500);
    assert_time(problem_at(&r, 0), 2, VERDICT_OK, 2000);
    assert_time(problem_at(&r, 0), 5, VERDICT_OK, 3000);
    recording_free(&r);
}

TEST(a_repeat_never_hides_wrong_code)
{
    static const struct {
        const char *rows;
        verdict expected;
    } cases[] = {
        {"32,wrong_output,\n32,ok,1\n", VERDICT_WRONG_OUTPUT},
        {"32,ok,1\n32,wrong_output,\n", VERDICT_WRONG_OUTPUT},
        {"32,wrong_output,\n32,out_of_bounds,\n", VERDICT_WRONG_OUTPUT},
        {"32,out_of_bounds,\n32,ok,1\n", VERDICT_OUT_OF_BOUNDS},
        {"32,timeout,\n32,ok,1\n", VERDICT_OK},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[128];
        snprintf(text, sizeof text, "BX,status,time_ms\n%s", cases[i].rows);
        recording r;
        assert_ok(parse(text, &plain, 1, &r, &err));
        assert_time(problem_at(&r, 0), 0, cases[i].expected,
                    cases[i].expected == VERDICT_OK ? 1000 : 0);
        assert_true(r.repeats == 1 && r.first_repeat_line == 3);
        recording_free(&r);
    }
}

TEST(times_that_cannot_have_thousands_may_mix_their_marks)
{
    static const char *const texts[] = {
        "BX;time_ms\n32;1.234\n64;987.5\n",
        "BX;time_ms\n32;1,234\n64;987,5\n",
        "BX;time_ms\n32;0.234\n64;987,5\n",
        "BX;time_ms\n32;1.2345\n64;987,5\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        recording r;
        assert_ok(parse(texts[i], &plain, 1, &r, &err));
        assert_time(problem_at(&r, 0), 1, VERDICT_OK, 987500);
        recording_free(&r);
    }
}

TEST(errors_name_the_file_line_and_cause)
{
    static const char *const cases[][2] = {
        {"", "f.csv has no rows"},
        {"BX,time_ms\n48,1\n", "no rows whose values are among the kernel's"},
        {"BX,time\n32,1\n", "no time_ms"},
        {"BX,BX,time_ms\n32,64,1\n", "f.csv:1: two columns are named 'BX'"},
        {"time_ms\n1\n", "no column for the tunable BX"},
        {"BX,time_ms\n32,1\n64\n", "f.csv:3: the row has 1 cells"},
        {"BX,time_ms\n32,1,5\n", "f.csv:2: the row has 3 cells"},
        {"BX,time_ms\n32,0\n", "f.csv:2: time_ms is '0'"},
        {"BX,time_ms\n32,nan\n", "f.csv:2: time_ms is 'nan'"},
        {"BX;time_ms\n32;1.234\n64;987,5\n",
         "line 3 has a decimal comma, so the point in the time on line 2"},
        {"BX\ttime_ms\n32\t987.5\n64\t1,234\n",
         "line 2 has a decimal point, so the comma in the time on line 3"},
        {"BX;time_ms;baseline_ms\n32;1,5;1.234\n", "may set thousands apart"},
        {"BX,time_ms,status\n32,,ok\n", "as the status is ok"},
        {"BX,time_ms,status\n32,1,fine\n", "f.csv:2: status is 'fine'"},
        {"BX,time_ms,arch\n32,1,hopper\n", "f.csv:2: arch is 'hopper'"},
        {"BX,time_ms,size\n32,1,0\n", "f.csv:2: size '0'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        recording r;
        assert_fails(parse(cases[i][0], &plain, 1, &r, &err), TUNE_BAD_INPUT, cases[i][1]);
        recording_free(&r);
    }
}

TEST(a_replay_chooses_one_card_and_cache_mode)
{
    recording r;
    assert_ok(parse("device,cache,size,BX,time_ms\nA,warm,8,32,1\nA,cold,8,32,1\nA,cold,9,32,1\n"
                    "B,warm,7,32,1\n",
                    &plain, 1, &r, &err));
    static const struct {
        recording_filter filter;
        bool one_problem;
        size_t position;
        const char *refusal;
    } cases[] = {
        {{"A", NULL, CACHE_COLD, true}, false, 1, NULL},
        {{"B", NULL, CACHE_COLD, true}, false, 3, NULL},
        {{NULL, "9", CACHE_COLD, true}, true, 2, NULL},
        {{NULL, NULL, CACHE_COLD, true}, false, 0, "several cards, such as 'A' and 'B'"},
        {{"B", NULL, CACHE_COLD, false}, false, 0, "has only warm times"},
        {{"C", NULL, CACHE_COLD, true}, false, 0, "no card named 'C'"},
        {{"A", NULL, CACHE_COLD, false}, true, 0, "several sizes, such as 8 and 9"},
        {{"A", "8", CACHE_COLD, true}, true, 0, "cold and warm times"},
        {{"B", "8", CACHE_COLD, true}, true, 0, "no rows for that size"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const recorded_problem *chosen;
        const tune_status status =
            recording_choose(&r, "f.csv", &cases[i].filter, cases[i].one_problem, &chosen, &err);
        if (cases[i].refusal)
            assert_fails(status, TUNE_BAD_INPUT, cases[i].refusal);
        else
            assert_true(status == TUNE_OK && chosen == problem_at(&r, cases[i].position));
    }
    recording_free(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_as_people_write_it),
        cmocka_unit_test(written_cells_read_back_and_are_never_formulas),
        cmocka_unit_test(cells_are_typed_and_keep_their_spelling),
        cmocka_unit_test(rows_are_grouped_by_device_and_size),
        cmocka_unit_test(variants_and_decimal_commas),
        cmocka_unit_test(a_repeat_never_hides_wrong_code),
        cmocka_unit_test(times_that_cannot_have_thousands_may_mix_their_marks),
        cmocka_unit_test(errors_name_the_file_line_and_cause),
        cmocka_unit_test(a_replay_chooses_one_card_and_cache_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
