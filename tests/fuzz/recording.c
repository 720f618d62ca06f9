/* CSV recordings, read as `tune replay` does: first for their layout, then for their times. */
#include "db/recording.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = text_of(data, length);
    const csv_source source = {.text = text, .name = "input"};
    result_table table = {0};
    layout columns;
    recording rows = {0};
    tune_error err = {0};
    if (text && (csv_read(source, &table, &err) != TUNE_OK ||
                 recording_layout(&table, &columns, NULL, &err) != TUNE_OK ||
                 recording_of_table(&table, &columns, 0, &rows, &err) != TUNE_OK))
        REQUIRE(*err.message);
    recording_free(&rows);
    result_table_free(&table);
    free(text);
    return 0;
}
