from upwarp._binding import (
    Array,
    Context,
    Gradients,
    Shapes,
    Tensor,
    call,
    gradients_of,
    shapes_of,
    unbroadcast,
)


def add(input: Array, other: Array, *, alpha: float = 1.0, rung: str | None = None) -> Array:
    """`input + alpha * other`, broadcast against each other. Like `torch.add`; differentiable."""
    return call("add", input, other, alpha, rung)


@shapes_of("add")
def _shapes(a: Tensor, b: Tensor, **_: object) -> Shapes:
    import torch

    return [torch.broadcast_shapes(a.shape, b.shape)]


@gradients_of("add")
def _gradients(ctx: Context, grad: Tensor, *, alpha: float) -> Gradients:
    inputs = zip(ctx.shapes, (1, alpha), ctx.needs, strict=True)
    return [unbroadcast(grad, shape, scale) if needed else None for shape, scale, needed in inputs]
