/* values.c - Python's arrays and numbers as a kernel's arguments. */
#include "native.h"

#include "base/text.h"

const DLPackExchangeAPI *exchange_of(PyObject *object)
{
    /* Nearly every call is about the type of the one before. The GIL guards these. */
    static PyObject *last_type;
    static const DLPackExchangeAPI *last;
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (type == last_type)
        return last;
    SCOPED(owned) capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const DLPackExchangeAPI *api =
        capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    PyErr_Clear();
    if (api && (api->header.version.major != DLPACK_MAJOR_VERSION ||
                !api->dltensor_from_py_object_no_sync))
        api = NULL;
    SCOPED(owned) replaced = last_type;
    last_type = Py_NewRef(type);
    return last = api;
}

/* A capsule is only looked into, so it stays the producer's to delete. */
bool array_read(PyObject *object, array_view *out)
{
    out->is_read_only = false;
    if (PyCapsule_IsValid(object, "dltensor")) {
        out->tensor = ((DLManagedTensor *)PyCapsule_GetPointer(object, "dltensor"))->dl_tensor;
        return true;
    }
    if (PyCapsule_IsValid(object, "dltensor_versioned")) {
        const DLManagedTensorVersioned *held = PyCapsule_GetPointer(object, "dltensor_versioned");
        if (held->version.major == DLPACK_MAJOR_VERSION) {
            *out = (array_view){held->dl_tensor, held->flags & DLPACK_FLAG_BITMASK_READ_ONLY};
            return true;
        }
    } else if (exchange_of(object)) {
        return exchange_of(object)->dltensor_from_py_object_no_sync(object, &out->tensor) == 0;
    }
    PyErr_SetString(PyExc_BufferError, "it gives no DLPack tensor of version 0 or 1");
    return false;
}

static const char *type_name_of(DLDataType dtype)
{
    for (const element_type *t = element_types; t < element_types + TYPE_COUNT; t++)
        if (dtype.code == t->dlpack_code && dtype.bits == 8 * t->bytes && dtype.lanes == 1)
            return t->name;
    return NULL;
}

FUNCTION(describe_array)
{
    PyObject *object;
    array_view a;
    if (!PyArg_ParseTuple(args, "O", &object) || !array_read(object, &a))
        return NULL;
    const DLTensor *t = &a.tensor;
    const bool is_on_gpu =
        t->device.device_type == kDLCUDA || t->device.device_type == kDLCUDAManaged;
    const bool is_on_host = t->device.device_type == kDLCPU || t->device.device_type == kDLCUDAHost;
    if (!is_on_gpu && !is_on_host)
        return PyErr_Format(PyExc_BufferError, "it is neither on a CUDA device nor on the host");
    return Py_BuildValue("NzNNNN", PyLong_FromVoidPtr(array_address(&a)), type_name_of(t->dtype),
                         is_on_gpu ? PyLong_FromLong(t->device.device_id) : Py_NewRef(Py_None),
                         numbers_object(t->shape, t->ndim),
                         t->strides ? numbers_object(t->strides, t->ndim) : Py_NewRef(Py_None),
                         PyBool_FromLong(a.is_read_only));
}

/* These three return whether the number fits. They set an exception if it is of the wrong kind. */

static bool encode_integer(PyObject *number, data_type type, uint64_t *bits)
{
    SCOPED(owned) whole = PyNumber_Index(number);
    if (!whole)
        return false;
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(whole, &overflow);
    if (overflow <= 0 || type != TYPE_U64)
        return !overflow && type_encode_int(type, value, bits);
    *bits = PyLong_AsUnsignedLongLong(whole);
    const bool fits = !PyErr_Occurred();
    PyErr_Clear();
    return fits;
}

static bool encode_real(PyObject *number, data_type type, uint64_t *bits)
{
    const double value = PyFloat_AsDouble(number);
    return (value != -1 || !PyErr_Occurred()) && type_encode_real(type, value, bits);
}

static bool encode_complex(PyObject *number, uint64_t *bits)
{
    SCOPED(owned) real = PyObject_GetAttrString(number, "real");
    SCOPED(owned) imaginary = real ? PyObject_GetAttrString(number, "imag") : NULL;
    uint64_t high;
    if (!imaginary || !encode_real(real, TYPE_F32, bits) ||
        !encode_real(imaginary, TYPE_F32, &high))
        return false;
    *bits |= high << 32;
    return true;
}

bool scalar_encode(PyObject *number, data_type type, const char *kernel, const char *name,
                   uint64_t *bits)
{
    /* NumPy's bools have no __index__. */
    const bool is_real = type_is_real(type) || type == TYPE_BOOL;
    if (type == TYPE_C64 ? encode_complex(number, bits)
        : is_real        ? encode_real(number, type, bits)
                         : encode_integer(number, type, bits))
        return true;
    const bool is_number = !PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_OverflowError);
    if (!is_number && !PyErr_ExceptionMatches(PyExc_Exception))
        return false; /* Ctrl-C */
    PyObject *kind = is_number ? PyExc_ValueError : PyExc_TypeError;
    PyErr_Clear();
    PyErr_Format(kind, "%s: '%s' is a scalar of type %s, and cannot be %.80R", kernel, name,
                 type_names[type], number);
    return false;
}

PyObject *scalar_object(data_type type, uint64_t bits)
{
    if (type == TYPE_C64)
        return PyComplex_FromDoubles(type_decode_real(TYPE_F32, bits),
                                     type_decode_real(TYPE_F32, bits >> 32));
    return type_is_real(type)  ? PyFloat_FromDouble(type_decode_real(type, bits))
           : type == TYPE_BOOL ? PyBool_FromLong((long)bits)
           : type == TYPE_U64  ? PyLong_FromUnsignedLongLong(bits)
                               : PyLong_FromLongLong(type_decode_int(type, bits));
}

FUNCTION(encode_scalar)
{
    PyObject *number;
    const char *type_name, *kernel, *name;
    uint64_t bits;
    if (!PyArg_ParseTuple(args, "Osss", &number, &type_name, &kernel, &name))
        return NULL;
    const int type = text_index(type_name, type_names, TYPE_COUNT);
    if (type < 0 || type_size(type) > sizeof bits)
        return PyErr_Format(PyExc_ValueError, "%s is no type of scalar", type_name);
    if (!scalar_encode(number, type, kernel, name, &bits))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)&bits, (Py_ssize_t)type_size(type));
}
