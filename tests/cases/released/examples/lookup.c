/* Asks the default database how to multiply matrices of a size that was never tuned. */
#include <stdio.h>
#include <tune.h>

int main(int argc, char **argv)
{
    const int64_t size[] = {1000, 3000, 500};
    const char *device = argc > 1 ? argv[1] : NULL; /* NULL: the only GPU model in the database */
    tune_db *db = NULL;
    const tune_answer *answer = NULL;
    tune_error err;
    if (tune_open(NULL, 0, &db, &err) != TUNE_OK ||
        tune_lookup(db, "matmul", device, 0, size, 3, &answer, &err) != TUNE_OK) {
        fprintf(stderr, "%s\n", err.message);
        tune_close(db);
        return 1;
    }
    const tune_step *step = tune_answer_step(answer, 0);
    printf("matmul at 1000x3000x500 (%s): %s\ngrid %u x %u, %u threads a block\n",
           tune_match_name(tune_answer_match(answer)), tune_answer_json(answer), step->grid[0],
           step->grid[1], step->block[0] * step->block[1]);
    tune_answer_release(answer);
    tune_close(db);
    return 0;
}
