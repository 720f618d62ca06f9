#include "compile/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_REASON = 2000 };

/* The number that stands just before `words`, between `from` and `end`; or 0. */
static int number_before(const char *from, const char *end, const char *words)
{
    const char *at = memmem(from, (size_t)(end - from), words, strlen(words));
    while (at && at > from && isdigit((unsigned char)at[-1]))
        at--;
    return at ? (int)strtol(at, NULL, 10) : 0;
}

/* What stands between the heading that quotes `name` and the next such heading. */
static resources resources_under(const char *log, const char *heading, const char *name)
{
    const size_t length = strlen(name);
    for (const char *block = log; (block = strstr(block, heading));) {
        block += strlen(heading);
        if (strncmp(block, name, length) != 0 || block[length] != '\'')
            continue;
        const char *next = strstr(block, heading), *end = next ? next : block + strlen(block);
        return (resources){number_before(block, end, " registers"),
                           number_before(block, end, " bytes smem"),
                           number_before(block, end, " bytes spill stores")};
    }
    return (resources){0};
}

resources log_resources(const char *log, const char *name)
{
    return resources_under(log, "Compiling entry function '", name);
}

void log_linked_resources(const char *log, const char *name, resources *needs)
{
    const resources linked = resources_under(log, "Function properties for '", name);
    needs->registers = MAX(needs->registers, linked.registers);
    needs->static_shared = MAX(needs->static_shared, linked.static_shared);
}

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

const char *log_line_says(const char *line, const char *phrases)
{
    const char *found = NULL;
    while (!found && *phrases && *line != ' ') { /* quoted source is indented */
        const size_t length = strcspn(phrases, "|");
        found = memmem(line, strcspn(line, "\n"), phrases, length);
        phrases += length + (phrases[length] == '|');
    }
    return found;
}

const char *log_first_error(const char *log)
{
    for (const char *line = log; *line; line = next_line(line))
        if (log_line_says(line, " error:| error #|ptxas error|ptxas fatal|; error |; fatal "))
            return line;
    return NULL;
}

const char *log_next_error(const char *error)
{
    return log_first_error(next_line(error));
}

/* The compiler calls any error that stops it at once "catastrophic", and few of those are the
 * source's fault. A phrase lacks its first letter where only some tools capitalise it. */
static bool line_blames_machine(const char *line)
{
    static const char of_machine[] =
        "ut of memory|emory allocation|Cannot allocate|No space left|"
        "quota exceeded|File too large|Too many open files|Input/output error|"
        "nternal error|nternal Compiler|temporary file|ould not open";
    if (log_line_says(line, "#error directive|static assertion"))
        return false;
    return log_line_says(line, of_machine) || (log_line_says(line, "atastrophic error:") &&
                                               !log_line_says(line, "cannot open source file"));
}

bool log_blames_machine(const char *log)
{
    for (const char *line = log; *line; line = next_line(line))
        if (line_blames_machine(line))
            return true;
    return false;
}

verdict log_failure(const char *log, const char *advice, buffer *reason)
{
    const char *error = log_first_error(log), *first = error ? error : log;
    size_t length = strnlen(first, MAX_REASON);
    while (length > 0 && isspace((unsigned char)first[length - 1]))
        length--;
    const size_t line = MIN(length, strcspn(first, "\n"));
    buffer_add(reason, first, line);
    buffer_add_text(reason, advice);
    buffer_add(reason, first + line, length - line);
    return strstr(first, "uses too much shared data") ? VERDICT_OVER_LIMIT : VERDICT_COMPILE_ERROR;
}

void log_write_cause(const char *message, buffer *out)
{
    enum { MAX_LINES = 12 };
    const char *second_error = log_next_error(message);
    for (int line = 0; line < MAX_LINES && (!second_error || message < second_error); line++) {
        const int length = (int)strcspn(message, "\n");
        if (length == 0)
            return;
        buffer_printf(out, "\n    %.*s", length, message);
        message += length + (message[length] == '\n');
    }
}
