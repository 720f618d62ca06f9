/* launcher.c - calling a kernel: the one path of the package whose speed matters.
 *
 * It checks no array itself. It sums up the arguments' types, devices, shapes and strides in a key,
 * and looks that up among those that were admitted before. Only for a new key does it call the
 * kernel's Python method _admit, which checks them and gives the GPU and the size. */
#include "native.h"

#include <structmember.h>

#define PLAN "tune call plan"

enum { KEY_WORDS = MAX_SLOTS * (4 + 2 * MAX_RANK) };

/* How one spec is called. It never changes, and `parts` keeps alive all that it points to. */
typedef struct {
    PyObject *parts;
    PyObject *positions; /* a dict, from a keyword to its slot */
    PyObject *admitted;  /* a dict, from a key to (gpu, size) */
    database *database;
    const char *label;
    int count;
    parameter slots[MAX_SLOTS];
} call_plan;

static void destroy_plan(PyObject *capsule)
{
    call_plan *plan = PyCapsule_GetPointer(capsule, PLAN);
    Py_DECREF(plan->parts);
    free(plan);
}

FUNCTION(plan_calls)
{
    call_plan given = {0};
    spec *s;
    if (!PyArg_ParseTuple(args, "O&O&O!O!", to_spec, &s, to_database, &given.database, &PyDict_Type,
                          &given.positions, &PyDict_Type, &given.admitted))
        return NULL;
    given.count = list_slots(s, given.slots);
    given.label = spec_about(s)->label;
    call_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(plan, PLAN, destroy_plan);
    if (!capsule) {
        free(plan);
        return NULL;
    }
    *plan = given;
    plan->parts = Py_NewRef(args);
    return capsule;
}

/* One call, as it is put together. */
typedef struct {
    PyObject *kernel, *args, *keywords;
    const call_plan *plan;
    PyObject *values[MAX_SLOTS]; /* borrowed; None where there is none */
    const DLPackExchangeAPI *exchange;
    owned capsules; /* in place of the arrays, if there is no `exchange` */
    cudaStream_t stream;
    bool has_stream;
    int must_wait; /* a framework would not see the result otherwise */

    void *buffers[MAX_ARGS];
    tune_scalar scalars[MAX_ARGS];
    uint64_t bits[MAX_ARGS];
    int buffer_count, scalar_count, key_length;
    int64_t key[KEY_WORDS];
} call;

static void call_free(call *c)
{
    Py_XDECREF(c->capsules);
}

/* False, with no exception, if the arguments do not fit the slots. */
static bool bind(call *c)
{
    const call_plan *plan = c->plan;
    const Py_ssize_t given = PyTuple_Size(c->args);
    if (given > plan->count)
        return false;
    for (int i = 0; i < plan->count; i++)
        c->values[i] = i < given ? PyTuple_GetItem(c->args, i) : Py_None;
    PyObject *name, *value;
    for (Py_ssize_t at = 0; c->keywords && PyDict_Next(c->keywords, &at, &name, &value);) {
        PyObject *position = PyDict_GetItem(plan->positions, name);
        const Py_ssize_t i = position ? PyLong_AsSsize_t(position) : -1;
        if (i < given || i >= plan->count)
            return false;
        c->values[i] = value;
    }
    for (int i = 0; i < plan->count; i++)
        if (plan->slots[i].is_required && c->values[i] == Py_None)
            return false;
    return true;
}

/* Null unless all the arrays come from one framework that has DLPack's C interface. That does not
 * say whether PyTorch has yet to conjugate a complex tensor, so those go through __dlpack__. */
static const DLPackExchangeAPI *shared_exchange(const call *c)
{
    const DLPackExchangeAPI *shared = NULL;
    for (int i = 0; i < c->plan->count; i++) {
        const parameter *p = &c->plan->slots[i];
        if (p->kind != PARAMETER_BUFFER || c->values[i] == Py_None)
            continue;
        const DLPackExchangeAPI *own = exchange_of(c->values[i]);
        if (!own || (shared && own != shared) || type_is_complex(p->type))
            return NULL;
        shared = own;
    }
    return shared;
}

static PyObject *values_object(const call *c)
{
    PyObject *list = PyList_New(c->plan->count);
    for (int i = 0; list && i < c->plan->count; i++)
        if (PyList_SetItem(list, i, Py_NewRef(c->values[i])) != 0)
            Py_CLEAR(list);
    return list;
}

static bool export_arrays(call *c)
{
    SCOPED(owned) exported = PyObject_CallMethod(c->kernel, "_export", "N", values_object(c));
    PyObject *capsules;
    if (!exported || !PyArg_ParseTuple(exported, "O!O&p", &PyList_Type, &capsules, to_pointer,
                                       &c->stream, &c->must_wait))
        return false;
    c->capsules = Py_NewRef(capsules);
    return true;
}

static void add_to_key(call *c, const int64_t *words, int count)
{
    for (int i = 0; i < count && c->key_length < KEY_WORDS; i++)
        c->key[c->key_length++] = words[i];
}

static bool take_array(call *c, int slot)
{
    array_view a;
    PyObject *object = c->exchange ? c->values[slot] : PyList_GetItem(c->capsules, slot);
    if (!object || !array_read(object, &a))
        return false;
    const DLTensor *t = &a.tensor;
    if (c->exchange && !c->has_stream && t->device.device_type == kDLCUDA) {
        c->has_stream = true;
        if (c->exchange->current_work_stream(kDLCUDA, t->device.device_id, (void **)&c->stream))
            return false;
    }
    add_to_key(c,
               (int64_t[]){(int64_t)t->ndim << 2 | !t->strides << 1 | a.is_read_only,
                           (int64_t)t->dtype.lanes << 16 | t->dtype.bits << 8 | t->dtype.code,
                           t->device.device_type, t->device.device_id},
               4);
    add_to_key(c, t->shape, t->ndim);
    add_to_key(c, t->strides, t->strides ? t->ndim : 0);
    c->buffers[c->buffer_count++] = array_address(&a);
    return true;
}

static bool take_value(call *c, int slot)
{
    const parameter *p = &c->plan->slots[slot];
    PyObject *value = c->values[slot];
    if (value == Py_None) {
        if (role_is_callers(p->role))
            c->buffers[c->buffer_count++] = NULL;
        add_to_key(c, (int64_t[]){-1}, 1);
        return true;
    }
    if (p->kind == PARAMETER_BUFFER)
        return take_array(c, slot);
    uint64_t bits;
    const data_type type = p->kind == PARAMETER_SCALAR ? p->type : TYPE_U64;
    if (!scalar_encode(value, type, c->plan->label, p->name, &bits))
        return false;
    add_to_key(c, (int64_t[]){0, p->kind == PARAMETER_DIMENSION ? (int64_t)bits : 0}, 2);
    if (p->kind == PARAMETER_HANDLE)
        c->buffers[c->buffer_count++] = as_address(bits);
    if (p->kind == PARAMETER_SCALAR) {
        const int n = c->scalar_count++;
        c->bits[n] = bits;
        c->scalars[n] = (tune_scalar){p->name, &c->bits[n], type_size(type)};
    }
    return true;
}

/* The kernel's own checks can name the argument at fault, so their exception takes the place of
 * any that is set. */
static PyObject *explain(const call *c)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return NULL; /* Ctrl-C */
    PyObject *kind, *exception, *traceback;
    PyErr_Fetch(&kind, &exception, &traceback);
    SCOPED(owned)
    passed = PyObject_CallMethod(c->kernel, "_check", "OO", c->args,
                                 c->keywords ? c->keywords : Py_None);
    if (passed && kind) {
        PyErr_Restore(kind, exception, traceback);
        return NULL;
    }
    Py_XDECREF(kind);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
    return passed ? PyErr_Format(PyExc_TypeError, "%s: wrong arguments", c->plan->label) : NULL;
}

/* Gives (gpu, size); or None if the kernel has a new plan. */
static PyObject *admit(const call *c)
{
    SCOPED(owned)
    key =
        PyBytes_FromStringAndSize((const char *)c->key, c->key_length * (Py_ssize_t)sizeof *c->key);
    PyObject *known = key ? PyDict_GetItem(c->plan->admitted, key) : NULL;
    if (known || !key)
        return Py_XNewRef(known);
    /* A key that was cut short could stand for other shapes too, so it is not kept. */
    return PyObject_CallMethod(c->kernel, "_admit", "ONNO", c->plan->admitted, values_object(c),
                               PyLong_FromVoidPtr(c->stream),
                               c->key_length < KEY_WORDS ? key : Py_None);
}

static tune_status launch(const call *c, int gpu, const size *at, tune_error *err)
{
    RELEASE_GIL;
    SCOPED(device_scope) scope = {0};
    TRY(device_enter(&scope, gpu, err));
    TRY(tune_cuda_launch_with(c->plan->database->cuda, c->plan->label, at->extent, at->rank,
                              c->buffers, c->buffer_count, c->scalars, c->scalar_count, c->stream,
                              err));
    return c->must_wait ? CUDA_STATUS(cudaStreamSynchronize(c->stream)) : TUNE_OK;
}

static PyObject *launch_admitted(call *c, PyObject *admission)
{
    PyObject *number = PyTuple_GetItem(admission, 0), *extents = PyTuple_GetItem(admission, 1);
    size at;
    if (!number || !extents || !to_size(extents, &at))
        return NULL;
    if (size_volume(&at) == 0)
        return Py_NewRef(Py_None);
    const int gpu = (int)PyLong_AsLong(number);
    tune_error err;
    return none_or_error(launch(c, gpu, &at, &err), &err);
}

typedef struct {
    PyObject ob_base;
    PyObject *plan;
} launcher;

static PyObject *call_kernel(PyObject *kernel, PyObject *args, PyObject *keywords)
{
    SCOPED(owned) plan = Py_XNewRef(((launcher *)kernel)->plan);
    if (!plan)
        return PyErr_Format(PyExc_TypeError, "the kernel has not been initialised");
    /* It has no initialiser, since clearing its arrays would take a large part of a call's time. */
    SCOPED(call) c;
    c.kernel = kernel, c.args = args, c.keywords = keywords;
    c.capsules = NULL, c.stream = NULL, c.has_stream = false;
    c.must_wait = c.buffer_count = c.scalar_count = c.key_length = 0;
    c.plan = PyCapsule_GetPointer(plan, PLAN);
    if (!c.plan)
        return NULL;
    if (!bind(&c))
        return explain(&c);
    c.exchange = shared_exchange(&c);
    if (!c.exchange && !export_arrays(&c))
        return NULL;
    for (int i = 0; i < c.plan->count; i++)
        if (!take_value(&c, i))
            return explain(&c);
    SCOPED(owned) admission = admit(&c);
    if (admission == Py_None)
        return call_kernel(kernel, args, keywords);
    return admission ? launch_admitted(&c, admission) : NULL;
}

static void destroy_launcher(PyObject *object)
{
    SCOPED(owned) type = (PyObject *)Py_TYPE(object);
    Py_XDECREF(((launcher *)object)->plan);
    ((freefunc)PyType_GetSlot((PyTypeObject *)type, Py_tp_free))(object);
}

static PyMemberDef members[] = {{"_plan", T_OBJECT, offsetof(launcher, plan), 0, NULL}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_call, call_kernel}, {Py_tp_dealloc, destroy_launcher}, {Py_tp_members, members}, {0}};
PyType_Spec launcher_type = {"tune_cuda._native.Launcher", sizeof(launcher), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
