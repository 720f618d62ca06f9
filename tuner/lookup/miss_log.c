#include "lookup/miss_log.h"

#include "base/file.h"
#include "base/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

tune_status miss_log_open(miss_log *log, tune_error *err)
{
    const char *path = secure_getenv("TUNE_MISS_LOG");
    *log = (miss_log){0};
    if (!path || !*path)
        return TUNE_OK;
    log->path = path_absolute(path);
    return log->path ? TUNE_OK : fail_no_memory(err);
}

void miss_log_close(miss_log *log)
{
    free(log->path);
    map_free(&log->lines);
}

static uint64_t hash_line(const char *line)
{
    return hash_bytes(0, line, strcspn(line, "\r\n"));
}

/* Reads the lines that other processes have added. */
static void catch_up(miss_log *log, FILE *file, off_t length)
{
    if (length < log->read) { /* it was emptied */
        map_free(&log->lines);
        log->read = 0;
    }
    if (fseeko(file, log->read, SEEK_SET) != 0)
        return;
    for (char line[1024]; log->lines.count < MAX_SIZES && fgets(line, sizeof line, file);)
        if (map_put(&log->lines, hash_line(line), 0, NULL) != TUNE_OK)
            return;
    log->read = length;
}

/* An editor may have left the file without its last newline. */
static bool ends_in_mid_line(FILE *file)
{
    return fseeko(file, -1, SEEK_END) == 0 && fgetc(file) != '\n';
}

static void append_once(miss_log *log, FILE *file, const char *line)
{
    struct stat about;
    /* If the file system has no locks, a line may be written twice, which is harmless. */
    flock(fileno(file), LOCK_EX);
    if (fstat(fileno(file), &about) != 0 || !S_ISREG(about.st_mode))
        return;
    catch_up(log, file, about.st_size);
    if (map_find(&log->lines, hash_line(line), NULL) || log->lines.count >= MAX_SIZES)
        return;
    const char *separator = ends_in_mid_line(file) ? "\n" : "";
    if (fseeko(file, 0, SEEK_END) == 0)
        fprintf(file, "%s%s\n", separator, line);
}

void miss_log_note(miss_log *log, const char *label, const size *size)
{
    if (!log->path || log->lines.count >= MAX_SIZES)
        return;
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "%s: %s", label, size_format(size).text);
    if (line.failed || map_find(&log->lines, hash_line(line.data), NULL))
        return;
    FILE *file = fopen(log->path, "a+e");
    if (file) {
        append_once(log, file, line.data);
        fclose(file); /* which also unlocks it */
    }
}
