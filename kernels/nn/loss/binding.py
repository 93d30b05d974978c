from typing import Any, Literal

from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shape,
    Shapes,
    Tensor,
    call,
    call_for,
    gradients_of,
    shapes_of,
)

_Reduction = Literal["none", "sum", "mean"]
_ROW_KINDS = ("triplet", "cosine", "similarity", "cross_entropy")


def _options(
    kind: str,
    reduction: str,
    axis: int = -1,
    margin: float | None = None,
    delta: float = 1.0,
    eps: float | None = None,
    log_target: bool = False,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> tuple[object, ...]:
    """In the descriptor's order."""
    return kind, reduction, axis, margin, delta, eps, log_target, ignore_index, label_smoothing


def _compare(x: Array, target: Array, options: tuple[object, ...], rung: str | None) -> Array:
    """A loss of two arrays. PyTorch's tensors broadcast against each other."""
    first: Any = x
    second: Any = target
    if hasattr(first, "expand") and hasattr(second, "expand") and first.shape != second.shape:
        import torch

        first, second = torch.broadcast_tensors(first, second)
    result: Array = call("loss", first, second, None, None, *options, rung)
    return result


def _class_axis(logits: object) -> int:
    return 0 if getattr(logits, "ndim", 2) == 1 else 1


def mse_loss(
    input: Array, target: Array, *, reduction: _Reduction = "mean", rung: str | None = None
) -> Array:
    """`(input - target) ** 2`. Like `torch.nn.functional.mse_loss`; differentiable."""
    return _compare(input, target, _options("mse", reduction), rung)


def huber_loss(
    input: Array,
    target: Array,
    reduction: _Reduction = "mean",
    delta: float = 1.0,
    *,
    rung: str | None = None,
) -> Array:
    """Half the squared error within `delta`, and a straight line beyond. Like
    `torch.nn.functional.huber_loss`; differentiable."""
    return _compare(input, target, _options("huber", reduction, delta=delta), rung)


def hinge_loss(
    input: Array,
    target: Array,
    margin: float = 1.0,
    *,
    reduction: _Reduction = "mean",
    rung: str | None = None,
) -> Array:
    """`max(0, margin - input * target)`, for targets of 1 and -1; differentiable."""
    return _compare(input, target, _options("hinge", reduction, margin=margin), rung)


def hinge_embedding_loss(
    input: Array,
    target: Array,
    margin: float = 1.0,
    *,
    reduction: _Reduction = "mean",
    rung: str | None = None,
) -> Array:
    """`input` where `target` is 1, and `max(0, margin - input)` where it is -1. Like
    `torch.nn.functional.hinge_embedding_loss`, with `target` in `input`'s dtype; differentiable."""
    return _compare(input, target, _options("hinge_embedding", reduction, margin=margin), rung)


def kl_div(
    input: Array,
    target: Array,
    *,
    reduction: _Reduction | Literal["batchmean"] = "mean",
    log_target: bool = False,
    rung: str | None = None,
) -> Array:
    """`target * (log(target) - input)`, where `input` holds logarithms. Like `torch.nn.functional.kl_div`;
    differentiable."""
    return _compare(input, target, _options("kl", reduction, log_target=log_target), rung)


def triplet_margin_loss(
    anchor: Array,
    positive: Array,
    negative: Array,
    margin: float = 1.0,
    *,
    eps: float = 1e-6,
    reduction: _Reduction = "mean",
    rung: str | None = None,
) -> Array:
    """`max(0, margin + |anchor - positive| - |anchor - negative|)` along the last dimension. Like
    `torch.nn.functional.triplet_margin_loss` with `p=2` and no swap; differentiable."""
    options = _options("triplet", reduction, margin=margin, eps=eps)
    return call("loss", anchor, positive, negative, None, *options, rung)


def cosine_embedding_loss(
    input1: Array,
    input2: Array,
    target: Array,
    margin: float = 0.0,
    *,
    reduction: _Reduction = "mean",
    rung: str | None = None,
) -> Array:
    """`1 - cos` for rows whose `target` is 1, and `max(0, cos - margin)` for -1. Like
    `torch.nn.functional.cosine_embedding_loss`; differentiable."""
    labels = target.long() if hasattr(target, "long") else target
    return call("loss", input1, input2, None, labels, *_options("cosine", reduction, margin=margin), rung)


def cosine_similarity(
    x1: Array, x2: Array, dim: int = 1, eps: float = 1e-8, *, rung: str | None = None
) -> Array:
    """The cosine of the angle between vectors along `dim`. Like `torch.nn.functional.cosine_similarity`;
    differentiable."""
    return _compare(x1, x2, _options("similarity", "none", dim, eps=eps), rung)


def cross_entropy(
    input: Array,
    target: Array,
    *,
    ignore_index: int = -100,
    reduction: _Reduction = "mean",
    label_smoothing: float = 0.0,
    rung: str | None = None,
) -> Array:
    """`-log(softmax(input)[target])`, with the classes along dimension 1. Like
    `torch.nn.functional.cross_entropy` for class indices and no weights; differentiable.

    A class out of range makes its loss NaN, and `upwarp.check()` then raises.
    """
    options = _options(
        "cross_entropy",
        reduction,
        _class_axis(input),
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
    )
    return call("loss", input, None, None, target, *options, rung)


def cross_entropy_with_gradient(
    input: Array,
    target: Array,
    *,
    ignore_index: int = -100,
    reduction: _Reduction = "mean",
    label_smoothing: float = 0.0,
    rung: str | None = None,
) -> tuple[Array, Array]:
    """`cross_entropy` and its gradient, from one read of the logits. Pass the gradient to
    `input.backward`; neither result is itself differentiable."""
    options = _options(
        "cross_entropy",
        reduction,
        _class_axis(input),
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
    )
    wanted = (True, False, False, True)
    logits = input.detach() if hasattr(input, "detach") else input
    gradient, _, _, loss = call_for(wanted, "loss_backward", logits, None, None, target, None, *options, rung)
    return loss, gradient


def _shape_of_loss(x: Tensor, kind: str, reduction: str, axis: int) -> Shape:
    if reduction != "none":
        return ()
    return [n for i, n in enumerate(x.shape) if kind not in _ROW_KINDS or i != axis % x.dim()]


@shapes_of("loss")
def _shapes(x: Tensor, *others: object, kind: str, reduction: str, axis: int, **_: object) -> Shapes:
    return [_shape_of_loss(x, kind, reduction, axis)]


@shapes_of("loss_backward")
def _backward_shapes(x: Tensor, *others: object, kind: str, reduction: str, axis: int, **_: object) -> Shapes:
    return [x.shape, x.shape, x.shape, _shape_of_loss(x, kind, reduction, axis)]


@gradients_of("loss", saving=("x", "target", "negative", "labels"))
def _gradients(ctx: Context, grad: Tensor, **options: Any) -> Gradients:
    wanted = (*ctx.needs[:3], False)
    return call_for(wanted, "loss_backward", *ctx.saved_tensors, grad, *_options(**options), None)
