from typing import Literal

from upwarp._binding import Array, call


def scan(
    input: Array,
    kind: Literal["sum", "prod"] = "sum",
    dim: int = -1,
    exclusive: bool = False,
    *,
    rung: str | None = None,
) -> Array:
    """Running sums or products along `dim`, of floats, int32 or uint32. The next two are its shorthands.

    Integers keep their dtype, and wrap. An `exclusive` scan leaves each element out of its own result.
    """
    return call("scan", input, kind, dim, exclusive, rung)


def cumsum(input: Array, dim: int, *, rung: str | None = None) -> Array:
    """The running sum along `dim`. Like `torch.cumsum` with the input's dtype."""
    return call("scan", input, "sum", dim, False, rung)


def cumprod(input: Array, dim: int, *, rung: str | None = None) -> Array:
    """The running product along `dim`. Like `torch.cumprod` with the input's dtype."""
    return call("scan", input, "prod", dim, False, rung)
