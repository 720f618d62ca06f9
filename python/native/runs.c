/* runs.c - a run of tune_engine.h. What it tells is kept until the step returns, so that no Python
 * code but a judge runs inside the engine, and other threads go on meanwhile. */
#include "native.h"

#include "base/text.h"
#include "tune_engine.h"

#define RUN "tune run"
#define UNJUDGED "the judge raised an exception"

typedef struct {
    tune_run *run;   /* NULL once it is closed */
    buffer messages; /* items, each with its kind as a digit in front */
    bool has_progress;
    double seconds, seconds_left;
    char progress[256];
    PyObject *judge, *refusal; /* owned: the function, and the last bytes that it returned */
} watched_run;

static void on_progress(void *context, const tune_progress *now)
{
    watched_run *w = context;
    w->has_progress = true;
    w->seconds = now->seconds;
    w->seconds_left = now->seconds_left;
    text_copy(w->progress, sizeof w->progress, now->text);
}

static void on_message(void *context, tune_message_kind kind, const char *text)
{
    watched_run *w = context;
    buffer_printf(&w->messages, "%c%s%c", '0' + kind, text, 0);
}

static int to_run(PyObject *capsule, void *out)
{
    return (*(watched_run **)out = PyCapsule_GetPointer(capsule, RUN)) != NULL;
}

static void destroy(PyObject *capsule)
{
    watched_run *w = PyCapsule_GetPointer(capsule, RUN);
    tune_run_destroy(w->run);
    buffer_free(&w->messages);
    Py_XDECREF(w->judge);
    Py_XDECREF(w->refusal);
    free(w);
}

/* `list` gets pointers into the tuple's strings. */
static bool read_texts(PyObject *tuple, buffer *list)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        const char *text;
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &text))
            return false;
        buffer_add(list, (const void *)&text, sizeof text);
    }
    return !list->failed || PyErr_NoMemory();
}

static PyObject *create(const char *kernel, tune_run_options *o)
{
    watched_run *w = o->context = calloc(1, sizeof *w);
    SCOPED(owned) capsule = w ? PyCapsule_New(w, RUN, destroy) : PyErr_NoMemory();
    if (!capsule) {
        free(w);
        return NULL;
    }
    o->on_progress = on_progress;
    o->on_message = on_message;
    tune_error err;
    return tune_run_create(kernel, o, &w->run, &err) == TUNE_OK ? Py_NewRef(capsule)
                                                                : raise_error(&err);
}

FUNCTION(run_create)
{
    tune_run_options o = tune_run_defaults();
    const char *kernel;
    PyObject *settings;
    unsigned long long budget, seed;
    int cache;
    if (!PyArg_ParseTuple(args, "(yzpz)(yyi)zzKdKO!idddzzzppzd", &kernel, &o.spec_text, &o.stored,
                          &o.trusted, &o.program, &o.db, &cache, &o.sizes, &o.strategy, &budget,
                          &o.budget_s, &seed, &PyTuple_Type, &settings, &o.jobs, &o.timeout_s,
                          &o.compile_timeout_s, &o.cover_s, &o.gpus, &o.replay, &o.device, &o.fresh,
                          &o.sanitize, &o.objective, &o.within))
        return NULL;
    SCOPED(buffer) set = {0};
    if (!read_texts(settings, &set))
        return NULL;
    o.set = ITEMS(const char *, &set);
    o.set_count = (int)ITEM_COUNT(const char *, &set);
    o.budget = budget;
    o.seed = seed;
    o.cache = cache;
    return create(kernel, &o);
}

FUNCTION(run_give)
{
    watched_run *w;
    const char *name;
    int is_expected;
    PyObject *data;
    const void *address;
    Py_ssize_t bytes;
    cudaStream_t stream;
    if (!PyArg_ParseTuple(args, "O&spOnO&", to_run, &w, &name, &is_expected, &data, &bytes,
                          to_pointer, &stream))
        return NULL;
    if (PyBytes_Check(data))
        address = PyBytes_AsString(data);
    else if (!to_pointer(data, (void *)&address))
        return NULL;
    tune_error err;
    tune_status status;
    {
        RELEASE_GIL;
        status = (is_expected ? tune_run_set_expected : tune_run_set_input)(
            w->run, name, address, (size_t)bytes, stream, &err);
    }
    return none_or_error(status, &err);
}

FUNCTION(run_give_baseline)
{
    watched_run *w;
    const char *name;
    double time_us;
    tune_error err;
    if (!PyArg_ParseTuple(args, "O&sd", to_run, &w, &name, &time_us))
        return NULL;
    return none_or_error(tune_run_set_baseline(w->run, name, time_us, &err), &err);
}

/* The outputs are copied, since Python code may keep them. */
static PyObject *ask_judge(PyObject *judge, const tune_trial *trial)
{
    SCOPED(owned) outputs = PyDict_New();
    for (int i = 0; outputs && i < trial->output_count; i++) {
        const tune_output *o = &trial->outputs[i];
        SCOPED(owned) data = PyByteArray_FromStringAndSize(o->data, (Py_ssize_t)o->bytes);
        if (!data || PyDict_SetItemString(outputs, o->name, data) != 0)
            return NULL;
    }
    return outputs ? PyObject_CallFunction(judge, "iO", trial->static_shared_bytes, outputs) : NULL;
}

/* An exception ends the run, and stays set on this thread for run_advance to raise. */
static const char *on_trial(void *context, const tune_trial *trial)
{
    watched_run *w = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_CLEAR(w->refusal);
    w->refusal = PyErr_Occurred() ? NULL : ask_judge(w->judge, trial);
    const char *refusal = w->refusal && w->refusal != Py_None ? PyBytes_AsString(w->refusal) : NULL;
    if (PyErr_Occurred())
        tune_run_cancel(w->run);
    PyGILState_Release(state);
    return w->refusal ? refusal : UNJUDGED;
}

FUNCTION(run_give_judge)
{
    watched_run *w;
    PyObject *tuple, *judge;
    SCOPED(buffer) names = {0};
    if (!PyArg_ParseTuple(args, "O&O!O", to_run, &w, &PyTuple_Type, &tuple, &judge) ||
        !read_texts(tuple, &names))
        return NULL;
    Py_XDECREF(w->judge);
    w->judge = Py_NewRef(judge);
    tune_error err;
    return none_or_error(tune_run_set_judge(w->run, ITEMS(const char *, &names),
                                            (int)ITEM_COUNT(const char *, &names), on_trial, w,
                                            &err),
                         &err);
}

static PyObject *take_messages(watched_run *w)
{
    SCOPED(buffer) messages = w->messages;
    w->messages = (buffer){0};
    SCOPED(owned) list = messages.failed ? PyErr_NoMemory() : PyList_New(0);
    FOR_EACH_ITEM (item, &messages) {
        SCOPED(owned) pair = list ? Py_BuildValue("iN", *item - '0', text_object(item + 1)) : NULL;
        if (!pair || PyList_Append(list, pair) != 0)
            return NULL;
    }
    return Py_XNewRef(list);
}

FUNCTION(run_advance)
{
    watched_run *w;
    if (!PyArg_ParseTuple(args, "O&", to_run, &w))
        return NULL;
    tune_error err = {0};
    int is_done;
    w->has_progress = false;
    {
        RELEASE_GIL;
        err.status = tune_run_step(w->run, &is_done, &err);
    }
    if (PyErr_Occurred())
        return NULL;
    return Py_BuildValue("NNN", take_messages(w),
                         w->has_progress ? Py_BuildValue("ddN", w->seconds, w->seconds_left,
                                                         text_object(w->progress))
                                         : Py_NewRef(Py_None),
                         is_done ? Py_BuildValue("iNNN", err.status, text_object(err.message),
                                                 text_object(tune_run_summary(w->run)),
                                                 text_object(tune_run_json(w->run)))
                                 : Py_NewRef(Py_None));
}

FUNCTION(run_close)
{
    watched_run *w;
    if (!PyArg_ParseTuple(args, "O&", to_run, &w))
        return NULL;
    tune_run *run = w->run;
    w->run = NULL;
    {
        RELEASE_GIL;
        tune_run_destroy(run);
    }
    return Py_NewRef(Py_None);
}
