/* native.h - what the files of the extension tune_cuda._native share. _native.pyi lists what it
 * gives to Python. As everywhere in Python's API, NULL or false means that an exception is set.
 * Py_RETURN_NONE is not used: in some headers of Python 3.12 and later it takes no reference, and a
 * wheel that was built with those would break earlier versions. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "gpu/cuda/launch.h"
#include "lua/spec/spec_interface.h"
#include "tune_cuda.h"

#include <dlpack/dlpack.h>
#include <locale.h>

/* `SCOPED(owned) x = PyTuple_New(1);` drops the reference when the scope is left. */
typedef PyObject *owned;
static inline void owned_free(owned *object)
{
    Py_XDECREF(*object);
}

/* Lets other Python threads run until the scope is left. */
typedef PyThreadState *without_gil;
static inline void without_gil_free(without_gil *state)
{
    PyEval_RestoreThread(*state);
}
#define RELEASE_GIL SCOPED(without_gil) released_ __attribute__((unused)) = PyEval_SaveThread()

#define FUNCTION(name) owned py_##name(__attribute__((unused)) PyObject *module, PyObject *args)

/* module.c */

extern locale_t c_locale;

PyObject *raise_error(const tune_error *err); /* gives NULL */
PyObject *none_or_error(tune_status status, const tune_error *err);
PyObject *text_object(const char *text); /* None for NULL; bytes that are no UTF-8 are replaced */
PyObject *numbers_object(const int64_t *numbers, int count); /* a tuple */

/* Converters for "O&": a tuple of integers into a `size`, and an integer into a pointer. */
int to_size(PyObject *tuple, void *out);
int to_pointer(PyObject *number, void *out);

/* values.c */

typedef struct {
    DLTensor tensor; /* valid while the object that it was read from lives, and is not resized */
    bool is_read_only;
} array_view;

/* NULL, with no exception, unless the object's type has DLPack's C interface. */
const DLPackExchangeAPI *exchange_of(PyObject *object);

/* `object` has that interface, or is a capsule from __dlpack__. */
bool array_read(PyObject *object, array_view *out);

static inline void *array_address(const array_view *a)
{
    return as_address((uintptr_t)a->tensor.data + a->tensor.byte_offset);
}

/* The two names are for the exception. */
bool scalar_encode(PyObject *number, data_type type, const char *kernel, const char *name,
                   uint64_t *bits);
PyObject *scalar_object(data_type type, uint64_t bits);

FUNCTION(describe_array);
FUNCTION(encode_scalar);

/* device.c */

/* Makes `gpu` the thread's current device until the scope is left. Start it as {0}. */
typedef struct {
    bool has_switched;
    int before;
} device_scope;
tune_status device_enter(device_scope *scope, int gpu, tune_error *err);
void device_scope_free(device_scope *scope);

tune_status device_describe(int gpu, device *out, tune_error *err);

FUNCTION(is_capturing);
FUNCTION(time_on_gpu);

/* database.c */

typedef struct {
    tune_db *db;     /* NULL until the file has been opened */
    tune_cuda *cuda; /* NULL until a GPU is needed */
} database;

int to_database(PyObject *capsule, void *out); /* for "O&", into a `database *` */

FUNCTION(database_path);
FUNCTION(database_create);
FUNCTION(database_disown);
FUNCTION(database_load);
FUNCTION(database_spec_hash);
FUNCTION(database_lookup);
FUNCTION(database_prepare);

/* specs.c */

int to_spec(PyObject *capsule, void *out); /* for "O&", into a `spec *` */

enum { MAX_SLOTS = MAX_ARGS + MAX_RANK };

/* What a call takes, in order: the arguments that are not the spec's own business, and then the
 * dimensions that are not among them. Returns how many. */
int list_slots(const spec *s, parameter slots[MAX_SLOTS]);

FUNCTION(write_spec);
FUNCTION(parse_size);
FUNCTION(is_builtin);
FUNCTION(open_spec);
FUNCTION(fetch_spec);
FUNCTION(describe_spec);
FUNCTION(evaluate_spec);

/* runs.c */

FUNCTION(run_create);
FUNCTION(run_give);
FUNCTION(run_give_baseline);
FUNCTION(run_give_judge);
FUNCTION(run_advance);
FUNCTION(run_close);

/* launcher.c */

extern PyType_Spec launcher_type;
FUNCTION(plan_calls);

#endif
