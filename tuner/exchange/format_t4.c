/* format_t4.c - T4, the auto-tuning community's format for results, at schema 1.0.0. */
#include "exchange/formats.h"

#include "base/json_text.h"
#include "base/text.h"
#include "db/formats/json_reader.h"

static tune_status write_result(exporter *e, const export_row *row, void *problem, tune_error *err)
{
    const full_row *r = row->stored;
    buffer *out = &e->out;
    TRY(buffer_status(problem, err));
    const bool is_first = row->number == 0 && row->problem == ITEMS(stored_problem, &e->problems);
    buffer_add_text(out, is_first ? "\n{\"configuration\":" : ",\n{\"configuration\":");
    buffer_add_text(out, r->config);
    buffer_add_text(out, ",\"times\":{\"runtimes\":");
    write_samples_in_ms(r, out);
    buffer_add_text(out, "},\"invalidity\":\"");
    buffer_add_text(out, t4_invalidities[r->verdict]);
    if (r->verdict == VERDICT_OK) {
        buffer_add_text(out,
                        "\",\"correctness\":1,\"measurements\":[{\"name\":\"time\",\"value\":");
        write_ms(r->time_us, out);
        buffer_add_text(out, ",\"unit\":\"ms\"}");
    } else {
        buffer_add_text(out, "\",\"correctness\":0,\"measurements\":[");
    }
    for (int i = 0; i < row->metric_count; i++) {
        buffer_add_text(out, ",{\"name\":");
        write_json_text(row->metrics[i].name, out);
        buffer_printf(out, ",\"value\":%s,\"unit\":\"\"}", real_format(row->metrics[i].value).text);
    }
    buffer_add_text(out, "],\"objectives\":[");
    write_json_text(objective_name(&e->objective), out);
    buffer_add_text(out, "],");
    buffer_add_text(out, buffer_text(problem));
    write_result_end(e, row);
    return TUNE_OK;
}

tune_status export_t4(exporter *e, tune_error *err)
{
    if (ITEM_COUNT(stored_problem, &e->problems) > 1)
        notify_note(
            &e->options->notes,
            "other programs take T4 for one device and size; --device and --size choose them");
    buffer_add_text(&e->out, "{\"schema_version\":\"1.0.0\","
                             "\"metadata\":{\"timeunit\":\"milliseconds\",\"kernel_name\":");
    write_json_text(e->info->label, &e->out);
    write_objective(e, ",\"tune_objective\":");
    buffer_add_text(&e->out, "},\"results\":[");
    FOR_EACH_PROBLEM (p, e) {
        SCOPED(buffer) problem = {0};
        write_tune_problem(p, &problem);
        TRY(export_each_row(e, p, ALL_ROWS, write_result, &problem, err));
    }
    buffer_add_text(&e->out, "\n]}\n");
    return TUNE_OK;
}
