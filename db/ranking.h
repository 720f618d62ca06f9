/* ranking.h - what a lookup reads, by queries that stay quick in a large file. Call all but
 * db_get_program inside a transaction. */
#ifndef DB_RANKING_H
#define DB_RANKING_H

#include "db/problems.h"

typedef struct {
    int64_t id;
    device device;
    bool has_sizes;
} stored_device;

/* Appends every device to an array of stored_device, the most fully described first. `has_sizes`
 * says whether it has sizes of this rank for this kernel. */
tune_status db_list_devices(db *d, int64_t kernel, int rank, buffer *out, tune_error *err);

typedef struct {
    double least, most; /* both included */
} volume_range;

typedef enum { DOWNWARDS, UPWARDS } volume_direction;

typedef struct {
    int64_t kernel, device;
    volume_range volumes;
} problem_set;

/* The part of the set's range that holds its first `count` problems, going `towards`. */
tune_status db_narrow_volumes(db *d, problem_set set, volume_direction towards, int count,
                              volume_range *out, tune_error *err);

typedef struct {
    int64_t id;
    const char *size;
    cache_mode cache;
    origin origin;
} problem_key;

/* The problems of one size are visited one after another. */
typedef tune_status key_visitor(const problem_key *key, void *context, tune_error *err);
tune_status db_each_problem_key(db *d, problem_set set, key_visitor *visit, void *context,
                                tune_error *err);

typedef struct {
    const char *config;
    verdict verdict;
    double time_us;
    resources needs;
    const char *metrics; /* for db_parse_metrics; or "" */
    /* These three are to be read only of a winner. */
    bool is_checked;      /* it has passed the deep check */
    bool is_settled;      /* as in stored_problem */
    bool predates_checks; /* its problem was measured in format 1 */
} ranked_row;

typedef tune_status ranked_visitor(const ranked_row *row, void *context, tune_error *err);

/* Visits up to `limit` current rows: the winner, the rest by time, then the failures. It visits
 * none if the kernel's code is no longer that of `kernel`. */
tune_status db_each_ranked(db *d, kernel_ref kernel, int64_t problem, int64_t limit,
                           ranked_visitor *visit, void *context, tune_error *err);

/* Exceeding a limit or a timeout is never a fault, since the size may be the cause. */
typedef enum {
    FAULT_WRONG,          /* any wrong output, a write out of bounds, or a crash that tune saw */
    FAULT_WRONG_OR_BROKEN /* those, any crash or a compile error */
} fault_kind;

typedef struct {
    fault_kind kind;
    const char *device_name; /* NULL for any */
    const size *size;        /* NULL for any; else only what tune measured there counts */
} fault_filter;

/* Whether `config` has shown such a fault. A flaky one has, whatever the filter says. */
tune_status db_has_fault(db *d, kernel_ref kernel, const char *config, fault_filter filter,
                         bool *has, tune_error *err);

/* TUNE_DATABASE unless the files that were read for the kernel have the hash stored with them. */
tune_status db_check_files(db *d, kernel_ref kernel, tune_error *err);

/* Fills an empty *out with a winner's names and CUBIN, or leaves it empty. The CUBIN is for `arch`,
 * or else for the latest earlier architecture whose code runs on that. */
tune_status db_get_program(db *d, uint64_t unit, int arch, program *out, tune_error *err);

#endif
