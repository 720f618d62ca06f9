#include "cli/verify.h"

#include "model/format.h"

#include <stdio.h>

static tune_status print_size(const run_options *run, const size_report *r, tune_error *err)
{
    buffer failures = {0};
    write_failure_counts(r->verdicts, &failures);
    printf("%s at %s: %d of %d configuration%s right%s%s%s\n", spec_about(run->spec)->label,
           problem_format(r, run->backend->next).text, r->verdicts[VERDICT_OK], r->measured,
           r->measured == 1 ? " is" : "s are", failures.length ? "; " : "", buffer_text(&failures),
           run->budget && (uint64_t)r->measured >= run->budget
               ? " (a sample: --budget takes more, and --set others)"
               : "");
    const tune_status status = buffer_status(&failures, err);
    buffer_free(&failures);
    return status;
}

tune_status verify_conclude(const run_options *run, const size_report *reports, size_t count,
                            const progress *news, tune_error *err)
{
    bool is_complete = true;
    for (const size_report *r = reports; r < reports + count; r++) {
        is_complete &= r->status == TUNE_OK;
        if (r->status == TUNE_OK)
            TRY(print_size(run, r, err));
    }
    if (news->confined_count > 0)
        printf("Failures at other sizes that the constraints allow: %d.\n", news->confined_count);
    const bool any_wrong = news->fault_count + news->confined_count > 0;
    if (is_complete)
        puts(any_wrong ? "Failed." : "Passed.");
    return any_wrong ? fail(err, TUNE_FAILED, "%s", "") : TUNE_OK;
}
