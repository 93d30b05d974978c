from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def grayscale(input: Array, *, rung: str | None = None) -> Array:
    """The luma of uint8 pixels, whose last axis is RGB or RGBA. The result drops that axis."""
    return call("grayscale", input, rung)


@shapes_of("grayscale")
def _shapes(x: Tensor) -> Shapes:
    return [x.shape[:-1]]
