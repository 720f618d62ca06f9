/* Children that are forked while the parent's threads look up. Times are made up. */
#include "unit/test_lookup.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

enum { THREADS = 4, FORKS = 100, PATIENCE_S = 60 };

static atomic_bool forks_over;
static atomic_int wrong_in_parent;

static bool answers(tune_db *db, int64_t cols)
{
    const tune_answer *a;
    int64_t block = 0;
    const bool is_right =
        tune_lookup(db, "scale", "A", 0, (int64_t[]){500, cols}, 2, &a, NULL) == TUNE_OK &&
        tune_answer_int(a, "BLOCK", &block, NULL) == TUNE_OK && block == 64;
    tune_answer_release(a);
    return is_right;
}

static bool opens_and_answers(void)
{
    tune_db *own;
    const bool is_right = tune_open(DB, 0, &own, NULL) == TUNE_OK && answers(own, 500);
    tune_close(own);
    return is_right;
}

static void *keep_asking(void *unused)
{
    for (int n = 0; !atomic_load(&forks_over); n++)
        wrong_in_parent += !opens_and_answers() || !answers(handle, 500 + n % 1000);
    return unused;
}

static bool child_succeeds(const tune_answer *inherited)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_S);
        const bool is_right = opens_and_answers();
        tune_close(handle);
        _exit(!is_right || tune_answer_match(inherited) != TUNE_MATCH_EXACT);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(a_child_opens_the_file_and_looks_up)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    enum { ASKERS = 0 }; /* a sanitizer's own allocator can hang in such a child */
#else
    enum { ASKERS = THREADS };
#endif
    store_as(DB, ORIGIN_MEASURED, spec_of(SCALE("")), HEADER "A,sm_90,512x512,64,1,1,\n");
    const tune_answer *inherited;
    assert_ok(ask("A", 0, 512, 512, &inherited));
    pthread_t threads[THREADS];
    for (int i = 0; i < ASKERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_asking, NULL), 0);
    int succeeded = 0;
    while (succeeded < FORKS && child_succeeds(inherited))
        succeeded++;
    atomic_store(&forks_over, true);
    for (int i = 0; i < ASKERS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    tune_answer_release(inherited);
    assert_int_equal(succeeded, FORKS);
    assert_int_equal(wrong_in_parent, 0);
    assert_true(answers(handle, 4000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {LOOKUP_TEST(a_child_opens_the_file_and_looks_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
