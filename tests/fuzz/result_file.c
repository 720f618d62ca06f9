/* Whatever `tune import` is given, read as it is with no spec: down to the rows of a bare one. */
#include "db/formats/result_file.h"
#include "db/recording.h"
#include "fuzz.h"
#include "lua/spec/bare_spec.h"

#include <sys/mman.h>
#include <unistd.h>

static tune_status read_rows(const result_file *file, const layout *columns, tune_error *err)
{
    spec *bare;
    TRY(spec_make_bare("input", 1, columns, NULL, &bare, err));
    recording rows;
    const tune_status status =
        recording_of_table(&file->table, &spec_about(bare)->layout, 0, &rows, err);
    REQUIRE(status != TUNE_OK || rows.problems.length > 0);
    recording_free(&rows);
    spec_close(bare);
    return status;
}

static tune_status read_file(result_file *file, tune_error *err)
{
    buffer left_out = {0}, added = {0};
    layout columns;
    tune_status status = recording_added_values(&file->table, &added, err);
    if (status == TUNE_OK)
        status = recording_layout(&file->table, &columns, &left_out, err);
    if (status == TUNE_OK)
        status = read_rows(file, &columns, err);
    buffer_free(&left_out);
    buffer_free(&added);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    const int fd = memfd_create("input", 0);
    REQUIRE(fd >= 0 && write(fd, data, length) == (ssize_t)length);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    result_file file;
    tune_error err = {0};
    if (result_file_read(&(result_source){.path = path}, &file, &err) != TUNE_OK ||
        read_file(&file, &err) != TUNE_OK)
        REQUIRE(*err.message);
    result_file_free(&file);
    close(fd);
    return 0;
}
