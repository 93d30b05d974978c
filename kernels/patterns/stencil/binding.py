from upwarp._binding import Array, call


def stencil(input: Array, weight: Array, steps: int = 1, *, rung: str | None = None) -> Array:
    """Steps of a 7-point stencil on a float32 grid of three axes, whose faces keep their values.

    The seven weights are for the point, then for the neighbours before and after it along each axis.
    """
    return call("stencil", input, weight, steps, rung)
