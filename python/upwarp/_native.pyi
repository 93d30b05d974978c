"""The C extension. A `call` is an op's inputs, then its options, then a rung's name or None, and perhaps
an integer whose bit t leaves out output t."""

from collections.abc import Callable
from typing import Any

_Description = tuple[int, tuple[int, ...], tuple[int, ...]]  # a uw_dtype, a shape and strides
_Allocate = Callable[[tuple[int, ...], tuple[int, ...], Any], Any]

def describe_library() -> tuple[str, tuple[str, ...], tuple[tuple[Any, ...], ...]]:
    """The version, the names of the dtypes, and the arguments of `_ops._op_from` for each op."""

def infer(op: str, /, *call: object) -> tuple[_Description, ...]:
    """Checks a call whose inputs are descriptions, and describes its outputs."""

def run(
    library: tuple[Callable[[Any], object], _Allocate, tuple[Any, ...], int, bool], op: str, /, *call: object
) -> Any:
    """Runs a call on the arrays of an `_arrays.Library`."""

def attach_torch(parts: tuple[object, ...], /) -> bool:
    """Opens the direct path, if this PyTorch has DLPack's C interface. `_torch.attach` lists the parts."""

def run_directly(op: str, /, *call: object) -> Any:
    """Runs a call on plain PyTorch tensors. If all that stops it is that a gradient is wanted, it returns
    NotImplemented; if anything else does, None."""

def check_contexts() -> None:
    """Waits for every context, and raises the first error."""

def new_preparation() -> object:
    """Goes in place of a rung's name. The first call with it prepares its inputs, for the later ones."""

def allocate_buffer(device: int, description: tuple[int, tuple[int, ...]], /) -> object:
    """A capsule that owns a dense array."""

def export_buffer(buffer: object, /) -> object:
    """A DLPack capsule that shares a buffer."""
