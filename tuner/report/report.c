/* report.c - fills the slots of page/page.html, which are written {{name}}. */
#include "report/report.h"

#include "base/embedded.h"
#include "report/parts.h"

#include <stdio.h>
#include <string.h>

#define PAGE_FOLDER "tuner/report/page/"

/* Only '<' can end a script element, and in JSON it can only be in a string. */
static int add_json(const char *bytes, size_t length, void *out)
{
    for (const char *mark; (mark = memchr(bytes, '<', length)); bytes = mark + 1) {
        buffer_add(out, bytes, (size_t)(mark - bytes));
        buffer_add_text(out, "\\u003c");
        length -= (size_t)(mark - bytes) + 1;
    }
    buffer_add(out, bytes, length);
    return 0;
}

static void write_data(const report_data *s, buffer *out)
{
    json_t *json = report_data_json(s);
    const size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6);
    out->failed |= !json || json_dump_callback(json, add_json, out, flags) != 0;
    json_decref(json);
}

static void fill_slot(const report_data *s, const char *name, buffer *out)
{
    char path[128];
    snprintf(path, sizeof path, PAGE_FOLDER "%s", name);
    if (embedded_text(path))
        buffer_add_text(out, embedded_text(path));
    else if (strcmp(name, "kernel") == 0)
        html_text(s->kernel->label, out);
    else if (strcmp(name, "summary") == 0)
        html_text(s->kernel->summary, out);
    else if (strcmp(name, "cards") == 0)
        html_gpu_headings(s, out);
    else if (strcmp(name, "objective") == 0)
        html_objective(s, out);
    else if (strcmp(name, "winners") == 0)
        html_winners(s, out);
    else if (strcmp(name, "data") == 0)
        write_data(s, out);
    else if (strcmp(name, "version") == 0)
        buffer_add_text(out, TUNE_VERSION);
}

/* What fills a slot is never searched for slots. */
tune_status report_write(db *d, spec *spec, const buffer *problems, buffer *out, tune_error *err)
{
    SCOPED(report_data) s = {0};
    TRY(report_data_read(d, spec, problems, &s, err));
    const char *rest = embedded_text(PAGE_FOLDER "page.html");
    for (const char *slot; (slot = strstr(rest, "{{")); rest = strchr(slot, '}') + 2) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(slot + 2, "}"), slot + 2);
        buffer_add(out, rest, (size_t)(slot - rest));
        fill_slot(&s, name, out);
    }
    buffer_add_text(out, rest);
    return buffer_status(out, err);
}
