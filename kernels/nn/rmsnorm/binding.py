from collections.abc import Sequence

from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call_for, gradients_of, shapes_of
from upwarp._norms import need_statistics, trailing_axes


def rms_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    eps: float | None = None,
    *,
    rung: str | None = None,
) -> Array:
    """`input / sqrt(mean(input ** 2) + eps) * weight` over the trailing axes.

    Like `torch.nn.functional.rms_norm`; differentiable. `weight` has the dtype of `input`. `eps` is
    float32's epsilon unless it is given.
    """
    axes = trailing_axes("rmsnorm", input, normalized_shape)
    wanted = (True, False, need_statistics(input, weight))
    y: Array = call_for(wanted, "rmsnorm", input, weight, None, axes, eps, rung)[0]
    return y


def add_rms_norm(
    input: Array,
    residual: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    eps: float | None = None,
    *,
    rung: str | None = None,
) -> tuple[Array, Array]:
    """`rms_norm` of `input + residual`, and that sum, in one pass; differentiable."""
    axes = trailing_axes("rmsnorm", input, normalized_shape)
    wanted = (True, True, need_statistics(input, weight, residual))
    y, total, _ = call_for(wanted, "rmsnorm", input, weight, residual, axes, eps, rung)
    return y, total


@shapes_of("rmsnorm")
def _shapes(x: Tensor, *_: object, axes: int, **__: object) -> Shapes:
    return [x.shape, x.shape, x.shape[:-axes]]


@shapes_of("rmsnorm_backward")
def _backward_shapes(dy: Tensor, *_: object, axes: int) -> Shapes:
    return [dy.shape, dy.shape[-axes:]]


@gradients_of("rmsnorm", saving=("x", "sum", "rstd", "weight"))
def _gradients(
    ctx: Context, dy: Tensor | None, dsum: Tensor | None, *_: object, axes: int, **__: object
) -> Gradients:
    """As in PyTorch, no gradient flows through the saved rstd."""
    x, total, rstd, weight = ctx.saved_tensors
    needs_x, needs_weight, needs_residual = ctx.needs
    dx, dweight = dsum, None
    if dy is not None:
        wanted = (needs_x or needs_residual, needs_weight)
        normalised = x if ctx.shapes[2] is None else total
        dx, dweight = call_for(wanted, "rmsnorm_backward", dy, normalised, rstd, weight, dsum, axes, None)
    return [dx if needs_x else None, dweight, dx if needs_residual else None]
