/* checks.h - what is known of a configuration beyond its measurements: whether it passed the deep
 * check, whether it is wrong only now and then, and where it may be served. */
#ifndef DB_CHECKS_H
#define DB_CHECKS_H

#include "db/problems.h"
#include "model/size_domain.h"

/* Raise this when the deep check learns to find more, so that runs check their leaders again. */
enum { DEEP_CHECK_VERSION = 1 };

/* Records that a stored row passed the deep check or, if its result says so, that it is flaky. A
 * flaky configuration loses every win that it had. */
tune_status db_put_check(db *d, int64_t kernel, int64_t problem, const stored_row *row,
                         tune_error *err);

/* Visits the problem's current rows that passed this version of the deep check. Only `config` and
 * `result.max_error` are filled in. */
tune_status db_each_checked(db *d, int64_t problem, row_visitor *visit, void *context,
                            tune_error *err);

/* Visits the configurations that cannot win the problem: those with a current fault in it, or with
 * `in_either_mode` at its size in the other cache mode, and those that are flaky anywhere. Only
 * `config` and the result's verdict and message are filled in.
 */
tune_status db_each_disqualified(db *d, int64_t kernel, int64_t problem, bool in_either_mode,
                                 row_visitor *visit, void *context, tune_error *err);

/* Appends an item for each configuration of the kernel that is flaky. */
tune_status db_list_flaky_configs(db *d, int64_t kernel, buffer *out, tune_error *err);

/* Marks every row of `config` as flaky. */
tune_status db_mark_flaky(db *d, const char *config, tune_error *err);

/* What the checks at awkward sizes around one tuned size showed of one configuration. */
typedef struct {
    size_domain domain;
    bool all_sizes_checked; /* none of the awkward sizes was skipped */
    size failed_size;       /* of rank 0 if it failed nowhere */
    size tuned_size;        /* set by db_list_served */
    bool is_on_device;      /* set by db_list_served: checked on the device asked about */
} served_sizes;

/* Names a configuration of the spec whose spec_own_hash is `spec`. */
typedef struct {
    int64_t kernel;
    uint64_t spec;
    const char *config;
} served_key;

/* `failure` says why it failed at served->failed_size, and is NULL if it failed nowhere. */
tune_status db_put_served(db *d, served_key key, int64_t problem, const served_sizes *served,
                          const outcome *failure, tune_error *err);
tune_status db_forget_served(db *d, served_key key, int64_t problem, tune_error *err);

/* Appends the configuration's records from all devices to an array of served_sizes. */
tune_status db_list_served(db *d, served_key key, const char *device_name, buffer *out,
                           tune_error *err);

/* Appends to an array of `size` up to `limit` sizes at which the configuration has failed, on any
 * device and in any version of the spec. */
tune_status db_list_failed_sizes(db *d, served_key key, int limit, buffer *out, tune_error *err);

/* Appends an item for each configuration of the kernel that was checked at awkward sizes. */
tune_status db_list_served_configs(db *d, int64_t kernel, buffer *out, tune_error *err);

typedef enum {
    SERVED_UNKNOWN,     /* not checked on this device, and not known to fail on any */
    SERVED_NOT,         /* it may be wrong at this size */
    SERVED_UNPROVEN,    /* it did not fail, but some checks were skipped */
    SERVED_PROVEN_AFAR, /* it passed, but only around sizes that are not near this one */
    SERVED_PROVEN,
} servability;

bool served_has_failed(const served_sizes *all, size_t count);
bool domain_has_failure(const size_domain *domain, const served_sizes *all, size_t count);

/* A domain counts only if the configuration is not known to fail anywhere within it. */
servability served_at(const served_sizes *all, size_t count, const size *size);

/* Fills an empty array of size_domain with those outside which served_at gives SERVED_NOT. */
void served_list_domains(const served_sizes *all, size_t count, int rank, buffer *out);

#endif
