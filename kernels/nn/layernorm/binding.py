from collections.abc import Sequence

from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call_for, gradients_of, shapes_of
from upwarp._norms import need_statistics, trailing_axes


def layer_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    rung: str | None = None,
) -> Array:
    """`(input - mean) / sqrt(variance + eps) * weight + bias` over the trailing axes.

    Like `torch.nn.functional.layer_norm`; differentiable. `weight` and `bias` have the dtype of `input`.
    """
    return _norm(input, None, normalized_shape, weight, bias, eps, rung)[0]


def add_layer_norm(
    input: Array,
    residual: Array,
    normalized_shape: int | Sequence[int],
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    rung: str | None = None,
) -> tuple[Array, Array]:
    """`layer_norm` of `input + residual`, and that sum, in one pass; differentiable."""
    return _norm(input, residual, normalized_shape, weight, bias, eps, rung)


def _norm(
    x: Array,
    residual: Array | None,
    shape: int | Sequence[int],
    weight: Array | None,
    bias: Array | None,
    eps: float,
    rung: str | None,
) -> tuple[Array, Array]:
    saves = need_statistics(x, weight, bias, residual)
    wanted = (True, residual is not None, saves, saves)
    axes = trailing_axes("layernorm", x, shape)
    y, total, *_ = call_for(wanted, "layernorm", x, weight, bias, residual, axes, eps, rung)
    return y, total


@shapes_of("layernorm")
def _shapes(x: Tensor, *_: object, axes: int, **__: object) -> Shapes:
    return [x.shape, x.shape, x.shape[:-axes], x.shape[:-axes]]


@shapes_of("layernorm_backward")
def _backward_shapes(dy: Tensor, *_: object, axes: int) -> Shapes:
    return [dy.shape, dy.shape[-axes:], dy.shape[-axes:]]


@gradients_of("layernorm", saving=("x", "sum", "mean", "rstd", "weight"))
def _gradients(
    ctx: Context, dy: Tensor | None, dsum: Tensor | None, *_: object, axes: int, **__: object
) -> Gradients:
    """As in PyTorch, no gradient flows through the saved statistics."""
    x, total, mean, rstd, weight = ctx.saved_tensors
    needs_x, needs_weight, needs_bias, needs_residual = ctx.needs
    dx, dweight, dbias = dsum, None, None
    if dy is not None:
        wanted = (needs_x or needs_residual, needs_weight, needs_bias)
        normalised = x if ctx.shapes[3] is None else total
        dx, dweight, dbias = call_for(
            wanted, "layernorm_backward", dy, normalised, mean, rstd, weight, dsum, axes, None
        )
    return [dx if needs_x else None, dweight, dbias, dx if needs_residual else None]
