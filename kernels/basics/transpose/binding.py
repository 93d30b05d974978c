from upwarp._binding import Array, Context, Gradients, Shapes, Tensor, call, gradients_of, shapes_of


def transpose(input: Array, *, rung: str | None = None) -> Array:
    """A copy with the last two axes swapped, for any dtype. Like `input.mT.contiguous()`; differentiable."""
    return call("transpose", input, rung)


@shapes_of("transpose")
def _shapes(x: Tensor) -> Shapes:
    return [x.mT.shape]


@gradients_of("transpose")
def _gradients(ctx: Context, grad: Tensor) -> Gradients:
    return [transpose(grad)]
