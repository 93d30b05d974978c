"""All that an op's binding.py imports. Those files become the modules of `upwarp._bindings`."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar

from ._arrays import SupportsDLPack
from ._native import new_preparation
from ._rules import Context, Gradients, Shape, Shapes, Tensor, gradients_of, no_backward, shapes_of

__all__ = [
    "Array",
    "Context",
    "Gradients",
    "Shape",
    "Shapes",
    "Tensor",
    "call",
    "call_for",
    "call_updating",
    "gradients_of",
    "new_preparation",
    "no_backward",
    "shapes_of",
    "unbroadcast",
]

Array = TypeVar("Array", bound=SupportsDLPack)


class _Call(Protocol):
    def __call__(self, op: str, first: Array, /, *others: object) -> Array:
        """Takes the op's inputs, then its options, in the descriptor's order, and then a rung or None."""


call: _Call

# PyTorch is imported now, not on first use: ops cannot be registered while torch.compile is tracing.
if find_spec("torch"):
    from ._torch import call, is_traced
else:
    from ._arrays import run as call

    def is_traced() -> bool:
        return False


def call_for(wanted: Sequence[bool], op: str, first: Any, /, *others: object) -> tuple[Any, ...]:
    """`call` for an op with several outputs. Optional ones that are not wanted are None."""
    outputs: tuple[Any, ...] = call(op, first, *others, sum([(not w) << t for t, w in enumerate(wanted)]))
    return outputs


def call_updating(
    updated: Sequence[Any], wanted: Sequence[bool], op: str, first: Any, /, *others: object
) -> tuple[Any, ...]:
    """`call_for` an op whose last outputs are new values of the inputs `updated`, and are written there."""
    if is_traced():
        outputs = call_for((*wanted, *[True] * len(updated)), op, first, *others)
        for array, new in zip(updated, outputs[len(wanted) :], strict=True):
            array.copy_(new.detach())
        return outputs[: len(wanted)]
    not_allocated = [False] * len(updated)
    in_place = [True] * len(wanted) + not_allocated  # the higher bits of the same mask
    return call_for((*wanted, *not_allocated, *in_place), op, first, *others)[: len(wanted)]


def _sum(x: Tensor, axis: int | None, keepdim: bool = False) -> Tensor:
    return call("reduce", x, "sum", axis, keepdim, None)


def unbroadcast(grad: Tensor, shape: Shape, scale: float = 1) -> Tensor:
    """The gradient of `scale * x`, where x had this shape before it was broadcast."""
    new_axes = grad.dim() - len(shape)
    if new_axes:
        grad = _sum(grad.flatten(0, new_axes - 1), 0)
    for axis, length in enumerate(shape):
        if length != grad.shape[axis]:
            grad = _sum(grad, axis, True)
    return grad if scale == 1 else call("add", _sum(grad.new_empty(0), None), grad, scale, None)
