/* ask_sizes.c - prints libtune's configuration at each size in a file, one a line, or null. A test
 * of thousands of sizes cannot start `tune best` for each. */
#include "model/size.h"
#include "tune.h"

#include <stdio.h>
#include <string.h>

static tune_status print_answers(tune_db *db, const char *kernel, const char *device, FILE *sizes,
                                 tune_error *err)
{
    for (size_text line; fgets(line.text, sizeof line.text, sizes);) {
        size asked;
        line.text[strcspn(line.text, "\n")] = '\0';
        TRY(size_parse(line.text, 0, &asked, err));
        const tune_answer *answer;
        const tune_status status =
            tune_lookup(db, kernel, device, 0, asked.extent, asked.rank, &answer, err);
        if (status != TUNE_OK && status != TUNE_NO_ANSWER)
            return status;
        puts(answer ? tune_answer_json(answer) : "null");
        tune_answer_release(answer);
    }
    return TUNE_OK;
}

int main(int argc, char **argv)
{
    FILE *sizes = argc == 6 ? fopen(argv[5], "re") : NULL;
    if (!sizes) {
        fputs("usage: ask_sizes DB KERNEL DEVICE cold|warm SIZES_FILE\n", stderr);
        return 2;
    }
    tune_db *db;
    tune_error err;
    tune_status status =
        tune_open(argv[1], strcmp(argv[4], "warm") == 0 ? TUNE_PREFER_WARM : 0, &db, &err);
    if (status == TUNE_OK)
        status = print_answers(db, argv[2], argv[3], sizes, &err);
    if (status != TUNE_OK)
        fprintf(stderr, "%s\n", err.message);
    tune_close(db);
    return fclose(sizes) != 0 || status != TUNE_OK;
}
