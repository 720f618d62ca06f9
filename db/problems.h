/* problems.h - measurements and winners. A problem is a kernel, device, size, cache mode and
 * origin: the rows that may be ranked together. Write only inside a transaction. Winners and the
 * order of rows are by time, unless db_rank_by has named another objective. */
#ifndef DB_PROBLEMS_H
#define DB_PROBLEMS_H

#include "db/kernels.h"
#include "model/outcome.h"
#include "model/program.h"
#include "model/size.h"

/* In order of preference. */
typedef enum { ORIGIN_MEASURED, ORIGIN_IMPORTED, ORIGIN_REPLAYED, ORIGIN_COUNT } origin;
extern const char *const origin_names[ORIGIN_COUNT];

typedef struct stored_problem {
    int64_t id; /* 0 until it is in the database */
    device device;
    size size;
    cache_mode cache;
    origin origin;
    double flops, bytes;
    /* These two are set only by db_list_problems. */
    bool shown;      /* in the views `results` and `best` */
    bool leads_mode; /* it would be shown if its cache mode were the only one */
    bool settled;    /* the winner comes from finals, and nothing was measured since */
    int ties;        /* how many others the finals could not tell from the winner */
    char baseline[32];
    double baseline_us;       /* the library's default call, or 0 */
    double tuned_baseline_us; /* the best way that its heuristics propose, or 0 */
} stored_problem;

/* Whether its baselines may be compared with its winner: they were timed in the same final, or
 * imported with it. */
static inline bool problem_has_fair_baseline(const stored_problem *p)
{
    return p->settled || p->origin == ORIGIN_IMPORTED;
}

/* Appends a kernel's problems to an array of stored_problem, by device, then smallest first. */
tune_status db_list_problems(db *d, int64_t kernel, buffer *out, tune_error *err);

/* Given device, size, cache and origin, fills in the rest if the problem is stored. */
tune_status db_find_problem(db *d, int64_t kernel, stored_problem *p, tune_error *err);

/* Sets p->id, adding the problem if it is new. */
tune_status db_put_problem(db *d, int64_t kernel, stored_problem *p, tune_error *err);

typedef struct {
    const char *config; /* JSON */
    uint64_t code;
    outcome result; /* read back with its metrics and its count of samples, but not the samples */
    bool finalist;
    bool winner;             /* only when read */
    bool keeps_stored_fault; /* only when written: do not replace a fault of the same code */
    int driver, nvrtc;       /* versions; 0 for a row that was not measured here */
} stored_row;

typedef tune_status row_visitor(const stored_row *row, void *context, tune_error *err);

typedef enum {
    ROWS_AS_STORED, /* the current ones, oldest first */
    ROWS_RANKED,    /* the current ones: the winner, the rest by time, then the failures */
} row_choice;

tune_status db_each_row(db *d, int64_t problem, row_choice which, row_visitor *visit, void *context,
                        tune_error *err);

/* `config` is JSON, and `cost` is from objective_cost, or INFINITY for a failure. */
typedef tune_status cost_visitor(const char *config, double cost, void *context, tune_error *err);

/* Visits one cost for each configuration: the current rows, or if there are none or `stale` is
 * set, the latest of those from before an edit. */
tune_status db_each_past_cost(db *d, int64_t problem, bool stale, cost_visitor *visit,
                              void *context, tune_error *err);

/* Adds a row, or replaces the one with its configuration and code. */
tune_status db_put_row(db *d, kernel_ref kernel, int64_t problem, const stored_row *row,
                       tune_error *err);

/* Adds to *out the metrics in the text of a `metrics` column. */
tune_status db_parse_metrics(const char *json, outcome *out, tune_error *err);

/* Replaces only the metrics of a correct row. */
tune_status db_put_metrics(db *d, int64_t problem, const stored_row *row, tune_error *err);

/* Deletes the rows of `configs` (items of JSON). The problem's searches count as not finished. */
tune_status db_remove_rows(db *d, int64_t problem, const buffer *configs, tune_error *err);

/* Chooses a provisional winner after rows have changed: the fastest row that has passed the deep
 * check or, if none has, the fastest of all. A finalist that was the winner stays so if it is about
 * as fast. The winner by the handle's objective is then unsettled. Those by other objectives stay
 * settled while they still lead. */
tune_status db_update_winner(db *d, int64_t problem, tune_error *err);

/* Ends finals: stores the winner with p's ties and baselines, and marks the problem settled.
 * It does nothing if the row has since gone stale or failed. */
tune_status db_set_winner(db *d, const stored_problem *p, const stored_row *winner,
                          tune_error *err);

tune_status db_put_search(db *d, int64_t problem, uint64_t hash, tune_error *err);
tune_status db_has_search(db *d, int64_t problem, uint64_t hash, bool *found, tune_error *err);

/* `unit` is unit_hash(0, ...). */
tune_status db_put_program(db *d, uint64_t unit, int arch, const program *p, tune_error *err);

#endif
