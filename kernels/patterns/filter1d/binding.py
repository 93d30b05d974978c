from typing import Literal

from upwarp._binding import Array, call

Border = Literal["zero", "replicate", "reflect"]


def filter1d(input: Array, weight: Array, border: Border = "zero", *, rung: str | None = None) -> Array:
    """Slides a vector along the last axis, in float32. Like `conv1d` of one channel with `padding="same"`."""
    return call("filter1d", input, weight, border, rung)
