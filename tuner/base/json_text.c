#include "base/json_text.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int append_json(const char *bytes, size_t length, void *out)
{
    buffer_add(out, bytes, length);
    return 0;
}

static bool needs_no_escapes(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            return false;
    return true;
}

void write_json_text(const char *text, buffer *out)
{
    if (needs_no_escapes(text)) { /* a fast path, since every configuration has many short names */
        buffer_add(out, "\"", 1);
        buffer_add_text(out, text);
        buffer_add(out, "\"", 1);
        return;
    }
    char *copy = strdup(text);
    if (copy)
        text_make_utf8(copy);
    json_t *string = json_string(copy);
    out->failed |= json_dump_callback(string, append_json, out, JSON_ENCODE_ANY) != 0;
    json_decref(string);
    free(copy);
}

tune_status json_write_line(json_t *json, FILE *out, tune_error *err)
{
    char *text = json ? json_dumps(json, JSON_REAL_PRECISION(15)) : NULL;
    json_decref(json);
    if (!text)
        return fail_no_memory(err);
    fprintf(out, "%s\n", text);
    free(text);
    return TUNE_OK;
}

const char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
