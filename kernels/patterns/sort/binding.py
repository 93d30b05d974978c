from typing import cast

from upwarp._binding import Array, call


def sort(
    input: Array, dim: int = -1, descending: bool = False, *, rung: str | None = None
) -> tuple[Array, Array]:
    """The sorted keys and their int64 indices. Like `torch.sort` with `stable=True`.

    Keys are floats or integers of 2, 4 or 8 bytes. NaNs are the greatest, and -0 ties with +0.
    """
    return cast("tuple[Array, Array]", call("sort", input, None, dim, descending, rung))


def sort_pairs(
    keys: Array, values: Array, dim: int = -1, descending: bool = False, *, rung: str | None = None
) -> tuple[Array, Array]:
    """The keys as `sort` gives them, and the values (of 4 or 8 bytes) in the same order."""
    return cast("tuple[Array, Array]", call("sort", keys, values, dim, descending, rung))
