"""An array that speaks DLPack and nothing else, over the CUDA runtime that upwarp has loaded."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

import upwarp

CUDA, COPY_EITHER_WAY = 2, 4
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
FP8 = 7  # the first of their codes. NumPy has none, so they are read as bytes.

runtime = ctypes.CDLL(upwarp._native.__file__)
runtime.cudaMemcpy.argtypes = [c_void_p, c_void_p, c_size_t, ctypes.c_int]
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p), ("device_type", c_int32), ("device", c_int32), ("rank", c_int32),
        ("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16),
        ("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("byte_offset", c_uint64),
    )  # fmt: skip


class VersionedTensor(ctypes.Structure):
    _fields_ = (("major", c_int32), ("minor", c_int32), ("unused", c_uint64 * 3), ("tensor", Tensor))


class PlainArray:
    """A copy of a NumPy array on the device. A view keeps its strides and its offset into its base."""

    def __init__(self, view: Any, device: int = 0, major: int = 1) -> None:
        base = view if view.base is None else view.base
        self.memory = c_void_p()
        assert runtime.cudaMalloc(ctypes.byref(self.memory), c_size_t(base.nbytes)) == 0
        assert runtime.cudaMemcpy(self.memory, base.ctypes.data, base.nbytes, COPY_EITHER_WAY) == 0
        lengths = c_int64 * view.ndim
        shape, strides = lengths(*view.shape), lengths(*(stride // view.itemsize for stride in view.strides))
        dtype, offset = (
            (TYPE_CODES[view.dtype.kind], 8 * view.itemsize, 1),
            view.ctypes.data - base.ctypes.data,
        )
        tensor = Tensor(self.memory, CUDA, device, view.ndim, *dtype, shape, strides, offset)
        self.exported = VersionedTensor(major=major, tensor=tensor)

    def __del__(self) -> None:
        runtime.cudaFree(self.memory)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, self.exported.tensor.device

    def __dlpack__(self, *, stream: int, max_version: tuple[int, int]) -> object:
        self.consumers_stream = stream
        return new_capsule(ctypes.addressof(self.exported), b"dltensor_versioned", None)


class OldArray(PlainArray):
    """One from before DLPack 1.0."""

    def __dlpack__(self, *, stream: int) -> object:  # type: ignore[override]
        return new_capsule(ctypes.addressof(self.exported.tensor), b"dltensor", None)


def read(capsule: object) -> Any:
    """The values in a dense array's capsule."""
    tensor = Tensor.from_address(open_capsule(capsule, b"dltensor"))
    kind = (
        next(kind for kind, code in TYPE_CODES.items() if code == tensor.code) if tensor.code < FP8 else "u"
    )
    values = np.empty(tensor.shape[: tensor.rank], f"{kind}{tensor.bits // 8}")
    assert runtime.cudaMemcpy(values.ctypes.data, tensor.data, values.nbytes, COPY_EITHER_WAY) == 0
    return values


def download(array: Any) -> Any:
    return read(array.__dlpack__())
