/* Many threads on one handle, while its file is replaced and reloaded. Times are made up. */
#include "unit/test_lookup.h"

#include "base/random.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 8, RELOADS = 40, LEAST_QUESTIONS = 2000 };

static atomic_bool reloads_over;

/* cmocka's checks are for the main thread, so the others count. */
typedef struct {
    pthread_t thread;
    rng random;
    int wrong;
} asker;

/* In both files the winner has a WIDTH of 4, and its runner-up half the BLOCK. */
static bool is_right(const tune_answer *a, const int64_t *size)
{
    int64_t block, width;
    if (tune_answer_int(a, "BLOCK", &block, NULL) != TUNE_OK ||
        tune_answer_int(a, "WIDTH", &width, NULL) != TUNE_OK)
        return false;
    const unsigned *grid = tune_answer_step(a, 0)->grid;
    const int64_t winners_block = width == 4 ? block : 2 * block;
    return width == (size[1] % 4 ? 1 : 4) && (winners_block == 64 || winners_block == 512) &&
           grid[0] == (size[1] + block * width - 1) / (block * width) && grid[1] == size[0];
}

static void *keep_asking(void *context)
{
    asker *self = context;
    for (int n = 0; n < LEAST_QUESTIONS || !atomic_load(&reloads_over); n++) {
        /* Few sizes, which threads share, and many, which are mostly new after a reload. */
        const int64_t size[] = {500, 500 + (int64_t)rng_below(&self->random, n % 2 ? 4 : 3000)};
        const tune_answer *a;
        self->wrong += tune_lookup(handle, "scale", "A", 0, size, 2, &a, NULL) != TUNE_OK;
        if (n % 500 == 0)
            self->wrong += tune_reload(handle, NULL) != TUNE_OK;
        self->wrong += a && !is_right(a, size);
        tune_answer_release(a);
    }
    return NULL;
}

TEST(threads_get_right_answers_through_reloads)
{
    static const char *const files[] = {"0.db", "1.db"}, *const says[] = {"near 64 4",
                                                                          "near 512 4"};
    store_as(files[0], ORIGIN_MEASURED, spec_of(SCALE("")),
             HEADER "A,sm_90,512x512,64,4,1,\nA,sm_90,512x512,32,1,2,\n");
    store_as(files[1], ORIGIN_MEASURED, spec_of(SCALE("")),
             HEADER "A,sm_90,512x512,512,4,1,\nA,sm_90,512x512,256,1,2,\n");
    assert_int_equal(symlink(files[0], DB) | setenv("TUNE_MISS_LOG", "misses", 1), 0);
    assert_says("A", 0, 500, 500, says[0]);
    asker askers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        askers[i] = (asker){.random = {(uint64_t)i}};
        assert_int_equal(pthread_create(&askers[i].thread, NULL, keep_asking, &askers[i]), 0);
    }
    int outdated = 0;
    for (int n = 1; n <= RELOADS; n++) {
        outdated += symlink(files[n % 2], "next.db") != 0 || rename("next.db", DB) != 0 ||
                    tune_reload(handle, &err) != TUNE_OK ||
                    strcmp(said("A", 0, 500, 500), says[n % 2]) != 0;
    }
    atomic_store(&reloads_over, true);
    int wrong = 0;
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(askers[i].thread, NULL), 0);
        wrong += askers[i].wrong;
    }
    assert_int_equal(wrong, 0);
    assert_int_equal(outdated, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOKUP_TEST(threads_get_right_answers_through_reloads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
