/* devices.c - `tune devices`. */
#include "base/json_text.h"
#include "base/table.h"
#include "cli/commands.h"
#include "model/format.h"

static tune_status print_json(const gpu_list *gpus, tune_error *err)
{
    json_t *all = json_array();
    for (int i = 0; all && i < gpus->count; i++) {
        const device *d = &gpus->devices[i];
        json_t *one = json_pack("{si ss ss si sI sI si}", "index", i, "name", d->name, "arch",
                                arch_format(d->arch).text, "sms", d->sms, "memory_bytes",
                                (json_int_t)d->memory_bytes, "l2_bytes", (json_int_t)d->l2_bytes,
                                "max_shared", d->max_shared);
        all = json_append(all, one);
    }
    return json_write_line(all, stdout, err);
}

static tune_status print_table(const gpu_list *gpus, tune_error *err)
{
    table t = {0};
    table_heading(&t, "gpu|name|arch|SMs|memory|L2|shared a block");
    for (int i = 0; i < gpus->count; i++) {
        const device *d = &gpus->devices[i];
        table_cell(&t, "%d", i);
        table_cell(&t, "%s", d->name);
        table_cell(&t, "%s", arch_format(d->arch).text);
        table_cell(&t, "%d", d->sms);
        table_cell(&t, "%.1f GiB", (double)d->memory_bytes / (1 << 30));
        table_cell(&t, "%.0f MiB", (double)d->l2_bytes / (1 << 20));
        table_cell(&t, "%d KiB", d->max_shared >> 10);
        table_end_row(&t);
    }
    return table_write(&t, "rllrrrr", stdout, err);
}

tune_status command_devices(const arguments *args, const char *subject, tune_error *err)
{
    (void)subject;
    gpu_list gpus;
    TRY(list_gpus(&gpus, err));
    return args->values[FLAG_JSON] ? print_json(&gpus, err) : print_table(&gpus, err);
}
