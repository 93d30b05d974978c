from upwarp._binding import Array, call


def dgmm(input: Array, diagonal: Array, side: str = "left", *, rung: str | None = None) -> Array:
    """`diag(diagonal) @ input`, or with `side="right"` `input @ diag(diagonal)`. `input` may be a batch."""
    return call("dgmm", input, diagonal, side, rung)
