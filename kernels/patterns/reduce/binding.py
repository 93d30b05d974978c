from typing import Literal

from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shape,
    Shapes,
    Tensor,
    call,
    gradients_of,
    no_backward,
    shapes_of,
)

Reduction = Literal["sum", "prod", "mean", "min", "max", "argmin", "argmax"]


def reduce(
    input: Array,
    kind: Reduction = "sum",
    dim: int | None = None,
    keepdim: bool = False,
    *,
    rung: str | None = None,
) -> Array:
    """Reduces one axis, or all of them if `dim` is None, in float32. The next seven are its shorthands."""
    return call("reduce", input, kind, dim, keepdim, rung)


def sum(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The sum along `dim`, or of all elements. Like `torch.sum`; differentiable."""
    return call("reduce", input, "sum", dim, keepdim, rung)


def prod(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The product along `dim`, or of all elements. Like `torch.prod`."""
    return call("reduce", input, "prod", dim, keepdim, rung)


def mean(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The mean along `dim`, or of all elements. Like `torch.mean`; differentiable."""
    return call("reduce", input, "mean", dim, keepdim, rung)


def amin(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The least value along `dim`, or of all elements; NaN if there is one. Like `torch.amin`."""
    return call("reduce", input, "min", dim, keepdim, rung)


def amax(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The greatest value along `dim`, or of all elements; NaN if there is one. Like `torch.amax`."""
    return call("reduce", input, "max", dim, keepdim, rung)


def argmin(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The int64 index of the first least value along `dim`, or in row-major order. Like `torch.argmin`."""
    return call("reduce", input, "argmin", dim, keepdim, rung)


def argmax(input: Array, dim: int | None = None, keepdim: bool = False, *, rung: str | None = None) -> Array:
    """The int64 index of the first greatest value along `dim`, or in row-major order. Like `torch.argmax`."""
    return call("reduce", input, "argmax", dim, keepdim, rung)


def _reduced_shape(shape: Shape, axis: int | None, keepdim: bool) -> list[int]:
    reduced = [axis is None or i == axis % len(shape) for i in range(len(shape))]
    return [1 if gone else length for length, gone in zip(shape, reduced, strict=True) if keepdim or not gone]


@shapes_of("reduce")
def _shapes(x: Tensor, *, axis: int | None, keepdim: bool, **_: object) -> Shapes:
    return [_reduced_shape(x.shape, axis, keepdim)]


@gradients_of("reduce")
def _gradients(ctx: Context, grad: Tensor, *, kind: str, axis: int | None, keepdim: bool) -> Gradients:
    if kind not in ("sum", "mean"):
        raise no_backward(kind)
    (shape,) = ctx.shapes
    if kind == "mean" and shape:
        grad = grad / (shape.numel() if axis is None else shape[axis])
    return [grad.reshape(_reduced_shape(shape, axis, True)).expand(shape)]
