"""Calls on arrays other than PyTorch's: CuPy's on its stream, and any other through DLPack alone."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from . import _native
from ._ops import DTYPE_NAMES, LONG_DTYPE_NAMES, OPS

Shape = tuple[int, ...]

CUDA_DEVICES = (2, 13)  # DLPack's types for device memory and for managed memory
DEFAULT_STREAM = 1  # DLPack forbids 0, and CUDA takes 1 for the same stream


class SupportsDLPack(Protocol):
    def __dlpack__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


class Library(NamedTuple):
    """What the extension needs of an array library for one call."""

    export: Callable[[Any], object]
    allocate: Callable[[Shape, Shape, Any], Any]
    dtypes: tuple[Any, ...]
    stream: int
    must_wait: bool


class Buffer:
    """The result for an input that has no `__array_namespace__`. Pass it to any `from_dlpack`."""

    def __init__(self, device: int, dtype: int, shape: Shape) -> None:
        self._memory = _native.allocate_buffer(device, (dtype, shape))
        self.device, self.dtype, self.shape = device, LONG_DTYPE_NAMES[dtype], shape

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA_DEVICES[0], self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The values are complete by the time anyone has a buffer, so no stream needs to wait."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("an upwarp.Buffer is only shared, on its own GPU; copy it after from_dlpack")
        return _native.export_buffer(self._memory)


def _exporter(stream: int) -> Callable[[Any], object]:
    def export(array: Any) -> object:
        on_gpu = array.__dlpack_device__()[0] in CUDA_DEVICES
        wishes = {"stream": stream or DEFAULT_STREAM} if on_gpu else {}
        try:
            return array.__dlpack__(max_version=(1, 0), **wishes)
        except TypeError:  # older than DLPack 1.0
            return array.__dlpack__(**wishes)

    return export


def _run_cupy(cupy: Any, first: Any, op: str, call: tuple[Any, ...]) -> Any:
    def allocate(shape: Shape, strides: Shape, dtype: str) -> Any:
        return cupy.empty(shape, dtype)

    with first.device:
        stream = cupy.cuda.get_current_stream().ptr
        return _native.run(Library(_exporter(stream), allocate, LONG_DTYPE_NAMES, stream, False), op, *call)


def _run_any(first: Any, op: str, call: tuple[Any, ...]) -> Any:
    """Waits for the kernels, since nothing in DLPack would stop the inputs being freed under them."""

    def allocate(shape: Shape, strides: Shape, dtype: int) -> Buffer:
        return Buffer(first.__dlpack_device__()[1], dtype, shape)

    library = Library(_exporter(0), allocate, tuple(range(len(DTYPE_NAMES))), 0, True)
    outputs = _native.run(library, op, *call)
    if not hasattr(first, "__array_namespace__"):
        return outputs
    adopt = first.__array_namespace__().from_dlpack
    if isinstance(outputs, tuple):
        return tuple(None if output is None else adopt(output) for output in outputs)
    return adopt(outputs)


def run(op: str, *call: Any) -> Any:
    for about, array in zip(OPS[op].inputs, call, strict=False):
        if not (hasattr(array, "__dlpack__") or (array is None and about.optional)):
            raise TypeError(
                f"{op}: {about.name} is a {type(array).__name__}; expected an array with __dlpack__"
            )
    inputs = [array for array in call[: len(OPS[op].inputs)] if array is not None]
    cupy = sys.modules.get("cupy")
    if cupy and all(isinstance(array, cupy.ndarray) for array in inputs):
        return _run_cupy(cupy, inputs[0], op, call)
    return _run_any(inputs[0], op, call)


def check() -> None:
    """Waits for all of upwarp's calls, and raises `ValueError` if one met bad data, such as an index out of
    range. Without this, the error comes from the first call on that stream after the kernel has run."""
    _native.check_contexts()
