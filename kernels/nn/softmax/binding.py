from upwarp._binding import Array, Context, Gradients, Tensor, call, gradients_of, unbroadcast


def softmax(
    input: Array, dim: int = -1, *, mask: Array | None = None, scale: float = 1.0, rung: str | None = None
) -> Array:
    """`exp(input) / sum(exp(input))` along `dim`. Like `torch.softmax`; differentiable.

    With `scale` and `mask` it is the softmax of `input * scale + mask`. The mask broadcasts to `input`, and
    has its dtype or is boolean, where False stands for -inf. A row that it hides completely gives zeros.
    """
    return call("softmax", input, mask, dim, False, scale, rung)


def log_softmax(
    input: Array, dim: int = -1, *, mask: Array | None = None, scale: float = 1.0, rung: str | None = None
) -> Array:
    """The logarithm of `softmax`, without its underflow. Like `torch.log_softmax`; differentiable."""
    return call("softmax", input, mask, dim, True, scale, rung)


@gradients_of("softmax", saving=("y",))
def _gradients(ctx: Context, grad: Tensor, *, axis: int, log: bool, scale: float) -> Gradients:
    def times(factor: float) -> Tensor:
        return call("softmax_backward", grad, *ctx.saved_tensors, axis, log, factor, None)

    needs_x, needs_mask = ctx.needs
    return [times(scale) if needs_x else None, unbroadcast(times(1.0), ctx.shapes[1]) if needs_mask else None]
