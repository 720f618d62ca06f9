/* database.c - a handle of tune.h, and the one of tune_cuda.h that launches from it. */
#include "native.h"

#include "lookup/cuda/launcher.h"

#define DATABASE "tune database"

int to_database(PyObject *capsule, void *out)
{
    return (*(database **)out = PyCapsule_GetPointer(capsule, DATABASE)) != NULL;
}

/* Kernels stay loaded until the process ends, since a graph or a queued launch may hold them. */
static void destroy(PyObject *capsule)
{
    database *d = PyCapsule_GetPointer(capsule, DATABASE);
    if (!d->cuda)
        tune_close(d->db);
    free(d);
}

FUNCTION(database_path)
{
    const char *given = NULL;
    if (!PyArg_ParseTuple(args, "|y", &given))
        return NULL;
    SCOPED(buffer) path = {0};
    tune_error err;
    return db_choose_path(given, &path, &err) == TUNE_OK ? PyUnicode_DecodeFSDefault(path.data)
                                                         : raise_error(&err);
}

FUNCTION(database_create)
{
    (void)args;
    database *d = calloc(1, sizeof *d);
    PyObject *capsule = d ? PyCapsule_New(d, DATABASE, destroy) : PyErr_NoMemory();
    if (!capsule)
        free(d);
    return capsule;
}

FUNCTION(database_disown)
{
    database *d;
    if (!PyArg_ParseTuple(args, "O&", to_database, &d))
        return NULL;
    *d = (database){0};
    return Py_NewRef(Py_None);
}

static tune_status load(database *d, const char *path, bool prefers_warm, const char *objective,
                        double within, tune_error *err)
{
    db_recover(path);
    RELEASE_GIL;
    if (!d->db) {
        TRY(tune_open(path, prefers_warm ? TUNE_PREFER_WARM : 0, &d->db, err));
        if (!objective && within == 0)
            return TUNE_OK;
    }
    return tune_set_objective(d->db, objective, within, err); /* which reloads */
}

FUNCTION(database_load)
{
    database *d;
    const char *path, *objective;
    int prefers_warm;
    double within;
    tune_error err;
    if (!PyArg_ParseTuple(args, "O&ypzd", to_database, &d, &path, &prefers_warm, &objective,
                          &within))
        return NULL;
    return none_or_error(load(d, path, prefers_warm, objective, within, &err), &err);
}

static tune_status find_hash(const database *d, const char *kernel, uint64_t *hash, tune_error *err)
{
    RELEASE_GIL;
    int rank;
    return d->db ? tune_private_about(d->db, kernel, &rank, hash, err)
                 : fail(err, TUNE_NOT_FOUND, "the database is not open");
}

FUNCTION(database_spec_hash)
{
    database *d;
    const char *kernel;
    uint64_t hash;
    tune_error err;
    if (!PyArg_ParseTuple(args, "O&s", to_database, &d, &kernel))
        return NULL;
    return find_hash(d, kernel, &hash, &err) == TUNE_OK ? PyLong_FromUnsignedLongLong(hash)
                                                        : raise_error(&err);
}

typedef struct {
    database *database;
    const char *kernel, *device_name;
    size size;
    int gpu, arch;
} question;

static tune_status ask(const question *q, const tune_answer **out, tune_error *err)
{
    device known;
    if (q->gpu >= 0)
        TRY(device_describe(q->gpu, &known, err));
    RELEASE_GIL;
    tune_db *db = q->database->db;
    const size *s = &q->size;
    return q->gpu >= 0
               ? tune_private_lookup(db, q->kernel, &known, s->extent, s->rank, out, err)
               : tune_lookup(db, q->kernel, q->device_name, q->arch, s->extent, s->rank, out, err);
}

static PyObject *steps_object(const tune_answer *a)
{
    PyObject *steps = PyTuple_New(a->step_count);
    for (int i = 0; steps && i < a->step_count; i++) {
        const tune_step *s = &a->steps[i];
        PyObject *step =
            Py_BuildValue("N(III)(III)(III)I", text_object(s->entry), s->grid[0], s->grid[1],
                          s->grid[2], s->block[0], s->block[1], s->block[2], s->cluster[0],
                          s->cluster[1], s->cluster[2], s->shared_bytes);
        if (!step || PyTuple_SetItem(steps, i, step) != 0)
            Py_CLEAR(steps);
    }
    return steps;
}

static PyObject *metrics_object(const tune_answer *a)
{
    PyObject *metrics = PyDict_New();
    const char *name;
    double value;
    for (int i = 0; metrics && (name = tune_answer_metric(a, i, &value)); i++) {
        SCOPED(owned) number = PyFloat_FromDouble(value);
        if (!number || PyDict_SetItemString(metrics, name, number) != 0)
            Py_CLEAR(metrics);
    }
    return metrics;
}

static PyObject *positive_or_none(double number)
{
    return number > 0 ? PyFloat_FromDouble(number) : Py_NewRef(Py_None);
}

FUNCTION(database_lookup)
{
    question q;
    const tune_answer *a;
    tune_error err;
    const char *arch;
    if (!PyArg_ParseTuple(args, "O&sO&izz", to_database, &q.database, &q.kernel, to_size, &q.size,
                          &q.gpu, &q.device_name, &arch))
        return NULL;
    q.arch = 0;
    if (arch && !arch_parse(arch, &q.arch)) {
        error_set(&err, TUNE_BAD_INPUT, "arch: expected 90 or 'sm_90', not '%.80s'", arch);
        return raise_error(&err);
    }
    if (ask(&q, &a, &err) != TUNE_OK)
        return raise_error(&err);
    const size *tuned = &a->tuned_size;
    PyObject *fields = Py_BuildValue(
        "{sN ss ss sN sN sN sN sN sz sN ss sN}", "config", text_object(tune_answer_json(a)),
        "match", tune_match_name(a->match), "checked", tune_checked_name(a->checked), "settled",
        PyBool_FromLong(a->is_settled), "expected_loss", positive_or_none(a->expected_loss),
        "time_us", positive_or_none(a->time_us), "tuned_size",
        tuned->rank ? numbers_object(tuned->extent, tuned->rank) : Py_NewRef(Py_None),
        "tuned_device", text_object(tune_answer_tuned_device(a)), "origin", a->origin, "steps",
        steps_object(a), "objective", tune_answer_objective(a), "metrics", metrics_object(a));
    tune_answer_release(a);
    return fields;
}

/* Loading queues no work, so it is safe while a graph is captured. CUDA only has to be told so. */
static tune_status prepare(const question *q, uint64_t spec_hash, tune_error *err)
{
    database *d = q->database;
    if (!d->cuda)
        TRY(tune_cuda_open(d->db, &d->cuda, err));
    d->cuda->only_spec = spec_hash; /* a reload may overtake a call on another thread */
    RELEASE_GIL;
    SCOPED(device_scope) scope = {0};
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    TRY(device_enter(&scope, q->gpu, err));
    TRY_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    const tune_status status =
        tune_cuda_prepare(d->cuda, q->kernel, q->size.extent, q->size.rank, err);
    TRY_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    return status;
}

FUNCTION(database_prepare)
{
    question q;
    tune_error err;
    unsigned long long spec_hash;
    if (!PyArg_ParseTuple(args, "O&sO&iK", to_database, &q.database, &q.kernel, to_size, &q.size,
                          &q.gpu, &spec_hash))
        return NULL;
    return none_or_error(prepare(&q, spec_hash, &err), &err);
}
