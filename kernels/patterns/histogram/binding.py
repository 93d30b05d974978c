from upwarp._binding import Array, Shapes, Tensor, call, shapes_of


def histogram(
    input: Array, bins: int = 256, low: float = 0, high: float | None = None, *, rung: str | None = None
) -> Array:
    """The int64 counts of equal bins from `low` to `high`, which by default is `low + bins`.

    Floats are binned as by `torch.histc`. uint8, uint16, int32 and int64 are binned exactly, and leave out
    `high` itself.
    """
    return call("histogram", input, bins, low, high, rung)


@shapes_of("histogram")
def _shapes(x: Tensor, *, bins: int, **_: object) -> Shapes:
    return [(bins,)]
