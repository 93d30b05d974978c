"""The outputs of a call on PyTorch's fake tensors, which have shapes, perhaps symbolic, but no memory."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import has_hint

from . import _native
from ._ops import LONG_DTYPE_NAMES, Op
from ._rules import SHAPES

DTYPES = tuple(getattr(torch, name, None) for name in LONG_DTYPE_NAMES)
UNKNOWN_LENGTH = 4096  # stands in for a length that depends on data


def _example(number: Any) -> Any:
    """The value that a symbol had when it was traced. Reading it this way does not tie the graph to it."""
    if not isinstance(number, torch.SymInt):
        return number
    return number.node.hint if has_hint(number) else UNKNOWN_LENGTH


def _describe(x: torch.Tensor) -> tuple[object, ...]:
    dtype = DTYPES.index(x.dtype) if x.dtype in DTYPES else len(DTYPES)
    return dtype, tuple(map(_example, x.shape)), tuple(map(_example, x.stride()))


def fake_call(op: Op, *arguments: Any) -> Any:
    """`uw_infer` takes only numbers, so it checks the example, and the op's rule gives the symbols."""
    inputs, others = arguments[: len(op.inputs)], arguments[len(op.inputs) :]
    first = inputs[0]
    for about, x in zip(op.inputs, inputs, strict=True):
        if x is not None and x.device != first.device:
            raise ValueError(f"{op.name}: {about.name} is on {x.device}; expected {first.device}")
    inferred = _native.infer(op.name, *(None if x is None else _describe(x) for x in inputs), *others)
    rule = SHAPES.get(op.name)
    shapes = rule(*inputs, **op.options_in(arguments)) if rule else [first.shape] * len(op.outputs)

    def output(dtype: int, lengths: tuple[int, ...], strides: tuple[int, ...], shape: Any) -> torch.Tensor:
        if all(has_hint(n) for n in shape) and tuple(map(_example, shape)) != lengths:
            raise RuntimeError(f"{op.name}: its `shapes_of` rule gives {shape}; the library gives {lengths}")
        outermost_first = sorted(range(len(lengths)), key=lambda axis: -strides[axis])
        if 0 in lengths:
            outermost_first.sort()
        return torch.empty_permuted(shape, outermost_first, dtype=DTYPES[dtype], device=first.device)

    outputs = [
        output(*about, shape) if about[0] else None for about, shape in zip(inferred, shapes, strict=True)
    ]
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
