from upwarp._binding import Array, call
from upwarp._bindings._filter1d import Border


def filter2d(input: Array, weight: Array, border: Border = "zero", *, rung: str | None = None) -> Array:
    """Slides a matrix over the last two axes, in float32. Like `conv2d` of one channel, padded "same"."""
    return call("filter2d", input, weight, border, rung)
