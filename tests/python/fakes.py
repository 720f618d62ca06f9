"""NumPy arrays that claim to be on a GPU, for the package that is built with fake_runtime.c."""

import ctypes

import numpy as np

CAPTURED_STREAM = 0xCA
_CUDA, _DEVICE_OFFSET, _TENSOR_BYTES, _TENSOR_IN_VERSIONED = 2, 8, 48, 32

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


def aligned(shape, dtype=np.float32):
    length = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(length + 256, np.uint8)
    array = memory[-memory.ctypes.data % 256 :][:length].view(dtype).reshape(shape)
    array[...] = np.random.default_rng(1).uniform(1, 2, shape)
    return array


def _tensor_in(capsule):
    return _pointer_in(capsule, b"dltensor_versioned") + _TENSOR_IN_VERSIONED


class Plain:
    """It has only __dlpack__, and no stream."""

    def __init__(self, array, gpu=0):
        self.array = aligned(array) if isinstance(array, int | tuple) else array
        self.gpu, self.address = gpu, self.array.ctypes.data

    def __dlpack__(self, stream=None, max_version=None):
        self.asked_stream = stream
        capsule = self.array.__dlpack__(max_version=(1, 0))
        (ctypes.c_int * 2).from_address(_tensor_in(capsule) + _DEVICE_OFFSET)[:] = _CUDA, self.gpu
        return capsule


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def _fill_tensor(tensor, out):
    ctypes.memmove(out, _tensor_in(tensor.capsule), _TENSOR_BYTES)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p))
def _current_stream(kind, gpu, out):
    out[0] = Tensor.stream
    return 0


_functions = [ctypes.cast(f, ctypes.c_void_p) for f in (_fill_tensor, _current_stream)]
_EXCHANGE = (ctypes.c_void_p * 7)(1 | 2 << 32, None, None, None, None, *_functions)
_EXCHANGE_NAME = b"dlpack_exchange_api"


class Tensor(Plain):
    """It has DLPack's C interface and a current stream, as PyTorch's tensors do."""

    stream = 0
    __dlpack_c_exchange_api__ = _new_capsule(ctypes.addressof(_EXCHANGE), _EXCHANGE_NAME, None)

    def __init__(self, array, gpu=0):
        super().__init__(array, gpu)
        self.capsule = self.__dlpack__()

    def __deepcopy__(self, memo):
        return Tensor(self.array.copy(), self.gpu)
